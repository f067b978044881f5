#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# patches.sh [CASE...]: tests for the fixes in patches/qed/00*.  A case has its
# patch's number, and a letter if that patch has several.
# With `--kmemleak` only those that need it run.  13 and 14 need `--build selftests`.
#
# With `--qed patched` each must pass.  With `--qed stock` each must fail, and in
# the way that its patch describes.  Most want `--driver stock`, because our driver
# works around the faults.  Most of those for iWARP want ours, because the stock
# driver does not survive recovery.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

PROBES=$(dirname "$0")/probes.py
WANTED=" $* "

# probe NAME ARGUMENT...: on adapter 1
probe() {
	"$PROBES" "$1" "$(rdmadev 1)" "${@:2}"
}

# qp_probe NAME: neither qed nor firmware may see an id freed twice or used too soon.
qp_probe() {
	local before

	before=$(model violations)
	mark_log
	probe "$1" "$(gid_index 1 v2)"
	assert_eq "$(log_since_mark | grep 'already released')" "" "qed's complaint"
	assert_eq "$(model violations)" "$before" "the model's report"
}

# with_late_ids CMD...: DESTROY_QP_DONE takes four seconds.
with_late_ids() {
	model unkind 1 only=late-cid
	defer model unkind 1 off
	"$@"
}

id_is_never_released() {
	local violation

	# Firmware keeps the QP that it refused to destroy.
	for violation in cq-in-use rdma-objects-left; do
		model expect "$violation"
		[ "$QEDR_QED" = stock ] || defer model expect "$violation" off
	done
	probe reconnect_unreleased "$(gid_index 1 v2)"
	reload_driver
}

# The model drops such events at FUNC_CLOSE, so this one is forged.
id_is_released_after_stop() {
	local roce=2 destroy_qp_done=12

	rmmod qedr
	model event 1 raw protocol="$roce" opcode="$destroy_qp_done" data=2
	# Its ramrods complete behind that event.
	ip link set eth1 down
	adapters-up
	rping_between 1 2
}

waiters_without_a_ptt_go_on() {
	mark_log
	probe stuck_together all-have-tried
	assert_ge "$(log_since_mark | grep -c 'PTT acquire timeout')" 1 "waiters without a PTT"
}

# deregister DRAIN_REQUESTS
deregister() {
	probe deregister mr 1 drain count="$1"
}

retry_names_the_mr() {
	local before

	before=$(model_stat 1 mrs)
	assert_eq "$(deregister 1)" "done" "deregistration"
	assert_eq "$(model_stat 1 mrs)" "$before" "MRs that firmware knows"
}

refused_retry_is_reported() {
	assert_eq "$(deregister 2)" refused "deregistration"
}

listener_closes_under_syns() {
	# Each line that qed logs between finding and using a listener widens the gap.
	on 2 ethtool --disable-netlink --change eth2 msglvl 0x4000000
	defer on 2 ethtool --disable-netlink --change eth2 msglvl 0x80000000
	mark_log
	"$PROBES" send_syns "$(addr 2)" 7174 &
	on 2 "$PROBES" listen_and_close "$(addr 2)" 7174 20
	kill $!
	assert_ge "$(log_since_mark | grep -c 'Received syn on listening port')" 20 \
		"SYNs that met a listener"
}

# recover_and_return N
recover_and_return() {
	recover "$1"
	kill -KILL "$CLIENT" "$SERVER"
	wait
	await_return "$1"
}

no_wait_for_close() {
	idle_connection
	recover_and_return 1
	assert_eq "$(log_since_mark | grep 'ep state close timeout')" "" "qed's complaint"
}

handshake_is_held() {
	model iwarp 2 status | grep 'held=[1-9]'
}

# At unbind, DMA-API debugging reports any buffer that is still allocated.
handshake_leaves_nothing() {
	model iwarp 2 hold request
	rping_server
	rping_client
	wait_for 30 handshake_is_held
	recover_and_return 2
	model iwarp 2 clear
	unbind 2
	rebind 2
}

# qed sends a SYN without a listener on through LL2, which moves that producer.
no_old_doorbell_is_replayed() {
	assert_fails rping -c -a "$(addr 2)" -p 9 -C 1
	reload_driver
	defer model violations
	mark_log
	model doorbell-overflow 2 drop=0
	await_log 'Executing doorbell recovery'
	rping_between 1 2
	assert_eq "$(model violations | grep -o 'll2-tx=[0-9]*')" "" "the model's report"
}

# KASAN reports a double free.
ll2_without_memory() {
	rmmod qedr
	mark_log
	# The kernel does without some of the first.
	failing_under qed_ll2_acquire_connection 1000 modprobe qedr
	await_log 'Failed to allocate ll2'
	reload_driver
	rping_between 1 2
}

# load_without_memory_in FUNCTION: one adapter's RDMA does not start.
load_without_memory_in() {
	rmmod qedr
	mark_log
	failing_under "$1" 1 modprobe qedr
	await_log 'cannot start RDMA'
}

# KASAN reports that the buffers of the earlier start are freed again.
iwarp_restart_fails() {
	load_without_memory_in qed_iwarp_ll2_alloc_buffers
	reload_driver
	rping_between 1 2
}

# At unbind, DMA-API debugging reports the endpoints' buffers.
failed_start_leaves_nothing() {
	local place failed

	# By default only the first report of a boot is printed.
	echo 1 > /sys/kernel/debug/dma-api/all_errors
	for place in qed_ooo_alloc qed_iwarp_ll2_alloc_buffers; do
		load_without_memory_in "$place"
		failed=1
		[ ! -e "/sys/bus/pci/devices/$(pcidev 1)/infiniband" ] || failed=2
		unbind "$failed"
		rebind "$failed"
		assert_eq "$(log_since_mark | sed -n '/DMA-API: /p')" "" "after a failure in $place"
	done
}

# The stock driver's removal waits for the process, so it can be held open here.
hold_recovery_in_removal() {
	watch_events 1
	mark_log
	model recover 1
	defer await_log 'Recovery handling is done'
	defer kill "$WATCHER"
	wait_for 30 test ! -e "/sys/bus/pci/devices/$(pcidev 1)/infiniband_verbs"
}

removal_leaves_rtnl_free() {
	hold_recovery_in_removal
	rtnl_is_free
	kill "$WATCHER"
	await_return 1
}

# A close that waited for the packet in the ring would give up, and leave NAPI behind.
port_closes_during_recovery() {
	model doorbell-overflow 1 drop=1000
	echo > "/dev/udp/$(addr 2)/9"
	hold_recovery_in_removal
	defer adapters-up
	ip link set eth1 down &
	ends_within "${RTNL_PATIENCE:-30}" $!
	kill "$WATCHER"
	await_log 'Recovery handling is done'
	rtnl_is_free
	assert_eq "$(log_since_mark | grep -i 'tx queue')" "" "qede's complaint"
	assert_eq "$(grep -c eth1-fp /proc/interrupts)" 0 "interrupts of the closed port"
	adapters-up
	await_return 1
	rping_between 1 2
}

waits_in() {
	[[ $(stack_of "$1") == *$2* ]]
}

unbind_during_recovery() {
	local unbinder

	hold_recovery_in_removal
	pcidev 1 > /sys/bus/pci/drivers/qede/unbind &
	unbinder=$!
	wait_for 30 waits_in "$unbinder" qede_rdma_dev_remove
	kill "$WATCHER"
	ends_within 60 "$unbinder"
	rebind 1
	rping_between 1 2
}

# qede has no cdev while the new one starts.
load_during_recovery() {
	local loader

	rmmod qedr
	mark_log
	model ramrod 1 PF_START stall
	model recover 1
	await_log 'Ending qede_remove'
	modprobe qedr &
	loader=$!
	wait_for 30 test -e /sys/module/qedr/initstate
	assert_eq "$(log_since_mark | grep 'Recovery handling')" "" "recovery's end"
	wait_for 30 eval 'model ramrod 1 release && log_since_mark | grep "Recovery handling is done"'
	ends_within 60 "$loader"
	await_return 1
	rping_between 1 2
}

# iwarp_cmt show|set ...
iwarp_cmt() {
	devlink dev param "$1" "pci/$(pcidev 1)" name iwarp_cmt "${@:2}"
}

parameter_outlives_recovery() {
	iwarp_cmt set value true cmode runtime
	defer iwarp_cmt set value false cmode runtime
	recover 1
	await_return 1
	assert_match "$(iwarp_cmt show | tail -n 1)" 'value true' "iwarp_cmt"
}

start_follows_failed_stop() {
	model iwarp 1 hold cid-cleaned
	rping_between 1 2
	mark_log
	rmmod qedr
	await_log 'bitmap wait timed out'
	modprobe qedr
	assert_fails rdmadev 1
	ip link set eth1 down
	ip link set eth1 up
	wait_for 30 ping -c 1 -W 1 "$(addr 2)"

	model iwarp 1 release
	reload_driver
	rping_between 1 2
	assert_eq "$(log_since_mark | grep 'already released')" "" "qed's complaint"
}

silent_client_is_aborted() {
	local connection

	rping_server
	exec {connection}<> "/dev/tcp/$(addr 2)/$port"
	kill "$SERVER"
	wait "$SERVER" || true
	assert_eq "$(model_stat 2 connections)" 1 "connections that firmware has"
	mark_log
	rmmod qedr
	assert_eq "$(log_since_mark | grep 'timed out')" "" "qed's complaint"
	assert_match "$(timeout 30 cat 2>&1 <&"$connection")" 'reset by peer' "what the client reads"
	adapters-up
	rping_between 1 2
}

without_rdma() {
	rmmod qedr
	# Opening the port makes new queues.
	defer adapters-up
	defer ip link set eth1 down
}

# The self-test's own verdict is of no interest: the model has no loopback mode.
self_test() {
	ethtool --test eth1 offline || true
}

port_answers() {
	ping -c 1 -w 10 "$(addr 2)" || fail "the port is dead"
}

# A probe that records its stack gives the interrupt time to come before NAPI is enabled.
self_test_meets_interrupt() {
	local tracing=/sys/kernel/tracing round

	without_rdma
	mountpoint -q "$tracing" || mount -t tracefs none "$tracing"
	echo 'p:slow_napi napi_enable' >> "$tracing/kprobe_events"
	defer eval "echo -:slow_napi >> $tracing/kprobe_events"
	echo stacktrace > "$tracing/events/kprobes/slow_napi/trigger"
	defer eval "echo '!stacktrace' > $tracing/events/kprobes/slow_napi/trigger"
	for round in 1 2 3 4 5; do
		echo "self-test $round"
		self_test
		port_answers
	done
}

self_test_while_sending() {
	local peer

	peer=$(addr 2)
	without_rdma
	port_answers
	mark_log
	# Each datagram has a port of its own, so that every queue gets some.
	while :; do
		echo > "/dev/udp/$peer/9" || true
	done &
	self_test
	kill $!
	port_answers
	assert_eq "$(log_since_mark | grep -m 1 'skb is null')" "" "qede's complaint"
}

# KASAN reports the use of a device that an earlier load left behind.
mac_changes_during_reloads() {
	defer set_mac 1 "$(mac 1)"
	reload_under_mac_changes
}

device_returns() {
	recover 1
	wait_for "$RETURN_PATIENCE" known_to_cm 1
	wait_port_active 1
	rping_between 1 2
}

# More regions than the slow-path queue has entries, which is 256.
find_leaks_of_recovery() {
	local holder

	"$PROBES" hold_regions "$(rdmadev 1)" 300 > /tmp/regions &
	holder=$!
	wait_for 120 test -s /tmp/regions
	recover 1
	kill "$holder"
	await_return 1
	scan-for-leaks > "$1"
	# Or they would be reported again when the guest stops.
	echo clear > /sys/kernel/debug/kmemleak
}

# recovery_leaks_nothing_from FUNCTION.  Scanning is slow, so the cases share one recovery.
recovery_leaks_nothing_from() {
	local leaks=$QEDR_LOGS/leaks.txt

	[ -e "$leaks" ] || find_leaks_of_recovery "$leaks"
	assert_eq "$(grep -c "$1+" "$leaks")" 0 "leaks from $1"
}

# The sweep fails each allocation of a QP's destruction in turn.
lost_qp_leaves_nothing() {
	model set application-errors allowed
	model expect rdma-objects-left
	selftest qedr_sweep destroy_qp
	unbind 1
	rebind 1
}

# qed has devlink collect a dump, which KASAN watches being printed.
ramrod_is_stuck() {
	model expect rdma-objects-left
	selftest qedr_sweep firmware_never_answers
	model ramrod 1 clear
	rmmod qedr qede qed
	adapters-up
}

# fails_with SYMPTOM CASE...: by its status or by a kernel report
fails_with() {
	local output=/tmp/case-output status=0 symptom

	expect_splat .
	# An earlier fault may have left the RDMA function in any state.
	((ktap_count == 0)) || reload_driver
	mark_log
	(
		ktap_undo=()
		trap ktap_run_deferred EXIT
		"${@:2}"
	) > "$output" 2>&1 &
	wait $! || status=$?
	log_since_mark | splats >> "$output" || status=1
	cat "$output"
	log_since_mark >> "$output"
	((status)) || fail "it passed on stock qed"
	symptom=$(grep -E -m 1 "$1" "$output") || fail "it failed, but not with '$1'"
	note "$symptom"
}

# patch CASE TITLE SYMPTOM CMD...
patch() {
	[[ $WANTED == "  " || $WANTED == *" $1 "* ]] || return 0
	if [ "$QEDR_QED" = patched ]; then
		check "patch $1: $2" "${@:4}"
	else
		check "patch $1: $2: fails without it" fails_with "${@:3}"
	fi
}

# fatal_patch CASE TITLE CMD...: stock qed takes the guest down, so there it runs
# only when asked for, by a job that looks for the symptom.
fatal_patch() {
	[[ $WANTED == *" $1 "* || ($WANTED == "  " && $QEDR_QED == patched) ]] || return 0
	check "patch $1: $2" "${@:3}"
}

RETURN_PATIENCE=60
if [ "$QEDR_QED" = stock ]; then
	# These waits are going to be in vain.
	RETURN_PATIENCE=5 RTNL_PATIENCE=8
	for violation in mr-unknown qp-id qp-order qp-unknown rdma-objects-left ll2-tx; do
		model expect $violation > /dev/null
	done
fi

if [ "$QEDR_KMEMLEAK" ]; then
	CHECK_TIMEOUT=600
	patch 15 "recovery leaks no slow-path entry" \
		'leaks from qed_spq_get_entry' recovery_leaks_nothing_from qed_spq_get_entry
	patch 16 "recovery leaks no queue handle" \
		'leaks from qed_eth_queue_to_cid' recovery_leaks_nothing_from qed_eth_queue_to_cid
elif [[ $QEDR_ADAPTERS == iwarp* ]] && is_stock; then
	fatal_patch 20 "a start follows a failed stop" start_follows_failed_stop
	patch 21 "a client that sends no MPA request does not block a stop" \
		'TCP_CID bitmap wait timed out' silent_client_is_aborted
elif [[ $QEDR_ADAPTERS == iwarp* ]]; then
	patch 12 "doorbell recovery after a reload" \
		'll2-tx=[1-9]' no_old_doorbell_is_replayed
	patch 6 "recovery waits for no connection to close" \
		'ep state close timeout' no_wait_for_close
	patch 7 "recovery in mid-handshake leaks nothing" \
		'DMA-API: .* pending DMA allocations' handshake_leaves_nothing
	patch 5 "a listener closes while SYNs arrive" \
		'KASAN: .*use-after-free in qed_iwarp' listener_closes_under_syns
	patch 18 "a failed start leaks no endpoint" \
		'pending DMA allocations .*count=256' failed_start_leaves_nothing
	patch 17 "no memory to start iWARP again" \
		'qed_iwarp_resc_free\+' iwarp_restart_fails
elif ! is_stock && [[ $QEDR_ADAPTERS == roce ]]; then
	CHECK_TIMEOUT=600
	patch 14 "a QP that cannot be destroyed leaks no ring" \
		'DMA-API: .* pending DMA allocations' lost_qp_leaves_nothing
	patch 13 "the dump after a stuck ramrod is printed within its buffer" \
		'KASAN: vmalloc-out-of-bounds in string' ramrod_is_stuck
else
	patch 1 "a retried deregistration names its MR" \
		'MRs that firmware knows' retry_names_the_mr
	patch 2 "a refused retry is reported" \
		"got 'done', want 'refused'" refused_retry_is_reported
	patch 3a "an unmodified QP returns its id" \
		'^AssertionError: QP numbers' qp_probe unmodified_qp
	patch 3b "an XRC initiator in INIT returns its id" \
		'^AssertionError: QP numbers' qp_probe xrc_initiator
	patch 3c "a QP keeps its id in RESET" \
		'^AssertionError: two QPs have the number' qp_probe reset_keeps_number
	patch 3d "a QP returns its id once from any state, however late firmware is" \
		'Failed to create QP|^AssertionError: .*the first numbers again' \
		with_late_ids qp_probe numbers_return
	patch 4a "a reset QP connects again, however late firmware is" \
		'qp-id=[1-9]|^AssertionError: .*the message' with_late_ids qp_probe reconnect
	patch 4b "the wait for an id ends" \
		'^AssertionError: connected on an id' id_is_never_released
	fatal_patch 25 "an id is released after RDMA has stopped" id_is_released_after_stop
	patch 19a "a waiter that gets no PTT goes on waiting" \
		'^AssertionError: .* deregistrations gave EAGAIN' waiters_without_a_ptt_go_on
	fatal_patch 19b "a ramrod completes while its waiter wants a PTT" \
		probe stuck_together some-are-trying
	patch 23 "the self-test leaves interrupts working" \
		'the port is dead' self_test_meets_interrupt
	fatal_patch 24 "the self-test leaves the transmit ring whole" self_test_while_sending
	patch 11a "the RDMA device returns after recovery" \
		'not within .* known_to_cm' device_returns
	fatal_patch 11b "the RDMA driver loads during recovery" load_during_recovery
	patch 22 "iwarp_cmt outlives recovery" \
		'value false' parameter_outlives_recovery
	patch 9a "removal during recovery leaves RTNL free" \
		'stuck in .*rtnl' removal_leaves_rtnl_free
	patch 9b "the port can close meanwhile" \
		'stuck in .*rtnl' port_closes_during_recovery
	fatal_patch 9c "the function can be unbound meanwhile" unbind_during_recovery
	fatal_patch 10 "MAC changes during reloads" mac_changes_during_reloads
	patch 8 "no memory for an LL2 connection" \
		'qed_ll2_release_connection\+' ll2_without_memory
fi
finish
