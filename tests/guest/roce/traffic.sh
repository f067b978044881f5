#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: traffic.sh [--brief|--every-size] CLIENT:SERVER:v1|v2|v2ip6...
# rdma-core's and perftest's programs over each path, at their smallest and
# largest sizes.  --brief takes one size of several packets instead.
# --every-size, and "make soak", give perftest each power of two; it spends half
# a second a size on measuring the clock.
# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

CHECK_TIMEOUT=900
MESSAGES=5
port=20000

pingpong_sizes=(1 1048576)
rping_sizes=(32 65535)
ucmatose_sizes=(1 1048576)
perftest_sizes=(2 8388608)
perftest_largest=8388608
if [[ $1 == --brief ]]; then
	pingpong_sizes=(10000) rping_sizes=(10000) ucmatose_sizes=(10000)
	perftest_sizes=(10000) perftest_largest=10000
elif [[ $1 == --every-size ]] || is_soak; then
	pingpong_sizes=(1 1024 1025 65536 1048576)
	perftest_sizes=(all)
fi
[[ $1 != --* ]] || shift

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
		options=("$@" -c -n "$MESSAGES" -s "$size" -p $((++port)))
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

# at_sizes run_rping|run_ucmatose BYTES...
at_sizes() {
	local MESSAGE_BYTES

	for MESSAGE_BYTES in "${@:2}"; do
		"$1" "$client" "$server" "$address"
	done
}

# perftest PROGRAM OPTION...
perftest() {
	local size options

	for size in "${perftest_sizes[@]}"; do
		options=(-F -n "$MESSAGES" -p $((++port)) "${@:2}")
		if [[ $size == all ]]; then options+=(--all); else options+=(-s "$size"); fi
		spawn "$server" "$1" -d "$server_device" -x "$server_gid" "${options[@]}"
		wait_tcp_listen "$server" "$port"
		on "$client" "$1" -d "$client_device" -x "$client_gid" "${options[@]}" "$(addr "$server")"
		wait $!
	done
}

# check_program NAME BYTES CMD...: CMD moves at least BYTES a round.
check_program() {
	local name="$1, $version, $client to $server"

	if [[ $client == "$server" ]]; then
		check "$name" "${@:3}"
	else
		check "$name" crosses_wire $(($2 * MESSAGES)) "${@:3}"
	fi
	port=$((port + 10))
}

output=$(mktemp)
defer rm "$output"

for path; do
	choose_path "$path"
	check_program "ibv_rc_pingpong" $((2 * pingpong_sizes[-1])) pingpong
	check_program "ibv_rc_pingpong with events" $((2 * pingpong_sizes[-1])) pingpong -e
	check_program rping $((2 * rping_sizes[-1])) at_sizes run_rping "${rping_sizes[@]}"
	check_program ucmatose $((2 * ucmatose_sizes[-1])) at_sizes run_ucmatose "${ucmatose_sizes[@]}"
	check_program ib_send_bw "$perftest_largest" perftest ib_send_bw
	check_program ib_write_bw "$perftest_largest" perftest ib_write_bw
	# perftest would ask each end for as many reads as the other serves; rxe serves 128.
	check_program ib_read_bw "$perftest_largest" perftest ib_read_bw --outs 32
	version=v2
	set_cm_version "$client_device"
	set_cm_version "$server_device"
done
finish
