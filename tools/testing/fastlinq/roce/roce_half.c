// SPDX-License-Identifier: GPL-2.0
/* What a QP's requester and responder have in common: each has its own view of the peer. */
#include "net/port.h"
#include "rdma/rdma_stats.h"
#include "roce/roce_half.h"

#define PKEY_PARTITION 0x7fff

struct roce_packet half_packet(const struct roce_half *half, enum roce_op op, u32 psn)
{
	return (struct roce_packet) {
		.path = half->path,
		.service = half->service,
		.op = op,
		.pkey = half->pkey,
		.dest_qp = half->dest_qp,
		.psn = psn & ROCE_PSN_MASK,
	};
}

void half_send(const struct roce_half *half, const struct roce_packet *pkt, u8 *frame)
{
	size_t size = roce_build(frame, pkt);

	rdma_stat_sent(half->a, half->counter_id, size);
	port_send(half->a, frame, size);
}

bool half_accepts(const struct roce_half *half, const struct roce_packet *pkt)
{
	const struct roce_path *ours = &half->path, *theirs = &pkt->path;

	return !half->in_error && pkt->service == half->service &&
	       !((pkt->pkey ^ half->pkey) & PKEY_PARTITION) && theirs->encap == ours->encap &&
	       !((theirs->vlan ^ ours->vlan) & VLAN_VID_MASK) &&
	       !memcmp(theirs->sgid, ours->dgid, sizeof(ours->dgid)) &&
	       !memcmp(theirs->dgid, ours->sgid, sizeof(ours->sgid));
}
