/* SPDX-License-Identifier: GPL-2.0 */
/* Shared receive queues. They have no doorbell: the producers are in guest memory. */
#ifndef FASTLINQ_SRQ_H
#define FASTLINQ_SRQ_H

#include "rdma/wq.h"

struct srq {
	struct adapter *a;
	u16 id;
	u16 pd;
	/* One for the table of SRQs, one for each QP on it and each receive held. */
	unsigned int references;
	bool destroyed;

	struct chain ring;
	u64 producers;
	u32 elements, wqes;	/* consumed, free-running */
	u32 limit;		/* 0 while not armed */
	bool reported_empty;

	bool xrc;		/* the rest is for XRC */
	bool privileged;
	u16 domain;
	struct cq *cq;
};

struct srq *srq_find(struct adapter *a, u32 id);
void srq_put(struct srq *srq);

/* Fills the list, the wr_id and "malformed". False if the SRQ is empty. */
bool srq_fetch(struct srq *srq, struct rqe *rqe);
void srq_forget_all(struct adapter *a);

#endif
