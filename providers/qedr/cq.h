/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A CQ's ring and members, and the completions made from them. All under cq->lock, if used. */
#ifndef QEDR_CQ_H
#define QEDR_CQ_H

#include <util/mmio.h>

#include "qedr.h"

/* Empty polls between two runs of qedr_poll_idle(), at most */
#define QEDR_IDLE_POLLS	1024

/* Fills the tables' gaps. It has nothing posted, so no CQE can complete on it. */
extern struct qedr_wq qedr_vacant;

int qedr_cq_join(struct qedr_cq *cq, enum qedr_member_kind kind, struct qedr_member *member);
void qedr_cq_purge(struct qedr_cq *cq, enum qedr_member_kind kind, struct qedr_member *member);
void qedr_cq_leave(struct qedr_cq *cq, enum qedr_member_kind kind, struct qedr_member *member);
void qedr_cq_consume(struct qedr_cq *cq);
void qedr_cq_drop_purged(struct qedr_cq *cq);
struct qedr_member *qedr_cq_claim(struct qedr_cq *cq, const struct qedr_cqe *cqe, uint32_t info);

struct qedr_cq_size {
	uint32_t entries;
	uint32_t slack;
	uint32_t capacity;	/* what the kernel is asked for */
};

struct qedr_cq_size qedr_cq_size(const struct qedr_context *ctx, uint32_t cqe);

static inline struct qedr_wq *to_qedr_wq(struct qedr_member *member)
{
	return container_of(member, struct qedr_wq, member);
}

static inline struct qedr_cqe *qedr_cursor_entry(uintptr_t cursor)
{
	return (struct qedr_cqe *)(cursor & ~(uintptr_t)QEDR_CQE_PHASE);
}

/* @count is a lap at most. */
static inline uintptr_t qedr_cursor_add(const struct qedr_cq *cq, uintptr_t cursor, uint32_t count)
{
	cursor += count * sizeof(*cq->ring);
	if (qedr_cursor_entry(cursor) < cq->ring + cq->entries)
		return cursor;
	return (cursor - cq->entries * sizeof(*cq->ring)) ^ QEDR_CQE_PHASE;
}

static inline uint32_t qedr_cqe_info(const struct qedr_cqe *cqe)
{
	return le16toh((__force __le16)qedr_acquire((const atomic_ushort *)&cqe->info));
}

static inline bool qedr_cursor_ready(uintptr_t cursor)
{
	return !((qedr_cqe_info(qedr_cursor_entry(cursor)) ^ cursor) & QEDR_CQE_PHASE);
}

/*
 * Puts the reading of an entry after that of its phase. x86 keeps loads from
 * ordinary memory in order, and the kernel's dma_rmb() is no instruction there.
 */
static inline void qedr_cqe_barrier(void)
{
	if (!QEDR_X86)
		udma_from_device_barrier();
}

/* A plain read is one instruction with its test. The entry is read again under the lock. */
static inline __attribute__((no_sanitize_thread)) bool qedr_cq_looks_empty(uintptr_t cursor)
{
	uint8_t differs = *(const uint8_t *)&qedr_cursor_entry(cursor)->info ^ (uint8_t)cursor;

	return differs & QEDR_CQE_PHASE;
}

/* Counts an empty poll, or gives false if it is time for qedr_poll_idle(). */
static QEDR_INLINE bool qedr_cq_stays_idle(struct qedr_cq *cq)
{
	/* Two pollers may lose a count between them, which only delays the check. */
	int left = qedr_load(&cq->idle_polls) - 1;

	if (unlikely(left < 0))
		return false;
	qedr_store(&cq->idle_polls, left);
	return true;
}

/* Tells firmware that @count entries have been consumed. */
static inline void qedr_cq_doorbell(struct qedr_cq *cq, uint32_t count, uint32_t arm)
{
	uint64_t doorbell = (uint64_t)count << QEDR_DB_CQ_CONSUMED_SHIFT |
			    QEDR_DB_CQ_KEEP_HIGHEST | cq->id;

	/* The entries have been read before firmware may reuse them. */
	qedr_cqe_barrier();
	/* If it was the arming that an overflow dropped, the replay must arm. */
	qedr_publish64(cq->db.record, doorbell | cq->armed);
	mmio_write64_le(cq->db.reg, htole64(doorbell | arm));
	mmio_flush_writes();
}

static inline struct qedr_member *qedr_cq_member(const struct qedr_cq *cq,
						 enum qedr_member_kind kind, uint64_t handle)
{
	const struct qedr_members *members = cq->tables[kind].members;
	uint32_t index = kind == QEDR_RECEIVERS ? (uint32_t)handle >> QEDR_INDEX_BITS : handle;

	return members->at[index & members->mask];
}

/* How many requests an entry finishes; 0 if it names none that is outstanding. */
static inline uint32_t qedr_cqe_span(const struct qedr_cqe *cqe, uint32_t info,
				     struct qedr_wq *wq)
{
	uint32_t done = qedr_load(&wq->done);
	uint16_t span = 1;

	if ((info & QEDR_CQE_TYPE) == QEDR_CQE_SQ)
		span = le16toh(cqe->sq_done) - done;
	else if (info >> QEDR_CQE_STATUS_SHIFT == QEDR_RECV_FLUSHED)
		span = le16toh(cqe->rq_done) - done;
	return span <= qedr_acquire(&wq->posted) - done ? span : 0;
}

/* Whether a good entry finishes just the send after @done, and that is to be reported */
static QEDR_INLINE bool qedr_cqe_is_next_send(const struct qedr_cqe *cqe,
					      const struct qedr_send_slot *slot, uint32_t done,
					      uint32_t posted)
{
	return likely(done != posted) && likely(le16toh(cqe->sq_done) == (uint16_t)(done + 1)) &&
	       likely(slot->ctrl & QEDR_WQE_SIGNAL);
}

static inline uint32_t qedr_srq_done(struct qedr_srq *srq)
{
	return qedr_acquire(&srq->done_first) + qedr_acquire(&srq->done_others);
}

/* Negative only if corrupt entries in two CQs have raced. */
static inline int32_t qedr_srq_outstanding(struct qedr_srq *srq)
{
	uint32_t done = qedr_srq_done(srq);

	return qedr_acquire(&srq->posted) - done;
}

static inline void qedr_srq_retire(struct qedr_srq *srq, struct qedr_cq *cq, uint32_t count)
{
	if (likely(qedr_load(&srq->first_cq) == (uintptr_t)cq))
		qedr_release(&srq->done_first, qedr_load(&srq->done_first) + count);
	else
		atomic_fetch_add(&srq->done_others, count);
}

static inline void qedr_srq_serve(struct qedr_srq *srq, struct qedr_cq *cq)
{
	qedr_lock(&srq->lock);
	if (!qedr_load(&srq->first_cq))
		qedr_store(&srq->first_cq, (uintptr_t)cq);
	qedr_unlock(&srq->lock);
}

static inline void qedr_wc_init(struct ibv_wc *wc, uint32_t qp_num, uint64_t wr_id,
				enum ibv_wc_opcode opcode, uint32_t length)
{
	wc->wr_id = wr_id;
	wc->status = IBV_WC_SUCCESS;
	wc->opcode = opcode;
	wc->vendor_err = 0;
	wc->byte_len = length;
	wc->qp_num = qp_num;
	memset(&wc->src_qp, 0, sizeof(*wc) - offsetof(struct ibv_wc, src_qp));
}

static inline void qedr_wc_from_send(struct ibv_wc *wc, const struct qedr_wq *sq,
				     const struct qedr_send_slot *slot)
{
	qedr_wc_init(wc, sq->qp_num, slot->wr_id, slot->opcode, slot->length);
}

static inline void qedr_wc_set_error(struct ibv_wc *wc, enum ibv_wc_status status,
				     uint32_t vendor_err)
{
	wc->status = status;
	wc->vendor_err = vendor_err;
	wc->byte_len = 0;
}

#endif
