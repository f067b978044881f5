#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The counters of two RoCE adapters, against a capture of the wire.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/guest/observe-lib.sh
. "$GUEST_TESTS/observe-lib.sh"

declare -A before

remember() {
	local end port name

	for end in 1 2; do
		port=$(port_dir "$end")
		for name in {tx,rx}_{pkts,bytes} qp1_{tx,rx}_pkts out_of_sequence packet_seq_err \
			    retransmits ../counters/port_xmit_packets; do
			read -r "before[$end ${name##*/}]" <"$port/hw_counters/$name"
		done
	done
}

growth() {
	echo $(($(counter "$1" "$2") - ${before[$1 ${2##*/}]}))
}

total() {
	awk '{ sum += $1 } END { print sum + 0 }'
}

# sent_matches_capture END: its counters tell what it put on the wire.
sent_matches_capture() {
	local data cm packets

	data="kind=data src=$(mac "$1")" cm="kind=cm src=$(mac "$1")"
	packets=$(field psn "$data" | wc -l)
	assert_ge "$packets" 1 "captured packets"
	assert_eq "$(growth "$1" tx_pkts)" "$packets" tx_pkts
	assert_eq "$(growth "$1" counters/port_xmit_packets)" "$packets" port_xmit_packets
	assert_eq "$(growth "$1" tx_bytes)" "$(field bytes "$data" | total)" tx_bytes
	assert_eq "$(counter "$1" counters/port_xmit_data)" \
		$(($(counter "$1" tx_bytes) / 4)) port_xmit_data
	assert_eq "$(growth "$1" qp1_tx_pkts)" "$(field psn "$cm" | wc -l)" qp1_tx_pkts
}

clean_traffic() {
	needs_firmware_counters
	remember
	capture rping_to 2 "$(addr 2)" 1 8192
	sent_matches_capture 1
	sent_matches_capture 2
	assert_eq "$(growth 2 rx_pkts)" "$(growth 1 tx_pkts)" rx_pkts
	assert_eq "$(growth 2 rx_bytes)" "$(growth 1 tx_bytes)" rx_bytes
	assert_eq "$(growth 2 qp1_rx_pkts)" "$(growth 1 qp1_tx_pkts)" qp1_rx_pkts
	assert_eq "$(growth 2 out_of_sequence)" 0 out_of_sequence
}

lossy_traffic() {
	local lost sent received naks

	needs_firmware_counters
	remember
	lost=$(model_stat wire lost)
	defer model wire loss=0
	model wire loss=0.02 seed=1
	capture pingpong
	model wire loss=0
	lost=$(($(model_stat wire lost) - lost))

	sent_matches_capture 1
	sent_matches_capture 2
	sent=$(($(growth 1 tx_pkts) + $(growth 2 tx_pkts)))
	received=$(($(growth 1 rx_pkts) + $(growth 2 rx_pkts)))
	note "sent $sent, received $received, the wire lost $lost"
	assert_ge $((sent - received)) 1 "packets that never arrived"
	assert_le $((sent - received)) "$lost" "packets that never arrived"

	# Each gap is answered by one NAK, which may be lost in its turn.
	naks=$(field psn "src=$(mac 2) .*gap=1" | wc -l)
	assert_eq "$(growth 2 out_of_sequence)" "$naks" out_of_sequence
	assert_ge "$(growth 1 packet_seq_err)" 1 packet_seq_err
	assert_le "$(growth 1 packet_seq_err)" "$naks" packet_seq_err
	assert_ge "$(growth 1 retransmits)" 1 retransmits
}

pingpong() {
	local server

	spawn 2 ibv_rc_pingpong -d "$(rdmadev 2)" -g "$(gid_index 2 v2)" -s 65536 -n 5 -e
	server=$!
	wait_tcp_listen 2 18515
	ibv_rc_pingpong -d "$(rdmadev 1)" -g "$(gid_index 1 v2)" -s 65536 -n 5 -e "$(addr 2)"
	wait "$server"
}

check "counters agree with the capture" clean_traffic
check "counters agree with the capture under loss" lossy_traffic
finish
