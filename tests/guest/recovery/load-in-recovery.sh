#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Loading the driver while qede has no qed under it.  Needs two adapters of one protocol.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

# The stalled ramrod keeps qede between its old qed and its new one.
load_in_recovery() {
	local loader

	rmmod qedr
	mark_log
	model ramrod 1 pf_start stall ms=3000
	model recover 1
	await_log 'Ending qede_remove successfully'
	modprobe qedr &
	loader=$!
	await_log 'Recovery handling is done'
	ends_within 60 "$loader"
	wait_for 60 known_to_cm 1
	wait_port_active 1
	wait_port_active 2
	rping_between 1 2
}

check "a load during a recovery gives a working device" load_in_recovery
finish
