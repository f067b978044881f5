/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What send and receive queues share: modes, the doorbell, and flushing. */
#ifndef QEDR_WQ_H
#define QEDR_WQ_H

#include <util/mmio.h>

#include "qedr.h"

/* flush.c */
uint32_t qedr_now_ms(void);
void qedr_wq_fail(struct qedr_wq *wq);
void qedr_wq_await_flush(struct qedr_wq *wq);
void qedr_context_lost(struct qedr_context *ctx);
int qedr_poll_idle(struct qedr_cq *cq, int budget, struct ibv_wc *wc);

/* The caller holds the CQ's lock. A post may be under way: see flush.c. */
static inline void qedr_wq_set_mode(struct qedr_wq *wq, enum qedr_wq_mode mode)
{
	qedr_store(&wq->mode, mode);
	qedr_store((atomic_uint *)&wq->live_depth, mode == QEDR_WQ_LIVE ? wq->depth : 0);
}

static inline enum qedr_wq_mode qedr_wq_mode(struct qedr_wq *wq)
{
	return qedr_load(&wq->mode);
}

/* A plain read is one instruction with its test, and a value just out of date will do. */
static inline __attribute__((no_sanitize_thread)) uint32_t
qedr_wq_live_depth(const struct qedr_wq *wq)
{
	return wq->live_depth;
}

static inline bool qedr_mode_in_firmware(enum qedr_wq_mode mode)
{
	return mode >= QEDR_WQ_LIVE && mode <= QEDR_WQ_STOPPED;
}

/* The value of wq->posted at which the queue takes no more */
static inline uint32_t qedr_wq_limit(struct qedr_wq *wq)
{
	if (unlikely(qedr_wq_mode(wq) == QEDR_WQ_CLOSED))
		return qedr_load(&wq->posted);
	return qedr_acquire(&wq->done) + wq->depth;
}

static inline int qedr_wq_refusal(struct qedr_wq *wq)
{
	return qedr_wq_mode(wq) == QEDR_WQ_CLOSED ? EINVAL : ENOMEM;
}

/*
 * Ends a post that may have been to a queue in error. An unlocked queue's lock
 * guards nothing, so all posts end alike, by releasing it.
 */
static inline void qedr_wq_unlock(struct qedr_wq *wq, enum qedr_wq_mode mode)
{
	qedr_unlock(&wq->lock);
	if (unlikely(mode >= QEDR_WQ_STOPPED))
		qedr_wq_await_flush(wq);
}

static inline uint32_t qedr_wq_doorbell(const struct qedr_wq *wq, uint32_t posted)
{
	return posted << QEDR_DB_POSTED_SHIFT | wq->id;
}

static inline void qedr_wq_record(struct qedr_wq *wq, uint32_t doorbell)
{
	qedr_store((atomic_uint *)wq->db.record, doorbell);
}

/*
 * The DPI is write-combined. The first fence puts the descriptors before the
 * doorbell. The second sends it, before another CPU can ring a later count.
 */
static inline void qedr_wq_ring(struct qedr_wq *wq, uint32_t posted)
{
	uint32_t doorbell = qedr_wq_doorbell(wq, posted);

	mmio_wc_start();
	qedr_wq_record(wq, doorbell);
	mmio_write32_le(wq->db.reg, htole32(doorbell));
	mmio_flush_writes();
}

#endif
