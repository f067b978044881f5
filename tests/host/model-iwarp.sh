#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Runs the stock driver on the model's iWARP, and has tshark judge the capture.

tests=$(dirname "$0")/..
# shellcheck source=tests/ktap.sh
. "$tests/ktap.sh"
# shellcheck source=tests/host/tshark.sh
. "$(dirname "$0")/tshark.sh"

capture=$QEDR_LOGS/iwarp.pcap
ours='eth.src == 02:00:00:00:00:01'
lossless='tcp.port < 7100'

decodes() {
	local fpdus

	decode_iwarp "$capture" "$ours && tcp.len > 0 && $lossless && !tcp.analysis.flags" 1
	assert_ge "$(decoded 'Request frame header')" 1 "MPA requests"
	assert_ge "$(decoded 'Reply frame header')" 1 "MPA replies"
	fpdus=$(($(decoded '^Frame ') - $(decoded '(Request|Reply) frame header')))
	assert_eq "$(decoded 'Good CRC32')" "$fpdus" "segments that are one FPDU with a good CRC"
}

vm=("$tests/../scripts/vm" --kernel debug --driver stock --qed stock --adapter iwarp --peer siw)

# A first build of the kernel takes longer than a case may.
"${vm[@]}" --build-only || exit
CHECK_TIMEOUT=600 check_ktap "stock driver against siw" "${vm[@]}" --pcap "$capture" \
	--logs "$QEDR_LOGS/guest" --timeout 500 -- tests/guest/model/iwarp.sh
check "tshark decodes the adapter's segments" decodes
finish
