// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The modes of a kernel QP's send and receive queues, and flushing them.
 *
 * A queue that firmware has is rung in the error state too, and firmware flushes
 * it: only its CQE says that it has finished with a buffer. Software flushes a
 * queue that firmware never had, and takes over from firmware that is silent.
 */
#include "verbs.h"
#include "wq.h"

#define to_qedr_wq(source)	container_of(source, struct qedr_wq, flush)

/* How many requests software may flush now */
static u32 qedr_wq_flushable(struct qedr_wq *wq)
{
	lockdep_assert_held(&wq->cq->lock);

	guard(spinlock)(&wq->lock);
	return wq->mode == QEDR_WQ_FLUSHING ? wq->posted - wq->done : 0;
}

static bool qedr_flush_ready(struct qedr_soft_source *source)
{
	return qedr_wq_flushable(to_qedr_wq(source));
}

static int qedr_flush_poll(struct qedr_soft_source *source, struct ib_wc *wc,
			   int budget)
{
	struct qedr_wq *wq = to_qedr_wq(source);
	struct ib_qp *ibqp = &wq->qp->ibqp;
	struct qedr_counters *counters = &to_qedr_dev(ibqp->device)->counters;
	int count = min_t(u32, qedr_wq_flushable(wq), budget);
	bool send = wq == &wq->qp->sq;

	for (int i = 0; i < count; i++, wc++) {
		u32 slot = (wq->done + i) & wq->mask;

		if (send)
			qedr_wc_from_send(wc, ibqp, &wq->sends[slot]);
		else
			qedr_wc_init(wc, ibqp, wq->recvs[slot], IB_WC_RECV, 0);
		qedr_wc_set_error(wc, IB_WC_WR_FLUSH_ERR, QEDR_VENDOR_SOFTWARE);
	}
	/* The slots are read before a poster may see them as free. */
	smp_store_release(&wq->done, wq->done + count);

	atomic64_add(count, &counters->software_flushes);
	atomic64_add(count, send ? &counters->send_errors[IB_WC_WR_FLUSH_ERR] :
				   &counters->recv_errors[IB_WC_WR_FLUSH_ERR]);

	/* A later post kicks the CQ again, after it has counted itself. */
	if (wq->done == READ_ONCE(wq->posted))
		list_del_init(&source->link);
	return count;
}

/* Only the kernel's own rings have slots. */
static bool qedr_wq_is_ours(const struct qedr_wq *wq)
{
	return wq->sends;
}

static void qedr_wq_set_mode(struct qedr_wq *wq, enum qedr_wq_mode mode)
{
	lockdep_assert_held(&wq->lock);
	/* Or a poll that has found the ring empty could flush ahead of a later CQE. */
	lockdep_assert(mode != QEDR_WQ_FLUSHING || lockdep_is_held(&wq->cq->lock));
	wq->mode = mode;
}

/* Leaves nothing outstanding, with all three counts at @count. */
static void qedr_wq_set_counts(struct qedr_wq *wq, u32 count)
{
	lockdep_assert_held(&wq->cq->lock);
	lockdep_assert_held(&wq->lock);
	WRITE_ONCE(wq->posted, count);
	wq->rung = count;
	WRITE_ONCE(wq->done, count);
}

/* Lets posts in, or through to firmware along with any that waited. */
void qedr_wq_open(struct qedr_wq *wq, enum qedr_wq_mode mode)
{
	if (!qedr_wq_is_ours(wq))
		return;

	guard(spinlock_irqsave)(&wq->lock);
	if (wq->muted || wq->mode == QEDR_WQ_FLUSHING)
		return;
	qedr_wq_set_mode(wq, mode);
	if (mode == QEDR_WQ_LIVE && wq->rung != wq->posted)
		qedr_wq_ring(wq);
}

/* Drops what is outstanding. On return the queue completes nothing more. */
void qedr_wq_mute(struct qedr_wq *wq)
{
	guard(spinlock_irq)(&wq->cq->lock);
	guard(spinlock)(&wq->lock);
	qedr_wq_set_mode(wq, QEDR_WQ_CLOSED);
	qedr_wq_set_counts(wq, wq->done);
	wq->muted = true;
}

/* Makes a muted queue as good as new, once firmware has let go of it. */
void qedr_wq_rewind(struct qedr_wq *wq)
{
	guard(spinlock_irq)(&wq->cq->lock);
	guard(spinlock)(&wq->lock);
	qedr_wq_set_counts(wq, 0);
	wq->prev_size = 0;
	wq->muted = false;
	if (qedr_wq_is_ours(wq))
		qedr_ring_rewind(&wq->ring);
}

static void qedr_wq_flush(struct qedr_wq *wq, bool take_over)
{
	if (!qedr_wq_is_ours(wq))
		return;

	scoped_guard(spinlock_irqsave, &wq->cq->lock) {
		guard(spinlock)(&wq->lock);
		if (wq->muted || (wq->mode == QEDR_WQ_LIVE && !take_over))
			return;
		qedr_wq_set_mode(wq, QEDR_WQ_FLUSHING);
	}
	qedr_cq_kick(wq->cq, &wq->flush);
}

void qedr_flush_begin(struct qedr_qp *qp)
{
	qedr_wq_flush(&qp->sq, false);
	qedr_wq_flush(&qp->rq, false);
}

static void qedr_flush_finish(struct work_struct *work)
{
	struct qedr_qp *qp = container_of(work, struct qedr_qp, grace_work.work);

	qedr_wq_flush(&qp->sq, true);
	qedr_wq_flush(&qp->rq, true);
	if (qp->ibqp.srq)
		qedr_event_raise_qp(qp, IB_EVENT_QP_LAST_WQE_REACHED);
}

void qedr_flush_after_grace(struct qedr_qp *qp)
{
	qedr_flush_begin(qp);
	if (qedr_qp_is_kernel(qp) || qp->ibqp.srq)
		queue_delayed_work(to_qedr_dev(qp->ibqp.device)->wq,
				   &qp->grace_work, QEDR_FLUSH_GRACE);
}

void qedr_flush_now(struct qedr_qp *qp)
{
	qedr_wq_flush(&qp->sq, true);
	qedr_wq_flush(&qp->rq, true);
	/* The caller may be a verb, which must not deliver the event itself. */
	if (qp->ibqp.srq)
		mod_delayed_work(to_qedr_dev(qp->ibqp.device)->wq,
				 &qp->grace_work, 0);
}

static void qedr_wq_init(struct qedr_wq *wq, struct qedr_qp *qp)
{
	spin_lock_init(&wq->lock);
	wq->mode = QEDR_WQ_CLOSED;
	wq->qp = qp;
	INIT_LIST_HEAD(&wq->flush.link);
	wq->flush.ready = qedr_flush_ready;
	wq->flush.poll = qedr_flush_poll;
}

void qedr_flush_init(struct qedr_qp *qp)
{
	qedr_wq_init(&qp->sq, qp);
	qedr_wq_init(&qp->rq, qp);
	INIT_DELAYED_WORK(&qp->grace_work, qedr_flush_finish);
}
