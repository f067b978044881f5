# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The driver's counters, and what the adapters and the kernel hold by their own count.

# shellcheck source=tests/guest/pinned.sh
. "$GUEST_TESTS/pinned.sh"

# counter END NAME: a file of hw_counters, or with a slash any of the port's.
counter() {
	local name=$2 value

	[[ $name == */* ]] || name=hw_counters/$name
	read -r value <"$(port_dir "$1")/$name" && echo "$value"
}

counter_is() {
	[[ $(counter "$1" "$2") == "$3" ]]
}

counter_exceeds() {
	(($(counter "$1" "$2") > $3))
}

holdings() {
	local end

	for end in "${baseline_ends[@]}"; do
		printf '%s objects on %s, ' "$(model_stat "$end" qps cqs srqs mrs)" "$end"
	done
	echo "$(pinned_pages) pinned pages"
}

# take_baseline END...
take_baseline() {
	baseline_ends=("$@")
	baseline=$(holdings)
}

holds_as_at_first() {
	[[ $(holdings) == "$baseline" ]]
}

expect_baseline() {
	wait_for 30 holds_as_at_first || fail "left: $(holdings); at first: $baseline"
}
