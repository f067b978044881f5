#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: traffic.sh [--brief] CLIENT:SERVER:v1|v2|v2ip6...
# rdma-core's and perftest's programs over each path, at the smallest size, the
# largest and between; with --brief, at one size of several packets.
# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/lib.sh"

CHECK_TIMEOUT=600
ROUNDS=5
port=20000

pingpong_sizes=(1 4097 1048576)
rping_sizes=(32 65535)
ucmatose_sizes=(1 1048576)
# All powers of two from 2 bytes to 8 MiB.
perftest_sizes=(--all)
perftest_bytes=$(((16 << 20) - 2))
if [[ $1 == --brief ]]; then
	pingpong_sizes=(10000) rping_sizes=(10000) ucmatose_sizes=(10000)
	perftest_sizes=(--size 10000) perftest_bytes=10000
	shift
fi

# RDMA CM takes the RoCE version from configfs.
set_cm_version() {
	local dir mode='RoCE v2'

	[[ $version != v1 ]] || mode='IB/RoCE v1'
	dir=/sys/kernel/config/rdma_cm/$1
	mkdir -p "$dir"
	echo "$mode" >"$dir/ports/1/default_roce_mode"
	rmdir "$dir"
}

choose_path() {
	IFS=: read -r client server version <<<"$1"
	client_device=$(rdmadev "$client")
	server_device=$(rdmadev "$server")
	client_gid=$(gid_index "$client" "$version")
	server_gid=$(gid_index "$server" "$version")
	address=$(addr "$server")
	[[ $version != v2ip6 ]] || address=$(addr6 "$server")
	set_cm_version "$client_device"
	set_cm_version "$server_device"
}

pingpong() {
	local size options

	for size in "${pingpong_sizes[@]}"; do
		options=("$@" -c -n "$ROUNDS" -s "$size" -p $((++port)))
		spawn "$server" ibv_rc_pingpong -d "$server_device" -g "$server_gid" "${options[@]}" \
			>"$output"
		wait_tcp_listen "$server" "$port"
		on "$client" ibv_rc_pingpong -d "$client_device" -g "$client_gid" "${options[@]}" \
			"$(addr "$server")"
		wait $!
		# The server reports bad data without failing.
		assert_fails grep 'invalid data' "$output"
	done
}

run_rping() {
	local size options

	for size in "${rping_sizes[@]}"; do
		options=(-V -C "$ROUNDS" -S "$size" -a "$address" -p $((++port)))
		spawn "$server" rping -s "${options[@]}"
		wait_cm_listen "$server" "$port"
		on "$client" rping -c -v "${options[@]}" >"$output"
		wait $!
		assert_eq "$(grep -c '^ping data' "$output")" "$ROUNDS" "pings answered"
	done
}

run_ucmatose() {
	local size options

	for size in "${ucmatose_sizes[@]}"; do
		options=(-C "$ROUNDS" -S "$size" -p $((++port)))
		spawn "$server" ucmatose -b "$address" "${options[@]}"
		wait_cm_listen "$server" "$port"
		on "$client" ucmatose -s "$address" "${options[@]}"
		wait $!
	done
}

perftest() {
	local options=(-F -n "$ROUNDS" -p $((++port)) "${perftest_sizes[@]}")

	spawn "$server" "$1" -d "$server_device" -x "$server_gid" "${options[@]}"
	wait_tcp_listen "$server" "$port"
	on "$client" "$1" -d "$client_device" -x "$client_gid" "${options[@]}" "$(addr "$server")"
	wait $!
}

# check_program NAME BYTES CMD...: CMD moves at least BYTES a round.
check_program() {
	local name="$1, $version, $client to $server"

	if [[ $client == "$server" ]]; then
		check "$name" "${@:3}"
	else
		check "$name" crosses_wire $(($2 * ROUNDS)) "${@:3}"
	fi
	port=$((port + 10))
}

output=$(mktemp)
defer rm "$output"

for path; do
	choose_path "$path"
	check_program "ibv_rc_pingpong" $((2 * pingpong_sizes[-1])) pingpong
	check_program "ibv_rc_pingpong with events" $((2 * pingpong_sizes[-1])) pingpong -e
	check_program rping $((2 * rping_sizes[-1])) run_rping
	check_program ucmatose $((2 * ucmatose_sizes[-1])) run_ucmatose
	for program in ib_send_bw ib_write_bw ib_read_bw; do
		check_program $program $perftest_bytes perftest $program
	done
	version=v2
	set_cm_version "$client_device"
	set_cm_version "$server_device"
done
finish
