#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Wireshark's dissectors judge what two iWARP adapters put on the wire.
# shellcheck source=tests/ktap.sh
. "$(dirname "$0")/ktap.sh"

CHECK_TIMEOUT=600
capture=$QEDR_LOGS/iwarp.pcap
decoded=$QEDR_LOGS/iwarp.txt

record() {
	scripts/vm --adapter iwarp --adapter iwarp --adapter roce --adapter roce \
		--pcap "$capture" --logs "$QEDR_LOGS/guest" -- tests/guest/iwarp-with-roce.sh
}

count() {
	grep -cE "$1" "$decoded" || true
}

decode() {
	local message

	tshark -r "$capture" -V -Y tcp -o tcp.check_checksum:TRUE -o ip.check_checksum:TRUE \
		-o tcp.try_heuristic_first:TRUE --disable-protocol rpcordma \
		--disable-protocol smb_direct >"$decoded"
	assert_eq "$(count 'Request frame header')" 1 "MPA requests"
	assert_eq "$(count 'Reply frame header')" 1 "MPA replies"
	for message in Send Write 'Read Request' 'Read Response'; do
		assert_ge "$(count "OpCode: $message \(")" 5 "$message messages"
	done
	assert_ge "$(count 'Good CRC32')" 400 "good CRCs"
	assert_eq "$(count 'Good CRC32')" "$(count 'ULPDU length')" "good CRCs, of all FPDUs"
	assert_eq "$(count 'Bad CRC32|Malformed|Status: Bad|status: Bad')" 0 "complaints"
	rm "$decoded"
}

check_ktap "traffic is recorded" record
check "tshark decodes it, with good CRCs" decode
finish
