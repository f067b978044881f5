#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: observed.sh STEP...
# Kernel consumers at work, while an operator reads all that the driver shows.  A STEP is
#   io          verified NVMe-oF I/O from both processors
#   reconnect   the same on a target with SRQs, then a controller reset, with tracing on
#   kverbs      the kernel verbs selftests
#   addresses   new MAC addresses, which restart iWARP

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../guest/lib.sh"

shopt -s extglob
CHECK_TIMEOUT=900

read_ports() {
	local file

	while :; do
		for file in /sys/class/infiniband/*/ports/1/{hw_counters/stale_cqes,rate,gids/0} \
			/sys/class/infiniband/*/ports/1/counters/port_rcv_errors; do
			read -r _ <"$file" || true
		done
		read -rt 0.1 -u "$ktap_idle" || true
	done
}

# The case's end kills these.
observe() {
	local indices

	mapfile -t indices < <(rdma dev | cut -d : -f 1)
	list-resources "${indices[@]}" &
	read_ports 2>/dev/null &
	read_ports 2>/dev/null &
}

# attach_disk [NVMET_RDMA_PARAMETER...]
attach_disk() {
	crosslink_up 2
	defer crosslink_down
	nvmeof_target_up "$FAR_ADDR" "$@"
	defer nvmeof_target_down
	nvmeof_connect "$NEAR_ADDR" "$FAR_ADDR" --queue-size 16
	defer nvmeof_disconnect
}

# Each processor writes and verifies a half of its own, in small blocks for many requests.
io_from_both() {
	crosses_wire $(($1 * 4 << 20)) fio --name both --filename "$NVME_DISK" --numjobs 2 \
		--cpus_allowed 0,1 --cpus_allowed_policy split --size "$1M" --offset_increment "$1M" \
		--thread --direct 1 --ioengine libaio --iodepth 8 --rw randwrite \
		--bssplit 4k/70:16k/30 --verify crc32c --verify_fatal 1 --verify_state_save 0 \
		--clocksource clock_gettime --eta never
}

io() {
	attach_disk
	observe
	io_from_both 2
}

reconnect() {
	local controller

	echo 1 >/sys/kernel/tracing/events/qedr/enable
	defer eval 'echo 0 >/sys/kernel/tracing/events/qedr/enable'
	attach_disk use_srq=1 srq_size=256
	controller=(/dev/nvme+([0-9]))
	observe
	io_from_both 1
	nvme reset "${controller[0]}"
}

kverbs() {
	model set application-errors allowed >/dev/null
	observe
	selftest qedr_kernel '^sweep_*'
}

addresses() {
	local original address

	original=$(</sys/class/net/eth1/address)
	observe
	for address in 02:00:00:00:01:01 02:00:00:00:01:02 "$original"; do
		set_mac 1 "$address"
		! is_iwarp || wait_for 60 gid_is "$address"
	done
	is_iwarp || wait_gid 1 c000:0201
	rping_between 1 2
}

for step; do
	case $step in
	kverbs) check_ktap "$step, observed" kverbs ;;
	*) check "$step, observed" "$step" ;;
	esac
done
finish
