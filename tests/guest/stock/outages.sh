#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# outages.sh CASE...: holds docs/faults.md to what the stock driver does when
# an adapter goes away, and under nvmet-rdma's SRQ.  Only "unbind" leaves the guest
# fit for another case.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

# is_stuck PID SECONDS ERE: it is still there after that long, with such a stack
is_stuck() {
	assert_fails wait_for "$2" exited "$1"
	note "after $2 s: $(stack_of "$1")"
	assert_match "$(stack_of "$1")" "$3" "the stack of $1"
}

some_task_is_in() {
	local pid

	pid=$(grep -lsE "$1" /proc/[0-9]*/stack | cut -d/ -f3 | head -n 1)
	[ -n "$pid" ] || fail "no task is in $1"
	note "task $pid: $(stack_of "$pid")"
}

unbind_waits_for_process() {
	local unbinder

	watch_events 1
	pcidev 1 > /sys/bus/pci/drivers/qede/unbind &
	unbinder=$!
	is_stuck "$unbinder" 10 ib_uverbs_remove_one
	assert_fails grep DEVICE_FATAL "$EVENTS"
	kill "$WATCHER"
	ends_within 30 "$unbinder"
	rebind 1
}

start_writes() {
	crosslink_up 2
	nvmeof_target_up "$FAR_ADDR"
	nvmeof_connect "$NEAR_ADDR" "$FAR_ADDR"
	while dd if=/dev/zero of="$NVME_DISK" bs=32K count=512 oflag=direct conv=nocreat; do
		:
	done &
	wait_for 60 payload_reaches $(($(wire_payload) + (1 << 20)))
}

# The wait is longer than NVMe's time-out for I/O, which might have ended the hang.
recovery_holds_rtnl() {
	start_writes
	mark_log
	model recover 1
	await_log 'Starting a recovery process'
	ip link set lo up &
	is_stuck $! 35 rtnl
	some_task_is_in ib_unregister_device
	some_task_is_in 'ib_drain|qedr_destroy_qp'
	assert_eq "$(log_since_mark | grep 'Recovery handling is done')" "" "qede's report"
}

shared_receive_queue_oopses() {
	expect_splat .
	crosslink_up 2
	nvmeof_target_up "$FAR_ADDR" use_srq=1 srq_size=256
	mark_log
	nvmeof_connect "$NEAR_ADDR" "$FAR_ADDR" &
	await_log 'end trace'
	note "$(log_since_mark | grep -m 2 -oE '(BUG|RIP): .*' | paste -sd ' ')"
	assert_match "$(log_since_mark)" 'NULL pointer.*RIP: [^ ]*qedr_.*nvmet_rdma' "the kernel's log"
}

is_stock || fail "this needs --driver stock"
(($#)) || fail "name a case"
for name; do
	case $name in
	recovery)	check "fault 2: recovery under NVMe-oF hangs" recovery_holds_rtnl ;;
	unbind)		check "fault 3: unbind waits for a process" unbind_waits_for_process ;;
	srq)		check "fault 5: nvmet-rdma with use_srq oopses" shared_receive_queue_oopses ;;
	*)		fail "no such case: $name" ;;
	esac
done
finish
