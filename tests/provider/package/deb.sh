#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Build the provider's package from a fresh clone, and try it in a guest on the stock driver.
# shellcheck source=tests/ktap.sh
. "$(dirname "$0")/../../ktap.sh"

CHECK_TIMEOUT=1800
PACKAGE=$QEDR_LOGS/qedr-provider.deb

build_from_clone() {
	local clone

	git rev-parse --git-dir || skip_case "this is not a git checkout"
	clone=$(mktemp -d)
	defer rm -rf "$clone"
	git clone "file://$PWD" "$clone"
	make -C "$clone" deb-provider
	cp "$clone"/build/qedr-provider_*_amd64.deb "$PACKAGE"
}

# accepts VERSION: the package's dependencies allow that libibverbs1.
accepts() {
	local relation version

	while read -r relation version; do
		dpkg --compare-versions "$1" "$relation" "$version" || return
	done < <(dpkg-deb --field "$PACKAGE" Depends | grep -oP 'libibverbs1 \(\K[^)]*')
}

needs_its_release() {
	local installed major minor

	installed=$(dpkg-query -Wf '${Version}' libibverbs1)
	IFS=.- read -r major minor _ <<<"$installed"
	accepts "$installed"
	accepts "$installed+deb99u1"
	assert_fails accepts "$((major - 1)).$minor-1"
	assert_fails accepts "$major.$((minor + 1))-1"
	assert_fails accepts "$((major + 1)).0-1~bpo1"
}

has_the_ucx_settings() {
	local file

	for file in ucx.conf openmpi.conf; do
		dpkg-deb --fsys-tarfile "$PACKAGE" | tar -xO "./usr/share/qedr/ucx/$file" |
			cmp - "contrib/ucx/$file"
	done
}

check "the package builds from a fresh clone" build_from_clone
[[ -e $PACKAGE ]] || finish
check "it needs the release of libibverbs that it was built for" needs_its_release
check "it has the settings for UCX" has_the_ucx_settings
check_ktap "it works" scripts/vm --driver stock --timeout 1700 --logs "$QEDR_LOGS" -- \
	tests/provider/package/install.sh "$PACKAGE"
finish
