#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The model's Ethernet and its faults, as qed and qede see them.  Needs two adapters.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

payload=$(mktemp)
head -c 1M /dev/urandom >"$payload"

# reaches END ADDRESS [PING_OPTION...]
reaches() {
	on "$1" ping -q -c1 -W1 "${@:3}" "$2" >/dev/null
}

carrier_is() {
	[[ $(</sys/class/net/eth1/carrier) == "$1" ]]
}

stat_reaches() {
	(($(model_stat 1 "$1") >= $2))
}

# transfer FROM TO ADDRESS
transfer() {
	local received server

	received=$(mktemp)
	defer rm -f "$received"
	spawn "$2" sh -c "exec busybox nc -l -p 7000 -e busybox dd of=$received"
	server=$!
	wait_tcp_listen "$2" 7000
	on "$1" bash -c "cat $payload >/dev/tcp/$3/7000"
	wait "$server"
	cmp "$payload" "$received"
}

segmentation() {
	local before

	before=$(model_stat 1 eth_segmented)
	transfer 1 "$@"
	assert_ge $(($(model_stat 1 eth_segmented) - before)) 1 "packets segmented"
}

vlan() {
	local filtered

	add_vlan 1 7
	add_vlan 2 7
	wait_for 30 reaches 1 198.51.100.2
	segmentation 2 198.51.100.2

	ip link add link eth1 name foreign type vlan id 8
	defer ip link del foreign
	ip addr add 203.0.113.1/24 dev foreign
	ip link set foreign up
	filtered=$(model_stat 2 eth_filtered)
	assert_fails reaches 1 203.0.113.2
	assert_ge $(($(model_stat 2 eth_filtered) - filtered)) 1 "frames of another VLAN filtered"
}

jumbo() {
	defer set_mtu 1 1500
	defer set_mtu 2 1500
	set_mtu 1 9000
	wait_for 30 reaches 1 "$(addr 2)"
	assert_fails reaches 1 "$(addr 2)" -s 8000
	assert_ge "$(model_stat 2 eth_too_big)" 1 "frames beyond the MTU"
	set_mtu 2 9000
	wait_for 30 reaches 1 "$(addr 2)" -s 8972 -M "do"
}

new_address() {
	defer set_mac 1 "$(mac 1)"
	set_mac 1 02:00:00:00:01:01
	wait_for 30 reaches 2 "$(addr 1)"
	assert_match "$(on 2 ip neigh show "$(addr 1)")" 02:00:00:00:01:01
}

link_flaps() {
	local i

	model link 1 down
	wait_for 30 carrier_is 0
	assert_fails reaches 2 "$(addr 1)"
	for ((i = 0; i < 5; i++)); do
		model link 1 down
		model link 1 up
	done
	wait_for 30 carrier_is 1
	wait_for 30 reaches 2 "$(addr 1)"
}

# The one request is sent only if qed rings its doorbell again.
doorbell_overflow() {
	wait_for 30 reaches 1 "$(addr 2)"
	model doorbell-overflow 1
	reaches 1 "$(addr 2)" -W30
	assert_ge "$(model_stat 1 doorbells_dropped)" 1 "doorbells dropped"
}

recovery() {
	local loads

	loads=$(model_stat 1 loads)
	spawn 2 ping -q -i0.02 "$(addr 1)"
	model recover 1 "$1"
	wait_for 60 stat_reaches loads $((loads + 1))
	wait_for 60 reaches 2 "$(addr 1)"
	transfer 2 1 "$(addr 1)"
}

engine_load() {
	defer model set load function
	model set load engine
	recovery orderly
}

stalled_ramrod() {
	local change

	defer set_mtu 1 1500
	model ramrod 1 VPORT_START stall
	set_mtu 1 1400 &
	change=$!
	wait_for 30 stat_reaches ramrods_stalled 1
	kill -0 "$change"
	assert_eq "$(model ramrod 1 release)" "ok released=1"
	wait "$change"
	wait_for 30 reaches 1 "$(addr 2)"
}

logged() {
	dmesg | grep -q "$1"
}

# qed gives up on the ramrod and has devlink recover the adapter.
lost_ramrod() {
	local loads

	loads=$(model_stat 1 loads)
	defer set_mtu 1 1500
	model ramrod 1 VPORT_STOP mute
	set_mtu 1 1400
	wait_for 100 logged "Ramrod is stuck"
	wait_for 100 stat_reaches loads $((loads + 1))
	wait_for 60 reaches 2 "$(addr 1)"
}

nonsense_event() {
	model event 1 raw protocol=200
	wait_for 30 logged "Wrong protocol"
	model interrupt 1 0
	wait_for 30 reaches 1 "$(addr 2)"
}

check "TCP over IPv4 is segmented and arrives whole" segmentation 2 "$(addr 2)"
check "TCP over IPv6 is segmented and arrives whole" segmentation 2 "$(addr6 2)"
if [[ $QEDR_PEER ]]; then
	check "a virtio peer accepts the segments" segmentation peer "$(addr6 peer)"
	check "a virtio peer's segments arrive whole" transfer peer 1 "$(addr 1)"
fi
check "VLAN tags are inserted, stripped and filtered" vlan
check "jumbo frames follow the MTU" jumbo
check "the unicast filter follows the address" new_address
check "the link flaps" link_flaps
check "qed replays a dropped doorbell" doorbell_overflow
check "a stalled ramrod completes on release" stalled_ramrod
check "qed sees a nonsense event" nonsense_event
check "qede recovers from an orderly reset" recovery orderly
check "qede recovers from an abrupt reset" recovery abrupt
if is_soak; then
	CHECK_TIMEOUT=600 check "qede recovers through an engine load" engine_load
	CHECK_TIMEOUT=300 check "qede recovers from a lost ramrod" lost_ramrod
fi
finish
