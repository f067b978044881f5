#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Loading and unloading the driver does not disturb Ethernet, and leaves RDMA working.
# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

CHECK_TIMEOUT=600
CYCLES=4
! is_soak || CYCLES=10

received() {
	on 1 cat /sys/class/net/eth1/statistics/rx_packets
}

received_more_than() {
	(($(received) > $1))
}

cycle_under_traffic() {
	local cycle pinger report answered

	on 1 ping -c 1 -w 60 "$(addr 2)"
	report=$(mktemp)
	defer rm "$report"
	spawn 1 ping -i 0.05 -s 1400 "$(addr 2)" >"$report"
	pinger=$!
	for ((cycle = 0; cycle < CYCLES; cycle++)); do
		unload_driver
		assert_fails rdmadev 1
		modprobe qedr
		wait_port_active 1
		wait_port_active 2
		wait_for 60 received_more_than "$(received)"
	done
	kill "$pinger"
	wait "$pinger" || true

	# Replies are numbered from 1, so none is missing if the last is their count.
	answered=$(grep -c 'bytes from' "$report")
	assert_ge "$answered" "$CYCLES" "replies"
	assert_match "$(grep 'bytes from' "$report" | tail -n 1)" "icmp_seq=$answered " "last reply"
}

watch_unloads
check "$CYCLES load and unload cycles lose no Ethernet frame" cycle_under_traffic
check "RDMA works afterwards" rping_between 1 2
finish
