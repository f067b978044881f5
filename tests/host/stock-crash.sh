#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: stock-crash.sh FAULT ERE VM_OPTION... -- CMD...
# For the stock driver's faults that take the guest down: its kernel's log must match.

tests=$(dirname "$0")/..
# shellcheck source=tests/ktap.sh
. "$tests/ktap.sh"

CHECK_TIMEOUT=900
vm=("$tests/../scripts/vm" --driver stock --qed stock --build selftests)

crashes() {
	assert_fails "${vm[@]}" --logs "$QEDR_LOGS/guest" --timeout 150 "${@:2}"
	note "$(grep -m 1 -E "$1" "$QEDR_LOGS/guest/console.log")"
	grep -qE "$1" "$QEDR_LOGS/guest/console.log"
}

# A first build of the kernel takes longer than a case may.
"${vm[@]}" --build-only "${@:3}" || exit
check "fault $1 brings the kernel down" crashes "${@:2}"
finish
