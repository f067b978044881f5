# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Both ends of the wire in the initial network namespace.
#
# NVMe-oF and iSER make their connections in that namespace only, where a second
# local address would mean loopback.  So each end's address is routed out of the
# other end's port, ahead of the table of local addresses.  IPv4 only.

NEAR_ADDR=192.0.2.1
NEAR_NETDEV=eth1

# crosslink_up 2|rxe|siw: bring adapter 2 or the peer over.  Sets FAR_ADDR.
crosslink_up() {
	FAR_KIND=$1
	case $FAR_KIND in
	2)	FAR_NETDEV=eth2 FAR_NETNS=ns2 FAR_HOST=2 ;;
	*)	FAR_NETDEV=peer0 FAR_NETNS=peer FAR_HOST=100
		ip netns exec peer rdma link delete "${FAR_KIND}0" || return ;;
	esac
	FAR_ADDR=192.0.2.$FAR_HOST

	ip -n "$FAR_NETNS" link set "$FAR_NETDEV" netns 1 || return
	ip -batch - <<-END || return
		address add $FAR_ADDR/24 dev $FAR_NETDEV
		link set $FAR_NETDEV up
		rule add pref 10 iif $NEAR_NETDEV lookup local
		rule add pref 11 iif $FAR_NETDEV lookup local
		rule add pref 20 lookup 100
		rule add pref 30 lookup local
		rule delete pref 0
	END
	crosslink_route || return
	[ "$FAR_KIND" = 2 ] ||
		rdma link add "${FAR_KIND}0" type "$FAR_KIND" netdev "$FAR_NETDEV"
}

# Routes go with their netdev, so this is due again after one has been down.
crosslink_route() {
	local netdev

	for netdev in "$NEAR_NETDEV" "$FAR_NETDEV"; do
		echo 1 > "/proc/sys/net/ipv4/conf/$netdev/accept_local"
		echo 1 > "/proc/sys/net/ipv4/conf/$netdev/arp_ignore"
	done
	ip -batch - <<-END
		route replace $FAR_ADDR dev $NEAR_NETDEV src $NEAR_ADDR table 100
		route replace $NEAR_ADDR dev $FAR_NETDEV src $FAR_ADDR table 100
	END
}

# crosslink_rejoin 1|2: that adapter has been bound again, and has a new netdev
crosslink_rejoin() {
	local netdev=("/sys/bus/pci/devices/0000:0$1:00.0"/net/*)

	ip -batch - <<-END || return
		link set ${netdev[0]##*/} name eth$1
		address add 192.0.2.$1/24 dev eth$1
		link set eth$1 up
	END
	crosslink_route
}

# Back to the layout that the guest booted with.
crosslink_down() {
	[ "$FAR_KIND" = 2 ] || rdma link delete "${FAR_KIND}0"
	ip -batch - <<-END || return
		rule add pref 0 lookup local
		rule delete pref 10
		rule delete pref 11
		rule delete pref 20
		rule delete pref 30
		route flush table 100
		link set $FAR_NETDEV netns $FAR_NETNS
	END
	ip -n "$FAR_NETNS" -batch - <<-END || return
		address add $FAR_ADDR/24 dev $FAR_NETDEV
		address add 2001:db8::$FAR_HOST/64 dev $FAR_NETDEV nodad
		link set $FAR_NETDEV up
	END
	[ "$FAR_KIND" = 2 ] || ip netns exec peer \
		rdma link add "${FAR_KIND}0" type "$FAR_KIND" netdev "$FAR_NETDEV"
}
