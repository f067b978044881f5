/* SPDX-License-Identifier: GPL-2.0 */
/* A function's share of its chip. Firmware numbers each resource across all functions. */
#ifndef FASTLINQ_SHARE_H
#define FASTLINQ_SHARE_H

#include "core/adapter.h"

enum resource {
	SHARE_BLOCKS,
	SHARE_QUEUE_ZONES,	/* of Ethernet's queues, and of CNQs */
	SHARE_VPORTS,
	SHARE_RSS_ENGINES,
	SHARE_TX_QUEUES,	/* the queue manager's */
	SHARE_ILT_LINES,
	SHARE_LL2_RAM_QUEUES,
	SHARE_LL2_CONTEXT_QUEUES,
	SHARE_CNQS,
	SHARE_RDMA_COUNTERS,
};

/* As a ramrod names it. */
u32 share_first(const struct adapter *a, enum resource kind);
/* False, after a violation, if the chip is shared and @id is not this function's. */
bool share_check(const struct adapter *a, enum resource kind, u32 id);

/* The function's ID, which is the upper half of a CID in a ramrod. */
u16 share_fid(const struct adapter *a);
bool share_check_cid(const struct adapter *a, u32 cid);

#endif
