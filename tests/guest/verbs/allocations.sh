# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Finds the driver's leaks on any kernel, through the selftests' module.

allocations=/sys/kernel/debug/qedr_allocations

watch_allocations() {
	local name size start first=-1 last=0

	[[ -e $allocations ]] || modprobe qedr_kverbs
	# The addresses are negative as numbers.
	while read -r name size _ _ _ start _; do
		[[ $name == @(qed|qedr) ]] || continue
		first=$((start < first ? start : first))
		last=$((!last || start + size > last ? start + size : last))
	done </proc/modules
	printf '%x %x\n' "$first" "$last" >"$allocations"
}

# Of qed's, only QPs and doorbell records are ours to free.
live_allocations() {
	grep -E '\[qedr]|^(qed_rdma_create_qp|qed_db_recovery_add)\+' "$allocations"
}

nothing_is_allocated() {
	! live_allocations >/dev/null
}

expect_allocations_freed() {
	wait_for 10 nothing_is_allocated || fail "not freed: $(live_allocations | sort | uniq -c)"
}
