#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: tests/provider/unit/run.sh [--coverage | PATTERN]
# The provider's unit tests under ASan and UBSan, and threads_test.c under TSan too.
# --coverage counts for gcov instead, and leaves what scripts/vm --coverage would.
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../../../scripts/lib/common.sh"
# shellcheck source=scripts/lib/kernel.sh
. "$TOP/scripts/lib/kernel.sh"
# shellcheck source=scripts/lib/build.sh
. "$TOP/scripts/lib/build.sh"
# shellcheck source=scripts/lib/provider.sh
. "$TOP/scripts/lib/provider.sh"
# shellcheck source=scripts/lib/coverage.sh
. "$TOP/scripts/lib/coverage.sh"

UNIT=tests/provider/unit
CHECKED='-std=gnu11 -O1 -g -Wall -Werror -fno-sanitize-recover=all'

# build_units CFLAGS TESTS DIR
build_units() {
	workshop "$TOP/build/provider-units-$(digest <<<"$1 $RDMA_INCLUDE")"
	rsync -rc "$SNAPSHOT/" "$WORK"
	make -C "$WORK" -f "$UNIT/Makefile" -j"$BUILD_JOBS" CFLAGS="$1" TESTS="$2" \
		RDMA_INCLUDE="$RDMA_INCLUDE" LIBIBVERBS="$LIBIBVERBS"
	cp "$WORK/units" "$3"
	find "$WORK/providers" -name '*.gcno' -exec cp -t "$3" {} +
}

# need_units NAME CFLAGS TESTS
need_units() {
	product "provider-units-$1" "Building the provider's unit tests for $1" \
		"$RDMA_INCLUDE $2 $(declare -f build_units) $SNAPSHOT_ID" build_units "${@:2}"
}

count() {
	mkdir -p "$QEDR_LOGS/coverage"
	ln -sfn "$PRODUCT" "$QEDR_LOGS/coverage/provider"
	GCOV_PREFIX=$ktap_scratch/counts "$PRODUCT/units"
	tar -cf "$QEDR_LOGS/coverage/1.tar" -C "$(find "$ktap_scratch" -path '*/providers/qedr')" .
}

need_rdma_headers
snapshot providers/qedr include/uapi "$UNIT" "$SELFTESTS"/qedr_lib_batch.[ch]

# shellcheck source=tests/ktap.sh
. "$TOP/tests/ktap.sh"
export CMOCKA_MESSAGE_OUTPUT=TAP

if [[ ${1-} == --coverage ]]; then
	need_units gcov "${COUNTING_CFLAGS[*]}" '*'
	check_ktap gcov count
	finish
fi
need_units ASan "$CHECKED -fsanitize=address,undefined" '*'
check_ktap "ASan and UBSan" "$PRODUCT/units" "$@"
need_units TSan "$CHECKED -fsanitize=thread" threads
# TSan cannot cope with all the randomness that a kernel may put in addresses.
check_ktap TSan setarch -R "$PRODUCT/units"
finish
