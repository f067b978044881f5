#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: released.sh [CHECKOUT]
# What tests/released lists for make and the scripts is still there.
# shellcheck source=tests/ktap.sh
. "$(dirname "$0")/../ktap.sh"

lists=$(realpath "$(dirname "$0")/../released")
top=$(realpath "${1:-$lists/../..}")

listed() {
	grep -v '^#' "$lists/$1"
}

make_targets() {
	local target variables variable said

	while read -r target variables; do
		for variable in ${variables:-NONE}; do
			# "modules" runs a second make even so, which finds no such KDIR.
			said=$(env -u MAKEFLAGS make -n -C "$top" "$target" "$variable=/no/such" 2>&1) || true
			assert_fails grep -E 'No rule|Nothing to be done' <<<"$said"
			[[ $variable == NONE ]] || assert_match "$said" /no/such "$target with $variable"
		done
	done < <(listed make)
}

# Options are parsed in order, so one that is refused never lets --help answer.
script_options() {
	local words folder

	folder=$(mktemp -d)
	defer rm -r "$folder"
	cd "$folder" || return
	mkdir -p kernel/arch/x86/boot
	touch kernel/{arch/x86/boot/bzImage,Module.symvers}
	while read -ra words; do
		test -x "$top/scripts/${words[0]}" || fail "there is no scripts/${words[0]}"
		((${#words[@]} == 1)) ||
			assert_match "$("$top/scripts/${words[0]}" "${words[@]:1}" --help)" ^Usage "${words[*]}"
	done < <(listed scripts)
}

# jobs_of SUITE [NAME]
jobs_of() {
	listed selections | awk -v suite="$1" -v name="${2-}" \
		'$1 == suite && (name == "" || $2 == name) { print $3 }' | sort -u
}

# selects SUITE: jobs that are newer than the list may be anywhere.
selects() {
	local name known

	known=$(jobs_of "$1")
	for name in $(listed selections | awk -v suite="$1" '$1 == suite { print $2 }' | sort -u); do
		assert_eq "$("$top/scripts/run-tests" --list "$1" "$name" | grep -xF "$known" | sort | xargs)" \
			"$(jobs_of "$1" "$name" | xargs)" "the jobs of ONLY=$name"
	done
	# shellcheck disable=SC2086
	assert_eq "$("$top/scripts/run-tests" --list "$1" $known | grep -xF "$known" | sort)" "$known" \
		"jobs by their own names"
}

check "make has its targets and variables" make_targets
check "the scripts take their options" script_options
for suite in test soak bench; do
	check "make $suite ONLY= selects what it did" selects $suite
done
finish
