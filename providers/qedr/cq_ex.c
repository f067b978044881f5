// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The extended CQ. Each step is a poll for one completion, which stays in the CQ
 * to be read. Only the iterator's own lock is held between steps, so a program may
 * post, arm, and change or destroy QPs while it iterates.
 */
#include <util/util.h>

#include "cq.h"

static struct qedr_cq *qedr_cq_of(struct ibv_cq_ex *cqx)
{
	return container_of(cqx, struct qedr_cq, ibcq.cq_ex);
}

static QEDR_NOINLINE int qedr_next_poll(struct ibv_cq_ex *cqx)
{
	struct qedr_cq *cq = qedr_cq_of(cqx);
	struct ibv_wc wc;

	if (!qedr_poll_cq_either(&cq->ibcq.cq, 1, &wc))
		return ENOENT;

	cqx->wr_id = wc.wr_id;
	cqx->status = wc.status;
	cq->current = (struct qedr_completion) {
		.request = { .length = wc.byte_len, .opcode = wc.opcode },
		.qp_num = wc.qp_num,
		.vendor_err = wc.vendor_err,
		.src_qp = wc.src_qp,
		.wc_flags = wc.wc_flags,
		.imm_data = wc.wc_flags ? wc.imm_data : 0,
	};
	return 0;
}

static QEDR_INLINE bool qedr_cq_has_nothing(struct qedr_cq *cq)
{
	return qedr_cq_looks_empty(qedr_load(&cq->cursor)) && qedr_cq_stays_idle(cq);
}

static QEDR_NOINLINE int qedr_start_iterating(struct qedr_cq *cq)
{
	int err;

	qedr_lock(&cq->iterator);
	err = qedr_next_poll(&cq->ibcq.cq_ex);
	if (err)
		qedr_unlock(&cq->iterator);
	return err;
}

static int qedr_start_poll(struct ibv_cq_ex *cqx, struct ibv_poll_cq_attr *attr)
{
	struct qedr_cq *cq = qedr_cq_of(cqx);

	if (unlikely(attr && attr->comp_mask))
		return EOPNOTSUPP;
	return qedr_cq_has_nothing(cq) ? ENOENT : qedr_start_iterating(cq);
}

static void qedr_end_poll(struct ibv_cq_ex *cqx)
{
	qedr_unlock(&qedr_cq_of(cqx)->iterator);
}

static QEDR_INLINE bool qedr_step_send(struct qedr_cq *cq, const struct qedr_cqe *cqe)
{
	uint64_t handle = le64toh(cqe->handle);
	struct qedr_wq *sq = cq->sender;
	const struct qedr_send_slot *slot;
	uint32_t done;

	/* Sends tend to complete in runs. */
	if (unlikely(sq->member.match != handle)) {
		sq = to_qedr_wq(qedr_cq_member(cq, QEDR_SENDERS, handle));
		if (unlikely(sq->member.match != handle))
			return false;
		cq->sender = sq;
	}
	done = qedr_load(&sq->done);
	slot = &sq->sends[done & sq->mask];
	if (unlikely(!qedr_cqe_is_next_send(cqe, slot, done, qedr_acquire(&sq->posted))))
		return false;

	cq->current.request = *slot;
	cq->current.qp_num = sq->qp_num;
	cq->ibcq.cq_ex.wr_id = cq->current.request.wr_id;
	cq->ibcq.cq_ex.status = IBV_WC_SUCCESS;
	qedr_release(&sq->done, done + 1);
	return true;
}

static QEDR_INLINE bool qedr_step_recv(struct qedr_cq *cq, const struct qedr_cqe *cqe)
{
	uint64_t handle = le64toh(cqe->handle);
	struct qedr_wq *rq = to_qedr_wq(qedr_cq_member(cq, QEDR_RECEIVERS, handle));
	uint32_t done = qedr_load(&rq->done);

	if (unlikely(rq->member.match != handle || done == qedr_acquire(&rq->posted)))
		return false;

	cq->ibcq.cq_ex.wr_id = rq->recvs[done & rq->mask];
	cq->ibcq.cq_ex.status = IBV_WC_SUCCESS;
	cq->current.request.length = le32toh(cqe->length);
	cq->current.request.opcode = IBV_WC_RECV;
	cq->current.qp_num = rq->qp_num;
	cq->current.src_qp = 0;
	cq->current.wc_flags = 0;
	qedr_release(&rq->done, done + 1);
	return true;
}

/* A good send or plain receive needs no call, unless a doorbell is due. */
static QEDR_INLINE int qedr_step_unlocked(struct qedr_cq *cq)
{
	uintptr_t cursor = qedr_load(&cq->cursor);
	const struct qedr_cqe *cqe = qedr_cursor_entry(cursor);
	/* Entries are aligned, so of these bits the cursor has only the phase. */
	const uint32_t kind_bits = QEDR_CQE_PHASE | QEDR_CQE_TYPE | QEDR_CQE_INVALIDATED |
				   QEDR_CQE_IMMEDIATE | QEDR_CQE_STATUS;
	uint32_t kind = qedr_cqe_info(cqe) ^ (uint8_t)cursor;
	bool taken = false;

	qedr_cqe_barrier();
	if (likely(!((kind ^ QEDR_CQE_SQ) & kind_bits)))
		taken = likely(cqe != cq->last) && qedr_step_send(cq, cqe);
	else if (!((kind ^ QEDR_CQE_RQ) & kind_bits))
		taken = likely(cqe != cq->last) && qedr_step_recv(cq, cqe);
	else if (kind & QEDR_CQE_PHASE && qedr_cq_stays_idle(cq))
		return ENOENT;
	if (unlikely(!taken))
		return qedr_next_poll(&cq->ibcq.cq_ex);

	qedr_store(&cq->cursor, cursor + sizeof(*cqe));
	return 0;
}

static int qedr_start_poll_unlocked(struct ibv_cq_ex *cqx, struct ibv_poll_cq_attr *attr)
{
	if (unlikely(attr && attr->comp_mask))
		return EOPNOTSUPP;
	return qedr_step_unlocked(qedr_cq_of(cqx));
}

static int qedr_next_poll_unlocked(struct ibv_cq_ex *cqx)
{
	return qedr_step_unlocked(qedr_cq_of(cqx));
}

static enum ibv_wc_opcode qedr_read_opcode(struct ibv_cq_ex *cqx)
{
	return qedr_cq_of(cqx)->current.request.opcode;
}

static uint32_t qedr_read_vendor_err(struct ibv_cq_ex *cqx)
{
	return cqx->status ? qedr_cq_of(cqx)->current.vendor_err : 0;
}

static uint32_t qedr_read_byte_len(struct ibv_cq_ex *cqx)
{
	return qedr_cq_of(cqx)->current.request.length;
}

/* This gives an invalidated key too. */
static __be32 qedr_read_imm_data(struct ibv_cq_ex *cqx)
{
	return qedr_cq_of(cqx)->current.imm_data;
}

static uint32_t qedr_read_qp_num(struct ibv_cq_ex *cqx)
{
	return qedr_cq_of(cqx)->current.qp_num;
}

static uint32_t qedr_read_src_qp(struct ibv_cq_ex *cqx)
{
	return qedr_read_opcode(cqx) & IBV_WC_RECV ? qedr_cq_of(cqx)->current.src_qp : 0;
}

static unsigned int qedr_read_wc_flags(struct ibv_cq_ex *cqx)
{
	return qedr_read_opcode(cqx) & IBV_WC_RECV ? qedr_cq_of(cqx)->current.wc_flags : 0;
}

/* Ethernet has no LIDs, and a connected QP's completion has no service level. */
static uint32_t qedr_read_slid(struct ibv_cq_ex *cqx)
{
	return 0;
}

static uint8_t qedr_read_sl_or_path_bits(struct ibv_cq_ex *cqx)
{
	return 0;
}

static void qedr_cq_extend(struct qedr_cq *cq)
{
	struct ibv_cq_ex *cqx = &cq->ibcq.cq_ex;

	cqx->start_poll = cq->unlocked ? qedr_start_poll_unlocked : qedr_start_poll;
	cqx->next_poll = cq->unlocked ? qedr_next_poll_unlocked : qedr_next_poll;
	cqx->end_poll = qedr_end_poll;
	cqx->read_opcode = qedr_read_opcode;
	cqx->read_vendor_err = qedr_read_vendor_err;
	cqx->read_byte_len = qedr_read_byte_len;
	cqx->read_imm_data = qedr_read_imm_data;
	cqx->read_qp_num = qedr_read_qp_num;
	cqx->read_src_qp = qedr_read_src_qp;
	cqx->read_wc_flags = qedr_read_wc_flags;
	cqx->read_slid = qedr_read_slid;
	cqx->read_sl = qedr_read_sl_or_path_bits;
	cqx->read_dlid_path_bits = qedr_read_sl_or_path_bits;
}

struct ibv_cq_ex *qedr_create_cq_ex(struct ibv_context *ibctx, struct ibv_cq_init_attr_ex *init)
{
	uint32_t flags = init->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS ? init->flags : 0;
	struct qedr_context *ctx = to_qedr_context(ibctx);
	struct qedr_cq *cq;

	/* A CQE has no time stamp, VLAN or tag, and firmware always judges overflow. */
	if (!check_comp_mask(init->comp_mask,
			     IBV_CQ_INIT_ATTR_MASK_FLAGS | IBV_CQ_INIT_ATTR_MASK_PD) ||
	    !check_comp_mask(init->wc_flags, IBV_WC_STANDARD_FLAGS) ||
	    !check_comp_mask(flags, IBV_CREATE_CQ_ATTR_SINGLE_THREADED))
		return qedr_fail(EOPNOTSUPP);
	if (init->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD &&
	    (!init->parent_domain || init->parent_domain->context != ibctx ||
	     !to_qedr_pd(init->parent_domain)->protection))
		return qedr_fail(EINVAL);

	cq = qedr_cq_create(ctx, init);
	if (!cq)
		return NULL;
	cq->unlocked = flags & IBV_CREATE_CQ_ATTR_SINGLE_THREADED || qedr_domain_td(cq->domain);
	if (cq->unlocked)
		qedr_expect_unlocked(ctx);
	qedr_cq_extend(cq);
	return &cq->ibcq.cq_ex;
}
