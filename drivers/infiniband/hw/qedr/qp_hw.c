// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * qed gives out the lowest free QP id and cannot be asked for another. Stock qed
 * also frees a RoCE QP's id at a reset, although the id is the QP's number. There
 * the QP destroys its qed QP, and creates others until one has that id. On RoCE
 * none of that reaches firmware. A user's iWARP QP that is used again after an
 * error does the same, with commands. Nobody who creates a QP waits for either.
 */
#include <linux/delay.h>
#include <linux/sched/signal.h>
#include <rdma/qedr-abi.h>

#include "cmd.h"
#include "cq.h"
#include "event.h"
#include "flush.h"
#include "object.h"
#include "qp_hw.h"

/* Firmware frees an id some time after the command that destroys its QP. */
#define QEDR_ANY_ID_WAIT	(5 * HZ)
#define QEDR_OWN_ID_WAIT	(30 * HZ)
#define QEDR_ID_POLL_MS		10
#define QEDR_ID_POLL_MAX_MS	500U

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

static struct qed_rdma_qp *
qedr_qp_try_create(struct qedr_qp *qp, enum qed_rdma_qp_type type,
		   struct qed_rdma_create_qp_out_params *result)
{
	struct qed_rdma_create_qp_in_params params;
	struct qed_rdma_qp *hw;

	qedr_qp_fill_params(&params, qp, type);
	hw = qedr_cmd_create_qp(to_qedr_dev(qp->ibqp.device), &params, result);
	if (hw == ERR_PTR(-ETIMEDOUT))
		qp->object->state = QEDR_OBJECT_LOST;
	return hw;
}

static void qedr_qp_adopt(struct qedr_qp *qp, struct qed_rdma_qp *hw,
			  const struct qed_rdma_create_qp_out_params *result)
{
	bool iwarp = to_qedr_dev(qp->ibqp.device)->iwarp;

	qp->object->state = QEDR_OBJECT_LIVE;
	qp->id = result->icid;
	qp->hw = hw;
	qp->hw_errored = false;
	WRITE_ONCE(qp->offloaded, iwarp);
	if (iwarp) {
		qedr_ring_list_pages(&qp->sq.ring, result->sq_pbl_virt);
		qedr_ring_list_pages(&qp->rq.ring, result->rq_pbl_virt);
	}
}

static void qedr_qp_ids_unsettle(struct qedr_dev *dev)
{
	WRITE_ONCE(dev->qp_ids_settled, jiffies + QEDR_ANY_ID_WAIT);
}

/* Destroys qed's QP, for another to take its place. */
static int qedr_qp_drop(struct qedr_qp *qp)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);
	int err;

	if (!qp->hw)
		return qp->object->state == QEDR_OBJECT_LOST ? -EIO : 0;

	err = qedr_cmd_destroy_qp(dev, &qp->hw, qp->hw_errored, false);
	if (!qp->hw)
		qp->object->state = err ? QEDR_OBJECT_LOST : QEDR_OBJECT_ABSENT;
	if (!err)
		WRITE_ONCE(qp->offloaded, false);
	qedr_qp_ids_unsettle(dev);
	return err;
}

static void qedr_qp_discard(struct qedr_dev *dev, struct qed_rdma_qp *hw)
{
	if (dev->iwarp)
		qedr_cmd_destroy_qp(dev, &hw, false, false);
	else
		qedr_cmd_discard_qp(dev, hw);
}

static int qedr_qp_park(struct qedr_dev *dev, struct qed_rdma_qp *hw,
			struct list_head *list)
{
	struct qedr_parked_qp *parked = kmalloc_obj(*parked);

	if (!parked) {
		qedr_qp_discard(dev, hw);
		return -ENOMEM;
	}
	parked->hw = hw;
	list_add(&parked->link, list);
	return 0;
}

static void qedr_qp_unpark(struct qedr_dev *dev, struct list_head *list)
{
	struct qedr_parked_qp *parked, *next;

	list_for_each_entry_safe(parked, next, list, link) {
		qedr_qp_discard(dev, parked->hw);
		kfree(parked);
	}
}

/*
 * Stock qed never frees the id of an XRC initiator that did not reach RTS. Until
 * then firmware hears nothing of it, so an RC QP holds the id.
 */
static enum qed_rdma_qp_type qedr_qp_idle_type(const struct qedr_qp *qp)
{
	if (qp->ibqp.qp_type == IB_QPT_XRC_INI &&
	    to_qedr_dev(qp->ibqp.device)->qed_keeps_qp_ids)
		return QED_RDMA_QP_TYPE_XRC_INI;
	return qp->xrcd ? QED_RDMA_QP_TYPE_XRC_TGT : QED_RDMA_QP_TYPE_RC;
}

static bool qedr_qp_may_go_on(struct qedr_dev *dev, unsigned long deadline)
{
	return time_before(jiffies, deadline) && !READ_ONCE(dev->aborted) &&
	       !fatal_signal_pending(current);
}

/* An empty pool may be only waiting for ids that firmware is still freeing. */
static struct qed_rdma_qp *
qedr_qp_create_any(struct qedr_qp *qp, enum qed_rdma_qp_type type,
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

/* Takes any id that no QP is trying to get back. */
static int qedr_roce_take_new_id(struct qedr_qp *qp)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);
	struct qed_rdma_create_qp_out_params result;
	struct qed_rdma_qp *hw;
	LIST_HEAD(parked);
	int err;

	do {
		hw = qedr_qp_create_any(qp, qedr_qp_idle_type(qp), &result);
		err = PTR_ERR_OR_ZERO(hw);
		if (err)
			break;

		err = xa_insert_irq(&dev->qp_numbers, result.qp_id, NULL,
				    GFP_KERNEL);
		if (!err) {
			qp->ibqp.qp_num = result.qp_id;
			qedr_qp_adopt(qp, hw, &result);
		} else if (err == -EBUSY) {
			err = qedr_qp_park(dev, hw, &parked);
		} else {
			qedr_cmd_discard_qp(dev, hw);
		}
	} while (!err && !qp->hw);

	qedr_qp_unpark(dev, &parked);
	return err;
}

/* One pass over the free ids below the QP's own. -EBUSY if that is not free. */
static int qedr_qp_try_own_id(struct qedr_qp *qp, enum qed_rdma_qp_type type)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);
	enum qed_rdma_qp_type idle = qedr_qp_idle_type(qp);
	struct qed_rdma_create_qp_out_params result;
	struct qed_rdma_qp *hw;
	LIST_HEAD(parked);
	int err = 0;

	qedr_qp_ids_unsettle(dev);
	do {
		hw = qedr_qp_try_create(qp, idle, &result);
		/* A parked XRC initiator would leak, so RC QPs clear the way. */
		if (!IS_ERR(hw) && result.icid == qp->id && type != idle) {
			qedr_cmd_discard_qp(dev, hw);
			hw = qedr_qp_try_create(qp, type, &result);
		}

		if (IS_ERR(hw))
			err = PTR_ERR(hw);
		else if (result.icid == qp->id)
			qedr_qp_adopt(qp, hw, &result);
		else
			err = qedr_qp_park(dev, hw, &parked) ?:
			      result.icid > qp->id ? -EBUSY : 0;
	} while (!err && !qp->hw && !fatal_signal_pending(current));

	qedr_qp_unpark(dev, &parked);
	return qp->hw ? 0 : err ?: -EINTR;
}

/*
 * Replaces qed's QP by a new one with the same id. After an error qp->hw may be
 * NULL, and the number stays reserved.
 */
static int qedr_qp_replace(struct qedr_qp *qp, enum qed_rdma_qp_type type)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);
	unsigned int pause = QEDR_ID_POLL_MS;
	unsigned long deadline;
	int err;

	err = qedr_qp_drop(qp);
	if (err)
		return err;

	deadline = jiffies + QEDR_OWN_ID_WAIT;
	for (;;) {
		/* On iWARP a pass takes commands, and nobody may wait for those. */
		if (!dev->iwarp)
			mutex_lock(&dev->qp_id_lock);
		err = qedr_qp_try_own_id(qp, type);
		if (!dev->iwarp)
			mutex_unlock(&dev->qp_id_lock);
		if ((err != -EBUSY && err != -ENOMEM) ||
		    !qedr_qp_may_go_on(dev, deadline))
			return err;
		msleep(pause);
		pause = min(2 * pause, QEDR_ID_POLL_MAX_MS);
	}
}

/* @id is free in qed, so a user QP that has it is trying to get it back. */
static bool qedr_iwarp_id_is_awaited(struct qedr_dev *dev, u16 id)
{
	struct qedr_qp *qp;
	bool awaited;

	xa_lock_irq(&dev->qp_numbers);
	qp = xa_load(&dev->qp_numbers, id);
	awaited = qp && !qedr_qp_is_kernel(qp);
	xa_unlock_irq(&dev->qp_numbers);
	return awaited;
}

static int qedr_iwarp_take_new_id(struct qedr_qp *qp)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);
	struct qed_rdma_create_qp_out_params result;
	struct qed_rdma_qp *hw;
	LIST_HEAD(parked);
	int err = 0;

	do {
		hw = qedr_qp_create_any(qp, QED_RDMA_QP_TYPE_RC, &result);
		if (IS_ERR(hw))
			err = PTR_ERR(hw);
		else if (qedr_iwarp_id_is_awaited(dev, result.icid))
			err = qedr_qp_park(dev, hw, &parked);
		else
			qedr_qp_adopt(qp, hw, &result);
	} while (!err && !qp->hw);

	qedr_qp_unpark(dev, &parked);
	return err;
}

/*
 * Only the host knows an iWARP QP's number. It is the id, unless a QP that was
 * reset has kept that as its number.
 */
static int qedr_iwarp_take_number(struct qedr_qp *qp)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);
	u32 number = qp->id;
	int err;

	while ((err = xa_insert_irq(&dev->qp_numbers, number, NULL,
				    GFP_KERNEL)) == -EBUSY)
		number += U16_MAX + 1;
	qp->ibqp.qp_num = number;
	return err;
}

/*
 * Gives the QP its id and reserves its number, which the caller publishes.
 * Whether or not this fails, qedr_qp_hw_release() undoes the first.
 */
int qedr_qp_hw_create(struct qedr_qp *qp)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);
	int err;

	if (dev->iwarp)
		return qedr_iwarp_take_new_id(qp) ?: qedr_iwarp_take_number(qp);

	err = qedr_roce_take_new_id(qp);
	if (err || !qp->xrcd)
		return err;

	/* A target's number is its CQE handle, and was not known until now. */
	err = qedr_qp_replace(qp, QED_RDMA_QP_TYPE_XRC_TGT);
	if (err)
		xa_erase_irq(&dev->qp_numbers, qp->ibqp.qp_num);
	return err;
}

/* Makes qed's QP a real XRC initiator, in qed's RESET state. */
int qedr_qp_hw_start_xrc(struct qedr_qp *qp)
{
	lockdep_assert_held(&qp->mutex);
	if (qedr_qp_idle_type(qp) == QED_RDMA_QP_TYPE_XRC_INI)
		return 0;
	return qedr_qp_replace(qp, QED_RDMA_QP_TYPE_XRC_INI);
}

/* Whether or not this fails, qedr_qp_remove_doorbells() undoes it. */
int qedr_qp_add_doorbells(struct qedr_qp *qp)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);
	struct qedr_ucontext *ucontext = qp->ucontext;
	int err;

	if (!qedr_qp_has_sq(qp))
		return 0;

	err = qedr_doorbell_add(dev, &qp->sq.db, ucontext, QEDR_DB_SQ,
				dev->iwarp ? qp->id : qp->id + 1);
	if (err || !qedr_qp_has_rq(qp))
		return err;

	if (!dev->iwarp)
		return qedr_doorbell_add(dev, &qp->rq.db, ucontext,
					 QEDR_DB_ROCE_RQ, qp->id);
	return qedr_doorbell_add(dev, &qp->rq.db, ucontext, QEDR_DB_IWARP_RQ,
				 qp->id) ?:
	       qedr_doorbell_add(dev, &qp->rq_flags_db, ucontext,
				 QEDR_DB_IWARP_FLAGS,
				 qp->id | QEDR_DB_IWARP_RQ_POSTED);
}

void qedr_qp_remove_doorbells(struct qedr_qp *qp)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);

	qedr_doorbell_remove(dev, &qp->rq_flags_db);
	qedr_doorbell_remove(dev, &qp->rq.db);
	qedr_doorbell_remove(dev, &qp->sq.db);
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

void qedr_qp_leave_cqs(struct qedr_qp *qp)
{
	if (!qedr_qp_is_kernel(qp))
		return;
	qedr_qp_disown_cqes(qp);
	qedr_cq_leave(qp->sq.cq, QEDR_MEMBER_SEND, &qp->sq.member);
	if (qp->rq.cq)
		qedr_cq_leave(qp->rq.cq, QEDR_MEMBER_RECV, &qp->rq.member);
}

static int qedr_roce_reset(struct qedr_qp *qp)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);
	int err;

	if (!dev->qed_keeps_qp_ids) {
		err = qedr_qp_replace(qp, qedr_qp_idle_type(qp));
	} else {
		/* As for a destroy, firmware stops the QP first. */
		err = qp->hw_errored ? 0 :
		      qedr_cmd_set_qp_state(dev, qp->hw, QED_ROCE_QP_STATE_ERR);
		qp->hw_errored = false;
		qp->hw_reused |= qp->offloaded;
		if (!err)
			err = qedr_cmd_set_qp_state(dev, qp->hw, QED_ROCE_QP_STATE_RESET);
	}
	if (err)
		return err;

	WRITE_ONCE(qp->offloaded, false);
	qedr_doorbell_rewind(&qp->sq.db);
	qedr_doorbell_rewind(&qp->rq.db);
	return 0;
}

/*
 * Firmware cannot reset an iWARP QP, so a kernel QP gets a new one, with any id.
 * A user's library rings by the id, which can take many commands to get back, so
 * that is left until the QP is used again.
 */
static int qedr_iwarp_reset(struct qedr_qp *qp)
{
	if (!qedr_qp_is_kernel(qp))
		return 0;
	if (READ_ONCE(qp->object->connected))
		return -EBUSY;

	qedr_qp_remove_doorbells(qp);
	return qedr_qp_drop(qp) ?: qedr_iwarp_take_new_id(qp) ?:
	       qedr_qp_add_doorbells(qp);
}

/*
 * Gives a user's iWARP QP that leaves RESET a firmware QP that can connect. The
 * library never rewinds its rings, so firmware would run old requests again: a
 * QP that has had any stays as it is, and its connect is refused.
 */
int qedr_qp_hw_renew(struct qedr_qp *qp)
{
	lockdep_assert_held(&qp->mutex);
	if (qedr_qp_is_kernel(qp) || (qp->hw && !qp->hw_errored) ||
	    qedr_doorbell_was_rung(&qp->sq.db) || qedr_doorbell_was_rung(&qp->rq.db))
		return 0;
	if (READ_ONCE(qp->object->connected))
		return -EBUSY;
	return qedr_qp_replace(qp, QED_RDMA_QP_TYPE_RC);
}

/* Leaves nothing of the QP's past but its number, and its queues closed. */
int qedr_qp_hw_reset(struct qedr_qp *qp)
{
	int err;

	lockdep_assert_held(&qp->mutex);
	qedr_qp_mute(qp);
	err = to_qedr_dev(qp->ibqp.device)->iwarp ? qedr_iwarp_reset(qp) :
						    qedr_roce_reset(qp);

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
	return err;
}

/* Hands qed's QP and the rings over to be destroyed. */
void qedr_qp_hw_release(struct qedr_qp *qp)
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
		qedr_qp_ids_unsettle(to_qedr_dev(qp->ibqp.device));
}
