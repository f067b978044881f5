#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: installed.sh STOCK_MODULES
# A host boots with what its packages installed, as $QEDR_DRIVER and $QEDR_QED describe it.
# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

CHECK_TIMEOUT=300

# is_loaded stock|new|patched MODULE...
is_loaded() {
	local module want=O

	[[ $1 != stock ]] || want=
	for module in "${@:2}"; do
		assert_eq "$(tr -cd O <"/sys/module/$module/taint" || echo absent)" "$want" \
			"the out-of-tree mark of $module"
	done
}

as_described() {
	is_loaded "$QEDR_DRIVER" qedr
	is_loaded "$QEDR_QED" qed qede
}

nvme_traffic() {
	nvmeof_target_up "$FAR_ADDR"
	nvmeof_connect "$NEAR_ADDR" "$FAR_ADDR"
	verified_io "$NVME_DISK" "$NVME_BACKING" 2
	nvmeof_disconnect
	nvmeof_target_down
}

status_agrees() {
	assert_eq "$({ qedr-status --json || true; } | jq -r '.software | "\(.driver) \(.qed)"')" \
		"$QEDR_DRIVER $QEDR_QED" "the driver and qed that qedr-status names"
}

# The counter is in units of four bytes.
counts_traffic() {
	assert_ge "$(<"$(port_dir 1)/counters/port_xmit_data")" $(((2 << 20) / 4)) port_xmit_data
}

returns_after_recovery() {
	recover 1
	await_return 1
	crosslink_route
	nvme_traffic
}

stock_modules_load() {
	modprobe -a qedi qedf
	rmmod qedi qedf qedr
	insmod "$1"/kernel/drivers/infiniband/hw/qedr/qedr.ko*
	wait_port_active 1
	wait_port_active 2
	is_loaded stock qedr
	rping_between 1 2
	rmmod qedr
}

# falls_back [CMD...]: load qede by "CMD... modprobe", where DKMS's key is not trusted.
falls_back() {
	echo 1 >/sys/module/module/parameters/sig_enforce
	rmmod qede qed
	"$@" /sbin/modprobe qede
	is_loaded stock qed qede
	QEDR_DRIVER=none adapters-up
	ping -c 1 -w 60 "$(addr 2)"
}

falls_back_in_initramfs() {
	local root=/tmp/initramfs

	unmkinitramfs "/boot/initrd.img-$QEDR_RELEASE" "$root"
	[[ ! -d $root/main ]] || root+=/main
	mkdir -p "$root"/{proc,sys}
	mount --bind /proc "$root/proc"
	mount --bind /sys "$root/sys"
	falls_back chroot "$root"
}

check "the driver is $QEDR_DRIVER, and qed is $QEDR_QED" as_described
is_stock || check "qedr-status says so" status_agrees
crosslink_up 2
check "NVMe-oF carries verified data" nvme_traffic
[[ $QEDR_QED == patched ]] || finish

check "port_xmit_data has counted it" counts_traffic
check "the device returns after a recovery, and carries more" returns_after_recovery
crosslink_down
check "the kernel's own qedi, qedf and qedr load on this qed" stock_modules_load "$1"
check "Ethernet comes up on the kernel's modules if these are refused" falls_back
check "it does in the initramfs too" falls_back_in_initramfs
finish
