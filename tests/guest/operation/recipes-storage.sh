#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The storage recipes of docs/recipes.md.  Adapter 1 is the client and adapter 2 the server.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/guest/operation/machine.sh
. "$(dirname "$0")/machine.sh"

CHECK_TIMEOUT=400
BACKING=/tmp/backing

# A new, empty /dev/vg0/data
new_disk() {
	rm -f "$BACKING"
	truncate -s 16M "$BACKING"
	mkdir -p /dev/vg0
	ln -sf "$(losetup --find --show "$BACKING")" /dev/vg0/data
}

boots() {
	modprobe loop
	mkdir -p /srv/nfs
	mount -t tmpfs nfs /srv/nfs
	echo InitiatorName=iqn.2014-08.org.example:client >/etc/iscsi/initiatorname.iscsi
	install_machine
	boot_machine
	assert_eq "$(rdmadev 1)" "$(is_iwarp && echo iw || echo roce)p1s0" "udev's name"
}

nvme_of() {
	new_disk
	recipe NVMe-oF 1
	recipe NVMe-oF 2
	wait_for 60 nvmeof_find_disk
	verified_io "$NVME_DISK" "$BACKING" 1
	recipe NVMe-oF 3
	wait_for 60 nvmeof_disk_gone
}

nfs() {
	recipe NFS 1
	recipe NFS 2
	verified_io "$(machine_path /mnt/nfs/file)" /srv/nfs/file 1
	in_machine umount /mnt/nfs
}

iser() {
	new_disk
	recipe iSER 1
	recipe iSER 2
	wait_for 60 test -b /dev/sda
	verified_io /dev/sda "$BACKING" 1
	recipe iSER 3
}

crosslink_up 2
check "systemd starts, and udev names the device" boots
check "NVMe-oF target and host" nvme_of
check "NFS server and client" nfs
check "iSER target and initiator" iser
save_journal
finish
