/* SPDX-License-Identifier: GPL-2.0 */
/* Completion queues: the ring, arming, overflow and resizing. */
#ifndef FASTLINQ_CQ_H
#define FASTLINQ_CQ_H

#include "core/chain.h"
#include "core/engine.h"
#include "rdma/rdma.h"

struct cq {
	struct adapter *a;
	u16 icid;
	u16 dpi;
	u64 handle;
	unsigned int cnq_id;
	/* One for the table of CQs, and one for each queue that completes here. */
	unsigned int references;
	bool destroyed, overflowed;

	struct chain ring;
	bool odd_lap;
	bool ring_toggle;	/* of the ramrod that gave the ring; not a CQE's toggle */
	/* Free-running counts of CQEs, as the doorbell has them. */
	u32 produced, consumed;
	u32 announced;		/* @produced at the last notification */
	u32 solicited;		/* @produced after the last solicited or failed CQE */
	u8 armed;		/* the doorbell's arm flags */
	u16 notifications;

	STAILQ_HEAD(, late_cqe) late;
	struct timer delay;
};

/* NULL, after a violation that names @user, if there is no such CQ. */
struct cq *cq_get(struct adapter *a, u32 cid, const char *user);
void cq_put(struct cq *cq);

/* Sets the toggle itself. False if the CQ has overflowed, now or earlier. */
bool cq_post(struct cq *cq, const union rdma_cqe *cqe, bool solicited);
void cq_ring(struct cq *cq, const struct doorbell *doorbell);
void cq_forget_all(struct adapter *a);

#endif
