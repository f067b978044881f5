#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Fault 28: what a connection asks of the network is in every one of its packets.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

# DSCP 26.  Linux makes this socket priority 2, which mqprio maps to class 3.
TOS=104
HOPS=33

add_lossless_vlan() {
	on "$1" tc qdisc add dev "$(netdev "$1")" root mqprio num_tc 4 map 0 0 3 0 hw 1
	defer on "$1" tc qdisc delete dev "$(netdev "$1")" root
	add_vlan "$1" 100
	on "$1" ip -batch - <<-END
		address add 2001:db8:100::$1/64 dev vlan100 nodad noprefixroute
		route replace 198.51.100.0/24 dev vlan100 hoplimit $HOPS
		route add 2001:db8:100::/64 dev vlan100 hoplimit $HOPS
	END
	wait_gid "$1" "2001:0db8:0100:.*:000$1"
}

# The manual's way to give every connection a type of service.
default_tos_over_ipv4() {
	local settings

	settings=/sys/kernel/config/rdma_cm/$(rdmadev 1)
	mkdir "$settings"
	defer rmdir "$settings"
	echo "$TOS" >"$settings/ports/1/default_roce_tos"
	run_ucmatose 1 2 198.51.100.2
	echo 0 >"$settings/ports/1/default_roce_tos"
}

own_tos_over_ipv6() {
	run_ucmatose 1 2 2001:db8:100::2 -t "$TOS"
}

markings() {
	grep "kind=$1 src=$(mac "$2")" <<<"$frames" | cut -d' ' -f3-6 | sort -u
}

# Data and CM packets, both ways.  Sets sport, the source port of data packets.
all_are_marked() {
	local end kind

	capture "$1"
	for end in 1 2; do
		for kind in cm data; do
			assert_eq "$(markings "$kind" "$end")" \
				"vlan=100 priority=3 tclass=$TOS hops=$HOPS" "$kind from $end"
		done
	done
	sport=$(values sport kind=data)
	[[ $QEDR_QED == stock ]] || assert_ge "$sport" 49152 "source port of data packets"
	assert_eq "$(values sport kind=cm)" 0 "source port of CM packets, as on stock"
}

all_are_marked_and_labelled() {
	local label

	all_are_marked "$1"
	label=$(values flow)
	assert_ge "$label" 1 "flow label"
	[[ $QEDR_QED == stock ]] ||
		assert_eq "$sport" $((0xc000 | (label & 0x3fff) ^ label >> 14)) "source port"
}

# stock_loses SCENARIO FIELD: data has no priority, and CM packets differ in FIELD.
stock_loses() {
	local kind

	capture "$1"
	for kind in cm data; do
		note "$kind: $(markings "$kind" 1) flow=$(values flow "kind=$kind")" \
			"sport=$(values sport "kind=$kind")"
	done
	assert_eq "$(values priority kind=data)" 0 "priority of data packets"
	assert_fails test "$(values "$2" kind=cm)" = "$(values "$2" kind=data)"
}

add_lossless_vlan 1
add_lossless_vlan 2
if is_stock; then
	check "fault 28: stock loses the priority and DSCP" stock_loses default_tos_over_ipv4 tclass
	check "fault 28: stock loses the flow label" stock_loses own_tos_over_ipv6 flow
else
	check "fault 28: VLAN, priority, DSCP, hop limit and port over IPv4" \
		all_are_marked default_tos_over_ipv4
	check "fault 28: those and the flow label over IPv6" \
		all_are_marked_and_labelled own_tos_over_ipv6
fi
finish
