#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: install.sh PACKAGE
# In a guest: installing the package brings our provider, and purging it libqedr.
# shellcheck source=tests/provider/package/lib.sh
. "$(dirname "$0")/lib.sh"

CHECK_TIMEOUT=600
PACKAGE=/tmp/qedr-provider.deb

cp "$1" $PACKAGE
cd /tmp || exit
dpkg-deb --extract $PACKAGE contents
OURS=$(provider-of "contents$QEDR_LIBQEDR")

installs() {
	dpkg --install "$PACKAGE"
	assert_fails test "$OURS" = "$STOCK"
	assert_eq "$(provider-of "$QEDR_LIBQEDR.distrib")" "$STOCK" "the diverted library"
}

# Does to libqedr what an update of ibverbs-providers would.
update_libqedr() {
	mkdir -p update/DEBIAN
	dpkg-query --status ibverbs-providers | sed '/^Status:/d; /^Conffiles:/d; /^ \//d' \
		>update/DEBIAN/control
	dpkg-query --listfiles ibverbs-providers | grep -E '^/usr/lib/.*[.]so' |
		xargs cp -P --parents -t update
	cp "$QEDR_LIBQEDR.distrib" "update$QEDR_LIBQEDR"
	echo updated | tee -a "update$QEDR_LIBQEDR"
	dpkg-deb -Znone --build update
	dpkg --install update.deb
	cmp "update$QEDR_LIBQEDR" "$QEDR_LIBQEDR.distrib"
}

purges() {
	dpkg --purge qedr-provider
	cmp "update$QEDR_LIBQEDR" "$QEDR_LIBQEDR"
	assert_eq "$(dpkg-divert --list qedr-provider)" "" "diversions"
	assert_eq "$(echo "${QEDR_LIBQEDR%/*}"/libqedr*)" "$QEDR_LIBQEDR" "files"
}

check "rping runs through libqedr at first" pings_through "$STOCK"
check "the package installs" installs
check "rping runs through the packaged provider" pings_through "$OURS" env -i
check "the package installs over itself" installs
check "an update of libqedr goes to the diverted file" update_libqedr
check "rping still runs through the packaged provider" pings_through "$OURS"
check "purging the package puts the updated libqedr in place" purges
check "rping runs through libqedr again" pings_through "$STOCK"
finish
