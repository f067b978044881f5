#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# qed refuses to stop iWARP while firmware has a connection.  Needs two iWARP adapters.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

PORT=7000

# with_closed_listener CMD...: CMD makes a connection to a listener, which then closes.
with_closed_listener() {
	local server

	spawn 1 rping -s -a "$(addr 1)" -p "$PORT"
	server=$!
	wait_cm_listen 1 "$PORT"
	"$@"
	kill "$server"
	wait "$server" || true
}

# refused_in_background CMD...: until qed has refused a stop.  Sets STOPPER.
refused_in_background() {
	mark_log
	"$@" &
	STOPPER=$!
	await_log 'bitmap wait timed out'
}

stopped_cleanly() {
	ends_within 90 "$STOPPER"
	assert_eq "$(logged_times 'did not stop')" 0 "stops that failed"
	assert_eq "$(logged_times 'waiting up to')" 1 "notices"
}

reloads_cleanly() {
	stopped_cleanly
	adapters-up
	rping_between 2 1
}

unload_with_silent_peer() {
	with_closed_listener silent_peer "$PORT"
	refused_in_background rmmod qedr
	rtnl_is_free
	kill "$SILENT"
	reloads_cleanly
}

unbind_with_silent_peer() {
	with_closed_listener silent_peer "$PORT"
	refused_in_background unbind 1
	kill "$SILENT"
	stopped_cleanly
	rebind 1
	rping_between 2 1
}

hold_request() {
	model iwarp 1 hold request
	spawn 2 bash -c "exec 3<>/dev/tcp/$(addr 1)/$PORT; printf 'MPA ID Req Frame\x40\1\0\0' >&3; cat <&3"
	wait_for 30 firmware_has 1 held=1
}

request_during_stop() {
	defer model iwarp 1 clear
	with_closed_listener hold_request
	refused_in_background rmmod qedr
	model iwarp 1 release
	reloads_cleanly
}

late_cleanup() {
	defer model iwarp 1 clear
	rping_server
	rping_client
	wait_for 30 payload_reaches $(($(wire_payload) + 1024))
	model iwarp 1 hold cid-cleaned
	kill "$CLIENT" "$SERVER"
	wait
	refused_in_background rmmod qedr
	model iwarp 1 release
	reloads_cleanly
}

# qede's recovery takes the lock under which qede removes devices.
recovery_during_stop() {
	model iwarp 1 timeout mpa 600000
	with_closed_listener silent_peer "$PORT"
	refused_in_background rmmod qedr
	recover 2
	assert_fails exited "$STOPPER"
	recover 1
	ends_within 90 "$STOPPER"
	assert_eq "$(logged_times 'did not stop')" 0 "stops that failed"
	adapters-up
	rping_between 2 1
}

stop_never_works() {
	with_closed_listener silent_peer_lingers "$PORT"
	mark_log
	rmmod qedr
	assert_eq "$(logged_times 'did not stop')" 1 "stops that failed"

	modprobe qedr
	assert_eq "$(logged_times 'cannot start RDMA: it never stopped')" 1 "refusals"
	assert_fails rdmadev 1
	rdmadev 2
	ip link set eth1 down
	ip link set eth1 up
	ping -c 1 -w 30 "$(addr 2)"

	model iwarp 1 release
	reload_driver
	rping_between 2 1
}

unload_aborts_silent_peer() {
	defer model iwarp 1 clear
	model iwarp 1 timeout mpa 600000
	with_closed_listener silent_peer "$PORT"
	mark_log
	reload_driver
	assert_eq "$(logged_times 'waiting up to|did not stop')" 0 "stops that were refused"
	rping_between 2 1
}

watch_unloads
if [[ $QEDR_QED == patched ]]; then
	check "an unload ends the connection of a peer that says nothing" unload_aborts_silent_peer
	check "an unload waits for firmware to clean up" late_cleanup
	finish
fi
check "an unload waits for a peer that says nothing" unload_with_silent_peer
check "a request that comes during the stop is refused" request_during_stop
if is_soak; then
	check "an unbind waits for a peer that says nothing" unbind_with_silent_peer
	check "an unload waits for firmware to clean up" late_cleanup
	check "a stop that waits holds up no recovery" recovery_during_stop
	CHECK_TIMEOUT=300
	check "a function that never stopped starts again only once it has" stop_never_works
fi
finish
