#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: tests/provider/unit/run.sh [PATTERN]
# The provider's unit tests under ASan and UBSan, and those with threads under TSan too.
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../../../scripts/lib/common.sh"
# shellcheck source=scripts/lib/build.sh
. "$TOP/scripts/lib/build.sh"
# shellcheck source=scripts/lib/provider.sh
. "$TOP/scripts/lib/provider.sh"

UNIT=tests/provider/unit
SELFTESTS=tools/testing/selftests/drivers/infiniband/qedr

# build_units SANITIZERS TESTS DIR
build_units() {
	cd "$SNAPSHOT" || return
	# shellcheck disable=SC2086
	gcc -std=gnu11 -O1 -g -Wall -Werror -D_GNU_SOURCE -fsanitize="$1" -fno-sanitize-recover=all \
		-I"$UNIT/shim" -Iproviders/qedr -Iinclude/uapi -I"$RDMA_INCLUDE" -I"$SELFTESTS" \
		-o "$3/units" "$SELFTESTS/qedr_lib_batch.c" \
		providers/qedr/*.c "$UNIT"/{bus,fake_kernel,rig}.c "$UNIT"/$2_test.c \
		-Wl,--wrap={calloc,posix_memalign,mmap,munmap,clock_gettime} -lcmocka "$LIBIBVERBS"
}

need_units() {
	product "provider-units-${1%%,*}" "Building the provider's unit tests with $1" \
		"$RDMA_INCLUDE $(declare -f build_units) $SNAPSHOT_ID" build_units "$@"
}

need_rdma_headers
snapshot providers/qedr include/uapi "$UNIT" "$SELFTESTS"/qedr_lib_batch.[ch]
need_units address,undefined '*'
checked=$PRODUCT/units
need_units thread threads
raced=$PRODUCT/units

# shellcheck source=tests/ktap.sh
. "$TOP/tests/ktap.sh"
export CMOCKA_MESSAGE_OUTPUT=TAP

check_ktap "ASan and UBSan" "$checked" "$@"
# TSan cannot cope with all the randomness that a kernel may put in addresses.
check_ktap TSan setarch -R "$raced"
finish
