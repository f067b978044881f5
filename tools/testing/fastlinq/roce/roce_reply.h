/* SPDX-License-Identifier: GPL-2.0 */
/* A responder's way out: acknowledgments and read data, sent in the order of the requests. */
#ifndef FASTLINQ_ROCE_REPLY_H
#define FASTLINQ_ROCE_REPLY_H

#include "rdma/mr.h"
#include "roce/roce_half.h"

struct response {
	enum roce_op op;	/* ROCE_ACK, ROCE_ATOMIC_ACK, or ROCE_READ_FIRST for any read */
	u32 psn;
	u32 msn;
	u8 syndrome;
	u64 original;
	bool replayed;		/* the request was a duplicate */

	/* What is left of a read. */
	struct mr_user user;
	u32 rkey;
	u64 va;
	u32 length;
	bool started;

	TAILQ_ENTRY(response) link;
};

struct replies {
	const struct roce_half *half;

	TAILQ_HEAD(response_list, response) waiting;
	unsigned int reads;	/* and atomics, among those waiting; replays aside */
	struct work pump;
	/* A read's region went away under it. The NAK is sent, and the rest dropped. */
	void (*read_failed)(struct replies *replies);
};

void replies_init(struct replies *replies, const struct roce_half *half,
		  void (*read_failed)(struct replies *replies));
/* Sends a copy of @response, at once if nothing is ahead of it. */
void replies_add(struct replies *replies, const struct response *response);
/* The requester has gone back to @psn, and will ask again for all from there on. */
void replies_rewind(struct replies *replies, u32 psn);
void replies_clear(struct replies *replies);

#endif
