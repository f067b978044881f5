# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# What the static checks share.  They run in the build environment, from the top.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"
[[ ${QEDR_INSIDE-} ]] || exec "$TOP/scripts/enter" "$(realpath "$0")" "$@"
# shellcheck source=scripts/lib/kernel.sh
. "$TOP/scripts/lib/kernel.sh"
# shellcheck source=scripts/lib/build.sh
. "$TOP/scripts/lib/build.sh"
# shellcheck source=scripts/lib/provider.sh
. "$TOP/scripts/lib/provider.sh"

cd "$TOP"
DRIVER=drivers/infiniband/hw/qedr
CHECKER=$(digest <"$TOP/scripts/checks/${0##*/}")
# rdma-core has no u32, __packed or arch/, uses libc's names, and has positive errors.
KERNEL_ONLY_RULES=PREFER_KERNEL_TYPES,PREFER_DEFINED_ATTRIBUTE_MACRO,ARCH_DEFINES,CAMELCASE
KERNEL_ONLY_RULES+=,USE_NEGATIVE_ERRNO

# project_files [FIND_TEST...]: works in an unpacked archive too, so not from git.
project_files() {
	find . \( -name .git -o -path ./build -o -name __pycache__ -o -name '.*_cache' \
		-o -name '.checkpatch-*' \) -prune \
		-o -type f "$@" -printf '%P\n' | LC_ALL=C sort
}

# silent CMD...: CMD succeeds and has nothing to say.
silent() {
	local said

	said=$("$@" 2>&1) && [[ -z $said ]] && return
	echo "$said"
	return 1
}

# Inside a git tree checkpatch calls spdxcheck, which needs the kernel to be one too.
checkpatch() {
	GIT_DIR=/nonexistent "$KSRC/scripts/checkpatch.pl" --root="$KSRC" --strict --terse \
		--no-summary --show-types "$@"
}

# unless_passed KEY CMD...: run CMD unless this check has passed on the same inputs.
unless_passed() {
	local mark

	mark=$CACHE/products/passed-$(digest <<<"$CHECKER ${KSRC_ID-} $1")
	[[ -e $mark ]] || "${@:2}" || return
	mkdir -p "${mark%/*}"
	touch "$mark"
}
