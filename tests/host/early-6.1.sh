#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Debian's 6.1 has helpers that 6.1.0 to 6.4 lack.  Hide them, and run the driver on our own.
# shellcheck source=tests/ktap.sh
. "$(dirname "$0")/../ktap.sh"
# shellcheck source=scripts/lib/common.sh
. scripts/lib/common.sh
# shellcheck source=scripts/lib/kernel.sh
. scripts/lib/kernel.sh
# shellcheck source=scripts/lib/build.sh
. scripts/lib/build.sh

CHECK_TIMEOUT=1800
FOLDER=$TOP/build/qedr-early-6.1
need_kernel 6.1

compiles() {
	scripts/stage-driver "$FOLDER"
	{
		echo '#include <net/ip6_fib.h>'
		printf '#undef %s\n' guard scoped_guard __free in_range container_of_const __counted_by \
			dst_rt6_info
	} >"$FOLDER/hide.h"
	kbuild "$FOLDER" KCFLAGS="-Werror -include linux/compiler_types.h -include $FOLDER/hide.h"
	assert_fails grep GUARD "$FOLDER/qedr-features.h"
}

check "the driver compiles without them" compiles
check_ktap "it passes the selftests" scripts/vm --kernel 6.1 --driver stock --env QEDR_DRIVER=new \
	--adapter iwarp --build selftests --logs "$QEDR_LOGS" -- sh -ec \
	"rmmod qedr; insmod '$FOLDER/qedr.ko'; adapters-up; tests/guest/verbs/selftests.sh qedr_verbs"
finish
