#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Mistakes that pass on a first function with one engine must fail on the other shapes.
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../../scripts/lib/common.sh"
# shellcheck source=scripts/lib/kernel.sh
. "$TOP/scripts/lib/kernel.sh"
need_source
# shellcheck source=tests/ktap.sh
. "$TOP/tests/ktap.sh"

CHECK_TIMEOUT=1800
# An adapter that names no shape must be a first function here.
export QEDR_SHAPES=
copy=$TOP/build/shapes-bite
driver=drivers/infiniband/hw/qedr
qed=drivers/net/ethernet/qlogic/qed

# spoil FILE SED_SCRIPT: in the copy.
spoil() {
	sed -i -E "$2" "$copy/$1"
	! cmp -s "$TOP/$1" "$copy/$1" || fail "'$2' no longer changes $1"
}

# One copy has all three, since each shows on a shape of its own.
make_mistakes() {
	mkdir -p "$copy"
	rsync -rlpc --delete --exclude /build --exclude /.git "$TOP/" "$copy"
	spoil "$driver/event.c" 's/engine = .*get_affin_hwfn_idx.*/engine = 0;/'
	spoil "$driver/device.c" 's/(cmd.err = ).*iwarp_set_engine_affin.*false.*/\10;/'
	sed -E 's/(cnq_id = )\(u8\)RESC_START\(.*\) \+/\1/' "$KSRC/$qed/qed_rdma.c" |
		assert_fails diff -u --label "a/$qed/qed_rdma.c" --label "b/$qed/qed_rdma.c" \
			"$KSRC/$qed/qed_rdma.c" - >"$copy/patches/qed/9999-drop-a-base.patch"
}

# traffic_on ADAPTER: to a plain adapter.  Sets "output" and "status".
traffic_on() {
	status=0
	output=$(cd "$copy" && scripts/vm --qed patched --adapter "$1" --adapter "${1%%,*}" \
		--timeout 300 -- tests/guest/model/vectors.sh 2>&1) || status=$?
	echo "$output"
}

passes() {
	traffic_on "$1"
	assert_eq "$status" 0 status
}

# caught ADAPTER ERE
caught() {
	traffic_on "$1"
	assert_ge "$status" 1 status
	assert_match "$output" "$2"
}

check "the mistakes still apply" make_mistakes
check "they pass unnoticed on a first function" passes roce
check "a dropped CNQ base is caught" caught roce,function=1 'violation foreign-resource: adapter 1: CNQ '
check "iWARP without steering is caught" caught iwarp,engines=2,affinity=0 'violation wrong-engine'
check "the other engine's interrupt is caught" caught roce,engines=2 \
	'a CNQ raised vector [0-9]*[13579], but qedr listens on [0-9]*[02468]\b'
finish
