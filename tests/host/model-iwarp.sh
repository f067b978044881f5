#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Runs the stock driver on the model's iWARP, and has tshark judge the capture.

tests=$(dirname "$0")/..
# shellcheck source=tests/ktap.sh
. "$tests/ktap.sh"

capture=$QEDR_LOGS/iwarp.pcap
ours='eth.src == 02:00:00:00:00:01'
lossless='tcp.port < 7100'

# Prints how many lines match $1 in the decoding of the adapter's frames.
count() {
	grep -cE "$1" "$QEDR_LOGS/iwarp.txt" || true
}

decodes() {
	local message fpdus

	tshark -r "$capture" -V -Y "$ours && tcp.len > 0 && $lossless && !tcp.analysis.flags" \
		-o tcp.try_heuristic_first:TRUE -o tcp.check_checksum:TRUE \
		--disable-protocol rpcordma --disable-protocol smb_direct >"$QEDR_LOGS/iwarp.txt"
	for message in 'Request frame header' 'Reply frame header' 'OpCode: Send' \
		'OpCode: Write' 'OpCode: Read Request' 'OpCode: Read Response'; do
		assert_ge "$(count "$message")" 1 "$message"
	done
	fpdus=$(($(count '^Frame ') - $(count '(Request|Reply) frame header')))
	assert_eq "$(count 'Good CRC32')" "$fpdus" "segments that are one FPDU with a good CRC"
	assert_eq "$(count 'Bad CRC32|Malformed|Checksum Status: Bad')" 0 "faults"
}

vm=("$tests/../scripts/vm" --kernel debug --driver stock --qed stock --adapter iwarp --peer siw)

# A first build of the kernel takes longer than a case may.
"${vm[@]}" --build-only || exit
CHECK_TIMEOUT=600 check_ktap "stock driver against siw" "${vm[@]}" --pcap "$capture" \
	--logs "$QEDR_LOGS/guest" --timeout 500 -- tests/guest/model-iwarp.sh
check "tshark decodes the adapter's segments" decodes
finish
