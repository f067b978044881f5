# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Failed allocations at a chosen place, on the debug kernel.

# failing_under FUNCTION COUNT CMD...: up to COUNT allocations that CMD makes under FUNCTION fail.
failing_under() {
	local failslab=/sys/kernel/debug/failslab start end

	read -r start end < <(sort /proc/kallsyms |
		awk -v name="$1" 'found { print found, $1; exit } $3 == name { found = $1 }')
	echo "0x$start" >"$failslab/require-start"
	echo "0x$end" >"$failslab/require-end"
	echo N >"$failslab/ignore-gfp-wait"
	echo 0 >"$failslab/verbose"
	echo "$2" >"$failslab/times"
	echo 100 >"$failslab/probability"
	"${@:3}"
	echo 0 >"$failslab/probability"
	assert_le "$(<"$failslab/times")" $(($2 - 1)) "failures left to inject"
}
