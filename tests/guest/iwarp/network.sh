#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# iWARP follows the host's network: VLANs, routes, its own address, MAC and MTU.
# Needs two iWARP adapters and a peer, which serves as the router.  On the stock
# driver it shows instead what a change of MAC or MTU breaks.
# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

MESSAGES=5
MESSAGE_BYTES=60000

# qed matches a listener's VLAN, so a SYN with the wrong tag finds none.
vlan() {
	add_vlan 1 7
	add_vlan 2 7
	on 1 ip address add 2001:db8:7::1/64 dev vlan7 nodad
	on 2 ip address add 2001:db8:7::2/64 dev vlan7 nodad
	rping_between 1 2 198.51.100.2
	rping_between 2 1 2001:db8:7::1
}

router_sent() {
	on peer cat /sys/class/net/peer0/statistics/tx_bytes
}

add_address() {
	on "$1" ip address add "$2" dev "$(netdev "$1")" "${@:3}"
	defer on "$1" ip address delete "$2" dev "$(netdev "$1")"
}

set_router() {
	on peer busybox sysctl -qw "net.ipv4.ip_forward=$1" "net.ipv6.conf.all.forwarding=$1" \
		net.ipv4.conf.{all,peer0}.send_redirects=0
}

# gateway ROUTER SERVER_NETWORK PREFIX_LENGTH [ADDRESS_FLAG]
gateway() {
	local before

	add_address 2 "${2}2/$3" "${@:4}"
	add_address peer "${2}100/$3" "${@:4}"
	set_router 1
	defer set_router 0
	ip route add "${2}2" via "$1"
	defer ip route delete "${2}2"

	before=$(router_sent)
	rping_between 1 2 "${2}2"
	assert_ge $(($(router_sent) - before)) $((2 * MESSAGE_BYTES * MESSAGES)) "bytes through the router"
}

own_address() {
	run_rping 1 1
	run_rping 2 2 "$(addr6 2)"
}

# That firmware loops a connection back is an assumption.
own_address_without_loopback() {
	model set iwarp-loopback off
	defer model set iwarp-loopback on
	model iwarp 1 timeout connect 500
	defer model iwarp 1 timeout connect 10000
	next_port
	spawn 1 rping -s -a "$(addr 1)" -p "$port"
	wait_cm_listen 1 "$port"
	assert_match "$(rping -c -C 1 -a "$(addr 1)" -p "$port" 2>&1)" \
		'UNREACHABLE, error -110' "the client's output"
}

follow_mac() {
	set_mac 1 "$1"
	wait_for 30 gid_is "$1"
	wait_port_active 1
}

mac_change() {
	defer follow_mac "$(mac 1)"
	follow_mac 02:00:00:00:77:01
	rping_between 1 2
	rping_between 2 1
}

# iWARP takes its MTU when it starts.
reload_with_mtu() {
	set_mtu 1 "$1"
	set_mtu 2 "$2"
	reload_driver
}

# Sets "per_frame" to the payload bytes per frame, acknowledgements included.
measure_rping() {
	local frames payload

	frames=$(model_stat wire frames) payload=$(wire_payload)
	rping_between "$@"
	per_frame=$((($(wire_payload) - payload) / ($(model_stat wire frames) - frames)))
}

# Adapter 2 keeps its jumbo frames, so only adapter 1's MSS limits the segments.
mtu_change() {
	local per_frame

	defer reload_with_mtu 1500 1500
	reload_with_mtu 9000 9000
	measure_rping 1 2
	assert_ge "$per_frame" 1461 "payload per frame at MTU 9000"

	set_mtu 1 1500
	wait_port_active 1
	measure_rping 1 2
	assert_le "$per_frame" 1460 "payload per frame when connecting at MTU 1500"

	reload_driver
	measure_rping 2 1
	assert_le "$per_frame" 1460 "payload per frame when accepting at MTU 1500"
}

stock_mtu_change() {
	local per_frame

	reload_with_mtu 9000 9000
	set_mtu 1 1500
	wait_port_active 1
	measure_rping 1 2
	note "$per_frame bytes of payload per frame at MTU 1500"
	assert_ge "$per_frame" 1461 "payload per frame"
}

stock_mac_change() {
	local output

	set_mac 2 02:00:00:00:77:02
	ping -c 1 -W 30 "$(addr 2)"
	model iwarp 1 timeout connect 3000
	next_port
	spawn 2 rping -s -a "$(addr 2)" -p "$port"
	wait_cm_listen 2 "$port"
	output=$(rping -c -C 1 -a "$(addr 2)" -p "$port" 2>&1) || true
	note "${output%%$'\n'*}"
	assert_match "$output" 'RDMA_CM_EVENT_(CONNECT_ERROR|REJECTED)' "the client's output"
}

if is_stock; then
	check "fault 26: frames exceed a lowered MTU" stock_mtu_change
	check "fault 26: nobody can connect to a new MAC" stock_mac_change
	finish
fi

check "VLAN" vlan
check "IPv4 gateway" gateway "$(addr peer)" 198.51.100. 24
check "IPv6 gateway" gateway "$(addr6 peer)" 2001:db8:9:: 64 nodad
check "own address" own_address
check "own address, without loopback in firmware" own_address_without_loopback
check "MAC change" mac_change
check "MTU change" mtu_change
finish
