#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Follows the manual from an NVMe-oF stall to its QP, peer and cause, between two
# adapters of either protocol.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

TRACING=/sys/kernel/tracing
MANUAL=$GUEST_TESTS/../../Documentation/infiniband/qedr.rst

if is_iwarp; then
	REASON='TCP timed out' COUNTER=event_qp_fatal PATH_DETAIL='drv_peer_port 4420 '
	OTHER_PROTOCOL='qedr_qp1_*' PEER_FIELDS=(peer peer_port) PATH_FIELDS=()
else
	REASON='transport retry counter exceeded' COUNTER=kernel_send_retry_exceeded
	PATH_DETAIL='drv_mtu 1024 ' OTHER_PROTOCOL=qedr_endpoint PEER_FIELDS=(peer)
	PATH_FIELDS=(mtu sl traffic_class flow_label hop_limit ack_timeout retry_count rnr_retry)
fi

# details KIND END: that adapter's objects, one a line.
details() {
	rdma -dd res show "$1" | sed -z 's/ *\n  */ /g' | grep -E "^(dev|link) $(rdmadev "$2")\b"
}

# has_fields KIND END ERE NAME...: the first object that matches has just these of the driver's.
has_fields() {
	assert_eq "$(details "$1" "$2" | grep -m 1 -E "$3" | grep -oP '(?<=drv_)\w+' | paste -sd ' ')" \
		"${*:4}" "fields of the $1"
}

# The test plays the client, so that the server's QP gets as far as RTS and stays idle.
user_qp_has_details() {
	local gid own

	add_vlan 1 100
	ip -batch - <<-END
		address add 2001:db8:100::1/64 dev vlan100 nodad
		neighbour add 2001:db8:100::2 lladdr $(mac 2) dev vlan100
	END
	wait_gid 1 '2001:0db8:0100:.*:0001'
	gid=$(grep -sl ^2001:0db8:0100: "$(port_dir 1)"/gids/* | tail -n 1)
	spawn 1 ibv_rc_pingpong -d "$(rdmadev 1)" -g "${gid##*/}" -l 3
	own="pid $! "
	wait_tcp_listen 1 18515
	has_fields qp 1 "$own" fw_id fw_error sq_depth rq_depth
	has_fields cq 1 "$own" fw_id vector
	has_fields mr 1 "$own" pages max_pages page_shift list_levels

	exec 3<>/dev/tcp/127.0.0.1/18515
	printf '0000:000123:000000:20010db8010000000000000000000002\0' >&3
	read -r -d '' -t 60 <&3
	has_fields qp 1 "$own" peer fw_id fw_error sq_depth rq_depth "${PATH_FIELDS[@]:0:1}" vlan \
		"${PATH_FIELDS[@]:1}"
	assert_match "$(details qp 1)" 'drv_peer 2001:db8:100::2 .*drv_mtu 1024 drv_vlan 100 drv_sl 3 '
	assert_match "$(details qp 1)" 'drv_ack_timeout 14 drv_retry_count 7 drv_rnr_retry 7'
	kill $!
	wait $! || true
}

objects_have_details() {
	local sq=(fw_id fw_error sq_depth sq_posted sq_completed)

	has_fields qp 1 'type RC' "${PEER_FIELDS[@]}" "${sq[@]}" rq_depth rq_posted rq_completed \
		"${PATH_FIELDS[@]}"
	has_fields qp 2 'type RC' "${PEER_FIELDS[@]}" "${sq[@]}" "${PATH_FIELDS[@]}"
	assert_match "$(details qp 1)" "drv_peer $FAR_ADDR .*drv_sq_posted [1-9]"
	assert_match "$(details qp 1)" "$PATH_DETAIL"
	assert_match "$(details cq 1)" 'drv_vector [0-9]+ drv_polled [1-9]'
	assert_match "$(details mr 1)" 'drv_max_pages [1-9]'
	assert_fails grep 'drv_page_shift 0' <<<"$(details mr 1)"
}

srqs_have_details() {
	[[ $QEDR_KERNEL != 6.1 ]] || skip_case "this RDMA core does not ask for them"
	assert_match "$(details srq 2)" 'drv_depth [1-9][0-9]* .*drv_posted [1-9]'
}

use_is_counted() {
	assert_eq "$(counter 1 active_mrs)" "$(model_stat 1 mrs)" active_mrs
	assert_eq "$(counter 1 active_cqs)" "$(model_stat 1 cqs)" active_cqs
	assert_eq "$(counter 2 active_srqs)" "$(model_stat 2 srqs)" active_srqs
	assert_ge "$(counter 1 active_qps)" 2 active_qps
}

interrupts_have_hints() {
	local handler

	for handler in /proc/irq/*/qedr*@pci:*; do
		assert_match "$(<"${handler%/*}/affinity_hint")" '[1248]' "the hint of $handler"
	done
}

failure_is_logged() {
	line=$(dmesg | grep -m 1 "QP.*peer.*$REASON")
}

traced() {
	wait_for 30 grep -E "$1" "$TRACING/trace"
}

stall_is_traced() {
	local device owners qps line qpn far_end

	device=$(rdmadev 1)
	owners=$(rdma res show cm_id link "$device/1" dst-addr "$FAR_ADDR")
	qps=$(rdma res show qp link "$device/1")
	defer model wire loss=0
	model wire loss=1
	dd if="$NVME_DISK" of=/dev/null iflag=direct bs=4k count=1 &
	wait_for 100 failure_is_logged
	model wire loss=0
	note "$line"

	assert_match "$line" "$device: QP ([0-9]+), peer \\[::ffff:$FAR_ADDR\\]:([0-9]+): "
	qpn=${BASH_REMATCH[1]} far_end=${BASH_REMATCH[2]}
	assert_match "$(grep "lqpn $qpn " <<<"$owners")" 'comm \[nvme_rdma\]'
	grep -q "^   .*$REASON" "$MANUAL"
	wait_for 30 counter_exceeds 1 "$COUNTER" 0
	traced "qedr_qp_state: dev=$device qpn=$qpn from=RTS to=ERR"
	if is_iwarp; then
		assert_eq "$far_end" 4420 "the peer's port"
		traced "qedr_endpoint: .* qpn=$qpn .* on exception"
	else
		assert_match "$qps" "lqpn $qpn rqpn $far_end "
		traced "qedr_completion: .*qpn=$qpn .*status=RETRY_EXC_ERR vendor_err=0x10a"
		[[ $QEDR_QED == stock ]] || assert_ge "$(counter 1 local_ack_timeout_err)" 7
	fi
}

tracepoints_fired() {
	local event manual

	manual=$(<"$MANUAL")
	cp "$TRACING/trace" /tmp/trace
	for event in "$TRACING"/events/qedr/qedr_*; do
		event=${event##*/}
		[[ $manual == *"\`\`$event\`\`"* ]] || fail "the manual lacks $event"
		# shellcheck disable=SC2053
		[[ $event == $OTHER_PROTOCOL ]] || grep -m 1 " $event: " /tmp/trace
	done
}

connect() {
	! is_iwarp || model iwarp 1 timeout retransmit 5000
	echo 1 >"$TRACING/events/qedr/enable"
	nvmeof_target_up "$FAR_ADDR" use_srq=1 srq_size=256
	nvmeof_connect "$NEAR_ADDR" "$FAR_ADDR" --nr-io-queues 1
}

disconnect() {
	nvmeof_disconnect
	nvmeof_target_down
	echo 0 >"$TRACING/events/qedr/enable"
}

is_iwarp || check "a user's objects show details, with and without a peer" user_qp_has_details
defer crosslink_down
crosslink_up 2
check "NVMe-oF connects" connect
nvmeof_find_disk
check "QPs, CQs and MRs show details" objects_have_details
check "SRQs show details" srqs_have_details
check "objects in use are counted" use_is_counted
check "interrupts have affinity hints" interrupts_have_hints
check "a stall is traced to its QP, peer and cause" stall_is_traced
check "NVMe-oF disconnects" disconnect
check "every tracepoint of the protocol fired and is documented" tracepoints_fired
finish
