#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: unwind.sh unload|rival|filters|cancelled|slow|lost|failures
# A start or a stop gives back what it took, however it ends.  Needs two RoCE adapters; for
# "rival" the module in that folder, for "lost" the selftests, and for "failures" the debug kernel.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

TRACING=/sys/kernel/tracing
FAIL_COMMAND=/sys/kernel/debug/qedr/fail_command
# With this, qed logs each change to the port's filters.  Netlink knows no such bit.
QED_MSG_SP=0x100000

# What adapter $1's device has that can be seen from outside
belongings() {
	grep -o "qedr[0-9]*@pci:$(pcidev "$1")" /proc/interrupts || true
	cat /proc/[0-9]*/comm 2>/dev/null | grep "R-qedr-$(pcidev "$1")" || true
}

unload_leaves_nothing() {
	# The load at boot was not watched.
	reload_driver
	assert_match "$(belongings 1)" 'qedr0@pci.*R-qedr-' "a running device's"
	mark_log
	ethtool --disable-netlink -s eth1 msglvl "$QED_MSG_SP"
	unload_driver
	ethtool --disable-netlink -s eth1 msglvl 0
	assert_eq "$(belongings 1)" "" "left behind"
	assert_eq "$(logged_times "Removed MAC filter .$(mac 1)")" 1 "QP1's filters that were removed"
	assert_eq "$(logged_times 'not free|did not stop')" 0 "complaints"
	# A notifier that outlived the module would run now.
	set_mtu 1 1400
	set_mtu 1 1500
	# DMA debugging looks for mappings that are left.
	unbind 1
	rebind 1
}

# Sets "references".
load_rival() {
	mark_log
	modprobe qedr_rival
	references=$(log_since_mark | grep -o '0000:.* references')
}

another_driver_has_qede() {
	local before

	rmmod qedr
	load_rival
	before=$references
	assert_fails modprobe qedr
	set_mtu 1 1400
	set_mtu 1 1500
	rmmod qedr_rival

	adapters-up
	rmmod qedr
	load_rival
	rmmod qedr_rival
	assert_eq "$references" "$before" "after a load and an unload"
	adapters-up
}

# change_mac LAST_BYTE: and wait until the driver has followed.
change_mac() {
	local commands

	commands=$(counter 1 completed_cmds)
	ip link set eth1 address "02:00:00:00:77:$1"
	wait_for 30 counter_exceeds 1 completed_cmds "$commands"
}

# The port has 16 filters.
filters_return() {
	local byte

	defer set_mac 1 "$(mac 1)"
	mark_log
	for byte in {10..27}; do
		change_mac "$byte"
	done
	assert_eq "$(logged_times 'cannot receive')" 0 "filters refused"
}

# Devices register in turn, so the second waits while the first starts QP1.
unbind_before_registration() {
	local loader first

	rmmod qedr
	model ramrod 1 ll2_rx_queue_start stall
	model ramrod 2 ll2_rx_queue_start stall
	mark_log
	modprobe qedr &
	loader=$!
	wait_for 30 eval 'ramrod_is_stalled 1 || ramrod_is_stalled 2'
	ramrod_is_stalled 1 && first=1 || first=2
	model ramrod $((3 - first)) clear
	unbind $((3 - first))
	model ramrod "$first" release
	ends_within 60 "$loader"

	assert_eq "$(belongings $((3 - first)))" "" "left behind"
	assert_eq "$(logged_times 'cannot register|timed out')" 0 "complaints"
	assert_eq "$(ls /sys/class/infiniband)" qedr0 "devices"
	rebind $((3 - first))
	rping_between 1 2
}

# The stall is longer than consumers get to disconnect in.
slow_firmware_aborts_nobody() {
	echo >"$TRACING/trace"
	echo 1 >"$TRACING/events/qedr/qedr_event/enable"
	echo 1 >"$TRACING/events/qedr/qedr_command/enable"
	model ramrod 1 destroy_cq stall ms=7000
	unbind 1
	echo 0 >"$TRACING/events/qedr/enable"
	grep -E 'command=destroy_cq err=0 usecs=[0-9]{7}' "$TRACING/trace"
	assert_fails grep DEVICE_FATAL "$TRACING/trace"
	rebind 1
}

device_is_lost() {
	local old

	old=$(mac 1)
	stays_dead 1
	selftest qedr_verbs event_device_lost
	mark_log
	set_mac 1 02:00:00:00:77:01
	await_log 'cannot receive on the new MAC address: -EIO'
	set_mac 1 "$old"
	reload_qed_too
	rping_between 1 2
}

filter_fails() {
	local old

	old=$(mac 1)
	mark_log
	echo 0 >"$FAIL_COMMAND/verbose"
	echo 1 >"$FAIL_COMMAND/times"
	echo 100 >"$FAIL_COMMAND/probability"
	change_mac 01
	echo 0 >"$FAIL_COMMAND/probability"
	await_log 'cannot receive on the new MAC address: -ENOMEM'
	change_mac 02
	set_mac 1 "$old"
	assert_eq "$(logged_times 'cannot receive|Failed to remove')" 1 "complaints"
}

CHECK_TIMEOUT=300
watch_unloads
case ${1-} in
unload) check "an unload leaves nothing behind" unload_leaves_nothing ;;
rival) check "a load fails cleanly while another driver has qede" another_driver_has_qede ;;
filters) check "each new MAC address frees the old one's filter" filters_return ;;
cancelled) check "an unbind cancels a registration that waits" unbind_before_registration ;;
slow) check "slow firmware does not turn an unbind into an abort" slow_firmware_aborts_nobody ;;
lost) check "a user is told of a dead device, and refused" device_is_lost ;;
failures) check "a filter that cannot be set is logged, and not removed" filter_fails ;;
esac
finish
