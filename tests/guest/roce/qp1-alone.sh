#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: qp1-alone.sh verbs|stop-lost|device-lost
# QP1 in the hands of the module in tests/guest/roce/qp1.  Needs two RoCE adapters,
# the selftests, and an ib_core.send_queue_size that the driver refuses.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

# The module does its work as it loads, and logs the check that failed.
scenario() {
	watch_allocations
	mark_log
	modprobe qedr_qp1_alone device="$(rdmadev 1)" scenario="$1" || { log_since_mark; false; }
	rmmod qedr_qp1_alone
	assert_eq "$(model_stat 1 ll2_queues)" 0 "LL2 queues left"
	# What firmware may still use is held back until the unload.
	[[ $1 == *-lost ]] || expect_allocations_freed
}

# A header ends with the Q_Key and the source QP.
qkeys() {
	local trace=$QEDR_LOGS/qkeys.trace

	model trace "$trace"
	defer model trace off
	scenario qkeys
	model trace off
	assert_eq "$(sed -nE 's/^ll2 send .*header=\w*(\w{8})00000001\b.*/\1/p' "$trace" | paste -sd ' ')" \
		'71234567 0badcafe' "Q_Keys"
}

late_completions() {
	model ll2 1 hold
	defer model ll2 1 release
	model ramrod 1 ll2_tx_queue_stop stall
	scenario late &
	wait_for 30 ramrod_is_stalled 1
	model ll2 1 release
	model ramrod 1 release
	wait $!
}

# unanswered RAMROD SCENARIO FAILED_STOPS
unanswered() {
	stays_dead 1
	model ramrod 1 "$1" mute
	scenario "$2"
	assert_eq "$(logged_times 'cannot stop QP1: -ETIMEDOUT')" "$3" "stops that failed"
	reload_qed_too
	scenario sends
}

case ${1-} in
verbs)
	check "creation: each limit, and one past it" scenario creation
	check "transitions and attributes" scenario states
	check "sends: each limit, and one past it" scenario sends
	check "only signalled sends complete" scenario signals
	check "a Q_Key with the top bit set asks for the QP's own" qkeys
	check "receives: each limit, and a buffer that is too short" scenario receives
	check "packets are dropped in INIT, and received in RTR" scenario early
	check "what completes while the connection ends is flushed once" late_completions
	[[ $QEDR_KERNEL != debug ]] || check "a start that failed can be repeated" scenario refused-start
	;;
stop-lost)
	check "a stop that times out still ends receiving, and flushes" \
		unanswered ll2_tx_queue_stop stop-lost 1
	;;
device-lost)
	check "a dead device flushes QP1, and does not start it again" unanswered register_mr device-lost 0
	;;
esac
finish
