#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The driver heeds what an owner sets: its parameters, irqaffinity=0, a memory
# cgroup and each end's MTU.  Needs two RoCE adapters, two CPUs and the selftests.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

# passes PROGRAM CASE [OPTION...]: that selftest runs and is not skipped.  Sets "output".
passes() {
	output=$("$1" -d "$(rdmadev 1)" -x "${@:3}" "$2") || fail "$output"
	[[ $output =~ $'\n'"ok 1 qedr.$2"($|$'\n') ]] || fail "not run: $output"
}

interrupts_stay_put() {
	local handler hints=()

	for handler in /proc/irq/*/qedr*@pci:*; do
		assert_eq "$(<"${handler%/*}/smp_affinity_list")" 0 "the CPUs of $handler"
		hints+=("$(<"${handler%/*}/affinity_hint")")
	done
	assert_match "${hints[*]}" 2 "the hints"
}

page_lists_are_charged() {
	mountpoint -q /sys/fs/cgroup || mount -t cgroup2 none /sys/fs/cgroup
	echo +memory >/sys/fs/cgroup/cgroup.subtree_control
	mkdir -p /sys/fs/cgroup/user
	echo "$BASHPID" >/sys/fs/cgroup/user/cgroup.procs
	passes qedr_input limit_memory_cgroup
}

# srqs_advertised NUMBER
srqs_advertised() {
	passes qedr_verbs srq_beyond_the_advertised
	assert_match "$output" "max_srq is $1"$'\n'
	dmesg | grep "$(rdmadev 1): $(($1 + 1)) SRQs in use; with more than 32, "
}

jumbo_meets_standard() {
	local jumbo standard

	jumbo=$(counter 1 path_mtu_clamps) standard=$(counter 2 path_mtu_clamps)
	defer set_mtu 1 1500
	set_mtu 1 4192
	wait_port_active 1
	rping_between 1 2
	dmesg | grep -E "$(rdmadev 2): QP [0-9]+, peer ::ffff:$(addr 1): path MTU 4096 .* 1024$"
	wait_for 30 counter_is 2 path_mtu_clamps $((standard + 1))
	assert_eq "$(counter 1 path_mtu_clamps)" "$jumbo" "clamps at the end with jumbo frames"
}

# qp1_sends_from LOWEST HIGHEST
qp1_sends_from() {
	capture rping_between 1 2
	assert_ge "$(values sport kind=cm)" "$1" "the source port"
	assert_le "$(values sport kind=cm)" "$2" "the source port"
}

reload_with() {
	rmmod qedr
	modprobe qedr "$@"
	adapters-up
}

probe_tells_loss_from_delivery() {
	local probe=(qedr_probe qp1_source_port -p "$(rdmadev 2)" -n ns2)

	ip neighbour replace "$(addr 2)" dev eth1 lladdr "$(mac 2)" nud permanent
	passes "${probe[@]}"
	assert_match "$output" 'observed qp1-source-port=delivered'
	defer model wire loss=0
	model wire loss=1
	passes "${probe[@]}"
	assert_match "$output" 'observed qp1-source-port=lost'
}

check "interrupts stay on the CPU that irqaffinity= names" interrupts_stay_put
check "a user's page lists are charged to the memory cgroup" page_lists_are_charged
check "32 SRQs are advertised, and more granted with one warning" srqs_advertised 32
check "QP1 sends from UDP port 0" qp1_sends_from 0 0
check "a path MTU that the port cannot carry is logged and counted" jumbo_meets_standard
check "the driver loads with both parameters" reload_with max_srq=40 unproven=1
check "max_srq overrides the number of SRQs" srqs_advertised 40
check "unproven: QP1 sends from the flow's UDP port" qp1_sends_from 49152 65535
check "unproven: the probe tells whether such a packet arrives" probe_tells_loss_from_delivery
finish
