#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Our qedr-abi.h and the kernel's own must both have the released layout.

# shellcheck source=tests/ktap.sh
. "$(dirname "$0")/../ktap.sh"

# layout_holds COMPILER-OPTION...
layout_holds() {
	local program

	program=$(mktemp)
	defer rm -f "$program"
	cc -Wall -Werror "$@" -o "$program" tools/testing/selftests/rdma/qedr_abi.c
	"$program"
}

check_ktap "our header" layout_holds -Iinclude/uapi
check_ktap "the kernel's header" layout_holds
finish
