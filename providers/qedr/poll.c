// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Polling. A CQE only says how far a queue has got: what completes comes from
 * the queue's own slots, so a request completes once whatever firmware says.
 */
#include <ccan/array_size.h>

#include "handover.h"
#include "wq.h"

static const uint8_t qedr_send_statuses[] = {
	[QEDR_SEND_OK]			= IBV_WC_SUCCESS,
	[QEDR_SEND_BAD_RESPONSE]	= IBV_WC_BAD_RESP_ERR,
	[QEDR_SEND_LOCAL_LENGTH]	= IBV_WC_LOC_LEN_ERR,
	[QEDR_SEND_LOCAL_OPERATION]	= IBV_WC_LOC_QP_OP_ERR,
	[QEDR_SEND_LOCAL_PROTECTION]	= IBV_WC_LOC_PROT_ERR,
	[QEDR_SEND_MEMORY_OPERATION]	= IBV_WC_MW_BIND_ERR,
	[QEDR_SEND_REMOTE_INVALID]	= IBV_WC_REM_INV_REQ_ERR,
	[QEDR_SEND_REMOTE_ACCESS]	= IBV_WC_REM_ACCESS_ERR,
	[QEDR_SEND_REMOTE_OPERATION]	= IBV_WC_REM_OP_ERR,
	[QEDR_SEND_RNR_EXCEEDED]	= IBV_WC_RNR_RETRY_EXC_ERR,
	[QEDR_SEND_RETRY_EXCEEDED]	= IBV_WC_RETRY_EXC_ERR,
	[QEDR_SEND_FLUSHED]		= IBV_WC_WR_FLUSH_ERR,
	[QEDR_SEND_XRC_VIOLATION]	= IBV_WC_REM_INV_RD_REQ_ERR,
};

static const uint8_t qedr_recv_statuses[] = {
	[QEDR_RECV_OK]			= IBV_WC_SUCCESS,
	[QEDR_RECV_LOCAL_ACCESS]	= IBV_WC_LOC_ACCESS_ERR,
	[QEDR_RECV_LOCAL_LENGTH]	= IBV_WC_LOC_LEN_ERR,
	[QEDR_RECV_LOCAL_OPERATION]	= IBV_WC_LOC_QP_OP_ERR,
	[QEDR_RECV_LOCAL_PROTECTION]	= IBV_WC_LOC_PROT_ERR,
	[QEDR_RECV_MEMORY_OPERATION]	= IBV_WC_MW_BIND_ERR,
	[QEDR_RECV_REMOTE_INVALID]	= IBV_WC_REM_INV_REQ_ERR,
	[QEDR_RECV_FLUSHED]		= IBV_WC_WR_FLUSH_ERR,
};

static void qedr_wc_send_error(struct ibv_wc *wc, uint32_t code)
{
	qedr_wc_set_error(wc, code < ARRAY_SIZE(qedr_send_statuses) ?
			      qedr_send_statuses[code] : IBV_WC_GENERAL_ERR,
			  QEDR_VENDOR_SEND | code);
}

static QEDR_INLINE void qedr_wc_from_good_recv(struct ibv_wc *wc, uint32_t qp_num, uint64_t wr_id,
					       const struct qedr_cqe *cqe, uint32_t info)
{
	qedr_wc_init(wc, qp_num, wr_id, IBV_WC_RECV, le32toh(cqe->length));
	if (!(info & (QEDR_CQE_IMMEDIATE | QEDR_CQE_INVALIDATED)))
		return;

	if (info & QEDR_CQE_IMMEDIATE) {
		wc->wc_flags = IBV_WC_WITH_IMM;
		wc->imm_data = htobe32(le32toh(cqe->imm_or_key));
		if (info & QEDR_CQE_RDMA_WRITE)
			wc->opcode = IBV_WC_RECV_RDMA_WITH_IMM;
	} else {
		wc->wc_flags = IBV_WC_WITH_INV;
		wc->invalidated_rkey = le32toh(cqe->imm_or_key);
	}
}

static void qedr_wc_from_recv(struct ibv_wc *wc, uint32_t qp_num, uint64_t wr_id,
			      const struct qedr_cqe *cqe, uint32_t info)
{
	uint32_t code = info >> QEDR_CQE_STATUS_SHIFT;

	qedr_wc_from_good_recv(wc, qp_num, wr_id, cqe, code ? 0 : info);
	if (code)
		qedr_wc_set_error(wc, code < ARRAY_SIZE(qedr_recv_statuses) ?
				      qedr_recv_statuses[code] : IBV_WC_GENERAL_ERR,
				  QEDR_VENDOR_RECV | code);
}

/*
 * Each qedr_poll_<kind>() handles the next entry and returns the position after
 * the completions that it made. It consumes the entry unless it ran out of room.
 */

static struct ibv_wc *qedr_poll_corrupt(struct qedr_cq *cq, struct ibv_wc *wc)
{
	cq->corrupt_cqes++;
	qedr_cq_consume(cq);
	return wc;
}

/* A flush covers its whole span. Any other error is that of the last request. */
static struct ibv_wc *qedr_poll_sq(struct qedr_cq *cq, struct qedr_wq *sq, uint32_t span,
				   uint32_t code, struct ibv_wc *wc, const struct ibv_wc *end)
{
	uint32_t failing = code == QEDR_SEND_FLUSHED ? span : !!code;
	uint32_t done = qedr_load(&sq->done);

	for (; span && wc != end; span--) {
		const struct qedr_send_slot *slot = &sq->sends[done++ & sq->mask];

		if (unlikely(span <= failing)) {
			qedr_wc_from_send(wc, sq, slot);
			qedr_wc_send_error(wc++, code);
		} else if (slot->ctrl & QEDR_WQE_SIGNAL) {
			qedr_wc_from_send(wc++, sq, slot);
		}
	}
	qedr_release(&sq->done, done);
	if (!span)
		qedr_cq_consume(cq);
	return wc;
}

static struct ibv_wc *qedr_poll_rq(struct qedr_cq *cq, struct qedr_wq *rq, uint32_t span,
				   const struct qedr_cqe *cqe, uint32_t info,
				   struct ibv_wc *wc, const struct ibv_wc *end)
{
	uint32_t done = qedr_load(&rq->done);

	for (; span && wc != end; span--)
		qedr_wc_from_recv(wc++, rq->qp_num, rq->recvs[done++ & rq->mask], cqe, info);
	qedr_release(&rq->done, done);
	if (!span)
		qedr_cq_consume(cq);
	return wc;
}

static struct ibv_wc *qedr_poll_srq(struct qedr_cq *cq, struct qedr_srq *srq, uint32_t qp_num,
				    const struct qedr_cqe *cqe, uint32_t info, struct ibv_wc *wc)
{
	if (unlikely(!srq || qedr_srq_outstanding(srq) <= 0))
		return qedr_poll_corrupt(cq, wc);
	qedr_srq_retire(srq, cq, 1);
	qedr_wc_from_recv(wc, qp_num, le64toh(cqe->srq_tag), cqe, info);
	if ((info & QEDR_CQE_TYPE) == QEDR_CQE_XRC_SRQ)
		wc->src_qp = le16toh(cqe->xrc_srq);
	qedr_cq_consume(cq);
	return wc + 1;
}

static QEDR_NOINLINE struct ibv_wc *qedr_poll_any(struct qedr_cq *cq, struct ibv_wc *wc,
						  const struct ibv_wc *end)
{
	const struct qedr_cqe *cqe = qedr_cursor_entry(qedr_load(&cq->cursor));
	uint32_t info = qedr_cqe_info(cqe), type = info & QEDR_CQE_TYPE, span;
	struct qedr_member *member = qedr_cq_claim(cq, cqe, info);
	struct qedr_wq *wq;

	if (unlikely(!member))
		return wc;
	/* The target QP may be another process's. Its handle is its number. */
	if (type == QEDR_CQE_XRC_SRQ)
		return qedr_poll_srq(cq, container_of(member, struct qedr_srq, member),
				     le64toh(cqe->handle), cqe, info, wc);

	wq = to_qedr_wq(member);
	if (type == QEDR_CQE_SRQ)
		return qedr_poll_srq(cq, wq->srq, wq->qp_num, cqe, info, wc);

	span = qedr_cqe_span(cqe, info, wq);
	if (unlikely(!span))
		return qedr_poll_corrupt(cq, wc);
	if (type == QEDR_CQE_SQ)
		return qedr_poll_sq(cq, wq, span, info >> QEDR_CQE_STATUS_SHIFT, wc, end);
	return qedr_poll_rq(cq, wq, span, cqe, info, wc, end);
}

/* Where a poll has got to. Before @stop there is room, and no doorbell is due. */
struct qedr_run {
	const struct qedr_cqe *cqe;
	const struct qedr_cqe *stop;
	struct ibv_wc *wc;
	uint32_t phase;
};

static QEDR_INLINE struct qedr_run qedr_run_of_one(uintptr_t cursor, struct ibv_wc *wc)
{
	const struct qedr_cqe *cqe = qedr_cursor_entry(cursor);

	return (struct qedr_run) {
		.cqe = cqe, .stop = cqe + 1, .wc = wc, .phase = cursor & QEDR_CQE_PHASE,
	};
}

/* All that has a meaning in an entry's last two bytes */
static QEDR_INLINE uint32_t qedr_run_kind(const struct qedr_run *run)
{
	uint32_t info = qedr_cqe_info(run->cqe);

	qedr_cqe_barrier();
	return info & (QEDR_CQE_PHASE | QEDR_CQE_TYPE | QEDR_CQE_INVALIDATED | QEDR_CQE_IMMEDIATE |
		       QEDR_CQE_RDMA_WRITE | QEDR_CQE_STATUS);
}

/* Steps past an entry, and says whether the next is of the same kind and queue. */
static QEDR_INLINE bool qedr_run_goes_on(struct qedr_run *run, uint32_t kind, uint64_t handle)
{
	run->wc++;
	return ++run->cqe != run->stop && qedr_run_kind(run) == kind &&
	       le64toh(run->cqe->handle) == handle;
}

static QEDR_INLINE bool qedr_take_sends(struct qedr_cq *cq, struct qedr_run *run, uint32_t kind)
{
	uint64_t handle = le64toh(run->cqe->handle);
	struct qedr_wq *sq = to_qedr_wq(qedr_cq_member(cq, QEDR_SENDERS, handle));
	uint32_t done = qedr_load(&sq->done), posted = qedr_acquire(&sq->posted);
	const struct qedr_send_slot *slot = &sq->sends[done & sq->mask];

	if (unlikely(sq->member.match != handle ||
		     !qedr_cqe_is_next_send(run->cqe, slot, done, posted)))
		return false;
	do {
		qedr_wc_from_send(run->wc, sq, slot);
		slot = &sq->sends[++done & sq->mask];
	} while (qedr_run_goes_on(run, kind, handle) &&
		 qedr_cqe_is_next_send(run->cqe, slot, done, posted));

	qedr_release(&sq->done, done);
	return true;
}

static QEDR_INLINE bool qedr_take_recvs(struct qedr_cq *cq, struct qedr_run *run, uint32_t kind,
					bool plain)
{
	uint64_t handle = le64toh(run->cqe->handle);
	struct qedr_wq *rq = to_qedr_wq(qedr_cq_member(cq, QEDR_RECEIVERS, handle));
	uint32_t done = qedr_load(&rq->done), posted = qedr_acquire(&rq->posted);
	uint32_t mask = rq->mask, qp_num = rq->qp_num;
	const uint64_t *wr_ids = rq->recvs;

	if (unlikely(rq->member.match != handle || done == posted))
		return false;
	do {
		qedr_wc_from_good_recv(run->wc, qp_num, wr_ids[done++ & mask], run->cqe,
				       plain ? 0 : kind);
	} while (likely(qedr_run_goes_on(run, kind, handle) && done != posted));

	qedr_release(&rq->done, done);
	return true;
}

static QEDR_INLINE bool qedr_take_shared(struct qedr_cq *cq, struct qedr_run *run, uint32_t kind,
					 bool xrc)
{
	uint64_t handle = le64toh(run->cqe->handle);
	uint64_t key = xrc ? le16toh(run->cqe->xrc_srq) : handle;
	struct qedr_member *member = qedr_cq_member(cq, xrc ? QEDR_XRC_SRQS : QEDR_RECEIVERS, key);
	uint32_t qp_num = xrc ? handle : to_qedr_wq(member)->qp_num;
	int32_t count = 0, outstanding;
	struct qedr_srq *srq;

	if (unlikely(member->match != key || (xrc && member == &qedr_vacant.member)))
		return false;
	srq = xrc ? container_of(member, struct qedr_srq, member) : to_qedr_wq(member)->srq;
	outstanding = likely(srq) ? qedr_srq_outstanding(srq) : 0;
	if (unlikely(outstanding <= 0))
		return false;

	do {
		qedr_wc_from_good_recv(run->wc, qp_num, le64toh(run->cqe->srq_tag), run->cqe, kind);
		if (xrc)
			run->wc->src_qp = key;
		count++;
	} while (likely(qedr_run_goes_on(run, kind, handle) && count != outstanding &&
			(!xrc || le16toh(run->cqe->xrc_srq) == key)));

	qedr_srq_retire(srq, cq, count);
	return true;
}

/*
 * Takes a run of the usual entries, each of which completes one good request of
 * the same queue. If the first is not one, it gives false and changes nothing.
 */
static QEDR_INLINE bool qedr_take(struct qedr_cq *cq, struct qedr_run *run)
{
	uint32_t kind = qedr_run_kind(run), type;

	if (kind == run->phase + QEDR_CQE_SQ)
		return qedr_take_sends(cq, run, kind);
	if (likely(kind == run->phase + QEDR_CQE_RQ))
		return qedr_take_recvs(cq, run, kind, true);

	type = (kind ^ run->phase) & (QEDR_CQE_PHASE | QEDR_CQE_TYPE | QEDR_CQE_STATUS);
	if (type == QEDR_CQE_SRQ)
		return qedr_take_shared(cq, run, kind, false);
	if (type == QEDR_CQE_RQ)
		return qedr_take_recvs(cq, run, kind, false);
	return type == QEDR_CQE_XRC_SRQ && qedr_take_shared(cq, run, kind, true);
}

/* Goes on from @wc, and returns the number of completions since @first. */
static QEDR_INLINE int qedr_poll_runs(struct qedr_cq *cq, int budget, struct ibv_wc *first,
				      struct ibv_wc *wc)
{
	const struct ibv_wc *end = first + budget;

	do {
		uintptr_t cursor = qedr_load(&cq->cursor);
		struct qedr_run run = {
			.cqe = qedr_cursor_entry(cursor),
			.phase = cursor & QEDR_CQE_PHASE,
			.wc = wc,
		};

		run.stop = run.cqe + min(end - wc, cq->last - run.cqe);
		while (run.cqe != run.stop && qedr_take(cq, &run))
			;
		cursor = (uintptr_t)run.cqe | run.phase;
		qedr_store(&cq->cursor, cursor);

		wc = run.wc;
		if (wc == end || !qedr_cursor_ready(cursor))
			break;
		qedr_cqe_barrier();
		wc = qedr_poll_any(cq, wc, end);
	} while (wc != end);

	return wc - first;
}

/* Is entered with the lock held, and releases it. */
static QEDR_NOINLINE int qedr_poll_rest(struct qedr_cq *cq, int budget, struct ibv_wc *first,
					struct ibv_wc *wc)
{
	int count = qedr_poll_runs(cq, budget, first, wc);

	qedr_unlock(&cq->lock);
	return count;
}

static QEDR_NOINLINE int qedr_poll_rest_unlocked(struct qedr_cq *cq, int budget,
						 struct ibv_wc *first, struct ibv_wc *wc)
{
	return qedr_poll_runs(cq, budget, first, wc);
}

static QEDR_NOINLINE int qedr_poll_contended(struct qedr_cq *cq, int budget, struct ibv_wc *wc)
{
	if (budget < 1)
		return 0;
	qedr_lock(&cq->lock);
	return qedr_poll_rest(cq, budget, wc, wc);
}

/* A poll that finds one usual entry needs no loop, and makes no call. */
static QEDR_INLINE int qedr_poll_one(struct qedr_cq *cq, int budget, struct ibv_wc *wc,
				     bool unlocked)
{
	typeof(qedr_poll_rest) *rest = unlocked ? qedr_poll_rest_unlocked : qedr_poll_rest;
	uintptr_t cursor = qedr_load(&cq->cursor);
	struct qedr_run run = qedr_run_of_one(cursor, wc);

	if (unlikely(run.cqe == cq->last || !qedr_take(cq, &run)))
		return rest(cq, budget, wc, wc);

	cursor += sizeof(*run.cqe);
	qedr_store(&cq->cursor, cursor);
	if (budget > 1 && qedr_cursor_ready(cursor))
		return rest(cq, budget, wc, wc + 1);
	if (!unlocked)
		qedr_unlock(&cq->lock);
	return 1;
}

static QEDR_NOINLINE int qedr_poll_first(struct qedr_cq *cq, int budget, struct ibv_wc *wc)
{
	if (unlikely(budget < 1 || !qedr_trylock(&cq->lock)))
		return qedr_poll_contended(cq, budget, wc);
	return qedr_poll_one(cq, budget, wc, false);
}

static QEDR_NOINLINE int qedr_poll_first_unlocked(struct qedr_cq *cq, int budget,
						  struct ibv_wc *wc)
{
	return budget < 1 ? 0 : qedr_poll_one(cq, budget, wc, true);
}

/* After a resize, the cursor does not find the next entry by itself. */
static QEDR_NOINLINE int qedr_poll_empty(struct qedr_cq *cq, int budget, struct ibv_wc *wc)
{
	qedr_lock(&cq->lock);
	if (unlikely(cq->handover.active) && qedr_handover_seek(cq) && budget > 0)
		return qedr_poll_rest(cq, budget, wc, wc);
	qedr_unlock(&cq->lock);
	return qedr_poll_idle(cq, budget, wc);
}

/* Aligned, so that the whole of an empty poll is in one cache line. */
__attribute__((aligned(QEDR_CACHE_LINE)))
int qedr_poll_cq(struct ibv_cq *ibcq, int budget, struct ibv_wc *wc)
{
	struct qedr_cq *cq = to_qedr_cq(ibcq);

	if (unlikely(!qedr_cq_looks_empty(qedr_load(&cq->cursor))))
		return qedr_poll_first(cq, budget, wc);
	return qedr_cq_stays_idle(cq) ? 0 : qedr_poll_empty(cq, budget, wc);
}

__attribute__((aligned(QEDR_CACHE_LINE)))
int qedr_poll_cq_either(struct ibv_cq *ibcq, int budget, struct ibv_wc *wc)
{
	struct qedr_cq *cq = to_qedr_cq(ibcq);

	if (unlikely(!qedr_cq_looks_empty(qedr_load(&cq->cursor))))
		return cq->unlocked ? qedr_poll_first_unlocked(cq, budget, wc) :
				      qedr_poll_first(cq, budget, wc);
	return qedr_cq_stays_idle(cq) ? 0 : qedr_poll_empty(cq, budget, wc);
}
