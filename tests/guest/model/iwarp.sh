#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The model's iWARP under the stock driver, against siw: neither end is ours.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

CHECK_TIMEOUT=60
port=7000

no_connections() {
	[[ $(model iwarp 1 status) == *"qps=0 connections=0 "*" held=0" ]]
}

# with_siw ROLE OUR_ADDRESS PEER_ADDRESS BYTES MESSAGES, where ROLE is siw's.
with_siw() {
	local MESSAGE_BYTES=$4 MESSAGES=$5

	if [[ $1 == client ]]; then
		rping_between peer 1 "$2"
	else
		expect_lockdep_in_siw
		rping_between 1 peer "$3"
	fi
	wait_for 30 no_connections
}

over_ipv4() {
	with_siw "$1" "$(addr 1)" "$(addr peer)" 20001 2
}

over_ipv6() {
	with_siw "$1" "$(addr6 1)" "$(addr6 peer)" 3000 2
}

over_vlan() {
	add_vlan 1 5
	add_vlan peer 5
	on peer rdma link add siw5 type siw netdev vlan5
	with_siw "$1" 198.51.100.1 198.51.100.100 3000 2
}

with_loss() {
	local before

	# tshark is not asked about ports from 7100 up.
	port=$((port + 100))
	before=$(model_stat wire lost)
	model wire loss=0.01 reorder=0.01 seed=1
	defer model wire loss=0 reorder=0
	with_siw "$1" "$(addr 1)" "$(addr peer)" 60000 4
	assert_ge "$(model_stat wire lost)" $((before + 1)) "frames lost"
}

# Nobody listens, so each host's own TCP answers; ours gets the SYN back from qed.
refused() {
	assert_match "$(rping -c -a "$(addr peer)" -p "$port" 2>&1)" REJECTED
	assert_match "$(on peer bash -c ": </dev/tcp/$(addr 1)/$port" 2>&1)" refused
	wait_for 30 no_connections
}

paths=(over_ipv4 with_loss)
! is_soak || paths+=(over_ipv6 over_vlan)

check "connections without a listener are refused" refused
# The report about siw as the server ends lockdep's work, so that role comes last.
for role in client server; do
	for path in "${paths[@]}"; do
		port=$((port + 1))
		check "rping ${path/_/ }, siw as the $role" "$path" $role
	done
done
check "the driver unloads with every CID returned" rmmod qedr
finish
