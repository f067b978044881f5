# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the packages are built from.  Each function copies a part of it into the folder $1.

stage_qedr() {
	(cd "$TOP" && cp -r --parents LICENSES compat contrib/ucx dkms drivers include patches \
		scripts/stage-driver tools/qedr-status "$1")
}

stage_patched_qed() {
	local series

	(cd "$TOP" && cp -r --parents compat/qed/build dkms "$1")
	for series in "${QED_SERIES[@]}"; do
		stage_qed_series "$series" "$1/linux-$series"
	done
}
