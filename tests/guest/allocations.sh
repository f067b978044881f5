# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Finds the driver's leaks on any kernel, through the selftests' module.

allocations=/sys/kernel/debug/qedr_allocations
leak_count=/sys/kernel/debug/qedr_leaks/count

# watch_allocations [qedr]: afresh, those of qed and qedr, or of qedr alone.
watch_allocations() {
	local name size start first=-1 last=0

	[[ -e $allocations ]] || modprobe qedr_kverbs
	# The addresses are negative as numbers.
	while read -r name size _ _ _ start _; do
		[[ $name == qedr || $name == "${1:-qed}" ]] || continue
		first=$((start < first ? start : first))
		last=$((!last || start + size > last ? start + size : last))
	done </proc/modules
	printf '%x %x\n' "$first" "$last" >"$allocations"
}

# From now on a case fails if qedr unloads in it and leaves something behind.
watch_unloads() {
	is_stock || [[ -z $QEDR_SELFTESTS ]] || watch_allocations qedr || fail "cannot watch for leaks"
}

# The driver says so when it leaves memory to firmware, which excuses one unload.
expect_no_leaks() {
	local count

	[[ -e $leak_count ]] && read -r count <"$leak_count" && ((count)) || return 0
	echo 0 >"$leak_count"
	dmesg | awk '
		/\] test: / { leaks = "" }
		/firmware did not stop RDMA|cannot stop QP1/ { excused = 1 }
		/qedr_leaks: taken/ && !excused { leaks = leaks "\n" $0 }
		/qedr_leaks: .* in all/ { excused = 0 }
		END { if (leaks) { print "FAIL: an unload left these behind:" leaks; exit 1 } }'
}

# Of qed's, only QPs, doorbell records and listeners are ours to free.
live_allocations() {
	grep -E '\[qedr]|^qed_(rdma_create_qp|db_recovery_add|iwarp_create_listen)\+' "$allocations"
}

nothing_is_allocated() {
	! live_allocations >/dev/null
}

expect_allocations_freed() {
	wait_for 10 nothing_is_allocated || fail "not freed: $(live_allocations | sort | uniq -c)"
}
