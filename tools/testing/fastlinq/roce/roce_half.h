/* SPDX-License-Identifier: GPL-2.0 */
/* What a QP's requester and responder have in common: each has its own view of the peer. */
#ifndef FASTLINQ_ROCE_HALF_H
#define FASTLINQ_ROCE_HALF_H

#include "core/adapter.h"
#include "roce/roce_packet.h"

/* How many packets one QP may send before the others get their turn. */
#define ROCE_BURST 32

struct roce_half {
	struct adapter *a;
	struct roce_path path;
	enum roce_service service;
	u32 dest_qp;
	u16 pkey;
	u16 mtu;
	u8 counter_id;
	bool in_error;
	struct work *failed;	/* scheduled when the half goes into error by itself */
};

/* A packet for the peer, to be filled in and given to half_send(). */
struct roce_packet half_packet(const struct roce_half *half, enum roce_op op, u32 psn);
/* @frame has ROCE_MAX_FRAME bytes, and the payload at roce_payload_offset(). */
void half_send(const struct roce_half *half, const struct roce_packet *pkt, u8 *frame);
/* Whether the packet comes from the peer, by the right path. */
bool half_accepts(const struct roce_half *half, const struct roce_packet *pkt);

static inline u32 packets_for(u32 length, u16 mtu)
{
	return length ? DIV_ROUND_UP((u64)length, mtu) : 1;
}

#endif
