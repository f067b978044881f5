#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Needs --build tests/guest/delivery/work.
# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

passes() {
	modprobe qedr_work_test || fail "$(dmesg | grep ': expected ')"
}

check "work that compat/ has disabled stays idle until it is enabled" passes
finish
