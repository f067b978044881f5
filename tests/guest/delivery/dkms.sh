#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: dkms.sh PACKAGE
# Installing the package brings our driver; removing it brings back the kernel's.
# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

# The driver is compiled under emulation.
CHECK_TIMEOUT=6000

# runs_from FOLDER: after a reload, RDMA works through the qedr.ko in FOLDER.
runs_from() {
	local taint=

	assert_match "$(modinfo -n qedr)" "/$1/qedr[.]ko" "the module's file"
	reload_driver
	[[ $1 != updates/* ]] || taint=O
	assert_eq "$(tr -cd O </sys/module/qedr/taint)" "$taint" "the out-of-tree mark"
	rping_between 1 2
}

install_package() {
	local kernel

	# DKMS would build for each kernel in the environment.
	for kernel in /lib/modules/*; do
		[[ $kernel == */$QEDR_RELEASE ]] || mount -t tmpfs none "$kernel"
	done
	cp "$1" /tmp/qedr-dkms.deb
	cd /tmp || return
	# Full debugging information would be a good part of the time, and 6.12's
	# BTF step fails with none.
	KCFLAGS=-g1 dpkg --install qedr-dkms.deb ||
		fail "DKMS's log ends: $(tail /var/lib/dkms/qedr/*/build/make.log)"
	assert_match "$(dkms status -k "$QEDR_RELEASE")" ': installed' "what DKMS says"
}

check "the package installs" install_package "$1"
check "rping runs through the packaged driver" runs_from updates/dkms
check "the package is removed" dpkg --purge qedr-dkms
check "rping runs through the kernel's driver again" runs_from kernel/drivers/infiniband/hw/qedr
finish
