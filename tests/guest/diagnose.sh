#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Follows the manual from an NVMe-oF stall to its QP, peer and cause.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/guest/observe-lib.sh
. "$GUEST_TESTS/observe-lib.sh"
# shellcheck source=tests/guest/nvmeof.sh
. "$GUEST_TESTS/nvmeof.sh"

TRACING=/sys/kernel/tracing
MANUAL=$GUEST_TESTS/../../Documentation/infiniband/qedr.rst

# details KIND END: that adapter's objects, one a line.
details() {
	rdma -dd res show "$1" | sed -z 's/ *\n  */ /g' | grep -E "^(dev|link) $(rdmadev "$2")\b"
}

objects_have_details() {
	assert_match "$(details qp 1)" "drv_peer $FAR_ADDR .*drv_sq_posted [1-9].*drv_mtu 1024 "
	assert_match "$(details cq 1)" 'drv_vector [0-9]+ drv_polled [1-9]'
	assert_match "$(details mr 1)" 'drv_max_pages [1-9]'
	assert_match "$(details srq 2)" 'drv_depth [1-9][0-9]* .*drv_posted [1-9]'
}

use_is_counted() {
	assert_eq "$(counter 1 active_mrs)" "$(model_stat 1 mrs)" active_mrs
	assert_eq "$(counter 1 active_cqs)" "$(model_stat 1 cqs)" active_cqs
	assert_eq "$(counter 2 active_srqs)" "$(model_stat 2 srqs)" active_srqs
	assert_ge "$(counter 1 active_qps)" 2 active_qps
}

failure_is_logged() {
	line=$(dmesg | grep -m 1 "$device: QP .*retry counter exceeded")
}

stall_is_traced() {
	local device owners qps line qpn peer_qpn

	device=$(rdmadev 1)
	owners=$(rdma res show cm_id link "$device/1" dst-addr "$FAR_ADDR")
	qps=$(rdma res show qp link "$device/1")
	defer model wire loss=0
	model wire loss=1
	dd if="$NVME_DISK" of=/dev/null iflag=direct bs=4k count=1 &
	wait_for 100 failure_is_logged
	model wire loss=0
	note "$line"

	assert_match "$line" "QP ([0-9]+), peer \\[::ffff:$FAR_ADDR\\]:([0-9]+): send failed"
	qpn=${BASH_REMATCH[1]} peer_qpn=${BASH_REMATCH[2]}
	assert_match "$qps" "lqpn $qpn rqpn $peer_qpn "
	assert_match "$(grep "lqpn $qpn " <<<"$owners")" 'comm \[nvme_rdma\]'
	grep -q '^   transport retry counter exceeded' "$MANUAL"
	assert_ge "$(counter 1 kernel_send_retry_exceeded)" 1
	[[ $QEDR_QED == stock ]] || assert_ge "$(counter 1 local_ack_timeout_err)" 7
	grep -E "qedr_completion: .*qpn=$qpn .*status=RETRY_EXC_ERR vendor_err=0x10a" "$TRACING/trace"
	wait_for 30 grep -E "qedr_qp_state: .*qpn=$qpn from=RTS to=ERR" "$TRACING/trace"
}

tracepoints_fired() {
	local event manual trace

	manual=$(<"$MANUAL") trace=$(<"$TRACING/trace")
	for event in "$TRACING"/events/qedr/qedr_*; do
		event=${event##*/}
		[[ $manual == *"\`\`$event\`\`"* ]] || fail "the manual lacks $event"
		[[ $event == qedr_endpoint || $trace == *" $event: dev=qedr"* ]] ||
			fail "$event did not fire"
	done
}

connect() {
	mountpoint -q "$TRACING" || mount -t tracefs none "$TRACING"
	echo 1 >"$TRACING/events/qedr/enable"
	nvmeof_target_up "$FAR_ADDR" use_srq=1 srq_size=256
	nvmeof_connect "$NEAR_ADDR" "$FAR_ADDR" --nr-io-queues 1
}

disconnect() {
	nvmeof_disconnect
	nvmeof_target_down
	echo 0 >"$TRACING/events/qedr/enable"
}

defer crosslink_down
crosslink_up 2
check "NVMe-oF connects" connect
nvmeof_find_disk
check "QPs, CQs, MRs and SRQs show details" objects_have_details
check "objects in use are counted" use_is_counted
check "a stall is traced to its QP, peer and cause" stall_is_traced
check "NVMe-oF disconnects" disconnect
check "every RoCE tracepoint fired and is documented" tracepoints_fired
finish
