#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The model's iWARP under the stock driver, against siw: neither end is ours.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/lib.sh"

CHECK_TIMEOUT=60
port=7000

no_connections() {
	[[ $(model iwarp 1 status) == *"qps=0 connections=0 "*" held=0" ]]
}

# ping_pong SERVER CLIENT ADDRESS SIZE COUNT: sends, reads and writes, all verified.
ping_pong() {
	local options=(-V -a "$3" -p "$port" -S "$4" -C "$5") server

	spawn "$1" rping -s "${options[@]}"
	server=$!
	wait_cm_listen "$1" "$port"
	crosses_wire $((2 * $4 * $5)) on "$2" rping -c "${options[@]}"
	wait "$server"
	wait_for 30 no_connections
}

# both_roles OUR_ADDRESS PEER_ADDRESS SIZE COUNT
both_roles() {
	ping_pong 1 peer "$1" "$3" "$4"
	port=$((port + 1))
	ping_pong peer 1 "$2" "$3" "$4"
}

over_vlan() {
	ip link add link eth1 name vlan5 up type vlan id 5
	defer ip link delete vlan5
	ip address add 198.51.100.1/24 dev vlan5
	on peer ip link add link peer0 name vlan5 up type vlan id 5
	defer on peer ip link delete vlan5
	on peer ip address add 198.51.100.100/24 dev vlan5
	on peer rdma link add siw5 type siw netdev vlan5
	both_roles 198.51.100.1 198.51.100.100 3000 2
}

with_loss() {
	local before

	before=$(model_stat wire lost)
	model wire loss=0.01 reorder=0.01 seed=1
	defer model wire loss=0 reorder=0
	both_roles "$(addr 1)" "$(addr peer)" 60000 5
	assert_ge "$(model_stat wire lost)" $((before + 1)) "frames lost"
}

# refused FROM TO: nobody listens, so the host's own TCP answers.
refused() {
	assert_match "$(on "$1" rping -c -a "$(addr "$2")" -p "$port" 2>&1)" REJECTED
	wait_for 30 no_connections
}

case_on_new_port() {
	port=$((port + 10))
	check "$@"
}

case_on_new_port "rping over IPv4" both_roles "$(addr 1)" "$(addr peer)" 20001 3
case_on_new_port "rping over IPv6" both_roles "$(addr6 1)" "$(addr6 peer)" 3000 2
case_on_new_port "rping over a VLAN" over_vlan
case_on_new_port "a connection from the adapter is refused" refused 1 peer
case_on_new_port "a connection to the adapter is refused" refused peer 1
model pcap off >/dev/null
case_on_new_port "rping with 1% loss" with_loss
check "the driver unloads with every CID returned" rmmod qedr
finish
