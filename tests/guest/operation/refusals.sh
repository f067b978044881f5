#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A refused request names its attribute, value and limit through dynamic debug,
# or in libibverbs' log if it is our provider that refuses.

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

ask_too_much() {
	setpriv --bounding-set -ipc_lock provoke "$(rdmadev "$1")" refusals
}

each_is_explained() {
	local want
	local -x VERBS_LOG_LEVEL=1 VERBS_LOG_FILE=/tmp/verbs-$BASHPID.log

	explain_refusals
	want=$(ask_too_much "$1")
	assert_match "$want" 'max_send_sge is 5'
	# A provider may try a failed open again.
	diff <(echo "$want") <(sed -n 's/.*: refused: //p' "$VERBS_LOG_FILE"; reasons "$1" | uniq)
}

silent_by_default() {
	mark_log
	ask_too_much 1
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
if is_iwarp && [[ $QEDR_PROVIDER == stock ]]; then
	check "perftest's inline size is refused with the limit, and -I 128 works" perftest_inline
fi
finish
