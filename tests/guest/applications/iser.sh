#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# iSER between two adapters: open-iscsi against the kernel's target.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

IQN=iqn.2014-08.org.example:qedr
BACKING=/tmp/iser-backing
STORE=/sys/kernel/config/target/core/fileio_0/disk
GROUP=/sys/kernel/config/target/iscsi/$IQN/tpgt_1
MIB=8

target_up() {
	local portal=$GROUP/np/$FAR_ADDR:3260

	modprobe -a target_core_file ib_isert
	mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config
	truncate -s "${MIB}M" "$BACKING"
	mkdir -p "$STORE" "$GROUP/lun/lun_0" "$portal"
	echo "fd_dev_name=$BACKING,fd_dev_size=$((MIB << 20))" > "$STORE/control"
	echo 1 > "$STORE/enable"
	ln -s "$STORE" "$GROUP/lun/lun_0/disk"
	echo 0 > "$GROUP/attrib/authentication"
	echo 0 > "$GROUP/attrib/demo_mode_write_protect"
	echo 1 > "$GROUP/attrib/generate_node_acls"
	echo 1 > "$portal/iser"
	echo 1 > "$GROUP/enable"
}

session_is_gone() {
	! pgrep -x iscsi_trx > /dev/null
}

target_down() {
	# The target oopses if its portal group goes while a session is closing.
	wait_for 60 session_is_gone
	echo 0 > "$GROUP/enable"
	rm "$GROUP/lun/lun_0/disk" "$BACKING"
	rmdir "$GROUP/np/$FAR_ADDR:3260" "$GROUP/lun/lun_0" "$GROUP" "${GROUP%/*}" \
		"$STORE" "${STORE%/*}"
}

node() {
	iscsiadm --mode node --targetname "$IQN" --portal "$FAR_ADDR:3260" --interface iser "$@"
}

# The target needs 128 requests for each of these reads, and has asked for room
# for far fewer.  A slow link keeps them all outstanding.
large_reads() {
	local failed

	echo 2048 > /sys/block/sda/queue/max_sectors_kb
	defer model wire delay=0
	model wire delay=20
	fio --name large --filename /dev/sda --thread --direct 1 --ioengine libaio --iodepth 16 \
		--rw read --bs 2M --io_size 32M --clocksource clock_gettime --eta never &
	wait_for 100 reads_have_ended $!
	model wire delay=0
	failed=$(dmesg | grep -c 'isert.*fail' || true)
	assert_eq "$failed" 0 "posts that failed in the target"
	wait $!
}

reads_have_ended() {
	[[ ! -e /proc/$1 ]] || dmesg | grep -q 'isert.*fail'
}

session() {
	target_up
	defer target_down

	modprobe ib_iser max_sectors=4096
	modprobe sd_mod
	echo "InitiatorName=$IQN-initiator" > /etc/iscsi/initiatorname.iscsi
	mkdir -p /run/lock
	iscsid --foreground &
	wait_for 30 grep -q ISCSIADM /proc/net/unix
	node --op new
	node --op update --name 'node.conn[0].timeo.noop_out_interval' --value 0
	node --login
	wait_for 30 test -b /dev/sda

	verified_io /dev/sda "$BACKING" "$MIB"
	large_reads
	node --logout
}

crosslink_up 2
check "initiator and target, also with many large reads at once" session
crosslink_down
finish
