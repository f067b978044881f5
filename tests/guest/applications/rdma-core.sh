#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# rdma-core.sh [PATTERN]: rdma-core's own test suite on adapter 1.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

# Three tests skip without huge pages.
echo 32 >/proc/sys/vm/nr_hugepages
CHECK_TIMEOUT=1800 check_ktap "rdma-core" "$(dirname "$0")/rdma_core_suite.py" \
	"$QEDR_DRIVER" "$(rdmadev 1)" "$(gid_index 1 v2)" "$QEDR_LOGS/rdma-core.results" "$@"
finish
