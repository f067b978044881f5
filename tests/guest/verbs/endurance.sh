#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: endurance.sh SECONDS [-f]
# For that long adapters 3 (RoCE) and 4 (iWARP) each get a random walk.  Meanwhile
# 1 and 2 churn iWARP connections: 5,000 of them with -f.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

CHECK_TIMEOUT=$(($1 + 7200))
declare -A walkers=()

# Unlike "ip netns exec", nsenter keeps the sysfs in which a walk counts its objects.
start_walk() {
	nice -n 10 nsenter --net="/run/netns/ns$1" qedr_walk -d "$(rdmadev "$1")" -x -t "$2" \
		>"$QEDR_LOGS/walk-$1.log" 2>&1 &
	walkers[$1]=$!
}

await_walk() {
	tail --pid="${walkers[$1]}" -f /dev/null
	cat "$QEDR_LOGS/walk-$1.log"
	grep -q '^# seed .* steps' "$QEDR_LOGS/walk-$1.log"
}

# Killed walkers leave traffic for memory regions that are gone.
model set application-errors allowed >/dev/null
take_baseline 1 2 3 4
start_walk 3 "$1"
start_walk 4 "$1"
check_ktap "connection churn" qedr_cm -d "$(rdmadev 1)" -p "$(rdmadev 2)" -n ns2 -x \
	-T "$CHECK_TIMEOUT" "${@:2}" cm_churn
check_ktap "a walk on RoCE" await_walk 3
check_ktap "a walk on iWARP" await_walk 4
check "firmware objects and pinned pages return" expect_baseline
check "everything is returned" unloads_cleanly
finish
