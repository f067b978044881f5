#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: guest.sh FOLDER
# FOLDER has the patched perftest and count.so.  Adapters 1 and 2 are RoCE, 3 and 4 iWARP.
# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../../guest/lib.sh"

built=$1
MESSAGES=20

# run CLIENT BATCHES PROGRAM OPTION...: the client posts that many batches of ibv_wr_*().
run() {
	local client=$1 server=$(($1 + 1)) api=ON options output

	next_port
	options=("${@:3}" -F -n "$MESSAGES" -p "$port")
	if ((client == 1)); then
		spawn "$server" "${options[@]}" -d "$(rdmadev "$server")" -x "$(gid_index "$server" v2)"
		wait_tcp_listen "$server" "$port"
		options+=(-x "$(gid_index "$client" v2)")
	else
		options+=(-R)
		spawn "$server" "${options[@]}" -d "$(rdmadev "$server")" \
			--bind_source_ip "$(addr "$server")"
		wait_cm_listen "$server" "$port"
	fi
	output=$(on "$client" env LD_PRELOAD="$built/count.so" "${options[@]}" \
		-d "$(rdmadev "$client")" "$(addr "$server")")
	echo "$output"
	wait $!

	(($2)) || api=OFF
	assert_match "$output" "ibv_wr\* API +: $api" "perftest's report"
	assert_eq "${output##*batches posted: }" "$2" "batches"
}

# moves BYTES CLIENT BATCHES PROGRAM OPTION...
moves() {
	crosses_wire $(($1 * MESSAGES)) run "${@:2}" -s "$1"
}

on_libqedr() {
	moves 5000 1 0 "$(type -P with-provider)" stock "$built/ib_write_bw"
}

check "Debian's perftest keeps to ibv_post_send()" moves 5000 1 0 ib_write_bw
check "Debian's perftest polls in a thread domain" moves 5000 1 0 ib_send_bw --no_lock
check "patched, it keeps to ibv_post_send() on libqedr" on_libqedr
for end in 1 3; do
	on=$( ((end == 1)) && echo RoCE || echo iWARP)
	check "$on: ib_send_bw" moves 5000 $end 20 "$built/ib_send_bw"
	check "$on: ib_read_bw" moves 5000 $end 20 "$built/ib_read_bw"
	check "$on: ib_write_bw in batches, with no lock" \
		moves 5000 $end 4 "$built/ib_write_bw" --no_lock --post_list 5
	check "$on: ib_write_lat, inline" moves 32 $end 20 "$built/ib_write_lat" -I 32
done
check "RoCE: ib_atomic_bw" run 1 20 "$built/ib_atomic_bw"
check "RoCE: ib_send_bw on XRC" moves 5000 1 20 "$built/ib_send_bw" -c XRC
finish
