# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the iWARP tests share.  Each program takes CLIENT SERVER ADDRESS.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

ROUNDS=5
SIZE=60000

# Every case and every program in it gets a TCP port of its own.
next_port() {
	port=$((${port:-$((10000 + $$ % 100 * 200 + ktap_count * 10))} + 1))
}

run_rping() {
	local options output

	next_port
	options=(-V -C "$ROUNDS" -S "$SIZE" -a "$3" -p "$port")
	spawn "$2" rping -s "${options[@]}"
	wait_cm_listen "$2" "$port"
	output=$(mktemp)
	on "$1" rping -c -v "${options[@]}" "${@:4}" >"$output"
	wait $!
	assert_eq "$(grep -c '^ping data' "$output")" "$ROUNDS" "pings answered"
	rm "$output"
}

rping_crosses() {
	crosses_wire $((2 * SIZE * ROUNDS)) run_rping "$@"
}

adapter_is_idle() {
	[[ $(model iwarp "$1" status) == *"qps=0 connections=0 "* ]]
}

# Unloading is the proof that qed has every endpoint and connection id back.
unloads_cleanly() {
	local lines

	wait_for 30 adapter_is_idle 1
	wait_for 30 adapter_is_idle 2
	lines=$(dmesg | wc -l)
	reload_driver
	assert_eq "$(dmesg | tail -n +"$((lines + 1))" | grep -E 'bitmap|held')" "" "complaints"
}
