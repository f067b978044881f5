// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Flushing in software, which polls of an empty CQ do.
 *
 * Only its CQE says that firmware has finished with a buffer. So software flushes
 * a queue at once only if firmware never had it. A stopped QP, or one of a lost
 * device, is left to firmware for a time first.
 *
 * A poll never takes a queue's lock, which a thread domain does not use and a batch
 * of ibv_wr_*() holds for long. So a post can miss that its queue has just failed,
 * and failed queues are looked at again from time to time, even when empty.
 */
#include <time.h>

#include "cq.h"
#include "wq.h"

/* The times that the kernel driver allows for a flush, and for an iWARP handshake and close */
#define QEDR_FLUSH_GRACE_MS	5000
#define QEDR_CLOSE_GRACE_MS	150000

/* How often an idle CQ looks at the clock, and then asks after the device */
#define QEDR_CHECK_MS		250
#define QEDR_PROBE_MS		1000

uint32_t qedr_now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return (uint64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static struct qedr_context *qedr_cq_context(struct qedr_cq *cq)
{
	return to_qedr_context(cq->ibcq.cq.context);
}

static void qedr_wq_start_grace(struct qedr_wq *wq, uint32_t posted)
{
	bool closing = qedr_cq_context(wq->cq)->iwarp && !wq->cq->saw_loss;

	wq->deadline = qedr_now_ms() + (closing ? QEDR_CLOSE_GRACE_MS : QEDR_FLUSH_GRACE_MS);
	wq->timed = posted;
}

/* Puts a failed queue on its CQ's list, where its next empty poll will look. */
static void qedr_wq_enlist(struct qedr_wq *wq)
{
	list_del(&wq->link);
	list_add_tail(&wq->cq->failed, &wq->link);
	qedr_wq_start_grace(wq, qedr_load(&wq->posted));
	qedr_store(&wq->cq->idle_polls, 0);
}

/* After a post to a failed queue, without its lock. A refused one changes nothing. */
void qedr_wq_await_flush(struct qedr_wq *wq)
{
	qedr_lock(&wq->cq->lock);
	if (wq->timed != qedr_load(&wq->posted))
		qedr_wq_enlist(wq);
	qedr_unlock(&wq->cq->lock);
}

/* The QP has stopped. The caller holds the CQ's lock. */
void qedr_wq_fail(struct qedr_wq *wq)
{
	if (!wq->depth)
		return;

	qedr_wq_set_mode(wq, qedr_mode_in_firmware(qedr_wq_mode(wq)) ? QEDR_WQ_STOPPED :
								       QEDR_WQ_FLUSHING);
	qedr_wq_enlist(wq);
}

void qedr_context_lost(struct qedr_context *ctx)
{
	struct qedr_cq *cq;

	qedr_store(&ctx->lost, true);
	pthread_mutex_lock(&ctx->mutex);
	list_for_each(&ctx->cqs, cq, link)
		qedr_store(&cq->idle_polls, 0);
	pthread_mutex_unlock(&ctx->mutex);
}

static void qedr_cq_fail_all(struct qedr_cq *cq)
{
	cq->saw_loss = true;
	for (int kind = QEDR_SENDERS; kind <= QEDR_RECEIVERS; kind++)
		for (uint32_t i = 0; i <= cq->tables[kind].members->mask; i++)
			qedr_wq_fail(to_qedr_wq(cq->tables[kind].members->at[i]));
}

static int qedr_wq_flush(struct qedr_wq *wq, uint32_t now, int budget, struct ibv_wc *wc)
{
	uint32_t done = qedr_load(&wq->done), posted = qedr_acquire(&wq->posted);
	uint32_t left = posted - done;
	int count = 0;

	if (qedr_wq_mode(wq) < QEDR_WQ_STOPPED) {
		list_del_init(&wq->link);
		return 0;
	}
	/* Its poster may not have got as far as this yet. */
	if (wq->timed != posted)
		qedr_wq_start_grace(wq, posted);
	if (left && qedr_wq_mode(wq) == QEDR_WQ_STOPPED && (int32_t)(now - wq->deadline) >= 0) {
		qedr_wq_set_mode(wq, QEDR_WQ_FLUSHING);
		/* Whatever firmware still writes must not complete a later request. */
		wq->member.match = ~wq->member.handle;
	}
	if (qedr_wq_mode(wq) == QEDR_WQ_FLUSHING)
		count = min_t(uint32_t, left, budget);

	for (int i = 0; i < count; i++, done++) {
		if (wq->is_send)
			qedr_wc_from_send(&wc[i], wq, &wq->sends[done & wq->mask]);
		else
			qedr_wc_init(&wc[i], wq->qp_num, wq->recvs[done & wq->mask],
				     IBV_WC_RECV, 0);
		qedr_wc_set_error(&wc[i], IBV_WC_WR_FLUSH_ERR, QEDR_VENDOR_SOFTWARE);
	}
	qedr_release(&wq->done, done);

	/* A later post enlists the queue again. */
	if (left == (uint32_t)count) {
		list_del(&wq->link);
		list_add_tail(&wq->cq->drained, &wq->link);
	}
	return count;
}

static int qedr_cq_flush(struct qedr_cq *cq, uint32_t now, int budget, struct ibv_wc *wc)
{
	struct qedr_wq *wq, *next;
	int count = 0;

	/* A flush overtakes nothing that firmware has written. */
	if (qedr_cursor_ready(qedr_load(&cq->cursor)))
		return 0;

	if (now - cq->swept_at >= QEDR_CHECK_MS) {
		list_append_list(&cq->failed, &cq->drained);
		cq->swept_at = now;
	}
	list_for_each_safe(&cq->failed, wq, next, link) {
		if (count >= budget)
			break;
		count += qedr_wq_flush(wq, now, budget - count, wc + count);
	}
	return count;
}

/* Sets the polls until the next check from their pace, and says how long none found anything. */
static uint32_t qedr_cq_pace(struct qedr_cq *cq, uint32_t now)
{
	uint32_t count = cq->lap_start + (qedr_cursor_entry(qedr_load(&cq->cursor)) - cq->ring);
	uint32_t period = cq->idle_period * QEDR_CHECK_MS / max(now - cq->checked_at, 1U);

	cq->idle_period = min_t(uint32_t, max(period, 1U), QEDR_IDLE_POLLS);
	cq->checked_at = now;
	qedr_store(&cq->idle_polls, list_empty(&cq->failed) && !cq->handover.active ?
				    cq->idle_period : 0);

	if (count != cq->idle_count) {
		cq->idle_count = count;
		cq->idle_since = now;
	}
	return now - cq->idle_since;
}

/* A program that never reads its events would otherwise poll a lost device for ever. */
static void qedr_probe(struct qedr_context *ctx, uint32_t now)
{
	int saved = errno;

	if (qedr_load(&ctx->lost) || now - qedr_load(&ctx->probed_at) < QEDR_PROBE_MS)
		return;
	qedr_store(&ctx->probed_at, now);
	if (!qedr_device_answers(ctx))
		qedr_context_lost(ctx);
	errno = saved;
}

int qedr_poll_idle(struct qedr_cq *cq, int budget, struct ibv_wc *wc)
{
	struct qedr_context *ctx = qedr_cq_context(cq);
	uint32_t now, idle;
	int count;

	qedr_lock(&cq->lock);
	now = qedr_now_ms();
	if (qedr_load(&ctx->lost) && !cq->saw_loss)
		qedr_cq_fail_all(cq);
	count = qedr_cq_flush(cq, now, budget, wc);
	idle = qedr_cq_pace(cq, now);
	qedr_unlock(&cq->lock);

	if (idle >= QEDR_PROBE_MS)
		qedr_probe(ctx, now);
	return count;
}
