#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# RoCE between two adapters on a switch that speaks DCBX.  The guest needs both providers.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

MANUAL=$GUEST_TESTS/../../Documentation/infiniband/qedr.rst

stat_exceeds() {
	(($(model_stat "$1" "$2") > $3))
}

stat_is() {
	(($(model_stat "$1" "$2") == $3))
}

# negotiate WORD...: the switch offers that on both ports, until firmware has it.
negotiate() {
	local end before

	for end in 1 2; do
		before=$(model_stat "$end" dcb_updates)
		model dcbx "$end" "$@"
		wait_for 30 stat_exceeds "$end" dcb_updates "$before"
	done
}

# offer PRIORITY [ieee|cee]: for RoCE and PFC.
offer() {
	negotiate "${2:-ieee}" pfc=$((1 << $1)) roce="$1"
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

# marked_by END KIND VLAN PRIORITY
marked_by() {
	local from

	from="kind=$2 src=$(mac "$1")"
	assert_eq "$(values vlan "$from")" "$3" "VLAN of $2 from $1"
	assert_eq "$(values priority "$from")" "$4" "priority of $2 from $1"
}

# marked VLAN PRIORITY: data and QP 1's packets, from both ends.
marked() {
	local end

	for end in 1 2; do
		marked_by "$end" cm "$@"
		marked_by "$end" data "$@"
	done
}

# without_a_vlan PRIORITY ieee|cee
without_a_vlan() {
	offer "$@"
	capture rping_between 1 2
	marked 0 "$1"
}

# The manual's commands as they stand, with this guest's names.
follow_the_manual() {
	local commands

	commands=$(sed -n '/^  ip link add link enp1s0 name roce /,/^$/p' "$MANUAL" |
		sed "s/rocep1s0/$(rdmadev 1)/; s/enp1s0/eth1/")
	defer ip link delete roce
	defer tc qdisc delete dev eth1 root
	defer set_default_tos 0
	bash -exc "$commands"
}

set_default_tos() {
	local folder

	folder=/sys/kernel/config/rdma_cm/$(rdmadev 1)
	echo "$1" >"$folder/ports/1/default_roce_tos"
	rmdir "$folder"
}

# The switch has PFC on the manual's priority, and says nothing of RoCE.
the_manuals_recipe() {
	local priority=3

	follow_the_manual
	add_vlan 2 100
	wait_gid 1 c633:6401
	wait_gid 2 c633:6402
	offer 5
	assert_fails pfc_is_on 3
	negotiate ieee pfc=$((1 << 3))
	wait_for 30 pfc_is_on 3
	assert_fails pfc_is_on 5

	capture rping_between 1 2 198.51.100.2
	# The stock driver gives firmware no priority, and QP 1 no ToS.
	if is_stock; then priority=0; else assert_eq "$(values tclass "cm src=$(mac 1)")" 104; fi
	marked_by 1 cm 100 "$priority"
	marked_by 1 data 100 "$priority"
	assert_eq "$(values tclass "data src=$(mac 1)")" 104 "ToS of data"
}

# Both ends choose priority 3, while the switch would have RoCE on another priority.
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

# rping_with PROVIDER: it runs until it is killed, or finds an error.  Sets SERVER and CLIENT.
rping_with() {
	local options process

	next_port
	may_die_under_traffic
	options=(-a "$(addr 2)" -p "$port" -S 64 -V)
	spawn 2 nice -n 19 with-provider "$1" rping -s "${options[@]}"
	SERVER=$!
	wait_cm_listen 2 "$port"
	spawn 1 nice -n 19 with-provider "$1" rping -c "${options[@]}"
	CLIENT=$!
	traffic_goes_on
	for process in "$SERVER" "$CLIENT"; do
		assert_eq "$(provider-of "$process")" "$(provider-of "$QEDR_LIBRARIES/$1"/*)" provider
	done
}

# dpm_is END off|on: the program's bursts are only doorbells, or firmware takes them.
dpm_is() {
	local taken demoted off=1

	[[ $2 == off ]] || off=0
	wait_for 30 stat_is "$1" dpm_off "$off"
	taken=$(model_stat "$1" dpm_enhanced dpm_legacy)
	demoted=$(model_stat "$1" dpm_demoted)
	traffic_goes_on
	taken=$(($(model_stat "$1" dpm_enhanced dpm_legacy) - taken))
	demoted=$(($(model_stat "$1" dpm_demoted) - demoted))
	if [[ $2 == on ]]; then
		assert_ge "$taken" 1 "bursts taken by $1"
		assert_eq "$demoted" 0 "bursts demoted by $1"
	else
		assert_eq "$taken" 0 "bursts taken by $1"
		assert_ge "$demoted" 1 "bursts demoted by $1"
	fi
}

# qed counts a QP until firmware has released its ids, which no counter shows.
dpm_is_back() {
	offer 3
	stat_is 1 dpm_off 0 && stat_is 2 dpm_off 0
}

# under_traffic PROVIDER
under_traffic() {
	local priority end

	wait_for 30 dpm_is_back
	rping_with "$1"
	dpm_is 1 on
	for priority in 6 3; do
		offer "$priority"
		# Let what was marked before leave the wire.
		traffic_goes_on
		capture traffic_goes_on
		marked_by 1 data 0 "$priority"
		marked_by 2 data 0 "$priority"
	done
	for end in 1 2; do
		dpm_is "$end" off
	done
	kill "$CLIENT" "$SERVER"
}

# qed tells a driver nothing of it, so a new context is offered DPM all the same.
while_dpm_is_off() {
	rping_with "$1"
	dpm_is 1 off
	kill "$CLIENT" "$SERVER"
}

dpm_returns() {
	wait_for 30 dpm_is_back
	rping_with stock
	dpm_is 1 on
	kill "$CLIENT" "$SERVER"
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
for provider in stock new; do
	check "$provider provider: a renegotiation moves a live connection, and turns DPM off" \
		under_traffic $provider
	check "$provider provider: a context that opens then works too" while_dpm_is_off $provider
done
check "DPM returns at a renegotiation without QPs" dpm_returns
check "the result returns with the link" after_a_link_flap
check "untagged RoCE gets the negotiated priority" without_a_vlan 5 ieee
check "likewise from a switch that speaks CEE" without_a_vlan 4 cee
check "the manual's PFC recipe" the_manuals_recipe
check "RoCE on a VLAN has its sender's priority, or the negotiated one" on_a_vlan
finish
