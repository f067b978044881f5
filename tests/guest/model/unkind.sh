#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The stock driver and stock qed meet each kind of the model's unkind profile.
# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

# pings_under KIND COUNTER...: each of the counters must grow.
pings_under() {
	local key
	local -A before

	for key in "${@:2}"; do
		before[$key]=$(model_stat 1 "$key")
	done
	defer model unkind 1 off
	model unkind 1 only="$1"
	rping_between 1 2
	for key in "${@:2}"; do
		assert_ge "$(model_stat 1 "$key")" $((before[$key] + 1)) "$key"
	done
}

# qed's retry names TID 0, so the MR stays for good.
strands_an_mr() {
	local mrs

	mrs=$(model_stat 1 mrs)
	model expect rdma-objects-left
	pings_under drain unkind_drain nig_drains blind_retries
	assert_ge "$(model_stat 1 mrs)" $((mrs + 1)) "live MRs"
}

check "a burst of stalls ends" pings_under stalls unkind_stalls
check "qed's NIG drain frees a stuck command" pings_under stuck unkind_stuck nig_drains
check "CIDs come back late" pings_under late-cid unkind_late_cid
if [[ $QEDR_ADAPTERS == iwarp* ]]; then
	check "a connection's events come late" pings_under late-events unkind_late_events
	check "rping waits for a slow close" pings_under slow-close unkind_slow_close
fi
check "flushes come late" pings_under slow-flush unkind_slow_flush
check "a drain request strands an MR" strands_an_mr
finish
