#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: choice.sh [--brief]
# With "scripts/vm --provider new" programs load our provider, however they are started.
# shellcheck source=tests/provider/package/lib.sh
. "$(dirname "$0")/lib.sh"

OURS=$(provider-of "$QEDR_LIBRARIES/new/${QEDR_LIBQEDR##*/}")

as_nobody() {
	chmod a+rw /dev/infiniband/*
	pings_through "$OURS" setpriv --reuid nobody --reset-env
}

check "rping runs through our provider" pings_through "$OURS"
[[ ${1-} != --brief ]] || finish
check "so it does for another user, with a cleared environment" as_nobody
check "with-provider gives it libqedr" pings_through "$STOCK" with-provider stock env -i
check "and ours again inside that" pings_through "$OURS" with-provider stock with-provider new
finish
