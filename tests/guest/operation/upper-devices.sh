#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What the manual says of iWARP under a bond, a bridge or a macvlan.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

# Give adapter 1's address to a netdev of that kind on top of it.
stack() {
	ip address flush dev eth1
	defer adapters-up
	case $1 in
	macvlan) ip link add upper link eth1 type macvlan ;;
	bridge) ip link add upper address "$(mac 1)" type bridge ;;
	bond) ip link add upper address "$(mac 1)" type bond mode active-backup ;;
	esac
	defer ip link delete upper
	[[ $1 == macvlan ]] || printf 'link set eth1 %s\n' down 'master upper' up | ip -batch -
	ip address add 192.0.2.1/24 dev upper
	ip link set upper up
	on 2 ip neighbour flush all
	wait_port_active 1
	wait_for 60 ping -c 1 -W 1 192.0.2.2
}

# refused ERE CMD...
refused() {
	local output

	output=$(assert_fails "${@:2}" 2>&1) || fail "$output"
	assert_match "$output" "$1"
}

has_no_rdma() {
	stack "$1"
	refused 'rdma_bind_addr: No such device' rping -s -a 192.0.2.1
	rping_server
	refused 'ADDR_ERROR, error -19' rping -c -a 192.0.2.2 -p "$port" -C 1

	next_port
	rping -s -a 0.0.0.0 -p "$port" &
	wait_cm_listen 1 "$port"
	refused 'cma event RDMA_CM_EVENT_(REJECTED|UNREACHABLE|CONNECT_ERROR)' \
		on 2 rping -c -a 192.0.2.1 -p "$port" -C 1
}

vlan_works() {
	add_vlan 1 100
	add_vlan 2 100
	rping_between 1 2 198.51.100.2
	rping_between 2 1 198.51.100.1
}

for kind in bond bridge macvlan; do
	check "on a $kind, ping works but iWARP cannot bind, connect or accept" has_no_rdma $kind
done
check "on a VLAN it can" vlan_works
finish
