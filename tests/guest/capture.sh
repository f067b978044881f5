# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What crosses the wire, frame by frame.

# capture CMD...: run CMD, and set "frames" to its RoCE and TCP frames, one a line.
capture() {
	local file=$QEDR_LOGS/capture-$BASHPID-$SECONDS.pcap

	model pcap "$file"
	defer model pcap off
	"$@"
	model pcap off
	frames=$(python3 -IS "$GUEST_TESTS/rdma_frames.py" "$file")
}

# field NAME [ERE]: that field of each captured frame that matches.
field() {
	sed -nE "/${2:-.}/s/.*\\b$1=([^ ]+).*/\\1/p" <<<"$frames"
}

# count ERE: how many captured frames match.
count() {
	grep -cE "$1" <<<"$frames" || true
}

# values NAME [ERE]: its distinct values, on one line.
values() {
	field "$@" | sort -u | paste -sd ' '
}
