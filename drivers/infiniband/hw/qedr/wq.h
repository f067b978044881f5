/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What posting, polling and flushing share: a kernel CQ's members, and their queues. */
#ifndef QEDR_WQ_H
#define QEDR_WQ_H

#include "qedr.h"

/* cq.c */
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
static inline void qedr_cq_doorbell(struct qedr_cq *cq)
{
	lockdep_assert_held(&cq->lock);
	qedr_doorbell_ring64(&cq->db, cq->db_flags |
			     FIELD_PREP(QEDR_DB_CQ_CONSUMED, cq->consumed));
}

/**
 * qedr_srq_complete() - free the slot that a CQE's tag names
 * @srq: the kernel SRQ
 * @tag: the slot's generation above its index
 * @wr_id: receives the request's id
 *
 * Context: Under the lock of the CQ that has the entry.
 * Return: false if no such request is outstanding.
 */
static inline bool qedr_srq_complete(struct qedr_srq *srq, u64 tag, u64 *wr_id)
{
	u32 index = lower_32_bits(tag), generation = upper_32_bits(tag);
	struct qedr_srq_slot *slot;

	if (unlikely(index >= srq->depth || !(generation & 1)))
		return false;

	guard(spinlock)(&srq->lock);
	slot = &srq->slots[index];
	if (unlikely(slot->generation != generation))
		return false;

	*wr_id = slot->wr_id;
	slot->generation++;
	slot->next_free = srq->first_free;
	srq->first_free = index;
	return true;
}

/* How long firmware has to flush a stopped QP. The vendor's driver waits as long. */
#define QEDR_FLUSH_GRACE	(5 * HZ)

/* wq.c */
void qedr_flush_init(struct qedr_qp *qp);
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
