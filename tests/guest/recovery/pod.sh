#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A container is given a netdev and its RDMA device.  Needs two adapters of one
# protocol and no peer, and leaves the guest in exclusive mode, so it comes last.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

# The mode can be changed only while there is one namespace.
end_pod() {
	ip netns delete ns2
	wait_for 30 rdma system set netns exclusive
}

start_pod() {
	ip netns add ns2
	ip link set eth2 netns ns2
	ip -n ns2 -batch - <<-END
		address add $(addr 2)/24 dev eth2
		link set eth2 up
		link set lo up
	END
}

pod_works() {
	assert_eq "$(on 2 ls /sys/class/infiniband)" pod0 "the pod's devices"
	assert_fails rdmadev 2
	wait_for 30 on 2 grep ACTIVE /sys/class/infiniband/pod0/ports/1/state
	rping_between 1 2
}

moved_in() {
	end_pod
	start_pod
	rdma dev set "$(rdmadev 2)" name pod0
	rdma dev set pod0 netns ns2
	pod_works
}

configured() {
	set_mtu 2 9000
	set_mtu 2 1400
	set_mac 2 02:00:00:00:77:02
	pod_works
}

returned() {
	ip netns delete ns2
	wait_for 30 known_to_cm 2
	assert_eq "$(rdmadev 2)" pod0 "the device's name"
	wait_for 30 test -e /sys/class/net/eth2
	ip -batch - <<-END
		address add $(addr 2)/24 dev eth2
		link set eth2 up
	END
	wait_port_active 2
	ibv_devinfo -d pod0
}

check "the device works in the pod" moved_in
check "it keeps its place and name through MTU and MAC changes" configured
check "it returns when the pod ends" returned
finish
