// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/debugfs.h>
#include <linux/etherdevice.h>
#include <linux/fault-inject.h>

#include "cmd.h"
#include "trace.h"

/* qed waits at least this long for firmware before it gives up. */
#define QEDR_CMD_TIMEOUT_US	(5 * USEC_PER_SEC)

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

#ifdef CONFIG_FAULT_INJECTION_DEBUG_FS
static DECLARE_FAULT_ATTR(qedr_fail_command);
static struct dentry *qedr_debugfs;

void qedr_cmd_module_init(void)
{
	qedr_debugfs = debugfs_create_dir("qedr", NULL);
	fault_create_debugfs_attr("fail_command", qedr_debugfs,
				  &qedr_fail_command);
}

void qedr_cmd_module_exit(void)
{
	debugfs_remove_recursive(qedr_debugfs);
}

static bool qedr_cmd_should_fail(void)
{
	return should_fail(&qedr_fail_command, 1);
}
#else
void qedr_cmd_module_init(void)
{
}

void qedr_cmd_module_exit(void)
{
}

static bool qedr_cmd_should_fail(void)
{
	return false;
}
#endif

/* For a call that must be made even on a dead device, or qed would leak. */
struct qedr_cmd qedr_cmd_begin_final(struct qedr_dev *dev, const char *name)
{
	return (struct qedr_cmd) {
		.dev = dev,
		.name = name,
		.start = ktime_get(),
	};
}

struct qedr_cmd qedr_cmd_begin(struct qedr_dev *dev, const char *name)
{
	struct qedr_cmd cmd = qedr_cmd_begin_final(dev, name);

	if (READ_ONCE(dev->dead))
		cmd.err = -EIO;
	else if (qedr_cmd_should_fail())
		cmd.err = -ENOMEM;
	return cmd;
}

static s64 qedr_cmd_usecs(const struct qedr_cmd *cmd)
{
	return ktime_us_delta(ktime_get(), cmd->start);
}

static void qedr_cmd_count(struct qedr_counters *counters, int err, s64 usecs)
{
	s64 longest = atomic64_read(&counters->command_max_usecs);

	atomic64_inc(&counters->commands);
	if (err)
		atomic64_inc(&counters->command_failures);
	atomic64_add(usecs, &counters->command_usecs);
	while (usecs > longest &&
	       !atomic64_try_cmpxchg(&counters->command_max_usecs, &longest,
				     usecs))
		;
}

int qedr_cmd_end(struct qedr_cmd *cmd)
{
	s64 usecs = qedr_cmd_usecs(cmd);
	struct qedr_dev *dev = cmd->dev;
	int err = cmd->err;

	/* The same two errors, given at once, only mean that qed was busy. */
	if ((err == -EBUSY || err == -EAGAIN) && usecs >= QEDR_CMD_TIMEOUT_US) {
		err = -ETIMEDOUT;
		atomic64_inc(&dev->counters.command_timeouts);
		WRITE_ONCE(dev->silent, READ_ONCE(dev->dead));
		WRITE_ONCE(dev->dead, true);
		dev_err_ratelimited(&dev->pdev->dev,
				    "RDMA command %s timed out; RDMA is down until the adapter is reset\n",
				    cmd->name);
		mod_delayed_work(dev->wq, &dev->abort_work, 0);
	}

	qedr_cmd_count(&dev->counters, err, usecs);
	trace_qedr_command(dev, cmd->name, err, usecs);
	return err;
}

/* qed says -EINVAL both when ids run out and when firmware refuses. */
static int qedr_cmd_end_as(struct qedr_cmd *cmd, int einval_means)
{
	if (cmd->err == -EINVAL)
		cmd->err = einval_means;
	return qedr_cmd_end(cmd);
}

/*
 * Objects keep qed in place, since it stops only after they are destroyed.
 * A query has no object, and can come while a registration is being cancelled.
 */
bool qedr_cmd_enter(struct qedr_dev *dev)
{
	down_read(&dev->qed_sem);
	if (!dev->stopped)
		return true;
	up_read(&dev->qed_sem);
	return false;
}

void qedr_cmd_leave(struct qedr_dev *dev)
{
	up_read(&dev->qed_sem);
}

/* The first step of every create, so that a refusal has pinned nothing. */
int qedr_quota_get(struct qedr_dev *dev, enum qedr_resource kind)
{
	struct qedr_quota *quota = &dev->quota[kind];
	int used = atomic_read(&quota->used);

	if (READ_ONCE(dev->dead) || READ_ONCE(dev->aborted))
		return -EIO;
	do {
		if (used >= READ_ONCE(quota->limit))
			return -ENOMEM;
	} while (!atomic_try_cmpxchg(&quota->used, &used, used + 1));
	return 0;
}

void qedr_quota_put(struct qedr_dev *dev, enum qedr_resource kind)
{
	atomic_dec(&dev->quota[kind].used);
}

int qedr_cmd_alloc_window(struct qedr_dev *dev, struct qedr_window *window)
{
	struct qedr_cmd cmd = qedr_cmd_begin(dev, "alloc_window");
	struct qed_rdma_add_user_out_params result = {};

	if (!cmd.err)
		cmd.err = dev->ops->rdma_add_user(dev->rdma_ctx, &result);
	window->base = result.dpi_addr;
	window->phys = result.dpi_phys_addr;
	window->size = result.dpi_size;
	window->id = result.dpi;
	window->write_ids = result.wid_count;
	return qedr_cmd_end_as(&cmd, -ENOMEM);
}

int qedr_cmd_alloc_pd(struct qedr_dev *dev, u16 *id)
{
	struct qedr_cmd cmd = qedr_cmd_begin(dev, "alloc_pd");

	if (!cmd.err)
		cmd.err = dev->ops->rdma_alloc_pd(dev->rdma_ctx, id);
	return qedr_cmd_end_as(&cmd, -ENOMEM);
}

int qedr_cmd_alloc_xrcd(struct qedr_dev *dev, u16 *id)
{
	struct qedr_cmd cmd = qedr_cmd_begin(dev, "alloc_xrcd");

	if (!cmd.err)
		cmd.err = dev->ops->rdma_alloc_xrcd(dev->rdma_ctx, id);
	return qedr_cmd_end_as(&cmd, -ENOMEM);
}

/* Chooses the region's id, and leaves it in @params. */
int qedr_cmd_create_mr(struct qedr_dev *dev,
		       struct qed_rdma_register_tid_in_params *params)
{
	struct qedr_cmd cmd = qedr_cmd_begin(dev, "create_mr");
	const struct qed_rdma_ops *ops = dev->ops;
	int err;

	if (cmd.err)
		return qedr_cmd_end(&cmd);

	/* After any other error, the id is taken all the same. */
	cmd.err = ops->rdma_alloc_tid(dev->rdma_ctx, &params->itid);
	if (cmd.err == -EINVAL)
		return qedr_cmd_end_as(&cmd, -ENOMEM);

	if (!cmd.err)
		cmd.err = ops->rdma_register_tid(dev->rdma_ctx, params);
	err = qedr_cmd_end_as(&cmd, -EIO);
	if (err)
		ops->rdma_free_tid(dev->rdma_ctx, params->itid);
	return err;
}

int qedr_cmd_create_cq(struct qedr_dev *dev,
		       struct qed_rdma_create_cq_in_params *params, u16 *id)
{
	struct qedr_cmd cmd = qedr_cmd_begin(dev, "create_cq");

	if (!cmd.err)
		cmd.err = dev->ops->rdma_create_cq(dev->rdma_ctx, params, id);
	return qedr_cmd_end_as(&cmd, -ENOMEM);
}

int qedr_cmd_create_srq(struct qedr_dev *dev,
			struct qed_rdma_create_srq_in_params *params, u16 *id)
{
	struct qedr_quota *xrc = &dev->quota[QEDR_RES_XRC_SRQ];
	struct qedr_cmd cmd = qedr_cmd_begin(dev, "create_srq");
	struct qed_rdma_create_srq_out_params result = {};

	if (!cmd.err)
		cmd.err = dev->ops->rdma_create_srq(dev->rdma_ctx, params,
						    &result);
	*id = result.srq_id;

	/* qed tells this limit only by refusing, and logs each refusal. */
	if (cmd.err == -EINVAL && params->is_xrc)
		WRITE_ONCE(xrc->limit, atomic_read(&xrc->used) - 1);
	return qedr_cmd_end_as(&cmd, -ENOMEM);
}

int qedr_cmd_arm_srq(struct qedr_dev *dev, u16 id, bool xrc, u32 limit)
{
	struct qedr_cmd cmd = qedr_cmd_begin(dev, "arm_srq");
	struct qed_rdma_modify_srq_in_params params = {
		.srq_id = id,
		.is_xrc = xrc,
		.wqe_limit = limit,
	};

	if (!cmd.err)
		cmd.err = dev->ops->rdma_modify_srq(dev->rdma_ctx, &params);
	return qedr_cmd_end_as(&cmd, -EIO);
}

struct qed_rdma_qp *
qedr_cmd_create_qp(struct qedr_dev *dev,
		   struct qed_rdma_create_qp_in_params *params,
		   struct qed_rdma_create_qp_out_params *result)
{
	struct qedr_cmd cmd = qedr_cmd_begin(dev, "create_qp");
	struct qed_rdma_qp *qp = NULL;
	int err;

	if (!cmd.err) {
		qp = dev->ops->rdma_create_qp(dev->rdma_ctx, params, result);
		/* qed gives no reason. Only iWARP waits for firmware here. */
		if (!qp && dev->iwarp &&
		    qedr_cmd_usecs(&cmd) >= QEDR_CMD_TIMEOUT_US)
			cmd.err = -EBUSY;
		else if (!qp)
			cmd.err = -ENOMEM;
	}
	err = qedr_cmd_end(&cmd);
	return err ? ERR_PTR(err) : qp;
}

/* After an error, qed's idea of the state may be ahead of firmware's. */
int qedr_cmd_modify_qp(struct qedr_dev *dev, struct qed_rdma_qp *qp,
		       struct qed_rdma_modify_qp_in_params *params)
{
	struct qedr_cmd cmd = qedr_cmd_begin(dev, "modify_qp");

	if (!cmd.err)
		cmd.err = dev->ops->rdma_modify_qp(dev->rdma_ctx, qp, params);
	return qedr_cmd_end(&cmd);
}

static struct qed_rdma_modify_qp_in_params
qedr_state_params(enum qed_roce_qp_state state)
{
	return (struct qed_rdma_modify_qp_in_params) {
		.modify_flags = BIT(QED_RDMA_MODIFY_QP_VALID_NEW_STATE_SHIFT),
		.new_state = state,
	};
}

/*
 * For the states that stop a QP, which qed can be asked for again. A flush hands
 * buffers back, so this is worth trying even after one command has been lost.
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
		if (!cmd.err)
			cmd.err = dev->ops->rdma_modify_qp(dev->rdma_ctx, qp, &params);
		err = qedr_cmd_end(&cmd);
	} while (err == -ENOMEM && --tries);
	return err;
}

int qedr_cmd_query_qp(struct qedr_dev *dev, struct qed_rdma_qp *qp,
		      struct qed_rdma_query_qp_out_params *result)
{
	struct qedr_cmd cmd = qedr_cmd_begin(dev, "query_qp");

	if (!cmd.err)
		cmd.err = dev->ops->rdma_query_qp(dev->rdma_ctx, qp, result);
	return qedr_cmd_end_as(&cmd, -EIO);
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

/* qed has no query for this. It hands windows out from 0 upwards. */
static int qedr_count_windows(struct qedr_dev *dev)
{
	struct qed_rdma_add_user_out_params window;
	int count = 0;

	while (count < U16_MAX && !dev->ops->rdma_add_user(dev->rdma_ctx, &window))
		count++;
	for (int id = 0; id < count; id++)
		dev->ops->rdma_remove_user(dev->rdma_ctx, id);
	return count;
}

static void qedr_read_limits(struct qedr_dev *dev)
{
	const struct qed_rdma_device *caps = &dev->caps;
	struct qedr_quota *quota = dev->quota;

	dev->caps = *dev->ops->rdma_query_device(dev->rdma_ctx);
	qedr_derive_limits(&dev->limits, caps, dev->iwarp, PAGE_SIZE);

	quota[QEDR_RES_QP].limit = caps->max_qp;
	quota[QEDR_RES_CQ].limit = caps->max_cq;
	quota[QEDR_RES_SRQ].limit = caps->max_srq;
	quota[QEDR_RES_MR].limit = caps->max_mr;
	quota[QEDR_RES_PD].limit = caps->max_pd;
	quota[QEDR_RES_WINDOW].limit = qedr_count_windows(dev);
	if (!dev->iwarp) {
		quota[QEDR_RES_XRC_SRQ].limit = RDMA_MAX_XRC_SRQS;
		quota[QEDR_RES_XRCD].limit = RDMA_MAX_XRC_SRQS;
	}
}

/* The notification rings must exist, and stay until qedr_cmd_stop(). */
int qedr_cmd_start(struct qedr_dev *dev, struct qed_rdma_events *events)
{
	struct qed_rdma_start_in_params *params;
	struct qedr_cmd cmd;
	int err;

	params = kzalloc_obj(*params);
	if (!params)
		return -ENOMEM;

	params->events = events;
	params->cq_mode = QED_RDMA_CQ_MODE_32_BITS;
	params->max_mtu = dev->mtu;
	ether_addr_copy(params->mac_addr, dev->mac);
	params->desired_cnq = dev->ibdev.num_comp_vectors;
	for (int i = 0; i < params->desired_cnq; i++) {
		const struct qedr_ring *ring = &dev->cnqs[i].ring;

		params->cnq_pbl_list[i].pbl_ptr = ring->mem.pbl.root.bus;
		params->cnq_pbl_list[i].num_pbl_pages = qedr_ring_hw_pages(ring);
	}

	cmd = qedr_cmd_begin(dev, "start");
	if (!cmd.err)
		cmd.err = dev->ops->rdma_init(dev->cdev, params);
	err = qedr_cmd_end(&cmd);
	kfree(params);

	dev->reset = err && err != -ETIMEDOUT;
	if (!err)
		qedr_read_limits(dev);
	return err;
}

/* Leaves dev->reset set if firmware, or a recovery, has ended all DMA. */
void qedr_cmd_stop(struct qedr_dev *dev)
{
	struct qedr_cmd cmd;

	qedr_destroy_held(dev);

	cmd = qedr_cmd_begin_final(dev, "stop");
	cmd.err = dev->ops->rdma_stop(dev->rdma_ctx);
	dev->reset = !qedr_cmd_end(&cmd);
}
