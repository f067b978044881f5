#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# RoCE follows its netdev: link, MAC address, MTU and network namespace.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

link_flap() {
	local downs

	downs=$(counter 1 counters/link_downed)
	defer model link 1 up
	model link 1 down
	wait_for 30 counter_is 1 ./state '1: DOWN'
	model link 1 up
	wait_port_active 1
	assert_eq "$(counter 1 counters/link_downed)" $((downs + 1)) link_downed
	rping_between 1 2
}

mac_change() {
	local new=02:00:00:00:77:01

	defer set_mac 1 "$(mac 1)"
	set_mac 1 "$new"
	# The core deletes every GID, and adds the default one before those of the addresses.
	wait_gid 1 00ff:fe00:7701
	wait_gid 1 ffff:c000:0201
	capture rping_between 2 1
	assert_eq "$(values src kind=cm)" "$(values src kind=data)" "sources"
	assert_eq "$(values src)" "$(printf '%s\n' "$new" "$(mac 2)" | sort | paste -sd ' ')"
}

# The request must leave with the right source.  Whether an adapter would take
# in the answer, which is for a second address, is not known.
request_from_macvlan() {
	local sent

	sent=$(counter 1 qp1_tx_pkts)
	spawn 1 rping -c -I 203.0.113.1 -a 203.0.113.2 -C 1
	wait_for 30 counter_exceeds 1 qp1_tx_pkts "$sent"
}

source_mac_from_gid() {
	local second=02:00:00:00:77:02

	defer ip link delete second
	ip -batch - <<-END
		link add link eth1 name second address $second type macvlan
		address add 203.0.113.1/24 dev second
		link set second up
		neighbour add 203.0.113.2 lladdr 02:00:00:00:77:03 dev second
	END
	wait_gid 1 ffff:cb00:7101
	capture request_from_macvlan
	assert_eq "$(values src)" "$second" "source of the request"
}

# mtu_change ETHERNET_MTU RDMA_MTU
mtu_change() {
	local longest

	set_mtu 1 "$1"
	set_mtu 2 "$1"
	wait_port_active 1
	wait_port_active 2
	MESSAGE_BYTES=16384 capture rping_between 1 2
	longest=$(field bytes | sort -n | tail -n 1)
	assert_ge "$longest" "$2" "longest frame"
	assert_le "$longest" $(($2 + 100)) "longest frame"
}

# move_adapter_2 FROM TO
move_adapter_2() {
	ip -n "$1" link set eth2 netns "$2"
	ip -n "$2" -batch - <<-END
		address add $(addr 2)/24 dev eth2
		address add $(addr6 2)/64 dev eth2 nodad
		link set eth2 up
	END
	wait_port_active 2
	wait_gid 2 ffff:c000:0202
}

namespace_move() {
	ip netns add ns9
	defer ip netns delete ns9
	defer move_adapter_2 ns9 ns2
	move_adapter_2 ns2 ns9
	rping_between 1 9 "$(addr 2)"
	assert_fails on 2 rping -s -a "$(addr 2)"
}

check "a link flap is reported and counted" link_flap
check "a new MAC address is used both ways" mac_change
check "the source MAC address is the GID's" source_mac_from_gid
check "an MTU of 4192 gives 4096-byte packets" mtu_change 4192 4096
check "the standard MTU gives 1024-byte packets again" mtu_change 1500 1024
check "the port follows its netdev into another namespace" namespace_move
finish
