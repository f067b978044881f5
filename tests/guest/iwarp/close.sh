#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A close for which qed has no memory at first must still reach firmware.
# Needs two iWARP adapters and the module in tests/guest/iwarp/qed-nomem.
# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

FAILURES=/sys/module/qed_nomem/parameters/failures

disconnect() {
	spawn 1 rping -c -C 1 -a "$(addr 2)" -p "$port"
}

# This client sends nothing: a request that met its dead key would reset the connection first.
die() {
	local connects accepts client

	connects=$(counter 1 cm_connects) accepts=$(counter 2 cm_accepts)
	spawn 1 ucmatose -C 0 -s "$(addr 2)" -p "$port"
	client=$!
	wait_for 15 counter_is 1 cm_connects $((connects + 1))
	wait_for 15 counter_is 2 cm_accepts $((accepts + 1))
	kill -KILL "$client"
}

# closes disconnect|die COUNTER
closes() {
	local before

	modprobe qed_nomem failures=2
	defer rmmod qed_nomem
	before=$(counter 2 "$2")

	next_port
	spawn 2 rping -s -a "$(addr 2)" -p "$port"
	wait_cm_listen 2 "$port"
	"$1"

	wait_for 15 counter_is 2 "$2" $((before + 1))
	assert_eq "$(<"$FAILURES")" 0 "failures left"
	wait_for 15 adapter_is_idle 1
	wait_for 15 adapter_is_idle 2
}

check "the peer gets its FIN" closes disconnect cm_closes
check "the peer gets its reset" closes die cm_resets
finish
