#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: selftests.sh STEP...
# Runs the kselftests on adapter 1, with the model as their injector.  A STEP is
#   'qedr_NAME ARG...'       that program, connected to itself
#   'wire qedr_NAME ARG...'  connected to adapter 2
#   'set SWITCH VALUE'       a firmware behaviour for the steps that follow
#   'matrix STEP,STEP...'    those steps under each other behaviour, one at a time
#   probes                   qedr_probe tells each behaviour from the others
#   cq-doorbells             what a kernel CQ tells firmware, by the trace
#   held-back                memory is held back, and a reload gives all of it up
#   'dead-firmware [CASE]'   a command is never answered; a reload of qed fixes that
#   debug-output             reload with every debug message on
#   find-device              a program finds the device, under any name, or skips
#   report                   the one command for an owner with a card

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

is_soak && CHECK_TIMEOUT=14400 || CHECK_TIMEOUT=900
counters=/sys/class/infiniband/$(rdmadev 1)/ports/1/hw_counters
behaviour=

alone() {
	# Without these the programs' own leak checks would pass idly.
	[[ -e $counters/active_qps && -e $counters/held_back_bytes ]] || fail "no use counters"
	# These sweeps cannot spare the DMA checker, which then turns itself off; so they come last.
	[[ $* != *load_@(allocations|after_interrupts)* ]] || expect_splat 'cacheline tracking ENOMEM'
	watch_allocations
	selftest "$@"
	! (($(<"$counters/held_back_bytes"))) || return 0
	expect_baseline
	# These sweeps load the driver anew, and are judged at each unload.
	[[ $* == *' load_'* ]] || expect_allocations_freed
}

across() {
	crosses_wire 1000 alone "$1" -p "$(rdmadev 2)" -n ns2 "${@:2}"
}

finds_the_device() {
	local name

	name=$(rdmadev 1)
	rdma dev set "$name" name renamed0
	defer rdma dev set renamed0 name "$name"
	assert_match "$(qedr_verbs send)" $'\nok 1 qedr.send\n'
	assert_match "$(unshare -m sh -c 'mount -t tmpfs none /dev/infiniband; qedr_verbs send')" \
		'SKIP no qedr device'
}

# rings_cqs_with CASE 'FLAGS...': the arming flags of each CQ doorbell in that kernel case
rings_cqs_with() {
	local trace=$QEDR_LOGS/$1.trace flags

	model trace "$trace"
	defer model trace off
	selftest qedr_kernel "$1"
	model mark end
	flags=$(sed -n '/^doorbell cq /{ s/.* agg_flags=\([^ ]*\).*/\1/p; t; s/.*/0/p }' "$trace")
	assert_eq "$(xargs <<<"$flags")" "$2" "doorbells"
}

cq_doorbells() {
	# The model adds requests to arm together, so its events would hide a narrower one.
	check "no doorbell narrows a CQ's arming" rings_cqs_with cq_arming_only_widens '0 0x10 0x10'
	check "polls within a CQ's slack ring no doorbell" rings_cqs_with cq_batches_of_successes ''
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

survive_dead_firmware() {
	selftest qedr_sweep "${1:-firmware_never_answers}"
	model ramrod 1 clear
	# Firmware did make the object whose answer was lost.
	model expect rdma-objects-left
	rmmod qedr qede qed
	model expect rdma-objects-left off
	adapters-up
	expect_baseline
	selftest qedr_verbs send
}

reload_with_debug_output() {
	rmmod qedr
	modprobe qedr dyndbg=+p
	adapters-up
	assert_match "$(grep -F '[qedr]' /proc/dynamic_debug/control)" ' =p ' "debug messages"
}

owners_report() {
	"$GUEST_TESTS/../../tools/testing/selftests/drivers/infiniband/qedr/qedr_report.sh" "$(rdmadev 1)" \
		"$QEDR_LOGS/report.txt"
	assert_ge "$(grep -c '^# observed' "$QEDR_LOGS/report.txt")" 4 "observations"
	assert_ge "$(grep -c '^ok' "$QEDR_LOGS/report.txt")" 100 "cases passed"
}

# Print "SWITCH DEFAULT OTHER" for each other behaviour of this protocol's firmware.
other_behaviours() {
	local entry name values value

	for entry in $(model switches); do
		name=${entry%=*}
		IFS='|' read -ra values <<<"${entry#*=}"
		case ${QEDR_ADAPTERS%% *}:$name in
		*:ok | *:load | *:application-errors | *:retry-patience) continue ;;
		roce:iwarp-* | iwarp:qp-id-* | iwarp:last-wqe-* | iwarp:comm-est-*) continue ;;
		# Nothing here has a window; memory.sh probes these.
		*:bind-* | *:window-* | *:parent-*) continue ;;
		# Nor does a CQ grow; resize.sh tries these.
		*:resize-*) continue ;;
		# Nor is there DCBX; model/dcbx.sh tries both.
		*:dcb-*) continue ;;
		# Without loopback nothing here could connect; iwarp/network.sh tests that.
		*:iwarp-loopback) continue ;;
		# A kind of peer, not of firmware, and one whose passive end may not post first.
		*:iwarp-mpa-request) continue ;;
		esac
		for value in "${values[@]:1}"; do
			echo "$name ${values[0]} $value"
		done
	done
}

matrix() {
	local steps rows row name default other step

	IFS=, read -ra steps <<<"$1"
	mapfile -t rows < <(other_behaviours)
	((${#rows[@]})) || fail "the model lists no behaviours"
	for row in "${rows[@]}"; do
		read -r name default other <<<"$row"
		for step in "set $name $other" "${steps[@]}" "set $name $default"; do
			run_step "$step"
		done
		behaviour=
	done
}

# probe_finds SWITCH DEFAULT OTHER [OPTION...]
probe_finds() {
	local value

	defer model set "$1" "$2"
	for value in "$2" "$3"; do
		model set "$1" "$value"
		assert_match "$(selftest qedr_probe "${@:4}" "${1//-/_}")" "observed $1=$value"
	done
}

probes() {
	local rows=("cq-arm unannounced unconsumed" "post-in-error flush ignore"
		"cqe-aggregation off on") row far

	if [[ $QEDR_ADAPTERS == roce* ]]; then
		rows+=("flush-covers-unsignalled off on" "srq-empty-event off on"
			"last-wqe-event on off" "comm-est-event off on" "qp-id-release prompt late")
	else
		far="-p $(rdmadev 2) -n ns2"
		rows+=("iwarp-loopback on off" "iwarp-error-close mixed driver"
			"iwarp-closing-disconnect off on" "iwarp-rtr write send $far"
			"iwarp-rtr write read $far" "iwarp-passive-complete after-rtr after-reply $far")
	fi
	for row in "${rows[@]}"; do
		read -ra row <<<"$row"
		check "qedr_probe finds ${row[0]}=${row[2]}" probe_finds "${row[@]}"
	done
}

run_step() {
	local words

	read -ra words <<<"$1"
	case ${words[0]} in
	set)
		model "$1" >/dev/null || exit
		behaviour+=" ${words[1]}=${words[2]}"
		;;
	matrix) matrix "${1#matrix }" ;;
	probes) probes ;;
	cq-doorbells) cq_doorbells ;;
	held-back) check "held-back memory returns at reload" held_back_until_reload ;;
	dead-firmware) check "firmware that never answers" survive_dead_firmware "${words[@]:1}" ;;
	find-device) check "the selftests find the device" finds_the_device ;;
	debug-output) check "the driver loads with debug output" reload_with_debug_output ;;
	report) check "the report for a card's owner" owners_report ;;
	wire) check_ktap "${words[*]:1} across the wire$behaviour" across "${words[@]:1}" ;;
	*) check_ktap "$1$behaviour" alone "${words[@]}" ;;
	esac
}

# The tests use bad keys and overflow CQs on purpose.
model set application-errors allowed >/dev/null
take_baseline 1
for argument; do
	run_step "$argument"
done
finish
