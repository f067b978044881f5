// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Posting receives to a QP. A chain takes one lock and rings one doorbell. */
#include "wq.h"

/* @count is the request's number of elements in its first, and else 0. */
static QEDR_INLINE void qedr_rq_encode(struct qedr_recv_sge *to, const struct ibv_sge *sge,
				       uint32_t count)
{
#ifndef __CHECKER__	/* sparse has no vectors */
	/* A little-endian ibv_sge is laid out as an element is, so it moves at once. */
	if (htole32(1) == 1) {
		uint32_t words __attribute__((vector_size(sizeof(*to)))) = {};

		memcpy(&words, sge, sizeof(words));
		words &= (typeof(words)) { ~0U, ~0U, ~0U, QEDR_RQE_KEY };
		words |= (typeof(words)) { 0, 0, 0, count << QEDR_RQE_COUNT_SHIFT };
		memcpy(to, &words, sizeof(words));
		return;
	}
#endif
	to->addr = htole64(sge->addr);
	to->length = htole32(sge->length);
	to->key = htole32((sge->lkey & QEDR_RQE_KEY) | count << QEDR_RQE_COUNT_SHIFT);
}

static void qedr_rq_put(struct qedr_wq *rq, const struct ibv_sge *sge, uint32_t count)
{
	static const struct ibv_sge empty;

	/* Firmware needs an element even when there is nothing to receive. */
	if (!count) {
		sge = &empty;
		count = 1;
	}
	for (uint32_t i = 0; i < count; i++) {
		qedr_rq_encode(rq->next, &sge[i], i ? 0 : count);
		rq->next += QEDR_ELEM_BYTES;
		if (rq->next == rq->end)
			rq->next = rq->ring;
	}
}

static QEDR_INLINE void qedr_rq_ring(struct qedr_qp *qp, uint32_t posted, bool iwarp)
{
	qedr_wq_ring(&qp->rq, posted);
	if (iwarp) {
		mmio_write32_le(qp->rq_flags_db, htole32(QEDR_DB_IWARP_RQ_POSTED | qp->rq.id));
		mmio_flush_writes();
	}
}

/* This and the next are entered with the lock held, if it is used, and release it. */
static QEDR_NOINLINE int qedr_recv_any(struct qedr_qp *qp, struct ibv_recv_wr *wr,
				       struct ibv_recv_wr **bad_wr, uint32_t posted)
{
	struct qedr_wq *rq = &qp->rq;
	uint32_t limit = qedr_wq_limit(rq);
	enum qedr_wq_mode mode;
	int err = 0;

	for (; wr && posted != limit && (uint32_t)wr->num_sge <= rq->max_sge; wr = wr->next) {
		rq->recvs[posted++ & rq->mask] = wr->wr_id;
		qedr_rq_put(rq, wr->sg_list, wr->num_sge);
	}
	mode = qedr_wq_mode(rq);
	if (posted != qedr_load(&rq->posted)) {
		qedr_release(&rq->posted, posted);
		if (qedr_mode_in_firmware(mode))
			qedr_rq_ring(qp, posted, qp->rq_flags_db);
	}

	if (unlikely(wr)) {
		err = posted == limit ? qedr_wq_refusal(rq) : EINVAL;
		*bad_wr = wr;
	}
	qedr_wq_unlock(rq, mode);
	return err;
}

/* Requests of one SGE, for as long as neither the ring nor the slots wrap or fill */
static QEDR_NOINLINE int qedr_recv_run(struct qedr_qp *qp, struct ibv_recv_wr *wr,
				       struct ibv_recv_wr **bad_wr)
{
	struct qedr_wq *rq = &qp->rq;
	uint32_t posted = qedr_load(&rq->posted), slot = posted & rq->mask;
	ptrdiff_t room = (int32_t)(qedr_acquire(&rq->done) + qedr_wq_live_depth(rq) - posted);
	struct qedr_recv_sge *next = rq->next, *stop;
	uint64_t *wr_id = &rq->recvs[slot];

	if (unlikely(room <= 0 || !wr))
		return qedr_recv_any(qp, wr, bad_wr, posted);
	room = min_t(size_t, room, rq->mask + 1 - slot);
	stop = next + min(room, (struct qedr_recv_sge *)rq->end - next);

	do {
		if (unlikely(wr->num_sge != 1))
			break;
		*wr_id++ = wr->wr_id;
		qedr_rq_encode(next++, wr->sg_list, 1);
		wr = wr->next;
		if (!wr)
			break;
	} while (next != stop);

	posted += next - (struct qedr_recv_sge *)rq->next;
	rq->next = next == rq->end ? rq->ring : next;
	if (unlikely(wr))
		return qedr_recv_any(qp, wr, bad_wr, posted);

	qedr_release(&rq->posted, posted);
	qedr_rq_ring(qp, posted, qp->rq_flags_db);
	qedr_unlock(&rq->lock);
	return 0;
}

static QEDR_NOINLINE int qedr_recv_contended(struct qedr_qp *qp, struct ibv_recv_wr *wr,
					     struct ibv_recv_wr **bad_wr)
{
	qedr_lock(&qp->rq.lock);
	return qedr_recv_run(qp, wr, bad_wr);
}

/* Most programs give receives back one at a time. */
static QEDR_INLINE int qedr_post_recv(struct qedr_qp *qp, struct ibv_recv_wr *wr,
				      struct ibv_recv_wr **bad_wr, bool iwarp, bool unlocked)
{
	struct qedr_wq *rq = &qp->rq;
	struct qedr_recv_sge *next;
	uint32_t posted;

	if (unlikely(!unlocked && !qedr_trylock(&rq->lock)))
		return qedr_recv_contended(qp, wr, bad_wr);
	if (unlikely(!wr || wr->next || wr->num_sge != 1))
		return qedr_recv_run(qp, wr, bad_wr);

	posted = qedr_load(&rq->posted);
	next = rq->next;
	if (unlikely(posted - qedr_acquire(&rq->done) >= qedr_wq_live_depth(rq) ||
		     next == rq->wrap))
		return qedr_recv_run(qp, wr, bad_wr);

	qedr_rq_encode(next, wr->sg_list, 1);
	rq->next = next + 1;
	rq->recvs[posted & rq->mask] = wr->wr_id;
	qedr_release(&rq->posted, ++posted);
	qedr_rq_ring(qp, posted, iwarp);
	qedr_unlock(&rq->lock);
	return 0;
}

int qedr_post_recv_roce(struct ibv_qp *ibqp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	return qedr_post_recv(to_qedr_qp(ibqp), wr, bad_wr, false, false);
}

int qedr_post_recv_iwarp(struct ibv_qp *ibqp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	return qedr_post_recv(to_qedr_qp(ibqp), wr, bad_wr, true, false);
}

int qedr_post_recv_either(struct ibv_qp *ibqp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	struct qedr_qp *qp = to_qedr_qp(ibqp);

	return qedr_post_recv(qp, wr, bad_wr, qp->rq_flags_db, qp->rq.unlocked);
}
