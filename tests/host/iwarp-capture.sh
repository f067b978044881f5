#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Wireshark's dissectors judge what two iWARP adapters put on the wire.
# shellcheck source=tests/ktap.sh
. "$(dirname "$0")/../ktap.sh"
# shellcheck source=tests/host/tshark.sh
. "$(dirname "$0")/tshark.sh"

CHECK_TIMEOUT=600
capture=$QEDR_LOGS/iwarp.pcap

record() {
	scripts/vm --adapter iwarp --adapter iwarp --adapter roce --adapter roce \
		--pcap "$capture" --logs "$QEDR_LOGS/guest" -- tests/guest/iwarp/with-roce.sh
}

decode() {
	decode_iwarp "$capture" tcp 5
	assert_eq "$(decoded 'Request frame header')" 1 "MPA requests"
	assert_eq "$(decoded 'Reply frame header')" 1 "MPA replies"
	assert_ge "$(decoded 'Good CRC32')" 400 "good CRCs"
	assert_eq "$(decoded 'Good CRC32')" "$(decoded 'ULPDU length')" "good CRCs, of all FPDUs"
	rm "$QEDR_LOGS/iwarp.txt"
}

check_ktap "traffic is recorded" record
check "tshark decodes it, with good CRCs" decode
finish
