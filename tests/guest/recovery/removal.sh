#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# removal.sh [others]: unbind and firmware recovery under programs that do not let go
# of the device.  "others" runs the cases with client and server exchanged.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

# The process must notice by itself, and not die of a signal.
leaves_by_itself() {
	local status=0

	kill -CONT "$1"
	wait_for 30 exited "$1"
	wait "$1" || status=$?
	((status < 128 || status == 255)) || fail "rping died of signal $((status - 128))"
}

# rping_ends N: the one on adapter N has lost its device; the other is ended
rping_ends() {
	local victim=$CLIENT other=$SERVER

	[ "$1" = 1 ] || victim=$SERVER other=$CLIENT
	leaves_by_itself "$victim"
	kill -KILL "$other"
	wait "$other" || true
}

saw_fatal_event() {
	wait_for 30 grep IBV_EVENT_DEVICE_FATAL "$EVENTS"
}

unbind_in_use() {
	watch_events "$1"
	idle_connection
	unbind "$1"
	assert_fails rdmadev "$1"
	rtnl_is_free
	saw_fatal_event
	rping_ends "$1"
	rebind "$1"
	rping_between 1 2
}

# recover_with CONNECTION N
recover_with() {
	watch_events "$2"
	"$1"
	recover "$2"
	saw_fatal_event
	rping_ends "$2"
	await_return "$2"
	rping_between 1 2
}

if [ "${1-}" = others ]; then
	check "unbind under a connected server" unbind_in_use 2
	check "recovery under an idle server" recover_with idle_connection 2
	check "recovery of a client that awaits its answer" recover_with pending_connection 1
else
	check "unbind under a connected client" unbind_in_use 1
	check "recovery under an idle client" recover_with idle_connection 1
	check "recovery of a server with a request unanswered" recover_with pending_connection 2
fi
finish
