#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# recipes-network.sh pfc|services|bond...: those recipes of docs/recipes.md, on RoCE.
# The machine has adapters 1 and 3, and adapter 2 is another host.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/guest/operation/machine.sh
. "$(dirname "$0")/machine.sh"

CHECK_TIMEOUT=400

# Nothing that was set on the ports or their RDMA devices outlasts this.
power_on() {
	local adapter

	for adapter in 1 3; do
		unbind "$adapter"
		pcidev "$adapter" >/sys/bus/pci/drivers/qede/bind
		wait_for 60 known_to_cm "$adapter"
	done
	boot_machine
	wait_for 60 test -e /sys/class/net/enp1s0 -a -e /sys/class/infiniband/rocep1s0
	wait_for 60 test -e /sys/class/net/enp3s0 -a -e /sys/class/infiniband/rocep3s0
}

first_boot() {
	ip netns delete ns3
	install_machine
	power_on
}

# packets_have MARKINGS: all that adapter 1 sends for a new connection.
packets_have() {
	local kind ours

	ours="src=$(</sys/class/net/enp1s0/address)"
	next_port
	port_is_active 1 && has_gids 1 c633:6401 && (
		capture rping_between 1 2 198.51.100.2
		for kind in cm data; do
			assert_eq "$(values vlan "$kind $ours") $(values priority "$kind $ours") $(
				values tclass "$kind $ours")" "$1" "VLAN, priority and ToS of $kind"
		done
	)
}

# Nothing but the wire shows the map that is in force, or that the service has run.
marked_after() {
	"$@"
	wait_for 120 packets_have '100 3 104'
}

lost_without_the_service() {
	in_machine systemctl stop roce-priority
	defer in_machine systemctl start roce-priority
	"$@"
	wait_for 120 packets_have '100 0 104'
}

set_up_pfc() {
	on 2 ip link add link eth2 name vlan100 up type vlan id 100
	on 2 ip address add 198.51.100.2/24 dev vlan100
	wait_gid 2 c633:6402
	recipe 'Priority flow control' 1
	recipe 'Priority flow control' 2
}

bounce_link() {
	ip link set enp1s0 down
	ip link set enp1s0 up
}

replug() {
	model link 1 down
	wait_for 60 port_is_down 1
	model link 1 up
}

reload_qedr() {
	rmmod qedr
	modprobe qedr
	in_machine udevadm settle
	wait_gid 2 c633:6402
}

reboot_machine() {
	stop_machine
	power_on
}

with_an_address() {
	ip address add 192.0.2.1/24 dev enp1s0
	defer ip address flush dev enp1s0
	ip link set enp1s0 up
	wait_port_active 1
	wait_gid 1 c000:0201
	"$@"
}

status() {
	local text

	cp "$(type -P qedr-status)" /usr/sbin
	text=$(recipe 'Checking the ports' 1)
	assert_match "$text" "$(pcidev 1) +enp1s0 +rocep1s0"
}

container() {
	local files answers

	mkdir -p /var/lib/containers
	mount -t tmpfs containers /var/lib/containers
	mapfile -t files < <(ldd /usr/bin/rping "$QEDR_LIBQEDR" | grep -oE '/[^ :]+' | sort -u)
	tar -ch "${files[@]}" /usr/lib/*/libgcc_s.so.1 /etc/libibverbs.d/qedr.driver |
		podman import - localhost/rdma-tools

	spawn 2 rping -s -a 192.0.2.2 -C 3 -V
	wait_cm_listen 2 7174
	answers=$(crosses_wire 384 bash -exc "$(block 'A container' 1)")
	assert_eq "$(grep -c '^ping data' <<<"$answers")" 3 "pings answered"
}

prometheus() {
	local metrics adapter

	metrics=$(recipe Prometheus 1)
	for adapter in 1 2 3; do
		assert_match "$metrics" "node_infiniband_info\\{[^}]*device=\"rocep${adapter}s0\""
	done
}

# Set "active" to the adapter that has the bond's address, if that is not $1.
bond_has_left() {
	[[ $(cat /sys/class/net/bond0/bonding/active_slave) =~ enp([13])s0 ]] || return
	active=${BASH_REMATCH[1]}
	((active != $1)) && has_gids "$active" c000:0201 && ! has_gids $((4 - active)) c000:0201
}

# Through the active adapter: out, and in to the listener on port 7174.
both_ways() {
	local before

	before=$(counter "$active" qp1_rx_pkts)
	rping_between 1 2
	crosses_wire 384 on 2 rping -c -a 192.0.2.1 -C 3 -V
	assert_ge "$(counter "$active" qp1_rx_pkts)" $((before + 3)) "packets for adapter $active"
}

bond() {
	local active first

	recipe 'An active-backup bond' 1
	wait_for 120 bond_has_left 0
	wait_port_active 1
	wait_port_active 3
	rping -s -P -a 0.0.0.0 -C 3 -V &
	wait_cm_listen 1 7174
	both_ways

	first=$active
	model link "$first" down
	wait_for 120 bond_has_left "$first"
	both_ways
}

check "systemd starts, and udev names the ports" first_boot
for group; do
	case $group in
	services)
		check "qedr-status shows udev's names" status
		check "a container" with_an_address container
		check "the node exporter" prometheus ;;
	bond)
		check "a bond makes and takes connections, also after a fail-over" bond ;;
	pfc)
		check "PFC: packets are marked" marked_after set_up_pfc
		check "PFC: after a link bounce" marked_after bounce_link
		check "PFC: without the service, a link bounce loses the priority" \
			lost_without_the_service bounce_link
		check "PFC: after the cable was out" marked_after replug
		check "PFC: after ethtool -L" marked_after ethtool -L enp1s0 combined 2
		check "PFC: after a reload of qedr" marked_after reload_qedr
		check "PFC: after a reboot" marked_after reboot_machine ;;
	*) fail "no such group: $group" ;;
	esac
done
save_journal
finish
