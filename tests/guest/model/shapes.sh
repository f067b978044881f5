#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Traffic, a reload and a recovery between two adapters of any shape.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

MESSAGE_BYTES=10000

has_two_engines() {
	[[ $(<"/sys/bus/pci/devices/$(pcidev 1)/device") == 0x1644 ]]
}

# rping sleeps for its completions, so it needs each CNQ interrupt.
moves_data() {
	rping_between 1 2
	# The stock driver looks for an iWARP route only in the initial namespace.
	{ is_stock && is_iwarp; } || rping_between 2 1
}

after_a_reload() {
	reload_driver
	moves_data
}

# Where both engines take traffic, these ports are spread over them.
hosts_own_tcp() {
	local port

	for port in 7000 7001 7002 7003; do
		spawn 2 busybox nc -l -p "$port" -e busybox echo "answer $port"
		wait_tcp_listen 2 "$port"
		assert_eq "$(cat <"/dev/tcp/$(addr 2)/$port")" "answer $port"
	done
}

# They are read from the function's own counter set, on its own engine.
firmware_counts() {
	local before

	before=$(counter 1 counters/port_xmit_packets)
	rping_between 1 2
	wait_for 30 counter_exceeds 1 counters/port_xmit_packets "$before"
}

iwarp_needs_permission() {
	defer reload_driver
	rmmod qedr
	devlink dev param set "pci/$(pcidev 1)" name iwarp_cmt value false cmode runtime
	mark_log
	modprobe qedr
	await_log iwarp_cmt
	assert_fails rdmadev 1
}

after_a_recovery() {
	recover 1
	if is_iwarp && has_two_engines && ! returns_by_itself; then
		assert_match "$(devlink dev param show "pci/$(pcidev 1)" name iwarp_cmt)" 'value false'
		devlink dev param set "pci/$(pcidev 1)" name iwarp_cmt value true cmode runtime
	fi
	await_return 1
	moves_data
}

check "data crosses the wire" moves_data
check "the host's own TCP works beside RDMA" hosts_own_tcp
check "data crosses after a reload" after_a_reload
if is_iwarp && has_two_engines; then
	check "iWARP is refused without iwarp_cmt" iwarp_needs_permission
fi
if ! is_stock; then
	[[ $QEDR_QED == stock ]] || check "firmware's counters move" firmware_counts
	check "data crosses after a recovery" after_a_recovery
fi
finish
