#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: record.sh PATHS-PROGRAM
# In a guest with an iWARP and two RoCE adapters: runs every scenario after a
# mark in the model's trace.  Stock iWARP works only on adapter 1.
# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../guest/lib.sh"

PATH+=:$(dirname "$1")
CHECK_TIMEOUT=120
declare -A adapter=([iwarp]=1 [roce]=2)
declare -A device=([iwarp]=$(rdmadev 1) [roce]=$(rdmadev 2))
export PORT=7000

# An iWARP QP can outlive its process until its connection has closed.
is_idle() {
	[[ $(model stats "$1") == *" qps=0 "* ]]
}

# scenario NAME PROTOCOL PROGRAM CASE [NAME=VALUE...]
scenario() {
	local output enter=()

	model mark "$2/$1"
	# "on" would hide debugfs, which the kernel cases need.
	[[ $2 == iwarp ]] || enter=(nsenter --net=/run/netns/ns2)
	(($# == 4)) || export "${@:5}"
	output=$("${enter[@]}" "$3" -d "${device[$2]}" "$4") || fail "$output"
	[[ $output =~ $'\n'"ok 1 qedr.$4"($|$'\n') ]] || fail "not run: $output"
	[[ $2 == roce ]] || wait_for 30 is_idle 1
}

# connection NAME PROTOCOL CLIENT SERVER [NAME=VALUE...]
connection() {
	PORT=$((PORT + 2))
	check "$2/connect/$1" scenario "connect/$1" "$2" paths connect CLIENT="$3" SERVER="$4" "${@:5}"
}

# Stock qedr finds no MAC for an address of its own host, so make it look like a neighbour.
route_to_self() {
	ip route delete table local local "$1" dev "$2"
	ip neighbour replace "$1" dev "$2" lladdr "$(</sys/class/net/eth1/address)" nud permanent
}

# introduce FROM TO: the RDMA core sits out its time-out if an ARP reply comes
# before it starts to wait, so leave it nothing to ask.
introduce() {
	on "$1" ip neighbour replace "$(addr "$2")" dev "eth$1" nud permanent \
		lladdr "$(mac "$2")"
}

use_roce_v1() {
	mkdir "/sys/kernel/config/rdma_cm/${device[roce]}"
	echo 'IB/RoCE v1' >"/sys/kernel/config/rdma_cm/${device[roce]}/ports/1/default_roce_mode"
	rmdir "/sys/kernel/config/rdma_cm/${device[roce]}"
}

load_and_unload() {
	model mark unload
	rmmod qedr
	model mark load
	modprobe qedr
	model mark end
}

model set application-errors allowed >/dev/null
model trace-registers on >/dev/null
# It leaves a kernel QP in firmware once that has had an error completion.
if is_stock; then
	model expect cq-in-use >/dev/null
	model expect rdma-objects-left >/dev/null
fi
echo 16 >/proc/sys/vm/nr_hugepages
add_vlan 1 7
add_vlan 2 7
wait_gid 2 ffff:c633:6402
route_to_self "$(addr 1)" eth1
route_to_self "$(addr6 1)" eth1
route_to_self 198.51.100.1 vlan7
introduce 1 3
introduce 3 1
introduce 2 3
introduce 3 2

while read -r protocols program cases; do
	for protocol in ${protocols/,/ }; do
		for case in $cases; do
			name=${program#qedr_}/$case
			check "$protocol/$name" scenario "$name" "$protocol" "$program" "$case" </dev/null
		done
	done
done < <(grep '^[a-z]' "$(dirname "$0")/scenarios")

for protocol in iwarp roce; do
	n=${adapter[$protocol]}
	connection ipv4 "$protocol" "$(addr "$n")" "$(addr "$n")"
	connection ipv6 "$protocol" "$(addr6 "$n")" "$(addr6 "$n")"
	connection vlan "$protocol" "198.51.100.$n" "198.51.100.$n"
	check "$protocol/refused" scenario refused "$protocol" paths refused \
		CLIENT="$(addr "$n")" SERVER="$(addr 3)"
done
connection wire roce "$(addr 2)" "$(addr 3)" SERVER_NETNS=/run/netns/ns3
use_roce_v1
connection v1 roce "$(addr6 2)" "$(addr6 2)"
check "unload and load" load_and_unload
finish
