#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: kernels.sh [SERIES...]
# The driver, and patched qed where there is one, compile with no warning on those series,
# by default on each whose headers have been fetched.
# shellcheck source=tests/ktap.sh
. "$(dirname "$0")/../ktap.sh"
# shellcheck source=scripts/lib/common.sh
. scripts/lib/common.sh
# shellcheck source=scripts/lib/kernel.sh
. scripts/lib/kernel.sh
# shellcheck source=scripts/lib/build.sh
. scripts/lib/build.sh
# shellcheck source=scripts/lib/qed.sh
. scripts/lib/qed.sh

CHECK_TIMEOUT=1800

# build_against SERIES MAKE_ARGUMENT...: set "output".
build_against() {
	local folder=$TOP/build/qedr-series-$1 status=0

	scripts/stage-driver "$folder"
	output=$(KDIR=$OTHER_KERNELS/$1/build kbuild "$folder" "${@:2}" 2>&1) || status=$?
	echo "$output"
	return "$status"
}

driver_compiles() {
	build_against "$1" KCFLAGS=-Werror
	assert_fails grep WARNING <<<"$output"
}

# Debian 13 lacks the compilers of such kernels.
is_too_old() {
	assert_fails build_against "$1" CC=gcc-12
	assert_match "$output" "cannot build for Linux $1.*too old" "make's output"
}

qed_compiles() {
	local tree

	tree=$(mktemp -d -p /var/tmp)
	defer rm -rf "$tree"
	stage_qed_series "$1" "$tree"
	MAKEFLAGS=-j$BUILD_JOBS KCFLAGS=-Werror compat/qed/build "$OTHER_KERNELS/$1/build" "$tree"
}

builds=("$OTHER_KERNELS"/*/build)
builds=("${builds[@]%/build}")
(($#)) || set -- "${builds[@]##*/}"
for series; do
	if dpkg --compare-versions "$series" lt 6.1; then
		check "Linux $series is refused as too old" is_too_old "$series"
		continue
	fi
	check "the driver compiles on Linux $series" driver_compiles "$series"
	[[ " ${QED_SERIES[*]} " != *" $series "* ]] ||
		check "patched qed compiles on Linux $series" qed_compiles "$series"
done
finish
