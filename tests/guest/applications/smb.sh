#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# SMB Direct between two adapters, without and with patches/smb.  Needs --build smb.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

CHECK_TIMEOUT=300
SHARE=/tmp/smb-share
MOUNT=/tmp/smb-mount
CONFIG=(--config=/tmp/ksmbd.conf --pwddb=/tmp/ksmbd.db)

configure() {
	mkdir -m 777 "$SHARE" "$MOUNT"
	cat >/tmp/ksmbd.conf <<-END
		[global]
		map to guest = never
		[share]
		path = $SHARE
		read only = no
	END
	ksmbd.adduser "${CONFIG[@]}" --add --password=test root
}

# server_up FILE: with that build of the module that client and server share.
server_up() {
	insmod "/lib/modules/$QEDR_RELEASE/$1"
	modprobe -a ksmbd cifs
	defer wait_for 30 rmmod smbdirect
	defer wait_for 30 rmmod ksmbd
	defer wait_for 30 rmmod cifs
	defer ksmbd.control --shutdown
	ksmbd.mountd "${CONFIG[@]}" --nodetach &
	wait_for 60 cm_listens 1 445
}

mount_share() {
	mount -i -t cifs "//$FAR_ADDR/share" "$MOUNT" \
		-o "rdma,vers=3.1.1,ip=$FAR_ADDR,username=root,password=test,cache=none"
}

works() {
	server_up updates/smbdirect.ko
	mount_share
	defer umount "$MOUNT"
	verified_io "$MOUNT/file" "$SHARE/file" 4

	# Requests of many small pieces are the ones that run out of SGEs.
	mkdir "$MOUNT/folder"
	head -c 3000 "$SHARE/file" >"$MOUNT/folder/old"
	mv "$MOUNT/folder/old" "$MOUNT/folder/new"
	assert_eq "$(ls "$MOUNT/folder")" new
	cmp -n 3000 "$SHARE/file" "$SHARE/folder/new"
}

fails() {
	server_up kernel/fs/smb/smbdirect/smbdirect.ko
	assert_fails mount_share
	assert_match "$(dmesg)" 'max_send_sge/max_recv_sge = 4/4 too small'
}

defer crosslink_down
crosslink_up 2
configure
check "SMB Direct refuses four SGEs without the patch" fails
check "SMB Direct passes fio --verify with the patch" works
finish
