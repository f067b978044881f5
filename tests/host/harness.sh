#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Every other result rests on the harness noticing failure, so see that it does.
# shellcheck source=tests/ktap.sh
. "$(dirname "$0")/../ktap.sh"

CHECK_TIMEOUT=900
logs=$QEDR_LOGS/guest
vm=(scripts/vm --driver none --logs "$logs")

# run CMD...: set "status", "out" and "err".
run() {
	out=$("$@" 2>"$QEDR_LOGS/stderr") && status=0 || status=$?
	err=$(<"$QEDR_LOGS/stderr")
	printf '%s\n' "$out" "$err"
}

# refuses ERE CMD...
refuses() {
	run "${@:2}"
	assert_eq "$status" 2 "status"
	assert_match "$err" "^[^"$'\n'"]*$1[^"$'\n'"]*\$" "the one line"
}

wrong_options() {
	refuses "unknown option --fast" scripts/vm --fast
	refuses "distro or lts or debug" scripts/vm --kernel newest
	refuses "no built x86 kernel" scripts/vm --kernel-build docs
	refuses "needs a value" scripts/vm --driver
	refuses "put -- before" scripts/vm ls
	refuses "a number" scripts/vm --cpus 0
	refuses "add --kernel debug" scripts/vm --peer siw
	refuses "no test job matches" scripts/run-tests test nothing
	refuses "needs a folder" scripts/enter --bind /nowhere true
}

# tallies 'PASSED FAILED SKIPPED' STATUS LINE...
tallies() {
	assert_eq "$(printf '%s\n' "${@:3}" | awk -v status="$2" -f scripts/lib/tally.awk | sed -n 1p)" \
		"$1" "the tally"
}

counting() {
	tallies "1 1 1" 1 "ok 1 a" "not ok 2 b" "ok 3 c # SKIP why" "# exit 1 after 0 s: x"
	tallies "1 1 0" 1 "  ok 1 a" "  not ok 2 b" "not ok 1 parent"
	tallies "1 1 0" 1 "  ok 1 a" "not ok 1 crashed"
	tallies "1 1 0" 1 "ok 1 a" "# exit 139 after 0 s: x"
	tallies "1 1 0" 125 "ok 1 a" "# exit 0 after 0 s: x" "vm: kernel: BUG: here"
	tallies "1 0 0" 0 "# exit 0 after 0 s: x"
}

cases() {
	# shellcheck disable=SC2016
	run bash -c '. tests/ktap.sh
		stops() { false; true; }
		check stops stops
		CHECK_TIMEOUT=1 check hangs sleep 600
		check_ktap silent true
		check passes true
		finish'
	assert_eq "$status" 1 "status"
	assert_eq "$(grep -v '^ *#' <<<"$out" | xargs)" \
		"KTAP version 1 not ok 1 stops not ok 2 hangs not ok 3 silent ok 4 passes 1..4"
	run bash -c '. tests/ktap.sh; finish'
	assert_eq "$status" 1 "the status of a script with no case"
}

output_and_status() {
	run "${vm[@]}" --adapter none -- sh -c 'pwd; echo two >/dev/stderr
		printf "expect-splat: allowed\n" >/dev/kmsg; echo "BUG: allowed" >/dev/kmsg
		sleep 600 & exit 7'
	assert_eq "$status" 7 "status"
	assert_eq "$out" "$PWD" "output"
	assert_match "$err" "two"
	assert_fails grep "kernel:" <<<"$err"
}

splat_and_violation() {
	# No doorbell is one byte long.
	# shellcheck disable=SC2016
	run "${vm[@]}" --adapter roce --append 'iomem=relaxed nopat' -- bash -c '
		echo "BUG: made up" >/dev/kmsg
		read -r bar _ < <(sed -n 3p /sys/bus/pci/devices/0000:01:00.0/resource)
		busybox devmem $((bar)) 8 0'
	assert_eq "$status" 125 "status"
	assert_match "$err" "vm: kernel: BUG: made up"
	assert_match "$err" "vm: violation"
}

time_limit() {
	run "${vm[@]}" --adapter none --timeout 1 -- sleep 600
	assert_eq "$status" 125 "status"
	assert_match "$err" "timed out"
}

has_child() {
	pgrep -P "$1" "$2" >/dev/null
}

is_gone() {
	[[ $(ps -o stat= -p "$1") != [^Z]* ]]
}

no_orphans() {
	local children child

	"${vm[@]}" --adapter roce -- sleep 600 &
	wait_for 600 has_child $! qemu
	children=$(pgrep -P $!)
	kill -KILL $!
	for child in $children; do
		wait_for 60 is_gone "$child"
	done
}

check "a wrong option gets one line" wrong_options
check "results are counted" counting
check "a case fails on an error, a hang or no results" cases
check "a guest's output and status come back" output_and_status
check "a kernel report and a violation fail a run" splat_and_violation
check "a run ends at its time limit" time_limit
check "QEMU and the model die with scripts/vm" no_orphans
finish
