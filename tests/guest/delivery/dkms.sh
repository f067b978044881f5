#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: dkms.sh FOLDER
# Nothing that the packages in FOLDER do touches Ethernet.  All is as on an owner's host but
# for the compiler: DKMS is told to copy FOLDER's modules instead.
# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

CHECK_TIMEOUT=1200
FILES=$1

# compiles_by NAME 'COMMAND LINE'
compiles_by() {
	printf 'MAKE[0]="%s"\nCLEAN=true\n' "$2" >"/etc/dkms/$1.conf"
}

ethernet_state() {
	cat /sys/class/net/eth1/{ifindex,carrier,carrier_changes} /sys/module/qed{,e}/taint
}

keeps_ethernet() {
	local before

	before=$(ethernet_state)
	"$@"
	assert_eq "$(ethernet_state)" "$before" "eth1's index and carrier, and the marks of qed and qede"
	ping -c 1 -w 60 "$(addr 2)"
}

# runs_from FOLDER: after a reload, RDMA works through the qedr.ko in FOLDER.
runs_from() {
	local taint=

	assert_match "$(modinfo -n qedr)" "/$1/qedr[.]ko" "the module's file"
	reload_driver
	[[ $1 != updates/* ]] || taint=O
	assert_eq "$(tr -cd O </sys/module/qedr/taint)" "$taint" "the out-of-tree mark"
	rping_between 1 2
}

installs() {
	compiles_by qedr "cp $FILES/qedr.ko ."
	dpkg --install "$1"
	assert_match "$(dkms status -m qedr)" "^qedr/$(dpkg-deb --field "$1" Version), [^/]*: installed[^/]*$" \
		"what DKMS says"
	runs_from updates/dkms
}

fails_to_build() {
	compiles_by qedr false
	assert_fails dpkg --install "$1"
	runs_from kernel/drivers/infiniband/hw/qedr
}

installs_qed() {
	local to=linux-${QEDR_RELEASE%.*}/drivers/net/ethernet/qlogic

	compiles_by qedr-qed "cp $FILES/qed.ko $to/qed && cp $FILES/qede.ko $to/qede"
	dpkg --install "$FILES"/qedr-qed-dkms_*.deb
	assert_match "$(modinfo -n qede)" /updates/dkms/ "qede's file"
	runs_from updates/dkms
}

purges() {
	dpkg --purge qedr-dkms qedr-qed-dkms
	assert_match "$(modinfo -n qede)" /kernel/drivers/ "qede's file"
	runs_from kernel/drivers/infiniband/hw/qedr
}

check "the first release installs" keeps_ethernet installs "$FILES/first.deb"
check "it is upgraded" keeps_ethernet installs "$FILES"/qedr-dkms_*.deb
check "the patched qed installs, and waits for a reboot" keeps_ethernet installs_qed
check "an upgrade that fails to build leaves the stock driver" \
	keeps_ethernet fails_to_build "$FILES"/qedr-dkms_*.deb
check "both are purged" keeps_ethernet purges
finish
