#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A refused request names its attribute, value and limit through dynamic debug.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

CONTROL=/proc/dynamic_debug/control

explain_refusals() {
	echo 'module qedr format refused +p' >"$CONTROL"
	defer eval "echo 'module qedr -p' >$CONTROL"
	mark_log
}

reasons() {
	log_since_mark | sed -n "s/.* $(rdmadev "$1"): refused: //p"
}

each_is_explained() {
	local want

	explain_refusals
	want=$(provoke "$(rdmadev "$1")" refusals)
	assert_match "$want" 'max_send_sge is 5'
	diff <(echo "$want") <(reasons "$1")
}

silent_by_default() {
	mark_log
	provoke "$(rdmadev 1)" refusals
	assert_eq "$(reasons 1)" '' reasons
}

# Between adapters 1 and 2, on iWARP.
write_latency() {
	next_port
	spawn 2 ib_write_lat -d "$(rdmadev 2)" -R -F -n 5 -p "$port" "$@"
	wait_cm_listen 2 "$port"
	on 1 ib_write_lat -d "$(rdmadev 1)" -R -F -n 5 -p "$port" "$@" "$(addr 2)"
}

perftest_inline() {
	explain_refusals
	assert_fails write_latency
	assert_match "$(reasons 1; reasons 2)" 'max_inline_data is 220; the range is 0 to 128'
	write_latency -I 128
}

read -ra kinds <<<"$QEDR_ADAPTERS"
for end in 1 "${#kinds[@]}"; do
	check "adapter $end, ${kinds[end - 1]}: each refusal says why" each_is_explained "$end"
done
check "refusals are silent until dynamic debug is on" silent_by_default
! is_iwarp || check "perftest's inline size is refused with the limit, and -I 128 works" perftest_inline
finish
