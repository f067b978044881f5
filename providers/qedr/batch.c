// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * ibv_wr_*(). Requests are built in the ring itself, beyond the count that firmware
 * and the poller know of, so that dropping a batch only takes stepping back.
 *
 * A builder writes a request's first elements at wq.next, as if one SGE will follow.
 * A setter adds the data and moves wq.next on. After an error, both do nothing.
 */
#include "dpm.h"
#include "wqe.h"

static struct qedr_qp *qedr_qp_of(struct ibv_qp_ex *qpx)
{
	return container_of(qpx, struct qedr_qp, ibqp.qp_ex);
}

static __attribute__((cold, noinline)) bool qedr_batch_fail(struct qedr_qp *qp, int err)
{
	if (qp->sq.batch_state == QEDR_BATCH_FAILED)
		return false;

	/* From here on, the batch has only whole requests. */
	if (qp->sq.batch_state != QEDR_BATCH_WHOLE)
		qp->batch.slot--;
	qp->batch.err = err;
	qp->sq.batch_state = QEDR_BATCH_FAILED;
	return false;
}

/* The element that is @index after wq.next, or before it */
static union qedr_wqe *qedr_sq_elem(const struct qedr_wq *wq, ptrdiff_t index)
{
	union qedr_wqe *ring = wq->ring;
	ptrdiff_t count = (union qedr_wqe *)wq->end - ring;

	index += (union qedr_wqe *)wq->next - ring;
	return &ring[index < 0 ? index + count : index >= count ? index - count : index];
}

static QEDR_INLINE ptrdiff_t qedr_sq_last_size(const struct qedr_sq *sq)
{
	return sq->prev_size >> QEDR_WQE_PREV_SHIFT;
}

/* What wq.posted would be, if the batch were posted now */
static QEDR_INLINE uint32_t qedr_batch_count(const struct qedr_batch *batch)
{
	return batch->count_at_base + (batch->slot - batch->base);
}

static uint32_t qedr_batch_size(struct qedr_qp *qp)
{
	return qedr_batch_count(&qp->batch) - qedr_load(&qp->sq.wq.posted);
}

/* Finds the free slots that follow the first @count requests. */
static QEDR_INLINE void qedr_batch_find_room(struct qedr_qp *qp, uint32_t count)
{
	struct qedr_wq *wq = &qp->sq.wq;
	uint32_t room = qedr_acquire(&wq->done) + wq->depth - count;
	struct qedr_send_slot *slot = qedr_sq_slot(&qp->sq, count);

	qp->batch.count_at_base = count;
	qp->batch.base = slot;
	qp->batch.slot = slot;
	qp->batch.stop = min(slot + room, qp->batch.slots_end);
}

/* Setters */

/* Ends the request at wq.next, whose data is in place. @flags go in its control word. */
static QEDR_INLINE void qedr_batch_seal(struct qedr_qp *qp, uint32_t length, uint32_t size,
					uint32_t flags)
{
	union qedr_wqe *wqe = qp->sq.wq.next;
	uint32_t resize = (size - QEDR_WQE_PLAIN_ELEMS) << QEDR_WQE_SIZE_SHIFT;

	wqe->head.length = htole32(length);
	wqe->head.ctrl = htole32(le32toh(wqe->head.ctrl) + resize + flags);
	qp->batch.slot[-1].length = length;
	qp->sq.prev_size = size << QEDR_WQE_PREV_SHIFT;
	qp->sq.wq.next = qp->sq.batch_state == QEDR_BATCH_DATA ? wqe + size :
							      qedr_sq_elem(&qp->sq.wq, size);
	qp->sq.batch_state = QEDR_BATCH_WHOLE;
}

static bool qedr_batch_wants_data(const struct qedr_qp *qp)
{
	return qp->sq.batch_state == QEDR_BATCH_DATA || qp->sq.batch_state == QEDR_BATCH_SPLIT_DATA;
}

static void qedr_wr_set_sge_list(struct ibv_qp_ex *qpx, size_t count, const struct ibv_sge *sges)
{
	struct qedr_qp *qp = qedr_qp_of(qpx);
	struct qedr_wq *wq = &qp->sq.wq;
	uint64_t length = 0;

	if (qp->sq.batch_state == QEDR_BATCH_RESULT && count == 1) {
		qedr_wqe_put_sge(qedr_sq_elem(wq, QEDR_WQE_ATOMIC_ELEMS - 1), sges);
		qedr_batch_seal(qp, 0, QEDR_WQE_ATOMIC_ELEMS, 0);
		qp->batch.slot[-1].length = sizeof(uint64_t);
		return;
	}
	if (!qedr_batch_wants_data(qp) || count > wq->max_sge) {
		qedr_batch_fail(qp, EINVAL);
		return;
	}

	for (size_t i = 0; i < count; i++) {
		qedr_wqe_put_sge(qedr_sq_elem(wq, QEDR_WQE_DATA_START + i), &sges[i]);
		length += sges[i].length;
	}
	if (length > QEDR_MAX_MESSAGE)
		qedr_batch_fail(qp, EINVAL);
	else
		qedr_batch_seal(qp, length, QEDR_WQE_DATA_START + count, 0);
}

static QEDR_NOINLINE void qedr_set_any_sge(struct ibv_qp_ex *qpx, uint32_t lkey, uint64_t addr,
					   uint32_t length)
{
	qedr_wr_set_sge_list(qpx, 1, &(struct ibv_sge) { addr, length, lkey });
}

static void qedr_wr_set_sge(struct ibv_qp_ex *qpx, uint32_t lkey, uint64_t addr, uint32_t length)
{
	struct qedr_qp *qp = qedr_qp_of(qpx);
	union qedr_wqe *wqe = qp->sq.wq.next;

	if (unlikely(qp->sq.batch_state != QEDR_BATCH_DATA || length > QEDR_MAX_MESSAGE)) {
		qedr_set_any_sge(qpx, lkey, addr, length);
		return;
	}
	qedr_wqe_put_sge(&wqe[QEDR_WQE_DATA_START], &(struct ibv_sge) { addr, length, lkey });
	wqe->head.length = htole32(length);
	qp->batch.slot[-1].length = length;
	qp->sq.prev_size = QEDR_WQE_PLAIN_ELEMS << QEDR_WQE_PREV_SHIFT;
	qp->sq.wq.next = wqe + QEDR_WQE_PLAIN_ELEMS;
	qp->sq.batch_state = QEDR_BATCH_WHOLE;
}

static bool qedr_batch_is_read(const struct qedr_qp *qp)
{
	return (qp->batch.slot[-1].ctrl & QEDR_WQE_TYPE) == QEDR_WQE_READ;
}

static void qedr_wr_set_inline_data_list(struct ibv_qp_ex *qpx, size_t count,
					 const struct ibv_data_buf *bufs)
{
	struct qedr_qp *qp = qedr_qp_of(qpx);
	union qedr_wqe data[QEDR_ROCE_MAX_INLINE / QEDR_ELEM_BYTES];
	bool good = qedr_batch_wants_data(qp) && !qedr_batch_is_read(qp);
	uint8_t bytes[QEDR_ROCE_MAX_INLINE];
	uint32_t length = 0, size;

	for (size_t i = 0; good && i < count; i++) {
		good = bufs[i].length <= qp->sq.max_inline - length;
		if (good && bufs[i].length)
			memcpy(bytes + length, bufs[i].addr, bufs[i].length);
		length += bufs[i].length;
	}
	if (!good) {
		qedr_batch_fail(qp, EINVAL);
		return;
	}

	qedr_wqe_put_inline(data, bytes, length);
	size = qedr_inline_elems(length);
	for (uint32_t i = QEDR_WQE_DATA_START; i < size; i++)
		*qedr_sq_elem(&qp->sq.wq, i) = data[i - QEDR_WQE_DATA_START];
	qedr_batch_seal(qp, length, size, length ? QEDR_WQE_INLINE : 0);
}

static QEDR_NOINLINE void qedr_set_any_inline(struct ibv_qp_ex *qpx, void *addr, size_t length)
{
	qedr_wr_set_inline_data_list(qpx, 1, &(struct ibv_data_buf) { addr, length });
}

static void qedr_wr_set_inline_data(struct ibv_qp_ex *qpx, void *addr, size_t length)
{
	struct qedr_qp *qp = qedr_qp_of(qpx);
	union qedr_wqe *wqe = qp->sq.wq.next;

	if (unlikely(qp->sq.batch_state != QEDR_BATCH_DATA || length - 1 >= qp->sq.max_inline ||
		     qedr_batch_is_read(qp))) {
		qedr_set_any_inline(qpx, addr, length);
		return;
	}
	qedr_batch_seal(qp, length, qedr_inline_elems(length), QEDR_WQE_INLINE);
	qedr_wqe_put_inline(&wqe[QEDR_WQE_DATA_START], addr, length);
}

/* The count stays behind for good once a request has gone without. */
static void qedr_batch_count_addressed(struct qedr_qp *qp)
{
	if (qp->sq.xrc_mask && qp->batch.addressed + 1 == qedr_batch_size(qp))
		qp->batch.addressed++;
}

/* This may come before or after the data. */
static void qedr_wr_set_xrc_srqn(struct ibv_qp_ex *qpx, uint32_t srqn)
{
	struct qedr_qp *qp = qedr_qp_of(qpx);
	struct qedr_batch *batch = &qp->batch;
	struct qedr_sq *sq = &qp->sq;
	ptrdiff_t back = sq->batch_state ? 0 : qedr_sq_last_size(sq);

	if (sq->batch_state == QEDR_BATCH_FAILED || !qedr_batch_size(qp)) {
		qedr_batch_fail(qp, EINVAL);
		return;
	}
	if (!(batch->slot[-1].ctrl & QEDR_WQE_LOCAL))
		qedr_sq_elem(&sq->wq, -back)->head.xrc_srq = htole32(srqn & sq->xrc_mask);
	qedr_batch_count_addressed(qp);
}

/* Builders */

/* A request that was given no data has none. Gives false if the batch has failed. */
static bool qedr_batch_close(struct qedr_qp *qp)
{
	if (qp->sq.batch_state != QEDR_BATCH_WHOLE)
		qedr_wr_set_sge_list(&qp->ibqp.qp_ex, 0, NULL);
	return qp->sq.batch_state == QEDR_BATCH_WHOLE;
}

static bool qedr_batch_admits(struct qedr_qp *qp, enum ibv_wr_opcode opcode)
{
	if (!qedr_batch_close(qp))
		return false;
	if (qp->ibqp.qp_ex.wr_flags & ~QEDR_WR_FLAGS || !(qp->sq.opcodes & 1U << opcode))
		return qedr_batch_fail(qp, EOPNOTSUPP);

	/* Completions may have made room since the batch began. */
	if (qp->batch.slot == qp->batch.stop)
		qedr_batch_find_room(qp, qedr_batch_count(&qp->batch));
	return qp->batch.slot != qp->batch.stop || qedr_batch_fail(qp, qedr_wq_refusal(&qp->sq.wq));
}

static QEDR_INLINE void qedr_batch_put_head(struct qedr_qp *qp, union qedr_wqe *wqe,
					    enum ibv_wr_opcode opcode, uint32_t flags,
					    uint32_t imm_or_key, enum qedr_batch_state state)
{
	struct qedr_sq *sq = &qp->sq;
	struct qedr_send_slot *slot = qp->batch.slot++;
	uint32_t ctrl = qp->batch.flags[flags] | qedr_ops[opcode].type;
	uint32_t wc_opcode = qedr_ops[opcode].wc_opcode;

	qp->sq.batch_state = state;
	slot->wr_id = qp->ibqp.qp_ex.wr_id;
	slot->kind = htole32(1) == (__force __le32)1 ? wc_opcode << 16 | ctrl :
						       ctrl << 16 | wc_opcode;
	ctrl += sq->prev_size + (QEDR_WQE_PLAIN_ELEMS << QEDR_WQE_SIZE_SHIFT);
	wqe->head = (struct qedr_wqe_head) { .imm_or_key = htole32(imm_or_key) };
	wqe->head.ctrl = htole32(ctrl);
}

static QEDR_NOINLINE bool qedr_batch_add_any(struct qedr_qp *qp, uint32_t rkey, uint64_t addr,
					     uint32_t imm_or_key, enum ibv_wr_opcode opcode)
{
	struct qedr_wq *wq = &qp->sq.wq;

	if (!qedr_batch_admits(qp, opcode))
		return false;
	qedr_wqe_put_remote(qedr_sq_elem(wq, 1), addr, rkey);
	qedr_batch_put_head(qp, wq->next, opcode, qp->ibqp.qp_ex.wr_flags, imm_or_key,
			    wq->next < wq->wrap ? QEDR_BATCH_DATA : QEDR_BATCH_SPLIT_DATA);
	return true;
}

static QEDR_INLINE void qedr_batch_add(struct ibv_qp_ex *qpx, uint32_t rkey, uint64_t addr,
				       uint32_t imm_or_key, enum ibv_wr_opcode opcode)
{
	bool roce_only = opcode == IBV_WR_SEND_WITH_IMM || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
	struct qedr_qp *qp = qedr_qp_of(qpx);
	union qedr_wqe *wqe = qp->sq.wq.next;
	uint32_t flags = qpx->wr_flags | qp->sq.batch_state;

	if (unlikely(flags > QEDR_WR_FLAGS || qp->batch.slot == qp->batch.stop ||
		     (void *)wqe >= qp->sq.wq.wrap ||
		     (roce_only && !(qp->sq.opcodes & 1U << opcode)))) {
		qedr_batch_add_any(qp, rkey, addr, imm_or_key, opcode);
		return;
	}
	qedr_wqe_put_remote(&wqe[1], addr, rkey);
	qedr_batch_put_head(qp, wqe, opcode, flags, imm_or_key, QEDR_BATCH_DATA);
}

static void qedr_wr_send(struct ibv_qp_ex *qpx)
{
	qedr_batch_add(qpx, 0, 0, 0, IBV_WR_SEND);
}

static void qedr_wr_send_imm(struct ibv_qp_ex *qpx, __be32 imm)
{
	qedr_batch_add(qpx, 0, 0, be32toh(imm), IBV_WR_SEND_WITH_IMM);
}

static void qedr_wr_send_inv(struct ibv_qp_ex *qpx, uint32_t key)
{
	qedr_batch_add(qpx, 0, 0, key, IBV_WR_SEND_WITH_INV);
}

static void qedr_wr_write(struct ibv_qp_ex *qpx, uint32_t rkey, uint64_t addr)
{
	qedr_batch_add(qpx, rkey, addr, 0, IBV_WR_RDMA_WRITE);
}

static void qedr_wr_write_imm(struct ibv_qp_ex *qpx, uint32_t rkey, uint64_t addr, __be32 imm)
{
	qedr_batch_add(qpx, rkey, addr, be32toh(imm), IBV_WR_RDMA_WRITE_WITH_IMM);
}

static void qedr_wr_read(struct ibv_qp_ex *qpx, uint32_t rkey, uint64_t addr)
{
	qedr_batch_add(qpx, rkey, addr, 0, IBV_WR_RDMA_READ);
}

static void qedr_batch_add_atomic(struct qedr_qp *qp, uint32_t rkey, uint64_t addr,
				  uint64_t compare, uint64_t swap_or_add, enum ibv_wr_opcode opcode)
{
	if (!qedr_batch_add_any(qp, rkey, addr, 0, opcode))
		return;
	qedr_sq_elem(&qp->sq.wq, 2)->operands = (struct qedr_wqe_operands) {
		.compare = htole64(compare), .swap_or_add = htole64(swap_or_add),
	};
	qp->sq.batch_state = QEDR_BATCH_RESULT;
}

static void qedr_wr_cmp_swap(struct ibv_qp_ex *qpx, uint32_t rkey, uint64_t addr, uint64_t compare,
			     uint64_t swap)
{
	qedr_batch_add_atomic(qedr_qp_of(qpx), rkey, addr, compare, swap,
			      IBV_WR_ATOMIC_CMP_AND_SWP);
}

static void qedr_wr_fetch_add(struct ibv_qp_ex *qpx, uint32_t rkey, uint64_t addr, uint64_t add)
{
	qedr_batch_add_atomic(qedr_qp_of(qpx), rkey, addr, 0, add, IBV_WR_ATOMIC_FETCH_AND_ADD);
}

/* These have no setter, and so can go to ibv_post_send()'s encoder. */
static void qedr_batch_add_local(struct ibv_qp_ex *qpx, struct ibv_send_wr *wr)
{
	struct qedr_qp *qp = qedr_qp_of(qpx);
	struct qedr_batch *batch = &qp->batch;

	wr->wr_id = qpx->wr_id;
	wr->send_flags = qpx->wr_flags;
	if (!qedr_batch_admits(qp, wr->opcode))
		return;
	if (!qedr_sq_put_any(&qp->sq, qedr_batch_count(batch), wr)) {
		qedr_batch_fail(qp, qedr_wqe_refusal(&qp->sq, wr));
		return;
	}
	batch->slot++;
	qedr_batch_count_addressed(qp);
}

static void qedr_wr_bind_mw(struct ibv_qp_ex *qpx, struct ibv_mw *mw, uint32_t rkey,
			    const struct ibv_mw_bind_info *info)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_BIND_MW, .bind_mw = { .mw = mw, .rkey = rkey } };

	if (info)
		wr.bind_mw.bind_info = *info;
	qedr_batch_add_local(qpx, &wr);
}

static void qedr_wr_local_inv(struct ibv_qp_ex *qpx, uint32_t key)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_LOCAL_INV, .invalidate_rkey = key };

	qedr_batch_add_local(qpx, &wr);
}

/* The start and the end */

static void qedr_wr_start_unlocked(struct ibv_qp_ex *qpx)
{
	struct qedr_qp *qp = qedr_qp_of(qpx);

	qedr_batch_find_room(qp, qedr_load(&qp->sq.wq.posted));
}

static void qedr_wr_start(struct ibv_qp_ex *qpx)
{
	qedr_lock(&qedr_qp_of(qpx)->sq.wq.lock);
	qedr_wr_start_unlocked(qpx);
}

static void qedr_wr_abort(struct ibv_qp_ex *qpx)
{
	struct qedr_qp *qp = qedr_qp_of(qpx);
	struct qedr_sq *sq = &qp->sq;

	/* Each request has the size of the one before it. */
	qedr_batch_fail(qp, ECANCELED);
	for (uint32_t left = qedr_batch_size(qp); left; left--) {
		union qedr_wqe *wqe = qedr_sq_elem(&sq->wq, -qedr_sq_last_size(sq));

		sq->wq.next = wqe;
		sq->prev_size = le32toh(wqe->head.ctrl) & UINT32_MAX << QEDR_WQE_PREV_SHIFT;
	}
	qp->batch.addressed = 0;
	sq->batch_state = QEDR_BATCH_WHOLE;
	qedr_unlock(&sq->wq.lock);
}

static QEDR_NOINLINE int qedr_batch_post_any(struct qedr_qp *qp)
{
	struct qedr_wq *wq = &qp->sq.wq;
	uint32_t posted = qedr_batch_count(&qp->batch);
	enum qedr_wq_mode mode = qedr_wq_mode(wq);
	int err;

	if (mode == QEDR_WQ_CLOSED && qedr_batch_size(qp))
		qedr_batch_fail(qp, EINVAL);
	if (!qedr_batch_close(qp) || !qedr_batch_size(qp)) {
		err = qp->sq.batch_state == QEDR_BATCH_FAILED ? qp->batch.err : 0;
		qedr_wr_abort(&qp->ibqp.qp_ex);
		return err;
	}

	qedr_release(&wq->posted, posted);
	if (qedr_mode_in_firmware(mode))
		qedr_wq_ring(wq, posted);
	qedr_wq_unlock(wq, mode);
	return 0;
}

/* The SQ holds only its last request. A burst needs that in one piece. */
static QEDR_INLINE int qedr_batch_post_lone(struct qedr_sq *sq, uint32_t posted, bool unlocked)
{
	const union qedr_wqe *wqe = (union qedr_wqe *)sq->wq.next - qedr_sq_last_size(sq);

	if (unlikely((void *)wqe < sq->wq.ring))
		return qedr_sq_ring_and_unlock(sq, posted);
	if (qedr_sq_last_size(sq) != QEDR_WQE_PLAIN_ELEMS ||
	    le32toh(wqe->head.ctrl) & (QEDR_WQE_INLINE | QEDR_WQE_LOCAL))
		return qedr_dpm_send(sq, wqe, posted, unlocked);

	if (le32toh(wqe->head.length) >= sq->ldpm_below ||
	    !qedr_dpm_try_plain(sq, wqe, posted, unlocked))
		return qedr_sq_ring_and_unlock(sq, posted);
	if (!unlocked)
		qedr_unlock(&sq->wq.lock);
	return 0;
}

static QEDR_INLINE int qedr_batch_post(struct qedr_qp *qp, bool unlocked)
{
	struct qedr_wq *wq = &qp->sq.wq;
	uint32_t posted, done;

	if (unlikely(qp->sq.batch_state != QEDR_BATCH_WHOLE || !qedr_wq_live_depth(wq) ||
		     qp->batch.slot == qp->batch.base))
		return qedr_batch_post_any(qp);

	posted = qedr_batch_count(&qp->batch);
	done = qedr_acquire(&wq->done);
	qedr_release(&wq->posted, posted);
	if (posted == done + 1)
		return qedr_batch_post_lone(&qp->sq, posted, unlocked);
	qedr_wq_ring(wq, posted);
	if (!unlocked)
		qedr_unlock(&wq->lock);
	return 0;
}

static int qedr_wr_complete(struct ibv_qp_ex *qpx)
{
	return qedr_batch_post(qedr_qp_of(qpx), false);
}

static int qedr_wr_complete_unlocked(struct ibv_qp_ex *qpx)
{
	return qedr_batch_post(qedr_qp_of(qpx), true);
}

static int qedr_wr_complete_xrc(struct ibv_qp_ex *qpx)
{
	struct qedr_qp *qp = qedr_qp_of(qpx);

	if (qp->batch.addressed != qedr_batch_size(qp))
		qedr_batch_fail(qp, EINVAL);
	qp->batch.addressed = 0;
	return qp->sq.wq.unlocked ? qedr_wr_complete_unlocked(qpx) : qedr_wr_complete(qpx);
}

void qedr_batch_enable(struct qedr_qp *qp)
{
	struct ibv_qp_ex *qpx = &qp->ibqp.qp_ex;
	bool unlocked = qp->sq.wq.unlocked;

	qp->ibqp.comp_mask |= VERBS_QP_EX;
	for (unsigned int flags = 0; flags <= QEDR_WR_FLAGS; flags++)
		qp->batch.flags[flags] = qp->sq.flags[flags & ~IBV_SEND_INLINE];

	qp->batch.slots_end = qp->sq.wq.sends + qp->sq.wq.mask + 1;

	qpx->wr_start = unlocked ? qedr_wr_start_unlocked : qedr_wr_start;
	qpx->wr_complete = unlocked ? qedr_wr_complete_unlocked : qedr_wr_complete;
	if (qp->sq.xrc_mask)
		qpx->wr_complete = qedr_wr_complete_xrc;
	qpx->wr_abort = qedr_wr_abort;

	qpx->wr_send = qedr_wr_send;
	qpx->wr_send_imm = qedr_wr_send_imm;
	qpx->wr_send_inv = qedr_wr_send_inv;
	qpx->wr_rdma_write = qedr_wr_write;
	qpx->wr_rdma_write_imm = qedr_wr_write_imm;
	qpx->wr_rdma_read = qedr_wr_read;
	qpx->wr_atomic_cmp_swp = qedr_wr_cmp_swap;
	qpx->wr_atomic_fetch_add = qedr_wr_fetch_add;
	qpx->wr_bind_mw = qedr_wr_bind_mw;
	qpx->wr_local_inv = qedr_wr_local_inv;

	qpx->wr_set_sge = qedr_wr_set_sge;
	qpx->wr_set_sge_list = qedr_wr_set_sge_list;
	qpx->wr_set_inline_data = qedr_wr_set_inline_data;
	qpx->wr_set_inline_data_list = qedr_wr_set_inline_data_list;
	qpx->wr_set_xrc_srqn = qedr_wr_set_xrc_srqn;
}
