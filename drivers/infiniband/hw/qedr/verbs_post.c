// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Posting to kernel queues. A chain takes one lock and rings one doorbell. */
#include "cq.h"
#include "flush.h"
#include "gsi.h"
#include "trace.h"
#include "verbs.h"

/* The value of wq->posted at which the queue is full */
static u32 qedr_wq_limit(const struct qedr_wq *wq)
{
	/* Pairs with the poller, which has then finished with the slots. */
	return smp_load_acquire(&wq->done) + wq->depth;
}

static u64 qedr_wr_pbl(const struct ib_send_wr *wr)
{
	if (wr->opcode != IB_WR_REG_MR)
		return 0;
	return to_qedr_mr(reg_wr(wr)->mr)->mem.pbl.root.bus;
}

/* A request that is refused has touched only free space. */
static __always_inline int qedr_sq_put(struct qedr_wq *sq,
				       const struct ib_send_wr *wr)
{
	union qedr_wqe *wqe = sq->ring.next;
	int size;

	if (unlikely(sq->ring.next + sq->caps.max_bytes >= sq->ring.page_end))
		wqe = sq->spill;

	size = qedr_wqe_encode_send(wqe, wr, qedr_wr_pbl(wr), &sq->caps,
				    sq->prev_size,
				    &sq->sends[sq->posted & sq->mask]);
	if (unlikely(size < 0))
		return size;

	if (unlikely(wqe == sq->spill))
		qedr_ring_write(&sq->ring, wqe, size * sizeof(*wqe));
	else
		sq->ring.next = wqe + size;
	sq->prev_size = size;
	return 0;
}

int qedr_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		   const struct ib_send_wr **bad_wr)
{
	struct qedr_qp *qp = to_qedr_qp(ibqp);
	struct qedr_wq *sq = &qp->sq;
	unsigned long flags;
	int err = 0;
	u32 limit;
	u8 mode;

	if (unlikely(ibqp->qp_type == IB_QPT_GSI))
		return qedr_gsi_post_send(qp, wr, bad_wr);

	spin_lock_irqsave(&sq->lock, flags);
	limit = sq->mode == QEDR_WQ_CLOSED ? sq->posted : qedr_wq_limit(sq);
	for (; wr; wr = wr->next) {
		if (unlikely(sq->posted == limit))
			err = sq->mode == QEDR_WQ_CLOSED ? -EINVAL : -ENOMEM;
		else
			err = qedr_sq_put(sq, wr);
		if (unlikely(err)) {
			*bad_wr = wr;
			break;
		}
		WRITE_ONCE(sq->posted, sq->posted + 1);
		trace_qedr_post_send(ibqp, wr);
	}

	mode = sq->mode;
	if (likely(mode == QEDR_WQ_LIVE && sq->posted != sq->rung))
		qedr_wq_ring(sq);
	spin_unlock_irqrestore(&sq->lock, flags);

	if (unlikely(mode == QEDR_WQ_FLUSHING))
		qedr_cq_kick(sq->cq, &sq->flush);
	return err;
}

static __always_inline int qedr_rq_put(struct qedr_wq *rq,
				       const struct ib_recv_wr *wr)
{
	static const struct ib_sge empty;
	const struct ib_sge *sge = wr->sg_list;
	unsigned int count = wr->num_sge;

	if (unlikely(count > rq->caps.max_sge))
		return -EINVAL;
	/* Firmware needs an element even when there is nothing to receive. */
	if (unlikely(!count)) {
		sge = &empty;
		count = 1;
	}

	rq->recvs[rq->posted & rq->mask] = wr->wr_id;
	qedr_wqe_encode_recv(rq->ring.next, sge, count);
	qedr_ring_advance(&rq->ring, sizeof(struct qedr_recv_sge));
	while (unlikely(--count)) {
		qedr_wqe_encode_recv(rq->ring.next, ++sge, 0);
		qedr_ring_advance(&rq->ring, sizeof(struct qedr_recv_sge));
	}
	return 0;
}

int qedr_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		   const struct ib_recv_wr **bad_wr)
{
	struct qedr_qp *qp = to_qedr_qp(ibqp);
	struct qedr_doorbell *flags_db = &qp->rq_flags_db;
	struct qedr_wq *rq = &qp->rq;
	unsigned long flags;
	int err = 0;
	u32 limit;
	u8 mode;

	if (unlikely(ibqp->qp_type == IB_QPT_GSI))
		return qedr_gsi_post_recv(qp, wr, bad_wr);

	spin_lock_irqsave(&rq->lock, flags);
	limit = rq->mode == QEDR_WQ_CLOSED ? rq->posted : qedr_wq_limit(rq);
	for (; wr; wr = wr->next) {
		if (unlikely(rq->posted == limit))
			err = rq->mode == QEDR_WQ_CLOSED ? -EINVAL : -ENOMEM;
		else
			err = qedr_rq_put(rq, wr);
		if (unlikely(err)) {
			*bad_wr = wr;
			break;
		}
		WRITE_ONCE(rq->posted, rq->posted + 1);
		trace_qedr_post_recv(ibqp->device, ibqp->qp_num, wr);
	}

	mode = rq->mode;
	if (likely(mode == QEDR_WQ_LIVE && rq->posted != rq->rung)) {
		qedr_wq_ring(rq);
		if (flags_db->reg)
			writel(flags_db->last32, flags_db->reg);
	}
	spin_unlock_irqrestore(&rq->lock, flags);

	if (unlikely(mode == QEDR_WQ_FLUSHING))
		qedr_cq_kick(rq->cq, &rq->flush);
	return err;
}

static int qedr_srq_put(struct qedr_srq *srq, const struct ib_recv_wr *wr)
{
	unsigned int count = wr->num_sge;
	u32 index = srq->first_free;
	struct qedr_srq_slot *slot;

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
	struct qedr_srq_producers *producers = srq->producers.pages->cpu;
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

	/* Firmware may look at any time: descriptors come before their count, */
	dma_wmb();
	WRITE_ONCE(producers->elements, cpu_to_le32(srq->elements_posted));
	/* and that before the count of requests. */
	dma_wmb();
	WRITE_ONCE(producers->requests, cpu_to_le32(srq->requests_posted));
	return err;
}
