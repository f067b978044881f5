#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# RoCE between two adapters on a switch that speaks DCBX.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

stat_exceeds() {
	(($(model_stat "$1" "$2") > $3))
}

stat_is() {
	(($(model_stat "$1" "$2") == $3))
}

# offer PRIORITY: for RoCE and PFC on both ports, until firmware has it.
offer() {
	local end before

	for end in 1 2; do
		before=$(model_stat "$end" dcb_updates)
		model dcbx "$end" ieee pfc=$((1 << $1)) roce="$1"
		wait_for 30 stat_exceeds "$end" dcb_updates "$before"
	done
}

pfc_is_on() {
	[[ $(dcb pfc show dev eth1) == *" $1:on"* ]]
}

pfc_is_off() {
	! pfc_is_on "$1"
}

dcb_shows_the_offer() {
	assert_fails pfc_is_on 3
	assert_eq "$(model_stat 1 dpm_off)" 0 "DPM off before DCBX"
	offer 3
	pfc_is_on 3
	assert_fails pfc_is_on 2
}

# marked VLAN PRIORITY: data and QP 1's packets, from both ends.
marked() {
	local end kind

	for end in 1 2; do
		for kind in cm data; do
			assert_eq "$(values vlan "kind=$kind src=$(mac "$end")")" "$1" "VLAN of $kind"
			assert_eq "$(values priority "kind=$kind src=$(mac "$end")")" "$2" "priority of $kind"
		done
	done
}

without_a_vlan() {
	offer 5
	capture rping_between 1 2
	marked 0 5
}

# The manual's recipe, while the switch would have RoCE on another priority.
on_a_vlan() {
	local end

	for end in 1 2; do
		on "$end" tc qdisc add dev "$(netdev "$end")" root mqprio num_tc 4 map 0 0 3 0 hw 1
		defer on "$end" tc qdisc delete dev "$(netdev "$end")" root
		add_vlan "$end" 100
		wait_gid "$end" "c633:640$end"
	done
	offer 5
	capture run_ucmatose 1 2 198.51.100.2 -t 104
	# The stock driver gives firmware no priority.
	if is_stock; then marked 100 0; else marked 100 3; fi

	defer model set dcb-priority sender
	model set dcb-priority negotiated
	capture run_ucmatose 1 2 198.51.100.2 -t 104
	marked 100 5
}

traffic_goes_on() {
	wait_for 30 payload_reaches $(($(wire_payload) + 4096))
}

# rping verifies its data, and ends at the first error.
under_traffic() {
	local priority

	rping_server
	rping_client
	traffic_goes_on
	assert_eq "$(model_stat 1 dpm_off)" 0 "DPM off at first"
	for priority in 1 6 3; do
		offer "$priority"
		traffic_goes_on
	done
	wait_for 30 stat_is 1 dpm_off 1
	wait_for 30 stat_exceeds 1 dpm_demoted 0
	kill "$CLIENT" "$SERVER"
}

# qed counts a QP until firmware has released its ids, which no counter shows.
dpm_is_back() {
	offer 3
	stat_is 1 dpm_off 0
}

dpm_returns() {
	wait_for 30 stat_is 1 qps 0
	wait_for 30 dpm_is_back
	rping_between 1 2
}

after_a_link_flap() {
	model link 1 down
	wait_for 30 pfc_is_off 3
	model link 1 up
	wait_for 30 pfc_is_on 3
	wait_port_active 1
	capture rping_between 1 2
	marked 0 3
}

check "dcb shows what the switch offers" dcb_shows_the_offer
check "a renegotiation turns DPM off under a live connection" under_traffic
check "DPM returns at a renegotiation without QPs" dpm_returns
check "the result returns with the link" after_a_link_flap
check "untagged RoCE gets the negotiated priority" without_a_vlan
check "RoCE on a VLAN has its sender's priority, or the negotiated one" on_a_vlan
finish
