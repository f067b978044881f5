// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Polling and arming kernel CQs.
 *
 * A CQE only says how far a queue has got. What completes is taken from the
 * queue's own slots, so each request completes once whatever firmware says.
 *
 * Each qedr_poll_<kind>() handles the next entry and returns the position after
 * the completions it made. It consumes the entry unless it ran out of room.
 */
#include "trace.h"
#include "verbs.h"
#include "wq.h"

static struct ib_wc *qedr_skip_stale(struct qedr_cq *cq, struct ib_wc *wc)
{
	atomic64_inc(&to_qedr_dev(cq->ibcq.device)->counters.stale_cqes);
	qedr_cq_consume(cq);
	return wc;
}

/* On iWARP the same error also ends the connection, which fails the QP. */
static void qedr_note_failure(struct qedr_qp *qp)
{
	if (!to_qedr_dev(qp->ibqp.device)->iwarp)
		qedr_qp_fail(qp);
}

static void qedr_report_error(struct ib_wc *wc, bool send, u8 code)
{
	struct qedr_dev *dev = to_qedr_dev(wc->qp->device);
	const struct qedr_qp *qp = to_qedr_qp(wc->qp);

	if (send) {
		qedr_wc_set_error(wc, qedr_cqe_send_status(code),
				  QEDR_VENDOR_SEND | code);
		atomic64_inc(&dev->counters.send_errors[wc->status]);
	} else {
		qedr_wc_set_error(wc, qedr_cqe_recv_status(code),
				  QEDR_VENDOR_RECV | code);
		atomic64_inc(&dev->counters.recv_errors[wc->status]);
	}

	if (wc->status != IB_WC_WR_FLUSH_ERR)
		ibdev_warn_ratelimited(&dev->ibdev,
				       "QP %u, peer [%pI6c]:%u: %s failed: %s (vendor_err %#x)\n",
				       wc->qp->qp_num, &qp->peer, qp->peer_port,
				       send ? "send" : "receive",
				       ib_wc_status_msg(wc->status),
				       wc->vendor_err);
}

/* False if the entry is stale. */
static __always_inline bool qedr_find_wq(struct qedr_cq *cq,
					 enum qedr_member_kind kind,
					 const struct qedr_cqe *cqe,
					 struct qedr_wq **wq)
{
	struct qedr_cq_member *member;

	member = qedr_cq_find(cq, kind, le64_to_cpu(cqe->handle));
	if (unlikely(!member))
		return false;
	*wq = container_of(member, struct qedr_wq, member);
	return true;
}

static __always_inline u32 qedr_wq_span(const struct qedr_wq *wq, __le16 index)
{
	/* Pairs with qedr_wq_ring(): the slots up to this count are filled. */
	return qedr_cqe_span(index, wq->done, smp_load_acquire(&wq->rung));
}

static __always_inline void qedr_wq_retire(struct qedr_wq *wq, u32 done)
{
	/* The slots are read before a poster may see them as free. */
	smp_store_release(&wq->done, done);
}

/*
 * A flush covers all the requests in its span. Any other error is that of the
 * last one, and those before it succeeded.
 */
static struct ib_wc *qedr_poll_send_error(struct qedr_cq *cq, struct qedr_wq *sq,
					  const struct qedr_cqe *cqe, struct ib_wc *wc,
					  const struct ib_wc *end)
{
	u32 span = qedr_wq_span(sq, cqe->sq_done);

	if (span)
		qedr_note_failure(sq->qp);
	else if (cqe->status != QEDR_SEND_FLUSHED)
		return qedr_skip_stale(cq, wc);
	for (; span && wc != end; span--) {
		const struct qedr_send_slot *slot = &sq->sends[sq->done & sq->mask];
		bool failed = span == 1 || cqe->status == QEDR_SEND_FLUSHED;

		if (failed || slot->ctrl & QEDR_WQE_SIGNAL) {
			qedr_wc_from_send(wc, &sq->qp->ibqp, slot);
			if (failed)
				qedr_report_error(wc, true, cqe->status);
			wc++;
		}
		qedr_wq_retire(sq, sq->done + 1);
	}
	if (!span)
		qedr_cq_consume(cq);
	return wc;
}

static __always_inline struct ib_wc *
qedr_poll_send(struct qedr_cq *cq, const struct qedr_cqe *cqe, struct ib_wc *wc,
	       const struct ib_wc *end)
{
	struct qedr_wq *sq;
	u32 span, done;

	if (!qedr_find_wq(cq, QEDR_MEMBER_SEND, cqe, &sq))
		return qedr_skip_stale(cq, wc);
	if (unlikely(cqe->status != QEDR_SEND_OK))
		return qedr_poll_send_error(cq, sq, cqe, wc, end);

	span = qedr_wq_span(sq, cqe->sq_done);
	if (unlikely(!span))
		return qedr_skip_stale(cq, wc);

	done = sq->done;
	do {
		const struct qedr_send_slot *slot = &sq->sends[done++ & sq->mask];

		if (slot->ctrl & QEDR_WQE_SIGNAL)
			qedr_wc_from_send(wc++, &sq->qp->ibqp, slot);
	} while (--span && wc != end);

	qedr_wq_retire(sq, done);
	if (likely(!span))
		qedr_cq_consume(cq);
	return wc;
}

/* Only a flush covers more than one receive. */
static struct ib_wc *qedr_poll_recv_error(struct qedr_cq *cq, struct qedr_wq *rq,
					  const struct qedr_cqe *cqe, struct ib_wc *wc,
					  const struct ib_wc *end)
{
	u32 span = qedr_wq_span(rq, cqe->status == QEDR_RECV_FLUSHED ?
				    cqe->rq_done : cpu_to_le16(rq->done + 1));

	if (span)
		qedr_note_failure(rq->qp);
	else if (cqe->status != QEDR_RECV_FLUSHED)
		return qedr_skip_stale(cq, wc);
	for (; span && wc != end; span--, wc++) {
		qedr_wc_init(wc, &rq->qp->ibqp, rq->recvs[rq->done & rq->mask],
			     IB_WC_RECV, 0);
		qedr_report_error(wc, false, cqe->status);
		qedr_wq_retire(rq, rq->done + 1);
	}
	if (!span)
		qedr_cq_consume(cq);
	return wc;
}

static __always_inline struct ib_wc *
qedr_poll_recv(struct qedr_cq *cq, const struct qedr_cqe *cqe, struct ib_wc *wc,
	       const struct ib_wc *end)
{
	struct qedr_wq *rq;
	u32 done;

	if (!qedr_find_wq(cq, QEDR_MEMBER_RECV, cqe, &rq))
		return qedr_skip_stale(cq, wc);
	if (unlikely(cqe->status != QEDR_RECV_OK))
		return qedr_poll_recv_error(cq, rq, cqe, wc, end);

	done = rq->done;
	/* Pairs with qedr_wq_ring(), as above. */
	if (unlikely((s32)(smp_load_acquire(&rq->rung) - done) <= 0))
		return qedr_skip_stale(cq, wc);

	qedr_wc_from_recv(wc, &rq->qp->ibqp, rq->recvs[done & rq->mask], cqe);
	qedr_wq_retire(rq, done + 1);
	qedr_cq_consume(cq);
	return wc + 1;
}

/* With no @qp to report it for, the request only gives its slot back. */
static struct ib_wc *qedr_complete_shared(struct qedr_cq *cq,
					  struct qedr_srq *srq,
					  struct qedr_qp *qp,
					  const struct qedr_cqe *cqe,
					  struct ib_wc *wc)
{
	u64 wr_id;

	if (unlikely(!qedr_srq_complete(srq, le64_to_cpu(cqe->srq_tag), &wr_id) ||
		     !qp))
		return qedr_skip_stale(cq, wc);

	if (likely(cqe->status == QEDR_RECV_OK)) {
		qedr_wc_from_recv(wc, &qp->ibqp, wr_id, cqe);
	} else {
		qedr_wc_init(wc, &qp->ibqp, wr_id, IB_WC_RECV, 0);
		qedr_report_error(wc, false, cqe->status);
		qedr_note_failure(qp);
	}
	qedr_cq_consume(cq);
	return wc + 1;
}

static struct ib_wc *qedr_poll_srq(struct qedr_cq *cq, const struct qedr_cqe *cqe, struct ib_wc *wc)
{
	struct qedr_wq *rq;

	if (!qedr_find_wq(cq, QEDR_MEMBER_RECV, cqe, &rq) || !rq->qp->ibqp.srq)
		return qedr_skip_stale(cq, wc);
	return qedr_complete_shared(cq, to_qedr_srq(rq->qp->ibqp.srq),
				    rq->muted ? NULL : rq->qp, cqe, wc);
}

/* The target is no member of this CQ, so only the table's lock keeps it. */
static struct ib_wc *qedr_poll_xrc(struct qedr_cq *cq, const struct qedr_cqe *cqe, struct ib_wc *wc)
{
	struct xarray *numbers = &to_qedr_dev(cq->ibcq.device)->qp_numbers;
	struct qedr_cq_member *member;
	struct qedr_qp *qp;

	member = qedr_cq_find(cq, QEDR_MEMBER_XRC_SRQ, le16_to_cpu(cqe->xrc_srq));
	if (unlikely(!member))
		return qedr_skip_stale(cq, wc);

	guard(spinlock)(&numbers->xa_lock);
	qp = xa_load(numbers, le64_to_cpu(cqe->handle));
	return qedr_complete_shared(cq,
				    container_of(member, struct qedr_srq, member),
				    qp && qp->xrcd ? qp : NULL, cqe, wc);
}

/* Runs only once the ring is empty, so that it overtakes nothing. */
static struct ib_wc *qedr_poll_soft(struct qedr_cq *cq, struct ib_wc *wc, const struct ib_wc *end)
{
	struct qedr_soft_source *source, *next;

	list_for_each_entry_safe(source, next, &cq->soft_sources, link) {
		if (wc == end)
			break;
		wc += source->poll(source, wc, end - wc);
	}
	return wc;
}

static void qedr_trace_completions(const struct ib_wc *wc, const struct ib_wc *end)
{
	for (; wc != end; wc++)
		trace_qedr_completion(wc);
}

static __always_inline bool qedr_cqe_is(u8 flags, enum qedr_cqe_type type)
{
	return (flags & QEDR_CQE_TYPE) == FIELD_PREP(QEDR_CQE_TYPE, type);
}

/* Out of line, so that an empty poll saves no registers. */
static noinline int qedr_poll_locked(struct qedr_cq *cq, int budget,
				     struct ib_wc *first)
{
	const struct ib_wc *end = first + budget;
	struct ib_wc *wc = first;
	unsigned long flags;
	u32 untold;

	spin_lock_irqsave(&cq->lock, flags);
	while (wc < end) {
		const struct qedr_cqe *cqe = cq->ring.next;
		u8 head = READ_ONCE(cqe->flags) ^ cq->phase;

		if (head & QEDR_CQE_PHASE) {
			if (unlikely(!list_empty(&cq->soft_sources)))
				wc = qedr_poll_soft(cq, wc, end);
			break;
		}
		/* The rest of the entry is read only after its phase. */
		dma_rmb();
		if (qedr_cqe_is(head, QEDR_CQE_RQ))
			wc = qedr_poll_recv(cq, cqe, wc, end);
		else if (qedr_cqe_is(head, QEDR_CQE_SQ))
			wc = qedr_poll_send(cq, cqe, wc, end);
		else if (qedr_cqe_is(head, QEDR_CQE_SRQ))
			wc = qedr_poll_srq(cq, cqe, wc);
		else
			wc = qedr_poll_xrc(cq, cqe, wc);
	}

	untold = cq->consumed - FIELD_GET(QEDR_DB_CQ_CONSUMED, cq->db.last64);
	if (unlikely(untold > cq->slack) && !cq->suspended)
		qedr_cq_doorbell(cq);
	if (trace_qedr_completion_enabled())
		qedr_trace_completions(first, wc);
	spin_unlock_irqrestore(&cq->lock, flags);

	return wc - first;
}

int qedr_poll_cq(struct ib_cq *ibcq, int budget, struct ib_wc *wc)
{
	struct qedr_cq *cq = to_qedr_cq(ibcq);

	/* Without the lock, this errs only while another CPU consumes entries. */
	if (!qedr_cq_has_entry(cq) && list_empty(&cq->soft_sources))
		return 0;
	return qedr_poll_locked(cq, budget, wc);
}

int qedr_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags)
{
	struct qedr_cq *cq = to_qedr_cq(ibcq);

	guard(spinlock_irqsave)(&cq->lock);
	/* Asking for solicited events does not take back asking for all. */
	if (flags & IB_CQ_NEXT_COMP)
		cq->db_flags = (cq->db_flags & ~QEDR_DB_CQ_ARM) | QEDR_DB_CQ_ARM_ANY;
	else if (flags & IB_CQ_SOLICITED && !(cq->db_flags & QEDR_DB_CQ_ARM))
		cq->db_flags |= QEDR_DB_CQ_ARM_SOLICITED;
	if (likely(!cq->suspended))
		qedr_cq_doorbell(cq);

	if (flags & IB_CQ_REPORT_MISSED_EVENTS)
		return qedr_cq_has_entry(cq) || qedr_cq_soft_ready(cq);
	if (qedr_cq_soft_ready(cq))
		qedr_cq_soft_notify(cq);
	return 0;
}
