#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "make apply" takes a good tree, and refuses any other without touching it.
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../../scripts/lib/common.sh"
# shellcheck source=scripts/lib/kernel.sh
. "$TOP/scripts/lib/kernel.sh"
# shellcheck source=scripts/lib/series.sh
. "$TOP/scripts/lib/series.sh"
# shellcheck source=tests/ktap.sh
. "$TOP/tests/ktap.sh"

new_tree() {
	tree=$(mktemp -d -p /var/tmp)
	defer rm -rf "$tree"
	track_series_files "$tree"
}

snapshot() {
	git -C "$tree" rev-parse HEAD 2>&1 || :
	git -C "$tree" status --porcelain 2>&1 || :
	digest_files "$tree" -name .git -prune -o
}

# refused ERE [MAKE_ARGUMENT...]
refused() {
	local before said

	before=$(snapshot)
	said=$(make -s -C "$TOP" apply KSRC="$tree" "${@:2}" 2>&1) && fail "it was accepted"
	assert_match "$said" "$1" "the reason"
	assert_eq "$(snapshot)" "$before" "the tree"
}

takes_every_patch_once() {
	local patches=("$TOP"/patches/*.patch)

	new_tree
	make -s -C "$TOP" apply KSRC="$tree"
	# The cover letter makes no commit, and the pristine tree has one.
	assert_eq "$(git -C "$tree" rev-list --count HEAD)" "${#patches[@]}" commits
	assert_eq "$(git -C "$tree" status --porcelain)" "" "uncommitted changes"
	refused 'already applied'
}

refuses_a_dirty_tree() {
	new_tree
	echo >>"$tree/MAINTAINERS"
	refused 'uncommitted changes'
}

refuses_an_unsuitable_tree() {
	new_tree
	refused 'no companion' WITH=nonesuch
	sed -i 's/^VERSION = .*/VERSION = 5/' "$tree/Makefile"
	git -C "$tree" commit -qam Older
	refused 'is Linux 5'
	rm -rf "$tree/.git"
	refused 'not a git tree'
	rm "$tree/Makefile"
	refused 'not a kernel'
}

undoes_nothing_when_the_last_patch_fails() {
	new_tree
	: >"$tree/MAINTAINERS"
	git -C "$tree" commit -qam Conflict
	refused 'does not apply'
}

need_source
check "every patch becomes a commit, once" takes_every_patch_once
check "a dirty tree is refused" refuses_a_dirty_tree
check "an unsuitable tree is refused" refuses_an_unsuitable_tree
check "a patch that fails leaves the tree untouched" undoes_nothing_when_the_last_patch_fails
finish
