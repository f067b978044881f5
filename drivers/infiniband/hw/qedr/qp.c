// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A QP from creation to its end. How it gets its id and moves between states is
 * up to the transport: see roce.c and iwarp.c. QP1 is in gsi.c.
 */
#include <rdma/qedr-abi.h>
#include <rdma/qedr-abi-ext.h>

#include "cmd.h"
#include "gsi.h"
#include "verbs.h"
#include "wq.h"

static const struct qedr_transport *qedr_qp_transport(const struct qedr_qp *qp)
{
	return to_qedr_dev(qp->ibqp.device)->transport;
}

static void qedr_qp_fail_work(struct work_struct *work)
{
	struct qedr_qp *qp = container_of(work, struct qedr_qp, fail_work.work);

	qedr_qp_transport(qp)->fail_qp(qp);
}

static int qedr_qp_check(const struct qedr_dev *dev,
			 const struct ib_qp_init_attr *init)
{
	const struct qedr_limits *limits = &dev->limits;
	const struct ib_device *ibdev = &dev->ibdev;
	const struct ib_qp_cap *cap = &init->cap;
	bool rc = init->qp_type == IB_QPT_RC;
	bool xrc = init->qp_type == IB_QPT_XRC_INI ||
		   init->qp_type == IB_QPT_XRC_TGT;
	int err;

	if (!rc && (!xrc || dev->iwarp))
		return qedr_refuse(ibdev, -EOPNOTSUPP, "qp_type is %d; the port has only RC%s",
				   init->qp_type, dev->iwarp ? "" : " and XRC");
	if (init->rwq_ind_tbl)
		return qedr_refuse(ibdev, -EOPNOTSUPP, "rwq_ind_tbl is set; there is no RSS");
	err = qedr_check_flags(ibdev, "create_flags", init->create_flags, 0);
	if (err)
		return err;
	if (init->qp_type == IB_QPT_XRC_TGT)
		return init->xrcd ? 0 : qedr_refuse(ibdev, -EINVAL, "xrcd is missing");

	if (!init->send_cq || (rc && !init->recv_cq))
		return qedr_refuse(ibdev, -EINVAL, "send_cq or recv_cq is missing");
	if (init->srq && (!rc || init->srq->srq_type != IB_SRQT_BASIC))
		return qedr_refuse(ibdev, -EINVAL, "srq must be a basic SRQ, on an RC QP");

	err = qedr_check_range(ibdev, "max_send_wr", cap->max_send_wr, 0, limits->qp_depth) ?:
	      qedr_check_range(ibdev, "max_send_sge", cap->max_send_sge, 0, limits->sge) ?:
	      qedr_check_range(ibdev, "max_inline_data", cap->max_inline_data,
			       0, limits->inline_bytes);
	if (err || !rc || init->srq)
		return err;
	return qedr_check_range(ibdev, "max_recv_wr", cap->max_recv_wr, 0, limits->qp_depth) ?:
	       qedr_check_range(ibdev, "max_recv_sge", cap->max_recv_sge, 0, limits->sge);
}

/* Unless its library has asked, a user's rings have room for the largest requests. */
static bool qedr_qp_is_compact(const struct qedr_qp *qp)
{
	return !qp->ucontext || qp->ucontext->extensions & QEDR_EXT_COMPACT_RINGS;
}

static void qedr_qp_init(struct qedr_qp *qp, const struct ib_qp_init_attr *init,
			 struct ib_udata *udata)
{
	const struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);
	const struct ib_qp_cap *cap = &init->cap;

	INIT_DELAYED_WORK(&qp->fail_work, qedr_qp_fail_work);
	refcount_set(&qp->refs, 1);
	init_completion(&qp->released);
	qp->signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;

	if (init->qp_type == IB_QPT_XRC_TGT) {
		qp->xrcd = to_qedr_xrcd(init->xrcd);
		qp->ibqp.srq = NULL;
		qedr_object_refer(qp->object, qp->xrcd->object);
		return;
	}

	if (udata)
		qp->ucontext = qedr_udata_context(udata);

	/* Even an unused queue must take the request that drains it. */
	qp->sq.cq = to_qedr_cq(init->send_cq);
	qp->sq.depth = qedr_sq_depth(&dev->limits, cap->max_send_wr,
				     cap->max_rdma_ctxs);
	qedr_wqe_sq_caps(&qp->sq.caps, cap->max_send_sge,
			 qedr_qp_is_compact(qp) ? cap->max_inline_data : dev->limits.inline_bytes,
			 qp->signal_all, dev->iwarp, dev->limits.atomics);

	qedr_object_refer(qp->object, to_qedr_pd(qp->ibqp.pd)->object);
	qedr_object_refer(qp->object, qp->sq.cq->object);
	if (init->srq)
		qedr_object_refer(qp->object, to_qedr_srq(init->srq)->object);
	if (init->qp_type == IB_QPT_RC) {
		qp->rq.cq = to_qedr_cq(init->recv_cq);
		qedr_object_refer(qp->object, qp->rq.cq->object);
	}
	if (qedr_qp_has_rq(qp)) {
		qp->rq.depth = max(cap->max_recv_wr, 1U);
		qp->rq.caps.max_sge = max(cap->max_recv_sge, 1U);
	}
}

static struct ib_qp_cap qedr_qp_granted(const struct qedr_qp *qp)
{
	return (struct ib_qp_cap) {
		.max_send_wr = qp->sq.depth,
		.max_send_sge = qp->sq.caps.max_sge,
		.max_inline_data = qp->sq.caps.max_inline,
		.max_recv_wr = qp->rq.depth,
		.max_recv_sge = qp->rq.caps.max_sge,
	};
}

static int qedr_qp_pin_rings(struct qedr_dev *dev, struct qedr_qp *qp,
			     struct ib_udata *udata)
{
	u32 elems = QEDR_WQE_MAX_ELEMS, sges = QEDR_MAX_SGE;
	u32 deepest = dev->limits.qp_depth;
	struct qedr_create_qp_ureq req;
	int err;

	err = ib_copy_validate_udata_in(udata, req, rq_len);
	if (err)
		return err;
	qp->user_handle = (u64)req.qp_handle_hi << 32 | req.qp_handle_lo;

	if (qedr_qp_is_compact(qp)) {
		elems = qp->sq.caps.max_bytes / sizeof(union qedr_wqe);
		sges = qp->rq.caps.max_sge;
	}
	if (!qedr_user_ring_ok(req.sq_addr, req.sq_len,
			       qedr_sq_bytes(qp->sq.depth, elems, PAGE_SIZE),
			       qedr_sq_bytes(deepest, QEDR_WQE_MAX_ELEMS, PAGE_SIZE),
			       PAGE_SIZE))
		return qedr_refuse_ring(&dev->ibdev, "SQ", req.sq_addr, req.sq_len, qp->sq.depth);
	if (qedr_qp_has_rq(qp) &&
	    !qedr_user_ring_ok(req.rq_addr, req.rq_len,
			       qedr_rq_bytes(qp->rq.depth, sges, PAGE_SIZE),
			       qedr_rq_bytes(deepest, QEDR_MAX_SGE, PAGE_SIZE),
			       PAGE_SIZE))
		return qedr_refuse_ring(&dev->ibdev, "RQ", req.rq_addr, req.rq_len, qp->rq.depth);

	err = qedr_mem_pin(dev, &qp->sq.ring.mem, req.sq_addr, req.sq_len, 0);
	if (err || !qedr_qp_has_rq(qp))
		return err;
	return qedr_mem_pin(dev, &qp->rq.ring.mem, req.rq_addr, req.rq_len, 0);
}

static int qedr_qp_alloc_rings(struct qedr_dev *dev, struct qedr_qp *qp)
{
	struct qedr_wq *sq = &qp->sq, *rq = &qp->rq;
	u32 elems = sq->caps.max_bytes / sizeof(union qedr_wqe);
	int err;

	sq->mask = roundup_pow_of_two(sq->depth) - 1;
	sq->sends = kvmalloc_objs(*sq->sends, sq->mask + 1);
	sq->spill = kmalloc_objs(*sq->spill, elems);
	if (!sq->sends || !sq->spill)
		return -ENOMEM;
	err = qedr_ring_alloc(dev, &sq->ring,
			      qedr_sq_bytes(sq->depth, elems, PAGE_SIZE));
	if (err || !qedr_qp_has_rq(qp))
		return err;

	rq->mask = roundup_pow_of_two(rq->depth) - 1;
	rq->recvs = kvmalloc_objs(*rq->recvs, rq->mask + 1);
	if (!rq->recvs)
		return -ENOMEM;
	return qedr_ring_alloc(dev, &rq->ring,
			       qedr_rq_bytes(rq->depth, rq->caps.max_sge, PAGE_SIZE));
}

/* Whether or not this fails, qedr_qp_release() and qedr_qp_free() undo it. */
static int qedr_qp_make_rings(struct qedr_dev *dev, struct qedr_qp *qp,
			      struct ib_udata *udata)
{
	int err;

	if (!qedr_qp_has_sq(qp))
		return 0;

	err = udata ? qedr_qp_pin_rings(dev, qp, udata) :
		      qedr_qp_alloc_rings(dev, qp);
	/* On iWARP the page lists go into memory that qed supplies. */
	if (err || dev->iwarp)
		return err;

	err = qedr_ring_alloc_pbl(dev, &qp->sq.ring);
	if (err || !qedr_qp_has_rq(qp))
		return err;
	return qedr_ring_alloc_pbl(dev, &qp->rq.ring);
}

static void qedr_qp_fill_params(struct qed_rdma_create_qp_in_params *params,
				const struct qedr_qp *qp,
				enum qed_rdma_qp_type type)
{
	const struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);
	const struct qedr_ucontext *ucontext = qp->ucontext;
	u64 cqe_handle = ucontext ? qp->user_handle : qp->handle;

	/* A target's CQEs go to whoever owns the SRQ, and carry its number. */
	if (qp->xrcd)
		cqe_handle = qp->ibqp.qp_num;

	*params = (struct qed_rdma_create_qp_in_params) {
		.qp_type = type,
		.qp_handle_lo = lower_32_bits(cqe_handle),
		.qp_handle_hi = upper_32_bits(cqe_handle),
		.qp_handle_async_lo = lower_32_bits(qp->handle),
		.qp_handle_async_hi = upper_32_bits(qp->handle),
		.signal_all = qp->signal_all,
		.fmr_and_reserved_lkey = qedr_qp_is_kernel(qp),
		.dpi = ucontext ? ucontext->dpi.id : dev->dpi.id,
		.sq_pbl_ptr = qp->sq.ring.mem.pbl.root.bus,
		.sq_num_pages = qedr_ring_hw_pages(&qp->sq.ring),
		.rq_pbl_ptr = qp->rq.ring.mem.pbl.root.bus,
		.rq_num_pages = qedr_ring_hw_pages(&qp->rq.ring),
	};

	if (qp->xrcd) {
		params->xrcd_id = qp->xrcd->id;
		params->use_srq = true;
		return;
	}

	params->pd = to_qedr_pd(qp->ibqp.pd)->id;
	params->sq_cq_id = qp->sq.cq->id;
	if (qp->rq.cq)
		params->rq_cq_id = qp->rq.cq->id;
	if (qp->ibqp.srq) {
		params->srq_id = to_qedr_srq(qp->ibqp.srq)->id;
		params->use_srq = true;
	}
	if (ucontext && ucontext->flags & QEDR_ALLOC_UCTX_EDPM_MODE)
		SET_FIELD(params->flags, QED_ROCE_EDPM_MODE, 1);
}

/* Takes the outcome of creating qed's QP, and returns its errno. */
static int qedr_qp_adopt(struct qedr_qp *qp, struct qed_rdma_qp *hw,
			 const struct qed_rdma_create_qp_out_params *result)
{
	bool iwarp = to_qedr_dev(qp->ibqp.device)->iwarp;

	if (hw == ERR_PTR(-ETIMEDOUT))
		qp->object->state = QEDR_OBJECT_FW_OWNED;
	if (IS_ERR(hw))
		return PTR_ERR(hw);

	qp->object->state = QEDR_OBJECT_LIVE;
	qp->id = result->icid;
	qp->hw = hw;
	qp->hw_errored = false;
	WRITE_ONCE(qp->offloaded, iwarp);
	if (iwarp) {
		qedr_ring_list_pages(&qp->sq.ring, result->sq_pbl_virt);
		qedr_ring_list_pages(&qp->rq.ring, result->rq_pbl_virt);
	} else if (!qp->ibqp.qp_num) {
		/* Only once: a reset keeps the number, which others read without a lock. */
		qp->ibqp.qp_num = result->qp_id;
	}
	return 0;
}

/* Gives the QP a qed QP, with any id that @claim accepts. */
int qedr_qp_take_id(struct qedr_qp *qp, enum qed_rdma_qp_type type, qedr_claim_fn *claim)
{
	struct qed_rdma_create_qp_out_params result;
	struct qed_rdma_create_qp_in_params params;
	struct qed_rdma_qp *hw;

	qedr_qp_fill_params(&params, qp, type);
	hw = qedr_quirk_create_qp(to_qedr_dev(qp->ibqp.device), &params, &result, claim);
	return qedr_qp_adopt(qp, hw, &result);
}

/* Destroys qed's QP, for another to take its place. */
int qedr_qp_drop_id(struct qedr_qp *qp)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);
	int err;

	if (!qp->hw)
		return qp->object->state == QEDR_OBJECT_FW_OWNED ? -EIO : 0;

	err = qedr_cmd_destroy_qp(dev, &qp->hw, qp->hw_errored, false);
	if (!qp->hw)
		qp->object->state = err ? QEDR_OBJECT_FW_OWNED : QEDR_OBJECT_ABSENT;
	if (!err)
		WRITE_ONCE(qp->offloaded, false);
	qedr_quirk_qp_ids_unsettle(dev);
	return err;
}

/*
 * Replaces qed's QP by a new one with the same id. After an error qp->hw may be
 * NULL, and the number stays reserved.
 */
int qedr_qp_reclaim_id(struct qedr_qp *qp, enum qed_rdma_qp_type type)
{
	struct qed_rdma_create_qp_out_params result;
	struct qed_rdma_create_qp_in_params params;
	struct qed_rdma_qp *hw;
	int err;

	err = qedr_qp_drop_id(qp);
	if (err)
		return err;

	qedr_qp_fill_params(&params, qp, type);
	hw = qedr_quirk_reclaim_qp(to_qedr_dev(qp->ibqp.device), &params, &result, qp->id);
	return qedr_qp_adopt(qp, hw, &result);
}

/* Whether or not this fails, qedr_qp_remove_doorbells() undoes it. */
int qedr_qp_add_doorbells(struct qedr_qp *qp)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);
	const struct qedr_transport *transport = dev->transport;
	int err;

	if (!qedr_qp_has_sq(qp))
		return 0;

	err = qedr_doorbell_add(dev, &qp->sq.db, qp->ucontext, QEDR_DB_SQ,
				qp->id + transport->sq_id_offset);
	if (err || !qedr_qp_has_rq(qp))
		return err;

	err = qedr_doorbell_add(dev, &qp->rq.db, qp->ucontext, transport->rq_doorbell, qp->id);
	if (err || !transport->rq_flags_doorbell)
		return err;
	return qedr_doorbell_add(dev, &qp->rq_flags_db, qp->ucontext,
				 transport->rq_flags_doorbell, qp->id | QEDR_DB_IWARP_RQ_POSTED);
}

void qedr_qp_remove_doorbells(struct qedr_qp *qp)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);

	qedr_doorbell_remove(dev, &qp->rq_flags_db);
	qedr_doorbell_remove(dev, &qp->rq.db);
	qedr_doorbell_remove(dev, &qp->sq.db);
}

static void qedr_qp_join_cqs(struct qedr_qp *qp)
{
	if (!qedr_qp_is_kernel(qp))
		return;
	qedr_cq_join(qp->sq.cq, QEDR_MEMBER_SEND, &qp->sq.member, qp->handle);
	if (qp->rq.cq)
		qedr_cq_join(qp->rq.cq, QEDR_MEMBER_RECV, &qp->rq.member,
			     qp->handle);
}

void qedr_qp_mute(struct qedr_qp *qp)
{
	if (!qedr_qp_is_kernel(qp))
		return;
	qedr_wq_mute(&qp->sq);
	if (qp->rq.cq)
		qedr_wq_mute(&qp->rq);
}

/* Comes after the destroy command, which may itself write flush entries. */
static void qedr_qp_disown_cqes(struct qedr_qp *qp)
{
	struct ib_srq *ibsrq = qp->ibqp.srq;

	/* A worker that raced with muting may have kicked the CQ since. */
	qedr_cq_forget(qp->sq.cq, &qp->sq.flush);
	qedr_cq_disown(qp->sq.cq, QEDR_MEMBER_SEND, &qp->sq.member, NULL);
	if (!qp->rq.cq)
		return;
	qedr_cq_forget(qp->rq.cq, &qp->rq.flush);
	qedr_cq_disown(qp->rq.cq, QEDR_MEMBER_RECV, &qp->rq.member,
		       ibsrq ? to_qedr_srq(ibsrq) : NULL);
}

static void qedr_qp_leave_cqs(struct qedr_qp *qp)
{
	if (!qedr_qp_is_kernel(qp))
		return;
	qedr_qp_disown_cqes(qp);
	qedr_cq_leave(qp->sq.cq, QEDR_MEMBER_SEND, &qp->sq.member);
	if (qp->rq.cq)
		qedr_cq_leave(qp->rq.cq, QEDR_MEMBER_RECV, &qp->rq.member);
}

/* Hands qed's QP and the rings over to be destroyed. */
static void qedr_qp_release(struct qedr_qp *qp)
{
	struct qedr_object *object = qp->object;

	/* Older cores may query a QP until its destroy has returned. */
	scoped_guard(mutex, &qp->mutex) {
		object->qp = qp->hw;
		object->errored = qp->hw_errored;
		qp->hw = NULL;
	}
	qedr_object_release(object, &qp->sq.ring.mem, &qp->rq.ring.mem);
	if (qp->offloaded)
		qedr_quirk_qp_ids_unsettle(to_qedr_dev(qp->ibqp.device));
}

static int qedr_qp_respond(const struct qedr_dev *dev, const struct qedr_qp *qp,
			   struct ib_udata *udata)
{
	struct qedr_create_qp_uresp resp;

	/* An initialiser need not clear the padding. */
	memset(&resp, 0, sizeof(resp));
	resp.qp_id = qp->ibqp.qp_num;
	resp.atomic_supported = dev->limits.atomics && !dev->iwarp;
	resp.sq_db_offset = QEDR_DB_SQ;
	resp.sq_icid = qp->sq.db.id;
	resp.sq_db_rec_addr = qedr_doorbell_mmap_offset(&qp->sq.db);
	if (qedr_qp_has_rq(qp)) {
		resp.rq_db_offset = dev->transport->rq_doorbell;
		resp.rq_db2_offset = dev->transport->rq_flags_doorbell;
		resp.rq_icid = qp->rq.db.id;
		resp.rq_db_rec_addr = qedr_doorbell_mmap_offset(&qp->rq.db);
	}
	return ib_respond_udata(udata, resp);
}

static void qedr_qp_publish(struct qedr_dev *dev, struct qedr_qp *qp)
{
	qedr_qp_join_cqs(qp);
	xa_store_irq(&dev->qp_numbers, qp->ibqp.qp_num, qp, GFP_KERNEL);
	qedr_event_publish_qp(qp);
}

static void qedr_qp_free(struct qedr_qp *qp)
{
	kvfree(qp->rq.recvs);
	kvfree(qp->sq.sends);
	kfree(qp->sq.spill);
}

int qedr_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init,
		   struct ib_udata *udata)
{
	struct qedr_dev *dev = to_qedr_dev(ibqp->device);
	struct qedr_qp *qp = to_qedr_qp(ibqp);
	struct ib_qp_cap granted;
	int err;

	mutex_init(&qp->mutex);
	qp->state = IB_QPS_RESET;
	qedr_flush_init(qp);
	if (init->qp_type == IB_QPT_GSI && !udata && !dev->iwarp)
		return qedr_gsi_create_qp(qp, init);

	err = qedr_qp_check(dev, init);
	if (err)
		return err;

	qp->object = qedr_object_alloc(dev, QEDR_RES_QP);
	if (IS_ERR(qp->object))
		return PTR_ERR(qp->object);

	qedr_qp_init(qp, init, udata);
	err = qedr_qp_make_rings(dev, qp, udata) ?: qedr_event_add_qp(qp);
	if (err)
		goto err_free;

	err = dev->transport->create_qp(qp);
	if (err)
		goto err_remove_handle;

	err = qedr_qp_add_doorbells(qp);
	if (!err && udata)
		err = qedr_qp_respond(dev, qp, udata);
	if (err)
		goto err_remove_doorbells;

	granted = qedr_qp_granted(qp);
	granted.max_rdma_ctxs = init->cap.max_rdma_ctxs;
	init->cap = granted;
	qedr_qp_publish(dev, qp);
	return 0;

err_remove_doorbells:
	qedr_qp_remove_doorbells(qp);
	xa_erase_irq(&dev->qp_numbers, ibqp->qp_num);
err_remove_handle:
	qedr_event_remove_qp(qp);
err_free:
	qedr_qp_release(qp);
	qedr_qp_free(qp);
	return err;
}

/*
 * Leaves nothing of the QP's past but its number, and its queues closed. A QP
 * that cannot be reset is left in the error state.
 */
int qedr_qp_reset(struct qedr_qp *qp)
{
	int err;

	lockdep_assert_held(&qp->mutex);
	qedr_qp_mute(qp);
	err = qedr_qp_transport(qp)->reset_qp(qp);

	/* An event that found the QP offloaded has been delivered after this. */
	qedr_event_sync_qp(qp);
	cancel_delayed_work_sync(&qp->grace_work);
	if (qedr_qp_is_kernel(qp)) {
		qedr_qp_disown_cqes(qp);
		qedr_wq_rewind(&qp->sq);
		if (qp->rq.cq)
			qedr_wq_rewind(&qp->rq);
	}
	WRITE_ONCE(qp->flags, 0);

	if (err) {
		qedr_qp_set_state(qp, IB_QPS_ERR);
		qedr_flush_now(qp);
		return err;
	}

	qedr_qp_set_state(qp, IB_QPS_RESET);
	qp->attr = (struct qedr_qp_attr) {};
	qp->path = (struct qedr_path) {};
	qp->peer = (union ib_gid) {};
	qp->peer_port = 0;
	return 0;
}

int qedr_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		   struct ib_udata *udata)
{
	struct qedr_dev *dev = to_qedr_dev(ibqp->device);
	struct qedr_qp *qp = to_qedr_qp(ibqp);
	int err;

	err = ib_no_udata_io(udata) ?: qedr_attr_check(&dev->ibdev, attr, mask, &dev->limits);
	if (err)
		return err;

	if (ibqp->qp_type == IB_QPT_GSI)
		return qedr_gsi_modify_qp(qp, attr, mask);
	return dev->transport->modify_qp(qp, attr, mask);
}

int qedr_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		  struct ib_qp_init_attr *init)
{
	struct qedr_qp *qp = to_qedr_qp(ibqp);
	int err;

	*attr = (struct ib_qp_attr) {};
	*init = (struct ib_qp_init_attr) {
		.qp_type = ibqp->qp_type,
		.qp_context = ibqp->qp_context,
		.send_cq = ibqp->send_cq,
		.recv_cq = ibqp->recv_cq,
		.srq = ibqp->srq,
		.xrcd = ibqp->xrcd,
		.port_num = QEDR_PORT,
	};
	if (ibqp->qp_type == IB_QPT_GSI)
		return qedr_gsi_query_qp(qp, attr, init);

	init->sq_sig_type = qp->signal_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR;
	init->cap = qedr_qp_granted(qp);
	attr->cap = init->cap;

	guard(mutex)(&qp->mutex);
	qedr_attr_to_ib(attr, &qp->attr, qp->attr.path_mtu ? &qp->path : NULL);
	err = qedr_qp_transport(qp)->query_qp(qp, attr);
	attr->qp_state = qp->state;
	attr->cur_qp_state = attr->qp_state;
	return err;
}

int qedr_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct qedr_dev *dev = to_qedr_dev(ibqp->device);
	struct qedr_qp *qp = to_qedr_qp(ibqp);
	int err;

	err = ib_no_udata_io(udata);
	if (err)
		return err;
	if (ibqp->qp_type == IB_QPT_GSI) {
		qedr_gsi_destroy_qp(qp);
		return 0;
	}

	/* First silence the QP, then wait for whoever still has hold of it. */
	qedr_event_remove_qp(qp);
	qedr_qp_mute(qp);
	xa_erase_irq(&dev->qp_numbers, ibqp->qp_num);
	disable_delayed_work_sync(&qp->fail_work);
	if (dev->transport->disconnect_qp)
		dev->transport->disconnect_qp(qp);
	qedr_qp_put(qp);
	wait_for_completion(&qp->released);
	disable_delayed_work_sync(&qp->grace_work);

	qedr_qp_remove_doorbells(qp);
	qedr_qp_release(qp);
	qedr_qp_leave_cqs(qp);
	qedr_qp_free(qp);
	return 0;
}
