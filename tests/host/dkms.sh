#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: dkms.sh KERNEL
# Build the package from a fresh clone, and try it in a guest.
# shellcheck source=tests/ktap.sh
. "$(dirname "$0")/../ktap.sh"

CHECK_TIMEOUT=7200

build_from_clone() {
	local clone

	git rev-parse --git-dir || skip_case "this is not a git checkout"
	clone=$(mktemp -d)
	defer rm -rf "$clone"
	git clone "file://$PWD" "$clone"
	make -C "$clone" deb
	cp "$clone"/build/qedr-dkms_*_all.deb "$QEDR_LOGS/qedr-dkms.deb"
}

check "the package builds from a fresh clone" build_from_clone
[[ ! -e $QEDR_LOGS/qedr-dkms.deb ]] ||
	check_ktap "the package works on $1" scripts/vm --kernel "$1" --driver stock \
		--timeout 7000 --logs "$QEDR_LOGS" -- tests/guest/delivery/dkms.sh "$QEDR_LOGS/qedr-dkms.deb"
finish
