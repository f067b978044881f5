#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# tshark, which knows nothing of the model, understands all that it puts on the wire.
# shellcheck source=tests/ktap.sh
. "$(dirname "$0")/../ktap.sh"

CHECK_TIMEOUT=1800
capture=$QEDR_LOGS/wire.pcap

# RoCE v2 leaves the UDP checksum 0, over IPv6 too.  The payloads are arbitrary
# bytes, which tshark must not take for a storage protocol.
options=(-r "$capture" -o ip.check_checksum:TRUE -o udp.ignore_ipv6_zero_checksum:TRUE)
while read -r guess; do
	options+=(--disable-heuristic "$guess")
done < <(tshark -G heuristic-decodes | awk '$1 == "infiniband.payload" { print $5 }')

frames() {
	tshark "${options[@]}" -Y "$1"
}

is_well_formed() {
	local bad

	bad=$(frames '_ws.malformed || _ws.expert.severity == error')
	assert_eq "$bad" "" "malformed frames"
}

decodes() {
	local opcodes opcode

	opcodes=$(tshark "${options[@]}" -Y "$1" -T fields -e infiniband.bth.opcode | sort -nu | xargs)
	# Send, write and read in several packets, an acknowledgement, and CM's datagram.
	for opcode in 0 1 2 6 7 8 12 13 14 15 17 100; do
		assert_match " $opcodes " " $opcode " "opcodes"
	done
	assert_match "$(frames "$1 && infiniband.cm.req")" ConnectRequest "CM requests"
}

check_ktap "traffic is captured" scripts/vm --logs "$QEDR_LOGS/guest" --pcap "$capture" "$@" \
	-- tests/guest/roce/traffic.sh --brief 1:2:v1 1:2:v2 1:2:v2ip6
check "no frame is malformed" is_well_formed
check "RoCE v1 decodes" decodes 'eth.type == 0x8915'
check "RoCE v2 over IPv4 decodes" decodes 'ip && udp.dstport == 4791'
check "RoCE v2 over IPv6 decodes" decodes 'ipv6 && udp.dstport == 4791'
finish
