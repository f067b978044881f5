#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: failures.sh overdue|restart|lost...
# iWARP stops, restarts and dies with work undone.  Needs two iWARP adapters and the debug kernel.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

FAIL_COMMAND=/sys/kernel/debug/qedr/fail_command

qed_awaits_close() {
	grep -qs qed_iwarp_destroy_qp /proc/[0-9]*/stack
}

# The client's RTR fails, so the driver gives up on it, and firmware's last word is held.
abandon_connect() {
	model iwarp 1 hold reply
	model iwarp 1 hold established
	rping_server
	rping_client
	wait_for 30 firmware_has 1 held=1
	echo 0 >"$FAIL_COMMAND/verbose"
	echo 1 >"$FAIL_COMMAND/times"
	echo 100 >"$FAIL_COMMAND/probability"
	model iwarp 1 release reply
	assert_fails wait "$CLIENT"
	kill "$SERVER" || true
	wait
}

unload_with_overdue_qp() {
	defer model iwarp 1 clear
	abandon_connect
	assert_eq "$(counter 1 active_qps)" 1 "QPs that are held back"

	mark_log
	rmmod qedr &
	wait_for 15 qed_awaits_close
	model iwarp 1 release
	ends_within 60 $!
	assert_eq "$(logged_times 'did not stop|bitmap|close timeout')" 0 "complaints"
	adapters-up
	rping_between 1 2
}

device_is_gone() {
	! rdmadev 1
}

fail_to_restart() {
	mark_log
	set_mac 1 02:00:00:00:77:01
	await_log 'cannot restart iWARP for the new MAC address (-ENOMEM)'
}

# restart_without_memory FUNCTION
restart_without_memory() {
	local mac

	mac=$(mac 1)
	nvmeof_target_up "$(addr 1)"
	defer nvmeof_target_down
	failing_under "$1" 1 fail_to_restart
	wait_for 60 device_is_gone
	assert_eq "$(logged_times 'did not stop')" 0 "stops that failed"

	set_mac 1 "$mac"
	reload_driver
	rping_between 2 1
}

accept_is_lost() {
	devlink health set "pci/$(pcidev 1)" reporter fw_fatal auto_recover false auto_dump false
	selftest qedr_cm -p "$(rdmadev 2)" -n ns2 cm_accept_never_completes
	recover 1
	await_return 1
	rping_between 2 1
}

CHECK_TIMEOUT=300
watch_unloads
for step; do
	case $step in
	overdue)
		check "an unload waits for a QP whose handshake was given up" unload_with_overdue_qp
		;;
	restart)
		check "a restart with no memory for its manager removes the device" \
			restart_without_memory qedr_cm_init
		check "so does one that cannot listen again" \
			restart_without_memory qedr_listen_create
		;;
	lost)
		check_ktap "a lost accept, and the recovery after it" accept_is_lost
		;;
	*)
		fail "no such step: $step"
		;;
	esac
done
finish
