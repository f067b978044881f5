#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# qed leaves iWARP half started when firmware does not answer.  Needs two iWARP adapters.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

reload_after_failed_start() {
	devlink health set "pci/$(pcidev 1)" reporter fw_fatal auto_recover false auto_dump false
	rmmod qedr
	model ramrod 1 func_init drop
	mark_log
	modprobe qedr
	assert_eq "$(logged_times 'RDMA command start timed out')" 1 "time-outs"

	for _ in 1 2; do
		rmmod qedr
		modprobe qedr
	done
	assert_eq "$(logged_times 'cannot start RDMA: an earlier start failed')" 2 "refusals"
	assert_fails rdmadev 1
	rdmadev 2

	# An unbind would send commands, and qed crashes when the first completes.
	devlink health recover "pci/$(pcidev 1)" reporter fw_fatal
	await_log 'Recovery handling is done'
	reload_driver
	rping_between 2 1
}

CHECK_TIMEOUT=300
watch_unloads
check "after a start that timed out, a reload is refused until a recovery" reload_after_failed_start
finish
