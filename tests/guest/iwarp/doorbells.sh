#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Doorbell recovery rings only live queues, after kernel QPs with an SRQ have gone.
# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

MESSAGES=5
MESSAGE_BYTES=60000

recoveries() {
	dmesg | grep -c 'Executing doorbell recovery' || true
}

recovered_since() {
	(($(recoveries) > $1))
}

overflow_after_srq_qps() {
	local stray recovered

	crosslink_up 2
	defer crosslink_down
	nvmeof_target_up "$FAR_ADDR" use_srq=1
	defer nvmeof_target_down
	nvmeof_connect "$NEAR_ADDR" "$FAR_ADDR" --nr-io-queues 1
	nvmeof_disconnect
	wait_for 60 adapter_is_idle 2

	stray=$(model_stat 2 stray_doorbells) recovered=$(recoveries)
	model doorbell-overflow 2
	wait_for 30 recovered_since "$recovered"
	# Both adapters are now in the namespace of end 1.
	rping_between 1 1 "$FAR_ADDR" -I "$NEAR_ADDR"
	assert_eq "$(model_stat 2 stray_doorbells)" "$stray" "doorbells for queues that are gone"
}

check "doorbell overflow after QPs with an SRQ" overflow_after_srq_qps
finish
