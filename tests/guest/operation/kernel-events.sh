#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# An error event on a kernel object is logged, once.  Needs a RoCE adapter and the selftests.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

errors_are_logged() {
	mark_log
	selftest qedr_kernel 'event_*'
	assert_eq "$(logged_times "$(rdmadev 1): CQ [0-9]+ overflowed or failed")" 1 "lines about CQs"
	assert_eq "$(log_since_mark | sed -nE 's/.*: QP [0-9]+, peer \[.+\]:[0-9]+: //p' | paste -sd ,)" \
		'QP fatal error,QP request error,QP access error' "lines about QPs"
}

check "errors are logged, and other events are not" errors_are_logged
finish
