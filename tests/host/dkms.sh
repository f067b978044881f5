#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: dkms.sh KERNEL
# Build both packages from a fresh clone, install and purge them, and boot after each step.
# shellcheck source=tests/ktap.sh
. "$(dirname "$0")/../ktap.sh"
# shellcheck source=tests/host/overlay.sh
. "$(dirname "$0")/overlay.sh"

CHECK_TIMEOUT=1800
need_kernel "$1"
INITRD=/boot/initrd.img-$KRELEASE
# Full debugging information would be a good part of the time, and 6.12's BTF step fails with none.
export KCFLAGS=-g1

prepare() {
	make_host
	on_host dpkg --purge --force-depends tiny-initramfs
	on_host dpkg --install "$OTHER_KERNELS/debs/$SUITE"/initramfs-tools_*.deb
	printf '%s\n' MODULES=list BUSYBOX=n COMPRESS=gzip |
		on_host tee /etc/initramfs-tools/conf.d/small
	echo qede | on_host tee /etc/initramfs-tools/modules
	on_host update-initramfs -c -k "$KRELEASE"
	host_modules >"$OVERLAY/pristine"
}

installs() {
	install_package "$1-dkms"
	assert_match "$(on_host dkms status -m "$1" -k "$KRELEASE")" ': installed' "what DKMS says"
	assert_match "$(on_host modinfo -k "$KRELEASE" -n "${1#qedr-}")" /updates/dkms/ "the module's file"
}

# As by default, where qede is taken for the folder that it is in, and not by name.
installs_unlisted() {
	on_host truncate -s 0 /etc/initramfs-tools/modules
	installs qedr-qed
	echo qede | on_host tee /etc/initramfs-tools/modules
}

# initramfs_has FOLDER: its qed and qede are those in that folder of the kernel's modules.
initramfs_has() {
	local found

	found=$(on_host lsinitramfs "$INITRD" | grep -E '/qede?[.]ko' | sed "s|.*/$KRELEASE/||; s|/.*||")
	assert_eq "${found//$'\n'/ }" "$1 $1" "where the initramfs has qed and qede"
}

purges() {
	on_host apt-get purge --yes qedr-dkms qedr-qed-dkms
	assert_eq "$(host_modules)" "$(<"$OVERLAY/pristine")" "the digest of the modules"
	assert_eq "$(on_host dkms status)" "" "what DKMS says"
	initramfs_has kernel
}

guest=(-- tests/guest/delivery/installed.sh "$ROOT$KMODULES")

check "the packages build from a fresh clone" build_packages HEAD deb deb-qed
have_packages || finish
check "a host has Linux $KRELEASE, with qede in its initramfs" prepare
check "qedr-dkms installs" installs qedr
check_ktap "it works on the kernel's qed" boot_host "$1" "${guest[@]}"
check "qedr-qed-dkms installs" installs_unlisted
check "it has updated the initramfs" initramfs_has updates
check_ktap "both work after a reboot" boot_host "$1" --qed patched "${guest[@]}"
check "a purge leaves the modules and the initramfs as they were" purges
check_ktap "stock runs again" boot_host "$1" --driver stock "${guest[@]}"
finish
