#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# NVMe-oF between two adapters, and against the peer if the guest has one.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/guest/nvmeof.sh
. "$(dirname "$0")/nvmeof.sh"

MIB=4
is_soak && MIB=16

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
	[ "$QEDR_PEER" != siw ] || expect_splat 'inconsistent lock state'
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

if [[ $QEDR_ADAPTERS == *" "* ]]; then
	crosslink_up 2
	check "host and target" verified_io "$NEAR_ADDR" "$FAR_ADDR"
	check "target with use_srq" shared_receive_queue
	check "1% loss" lossy_wire "$NEAR_ADDR" "$FAR_ADDR"
	check "connecting to a closed port fails" closed_port
	crosslink_down
fi

if [ -n "$QEDR_PEER" ]; then
	crosslink_up "$QEDR_PEER"
	check "target, $QEDR_PEER as host" verified_io "$FAR_ADDR" "$NEAR_ADDR"
	is_soak &&
		check "target, $QEDR_PEER as host, 1% loss" lossy_wire "$FAR_ADDR" "$NEAR_ADDR"
	check "host, $QEDR_PEER as target" peer_is_target verified_io
	is_soak && check "host, $QEDR_PEER as target, 1% loss" peer_is_target lossy_wire
	crosslink_down
fi
finish
