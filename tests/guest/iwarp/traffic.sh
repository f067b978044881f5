#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: traffic.sh [--loss] CLIENT:SERVER:4|6[:PROGRAM,...]...
# rping, ucmatose and perftest over each path; with --loss, 1% of frames vanish.
# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

MESSAGES=5
MESSAGE_BYTES=60000
: "${CHECK_TIMEOUT:=300}"

# run_perftest PROGRAM CLIENT SERVER ADDRESS
run_perftest() {
	local options

	next_port
	options=(-R -F -n "$MESSAGES" -p "$port" --size "$MESSAGE_BYTES")
	[[ $4 != *:* ]] || options+=(--ipv6-addr)
	spawn "$3" "$1" -d "$(rdmadev "$3")" --bind_source_ip "$4" "${options[@]}"
	wait_cm_listen "$3" "$port"
	on "$2" "$1" -d "$(rdmadev "$2")" "${options[@]}" "$4"
	wait $!
}

run() {
	[[ $3 != peer ]] || expect_lockdep_in_siw
	case $1 in
	rping) rping_between "${@:2}" ;;
	ucmatose) crosses_wire $((2 * MESSAGE_BYTES * MESSAGES)) run_ucmatose "${@:2}" ;;
	*) crosses_wire $((MESSAGE_BYTES * MESSAGES)) run_perftest "$@" ;;
	esac
}

frames_were_lost() {
	lockdep_may_be_off
	assert_ge "$(model_stat wire lost)" $((lost_before + 1)) "frames lost"
}

loss=
if [[ $1 == --loss ]]; then
	loss=", 1% loss"
	lost_before=$(model_stat wire lost)
	model wire loss=0.01 seed=1 >/dev/null
	defer model wire loss=0
	shift
fi

for path; do
	IFS=: read -r client server version programs <<<"$path"
	address=$(addr "$server")
	[[ $version == 4 ]] || address=$(addr6 "$server")
	: "${programs:=rping,ucmatose,ib_send_bw,ib_write_bw,ib_read_bw}"
	for program in ${programs//,/ }; do
		check "$program, IPv$version, $client to $server$loss" \
			run "$program" "$client" "$server" "$address"
	done
done
[[ -z $loss ]] || check "the wire lost frames" frames_were_lost
finish
