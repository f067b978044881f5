#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each qedr-abi.h that the driver or the selftests are built with has the released layout.
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../../scripts/lib/common.sh"
# shellcheck source=scripts/lib/kernel.sh
. "$TOP/scripts/lib/kernel.sh"
# shellcheck source=scripts/lib/build.sh
. "$TOP/scripts/lib/build.sh"
# shellcheck source=tests/ktap.sh
. "$TOP/tests/ktap.sh"

HEADER=rdma/qedr-abi.h

# layout_holds FILE [SED_SCRIPT]: run qedr_abi on that header, or on an edited copy.
layout_holds() {
	local folder

	folder=$(mktemp -d)
	defer rm -r "$folder"
	mkdir "$folder/rdma"
	sed "${2-}" "$1" >"$folder/$HEADER"
	cc -Wall -Werror -I"$folder" -I"$KSRC/tools/testing/selftests" -o "$folder/qedr_abi" \
		"$TOP/tools/testing/selftests/drivers/infiniband/qedr/qedr_abi.c"
	"$folder/qedr_abi"
}

notices_a_wider_field() {
	local said

	said=$(mktemp)
	defer rm "$said"
	assert_fails layout_holds "$KSRC/include/uapi/$HEADER" 's/__u16 srq_id/__u32 srq_id/' >"$said" 2>&1
	assert_match "$(<"$said")" 'Expected 2 .* sizeof\(abi.srq_id\) \(4\)' "the reason"
}

need_source
need_kernel lts
check_ktap "the header of Linux $SERIES" layout_holds "$KSRC/include/uapi/$HEADER"
check_ktap "the header of Linux $LTS_SERIES" layout_holds "$KMODULES/source/include/uapi/$HEADER"
check_ktap "the header that programs get" layout_holds "/usr/include/$HEADER"
check "a wider field is noticed" notices_a_wider_field
finish
