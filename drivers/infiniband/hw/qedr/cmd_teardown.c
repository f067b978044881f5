// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The commands that stop and destroy, and the objects that have to wait. */
#include "cmd.h"

/* Giving things back needs memory in qed, and a shortage may pass. */
#define QEDR_TEARDOWN_TRIES	3

/* A firmware object whose destruction waits for the device to stop */
struct qedr_held_object {
	struct list_head link;
	struct work_struct work;
	struct qedr_dev *dev;
	enum qedr_resource kind;
	u32 id;
	struct qed_rdma_qp *qp;
	bool errored;
};

static struct qed_rdma_modify_qp_in_params
qedr_state_params(enum qed_roce_qp_state state)
{
	return (struct qed_rdma_modify_qp_in_params) {
		.modify_flags = BIT(QED_RDMA_MODIFY_QP_VALID_NEW_STATE_SHIFT),
		.new_state = state,
	};
}

/*
 * For the states that stop a QP. A flush hands buffers back, so this is worth
 * trying even after one command has been lost.
 */
int qedr_cmd_set_qp_state(struct qedr_dev *dev, struct qed_rdma_qp *qp,
			  enum qed_roce_qp_state state)
{
	struct qed_rdma_modify_qp_in_params params = qedr_state_params(state);
	int err, tries = QEDR_TEARDOWN_TRIES;

	do {
		struct qedr_cmd cmd = qedr_cmd_begin(dev, "modify_qp");

		if (cmd.err == -EIO && !READ_ONCE(dev->silent))
			cmd.err = 0;
		if (!cmd.err) {
			cmd.err = dev->ops->rdma_modify_qp(dev->rdma_ctx, qp, &params);
			/* Asked again, qed would agree without telling firmware. */
			if (dev->iwarp)
				tries = 1;
		}
		err = qedr_cmd_end(&cmd);
	} while (err == -ENOMEM && --tries);
	return err;
}

/* Frees qed's handle whatever the outcome. */
static int qedr_qed_destroy_qp(struct qedr_held_object *object)
{
	struct qed_rdma_modify_qp_in_params to_error =
		qedr_state_params(QED_ROCE_QP_STATE_ERR);
	struct qedr_dev *dev = object->dev;
	int stop_err = 0, err;

	/* qed refuses a running QP, and leaks the id of one in RESET. */
	if (!dev->iwarp && !object->errored)
		stop_err = dev->ops->rdma_modify_qp(dev->rdma_ctx, object->qp,
						    &to_error);
	err = dev->ops->rdma_destroy_qp(dev->rdma_ctx, object->qp);
	object->qp = NULL;
	if (err)
		WRITE_ONCE(dev->lost_qp, true);
	return err ? stop_err ?: err : 0;
}

static int qedr_qed_destroy(struct qedr_held_object *object)
{
	const struct qed_rdma_ops *ops = object->dev->ops;
	struct qed_rdma_destroy_srq_in_params srq = {
		.srq_id = object->id,
		.is_xrc = object->kind == QEDR_RES_XRC_SRQ,
	};
	struct qed_rdma_destroy_cq_in_params cq = { .icid = object->id };
	struct qed_rdma_destroy_cq_out_params notifications;
	void *ctx = object->dev->rdma_ctx;
	int err = 0;

	switch (object->kind) {
	case QEDR_RES_QP:
		return qedr_qed_destroy_qp(object);
	case QEDR_RES_CQ:
		/* Notifications still on their way will find a stale handle. */
		return ops->rdma_destroy_cq(ctx, &cq, &notifications);
	case QEDR_RES_SRQ:
	case QEDR_RES_XRC_SRQ:
		return ops->rdma_destroy_srq(ctx, &srq);
	case QEDR_RES_MR:
		err = ops->rdma_deregister_tid(ctx, object->id);
		if (!err)
			ops->rdma_free_tid(ctx, object->id);
		break;
	case QEDR_RES_PD:
		ops->rdma_dealloc_pd(ctx, object->id);
		break;
	case QEDR_RES_XRCD:
		ops->rdma_dealloc_xrcd(ctx, object->id);
		break;
	default:
		ops->rdma_remove_user(ctx, object->id);
	}
	return err;
}

static const char * const qedr_destroy_names[QEDR_RES_COUNT] = {
	[QEDR_RES_QP]		= "destroy_qp",
	[QEDR_RES_CQ]		= "destroy_cq",
	[QEDR_RES_SRQ]		= "destroy_srq",
	[QEDR_RES_XRC_SRQ]	= "destroy_srq",
	[QEDR_RES_MR]		= "destroy_mr",
	[QEDR_RES_PD]		= "free_pd",
	[QEDR_RES_XRCD]		= "free_xrcd",
	[QEDR_RES_WINDOW]	= "free_window",
};

/* These exist only as bits in qed, and freeing them cannot fail. */
static bool qedr_is_plain_id(enum qedr_resource kind)
{
	return kind == QEDR_RES_PD || kind == QEDR_RES_XRCD ||
	       kind == QEDR_RES_WINDOW;
}

static bool qedr_is_lost(const struct qedr_held_object *object)
{
	return object->kind == QEDR_RES_QP && !object->qp;
}

static int qedr_try_destroy(struct qedr_held_object *object)
{
	const char *name = qedr_destroy_names[object->kind];
	int err, tries = QEDR_TEARDOWN_TRIES;

	do {
		struct qedr_cmd cmd = qedr_is_plain_id(object->kind) ?
				      qedr_cmd_begin_final(object->dev, name) :
				      qedr_cmd_begin(object->dev, name);

		if (!cmd.err)
			cmd.err = qedr_qed_destroy(object);
		err = qedr_cmd_end_as(&cmd, -EIO);
	} while (err == -ENOMEM && !qedr_is_lost(object) && --tries);
	return err;
}

static int qedr_destroy_or_hold(struct qedr_held_object *object, bool later)
{
	int err = later ? -EBUSY : qedr_try_destroy(object);
	struct qedr_dev *dev = object->dev;
	struct qedr_held_object *held;

	if (!err)
		return 0;

	if (!later && !READ_ONCE(dev->dead))
		ibdev_err_ratelimited(&dev->ibdev,
				      "%s failed (%pe); its memory is held back until the function is reset\n",
				      qedr_destroy_names[object->kind],
				      ERR_PTR(err));
	if (qedr_is_lost(object))
		return err;

	held = kmemdup(object, sizeof(*object), GFP_KERNEL | __GFP_NOFAIL);
	guard(mutex)(&dev->held_lock);
	list_add_tail(&held->link, &dev->held_objects);
	return err;
}

int qedr_cmd_destroy(struct qedr_dev *dev, enum qedr_resource kind, u32 id,
		     bool later)
{
	struct qedr_held_object object = { .dev = dev, .kind = kind, .id = id };

	return qedr_destroy_or_hold(&object, later);
}

/* @errored says that qed already has the QP in the error state. */
int qedr_cmd_destroy_qp(struct qedr_dev *dev, struct qed_rdma_qp *qp,
			bool errored, bool later)
{
	struct qedr_held_object object = {
		.dev = dev,
		.kind = QEDR_RES_QP,
		.qp = qp,
		.errored = errored,
	};

	return qedr_destroy_or_hold(&object, later);
}

static void qedr_destroy_held_qp(struct work_struct *work)
{
	qedr_try_destroy(container_of(work, struct qedr_held_object, work));
}

/*
 * In a recovery qed now completes commands without firmware, so a dead device
 * gets one more chance. If it is still stuck, the first time-out ends that.
 */
static void qedr_destroy_held(struct qedr_dev *dev)
{
	struct qedr_held_object *held, *next;
	LIST_HEAD(objects);

	scoped_guard(mutex, &dev->held_lock)
		list_splice_init(&dev->held_objects, &objects);
	WRITE_ONCE(dev->dead, false);

	/* qed waits 20 s for each open iWARP connection: wait for all at once. */
	list_for_each_entry(held, &objects, link) {
		INIT_WORK(&held->work, qedr_destroy_held_qp);
		if (held->kind == QEDR_RES_QP)
			queue_work(dev->wq, &held->work);
	}
	list_for_each_entry(held, &objects, link)
		flush_work(&held->work);

	list_for_each_entry_safe(held, next, &objects, link) {
		/* What a lost QP refers to can only go with the function. */
		if (qedr_is_plain_id(held->kind) ||
		    (held->kind != QEDR_RES_QP && !dev->lost_qp))
			qedr_try_destroy(held);
		kfree(held);
	}
}

/*
 * qed has no query for this. But its iWARP has the first LL2 connection from
 * the start until the stop can no longer be refused, and qed checks that a
 * connection exists before it finds a packet too long to send.
 */
bool qedr_cmd_iwarp_is_running(struct qedr_dev *dev)
{
	struct qed_ll2_tx_pkt_info too_long = { .num_of_bds = U8_MAX };

	return dev->iwarp &&
	       dev->ops->ll2_prepare_tx_packet(dev->rdma_ctx, 0, &too_long,
					       false) == -EIO;
}

/*
 * Leaves dev->reset set if firmware, or a recovery, has ended all DMA. After
 * -EBUSY qed is still running, and only then may this be called again.
 */
int qedr_cmd_stop(struct qedr_dev *dev)
{
	struct qedr_cmd cmd;
	int err;

	qedr_destroy_held(dev);

	cmd = qedr_cmd_begin_final(dev, "stop");
	cmd.err = dev->ops->rdma_stop(dev->rdma_ctx);
	/* qed waits for as long as connections keep ending: that is no time-out. */
	if (cmd.err == -EBUSY && qedr_cmd_iwarp_is_running(dev))
		cmd.start = ktime_get();
	err = qedr_cmd_end(&cmd);
	dev->reset = !err;
	return err;
}
