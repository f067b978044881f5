#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The model beside rxe in the same guest.  The figures say how quick the tests
# can be, and nothing about a card.
# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

port=21000

# write_rate CLIENT SERVER OPTION...: ib_write_bw's average, in whole MiB/s.
write_rate() {
	local options=(-F --noPeak -p "$port" "${@:3}")

	spawn "$2" ib_write_bw -d "$(rdmadev "$2")" -x "$(gid_index "$2" v2)" "${options[@]}" >&2
	wait_tcp_listen "$2" "$port" >&2
	on "$1" ib_write_bw -d "$(rdmadev "$1")" -x "$(gid_index "$1" v2)" "${options[@]}" \
		"$(addr "$2")" | awk '$1 == 65536 { print int($4) }'
	wait $!
}

faster_than_rxe() {
	local model rxe

	model=$(write_rate 1 2 -s 65536 -n 10000)
	# To its own address rxe needs neither virtio-net nor the wire: its best case.
	rxe=$(write_rate peer peer -s 65536 -n 1000)
	note "ib_write_bw at 64 KiB: model $model MiB/s, rxe $rxe MiB/s"
	assert_ge "$model" $((3 * rxe)) "the model's MiB/s against three times rxe's"
}

check "the model is three times as fast as rxe" faster_than_rxe
finish
