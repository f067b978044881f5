#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: selftests.sh STEP...
# Runs the kselftests on adapter 1, with the model as their injector.  A STEP is
#   'qedr_NAME ARG...'       that program, connected to itself
#   'wire qedr_NAME ARG...'  connected to adapter 2
#   'set SWITCH VALUE'       a firmware behaviour for the steps that follow
#   held-back                memory is held back, and a reload gives all of it up
#   report                   the one command for an owner with a card

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/lib.sh"

is_soak && CHECK_TIMEOUT=14400 || CHECK_TIMEOUT=900
counters=/sys/class/infiniband/$(rdmadev 1)/ports/1/hw_counters
behaviour=

pinned_pages() {
	local key value pages=0

	while read -r key value; do
		[[ $key != nr_foll_pin_acquired ]] || pages=$((pages + value))
		[[ $key != nr_foll_pin_released ]] || pages=$((pages - value))
	done </proc/vmstat
	echo "$pages"
}

# What the adapter and the kernel hold, by their own count rather than the driver's.
holdings() {
	echo "$(model_stat 1 qps cqs srqs mrs) objects, $(pinned_pages) pinned pages"
}

holds_as_at_first() {
	[[ $(holdings) == "$baseline" ]]
}

expect_baseline() {
	wait_for 30 holds_as_at_first || fail "left: $(holdings); at first: $baseline"
}

selftest() {
	"$1" -d "$(rdmadev 1)" -x -i "$GUEST_TESTS/selftest-inject" "${@:2}"
}

alone() {
	# Without these the programs' own leak checks would pass idly.
	[[ -e $counters/active_qps && -e $counters/held_back_bytes ]] || fail "no use counters"
	selftest "$@"
	(($(<"$counters/held_back_bytes"))) || expect_baseline
}

across() {
	crosses_wire 1000 alone "$1" -p "$(rdmadev 2)" -n ns2 "${@:2}"
}

held_back_until_reload() {
	assert_ge "$(<"$counters/held_back_bytes")" 1 "bytes held back"
	assert_fails holds_as_at_first
	# qed cannot be asked twice to destroy a QP, so only closing the function ends that one.
	model expect rdma-objects-left
	reload_driver
	model expect rdma-objects-left off
	assert_eq "$(<"$counters/held_back_bytes")" 0 "bytes held back after a reload"
	expect_baseline
}

owners_report() {
	"$GUEST_TESTS/../../tools/testing/selftests/rdma/qedr_report.sh" "$(rdmadev 1)" \
		"$QEDR_LOGS/report.txt"
	assert_ge "$(grep -c '^# observed' "$QEDR_LOGS/report.txt")" 4 "observations"
	assert_ge "$(grep -c '^ok' "$QEDR_LOGS/report.txt")" 100 "cases passed"
}

# The tests use bad keys and overflow CQs on purpose.
model set application-errors allowed >/dev/null
baseline=$(holdings)

for step; do
	read -ra words <<<"$step"
	case ${words[0]} in
	set)
		model "$step" >/dev/null || exit
		behaviour=" (${words[1]}=${words[2]})"
		;;
	held-back) check "held-back memory returns at reload" held_back_until_reload ;;
	report) check "the report for a card's owner" owners_report ;;
	wire) check_ktap "${words[1]} across the wire$behaviour" across "${words[@]:1}" ;;
	*) check_ktap "$step$behaviour" alone "${words[@]}" ;;
	esac
done
finish
