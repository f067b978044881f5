#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# An install that cannot serve a kernel says why, and leaves that kernel's modules alone.
# shellcheck source=tests/ktap.sh
. "$(dirname "$0")/../ktap.sh"
# shellcheck source=tests/host/overlay.sh
. "$(dirname "$0")/overlay.sh"

CHECK_TIMEOUT=900
need_kernel lts

prepare() {
	make_host
	host_modules >"$OVERLAY/pristine"
}

# install_says NAME STATUS ERE
install_says() {
	local output status=0

	defer on_host dpkg --purge "$1-dkms"
	output=$(install_package "$1-dkms" 2>&1) || status=$?
	echo "$output"
	assert_eq "$status" "$2" "apt's status"
	assert_match "$output" $'\n'"$1: $3" "apt's output"
	assert_fails grep installed <(on_host dkms status)
}

fails_to_build() {
	KCFLAGS='-include no-such-header.h' install_says "$1" 100 'the build failed.*no-such-header'
	assert_eq "$(host_modules)" "$(<"$OVERLAY/pristine")" "the digest of the modules"
}

# only_kernel RELEASE [BUILD_TREE]
only_kernel() {
	on_host sh -c 'rm -rf /lib/modules/* /boot/*'
	on_host mkdir -p "/lib/modules/$1/kernel"
	(($# == 1)) || add_headers "$@"
}

too_old() {
	only_kernel 5.10.0-amd64 "$OTHER_KERNELS/5.10/build"
	install_says "$1" 0 'not installed for Linux 5.10.0-amd64: it is too old.* 6.1 or later'
}

unknown_series() {
	only_kernel 6.13.0-amd64 "$KDIR"
	install_says qedr-qed 0 'not installed for Linux 6.13.0-amd64: .*knows series 6.1 6.12 .*not 6.13'
}

other_interface() {
	local header

	only_kernel "$KRELEASE" "$KDIR"
	header=$(realpath "$KMODULES/source/include/linux/qed/qed_rdma_if.h")
	echo '#define QED_RDMA_SOMETHING_NEW' | on_host tee --append "$header"
	install_says qedr-qed 0 "not installed for Linux .*: its qed has another interface"
}

no_headers() {
	only_kernel "$KRELEASE"
	install_says qedr 0 "not installed for Linux .*: its headers are not installed"
}

check "the packages build from a fresh clone" build_packages HEAD deb deb-qed
have_packages || finish
check "a host has Linux $KRELEASE" prepare
for name in qedr qedr-qed; do
	check "$name: a failed build" fails_to_build $name
done
for name in qedr qedr-qed; do
	check "$name: a kernel that is too old" too_old $name
done
check "qedr: a kernel without its headers" no_headers
check "qedr-qed: a series that it does not know" unknown_series
check "qedr-qed: a qed with another interface" other_interface
finish
