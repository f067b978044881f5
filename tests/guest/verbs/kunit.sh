#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The driver's KUnit suites; needs "scripts/vm --kernel debug --build kunit".
# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

run_suites() {
	modprobe kunit
	modprobe qedr_kunit
	defer rmmod qedr_kunit
	cat /sys/kernel/debug/kunit/*/results
}

check_ktap KUnit run_suites
finish
