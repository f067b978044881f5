# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# An NVMe-oF target and its host in one guest:
#
#	crosslink_up 2
#	nvmeof_target_up "$FAR_ADDR"
#	nvmeof_connect "$NEAR_ADDR" "$FAR_ADDR"		# sets NVME_DISK
#	verified_io "$NVME_DISK" "$NVME_BACKING" 4
#	nvmeof_disconnect; nvmeof_target_down; crosslink_down

# shellcheck source=tests/guest/crosslink.sh
. "$(dirname "${BASH_SOURCE[0]}")/crosslink.sh"
# shellcheck source=tests/guest/fio.sh
. "$(dirname "${BASH_SOURCE[0]}")/fio.sh"

NVME_NQN=nqn.2014-08.org.example:qedr
NVME_HOST_ID=00000000-0000-4000-8000-000000000001
NVME_BACKING=/tmp/nvme-backing
NVME_SUBSYSTEM=/sys/kernel/config/nvmet/subsystems/$NVME_NQN
NVME_PORT=/sys/kernel/config/nvmet/ports/1

# nvmeof_target_up ADDRESS [NVMET_RDMA_PARAMETER...]: export 32 MiB of memory
nvmeof_target_up() {
	local address=$1 namespace=$NVME_SUBSYSTEM/namespaces/1

	shift
	modprobe nvmet-rdma "$@"
	mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config
	truncate -s 32M "$NVME_BACKING"

	mkdir -p "$namespace" "$NVME_PORT"
	echo 1 > "$NVME_SUBSYSTEM/attr_allow_any_host"
	echo -n "$NVME_BACKING" > "$namespace/device_path"
	echo 1 > "$namespace/buffered_io"
	echo 1 > "$namespace/enable"

	echo rdma > "$NVME_PORT/addr_trtype"
	echo ipv4 > "$NVME_PORT/addr_adrfam"
	echo "$address" > "$NVME_PORT/addr_traddr"
	echo 4420 > "$NVME_PORT/addr_trsvcid"
	ln -s "$NVME_SUBSYSTEM" "$NVME_PORT/subsystems/"
}

# nvmet destroys its listener under nvmet_config_sem, and takes that semaphore in
# a CM handler if a command overtakes the ESTABLISHED event.  lockdep reports the
# second of the two.  Unloading nvmet keeps that from being a later connect.
nvmeof_target_down() {
	expect_lockdep nvmet_config_sem
	rm -f "$NVME_PORT"/subsystems/*
	echo expect-splat-end > /dev/kmsg
	rmdir "$NVME_PORT" "$NVME_SUBSYSTEM/namespaces/1" "$NVME_SUBSYSTEM"
	rm "$NVME_BACKING"
	rmmod nvmet-rdma nvmet
}

nvmeof_find_disk() {
	local disk

	for disk in /sys/block/nvme*; do
		NVME_DISK=/dev/${disk##*/}
		[ -b "$NVME_DISK" ] && return
	done
	return 1
}

# nvmeof_connect FROM TO [NVME_CONNECT_OPTION...]
# It does not reconnect, so that a broken connection cannot pass unseen.
nvmeof_connect() {
	local from=$1 to=$2

	shift 2
	modprobe nvme-rdma
	nvme connect --transport rdma --nqn "$NVME_NQN" --hostid "$NVME_HOST_ID" \
		--hostnqn "nqn.2014-08.org.nvmexpress:uuid:$NVME_HOST_ID" \
		--host-traddr "$from" --traddr "$to" --trsvcid 4420 \
		--queue-size 32 --keep-alive-tmo 120 --ctrl-loss-tmo 0 "$@" || return
	wait_for 30 nvmeof_find_disk
}

nvmeof_disk_gone() {
	! nvmeof_find_disk
}

nvmeof_disconnect() {
	nvme disconnect --nqn "$NVME_NQN"
	wait_for 60 nvmeof_disk_gone
}
