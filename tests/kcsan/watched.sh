#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: watched.sh FUNCTION...
# No report means something only where KCSAN has looked: fail unless it has in each FUNCTION.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../guest/lib.sh"

list=$QEDR_LOGS/watched

has_looked() {
	local asked places possible function

	# The places have names only while the driver is loaded, and the storm unloads it.
	modprobe qedr
	cat /sys/kernel/debug/kcsan_focus >"$list"
	read -r asked places < <(awk '{ sum += $NF } END { print sum + 0, NR }' "$list")
	possible=$(readelf -rW /run/qedr.ko | grep -c focus_tsan_)
	note "$asked watchpoints at $places of the driver's $possible plain accesses"

	[[ $(</sys/kernel/debug/kcsan) =~ enabled:\ 1.*setup_watchpoints:\ ([0-9]+) ]] ||
		fail "KCSAN is off"
	# It sets none inside data_race(), nor for a size that it cannot encode.
	assert_ge "${BASH_REMATCH[1]}" $((asked * 9 / 10)) "watchpoints that KCSAN set"
	for function; do
		grep -q "^${function}[ .]" "$list" || fail "$function was never watched"
	done
}

check "KCSAN has looked" has_looked "$@"
finish
