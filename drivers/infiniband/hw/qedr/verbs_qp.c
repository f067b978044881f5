// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <rdma/qedr-abi.h>

#include "cm.h"
#include "cmd.h"
#include "event.h"
#include "flush.h"
#include "gsi.h"
#include "object.h"
#include "qp_hw.h"
#include "qp_state.h"
#include "verbs.h"

static int qedr_qp_check(const struct qedr_dev *dev,
			 const struct ib_qp_init_attr *init)
{
	const struct qedr_limits *limits = &dev->limits;
	const struct ib_qp_cap *cap = &init->cap;
	bool rc = init->qp_type == IB_QPT_RC;
	bool xrc = init->qp_type == IB_QPT_XRC_INI ||
		   init->qp_type == IB_QPT_XRC_TGT;

	if (init->create_flags || init->rwq_ind_tbl ||
	    !(rc || (xrc && !dev->iwarp)))
		return -EOPNOTSUPP;
	if (init->qp_type == IB_QPT_XRC_TGT)
		return init->xrcd ? 0 : -EINVAL;

	if (!init->send_cq || (rc && !init->recv_cq) ||
	    (init->srq && (!rc || init->srq->srq_type != IB_SRQT_BASIC)))
		return -EINVAL;
	if (cap->max_send_wr > limits->qp_depth ||
	    cap->max_send_sge > limits->sge ||
	    cap->max_inline_data > limits->inline_bytes)
		return -EINVAL;
	if (rc && !init->srq && (cap->max_recv_wr > limits->qp_depth ||
				 cap->max_recv_sge > limits->sge))
		return -EINVAL;
	return 0;
}

static void qedr_qp_init(struct qedr_qp *qp, const struct ib_qp_init_attr *init,
			 struct ib_udata *udata)
{
	const struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);
	const struct ib_qp_cap *cap = &init->cap;

	qedr_qp_state_init(qp);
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
	/* A user's ring always has room for the largest inline request. */
	qedr_wqe_sq_caps(&qp->sq.caps, cap->max_send_sge,
			 udata ? dev->limits.inline_bytes : cap->max_inline_data,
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
	u32 deepest = dev->limits.qp_depth;
	struct qedr_create_qp_ureq req;
	int err;

	err = ib_copy_validate_udata_in(udata, req, rq_len);
	if (err)
		return err;
	qp->user_handle = (u64)req.qp_handle_hi << 32 | req.qp_handle_lo;

	if (!qedr_user_ring_ok(req.sq_addr, req.sq_len,
			       qedr_sq_bytes(qp->sq.depth, QEDR_WQE_MAX_ELEMS, PAGE_SIZE),
			       qedr_sq_bytes(deepest, QEDR_WQE_MAX_ELEMS, PAGE_SIZE),
			       PAGE_SIZE))
		return -EINVAL;
	if (qedr_qp_has_rq(qp) &&
	    !qedr_user_ring_ok(req.rq_addr, req.rq_len,
			       qedr_rq_bytes(qp->rq.depth, QEDR_MAX_SGE, PAGE_SIZE),
			       qedr_rq_bytes(deepest, QEDR_MAX_SGE, PAGE_SIZE),
			       PAGE_SIZE))
		return -EINVAL;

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

/* Whether or not this fails, qedr_qp_hw_release() and qedr_qp_free() undo it. */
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
		resp.rq_db_offset = dev->iwarp ? QEDR_DB_IWARP_RQ : QEDR_DB_ROCE_RQ;
		resp.rq_db2_offset = dev->iwarp ? QEDR_DB_IWARP_FLAGS : 0;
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

	err = qedr_qp_hw_create(qp);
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
	qedr_qp_hw_release(qp);
	qedr_qp_free(qp);
	return err;
}

/* A peer that keeps the larger MTU connects, and then its long messages fail. */
static void qedr_qp_report_mtu(struct qedr_qp *qp, enum ib_mtu asked)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);

	guard(mutex)(&qp->mutex);
	if (!qp->attr.path_mtu || qp->attr.path_mtu >= asked)
		return;

	atomic64_inc(&dev->counters.path_mtu_clamps);
	ibdev_notice_ratelimited(&dev->ibdev,
				 "QP %u, peer %pI6c: path MTU %d lowered to the port's %d\n",
				 qp->ibqp.qp_num, qp->peer.raw,
				 ib_mtu_enum_to_int(asked),
				 ib_mtu_enum_to_int(qp->attr.path_mtu));
}

/* Every other driver rings a new responder's RQ, even with nothing posted. */
static void qedr_qp_ring_empty_rq(struct qedr_qp *qp)
{
	struct qedr_wq *rq = &qp->rq;

	if (!qedr_qp_is_kernel(qp) || !qedr_qp_has_rq(qp))
		return;

	guard(spinlock_irq)(&rq->lock);
	if (rq->mode == QEDR_WQ_LIVE && !rq->posted)
		qedr_doorbell_ring32(&rq->db, rq->db.id);
}

int qedr_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		   struct ib_udata *udata)
{
	struct qedr_dev *dev = to_qedr_dev(ibqp->device);
	struct qedr_qp *qp = to_qedr_qp(ibqp);
	int err;

	err = ib_no_udata_io(udata) ?: qedr_attr_check(attr, mask, &dev->limits);
	if (err)
		return err;

	if (ibqp->qp_type == IB_QPT_GSI)
		return qedr_gsi_modify_qp(qp, attr, mask);
	if (dev->iwarp)
		return qedr_qp_modify_iwarp(qp, attr, mask);

	err = qedr_qp_modify_roce(qp, attr, mask);
	if (err)
		return err;
	if (mask & IB_QP_STATE && attr->qp_state == IB_QPS_RTR)
		qedr_qp_ring_empty_rq(qp);
	if (mask & IB_QP_PATH_MTU)
		qedr_qp_report_mtu(qp, attr->path_mtu);
	return 0;
}

int qedr_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		  struct ib_qp_init_attr *init)
{
	struct qedr_qp *qp = to_qedr_qp(ibqp);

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
	return qedr_qp_query_state(qp, attr);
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
	if (dev->iwarp)
		qedr_cm_release_qp(qp);
	qedr_qp_put(qp);
	wait_for_completion(&qp->released);
	disable_delayed_work_sync(&qp->grace_work);

	qedr_qp_remove_doorbells(qp);
	qedr_qp_hw_release(qp);
	qedr_qp_leave_cqs(qp);
	qedr_qp_free(qp);
	return 0;
}
