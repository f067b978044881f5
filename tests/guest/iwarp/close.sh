#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A close for which qed has no memory at first must still reach firmware.
# Needs two iWARP adapters and the module in tests/guest/iwarp/qed-nomem.
# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

FAILURES=/sys/module/qed_nomem/parameters/failures

is_connected() {
	[[ $(model iwarp 1 status) == *" established=1 "* ]]
}

# closes graceful|abortive COUNTER
closes() {
	local before client rounds=1

	[[ $1 == graceful ]] || rounds=1000000
	modprobe qed_nomem failures=2
	defer rmmod qed_nomem
	before=$(counter 2 "$2")

	next_port
	spawn 2 rping -s -a "$(addr 2)" -p "$port"
	wait_cm_listen 2 "$port"
	spawn 1 rping -c -C "$rounds" -a "$(addr 2)" -p "$port"
	client=$!
	if [[ $1 == abortive ]]; then
		wait_for 10 is_connected
		may_die_under_traffic
		kill -KILL "$client"
	fi

	wait_for 15 counter_is 2 "$2" $((before + 1))
	assert_eq "$(<"$FAILURES")" 0 "failures left"
	wait_for 15 adapter_is_idle 1
	wait_for 15 adapter_is_idle 2
}

check "the peer gets its FIN" closes graceful cm_closes
check "the peer gets its reset" closes abortive cm_resets
finish
