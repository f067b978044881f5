// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The frame around each call into qed, and the commands for objects. */
#include <linux/debugfs.h>
#include <linux/etherdevice.h>
#include <linux/fault-inject.h>

#include "cmd.h"
#include "trace.h"

/* qed waits at least this long for firmware before it gives up. */
#define QEDR_CMD_TIMEOUT_US	(5 * USEC_PER_SEC)

/* qed sleeps for longer than this after it has asked for a NIG drain. */
#define QEDR_DRAIN_US		USEC_PER_SEC

/* Giving things back needs memory in qed, and a shortage may pass. */
#define QEDR_TEARDOWN_TRIES	3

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
		.was_dead = READ_ONCE(dev->dead),
	};
}

struct qedr_cmd qedr_cmd_begin_local(struct qedr_dev *dev, const char *name)
{
	struct qedr_cmd cmd = qedr_cmd_begin_final(dev, name);

	if (cmd.was_dead)
		cmd.err = -EIO;
	else if (qedr_cmd_should_fail())
		cmd.err = -ENOMEM;
	return cmd;
}

struct qedr_cmd qedr_cmd_begin(struct qedr_dev *dev, const char *name)
{
	struct qedr_cmd cmd;

	down(&dev->command_slots);
	atomic_inc(&dev->commands_waiting);
	cmd = qedr_cmd_begin_local(dev, name);
	cmd.has_slot = true;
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
		/* Commands that were lost together are one loss. */
		WRITE_ONCE(dev->silent, cmd->was_dead);
		WRITE_ONCE(dev->dead, true);
		dev_err_ratelimited(&dev->pdev->dev,
				    "RDMA command %s timed out; RDMA is down until the adapter is reset\n",
				    cmd->name);
		mod_delayed_work(dev->wq, &dev->abort_work, 0);
	}
	if (cmd->has_slot) {
		WRITE_ONCE(dev->last_command, jiffies);
		atomic_dec(&dev->commands_waiting);
		up(&dev->command_slots);
	}

	qedr_cmd_count(&dev->counters, err, usecs);
	trace_qedr_command(dev, cmd->name, err, usecs);
	return err;
}

/* Whether anybody has waited for firmware within the last @time jiffies */
bool qedr_cmd_was_busy(struct qedr_dev *dev, unsigned long time)
{
	return atomic_read(&dev->commands_waiting) ||
	       time_is_after_jiffies(READ_ONCE(dev->last_command) + time);
}

/* qed says -EINVAL both when ids run out and when firmware refuses. */
int qedr_cmd_end_as(struct qedr_cmd *cmd, int einval_means)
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

int qedr_cmd_alloc_window(struct qedr_dev *dev, struct qedr_window *window)
{
	struct qedr_cmd cmd = qedr_cmd_begin_local(dev, "alloc_window");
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
	struct qedr_cmd cmd = qedr_cmd_begin_local(dev, "alloc_pd");

	if (!cmd.err)
		cmd.err = dev->ops->rdma_alloc_pd(dev->rdma_ctx, id);
	return qedr_cmd_end_as(&cmd, -ENOMEM);
}

int qedr_cmd_alloc_xrcd(struct qedr_dev *dev, u16 *id)
{
	struct qedr_cmd cmd = qedr_cmd_begin_local(dev, "alloc_xrcd");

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

	/*
	 * Firmware may have a region under an id that it refused or never answered
	 * for. qed would offer that id to every later registration.
	 */
	if (err && err != -EIO && err != -ETIMEDOUT)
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
	int used = atomic_read(&xrc->used);

	if (!cmd.err)
		cmd.err = dev->ops->rdma_create_srq(dev->rdma_ctx, params,
						    &result);
	*id = result.srq_id;

	/*
	 * qed tells this limit only by refusing, and logs each refusal. Too high
	 * a guess mends itself, so allow for destroys since then.
	 */
	if (cmd.err == -EINVAL && params->is_xrc)
		WRITE_ONCE(xrc->limit, max(used, atomic_read(&xrc->used)) - 1);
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
	struct qedr_cmd cmd = dev->iwarp ? qedr_cmd_begin(dev, "create_qp") :
					   qedr_cmd_begin_local(dev, "create_qp");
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

/*
 * After an error, qed's idea of the state may be ahead of firmware's. With
 * @awaits_id qed first waits for firmware to clean up after a reset, and that
 * wait must not keep a slot from others.
 */
int qedr_cmd_modify_qp(struct qedr_dev *dev, struct qed_rdma_qp *qp,
		       struct qed_rdma_modify_qp_in_params *params, bool awaits_id)
{
	struct qedr_cmd cmd = awaits_id ? qedr_cmd_begin_local(dev, "modify_qp") :
					  qedr_cmd_begin(dev, "modify_qp");

	if (!cmd.err)
		cmd.err = dev->ops->rdma_modify_qp(dev->rdma_ctx, qp, params);
	return qedr_cmd_end(&cmd);
}

int qedr_cmd_query_qp(struct qedr_dev *dev, struct qed_rdma_qp *qp,
		      struct qed_rdma_query_qp_out_params *result)
{
	struct qedr_cmd cmd = qedr_cmd_begin(dev, "query_qp");

	if (!cmd.err)
		cmd.err = dev->ops->rdma_query_qp(dev->rdma_ctx, qp, result);
	return qedr_cmd_end_as(&cmd, -EIO);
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
static int qedr_qed_destroy_qp(struct qedr_dev *dev, struct qed_rdma_qp *qp,
			       bool errored)
{
	struct qed_rdma_modify_qp_in_params to_error =
		qedr_state_params(QED_ROCE_QP_STATE_ERR);
	int stop_err = 0, err;

	/* qed refuses a running QP, and leaks the id of one in RESET. */
	if (!dev->iwarp && !errored)
		stop_err = dev->ops->rdma_modify_qp(dev->rdma_ctx, qp, &to_error);
	err = dev->ops->rdma_destroy_qp(dev->rdma_ctx, qp);
	return err ? stop_err ?: err : 0;
}

/* For a RoCE QP that firmware has never had, so that this cannot fail or wait */
void qedr_cmd_discard_qp(struct qedr_dev *dev, struct qed_rdma_qp *qp)
{
	qedr_qed_destroy_qp(dev, qp, false);
}

static void qedr_cmd_log_held(struct qedr_cmd *cmd, int err)
{
	if (err && !READ_ONCE(cmd->dev->dead))
		ibdev_err_ratelimited(&cmd->dev->ibdev,
				      "%s failed (%pe); its memory is held back until the function is reset\n",
				      cmd->name, ERR_PTR(err));
}

/**
 * qedr_cmd_destroy_qp() - destroy qed's QP
 * @dev: the device
 * @qp: the QP; NULL on return if qed has forgotten it, even after an error
 * @errored: qed has it in the error state
 * @connected: qed will first wait up to 20 s for its connection to close
 *
 * Return: 0, or an errno if firmware may still have the QP.
 */
int qedr_cmd_destroy_qp(struct qedr_dev *dev, struct qed_rdma_qp **qp,
			bool errored, bool connected)
{
	int err, tries = QEDR_TEARDOWN_TRIES;
	struct qedr_cmd cmd;

	do {
		/* So long a wait must not keep a slot from others. */
		cmd = connected ? qedr_cmd_begin_local(dev, "destroy_qp") :
				  qedr_cmd_begin(dev, "destroy_qp");
		if (!cmd.err) {
			cmd.err = qedr_qed_destroy_qp(dev, *qp, errored);
			*qp = NULL;
		}
		err = qedr_cmd_end_as(&cmd, -EIO);
	} while (err == -ENOMEM && *qp && --tries);
	qedr_cmd_log_held(&cmd, err);
	return err;
}

/*
 * When firmware asks for a NIG drain first, stock qed repeats the command for
 * id 0 and reports success. Only the time tells, so a slow answer is checked by
 * asking again: firmware refuses an id that it does not have.
 */
static int qedr_cmd_destroy_mr(struct qedr_dev *dev, u32 id)
{
	int err, tries = QEDR_TEARDOWN_TRIES;
	bool unconfirmed = false;
	struct qedr_cmd cmd;

	do {
		cmd = qedr_cmd_begin(dev, "destroy_mr");
		if (!cmd.err)
			cmd.err = dev->ops->rdma_deregister_tid(dev->rdma_ctx, id);

		if (cmd.err == -EINVAL && unconfirmed) {
			cmd.err = 0;
			unconfirmed = false;
		} else if (!cmd.err) {
			unconfirmed = qedr_cmd_usecs(&cmd) >= QEDR_DRAIN_US;
		}
		err = qedr_cmd_end_as(&cmd, -EIO) ?: unconfirmed ? -EBUSY : 0;
	} while ((err == -EBUSY || err == -ENOMEM) && --tries);

	if (!err)
		dev->ops->rdma_free_tid(dev->rdma_ctx, id);
	qedr_cmd_log_held(&cmd, err);
	return err;
}

static int qedr_cmd_destroy_queue(struct qedr_dev *dev, enum qedr_resource kind,
				  u32 id)
{
	struct qed_rdma_destroy_srq_in_params srq = {
		.srq_id = id,
		.is_xrc = kind == QEDR_RES_XRC_SRQ,
	};
	struct qed_rdma_destroy_cq_in_params cq = { .icid = id };
	/* Notifications still on their way will find a stale handle. */
	struct qed_rdma_destroy_cq_out_params notifications;
	int err, tries = QEDR_TEARDOWN_TRIES;
	bool is_cq = kind == QEDR_RES_CQ;
	struct qedr_cmd cmd;

	do {
		cmd = qedr_cmd_begin(dev, is_cq ? "destroy_cq" : "destroy_srq");
		if (!cmd.err && is_cq)
			cmd.err = dev->ops->rdma_destroy_cq(dev->rdma_ctx, &cq,
							    &notifications);
		else if (!cmd.err)
			cmd.err = dev->ops->rdma_destroy_srq(dev->rdma_ctx, &srq);
		err = qedr_cmd_end_as(&cmd, -EIO);
	} while (err == -ENOMEM && --tries);
	qedr_cmd_log_held(&cmd, err);
	return err;
}

/* These exist only as bits in qed, and freeing them cannot fail. */
static int qedr_cmd_free_id(struct qedr_dev *dev, const char *name,
			    void (*free_id)(void *rdma_ctx, u16 id), u16 id)
{
	struct qedr_cmd cmd = qedr_cmd_begin_final(dev, name);

	free_id(dev->rdma_ctx, id);
	return qedr_cmd_end(&cmd);
}

int qedr_cmd_destroy(struct qedr_dev *dev, enum qedr_resource kind, u32 id)
{
	const struct qed_rdma_ops *ops = dev->ops;

	switch (kind) {
	case QEDR_RES_MR:
		return qedr_cmd_destroy_mr(dev, id);
	case QEDR_RES_PD:
		return qedr_cmd_free_id(dev, "free_pd", ops->rdma_dealloc_pd, id);
	case QEDR_RES_XRCD:
		return qedr_cmd_free_id(dev, "free_xrcd", ops->rdma_dealloc_xrcd, id);
	case QEDR_RES_WINDOW:
		return qedr_cmd_free_id(dev, "free_window", ops->rdma_remove_user, id);
	default:
		return qedr_cmd_destroy_queue(dev, kind, id);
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

/* Firmware hears nothing of this. In doubt, the answer is stock qed's. */
static bool qedr_qed_keeps_qp_ids(struct qedr_dev *dev)
{
	struct qed_rdma_create_qp_in_params params = { .qp_type = QED_RDMA_QP_TYPE_RC };
	struct qed_rdma_modify_qp_in_params to_reset =
		qedr_state_params(QED_ROCE_QP_STATE_RESET);
	struct qed_rdma_create_qp_out_params first, second;
	const struct qed_rdma_ops *ops = dev->ops;
	struct qed_rdma_qp *reset, *next;
	bool keeps;

	reset = ops->rdma_create_qp(dev->rdma_ctx, &params, &first);
	if (!reset)
		return false;
	ops->rdma_modify_qp(dev->rdma_ctx, reset, &to_reset);

	next = ops->rdma_create_qp(dev->rdma_ctx, &params, &second);
	keeps = next && second.icid != first.icid;
	if (next)
		qedr_cmd_discard_qp(dev, next);
	ops->rdma_destroy_qp(dev->rdma_ctx, reset);
	return keeps;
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
		dev->qed_keeps_qp_ids = qedr_qed_keeps_qp_ids(dev);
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
	/* A restart changes no limit, and consumers may be reading them. */
	if (!err && !dev->caps.max_qp)
		qedr_read_limits(dev);
	return err;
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
	struct qedr_cmd cmd = qedr_cmd_begin_final(dev, "stop");
	int err;

	cmd.err = dev->ops->rdma_stop(dev->rdma_ctx);
	/* qed waits for as long as connections keep ending: that is no time-out. */
	if (cmd.err == -EBUSY && qedr_cmd_iwarp_is_running(dev))
		cmd.start = ktime_get();
	err = qedr_cmd_end(&cmd);
	dev->reset = !err;
	return err;
}
