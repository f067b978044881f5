#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: memory.sh STEP...
# The verbs that libqedr lacks, with our provider, on adapter 1.  A STEP is
#   offered             each provider has just what it should have on this driver
#   'qedr_NAME ARG...'  that selftest, none of whose cases may skip
#   'wire qedr_NAME ARG...'  the same, connected to adapter 2
#   own-lists           no re-registration gives firmware two MRs on one page list
#   unproven            load the driver with unproven=1, for the steps that follow
#   probes              qedr_probe tells each reading of windows from the other

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

is_soak && CHECK_TIMEOUT=3600 || CHECK_TIMEOUT=600

ours() {
	with-provider new "$1" -d "$(rdmadev 1)" -x -i "$GUEST_TESTS/selftest-inject" "${@:2}"
}

# offers PROVIDER VERB...
offers() {
	local want=${*:2}

	assert_match "$(with-provider "$1" qedr_memory -d "$(rdmadev 1)" optional_verbs)" \
		"offered:${want:+ $want}\\..*"$'\nok 1 '
}

offered() {
	local verbs=()

	if ! is_stock; then
		verbs=(rereg dmabuf import)
		[[ $QEDR_ADAPTERS == iwarp* ]] || verbs=(ah "${verbs[@]}")
		[[ $(</sys/module/qedr/parameters/unproven) == N ]] || verbs+=(window)
	fi
	check "our provider offers ${verbs[*]:-none of them}" offers new "${verbs[@]}"
	check "libqedr offers none of them" offers stock
}

in_full() {
	local output status=0

	watch_allocations
	output=$(ours "$@") || status=$?
	echo "$output"
	((status == 0)) || return "$status"
	[[ $output != *'# SKIP'* ]] || fail "a case was skipped"
	expect_baseline
	expect_allocations_freed
}

across() {
	crosses_wire 1000 in_full "$1" -p "$(rdmadev 2)" -n ns2 "${@:2}"
}

own_lists() {
	local trace=$QEDR_LOGS/rereg.trace

	model trace "$trace"
	defer model trace off
	in_full qedr_memory rereg_access rereg_translation rereg_pd rereg_gains_write_access
	model mark end
	assert_ge "$(grep -c '^ramrod register_mr .* pbl_base=' "$trace")" 12 "registrations"
	assert_eq "$(awk '
		function field(name) { return match($0, " " name "=[^ ]+") ? substr($0, RSTART, RLENGTH) : "" }
		/^ramrod deregister_mr / { delete user[list[field("itid")]] }
		/^ramrod register_mr / {
			pbl = list[field("itid")] = field("pbl_base")
			shared += pbl in user
			user[pbl]
		}
		END { print shared }' "$trace")" 0 "registrations on another MR's list"
}

load_unproven() {
	rmmod qedr
	modprobe qedr unproven=1
	adapters-up
}

# probe_finds SWITCH DEFAULT OTHER
probe_finds() {
	local value

	defer model set "$1" "$2"
	for value in "$2" "$3"; do
		model set "$1" "$value"
		assert_match "$(ours qedr_probe "${1//-/_}")" "observed $1=$value"$'\n'
	done
}

# The other probes must first find out how to bind.
probes_adapt() {
	local said

	defer model set bind-elements 3
	defer model set bind-key new
	model set bind-elements 2
	model set bind-key current
	said=$(in_full qedr_probe bind_elements bind_key window_scope parent_deregistration)
	assert_match "$said" 'bind-elements=2.*bind-key=current.*window-scope=qp.*tion=refused'
}

probes() {
	local entry name values count=0

	for entry in $(model switches); do
		name=${entry%=*}
		[[ $name == @(bind|window|parent)-* ]] || continue
		IFS='|' read -ra values <<<"${entry#*=}"
		check "qedr_probe finds $name=${values[1]}" probe_finds "$name" "${values[@]}"
		((++count))
	done
	check "the model has switches for windows" assert_ge "$count" 8 switches
	check "the probes work with the other form of bind" probes_adapt
}

# The tests use bad keys on purpose.
model set application-errors allowed >/dev/null
take_baseline 1
for step; do
	read -ra words <<<"$step"
	case ${words[0]} in
	offered | probes) "$step" ;;
	own-lists) check "each registration has a page list of its own" own_lists ;;
	unproven) check "the driver loads with unproven=1" load_unproven ;;
	wire) check_ktap "${words[*]:1} across the wire" across "${words[@]:1}" ;;
	*) check_ktap "$step" in_full "${words[@]}" ;;
	esac
done
finish
