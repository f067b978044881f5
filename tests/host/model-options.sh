#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The model as a program: its options, its sockets and its exit status.
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../../scripts/lib/common.sh"
# shellcheck source=scripts/lib/kernel.sh
. "$TOP/scripts/lib/kernel.sh"
# shellcheck source=scripts/lib/build.sh
. "$TOP/scripts/lib/build.sh"
need_model
# shellcheck source=tests/ktap.sh
. "$TOP/tests/ktap.sh"

in_empty_folder() {
	local folder

	folder=$(mktemp -d)
	defer rm -rf "$folder"
	cd "$folder" || return
}

# refused ERE ARG...
refused() {
	local output status=0

	in_empty_folder
	output=$("$MODEL" "${@:2}" 2>&1) || status=$?
	assert_eq "$status" 2 status
	assert_match "$output" "^fastlinq: $1"
	assert_eq "$(ls)" "" "files left behind"
}

# start ARG...: set "pid" once the model listens.
start() {
	local ready

	ready=$(mktemp -up .)
	mkfifo "$ready"
	"$MODEL" "$@" --ready-fd 3 3>"$ready" &
	pid=$!
	read -r <"$ready"
	rm "$ready"
}

# send SOCKET BYTES: connect, send and leave.
send() {
	python3 -c 'import socket, sys
peer = socket.socket(socket.AF_UNIX)
peer.connect(sys.argv[1])
peer.sendall(sys.argv[2].encode())' "$@"
}

# ends_with STATUS BYTES [ARG...]
ends_with() {
	local pid status=0

	in_empty_folder
	start --adapter roce,socket=a "${@:3}"
	send a "$2"
	wait "$pid" || status=$?
	assert_eq "$status" "$1" status
}

only_stale_sockets_are_replaced() {
	local pid

	in_empty_folder
	start --wire w
	assert_fails "$MODEL" --wire w
	kill -KILL "$pid"
	wait "$pid" || true
	start --wire w
	kill "$pid"
	wait "$pid"
	assert_eq "$(ls)" "" "files left behind"

	echo precious >w
	assert_fails "$MODEL" --wire w
	assert_eq "$(<w)" precious
}

# ask SOCKET LINE
ask() {
	python3 -c 'import socket, sys
peer = socket.socket(socket.AF_UNIX)
peer.connect(sys.argv[1])
print(sys.argv[2], file=peer.makefile("w"), flush=True)
print(peer.makefile().readline(), end="")' "$@"
}

has_what_was_released() {
	local pid usage commands switches kind name rest value

	in_empty_folder
	start --adapter roce,socket=a --control c
	usage=$("$MODEL" --help) commands=$(ask c help) switches=$(ask c switches)
	while read -r kind name rest; do
		case $kind in
		option) assert_match "$usage" " ${name}[^a-z-]" "the usage" ;;
		command) assert_match "$commands" "(^ok|;) $name${rest:+ $rest}[ ;]" "the commands" ;;
		switch)
			for value in $rest; do
				assert_match "$switches " " $name=([^ ]*[|])?${value}[| ]" "the switches"
			done ;;
		esac
	done <"$TOP/tests/released/model"
}

garbage="no vfio-user message at all"

check "an unknown option" refused "unknown option --fly" --fly
check "an unknown protocol" refused ".*'ib' is neither" --adapter ib,socket=a
check "an adapter without a socket" refused ".*needs ,socket=" --adapter roce
check "a multicast address" refused ".*not a unicast" --adapter roce,socket=a,mac=1:2:3:4:5:6
check "one address twice" refused ".*same address" \
	--adapter roce,socket=a --adapter iwarp,socket=b,mac=2:0:0:0:0:1
check "a function that the card lacks" refused ".*function takes" --adapter roce,socket=a,function=2
check "an unknown setting" refused ".*'ports=2' is neither" --adapter roce,socket=a,ports=2
check "a bad control line" refused ".*no adapter 2" --adapter roce,socket=a --set "link 2 up"
check "a wire that is not there" refused "cannot connect to w" --wire-connect w
check "a closed descriptor" refused ".*not an open descriptor" --ready-fd 99
check "a client that leaves ends the model" ends_with 0 ""
check "a violation fails the run" ends_with 1 "$garbage"
check "an expected violation does not" ends_with 0 "$garbage" --set "expect vfio-message"
check "only stale sockets are replaced" only_stale_sockets_are_replaced
check "the released options, commands and switches are there" has_what_was_released
finish
