# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Counters, captures and small transfers.  Source it after lib.sh.

CM_PORT=7174

port_dir() {
	echo "/sys/bus/pci/devices/0000:0$1:00.0/infiniband"/*/ports/1
}

# counter END NAME: a file of hw_counters, or with a slash any of the port's.
counter() {
	local name=$2 value

	[[ $name == */* ]] || name=hw_counters/$name
	read -r value <"$(port_dir "$1")/$name" && echo "$value"
}

counter_is() {
	[[ $(counter "$1" "$2") == "$3" ]]
}

counter_exceeds() {
	(($(counter "$1" "$2") > $3))
}

mac() {
	on "$1" cat "/sys/class/net/$(netdev "$1")/address"
}

# Whether adapter 1, and so its partner, speaks iWARP.
is_iwarp() {
	[[ $QEDR_ADAPTERS == iwarp* ]]
}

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

# rping_to SERVER_END ADDRESS CLIENT_END [BYTES]: verified pings over the wire.
rping_to() {
	local options=(-a "$2" -p "$CM_PORT" -C 2 -S "${4:-256}" -V) server

	spawn "$1" rping -s "${options[@]}"
	server=$!
	wait_cm_listen "$1" "$CM_PORT"
	crosses_wire $((4 * ${4:-256})) on "$3" rping -c "${options[@]}"
	wait "$server"
}
