# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# Git trees to try the series on.  Runs in the build environment, after need_source.

OVERLAY=(drivers/infiniband/hw/qedr include/uapi Documentation tools/testing/selftests/drivers)
OLD_DRIVER=drivers/infiniband/hw/qedr_old

export GIT_AUTHOR_NAME=test GIT_AUTHOR_EMAIL=test@example.invalid
export GIT_COMMITTER_NAME=$GIT_AUTHOR_NAME GIT_COMMITTER_EMAIL=$GIT_AUTHOR_EMAIL

# patches_in FOLDER...: print the patches, in order and without cover letters.
patches_in() {
	local folder

	for folder; do
		find "$folder" -maxdepth 1 -name '*.patch' ! -name '0000-*' | LC_ALL=C sort
	done
}

# track_series_files DIR: put under git the kernel's files that the patches touch.
# Tracking all the others would take minutes and show no more.
track_series_files() {
	local file

	[[ -d $1/.git ]] || git init -q -b main "$1"
	{
		echo Makefile
		cat "$TOP"/patches/{,*/}*.patch | sed -n 's|^diff --git a/\(\S*\) .*|\1|p'
	} | sort -u | while read -r file; do
		[[ -f $KSRC/$file ]] || continue
		install -D -m "$(stat -c %a "$KSRC/$file")" "$KSRC/$file" "$1/$file"
		echo "$file"
	done | git -C "$1" add -f --pathspec-from-file=-
	git -C "$1" commit -q -m Pristine
}

# whole_tree DIR: a full pristine tree that costs no space, since git and install
# replace a file and never write through a link.
whole_tree() {
	rm -rf "$1"
	mkdir -p "${1%/*}"
	cp -al "$KSRC" "$1" 2>/dev/null || { rm -rf "$1"; cp -a "$KSRC" "$1"; }
	rm -rf "$1/.git"
	track_series_files "$1"
}

# patch_rdma_core SOURCE DIR: make DIR a git tree of the rdma-core in folder SOURCE,
# with the tag "pristine" and then patches/rdma-core.
patch_rdma_core() {
	local patches

	rsync -rlp --exclude=/.git --exclude=/.complete "$1/" "$2"
	git -C "$2" init -q -b main
	git -C "$2" add -f .
	git -C "$2" commit -q -m Pristine
	git -C "$2" tag pristine
	mapfile -t patches < <(patches_in "$TOP/patches/rdma-core")
	git -C "$2" am -q --no-3way --whitespace=error "${patches[@]}"
}
