#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Plain "git am" takes every series.  "make apply" takes a good tree, and refuses any
# other without touching it.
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

# plain_am FOLDER...: of patches/
plain_am() {
	local patches

	new_tree
	mapfile -t patches < <(patches_in "${@/#/$TOP/patches/}")
	git -C "$tree" am "${patches[@]}"
	assert_eq "$(git -C "$tree" rev-list --count HEAD)" $((${#patches[@]} + 1)) commits
}

# takes_every_patch_once [COMPANION...]
takes_every_patch_once() {
	local wanted

	plain_am . resize selftests "$@"
	wanted=$(git -C "$tree" log --format='%T %s')
	new_tree
	make -s -C "$TOP" apply KSRC="$tree" WITH="$*"
	assert_eq "$(git -C "$tree" log --format='%T %s')" "$wanted" commits
	assert_eq "$(git -C "$tree" status --porcelain)" "" "uncommitted changes"
	refused 'already applied'
}

needs_no_git_identity() {
	new_tree
	git -C "$tree" config user.useConfigOnly true
	unset "${!GIT_AUTHOR_@}" "${!GIT_COMMITTER_@}"
	GIT_CONFIG_GLOBAL=/dev/null make -s -C "$TOP" apply KSRC="$tree"
	assert_eq "$(git -C "$tree" log -1 --format=%ce)" "$(git -C "$tree" log -1 --format=%ae)" committer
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

undoes_all_when_a_late_patch_fails() {
	new_tree
	: >"$tree/tools/testing/selftests/Makefile"
	git -C "$tree" commit -qam Conflict
	refused 'patches/selftests/0001-\S* does not apply'
}

spares_an_untracked_file() {
	new_tree
	echo mine >"$tree/Documentation/infiniband/qedr.rst"
	refused 'qedr.rst: already exists'
}

need_source
check "git am takes the driver's series alone" plain_am .
check "git am takes qed's series alone" plain_am qed
check "git am takes the SMB patch alone" plain_am smb
check "make apply commits what git am does, once" takes_every_patch_once
check "so it does with the companions" takes_every_patch_once qed smb
check "it needs no git identity" needs_no_git_identity
check "a dirty tree is refused" refuses_a_dirty_tree
check "an unsuitable tree is refused" refuses_an_unsuitable_tree
check "a patch that fails leaves the tree untouched" undoes_all_when_a_late_patch_fails
check "an untracked file in the way is spared" spares_an_untracked_file
finish
