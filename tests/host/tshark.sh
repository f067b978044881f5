# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Wireshark's dissectors judge a capture of iWARP.

# How many lines of the last decoding match.
decoded() {
	grep -cE "$1" "$QEDR_LOGS/iwarp.txt" || true
}

# decode_iwarp CAPTURE FILTER LEAST: those frames are sound, with at least so many of each message.
decode_iwarp() {
	local message

	tshark -r "$1" -V -Y "$2" -o tcp.check_checksum:TRUE -o ip.check_checksum:TRUE \
		-o tcp.try_heuristic_first:TRUE --disable-protocol rpcordma \
		--disable-protocol smb_direct >"$QEDR_LOGS/iwarp.txt"
	for message in Send Write 'Read Request' 'Read Response'; do
		assert_ge "$(decoded "OpCode: $message \(")" "$3" "$message messages"
	done
	assert_eq "$(decoded 'Bad CRC32|Malformed|[Ss]tatus: Bad')" 0 "complaints"
}
