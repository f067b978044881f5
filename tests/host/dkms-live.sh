#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Run dpkg and DKMS in a guest whose Ethernet is in use.  The modules are compiled out here.
# shellcheck source=tests/ktap.sh
. "$(dirname "$0")/../ktap.sh"
# shellcheck source=tests/host/overlay.sh
. "$(dirname "$0")/overlay.sh"
# shellcheck source=scripts/lib/qed.sh
. scripts/lib/qed.sh

CHECK_TIMEOUT=3600
FIRST_RELEASE=ecc6ee1
need_kernel lts

prepare() {
	make_host
	need_driver '' ''
	cp "$PRODUCT/qedr.ko" "$OVERLAY/packages"
	need_packaged_qed
	cp "$PRODUCT"/*.ko "$OVERLAY/packages"
}

check "the first release's package builds" build_packages $FIRST_RELEASE deb
have_packages || finish
mv "$OVERLAY"/packages/{qedr-dkms_*,first.deb}
check "today's packages build" build_packages HEAD deb deb-qed
check "a host has Linux $KRELEASE" prepare
check_ktap "Ethernet stays up" boot_host lts --driver stock --timeout 3500 -- \
	tests/guest/delivery/dkms.sh "$OVERLAY/packages"
finish
