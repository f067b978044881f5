# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# What the guest's tests of the provider's delivery share.
# shellcheck source=tests/guest/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../guest/lib.sh"

STOCK=$(provider-of "$QEDR_LIBRARIES/stock/${QEDR_LIBQEDR##*/}")

# pings_through BUILD_ID [PREFIX...]: rping's two ends, started by PREFIX, move checked
# data across the wire, and that library is the only libqedr in either.
pings_through() {
	local options before server client

	may_die_under_traffic
	next_port
	options=(-V -S 1000 -a "$(addr 2)" -p "$port")
	before=$(wire_payload)
	spawn 2 "${@:2}" /usr/bin/rping -s "${options[@]}"
	server=$!
	wait_cm_listen 2 "$port"
	spawn 1 "${@:2}" /usr/bin/rping -c "${options[@]}"
	client=$!
	wait_for 60 wire_has_carried $((before + 20000))
	assert_eq "$(provider-of "$server")" "$1" "the server's library"
	assert_eq "$(provider-of "$client")" "$1" "the client's library"
	# Either would have ended at the first wrong byte.
	kill "$client"
	wait "$client" || assert_eq $? 143 "the client's status"
	wait "$server" || true
}

wire_has_carried() {
	(($(wire_payload) >= $1))
}
