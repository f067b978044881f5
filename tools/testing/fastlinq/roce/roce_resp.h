/* SPDX-License-Identifier: GPL-2.0 */
/* The RC responder: checks and executes requests. */
#ifndef FASTLINQ_ROCE_RESP_H
#define FASTLINQ_ROCE_RESP_H

#include "rdma/wq.h"
#include "roce/roce_reply.h"

/* One page of responder resources. */
#define ROCE_MAX_IRD (RDMA_RING_PAGE_SIZE / RDMA_RESP_RD_ATOMIC_ELM_SIZE / 2)

struct responder {
	struct roce_half half;
	struct rdma_rq rq;
	unsigned int allowed;	/* of ROCE_IS_WRITE, ROCE_IS_READ and ROCE_IS_ATOMIC */
	u8 max_reads;
	u8 rnr_timer;
	u16 xrc_domain;

	u32 expected;		/* PSN */
	u32 msn;
	bool established;
	bool nak_sent;		/* for @expected; later packets are dropped in silence */

	/* The message under way. */
	unsigned int kind;	/* ROCE_IS_SEND, ROCE_IS_WRITE, or 0 between messages */
	u32 offset;
	u64 va;
	u32 rkey, length;

	/* Atomics are answered from here when they come again. */
	struct atomic_result {
		u32 psn;
		u64 original;
	} atomics[ROCE_MAX_IRD];
	u64 atomic_count;

	struct replies replies;

	/* Packets that wait for an RQ doorbell which may be on its way. */
	STAILQ_HEAD(held_list, held_packet) held;
	unsigned int held_count;
	bool grace_spent;
	struct work rung;
	struct timer grace;
};

/* The caller has zeroed @resp and set the half and the limits. */
bool responder_open(struct responder *resp, struct wq_params *params, u32 psn);
void responder_close(struct responder *resp);

void responder_receive(struct responder *resp, const struct roce_packet *pkt);
/* Into the error state. May be repeated. */
void responder_flush(struct responder *resp);

#endif
