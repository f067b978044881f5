/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What posting to a QP does in each state, and flushing in software. */
#ifndef QEDR_FLUSH_H
#define QEDR_FLUSH_H

#include "qedr.h"

/* How long firmware has to flush a stopped QP. The vendor's driver waits as long. */
#define QEDR_FLUSH_GRACE	(5 * HZ)

void qedr_flush_init(struct qedr_qp *qp);

/* Records and traces a new state. The caller serialises. */
void qedr_qp_set_state(struct qedr_qp *qp, enum ib_qp_state state);

void qedr_wq_open(struct qedr_wq *wq, enum qedr_wq_mode mode);
void qedr_wq_mute(struct qedr_wq *wq);
void qedr_wq_rewind(struct qedr_wq *wq);

/*
 * The three steps of an error. Each may be repeated, skipped, and called from
 * any context but a CQ's poll, for user QPs too.
 *
 * begin: software flushes each queue that firmware was never told of.
 * after_grace: firmware has stopped the QP, or is dead. It gets time to flush
 *	and to announce the last WQE, and then software does what is left.
 * now: firmware will do neither, or never had anything to do.
 */
void qedr_flush_begin(struct qedr_qp *qp);
void qedr_flush_after_grace(struct qedr_qp *qp);
void qedr_flush_now(struct qedr_qp *qp);

static inline void qedr_wq_ring(struct qedr_wq *wq)
{
	u32 posted = wq->posted;

	lockdep_assert_held(&wq->lock);
	/* A poller that sees the count must see the slots behind it. */
	smp_store_release(&wq->rung, posted);
	qedr_doorbell_ring32(&wq->db, wq->db.id |
			     FIELD_PREP(QEDR_DB_POSTED, posted & U16_MAX));
}

#endif
