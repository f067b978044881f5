// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The frame around each call into qed, and the commands for objects. */
#include <linux/debugfs.h>
#include <linux/fault-inject.h>
#include <linux/moduleparam.h>

#include "cmd.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

/* qed waits at least this long for firmware before it gives up. */
#define QEDR_CMD_TIMEOUT_US	(5 * USEC_PER_SEC)

bool qedr_unproven;
module_param_named(unproven, qedr_unproven, bool, 0444);
MODULE_PARM_DESC(unproven,
		 "Enable what no driver is known to have done on a card (default: off)");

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
		.was_dead = qedr_is_dead(dev),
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

s64 qedr_cmd_usecs(const struct qedr_cmd *cmd)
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
		if (cmd->was_dead)
			WRITE_ONCE(dev->state, QEDR_UNRESPONSIVE);
		else
			qedr_state_die(&dev->state);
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
bool qedr_qed_get(struct qedr_dev *dev)
{
	down_read(&dev->qed_sem);
	if (dev->presence != QEDR_DETACHED)
		return true;
	up_read(&dev->qed_sem);
	return false;
}

void qedr_qed_put(struct qedr_dev *dev)
{
	up_read(&dev->qed_sem);
}

int qedr_cmd_alloc_dpi(struct qedr_dev *dev, struct qedr_dpi *dpi)
{
	struct qedr_cmd cmd = qedr_cmd_begin_local(dev, "alloc_window");
	struct qed_rdma_add_user_out_params result = {};

	if (!cmd.err)
		cmd.err = dev->ops->rdma_add_user(dev->rdma_ctx, &result);
	dpi->base = result.dpi_addr;
	dpi->phys = result.dpi_phys_addr;
	dpi->size = result.dpi_size;
	dpi->id = result.dpi;
	dpi->write_ids = result.wid_count;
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

/* For an id that the caller has, and firmware has not */
int qedr_cmd_register_mr(struct qedr_dev *dev,
			 struct qed_rdma_register_tid_in_params *params)
{
	struct qedr_cmd cmd = qedr_cmd_begin(dev, "create_mr");

	if (!cmd.err)
		cmd.err = dev->ops->rdma_register_tid(dev->rdma_ctx, params);
	return qedr_cmd_end_as(&cmd, -EIO);
}

void qedr_cmd_free_mr_id(struct qedr_dev *dev, u32 id)
{
	dev->ops->rdma_free_tid(dev->rdma_ctx, id);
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
	 * qed tells this limit only by refusing, and logs each refusal. Destroys
	 * may have run since, so err high: the next refusal corrects that.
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
	return qedr_cmd_end_as(&cmd, -EIO);
}

int qedr_cmd_query_qp(struct qedr_dev *dev, struct qed_rdma_qp *qp,
		      struct qed_rdma_query_qp_out_params *result)
{
	struct qedr_cmd cmd = qedr_cmd_begin(dev, "query_qp");

	if (!cmd.err)
		cmd.err = dev->ops->rdma_query_qp(dev->rdma_ctx, qp, result);
	return qedr_cmd_end_as(&cmd, -EIO);
}

struct qed_rdma_modify_qp_in_params qedr_state_params(enum qed_roce_qp_state state)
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

		if (cmd.err == -EIO && READ_ONCE(dev->state) != QEDR_UNRESPONSIVE)
			cmd.err = 0;
		if (!cmd.err) {
			cmd.err = dev->ops->rdma_modify_qp(dev->rdma_ctx, qp, &params);
			/* Asked again, qed would agree without telling firmware. */
			if (dev->iwarp)
				tries = 1;
		}
		err = qedr_cmd_end_as(&cmd, -EIO);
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

void qedr_cmd_log_held(struct qedr_dev *dev, const char *name, int err)
{
	if (err && !qedr_is_dead(dev))
		ibdev_err_ratelimited(&dev->ibdev,
				      "%s failed (%pe); its memory is held back until the function is reset\n",
				      name, ERR_PTR(err));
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
	qedr_cmd_log_held(dev, cmd.name, err);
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
	qedr_cmd_log_held(dev, cmd.name, err);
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
	case QEDR_RES_PD:
		return qedr_cmd_free_id(dev, "free_pd", ops->rdma_dealloc_pd, id);
	case QEDR_RES_XRCD:
		return qedr_cmd_free_id(dev, "free_xrcd", ops->rdma_dealloc_xrcd, id);
	case QEDR_RES_DPI:
		return qedr_cmd_free_id(dev, "free_window", ops->rdma_remove_user, id);
	default:
		return qedr_cmd_destroy_queue(dev, kind, id);
	}
}
