// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A QP from creation to its end. The kernel judges each change of state; the queues follow. */
#include <stdlib.h>
#include <util/util.h>

#include "abi.h"
#include "cq.h"
#include "dpm.h"
#include "wqe.h"

static struct qedr_context *qedr_qp_context(struct qedr_qp *qp)
{
	return to_qedr_context(qp->ibqp.qp.context);
}

static enum qedr_member_kind qedr_wq_kind(const struct qedr_wq *wq)
{
	return wq->is_send ? QEDR_SENDERS : QEDR_RECEIVERS;
}

static uint32_t qedr_max_inline(const struct qedr_context *ctx)
{
	return ctx->iwarp ? QEDR_IWARP_MAX_INLINE : QEDR_ROCE_MAX_INLINE;
}

static bool qedr_wants_rq(const struct ibv_qp_init_attr_ex *init)
{
	return init->qp_type == IBV_QPT_RC && !init->srq;
}

/* The flags of ibv_wr_*() are the bits of their opcodes. */
static_assert(IBV_QP_EX_WITH_RDMA_WRITE == 1 << IBV_WR_RDMA_WRITE &&
	      IBV_QP_EX_WITH_SEND_WITH_INV == 1 << IBV_WR_SEND_WITH_INV, "send_ops_flags");

static bool qedr_wants_batches(const struct ibv_qp_init_attr_ex *init)
{
	return init->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
}

static int qedr_qp_check_ops(const struct ibv_qp_init_attr_ex *init, uint64_t opcodes)
{
	return qedr_wants_batches(init) && init->send_ops_flags & ~opcodes ? EOPNOTSUPP : 0;
}

static int qedr_qp_check(struct qedr_context *ctx, const struct ibv_qp_init_attr_ex *init)
{
	bool xrc = init->qp_type == IBV_QPT_XRC_SEND || init->qp_type == IBV_QPT_XRC_RECV;
	const struct ibv_qp_cap *cap = &init->cap;

	if (!check_comp_mask(init->comp_mask, IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_XRCD |
					      IBV_QP_INIT_ATTR_SEND_OPS_FLAGS))
		return EOPNOTSUPP;
	if (xrc ? ctx->iwarp : init->qp_type != IBV_QPT_RC) {
		verbs_err(&ctx->ibctx, "refused: qp_type is %d; the port has only RC%s\n",
			  init->qp_type, ctx->iwarp ? "" : " and XRC");
		return EOPNOTSUPP;
	}
	if (init->qp_type == IBV_QPT_XRC_RECV)
		return qedr_qp_check_ops(init, 0);

	if (!init->send_cq || (!xrc && !init->recv_cq) ||
	    qedr_out_of_range(ctx, "max_send_wr", cap->max_send_wr, 0, ctx->max_send_wr) ||
	    qedr_out_of_range(ctx, "max_send_sge", cap->max_send_sge, 0, QEDR_MAX_SGE) ||
	    qedr_out_of_range(ctx, "max_inline_data", cap->max_inline_data, 0,
			      qedr_max_inline(ctx)))
		return EINVAL;
	if (qedr_wants_rq(init) &&
	    (qedr_out_of_range(ctx, "max_recv_wr", cap->max_recv_wr, 0, ctx->max_recv_wr) ||
	     qedr_out_of_range(ctx, "max_recv_sge", cap->max_recv_sge, 0, QEDR_MAX_SGE)))
		return EINVAL;
	/* Only the kernel's answer will say whether there are atomics. */
	return qedr_qp_check_ops(init, qedr_wqe_opcodes(ctx, true));
}

/* Gives a queue its slots, and returns the bytes that its ring needs. */
static size_t qedr_wq_size(const struct qedr_context *ctx, struct qedr_wq *wq, uint32_t depth,
			   uint32_t elems)
{
	wq->depth = max(depth, 1U);
	wq->mask = roundup_pow_of_two(wq->depth) - 1;
	wq->sends = calloc(wq->mask + 1, wq->is_send ? sizeof(*wq->sends) : sizeof(*wq->recvs));
	return qedr_whole_pages(ctx, (size_t)wq->depth * elems * QEDR_ELEM_BYTES);
}

static void qedr_wq_place(struct qedr_wq *wq, void *ring, size_t bytes, uint32_t short_elems)
{
	wq->ring = ring;
	wq->next = ring;
	wq->end = ring + bytes;
	wq->wrap = wq->end - short_elems * QEDR_ELEM_BYTES;
}

static int qedr_qp_make_rings(struct qedr_context *ctx, struct qedr_qp *qp,
			      const struct ibv_qp_init_attr_ex *init)
{
	struct qedr_wq *sq = &qp->sq.wq, *rq = &qp->rq;
	const struct ibv_qp_cap *cap = &init->cap;
	size_t sq_bytes, rq_bytes = 0;
	uint32_t elems;
	int err;

	sq->max_sge = max(cap->max_send_sge, 1U);
	elems = ctx->compact_rings ? qedr_wqe_elems(sq->max_sge, cap->max_inline_data) :
				     QEDR_WQE_MAX_ELEMS;
	sq_bytes = qedr_wq_size(ctx, sq, cap->max_send_wr, elems);
	/* What rounding up to pages has added goes to inline data. */
	elems = min_t(size_t, sq_bytes / QEDR_ELEM_BYTES / sq->depth, QEDR_WQE_MAX_ELEMS);
	qp->sq.max_inline = min((elems - QEDR_WQE_DATA_START) * QEDR_ELEM_BYTES,
				qedr_max_inline(ctx));

	if (qedr_wants_rq(init)) {
		rq->max_sge = max(cap->max_recv_sge, 1U);
		rq_bytes = qedr_wq_size(ctx, rq, cap->max_recv_wr,
					ctx->compact_rings ? rq->max_sge : QEDR_MAX_SGE);
	}

	if (!sq->sends || (rq_bytes && !rq->recvs))
		return ENOMEM;
	err = qedr_ring_alloc(&qp->rings, qp->domain, QEDR_RESOURCE_QP, sq_bytes + rq_bytes);
	if (err)
		return err;
	qedr_wq_place(sq, qp->rings.base, sq_bytes, elems);
	if (rq_bytes)
		qedr_wq_place(rq, qp->rings.base + sq_bytes, rq_bytes, 1);
	return 0;
}

static struct ibv_qp_cap qedr_qp_granted(const struct qedr_qp *qp)
{
	return (struct ibv_qp_cap) {
		.max_send_wr = qp->sq.wq.depth,
		.max_send_sge = qp->sq.wq.max_sge,
		.max_inline_data = qp->sq.max_inline,
		.max_recv_wr = qp->rq.depth,
		.max_recv_sge = qp->rq.max_sge,
	};
}

static int qedr_wq_join(struct qedr_wq *wq, struct ibv_cq *ibcq)
{
	struct qedr_cq *cq = to_qedr_cq(ibcq);
	int err;

	list_node_init(&wq->link);
	qedr_lock(&cq->lock);
	err = qedr_cq_join(cq, qedr_wq_kind(wq), &wq->member);
	if (!err)
		wq->cq = cq;
	qedr_unlock(&cq->lock);
	return err;
}

/* The host does not see an iWARP QP's states, so its queues are open from the start. */
static void qedr_wq_publish(struct qedr_qp *qp, struct qedr_wq *wq, uint64_t handle)
{
	struct ibv_qp *ibqp = &qp->ibqp.qp;
	struct qedr_srq *srq = !wq->is_send && ibqp->srq ? to_qedr_srq(ibqp->srq) : NULL;

	if (!wq->cq)
		return;
	if (srq)
		qedr_srq_serve(srq, wq->cq);

	qedr_lock(&wq->cq->lock);
	wq->qp_num = ibqp->qp_num;
	wq->member.handle = handle;
	wq->member.match = handle;
	wq->srq = srq;
	if (wq->depth && qedr_wq_mode(wq) == QEDR_WQ_CLOSED && qedr_qp_context(qp)->iwarp)
		qedr_wq_set_mode(wq, QEDR_WQ_LIVE);
	qedr_unlock(&wq->cq->lock);
}

static void qedr_wq_free(struct qedr_context *ctx, struct qedr_wq *wq)
{
	struct qedr_cq *cq = wq->cq;

	if (cq) {
		qedr_lock(&cq->lock);
		list_del(&wq->link);
		qedr_cq_leave(cq, qedr_wq_kind(wq), &wq->member);
		qedr_unlock(&cq->lock);
	}
	qedr_doorbell_unmap(ctx, &wq->db);
	free(wq->sends);
}

static void qedr_qp_free(struct qedr_context *ctx, struct qedr_qp *qp)
{
	qedr_wq_free(ctx, &qp->sq.wq);
	qedr_wq_free(ctx, &qp->rq);
	qedr_dpm_detach(ctx, &qp->sq);
	qedr_ring_free(&qp->rings);
	qedr_domain_put(qp->domain);
	pthread_mutex_destroy(&qp->mutex);
	free(qp);
}

static int qedr_qp_prepare(struct qedr_context *ctx, struct qedr_qp *qp,
			   const struct ibv_qp_init_attr_ex *init)
{
	int err;

	pthread_mutex_init(&qp->mutex, NULL);
	qp->sq.wq.is_send = true;
	if (init->qp_type == IBV_QPT_XRC_RECV)
		return 0;

	if (init->comp_mask & IBV_QP_INIT_ATTR_PD)
		qp->domain = qedr_domain_get(init->pd);
	qp->sq.wq.unlocked = qedr_domain_td(qp->domain);
	qp->rq.unlocked = qp->sq.wq.unlocked;

	err = qedr_qp_make_rings(ctx, qp, init) ?: qedr_wq_join(&qp->sq.wq, init->send_cq);
	if (err || init->qp_type != IBV_QPT_RC)
		return err;
	return qedr_wq_join(&qp->rq, init->recv_cq);
}

static int qedr_qp_map_doorbells(struct qedr_context *ctx, struct qedr_qp *qp,
				 const struct qedr_create_qp_uresp *resp)
{
	int err = 0;

	qp->sq.wq.id = resp->sq_icid;
	qp->rq.id = resp->rq_icid;
	if (qp->sq.wq.depth)
		err = qedr_doorbell_map(ctx, &qp->sq.wq.db, resp->sq_db_offset,
					resp->sq_db_rec_addr);
	if (err || !qp->rq.depth)
		return err;
	if (ctx->iwarp)
		qp->rq_flags_db = ctx->dpi + resp->rq_db2_offset;
	return qedr_doorbell_map(ctx, &qp->rq.db, resp->rq_db_offset, resp->rq_db_rec_addr);
}

static int qedr_qp_start(struct qedr_context *ctx, struct qedr_qp *qp,
			 const struct ibv_qp_init_attr_ex *asked)
{
	struct qedr_wq *sq = &qp->sq.wq, *rq = &qp->rq;
	uint32_t serial = atomic_fetch_add(&ctx->qps_created, 1);
	struct qedr_qp_cmd cmd = {
		/* The top bit keeps a handle from being 0, which unpublished queues have. */
		.qp_handle_hi = serial | 1U << 31,
		.qp_handle_lo = rq->member.index << QEDR_INDEX_BITS | sq->member.index,
		.sq_addr = (uintptr_t)sq->ring,
		.sq_len = (uintptr_t)sq->end - (uintptr_t)sq->ring,
		.rq_addr = (uintptr_t)rq->ring,
		.rq_len = (uintptr_t)rq->end - (uintptr_t)rq->ring,
	};
	uint64_t handle = (uint64_t)cmd.qp_handle_hi << 32 | cmd.qp_handle_lo;
	struct ibv_qp_init_attr_ex init = {};
	struct qedr_qp_cmd_resp resp = {};
	int err;

	/* A program built with an older verbs.h has no members beyond these. */
	memcpy(&init, asked, offsetof(struct ibv_qp_init_attr_ex, create_flags));
	init.comp_mask &= ~IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	init.cap = qedr_qp_granted(qp);
	err = ibv_cmd_create_qp_ex(&ctx->ibctx.context, &qp->ibqp, &init, &cmd.ibv_cmd,
				   sizeof(cmd), &resp.ibv_resp, sizeof(resp));
	if (err)
		return err;
	qedr_wqe_set_caps(&qp->sq, ctx, init.sq_sig_all, resp.atomic_supported);
	err = qedr_qp_check_ops(asked, qp->sq.opcodes) ?:
	      qedr_qp_map_doorbells(ctx, qp, &resp.drv_payload);
	if (err) {
		ibv_cmd_destroy_qp(&qp->ibqp.qp);
		return err;
	}

	qp->sq.xrc_mask = init.qp_type == IBV_QPT_XRC_SEND ? UINT32_MAX : 0;
	if (sq->depth)
		qedr_dpm_attach(ctx, &qp->sq, qedr_domain_td(qp->domain), serial);
	if (sq->depth && qedr_wants_batches(asked))
		qedr_batch_enable(qp);
	qedr_wq_publish(qp, sq, handle);
	qedr_wq_publish(qp, rq, handle);
	return 0;
}

struct ibv_qp *qedr_create_qp_ex(struct ibv_context *ibctx, struct ibv_qp_init_attr_ex *init)
{
	struct qedr_context *ctx = to_qedr_context(ibctx);
	int err = qedr_qp_check(ctx, init);
	struct qedr_qp *qp;

	if (err)
		return qedr_fail(err);
	qp = qedr_zalloc(sizeof(*qp));
	if (!qp)
		return qedr_fail(ENOMEM);

	err = qedr_qp_prepare(ctx, qp, init) ?: qedr_qp_start(ctx, qp, init);
	if (err) {
		qedr_qp_free(ctx, qp);
		return qedr_fail(err);
	}
	init->cap = qedr_qp_granted(qp);
	return &qp->ibqp.qp;
}

struct ibv_qp *qedr_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *init)
{
	struct ibv_qp_init_attr_ex full = {
		.qp_context = init->qp_context,
		.send_cq = init->send_cq,
		.recv_cq = init->recv_cq,
		.srq = init->srq,
		.cap = init->cap,
		.qp_type = init->qp_type,
		.sq_sig_all = init->sq_sig_all,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = pd,
	};
	struct ibv_qp *ibqp = qedr_create_qp_ex(pd->context, &full);

	init->cap = full.cap;
	return ibqp;
}

int qedr_destroy_qp(struct ibv_qp *ibqp)
{
	int err = ibv_cmd_destroy_qp(ibqp);

	if (!err)
		qedr_qp_free(to_qedr_context(ibqp->context), to_qedr_qp(ibqp));
	return err;
}

/* This, the next and qedr_wq_reset() are called with the queue's lock held. */
static void qedr_wq_open(struct qedr_wq *wq, enum qedr_wq_mode mode)
{
	if (!wq->depth)
		return;

	/* Like every other driver, ring a new responder even with nothing posted. */
	if (qedr_wq_mode(wq) == QEDR_WQ_EARLY && mode == QEDR_WQ_LIVE)
		qedr_wq_ring(wq, qedr_load(&wq->posted));
	qedr_lock(&wq->cq->lock);
	if (qedr_wq_mode(wq) < QEDR_WQ_STOPPED)
		qedr_wq_set_mode(wq, mode);
	qedr_unlock(&wq->cq->lock);
}

/* The kernel has only now destroyed firmware's old QP, whose flush may have come late. */
static void qedr_wq_reopen_iwarp(struct qedr_wq *wq)
{
	if (wq->depth && qedr_wq_mode(wq) == QEDR_WQ_CLOSED) {
		qedr_lock(&wq->cq->lock);
		qedr_cq_purge(wq->cq, qedr_wq_kind(wq), &wq->member);
		qedr_cq_drop_purged(wq->cq);
		qedr_unlock(&wq->cq->lock);
	}
	qedr_wq_open(wq, QEDR_WQ_LIVE);
}

/* Not under the queue's lock, which the caller may hold for a batch. */
static void qedr_wq_stop(struct qedr_wq *wq)
{
	if (!wq->depth)
		return;

	qedr_lock(&wq->cq->lock);
	qedr_wq_fail(wq);
	qedr_unlock(&wq->cq->lock);
}

static void qedr_qp_fail(struct qedr_qp *qp)
{
	if (qp->failed)
		return;
	qp->failed = true;
	qedr_wq_stop(&qp->sq.wq);
	qedr_wq_stop(&qp->rq);
}

/* @rewind says that firmware's next queue starts from nothing. */
static void qedr_wq_reset(struct qedr_qp *qp, struct qedr_wq *wq, bool rewind)
{
	struct qedr_cq *cq = wq->cq;

	if (!cq)
		return;

	qedr_lock(&cq->lock);
	qedr_cq_purge(cq, qedr_wq_kind(wq), &wq->member);
	qedr_cq_drop_purged(cq);
	list_del_init(&wq->link);

	if (wq->depth && rewind) {
		qedr_wq_set_mode(wq, QEDR_WQ_CLOSED);
		qedr_store(&wq->posted, 0);
		qedr_store(&wq->done, 0);
		qedr_wq_record(wq, 0);
		wq->next = wq->ring;
		if (wq->is_send)
			qp->sq.prev_size = 0;
	} else if (qedr_wq_mode(wq) >= QEDR_WQ_STOPPED) {
		qedr_store(&wq->done, qedr_load(&wq->posted));
	}
	qedr_unlock(&cq->lock);
}

static int qedr_qp_command(struct qedr_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	struct ibv_modify_qp cmd = {};

	return ibv_cmd_modify_qp(&qp->ibqp.qp, attr, mask, &cmd, sizeof(cmd));
}

/*
 * Firmware cannot reset an iWARP QP. A kernel that can replace it does so as it
 * leaves RESET, if it has been in error. With any other, firmware keeps its counts
 * and its receives, and so must we.
 */
static int qedr_qp_reset(struct qedr_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	struct qedr_context *ctx = qedr_qp_context(qp);
	struct ibv_qp_attr stop = { .qp_state = IBV_QPS_ERR };
	bool lingers = ctx->iwarp && (qedr_load(&qp->sq.wq.posted) || qedr_load(&qp->rq.posted));
	bool rewind = !lingers || ctx->renews_iwarp_qps;
	int err = 0;

	if (lingers && rewind)
		err = qedr_qp_command(qp, &stop, IBV_QP_STATE);
	err = err ?: qedr_qp_command(qp, attr, mask);
	if (err)
		return err;

	qedr_wq_reset(qp, &qp->sq.wq, rewind);
	qedr_lock(&qp->rq.lock);
	qedr_wq_reset(qp, &qp->rq, rewind);
	qedr_unlock(&qp->rq.lock);
	qp->failed = false;
	return 0;
}

static void qedr_qp_enter(struct qedr_qp *qp, enum ibv_qp_state state)
{
	if (state == IBV_QPS_ERR) {
		qedr_qp_fail(qp);
		return;
	}

	qedr_lock(&qp->rq.lock);
	if (qedr_qp_context(qp)->iwarp) {
		qedr_wq_reopen_iwarp(&qp->sq.wq);
		qedr_wq_reopen_iwarp(&qp->rq);
	} else if (state == IBV_QPS_INIT || state == IBV_QPS_RTR) {
		qedr_wq_open(&qp->rq, state == IBV_QPS_RTR ? QEDR_WQ_LIVE : QEDR_WQ_EARLY);
	} else {
		qedr_wq_open(&qp->sq.wq, state == IBV_QPS_RTS ? QEDR_WQ_LIVE : QEDR_WQ_PAUSED);
	}
	qedr_unlock(&qp->rq.lock);
}

/*
 * A RoCE burst goes straight to the wire, so it cannot reach a peer on its own
 * port. No driver is known to have sent a right one for XRC.
 */
static void qedr_qp_follow_path(struct qedr_qp *qp, const struct ibv_ah_attr *path)
{
	struct ibv_qp *ibqp = &qp->ibqp.qp;
	union ibv_gid own;
	bool direct;

	direct = ibqp->qp_type == IBV_QPT_RC && qp->sq.slot &&
		 !ibv_query_gid(ibqp->context, path->port_num, path->grh.sgid_index, &own) &&
		 memcmp(&own, &path->grh.dgid, sizeof(own));
	qp->sq.edpm_below = direct ? qedr_qp_context(qp)->edpm_below : 0;
}

static int qedr_qp_query(struct qedr_qp *qp, struct ibv_qp_attr *attr, int mask,
			 struct ibv_qp_init_attr *init)
{
	struct ibv_query_qp cmd;
	int err;

	err = ibv_cmd_query_qp(&qp->ibqp.qp, attr, mask, init, &cmd, sizeof(cmd));
	if (!err && mask & IBV_QP_STATE && attr->qp_state == IBV_QPS_ERR)
		qedr_qp_fail(qp);
	return err;
}

/* Finds out whether the QP, or its device, has failed without our asking. */
static void qedr_qp_check_state(struct qedr_qp *qp)
{
	struct qedr_context *ctx = qedr_qp_context(qp);
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;
	int saved = errno;

	if (!qp->failed && qp->sq.wq.depth &&
	    qedr_qp_query(qp, &attr, IBV_QP_STATE, &init) == EIO && !qedr_device_answers(ctx))
		qedr_context_lost(ctx);
	errno = saved;
}

int qedr_modify_qp(struct ibv_qp *ibqp, struct ibv_qp_attr *attr, int mask)
{
	bool holds_sq = mask & IBV_QP_STATE ? attr->qp_state != IBV_QPS_ERR : mask & IBV_QP_AV;
	struct qedr_qp *qp = to_qedr_qp(ibqp);
	int err;

	/* Before the mutex, which a batch needs to query its QP or move it to ERR */
	if (holds_sq)
		qedr_lock(&qp->sq.wq.lock);
	pthread_mutex_lock(&qp->mutex);
	if (mask & IBV_QP_STATE && attr->qp_state == IBV_QPS_RESET) {
		err = qedr_qp_reset(qp, attr, mask);
	} else {
		err = qedr_qp_command(qp, attr, mask);
		if (!err && holds_sq && mask & IBV_QP_AV)
			qedr_qp_follow_path(qp, &attr->ah_attr);
		if (!err && mask & IBV_QP_STATE)
			qedr_qp_enter(qp, attr->qp_state);
	}
	/* A bad request changes nothing, but a command that fails can stop the QP. */
	if (err && err != EINVAL)
		qedr_qp_check_state(qp);
	pthread_mutex_unlock(&qp->mutex);
	if (holds_sq)
		qedr_unlock(&qp->sq.wq.lock);
	return err;
}

int qedr_query_qp(struct ibv_qp *ibqp, struct ibv_qp_attr *attr, int mask,
		  struct ibv_qp_init_attr *init)
{
	struct qedr_qp *qp = to_qedr_qp(ibqp);
	int err;

	pthread_mutex_lock(&qp->mutex);
	err = qedr_qp_query(qp, attr, mask, init);
	pthread_mutex_unlock(&qp->mutex);
	if (err)
		return err;
	attr->cap = qedr_qp_granted(qp);
	init->cap = attr->cap;
	return 0;
}
