/* SPDX-License-Identifier: GPL-2.0 */
/* The RC requester: turns WQEs into packets, and responses into completions. */
#ifndef FASTLINQ_ROCE_REQ_H
#define FASTLINQ_ROCE_REQ_H

#include "rdma/wq.h"
#include "roce/roce_half.h"

struct requester {
	struct roce_half half;
	struct rdma_sq sq;
	u8 max_reads;		/* atomics count as reads throughout */
	u8 retry_limit, rnr_limit;
	u32 timeout_ms;		/* 0 for none */

	/* Fetched and not completed, oldest first. Only the last can be waiting to begin. */
	STAILQ_HEAD(, message) messages;
	struct message *cursor;	/* the one that @next belongs to, if it is fetched */
	unsigned int reads;

	/* PSNs that never wrap: unacked <= next <= unsent <= unassigned. */
	u64 unacked, next, unsent, unassigned;

	unsigned int retries, rnr_retries;	/* since the last progress */
	u64 last_heard;
	bool resent;		/* from @unacked, so further signs of that loss are old news */
	bool probing;		/* after a timeout, one packet at a time */
	bool paused;		/* by an RNR NAK, until @timer */
	bool drained_state, announce_drained;	/* SQD */

	struct work pump;
	struct timer timer;
};

/* The caller has zeroed @req and set the half and the limits. */
bool requester_open(struct requester *req, struct wq_params *params, u32 psn);
void requester_close(struct requester *req);

void requester_receive(struct requester *req, const struct roce_packet *pkt);
/* Into the error state. May be repeated. */
void requester_flush(struct requester *req);
/* Into SQD, or out of it. */
void requester_drain(struct requester *req, bool drain, bool announce);
bool requester_is_draining(const struct requester *req);

#endif
