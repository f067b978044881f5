// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Posting sends. A chain takes one lock and rings one doorbell. A lone request
 * of a common kind has a short path, and falls back on the general one.
 */
#include "dpm.h"
#include "wqe.h"

static void qedr_sq_copy_across(struct qedr_wq *wq, const union qedr_wqe *wqe, uint32_t size)
{
	for (uint32_t i = 0; i < size; i++) {
		*(union qedr_wqe *)wq->next = wqe[i];
		wq->next += sizeof(*wqe);
		if (wq->next == wq->end)
			wq->next = wq->ring;
	}
}

/* Returns the WQE in one piece, which near the ring's end is in @spill, or NULL. */
static QEDR_INLINE const union qedr_wqe *qedr_sq_put(struct qedr_sq *sq, uint32_t posted,
						     const struct ibv_send_wr *wr,
						     union qedr_wqe *spill)
{
	struct qedr_wq *wq = &sq->wq;
	union qedr_wqe *wqe = wq->next < wq->wrap ? wq->next : spill;
	uint32_t size = qedr_wqe_encode(sq, wqe, wr, qedr_sq_slot(sq, posted));

	if (!size)
		return NULL;
	if (wqe == spill)
		qedr_sq_copy_across(wq, spill, size);
	else
		wq->next = wqe + size;
	return wqe;
}

QEDR_NOINLINE bool qedr_sq_put_any(struct qedr_sq *sq, uint32_t posted,
				   const struct ibv_send_wr *wr)
{
	union qedr_wqe spill[QEDR_WQE_MAX_ELEMS];

	return qedr_sq_put(sq, posted, wr, spill);
}

/* This and the next six are entered with the lock held, if it is used, and release it. */
static QEDR_NOINLINE int qedr_send_chain(struct qedr_sq *sq, struct ibv_send_wr *wr,
					 struct ibv_send_wr **bad_wr)
{
	struct qedr_wq *wq = &sq->wq;
	uint32_t first = qedr_load(&wq->posted), limit = qedr_wq_limit(wq), posted;
	enum qedr_wq_mode mode;

	for (posted = first; wr; wr = wr->next, posted++) {
		union qedr_wqe *wqe = wq->next;

		if (unlikely(posted == limit))
			break;
		if (likely(wr->num_sge == 1 && !(wr->send_flags & IBV_SEND_INLINE) &&
			   wq->next < wq->wrap &&
			   qedr_wqe_encode_plain(sq, wqe, wr, qedr_sq_slot(sq, posted))))
			wq->next = wqe + QEDR_WQE_PLAIN_ELEMS;
		else if (!qedr_sq_put_any(sq, posted, wr))
			break;
	}
	qedr_release(&wq->posted, posted);
	mode = qedr_wq_mode(wq);
	if (likely(posted != first && qedr_mode_in_firmware(mode)))
		qedr_wq_ring(wq, posted);

	if (unlikely(wr)) {
		int err = posted == limit ? qedr_wq_refusal(wq) : qedr_wqe_refusal(sq, wr);

		qedr_wq_unlock(wq, mode);
		*bad_wr = wr;
		return err;
	}
	qedr_wq_unlock(wq, mode);
	return 0;
}

static QEDR_INLINE int qedr_send_one(struct qedr_sq *sq, struct ibv_send_wr *wr,
				     struct ibv_send_wr **bad_wr, bool unlocked)
{
	struct qedr_wq *wq = &sq->wq;
	uint32_t posted = qedr_load(&wq->posted), used = posted - qedr_acquire(&wq->done);
	union qedr_wqe spill[QEDR_WQE_MAX_ELEMS];
	const union qedr_wqe *wqe = NULL;

	if (used < qedr_wq_live_depth(wq))
		wqe = qedr_sq_put(sq, posted, wr, spill);
	if (!wqe)
		return qedr_send_chain(sq, wr, bad_wr);

	qedr_release(&wq->posted, ++posted);
	if (used)
		return qedr_sq_ring_and_unlock(sq, posted);
	return qedr_dpm_send(sq, wqe, posted, unlocked);
}

static QEDR_NOINLINE int qedr_send_lone(struct qedr_sq *sq, struct ibv_send_wr *wr,
					struct ibv_send_wr **bad_wr)
{
	return qedr_send_one(sq, wr, bad_wr, false);
}

static QEDR_NOINLINE int qedr_send_lone_unlocked(struct qedr_sq *sq, struct ibv_send_wr *wr,
						 struct ibv_send_wr **bad_wr)
{
	return qedr_send_one(sq, wr, bad_wr, true);
}

static QEDR_INLINE int qedr_send_short(struct qedr_sq *sq, struct ibv_send_wr *wr,
				       struct ibv_send_wr **bad_wr, bool is_inline, bool unlocked)
{
	typeof(qedr_send_lone) *lone = unlocked ? qedr_send_lone_unlocked : qedr_send_lone;
	struct qedr_wq *wq = &sq->wq;
	uint32_t posted = qedr_load(&wq->posted), used = posted - qedr_acquire(&wq->done), size;
	union qedr_wqe *wqe = wq->next;

	if (unlikely(used >= qedr_wq_live_depth(wq) || wq->next >= wq->wrap))
		return lone(sq, wr, bad_wr);
	size = is_inline ? qedr_wqe_encode_inline(sq, wqe, wr, qedr_sq_slot(sq, posted)) :
			   qedr_wqe_encode_plain(sq, wqe, wr, qedr_sq_slot(sq, posted));
	if (unlikely(!size))
		return lone(sq, wr, bad_wr);

	wq->next = wqe + size;
	qedr_release(&wq->posted, ++posted);
	if (is_inline && !used)
		return (unlocked ? qedr_dpm_own_roce : qedr_dpm_send_roce)(sq, wqe, posted);
	if (used || le32toh(wqe->head.length) >= sq->ldpm_below ||
	    !qedr_dpm_try_plain(sq, wqe, posted, unlocked))
		qedr_wq_ring(wq, posted);
	qedr_unlock(&wq->lock);
	return 0;
}

static QEDR_NOINLINE int qedr_send_inline(struct qedr_sq *sq, struct ibv_send_wr *wr,
					  struct ibv_send_wr **bad_wr)
{
	return qedr_send_short(sq, wr, bad_wr, true, false);
}

static QEDR_NOINLINE int qedr_send_inline_unlocked(struct qedr_sq *sq, struct ibv_send_wr *wr,
						   struct ibv_send_wr **bad_wr)
{
	return qedr_send_short(sq, wr, bad_wr, true, true);
}

static QEDR_NOINLINE int qedr_send_contended(struct qedr_sq *sq, struct ibv_send_wr *wr,
					     struct ibv_send_wr **bad_wr)
{
	qedr_lock(&sq->wq.lock);
	return qedr_send_chain(sq, wr, bad_wr);
}

static QEDR_INLINE int qedr_send(struct qedr_sq *sq, struct ibv_send_wr *wr,
				 struct ibv_send_wr **bad_wr, bool unlocked)
{
	/* libqedr does so, and programs may test it in place of the result. */
	*bad_wr = NULL;
	if (unlikely(!unlocked && !qedr_trylock(&sq->wq.lock)))
		return qedr_send_contended(sq, wr, bad_wr);
	if (unlikely(!wr) || wr->next)
		return qedr_send_chain(sq, wr, bad_wr);
	if (unlikely(wr->num_sge != 1))
		return (unlocked ? qedr_send_lone_unlocked : qedr_send_lone)(sq, wr, bad_wr);
	if (wr->send_flags & IBV_SEND_INLINE)
		return (unlocked ? qedr_send_inline_unlocked : qedr_send_inline)(sq, wr, bad_wr);
	return qedr_send_short(sq, wr, bad_wr, false, unlocked);
}

int qedr_post_send(struct ibv_qp *ibqp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	return qedr_send(&to_qedr_qp(ibqp)->sq, wr, bad_wr, false);
}

int qedr_post_send_either(struct ibv_qp *ibqp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	struct qedr_sq *sq = &to_qedr_qp(ibqp)->sq;

	return sq->wq.unlocked ? qedr_send(sq, wr, bad_wr, true) : qedr_send(sq, wr, bad_wr, false);
}
