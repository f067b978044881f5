// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * qed gives out the lowest free QP id and cannot be asked for another. It also
 * frees the id when a QP is reset, although the QP keeps its number. So a QP
 * that needs a certain id destroys its qed QP, then creates others until one
 * has that id, while nobody else may create any.
 */
#include <linux/delay.h>
#include <linux/sched/signal.h>
#include <rdma/qedr-abi.h>

#include "cmd.h"
#include "cq.h"
#include "event.h"
#include "flush.h"
#include "qp_hw.h"

/*
 * Firmware frees an id some time after the command that destroys its QP. This
 * also bounds how long one reset can keep everybody else from creating QPs.
 */
#define QEDR_ID_WAIT		(5 * HZ)
#define QEDR_ID_POLL_MS		10

/* A qed QP that exists only to keep its id out of the way */
struct qedr_parked_qp {
	struct list_head link;
	struct qed_rdma_qp *hw;
};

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
		.dpi = ucontext ? ucontext->window.id : dev->window.id,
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

/* Firmware keeps a QP, which refers to all of these. */
static void qedr_qp_pin_parents(struct qedr_qp *qp)
{
	qp->pinned = true;
	if (qp->xrcd) {
		qp->xrcd->pinned = true;
		return;
	}

	to_qedr_pd(qp->ibqp.pd)->pinned = true;
	qp->sq.cq->pinned = true;
	if (qp->rq.cq)
		qp->rq.cq->pinned = true;
	if (qp->ibqp.srq)
		to_qedr_srq(qp->ibqp.srq)->pinned = true;
}

static int qedr_qp_drop(struct qedr_qp *qp, struct qed_rdma_qp *hw,
			bool errored, bool later)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);
	int err = qedr_cmd_destroy_qp(dev, hw, errored, later);

	if (err)
		qedr_qp_pin_parents(qp);
	else if (dev->iwarp || qp->offloaded)
		WRITE_ONCE(dev->qp_ids_settled, jiffies + QEDR_ID_WAIT);
	return err;
}

static int qedr_qp_park(struct qedr_qp *qp, struct qed_rdma_qp *hw,
			struct list_head *list)
{
	struct qedr_parked_qp *parked = kmalloc_obj(*parked);

	if (!parked) {
		qedr_qp_drop(qp, hw, false, false);
		return -ENOMEM;
	}
	parked->hw = hw;
	list_add(&parked->link, list);
	return 0;
}

static void qedr_qp_unpark(struct qedr_qp *qp, struct list_head *list)
{
	struct qedr_parked_qp *parked, *next;

	list_for_each_entry_safe(parked, next, list, link) {
		qedr_qp_drop(qp, parked->hw, false, false);
		kfree(parked);
	}
}

static struct qed_rdma_qp *
qedr_qp_try_create(struct qedr_qp *qp, enum qed_rdma_qp_type type,
		   struct qed_rdma_create_qp_out_params *result)
{
	struct qed_rdma_create_qp_in_params params;
	struct qed_rdma_qp *hw;

	qedr_qp_fill_params(&params, qp, type);
	hw = qedr_cmd_create_qp(to_qedr_dev(qp->ibqp.device), &params, result);
	if (hw == ERR_PTR(-ETIMEDOUT))
		qedr_qp_pin_parents(qp);
	return hw;
}

static void qedr_qp_adopt(struct qedr_qp *qp, struct qed_rdma_qp *hw,
			  const struct qed_rdma_create_qp_out_params *result)
{
	qp->hw = hw;
	qp->hw_errored = false;
	qp->offloaded = false;
	if (to_qedr_dev(qp->ibqp.device)->iwarp) {
		qedr_ring_list_pages(&qp->sq.ring, result->sq_pbl_virt);
		qedr_ring_list_pages(&qp->rq.ring, result->rq_pbl_virt);
	}
}

/*
 * qed never frees the id of an XRC initiator that did not reach RTS. Until then
 * firmware hears nothing of it, so a plain QP stands in.
 */
static enum qed_rdma_qp_type qedr_qp_idle_type(const struct qedr_qp *qp)
{
	return qp->xrcd ? QED_RDMA_QP_TYPE_XRC_TGT : QED_RDMA_QP_TYPE_RC;
}

static bool qedr_qp_may_go_on(struct qedr_dev *dev, unsigned long deadline)
{
	return time_before(jiffies, deadline) && !READ_ONCE(dev->aborted) &&
	       !fatal_signal_pending(current);
}

/* An empty pool may be only waiting for ids that firmware is still freeing. */
static struct qed_rdma_qp *
qedr_qp_create_patiently(struct qedr_qp *qp, enum qed_rdma_qp_type type,
			 struct qed_rdma_create_qp_out_params *result)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);
	unsigned long deadline = READ_ONCE(dev->qp_ids_settled);
	struct qed_rdma_qp *hw;

	for (;;) {
		hw = qedr_qp_try_create(qp, type, result);
		if (hw != ERR_PTR(-ENOMEM) || !qedr_qp_may_go_on(dev, deadline))
			return hw;
		msleep(QEDR_ID_POLL_MS);
	}
}

/* Takes any id whose number no other QP has kept. */
static int qedr_qp_take_new_id(struct qedr_qp *qp, struct list_head *parked)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);
	struct qed_rdma_create_qp_out_params result;
	struct qed_rdma_qp *hw;
	int err;

	lockdep_assert_held(&dev->qp_id_sem);
	for (;;) {
		hw = qedr_qp_create_patiently(qp, qedr_qp_idle_type(qp), &result);
		if (IS_ERR(hw))
			return PTR_ERR(hw);

		err = xa_insert_irq(&dev->qp_numbers, result.qp_id, NULL,
				    GFP_KERNEL);
		if (!err)
			break;
		if (err != -EBUSY) {
			qedr_qp_drop(qp, hw, false, false);
			return err;
		}
		err = qedr_qp_park(qp, hw, parked);
		if (err)
			return err;
	}

	qp->id = result.icid;
	qp->ibqp.qp_num = result.qp_id;
	qedr_qp_adopt(qp, hw, &result);
	return 0;
}

static int qedr_qp_take_own_id(struct qedr_qp *qp, enum qed_rdma_qp_type type,
			       struct list_head *parked)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);
	unsigned long deadline = jiffies + QEDR_ID_WAIT;
	struct qed_rdma_create_qp_out_params result;
	struct qed_rdma_qp *hw;
	int err;

	lockdep_assert_held_write(&dev->qp_id_sem);
	for (;;) {
		hw = qedr_qp_create_patiently(qp, type, &result);
		if (IS_ERR(hw))
			return PTR_ERR(hw);
		if (result.icid == qp->id)
			break;

		err = qedr_qp_park(qp, hw, parked);
		if (err)
			return err;
		if (!qedr_qp_may_go_on(dev, deadline))
			return -EBUSY;
		/* A higher id means that ours is not free yet. */
		if (result.icid > qp->id)
			msleep(QEDR_ID_POLL_MS);
	}

	qedr_qp_adopt(qp, hw, &result);
	return 0;
}

static int qedr_qp_recreate(struct qedr_qp *qp, enum qed_rdma_qp_type type,
			    bool later, struct list_head *parked)
{
	int err = 0;

	if (qp->hw)
		err = qedr_qp_drop(qp, qp->hw, qp->hw_errored, later);
	qp->hw = NULL;
	if (qp->pinned)
		return err ?: -EIO;

	qedr_doorbell_rewind(&qp->sq.db);
	qedr_doorbell_rewind(&qp->rq.db);
	return qedr_qp_take_own_id(qp, type, parked);
}

/*
 * Replaces qed's QP by a new one with the same id. After an error qp->hw is
 * NULL, and the number stays reserved.
 */
static int qedr_qp_replace(struct qedr_qp *qp, enum qed_rdma_qp_type type,
			   bool later)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);
	enum qed_rdma_qp_type idle = qedr_qp_idle_type(qp);
	LIST_HEAD(parked);
	int err;

	guard(rwsem_write)(&dev->qp_id_sem);
	/* A parked XRC initiator would leak, so stand-ins clear the way for it. */
	err = qedr_qp_recreate(qp, idle, later, &parked);
	if (!err && type != idle)
		err = qedr_qp_recreate(qp, type, false, &parked);
	qedr_qp_unpark(qp, &parked);
	return err;
}

/* Gives the QP its id and reserves its number, which the caller publishes. */
int qedr_qp_hw_create(struct qedr_qp *qp)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);
	LIST_HEAD(parked);
	int err;

	scoped_guard(rwsem_read, &dev->qp_id_sem) {
		err = qedr_qp_take_new_id(qp, &parked);
		qedr_qp_unpark(qp, &parked);
	}
	if (err || !qp->xrcd)
		return err;

	/* qed needed a target's number before it had chosen it. */
	err = qedr_qp_replace(qp, QED_RDMA_QP_TYPE_XRC_TGT, false);
	if (err)
		xa_erase_irq(&dev->qp_numbers, qp->ibqp.qp_num);
	return err;
}

/* Swaps the stand-in for a real XRC initiator, in qed's RESET state. */
int qedr_qp_hw_start_xrc(struct qedr_qp *qp)
{
	lockdep_assert_held(&qp->mutex);
	return qedr_qp_replace(qp, QED_RDMA_QP_TYPE_XRC_INI, false);
}

void qedr_qp_join_cqs(struct qedr_qp *qp)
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
void qedr_qp_leave_cqs(struct qedr_qp *qp)
{
	struct ib_srq *ibsrq = qp->ibqp.srq;

	if (!qedr_qp_is_kernel(qp))
		return;

	/* A worker that raced with muting may have kicked the CQ since. */
	qedr_cq_forget(qp->sq.cq, &qp->sq.flush);
	qedr_cq_leave(qp->sq.cq, QEDR_MEMBER_SEND, &qp->sq.member, NULL);
	if (!qp->rq.cq)
		return;
	qedr_cq_forget(qp->rq.cq, &qp->rq.flush);
	qedr_cq_leave(qp->rq.cq, QEDR_MEMBER_RECV, &qp->rq.member,
		      ibsrq ? to_qedr_srq(ibsrq) : NULL);
}

/**
 * qedr_qp_hw_reset() - leave nothing of the QP's past but its number
 * @qp: a QP whose queues are closed on return
 * @closed: qed is not waiting for a connection of this QP to close
 *
 * Return: 0, or an errno that leaves the QP without qed's side.
 */
int qedr_qp_hw_reset(struct qedr_qp *qp, bool closed)
{
	int err;

	lockdep_assert_held(&qp->mutex);
	qedr_qp_mute(qp);
	cancel_delayed_work_sync(&qp->grace_work);
	qedr_event_renew_qp(qp);

	err = qedr_qp_replace(qp, qedr_qp_idle_type(qp), !closed);

	qedr_qp_leave_cqs(qp);
	if (qedr_qp_is_kernel(qp)) {
		qedr_wq_rewind(&qp->sq);
		if (qp->rq.cq)
			qedr_wq_rewind(&qp->rq);
	}
	qedr_qp_join_cqs(qp);
	WRITE_ONCE(qp->flags, 0);
	return err;
}

/* Leaves qp->pinned set if firmware may still use the QP's rings. */
void qedr_qp_hw_destroy(struct qedr_qp *qp, bool closed)
{
	if (qp->hw)
		qedr_qp_drop(qp, qp->hw, qp->hw_errored, !closed);
	qp->hw = NULL;
}
