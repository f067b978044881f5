#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# QP1 and the management agent of adapter 1.  Needs adapter 2, a peer on the wire
# and the module in tests/guest/roce/qp1.  Reloads the driver at the end.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

mad_peer() {
	nsenter --net=/run/netns/peer python3 -ISu "$GUEST_TESTS/mad_peer.py" \
		--device "$(rdmadev 1)" "$@"
}

# The module does its work as it loads, and logs the check that failed.
qp1_module() {
	modprobe qedr_qp1_test device="$(rdmadev 1)" scenario="$1" || { dmesg | tail -n 5; false; }
	rmmod qedr_qp1_test
}

has_sent_more_than() {
	(($(model_stat 1 ll2_sent) > $1))
}

# A connection request is posted, and its completion never comes.
unload_with_sends_outstanding() {
	local sent

	model ll2 1 hold
	defer adapters-up
	defer model ll2 1 release
	sent=$(model_stat 1 ll2_sent)
	spawn 1 rping -c -a "$(addr 2)" -C 1
	wait_for 30 has_sent_more_than "$sent"
	rmmod qedr
	assert_eq "$(model_stat 1 ll2_queues)" 0 "LL2 queues left"
}

error_state() {
	defer reload_driver
	qp1_module flush
}

# Nothing marks a hang, so this can only wait for a while.
stock_stalls() {
	local report

	report=$(mad_peer --patience 10 full_ring) || true
	echo "$report"
	assert_match "$report" '# 0 of 512 answered'
	spawn 1 rping -s -a "$(addr 1)" -C 1
	wait_cm_listen 1 7174
	assert_fails on 2 timeout 10 rping -c -a "$(addr 1)" -C 1
}

watch_unloads
check "a connection gives the counters something to show" rping_between 2 1
if is_stock; then
	check "fault 27: stock's QP1 stalls for good" stock_stalls
	finish
fi
check_ktap "MADs from a peer" mad_peer
check "fault 27: connections work afterwards" rping_between 2 1
check "chained sends, a refused one, and a full queue" qp1_module chain
check "the error state flushes, and a reset gives a working QP1" error_state
check "the driver unloads with sends outstanding" unload_with_sends_outstanding
finish
