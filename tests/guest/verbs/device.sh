#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The driver that was asked for is loaded, and each adapter looks like a card.
# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

driver_is_the_chosen_one() {
	local file=$QEDR_MODULE loaded

	if is_stock; then
		file=$(modinfo -n qedr)
		assert_eq "$QEDR_MODULE" "" "our module"
	fi
	loaded=$(od -An -tx1 -j16 /sys/module/qedr/notes/.note.gnu.build-id | tr -d ' \n')
	assert_match "$(readelf -n "$file")" "Build ID: $loaded" "the loaded module"
}

# has_limits END NAME=VALUE...
has_limits() {
	local info limit

	info=$(ibv_devinfo -v -d "$(rdmadev "$1")")
	assert_match "$info" PORT_ACTIVE
	for limit in "${@:2}"; do
		assert_eq "$(awk -v name="${limit%=*}:" '$1 == name { print $2; exit }' <<<"$info")" \
			"${limit#*=}" "${limit%=*}"
	done
}

check "the $QEDR_DRIVER driver is loaded" driver_is_the_chosen_one

# qed derives these from the adapter's resources; the values are real cards'.
end=0
# Ours advertises fewer SRQs, and on iWARP shorter queues: see docs/faults.md.
is_stock && depths=(max_srq=8192 max_qp_wr=32767) || depths=(max_srq=32 max_qp_wr=21845)
for kind in $QEDR_ADAPTERS; do
	end=$((end + 1))
	# A sixteenth of the chip's context memory is too little, so qed gives up MRs.
	(($(model_stat $end functions) < 16)) && mrs=131070 || mrs=56610
	case $kind in
	roce) limits=(max_qp=8568 max_cq=17136 "max_mr=$mrs" max_sge=4 max_qp_rd_atom=32) ;;
	iwarp) limits=(max_qp=7936 max_cq=7936 "${depths[@]}") ;;
	esac
	check "adapter $end has the limits of a card on $kind" has_limits $end "${limits[@]}"
done
finish
