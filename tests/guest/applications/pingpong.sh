#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# pingpong.sh [libfabric]: stock programs that need more than a plain RC
# connection, between two RoCE adapters.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

# pair PORT SERVER_COMMAND... -- CLIENT_COMMAND...: on adapters 2 and 1
pair() {
	local port=$1 server=()

	shift
	while [ "$1" != -- ]; do
		server+=("$1")
		shift
	done
	shift
	spawn 2 "${server[@]}"
	wait_tcp_listen 2 "$port"
	on 1 "$@" "$(addr 2)"
	wait $!
}

# pingpong PROGRAM OPTION...: 50 messages of 4 KiB each way
pingpong() {
	local options=("${@:2}" -p 18515 -n 50 -s 4096)

	crosses_wire $((2 * 50 * 4096)) pair 18515 \
		"$1" "${options[@]}" -d "$(rdmadev 2)" -g "$(gid_index 2 v2)" -- \
		"$1" "${options[@]}" -d "$(rdmadev 1)" -g "$(gid_index 1 v2)"
}

libfabric() {
	local options=(-p 'verbs;ofi_rxm' -e rdm -c -I 10 -S "$1")

	# Without it, libfabric crashes at exit: see docs/applications.md.
	export FI_OFI_RXM_USE_SRX=1
	crosses_wire $((2 * 10 * $1)) pair 47592 \
		fi_pingpong "${options[@]}" -d "$(rdmadev 2)" -- \
		fi_pingpong "${options[@]}" -d "$(rdmadev 1)"
}

# atomics PROGRAM OPERATION
atomics() {
	local options=(-A "$2" -n 200 -p 18515 -F) before

	ibv_devinfo -v -d "$(rdmadev 1)" | grep atomic_cap | grep -v ATOMIC_NONE
	before=$(model_stat wire frames)
	pair 18515 "$1" "${options[@]}" -d "$(rdmadev 2)" -x "$(gid_index 2 v2)" -- \
		"$1" "${options[@]}" -d "$(rdmadev 1)" -x "$(gid_index 1 v2)"
	assert_ge "$(model_stat wire frames)" $((before + 2 * 200)) "frames on the wire"
}

if [ "${1-}" = libfabric ]; then
	check "fi_pingpong over verbs;ofi_rxm, eager" libfabric 64
	check "fi_pingpong over verbs;ofi_rxm, rendezvous" libfabric $((1 << 20))
	finish
fi

check "ibv_srq_pingpong" pingpong ibv_srq_pingpong -q 4 -r 32 -c
check "ibv_srq_pingpong with events" pingpong ibv_srq_pingpong -q 4 -r 32 -c -e
check "ibv_xsrq_pingpong" pingpong ibv_xsrq_pingpong
check "ibv_xsrq_pingpong with events" pingpong ibv_xsrq_pingpong -e
check "ib_atomic_bw, fetch and add" atomics ib_atomic_bw FETCH_AND_ADD
check "ib_atomic_bw, compare and swap" atomics ib_atomic_bw CMP_AND_SWAP
check "ib_atomic_lat" atomics ib_atomic_lat FETCH_AND_ADD
finish
