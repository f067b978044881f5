#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The RPMs build from a fresh clone and hold what Debian's packages hold.  None is installed.
# shellcheck source=tests/ktap.sh
. "$(dirname "$0")/../ktap.sh"

CHECK_TIMEOUT=900
WORK=$(mktemp -d)
defer rm -rf "$WORK"
BUILT=$WORK/clone/build

build_from_clone() {
	git rev-parse --git-dir || skip_case "this is not a git checkout"
	git clone "file://$PWD" "$WORK/clone"
	make -C "$WORK/clone" rpm deb deb-qed
}

# query PACKAGE OPTION...
query() {
	rpm --dbpath "$WORK/db" --query "${@:2}" --package "$BUILT/$1"-[0-9]*.noarch.rpm
}

# Print the programs and other files below $1 that do not depend on the kind of package.
contents() {
	cd "$1"
	rm -rf usr/share/{doc,licenses,initramfs-tools}
	find . -name '*.gz' -exec gunzip {} +
	find . -type f -exec sha256sum {} + -executable -printf '%p is a program\n' | sort
}

same_files() {
	mkdir "$WORK/$1"{.rpm,.deb}
	rpm2cpio "$BUILT/$1"-[0-9]*.noarch.rpm | cpio --extract --make-directories -D "$WORK/$1.rpm"
	dpkg-deb --extract "$BUILT/$1"_*.deb "$WORK/$1.deb"
	test -s "$WORK/$1.rpm"/usr/src/*/dkms.conf
	diff <(contents "$WORK/$1.deb") <(contents "$WORK/$1.rpm")
}

drives_dkms() {
	local name=${1%-dkms} version script

	version=$(query "$1" --queryformat '%{version}')
	query "$1" --list | grep -Fx "/usr/src/$name-$version/dkms.conf"
	query "$1" --requires | grep -x dkms
	script=$(query "$1" --queryformat '%{posttrans}')
	sh -n <<<"$script"
	assert_match "$script" "dkms install -m $name -v $version .*/report $name $version" %posttrans
	assert_match "$(query "$1" --queryformat '%{preun}')" "^dkms remove -m $name -v $version " %preun
}

has_the_ucx_settings() {
	query qedr-dkms --docfiles | grep /ucx/ucx.conf
}

check "the packages build from a fresh clone" build_from_clone
[[ -d $BUILT ]] || finish
for package in qedr-dkms qedr-qed-dkms; do
	check "$package has the files of its Debian package" same_files $package
	check "its scripts give DKMS its own name and version" drives_dkms $package
done
check "qedr-dkms has the settings for UCX" has_the_ucx_settings
finish
