# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# Patched qed and qede as their package has them: a folder for each kernel series,
# made from Debian's source.  Runs in the build environment, after build.sh.

QED_SERIES=(6.1 "$LTS_SERIES" 7.2 "$SERIES")
QED_FOLDERS=(drivers/net/ethernet/qlogic/{qed,qede})

unpack_qed() {
	local paths=("${QED_FOLDERS[@]}" include/linux/qed)

	tar -xf "$1" --no-same-owner --strip-components=1 --wildcards --no-wildcards-match-slash \
		-C "$2" "${paths[@]/#/*/}"
}

# Set QED_SRC to a tree with the stock qed and qede of series $1.
need_qed_source() {
	local tarball=$OTHER_KERNELS/$1/usr/src/linux-source-$1.tar.xz

	if [[ $1 == "$SERIES" ]]; then
		need_source
		QED_SRC=$KSRC
		return
	fi
	need_fetched "$tarball" qed-sources
	QED_SRC=$CACHE/qed-$1-$(stat -c %s-%Y "$tarball")
	cached "$QED_SRC" "Unpacking the qed of Linux $1" unpack_qed "$tarball"
}

# Print the patches for series $1, in order.  compat/qed/SERIES has those that differ.
qed_patches() {
	local patch

	find "$TOP/patches" -name '????-qed-*' -o -name '????-qede-*' | LC_ALL=C sort | while read -r patch; do
		[[ ! -e $TOP/compat/qed/$1/${patch##*/} ]] || patch=$TOP/compat/qed/$1/${patch##*/}
		echo "$patch"
	done
}

# stage_qed_series SERIES DIR: make DIR a folder for compat/qed/build.
stage_qed_series() {
	local patch patches changed

	need_qed_source "$1"
	mapfile -t patches < <(qed_patches "$1")
	mapfile -t changed < <(sed -n 's|^--- a/\(include/\)|\1|p' "${patches[@]}" | sort -u)
	mkdir -p "$2"
	(cd "$QED_SRC" && cp -r --parents "${QED_FOLDERS[@]}" "${changed[@]}" "$2")
	(cd "$2" && sha256sum "${changed[@]}" >stock-headers)
	for patch in "${patches[@]}"; do
		patch -d "$2" -p1 --fuzz=0 --batch --silent --no-backup-if-mismatch -i "$patch" >&2 ||
			die "${patch##*/} does not fit Linux $1: put a version that does in compat/qed/$1"
	done
	cp "$TOP/compat/qed/Kbuild.in" "$2/Kbuild"
}

build_packaged_qed() {
	workshop "$CACHE/workshops/qed-$KERNEL_ID"
	rsync -rc "$1/" "$WORK"
	MAKEFLAGS=-j$BUILD_JOBS "$TOP/compat/qed/build" "$KDIR" "$WORK"
	find "$WORK" -name '*.ko' -exec cp -t "$2" {} +
	cp -r "$1/include" "$2"
}

# Set PRODUCT to the modules for KRELEASE, and their headers.
need_packaged_qed() {
	local tree

	tree=$(mktemp -d -p /var/tmp)
	stage_qed_series "$(cut -d. -f1,2 <<<"$KRELEASE")" "$tree"
	product qed "Building patched qed and qede for $KRELEASE" \
		"$KERNEL_ID $(cd "$tree" && digest_files .) $(sources compat/qed/build)" \
		build_packaged_qed "$tree"
	rm -rf "$tree"
}
