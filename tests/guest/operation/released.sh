#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The counters and tracepoints that tests/released lists are still there.  Needs patched qed.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

LISTS=$GUEST_TESTS/../released

# has_counters END PROTOCOL
has_counters() {
	local port name names

	port=$(port_dir "$1")
	names=$(grep -E "^(any|$2) " "$LISTS/counters")
	while read -r _ name; do
		[[ -e $port/hw_counters/$name ]] || fail "there is no counter $name"
	done <<<"$names"
}

has_tracepoints() {
	local name names

	names=$(grep -v '^#' "$LISTS/tracepoints")
	for name in $names; do
		[[ -e /sys/kernel/tracing/events/qedr/$name ]] || fail "there is no tracepoint $name"
	done
}

end=0
for protocol in $QEDR_ADAPTERS; do
	end=$((end + 1))
	check "$protocol $end: the released counters" has_counters "$end" "$protocol"
done
check "the released tracepoints" has_tracepoints
finish
