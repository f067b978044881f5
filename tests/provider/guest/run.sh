#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: run.sh new|stock all|quick|CASE...
# Runs cases with that provider on each pair of adapters.  The quick ones pass with
# either provider on either driver.

# shellcheck source=tests/provider/guest/lib.sh
. "$(dirname "$0")/lib.sh"

CHECK_TIMEOUT=900
provider=$1

case $2 in
all) selection=('*') ;;
quick) selection=('*_bursts' cq_doorbells_are_whole 'fork_*' flush_connected) ;;
*) selection=("${@:2}") ;;
esac

# libqedr's threads share a DPM slot, but no quick case has threads.
model set dpm-misuse violation >/dev/null
defer model set dpm-misuse counted
for end in "${ends[@]}"; do
	spared=()
	# These are slow, and the provider does the same for them on both protocols.
	if [[ $2 == all && $(protocol_of "$end") == iwarp ]] && ! is_soak; then
		spared=('^threads_*' '^two_pollers_*' '^qps_come_*' '^cq_holds_*' '^corrupt_cqes'
			'^polling_*' '^extended_threads')
	fi
	check_ktap "$provider provider, $QEDR_DRIVER driver, $(protocol_of "$end"): ${*:2}" \
		cases "$provider" "$end" "${selection[@]}" "${spared[@]}"
done
finish
