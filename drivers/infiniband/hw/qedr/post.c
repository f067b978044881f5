// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Posting to kernel queues. A chain takes one lock and rings one doorbell. */
#include "gsi.h"
#include "trace.h"
#include "verbs.h"
#include "wq.h"

/* The value of wq->posted at which the queue takes no more */
static __always_inline u32 qedr_wq_limit(const struct qedr_wq *wq)
{
	lockdep_assert_held(&wq->lock);
	if (unlikely(wq->mode == QEDR_WQ_CLOSED))
		return wq->posted;
	/* Pairs with the poller, which has then finished with the slots. */
	return smp_load_acquire(&wq->done) + wq->depth;
}

static int qedr_wq_refusal(const struct qedr_wq *wq)
{
	return wq->mode == QEDR_WQ_CLOSED ? -EINVAL : -ENOMEM;
}

static u64 qedr_mr_pbl(const struct ib_mr *mr)
{
	return to_qedr_mr(mr)->mem.pbl.root.bus;
}

static __always_inline int qedr_sq_encode(struct qedr_wq *sq, u32 index,
					  const struct ib_send_wr *wr,
					  union qedr_wqe *wqe)
{
	int size = qedr_wqe_encode_send(wqe, wr, qedr_mr_pbl, &sq->caps,
					sq->prev_size,
					&sq->sends[index & sq->mask]);

	if (likely(size >= 0))
		sq->prev_size = size;
	return size;
}

static int qedr_sq_put_across(struct qedr_wq *sq, u32 index, const struct ib_send_wr *wr)
{
	int size = qedr_sq_encode(sq, index, wr, sq->spill);

	if (size < 0)
		return size;
	qedr_ring_write(&sq->ring, sq->spill, size * sizeof(*sq->spill));
	return 0;
}

/* A request that is refused has touched only free space. */
static __always_inline int qedr_sq_put(struct qedr_wq *sq, u32 index,
				       const struct ib_send_wr *wr)
{
	union qedr_wqe *wqe = sq->ring.next;
	int size;

	if (unlikely(sq->ring.next + sq->caps.max_bytes >= sq->ring.page_end))
		return qedr_sq_put_across(sq, index, wr);

	size = qedr_sq_encode(sq, index, wr, wqe);
	if (unlikely(size < 0))
		return size;
	sq->ring.next = wqe + size;
	return 0;
}

int qedr_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		   const struct ib_send_wr **bad_wr)
{
	struct qedr_qp *qp = to_qedr_qp(ibqp);
	struct qedr_wq *sq = &qp->sq;
	unsigned long flags;
	u32 posted, limit;
	int err = 0;
	u8 mode;

	if (unlikely(ibqp->qp_type == IB_QPT_GSI))
		return qedr_gsi_post_send(qp, wr, bad_wr);

	spin_lock_irqsave(&sq->lock, flags);
	limit = qedr_wq_limit(sq);
	for (posted = sq->posted; wr; wr = wr->next, posted++) {
		err = unlikely(posted == limit) ? qedr_wq_refusal(sq) :
						  qedr_sq_put(sq, posted, wr);
		if (unlikely(err)) {
			*bad_wr = wr;
			break;
		}
		trace_qedr_post_send(ibqp, wr);
	}
	WRITE_ONCE(sq->posted, posted);

	mode = sq->mode;
	if (likely(mode == QEDR_WQ_LIVE && posted != sq->rung))
		qedr_wq_ring(sq);
	spin_unlock_irqrestore(&sq->lock, flags);

	if (unlikely(mode == QEDR_WQ_FLUSHING))
		qedr_cq_kick(sq->cq, &sq->flush);
	return err;
}

static __always_inline void qedr_rq_put_sge(struct qedr_wq *rq,
					    const struct ib_sge *sge, u32 count)
{
	qedr_wqe_encode_recv(qedr_ring_take(&rq->ring, sizeof(struct qedr_recv_sge)),
			     sge, count);
}

static void qedr_rq_put_list(struct qedr_wq *rq, const struct ib_sge *sge, u32 count)
{
	static const struct ib_sge empty;

	/* Firmware needs an element even when there is nothing to receive. */
	qedr_rq_put_sge(rq, count ? sge : &empty, max(count, 1));
	for (u32 i = 1; i < count; i++)
		qedr_rq_put_sge(rq, &sge[i], 0);
}

static __always_inline int qedr_rq_put(struct qedr_wq *rq, u32 index,
				       const struct ib_recv_wr *wr)
{
	unsigned int count = wr->num_sge;

	/* Every queue allows one SGE. */
	if (unlikely(count != 1 && count > rq->caps.max_sge))
		return -EINVAL;

	rq->recvs[index & rq->mask] = wr->wr_id;
	if (likely(count == 1))
		qedr_rq_put_sge(rq, wr->sg_list, 1);
	else
		qedr_rq_put_list(rq, wr->sg_list, count);
	return 0;
}

static __always_inline void qedr_rq_ring(struct qedr_qp *qp)
{
	struct qedr_doorbell *flags_db = &qp->rq_flags_db;

	qedr_wq_ring(&qp->rq);
	if (flags_db->reg) {
		writel_relaxed(flags_db->last32, flags_db->reg);
		qedr_doorbell_push();
	}
}

static noinline int qedr_post_recv_chain(struct qedr_qp *qp, const struct ib_recv_wr *wr,
					 const struct ib_recv_wr **bad_wr)
{
	struct qedr_wq *rq = &qp->rq;
	unsigned long flags;
	u32 posted, limit;
	int err = 0;
	u8 mode;

	if (unlikely(qp->ibqp.qp_type == IB_QPT_GSI))
		return qedr_gsi_post_recv(qp, wr, bad_wr);

	spin_lock_irqsave(&rq->lock, flags);
	limit = qedr_wq_limit(rq);
	for (posted = rq->posted; wr; wr = wr->next, posted++) {
		err = unlikely(posted == limit) ? qedr_wq_refusal(rq) :
						  qedr_rq_put(rq, posted, wr);
		if (unlikely(err)) {
			*bad_wr = wr;
			break;
		}
		trace_qedr_post_recv(qp->ibqp.device, qp->ibqp.qp_num, wr);
	}
	WRITE_ONCE(rq->posted, posted);

	mode = rq->mode;
	if (likely(mode == QEDR_WQ_LIVE && posted != rq->rung))
		qedr_rq_ring(qp);
	spin_unlock_irqrestore(&rq->lock, flags);

	if (unlikely(mode == QEDR_WQ_FLUSHING))
		qedr_cq_kick(rq->cq, &rq->flush);
	return err;
}

/*
 * Consumers give receives back one at a time. When nothing about one is special,
 * it needs no call but the lock's, and so few registers have to be saved. QP1
 * counts as special, since its @rq stays closed.
 */
static noinline int qedr_post_recv_one(struct qedr_wq *rq, const struct ib_recv_wr *wr,
				       const struct ib_recv_wr **bad_wr)
{
	struct qedr_qp *qp = container_of(rq, struct qedr_qp, rq);
	struct qedr_recv_sge *sge;
	unsigned long flags;
	u32 posted;

	spin_lock_irqsave(&rq->lock, flags);
	posted = rq->posted;
	sge = rq->ring.next;
	if (unlikely(rq->mode != QEDR_WQ_LIVE || posted == qedr_wq_limit(rq) ||
		     sge + 1 == rq->ring.page_end)) {
		spin_unlock_irqrestore(&rq->lock, flags);
		return qedr_post_recv_chain(qp, wr, bad_wr);
	}

	rq->ring.next = sge + 1;
	rq->recvs[posted & rq->mask] = wr->wr_id;
	qedr_wqe_encode_recv(sge, wr->sg_list, 1);
	WRITE_ONCE(rq->posted, posted + 1);
	qedr_rq_ring(qp);
	spin_unlock_irqrestore(&rq->lock, flags);
	return 0;
}

int qedr_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		   const struct ib_recv_wr **bad_wr)
{
	struct qedr_qp *qp = to_qedr_qp(ibqp);

	if (likely(wr && !wr->next && wr->num_sge == 1) &&
	    !trace_qedr_post_recv_enabled())
		return qedr_post_recv_one(&qp->rq, wr, bad_wr);
	return qedr_post_recv_chain(qp, wr, bad_wr);
}

static int qedr_srq_put(struct qedr_srq *srq, const struct ib_recv_wr *wr)
{
	unsigned int count = wr->num_sge;
	u32 index = srq->first_free;
	struct qedr_srq_slot *slot;

	lockdep_assert_held(&srq->lock);
	if (unlikely(count > srq->max_sge))
		return -EINVAL;
	if (unlikely(index == srq->depth))
		return -ENOMEM;

	slot = &srq->slots[index];
	srq->first_free = slot->next_free;
	slot->wr_id = wr->wr_id;
	slot->generation++;

	qedr_wqe_encode_srq_head(srq->ring.next,
				 (u64)slot->generation << 32 | index, count);
	qedr_ring_advance(&srq->ring, sizeof(struct qedr_srq_head));
	for (unsigned int i = 0; i < count; i++) {
		qedr_wqe_encode_srq_sge(srq->ring.next, &wr->sg_list[i]);
		qedr_ring_advance(&srq->ring, sizeof(struct qedr_recv_sge));
	}
	srq->elements_posted += 1 + count;
	srq->requests_posted++;
	return 0;
}

int qedr_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
		       const struct ib_recv_wr **bad_wr)
{
	struct qedr_srq *srq = to_qedr_srq(ibsrq);
	__le64 *producers = srq->producers.pages->cpu;
	int err = 0;

	guard(spinlock_irqsave)(&srq->lock);
	for (; wr; wr = wr->next) {
		err = qedr_srq_put(srq, wr);
		if (unlikely(err)) {
			*bad_wr = wr;
			break;
		}
		trace_qedr_post_srq(ibsrq->device, srq->id, wr);
	}

	/* Firmware may look at any time, so descriptors come before their counts. */
	dma_wmb();
	WRITE_ONCE(*producers, cpu_to_le64(FIELD_PREP(QEDR_SRQ_ELEMENTS, srq->elements_posted) |
					   FIELD_PREP(QEDR_SRQ_REQUESTS, srq->requests_posted)));
	return err;
}
