#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: faults.sh ROW|debug-output|no-irq|crosslink...
# Holds docs/faults.md to what the stock driver does on adapter 1.  A ROW is
#   'FAULT right PROGRAM ARG...'       the case passes, with no kernel report
#   'FAULT wrong PROGRAM ARG...: ERE'  it does not, and its output or the report matches

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

# measure SYMPTOM right|wrong PROGRAM ARG...
measure() {
	local outcome=right seen=$QEDR_LOGS/case-$((ktap_count + 1)).txt line log

	expect_splat .
	exec {log}</dev/kmsg
	dd bs=8192 iflag=nonblock status=none <&"$log" >/dev/null 2>&1 || true
	"$3" -d "$device" -x -T 60 -i "$GUEST_TESTS/selftest-inject" "${@:4}" \
		>"$seen" || { (($? == 1)) && outcome=wrong; } || fail "did not run"
	grep -qE '^(not )?ok 1 [^#]*$' "$seen" || fail "skipped: $(<"$seen")"
	dd bs=8192 iflag=nonblock status=none <&"$log" 2>/dev/null | splats >>"$seen" ||
		outcome=wrong
	while read -r line; do
		note "${line#\# }"
	done < <(grep -vE '^(TAP|1\.\.|(not )?ok|# +(Starting|RUN|OK|FAIL|PASSED|Totals))' "$seen" | head)
	assert_eq "$outcome" "$2" "the stock driver"
	[[ $outcome == right ]] || assert_match "$(<"$seen")" "${1:?the row has no symptom}" "the symptom"
}

# Fault 12 strikes at load, so no selftest can show it.
load_with_debug_output() {
	expect_splat .
	rmmod qedr
	assert_fails modprobe qedr dyndbg=+p
	assert_match "$(dmesg)" 'RIP: [^ ]*qedr_' "the kernel's log"
}

# Fault 19.  Ours gives up the device instead: see load_allocations of qedr_sweep.
load_without_an_interrupt() {
	local vectors handlers

	rmmod qedr
	failing_under request_threaded_irq 1 modprobe qedr
	vectors=$(ibv_devinfo -v -d "$device" | awk '/num_comp_vectors/ { print $2 }')
	handlers=$(grep -c "qedr[0-9]*@pci:$(pcidev 1)" /proc/interrupts)
	note "$vectors completion vectors, $handlers with a handler"
	assert_eq "$handlers" $((vectors - 1)) "vectors with a handler"
}

is_stock || fail "this needs --driver stock"
device=$(rdmadev 1)
model set application-errors allowed >/dev/null
# What the adapter sees of these faults.
for violation in cq-size cq-unknown cq-in-use mr-page wqe-length iwarp-next-hop \
	qp-order qp-unknown doorbell-offset; do
	model expect "$violation" >/dev/null
done
for row; do
	read -ra words <<<"${row%%: *}"
	[[ $row == *': '* ]] && symptom=${row#*: } || symptom=
	case $row in
	debug-output) check "fault 12: loading with debug output oopses" load_with_debug_output ;;
	no-irq) check "fault 19: a failed request_irq() goes unnoticed" load_without_an_interrupt ;;
	# The stock driver's iWARP connects from the initial namespace only.
	crosslink) crosslink_up 2 || exit ;;
	*) check "fault ${words[0]}: ${words[*]:2} goes ${words[1]}" \
		measure "$symptom" "${words[@]:1}" ;;
	esac
done
finish
