# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Changes to an end's netdev.

mac() {
	on "$1" cat "/sys/class/net/$(netdev "$1")/address"
}

# set_mac END ADDRESS: and let the other adapters know.
set_mac() {
	local end

	on "$1" ip link set "$(netdev "$1")" address "$2"
	for end in $(seq "$(wc -w <<<"$QEDR_ADAPTERS")"); do
		on "$end" ip neighbour flush all
	done
}

# gid_is MAC: on iWARP, adapter 1's GID is its MAC address.
gid_is() {
	local gid

	read -r gid <"$(port_dir 1)/gids/0" && [[ ${gid//:/} == "${1//:/}"* ]]
} 2>/dev/null

has_gids() {
	(($(cat "$(port_dir "$1")"/gids/* | grep -c "$2\$") >= 2))
} 2>/dev/null

# wait_gid END TAIL: on RoCE, a work item of the RDMA core gives each new address
# its v1 and v2 GIDs.  Nothing can bind to the address before that.
wait_gid() {
	wait_for 30 has_gids "$@"
}

# set_mtu END MTU
set_mtu() {
	on "$1" ip link set "$(netdev "$1")" mtu "$2"
}

# add_vlan END ID: the netdev vlanID, with the address 198.51.100.END, until the case ends.
add_vlan() {
	on "$1" ip -batch - <<-END
		link add link $(netdev "$1") name vlan$2 up type vlan id $2
		address add 198.51.100.${1/peer/100}/24 dev vlan$2
	END
	defer on "$1" ip link delete "vlan$2"
}

# Adapter 1's address changes without a pause meanwhile.
reload_under_mac_changes() {
	local round

	while printf 'link set eth1 address 02:00:00:00:77:%02x\n' 1 2 | ip -batch -; do
		:
	done &
	for round in 1 2 3; do
		echo "reload $round"
		rmmod qedr
		modprobe qedr
	done
	kill $!
	wait $! || true
}
