#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# nvme-recovery.sh UNBINDS RECOVERIES [SEED]: the host's and the target's adapter
# go away in turn during NVMe-oF writes.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

outages() {
	modprobe nvme-rdma
	nvmeof_target_up "$FAR_ADDR"
	export NVME_NQN NVME_PORT NVME_SUBSYSTEM {NEAR,FAR}_{ADDR,NETDEV}
	export -f crosslink_rejoin crosslink_route
	"$GUEST_TESTS/nvme_outages.py" "$1" "$2" "${3:-1}"
	nvmeof_disconnect
	nvmeof_target_down
}

(($# >= 2)) || fail "give the numbers of unbinds and of recoveries"
crosslink_up 2
CHECK_TIMEOUT=$((200 + 60 * ($1 + $2))) check_ktap "outages during NVMe-oF writes" outages "$@"
crosslink_down
finish
