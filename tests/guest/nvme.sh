#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# nvme.sh adapters|peer|lossy-peer...: NVMe-oF between two adapters, or between
# adapter 1 and the peer in both roles.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/guest/nvmeof.sh
. "$(dirname "$0")/nvmeof.sh"

MIB=4
[ "$QEDR_KERNEL" != debug ] || MIB=1

# verified_io HOST_ADDRESS TARGET_ADDRESS [NVMET_RDMA_PARAMETER...]
verified_io()
{
	nvmeof_target_up "${@:2}"
	defer nvmeof_target_down
	nvmeof_connect "$1" "$2"
	defer nvmeof_disconnect
	fio_verify "$NVME_DISK" "$MIB"
	same_bytes "$NVME_DISK" "$NVME_BACKING" "$MIB"
}

shared_receive_queue()
{
	verified_io "$NEAR_ADDR" "$FAR_ADDR" use_srq=1 srq_size=256
	# nvmet-rdma falls back to plain receive queues without a word.
	rdma resource show srq | grep nvmet_rdma
}

lossy_wire()
{
	local before

	# Enough frames that some are sure to be lost.
	((MIB > 1)) || MIB=2
	before=$(model_stat wire lost)
	model wire loss=0.01 seed=1
	defer model wire loss=0
	verified_io "$@"
	assert_ge "$(model_stat wire lost)" $((before + 10)) "frames lost"
}

# Accepting a connection makes siw trip lockdep, which then turns itself off.
# So these cases come last.
peer_is_target()
{
	[ "$QEDR_PEER" != siw ] || expect_lockdep_in_siw
	"$1" "$NEAR_ADDR" "$FAR_ADDR"
}

closed_port()
{
	local try

	for try in 1 2 3; do
		assert_fails nvmeof_connect "$NEAR_ADDR" "$FAR_ADDR"
		echo "refused $try times"
	done
}

between_adapters()
{
	crosslink_up 2
	check "host and target" verified_io "$NEAR_ADDR" "$FAR_ADDR"
	check "target with use_srq" shared_receive_queue
	check "1% loss" lossy_wire "$NEAR_ADDR" "$FAR_ADDR"
	check "connecting to a closed port fails" closed_port
	crosslink_down
}

# against_peer CASE [REMARK]
against_peer()
{
	crosslink_up "$QEDR_PEER"
	check "target, $QEDR_PEER as host${2-}" "$1" "$FAR_ADDR" "$NEAR_ADDR"
	check "host, $QEDR_PEER as target${2-}" peer_is_target "$1"
	crosslink_down
}

(($#)) || fail "name a group of cases"
for group; do
	case $group in
	adapters)	between_adapters ;;
	peer)		against_peer verified_io ;;
	lossy-peer)	against_peer lossy_wire ", 1% loss" ;;
	*)		fail "no such group: $group" ;;
	esac
done
finish
