#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Runs the selftests that are safe beside other users of an adapter, probes the
# firmware behaviours that the driver can only assume, and writes one report.

usage() {
	echo "usage: ${0##*/} DEVICE [REPORT-FILE] [-- -p PEER-DEVICE [-n NETNS]]" >&2
	exit 2
}

die() {
	echo "${0##*/}: $*" >&2
	exit 2
}

section() {
	printf '\n== %s\n' "$*"
	"$@" 2>&1
}

describe() {
	section uname -srvm
	section modinfo -n qedr qed qede
	section grep -H . "$sys"/{fw_ver,hw_rev,hca_type,node_type} "$sys"/device/{vendor,device}
	section ibv_devinfo -v -d "$device"
}

run_tests() {
	local program

	for program in qedr_probe qedr_verbs qedr_memory qedr_input qedr_kernel qedr_cm \
		       qedr_walk; do
		echo "Running $program" >&3
		section "$program" -d "$device" "$@"
	done
}

[[ $1 && $1 != -* ]] || usage
device=$1
report=qedr-report-$device.txt
shift
if [[ $1 && $1 != -- ]]; then
	report=$1
	shift
fi
[[ $# == 0 || $1 == -- ]] || usage
shift

sys=/sys/class/infiniband/$device
PATH=$(dirname "$0"):$PATH
[[ -d $sys ]] || die "no RDMA device '$device': see 'rdma link'"
# The driver that this one replaces can crash or hang on these tests.
[[ -e $sys/ports/1/hw_counters/held_back_bytes ]] ||
	die "$device is not run by the qedr that these tests came with"
[[ $(<"$sys/ports/1/state") == *ACTIVE ]] || die "the port of $device is down"
type qedr_probe >/dev/null 2>&1 || die "the test programs are not built"
: >"$report" || exit 2

log_lines=$(dmesg 2>/dev/null | wc -l)
{
	describe
	run_tests "$@"
	section grep -r . "$sys/ports/1/hw_counters" | sed 's|^/.*/||'
	printf '\n== kernel log\n'
	dmesg 2>&1 | tail -n "+$((log_lines + 1))"
} 3>&1 >"$report"

failed=$(grep -c '^not ok' "$report")
skipped=$(grep -c '^ok .*# SKIP' "$report")
grep -E '^(# observed|not ok)' "$report"
echo "$(($(grep -c '^ok' "$report") - skipped)) passed, $failed failed, $skipped skipped"
echo "The report is $report. It shows the adapter's GUIDs and addresses."
((failed == 0))
