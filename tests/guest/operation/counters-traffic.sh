#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The counters of two adapters of one protocol, against a capture of the wire.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

declare -A before after

# qed has the chip's first function count the TCP handshakes of the others.
declare -A counted_elsewhere=([tx_pkts]=foreign_tx_pkts [tx_bytes]=foreign_tx_bytes
	[rx_pkts]=foreign_rx_pkts [rx_bytes]=foreign_rx_bytes
	[port_xmit_packets]=foreign_tx_pkts [port_rcv_packets]=foreign_rx_pkts)

# sample before|after: read both adapters' counters.
sample() {
	local end port file word

	for end in 1 2; do
		port=$(port_dir "$end")
		for file in "$port"/hw_counters/{[rt]x_,qp1_,cm_,tcp_,out_,packet_,retr}* \
			    "$port"/counters/*; do
			[[ ! -e $file ]] || read -r "$1[$end ${file##*/}]" <"$file"
		done
		for word in $(model stats "$end"); do
			[[ $word != foreign_* ]] || read -r "$1[$end ${word%=*}]" <<<"${word#*=}"
		done
	done
}

measure() {
	sample before
	capture "$@"
	sample after
}

growth() {
	local elsewhere=0

	[[ -z ${counted_elsewhere[$2]-} ]] || elsewhere=$(growth "$1" "${counted_elsewhere[$2]}")
	echo $((${after["$1 $2"]:?} - ${before["$1 $2"]:?} + elsewhere))
}

# grew END COUNTER AMOUNT
grew() {
	assert_eq "$(growth "$1" "$2")" "$3" "growth of $2 on $1"
}

# sent_matches_capture END: its counters tell what it put on the wire.
sent_matches_capture() {
	local source kind=data packets

	source=src=$(mac "$1")
	! is_iwarp || kind=tcp
	packets=$(count "kind=$kind $source")
	assert_ge "$packets" 1 "captured packets"
	grew "$1" tx_pkts "$packets"
	grew "$1" port_xmit_packets "$packets"
	grew "$1" tx_bytes $(($(field bytes "kind=$kind $source" | paste -sd +)))
	assert_eq "${after["$1 port_xmit_data"]}" $((${after["$1 tx_bytes"]} / 4)) port_xmit_data
	is_iwarp || grew "$1" qp1_tx_pkts "$(count "kind=cm $source")"
}

connection_is_gone() {
	[[ $(model iwarp 1 status; model iwarp 2 status) != *connections=[1-9]* ]]
}

# Both programs leave before the connection's last packets have arrived.
pings() {
	local sent received

	is_iwarp || sent=$(counter 2 cm_tx_msgs/drep) received=$(counter 1 cm_rx_msgs/drep)
	MESSAGES=2 MESSAGE_BYTES=$1 rping_between 1 2
	if is_iwarp; then
		wait_for 60 connection_is_gone
	else
		wait_for 60 counter_exceeds 2 cm_tx_msgs/drep "$sent"
		wait_for 60 counter_exceeds 1 cm_rx_msgs/drep "$received"
	fi
}

clean_traffic() {
	measure pings 8192
	sent_matches_capture 1
	sent_matches_capture 2
	grew 1 rx_pkts "$(growth 2 tx_pkts)"
	grew 1 rx_bytes "$(growth 2 tx_bytes)"
	grew 1 port_rcv_packets "$(growth 2 tx_pkts)"
	if is_iwarp; then
		grew 1 cm_connects 1
		grew 2 cm_accepts 1
		assert_le "$(growth 1 foreign_tx_pkts)" 2 "packets of the active handshake"
		assert_le "$(growth 2 foreign_tx_pkts)" 2 "packets of the passive handshake"
	else
		grew 2 qp1_rx_pkts "$(growth 1 qp1_tx_pkts)"
		grew 2 out_of_sequence 0
	fi
}

# with_loss RATE CMD...: the counters miss no more packets than the wire lost.
with_loss() {
	local lost sent received

	lost=$(model_stat wire lost)
	defer model wire loss=0
	model wire "loss=$1" seed=1
	measure "${@:2}"
	model wire loss=0
	lost=$(($(model_stat wire lost) - lost))

	sent_matches_capture 1
	sent_matches_capture 2
	sent=$(($(growth 1 tx_pkts) + $(growth 2 tx_pkts)))
	received=$(($(growth 1 rx_pkts) + $(growth 2 rx_pkts)))
	note "sent $sent, received $received, the wire lost $lost frames of all kinds"
	assert_ge $((sent - received)) 1 "packets that never arrived"
	# The SYN that opens a passive connection goes to qed instead.
	! is_iwarp || received=$((received + 1))
	assert_le $((sent - received)) "$lost" "packets that never arrived"
}

# perftest's two ends meet again before they leave, so the last ACK may be lost too.
writes() {
	local options=(-F -s 65536 -n 10) server

	spawn 2 ib_write_bw -d "$(rdmadev 2)" -x "$(gid_index 2 v2)" "${options[@]}"
	server=$!
	wait_tcp_listen 2 18515
	ib_write_bw -d "$(rdmadev 1)" -x "$(gid_index 1 v2)" "${options[@]}" "$(addr 2)"
	wait "$server"
}

lossy_roce() {
	local naks

	with_loss 0.02 writes
	grew 1 retransmits "$(count 'kind=data .*resent=1')"

	# Each gap is answered by one NAK, which may be lost in its turn.
	naks=$(count gap=1)
	grew 2 out_of_sequence "$naks"
	assert_ge "$(growth 1 packet_seq_err)" 1 packet_seq_err
	assert_le "$(growth 1 packet_seq_err)" "$naks" packet_seq_err
}

lossy_iwarp() {
	local end recoveries=0

	with_loss 0.05 pings 65000
	for end in 1 2; do
		recoveries=$((recoveries + $(growth "$end" tcp_fast_retransmits) +
			      $(growth "$end" tcp_slow_starts)))
	done
	note "$recoveries recoveries resent $(count resent=1) segments"
	assert_ge "$recoveries" 1 recoveries
	assert_le "$recoveries" "$(count resent=1)" recoveries
}

refusal_is_counted() {
	local refused

	refused=$(counter 1 cm_connects_refused)
	assert_fails rping -c -a "$(addr 2)" -C 1
	wait_for 30 counter_is 1 cm_connects_refused $((refused + 1))
}

# only_these_move ERE: of the port's counters.
only_these_move() {
	local file value

	pings 256
	for file in "$(port_dir 1)"/counters/*; do
		read -r value <"$file"
		if [[ $file =~ /($1)$ ]]; then
			assert_ge "$value" 1 "$file"
		elif [[ $file != */@(link_downed|port_rcv_errors) ]]; then
			assert_eq "$value" 0 "$file"
		fi
	done
}

if [[ $QEDR_QED == stock ]]; then
	check "on stock qed, traffic moves no port counter" only_these_move none
	finish
fi
check "traffic moves only the data and packet counters" \
	only_these_move '(port|unicast)_(xmit|rcv)_(data|packets)'
check "counters agree with the capture" clean_traffic
if is_iwarp; then
	check "counters agree with the capture under loss" lossy_iwarp
	check "a refused connection is counted" refusal_is_counted
else
	check "counters agree with the capture under loss" lossy_roce
fi
finish
