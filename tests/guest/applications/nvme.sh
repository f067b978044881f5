#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# nvme.sh adapters|peer|lossy-peer...: NVMe-oF between two adapters, or between
# adapter 1 and the peer in both roles.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

MIB=4
[ "$QEDR_KERNEL" != debug ] || MIB=1

# session HOST_ADDRESS TARGET_ADDRESS [NVMET_RDMA_PARAMETER...]
session() {
	nvmeof_target_up "${@:2}"
	defer nvmeof_target_down
	nvmeof_connect "$1" "$2"
	defer nvmeof_disconnect
	verified_io "$NVME_DISK" "$NVME_BACKING" "$MIB"
}

shared_receive_queue() {
	session "$NEAR_ADDR" "$FAR_ADDR" use_srq=1 srq_size=256
	# nvmet-rdma falls back to plain receive queues without a word.
	rdma resource show srq | grep nvmet_rdma
}

lossy_session() {
	# Enough frames that some are sure to be lost.
	((MIB > 1)) || MIB=2
	loses_frames session "$@"
}

# Accepting a connection makes siw trip lockdep, which then turns itself off.
# So these cases come last.
peer_is_target() {
	[ "$QEDR_PEER" != siw ] || expect_lockdep_in_siw
	"$1" "$NEAR_ADDR" "$FAR_ADDR"
}

closed_port() {
	local try

	for try in 1 2 3; do
		assert_fails nvmeof_connect "$NEAR_ADDR" "$FAR_ADDR"
		echo "refused $try times"
	done
}

between_adapters() {
	crosslink_up 2
	check "host and target" session "$NEAR_ADDR" "$FAR_ADDR"
	check "target with use_srq" shared_receive_queue
	check "1% loss" lossy_session "$NEAR_ADDR" "$FAR_ADDR"
	check "connecting to a closed port fails" closed_port
	crosslink_down
}

# against_peer CASE [REMARK]
against_peer() {
	crosslink_up "$QEDR_PEER"
	check "target, $QEDR_PEER as host${2-}" "$1" "$FAR_ADDR" "$NEAR_ADDR"
	check "host, $QEDR_PEER as target${2-}" peer_is_target "$1"
	crosslink_down
}

(($#)) || fail "name a group of cases"
for group; do
	case $group in
	adapters)	between_adapters ;;
	peer)		against_peer session ;;
	lossy-peer)	against_peer lossy_session ", 1% loss" ;;
	*)		fail "no such group: $group" ;;
	esac
done
finish
