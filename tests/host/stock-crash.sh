#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: stock-crash.sh FAULT ERE VM_OPTION... -- CMD...
# For the stock driver's faults that take the guest down: its kernel's log must match.

tests=$(dirname "$0")/..
# shellcheck source=tests/ktap.sh
. "$tests/ktap.sh"

CHECK_TIMEOUT=900

crashes() {
	assert_fails "$tests/../scripts/vm" --driver stock --qed stock --build selftests \
		--logs "$QEDR_LOGS/guest" --timeout 150 "${@:2}"
	note "$(grep -m 1 -E "$1" "$QEDR_LOGS/guest/console.log")"
	grep -qE "$1" "$QEDR_LOGS/guest/console.log"
}

check "fault $1 brings the kernel down" crashes "${@:2}"
finish
