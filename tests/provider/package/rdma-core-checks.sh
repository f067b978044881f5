#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: rdma-core-checks.sh [SOURCE]
# Put patches/rdma-core through the steps of rdma-core's buildlib/azure-pipelines.yml that
# compile or check.  SOURCE is a folder with a release, by default the installed one.
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../../../scripts/lib/common.sh"
# shellcheck source=scripts/lib/kernel.sh
. "$TOP/scripts/lib/kernel.sh"
# shellcheck source=scripts/lib/build.sh
. "$TOP/scripts/lib/build.sh"
# shellcheck source=scripts/lib/provider.sh
. "$TOP/scripts/lib/provider.sh"
# shellcheck source=scripts/lib/series.sh
. "$TOP/scripts/lib/series.sh"
# shellcheck source=tests/ktap.sh
. "$TOP/tests/ktap.sh"

CHECK_TIMEOUT=3600
need_source
need_rdma_source
SOURCE=$(realpath -e "${1:-$RDMA_SRC}") || exit
PATCHED=$(mktemp -d -p /var/tmp)

applies() {
	patch_rdma_core "$SOURCE" "$PATCHED"
	note "rdma-core $(sed -n 's/^set(PACKAGE_VERSION "\(.*\)")/\1/p' "$PATCHED/CMakeLists.txt")"
	check_out main
}

# Only files that differ get a new time, so a second run builds little.
check_out() {
	git -C "$PATCHED" checkout -q "$1"
	rsync -rlpc --delete --exclude=/.git "$PATCHED/" "$WORK/source"
}

# Its script downloads checkpatch, so this takes the kernel's, with that script's options.
passes_checkpatch() {
	local ignored patch

	ignored=$(grep -oP '"\KPREFER_KERNEL_TYPES[A-Z_,]*' "$PATCHED/buildlib/azp-checkpatch")
	# Only warnings there, and they ask for macros that rdma-core does not have.
	ignored+=,PREFER_DEFINED_ATTRIBUTE_MACRO
	for patch in $(patches_in "$TOP/patches/rdma-core"); do
		GIT_DIR=/nonexistent "$KSRC/scripts/checkpatch.pl" --no-tree --no-signoff --show-types \
			--ignore "$ignored" - <"$patch"
	done
}

# configure NAME COMPILER OPTION...
configure() {
	CC=$2 cmake -GNinja -S "$WORK/source" -B "$WORK/$1" -DIOCTL_MODE=both -DENABLE_WERROR=0 \
		-DNO_PYVERBS=1 -DNO_MAN_PAGES=1 "${@:3}"
}

# build_from FOLDER NAME: build the provider alone, which must come from that folder.
build_from() {
	local library

	library=$(ninja -C "$WORK/$2" -t targets all | grep -oP '^lib/libqedr-rdmav\d+\.so')
	assert_match "$(ninja -C "$WORK/$2" -t commands "$library" | tail -n 1)" " $1/CMakeFiles/" \
		"what is linked"
	ninja -C "$WORK/$2" -j"$BUILD_JOBS" "$library"
}

# builds NAME COMPILER OPTION...: with no word about the provider's files.  -Werror would
# not do: Debian's compilers are newer than that CI's, and warn about rdma-core's own.
builds() {
	local said

	rm -rf "$WORK/$1/providers/qedr"
	configure "$@"
	said=$(build_from providers/qedr "$1" 2>&1) || fail "$said"
	assert_match "$said" 'Building C object providers/qedr/' "the build"
	assert_eq "$(grep -E 'providers/qedr/\S+:[0-9]+:[0-9]+: ' <<<"$said")" "" "what $2 said"
}

# There is no libnl for other architectures here, and the provider needs none.
cross_builds() {
	PKG_CONFIG_LIBDIR=/nonexistent builds "$1" "$1-linux-gnu-gcc" -DENABLE_RESOLVE_NEIGH=0 \
		-DENABLE_VALGRIND=0 -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR="$1"
}

each_patch_builds() {
	local commit

	defer check_out main
	for commit in $(git -C "$PATCHED" rev-list --reverse pristine..main^); do
		check_out "$commit"
		configure steps gcc -DQEDR_OLD_PROVIDER=0
		build_from providers/qedr/old steps
	done
}

old_provider_builds() {
	configure steps gcc -DQEDR_OLD_PROVIDER=1
	build_from providers/qedr/old steps
}

everything_builds() {
	builds all gcc -DENABLE_STATIC=1
	ninja -C "$WORK/all" -j"$BUILD_JOBS"
}

workshop "$TOP/build/rdma-core-$(digest <<<"$SOURCE")"
check "the series applies" applies
((!ktap_failed)) || finish
check "checkpatch passes it" passes_checkpatch
check "each patch before the last still builds libqedr" each_patch_builds
check "QEDR_OLD_PROVIDER builds libqedr after the last" old_provider_builds
check "gcc builds all of rdma-core, shared and static" everything_builds
check "check-build passes" python3 "$WORK/source/buildlib/check-build" \
	--src "$WORK/source" --build "$WORK/all" --cc gcc --cxx g++
check "sparse has nothing to say about the provider" builds sparse cgcc
check "clang builds it" builds clang clang -DCMAKE_BUILD_TYPE=Debug
for architecture in aarch64 powerpc64le i686; do
	check "gcc builds it for $architecture" cross_builds $architecture
done
finish
