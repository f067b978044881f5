/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A kernel CQ's ring, the queues that complete into it, and software sources. */
#ifndef QEDR_CQ_H
#define QEDR_CQ_H

#include <linux/bitfield.h>

#include "qedr.h"

void qedr_cq_join(struct qedr_cq *cq, enum qedr_member_kind kind,
		  struct qedr_cq_member *member, u64 key);
void qedr_cq_disown(struct qedr_cq *cq, enum qedr_member_kind kind,
		    struct qedr_cq_member *member, struct qedr_srq *srq);
void qedr_cq_leave(struct qedr_cq *cq, enum qedr_member_kind kind,
		   struct qedr_cq_member *member);
struct qedr_cq_member *qedr_cq_search(struct qedr_cq *cq,
				      enum qedr_member_kind kind, u64 key);

/*
 * Any context, without cq->lock or any lock that the source's callbacks take.
 * The source's link must have been initialised.
 */
void qedr_cq_kick(struct qedr_cq *cq, struct qedr_soft_source *source);
void qedr_cq_forget(struct qedr_cq *cq, struct qedr_soft_source *source);

bool qedr_cq_soft_ready(struct qedr_cq *cq);
void qedr_cq_soft_notify(struct qedr_cq *cq);

bool qedr_srq_complete(struct qedr_srq *srq, u64 tag, u64 *wr_id);

/* Runs of completions for one queue are the rule, so try the last one first. */
static inline struct qedr_cq_member *
qedr_cq_find(struct qedr_cq *cq, enum qedr_member_kind kind, u64 key)
{
	struct qedr_cq_member *member = cq->recent[kind];

	lockdep_assert_held(&cq->lock);
	if (likely(member && member->key == key))
		return member;
	return qedr_cq_search(cq, kind, key);
}

static inline bool qedr_cq_has_entry(const struct qedr_cq *cq)
{
	const struct qedr_cqe *cqe = READ_ONCE(cq->ring.next);

	return (READ_ONCE(cqe->flags) & QEDR_CQE_PHASE) == READ_ONCE(cq->phase);
}

static inline void qedr_cq_consume(struct qedr_cq *cq)
{
	lockdep_assert_held(&cq->lock);
	cq->consumed++;
	if (unlikely(qedr_ring_advance(&cq->ring, sizeof(struct qedr_cqe))))
		WRITE_ONCE(cq->phase, cq->phase ^ QEDR_CQE_PHASE);
}

/* Every CQ doorbell carries both the consumer count and the arm flags. */
static inline void qedr_cq_ring(struct qedr_cq *cq)
{
	lockdep_assert_held(&cq->lock);
	qedr_doorbell_ring64(&cq->db, cq->db_flags |
			     FIELD_PREP(QEDR_DB_CQ_CONSUMED, cq->consumed));
}

#endif
