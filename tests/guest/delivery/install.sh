#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The install steps' own reload line swaps the driver, and leaves Ethernet up.
# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

# reload_as_in PAGE: operstate would not do, since it follows the carrier up to a second late.
reload_as_in() {
	local line module netdev_state=(/sys/class/net/eth1/{ifindex,carrier,carrier_changes}) before

	line=$(grep '^sudo .*modprobe qedr' "$GUEST_TESTS/../../$1")
	module=$(stat -c %i /sys/module/qedr)
	before=$(cat "${netdev_state[@]}")
	eval "${line//sudo /}"
	assert_fails test "$(stat -c %i /sys/module/qedr)" = "$module"
	assert_eq "$(cat "${netdev_state[@]}")" "$before" "eth1's index, carrier and carrier changes"
	ping -c 1 -W 30 "$(addr 2)"
	wait_port_active 1
	wait_port_active 2
}

check "the README's steps leave Ethernet up" reload_as_in README.md
check "so do those for distribution kernels" reload_as_in docs/distribution.md
check "RDMA works afterwards" rping_between 1 2
finish
