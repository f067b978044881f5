#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Fault 28: what a connection asks of the network is in every one of its packets.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/guest/observe-lib.sh
. "$GUEST_TESTS/observe-lib.sh"

# DSCP 26.  Linux makes this socket priority 2, which mqprio maps to class 3.
TOS=104
HOPS=33

add_vlan() {
	on "$1" tc qdisc add dev "$(netdev "$1")" root mqprio num_tc 4 map 0 0 3 0 hw 1
	on "$1" ip -batch - <<-END
		link add link $(netdev "$1") name lossless type vlan id 100
		link set lossless up
		address add 198.51.100.$1/24 dev lossless noprefixroute
		address add 2001:db8:100::$1/64 dev lossless nodad noprefixroute
		route add 198.51.100.0/24 dev lossless hoplimit $HOPS
		route add 2001:db8:100::/64 dev lossless hoplimit $HOPS
	END
}

exchange() {
	local options=(-p "$CM_PORT" -t "$TOS" -C 2 -S 100) server

	spawn 2 ucmatose -b "$1" "${options[@]}"
	server=$!
	wait_cm_listen 2 "$CM_PORT"
	ucmatose -s "$1" "${options[@]}"
	wait "$server"
}

headers() {
	local end kind label want got wrong=0

	capture exchange "$2"
	for end in 1 2; do
		for kind in cm data; do
			got=$(grep "kind=$kind src=$(mac "$end")" <<<"$frames" | cut -d' ' -f3-6 | sort -u)
			want="vlan=100 priority=3 tclass=$TOS hops=$HOPS"
			[[ $got == "$want" ]] || { echo "$kind from $end: $got"; wrong=1; }
		done
	done
	echo "flow labels: cm $(values flow kind=cm), data $(values flow kind=data)"
	echo "source ports: cm $(values sport kind=cm), data $(values sport kind=data)"
	((!wrong)) || fail "want $want"

	# The connection has one flow label, and its source port follows from that.
	want=$(values sport kind=cm)
	assert_ge "$want" 49152 "source port of CM packets"
	[[ $QEDR_QED == stock ]] ||
		assert_eq "$(values sport kind=data)" "$want" "source port of data packets"
	[[ $1 == IPv6 ]] || return 0
	label=$(values flow)
	assert_ge "$label" 1 "flow label"
	assert_eq "$want" $((0xc000 | (label & 0x3fff) ^ label >> 14)) "source port"
}

for end in 1 2; do
	defer on "$end" tc qdisc delete dev "$(netdev "$end")" root
	defer on "$end" ip link delete lossless
	add_vlan "$end"
done
check "fault 28: VLAN, priority, DSCP, hop limit and port over IPv4" headers IPv4 198.51.100.2
check "fault 28: those and the flow label over IPv6" headers IPv6 2001:db8:100::2
finish
