#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A new MTU or MAC address costs an iWARP port's users nothing.  Needs two iWARP adapters.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

NVME_SERVICE=4420
NEW_MAC=02:00:00:00:77:01

# A kernel listener, which holds no PD.
start_target() {
	nvmeof_target_up "$(addr 1)"
	defer nvmeof_target_down
}

# Only a listener that has heard the request can reject rping for not speaking NVMe.
target_answers() {
	local rejects

	rejects=$(counter 1 cm_rejects)
	on 2 rping -c -C 1 -a "$(addr 1)" -p "$NVME_SERVICE" || true
	wait_for 30 counter_exceeds 1 cm_rejects "$rejects"
}

# An iWARP adapter hands every SYN to qed first.
tcp_is_answered() {
	assert_match "$(on 2 timeout 20 bash -c "exec 3<>/dev/tcp/$(addr 1)/9" 2>&1)" \
		'Connection refused' "the answer to a SYN"
}

# Opening the device waits for a restart that is due.
settle() {
	ibv_devinfo -d "$(rdmadev "$1")"
}

restore_mac() {
	set_mac 1 "$1"
	settle 1
}

change_mac() {
	defer restore_mac "$(mac 1)"
	set_mac 1 "$NEW_MAC"
}

keeps_flowing() {
	wait_for 30 payload_reaches $(($(wire_payload) + 1024))
}

mtu_change() {
	local index

	index=$(device_index 1)
	start_target
	defer set_mtu 1 1500
	mark_log
	set_mtu 1 9000
	await_log 'all iWARP connections keep MTU 1500; reload qedr to use 9000'
	wait_port_active 1
	target_answers

	rping_server
	rping_client
	defer kill "$CLIENT" "$SERVER"
	keeps_flowing
	set_mtu 1 1400
	await_log 'incoming iWARP connections keep MTU 1500'
	keeps_flowing
	set_mtu 1 1500
	keeps_flowing
	assert_eq "$(logged_times 'incoming iWARP connections keep MTU 1500')" 1 "notices of 1400"
	assert_eq "$(logged_times 'keep MTU')" 2 "notices"
	assert_eq "$(device_index 1)" "$index" "the device's index"
}

mac_change_under_listener() {
	local index

	index=$(device_index 1)
	start_target
	change_mac
	wait_for 30 gid_is "$NEW_MAC"
	assert_eq "$(device_index 1)" "$index" "the device's index"
	target_answers
	tcp_is_answered
	rping_between 2 1
}

mac_change_in_use() {
	local index

	index=$(device_index 1)
	watch_events 1
	mark_log
	change_mac
	await_log 'iWARP is in use, so neither it nor TCP can accept'
	wait_for 30 gid_is "$NEW_MAC"
	rping_between 1 2
	assert_fails grep DEVICE_FATAL "$EVENTS"

	kill "$WATCHER"
	tcp_is_answered
	rping_between 2 1
	assert_eq "$(logged_times 'iWARP is in use')" 1 "warnings"
	assert_eq "$(device_index 1)" "$index" "the device's index"
}

start_is_stalled() {
	(($(model_stat 1 ramrods_stalled) == 1))
}

mac_change_while_starting() {
	# As at boot, when qede has never had an RDMA device
	rmmod qedr qede
	QEDR_DRIVER=none adapters-up
	model ramrod 1 func_init stall
	defer model ramrod 1 clear
	modprobe qedr &
	wait_for 60 start_is_stalled
	change_mac
	assert_eq "$(model ramrod 1 release)" "ok released=1"
	wait $!
	wait_for 30 gid_is "$NEW_MAC"
	tcp_is_answered
	rping_between 2 1
}

change_mac_after_silent_peer() {
	start_target
	silent_peer_lingers "$NVME_SERVICE"
	mark_log
	change_mac
}

mac_change_with_silent_peer() {
	change_mac_after_silent_peer
	await_log "waiting up to .* last connections"
	rtnl_is_free

	# A wildcard listen holds RDMA CM's global lock while it visits each device.
	rping -s -p 7100 -C 1 &
	wait_cm_listen 1 7100
	kill $!
	wait $! || true
	grep -w ACTIVE "$(port_dir 1)/state"
	assert_fails gid_is "$NEW_MAC"

	model iwarp 1 release
	wait_for 60 gid_is "$NEW_MAC"
	target_answers
}

# The address is away while iWARP restarts, as it is between ifdown and ifup.
vlan_listener_survives() {
	local rejects

	add_vlan 1 7
	add_vlan 2 7
	nvmeof_target_up 198.51.100.1
	defer nvmeof_target_down
	ip address flush dev vlan7
	change_mac
	wait_for 30 gid_is "$NEW_MAC"
	ip address add 198.51.100.1/24 dev vlan7
	rejects=$(counter 1 cm_rejects)
	on 2 rping -c -C 1 -a 198.51.100.1 -p "$NVME_SERVICE" || true
	wait_for 30 counter_exceeds 1 cm_rejects "$rejects"
}

connect_once() {
	nvmeof_connect "$NEAR_ADDR" "$FAR_ADDR" --nr-io-queues 1
	nvmeof_disconnect
	wait_for 60 firmware_has 2 qps=0
}

# NVMe-oF leaves its CQs in the core's pool, and takes the same ones next time.
pooled_cqs_survive() {
	local cqs mac

	mac=$(mac 2)
	defer set_mac 2 "$mac"
	crosslink_up 2
	defer crosslink_down
	nvmeof_target_up "$FAR_ADDR"
	defer nvmeof_target_down
	connect_once
	cqs=$(model_stat 2 cqs)
	assert_ge "$cqs" 1 "pooled CQs"

	ip link set eth2 address "$NEW_MAC"
	ip neighbour flush all
	settle 2
	connect_once
	assert_eq "$(model_stat 2 cqs)" "$cqs" "pooled CQs afterwards"
}

counters_survive() {
	local before

	rping_between 2 1
	before=$(<"$(port_dir 1)/counters/port_xmit_data")
	assert_ge "$before" 1 "port_xmit_data"
	change_mac
	wait_for 30 gid_is "$NEW_MAC"
	tcp_is_answered
	assert_ge "$(<"$(port_dir 1)/counters/port_xmit_data")" "$before" "the same after a restart"
}

mac_changes_during_reloads() {
	defer restore_mac "$(mac 1)"
	reload_under_mac_changes
	set_mac 1 02:00:00:00:77:03
	rping_between 2 1
}

restart_fails() {
	change_mac_after_silent_peer
	await_log 'cannot restart iWARP .* removing the device and its listeners'
	await_log 'firmware did not stop RDMA'
	assert_fails rdmadev 1
	assert_eq "$(logged_times 'cannot restart iWARP')" 1 "reports"

	model iwarp 1 release
	reload_driver
	rping_between 2 1
}

watch_unloads
check "a listener and a connection outlive MTU changes" mtu_change
check "a listener and the host's TCP follow a MAC change" mac_change_under_listener
check "a device in use follows a MAC change once it is free" mac_change_in_use
check "a MAC change while the device starts is not lost" mac_change_while_starting
if is_soak; then
	check "the core's pooled CQs outlive a MAC change" pooled_cqs_survive
	check "a listener keeps its VLAN through a MAC change" vlan_listener_survives
	check "MAC changes during reloads" mac_changes_during_reloads
fi
# Only patched qed has firmware's counters, and only stock qed waits for a silent peer.
if [[ $QEDR_QED == patched ]]; then
	check "firmware's counters outlast a MAC change" counters_survive
elif is_soak; then
	check "a silent peer delays a MAC change, and nobody else" mac_change_with_silent_peer
	CHECK_TIMEOUT=300
	check "a restart that fails removes the device and says why" restart_fails
fi
finish
