# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
# rping, ucmatose and the selftests.

# What rping and ucmatose send.  A test may set these, or one call.
MESSAGES=3
MESSAGE_BYTES=64

# Every case, and every program in it, gets a port of its own.
next_port() {
	port=$((${port:-$((10000 + $$ % 100 * 200 + ktap_count * 10))} + 1))
}

# run_rping CLIENT SERVER [ADDRESS [CLIENT_OPTION...]]: verified sends, reads and writes.
run_rping() {
	local options answers=$ktap_scratch/pings-$BASHPID listener

	next_port
	options=(-V -C "$MESSAGES" -S "$MESSAGE_BYTES" -a "${3:-$(addr "$2")}" -p "$port")
	spawn "$2" rping -s "${options[@]}"
	listener=$!
	wait_cm_listen "$2" "$port"
	on "$1" rping -c -v "${options[@]}" "${@:4}" >"$answers"
	assert_eq "$(grep -c '^ping data' "$answers")" "$MESSAGES" "pings answered"
	wait "$listener"
}

# The same, and the data must cross the wire.
rping_between() {
	crosses_wire $((2 * MESSAGES * MESSAGE_BYTES)) run_rping "$@"
}

# A killed program loses its MRs before its QP, so a request in flight can meet a dead key.
# This lasts as long as the guest, since what a case leaves running dies after its end.
may_die_under_traffic() {
	model set application-errors allowed >/dev/null
}

# For a test that ends rping itself: a server on adapter 2 and its client on
# adapter 1, in the background.  These set SERVER and CLIENT.
rping_server() {
	next_port
	spawn 2 rping -s -a "$(addr 2)" -p "$port" -S 64 -V
	SERVER=$!
	wait_cm_listen 2 "$port"
}

# shellcheck disable=SC2120
rping_client() {
	may_die_under_traffic
	spawn 1 rping -c -a "$(addr 2)" -p "$port" -S 64 -V "$@"
	CLIENT=$!
}

# run_ucmatose CLIENT SERVER ADDRESS [OPTION...]
run_ucmatose() {
	local options

	next_port
	options=(-C "$MESSAGES" -S "$MESSAGE_BYTES" -p "$port" "${@:4}")
	spawn "$2" ucmatose -b "$3" "${options[@]}"
	wait_cm_listen "$2" "$port"
	on "$1" ucmatose -s "$3" "${options[@]}"
	wait $!
}

# selftest PROGRAM ARG...: on adapter 1, with the model as its injector.
selftest() {
	"$1" -d "$(rdmadev 1)" -x -i "$GUEST_TESTS/selftest-inject" "${@:2}"
}
