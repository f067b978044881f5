// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Workarounds for qed as Linux 7.3 and earlier have it. Each names the change to
 * qed that retires it. Two more shape other files: cmd.c limits the commands in
 * flight ("qed: fix the wait for ramrods that are stuck together"), and main.c
 * registers from a worker ("qede: drop RTNL while recovery removes the RDMA
 * device").
 */
#include <linux/delay.h>
#include <linux/sched/signal.h>

#include "cmd.h"

/* qed sleeps for longer than this after it has asked for a NIG drain. */
#define QEDR_DRAIN_US		USEC_PER_SEC

/* Firmware frees an id some time after the command that destroys its QP. */
#define QEDR_ANY_ID_WAIT	(5 * HZ)
#define QEDR_OWN_ID_WAIT	(30 * HZ)
#define QEDR_ID_POLL_MS		10
#define QEDR_ID_POLL_MAX_MS	500U

/* qed allocates atomically when its own command buffers are all in use. */
#define QEDR_CLOSE_TRIES	5
#define QEDR_CLOSE_PAUSE_MS	100

/* Of qed's four LL2 connections, iWARP takes 0, 1 and 3. */
#define QEDR_SPARE_LL2		2

/* RFC 6581, section 9. The two top bits of each word are flags. */
struct qedr_mpa_depths {
	__be16 ird;
	__be16 ord;
};

#define QEDR_MPA_DEPTH		GENMASK(13, 0)

/* qed hands DPIs out from 0 upwards. Retired by: a count in qed_rdma_device. */
int qedr_quirk_count_dpis(struct qedr_dev *dev)
{
	struct qed_rdma_add_user_out_params dpi;
	int count = 0;

	while (count < U16_MAX && !dev->ops->rdma_add_user(dev->rdma_ctx, &dpi))
		count++;
	for (int id = 0; id < count; id++)
		dev->ops->rdma_remove_user(dev->rdma_ctx, id);
	return count;
}

/* qed checks that a connection exists before it finds a packet too long to send. */
static bool qedr_iwarp_has_ll2(struct qedr_dev *dev, u8 handle)
{
	struct qed_ll2_tx_pkt_info too_long = { .num_of_bds = U8_MAX };

	return dev->iwarp &&
	       dev->ops->ll2_prepare_tx_packet(dev->rdma_ctx, handle, &too_long, false) == -EIO;
}

/*
 * qed has no query for this. But its iWARP has the first LL2 connection from
 * the start until the stop can no longer be refused.
 *
 * Retired by: "qed: do not start RDMA on top of a stop that failed", and an errno
 * for a time-out that differs from that of a refused stop.
 */
bool qedr_quirk_iwarp_is_running(struct qedr_dev *dev)
{
	return qedr_iwarp_has_ll2(dev, 0);
}

/*
 * If its last command fails, a start of iWARP frees all but the LL2 connections.
 * That looks like running, but qed survives no stop, nor on stock qed a start. So
 * the one connection that iWARP leaves free is taken, as a mark that outlasts
 * this module. qed takes it before it refuses the destination, and so needs
 * neither memory nor firmware.
 *
 * Retired by: a qed that stops those connections when the start fails.
 */
void qedr_quirk_note_failed_start(struct qedr_dev *dev)
{
	u8 handle;
	struct qed_ll2_acquire_data mark = {
		.input.rx_conn_type = QED_LL2_RX_TYPE_LEGACY,
		.input.tx_dest = QED_LL2_TX_DEST_MAX,
		.p_connection_handle = &handle,
	};

	if (qedr_quirk_iwarp_is_running(dev))
		dev->ops->ll2_acquire_connection(dev->rdma_ctx, &mark);
}

bool qedr_quirk_start_has_failed(struct qedr_dev *dev)
{
	return qedr_iwarp_has_ll2(dev, QEDR_SPARE_LL2);
}

/*
 * When firmware asks for a NIG drain first, stock qed repeats the command for
 * id 0 and reports success. Only the time tells, so a slow answer is checked by
 * asking again: firmware refuses an id that it does not have. It gives the same
 * refusal for a window's parent, so with @may_be_bound that means -EBUSY, and any
 * doubt stays until a later call.
 *
 * Retired by: "qed: name the MR when retrying its deregistration" and "qed: report
 * a refused retry of an MR deregistration".
 */
int qedr_quirk_destroy_mr(struct qedr_object *mr, bool may_be_bound)
{
	int err, tries = QEDR_TEARDOWN_TRIES;
	struct qedr_dev *dev = mr->dev;
	struct qedr_cmd cmd;

	do {
		cmd = qedr_cmd_begin(dev, "destroy_mr");
		if (!cmd.err)
			cmd.err = dev->ops->rdma_deregister_tid(dev->rdma_ctx, mr->id);

		if (cmd.err == -EINVAL && may_be_bound) {
			qedr_cmd_end_as(&cmd, -EIO);
			return -EBUSY;
		}
		if (cmd.err == -EINVAL && mr->unconfirmed) {
			cmd.err = 0;
			mr->unconfirmed = false;
		} else if (!cmd.err) {
			mr->unconfirmed = qedr_cmd_usecs(&cmd) >= QEDR_DRAIN_US;
		}
		err = qedr_cmd_end_as(&cmd, -EIO) ?: mr->unconfirmed ? -EBUSY : 0;
	} while ((err == -EBUSY || err == -ENOMEM) && --tries);
	return err;
}

/*
 * QP ids. qed gives out the lowest free one and cannot be asked for another, and
 * it frees a RoCE QP's at a reset, although that is the QP's number. So a QP that
 * needs a particular id creates qed QPs until one has it, and parks the others
 * meanwhile. On RoCE none of that reaches firmware; on iWARP each is a command.
 *
 * Retired by: "qed: let a RoCE QP keep its icids until it is destroyed", for
 * RoCE's resets and XRC initiators. XRC targets and a user's iWARP QP that is
 * used again after an error also need a way to name the id.
 */

/* A qed QP that exists only to keep its id out of the way */
struct qedr_parked_qp {
	struct list_head link;
	struct qed_rdma_qp *hw;
};

/* Firmware hears nothing of this. In doubt, the answer is stock qed's. */
bool qedr_quirk_keeps_qp_ids(struct qedr_dev *dev)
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

/*
 * Stock qed never frees the id of an XRC initiator that did not reach RTS. Until
 * then firmware hears nothing of it, so an RC QP holds the id.
 */
enum qed_rdma_qp_type qedr_quirk_idle_type(const struct qedr_dev *dev,
					   enum qed_rdma_qp_type type)
{
	if (type == QED_RDMA_QP_TYPE_XRC_INI && !dev->qed_keeps_qp_ids)
		return QED_RDMA_QP_TYPE_RC;
	return type;
}

/* An id has been given up, and qed will not have it back at once. */
void qedr_quirk_qp_ids_unsettle(struct qedr_dev *dev)
{
	WRITE_ONCE(dev->qp_ids_settled, jiffies + QEDR_ANY_ID_WAIT);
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

static bool qedr_qp_may_go_on(struct qedr_dev *dev, unsigned long deadline)
{
	return time_before(jiffies, deadline) && !qedr_is_aborted(dev) &&
	       !fatal_signal_pending(current);
}

/* An empty pool may be only waiting for ids that firmware is still freeing. */
static struct qed_rdma_qp *
qedr_qp_create_any(struct qedr_dev *dev, struct qed_rdma_create_qp_in_params *params,
		   struct qed_rdma_create_qp_out_params *result)
{
	unsigned long deadline = READ_ONCE(dev->qp_ids_settled);
	struct qed_rdma_qp *hw;

	for (;;) {
		hw = qedr_cmd_create_qp(dev, params, result);
		if (hw != ERR_PTR(-ENOMEM) || !qedr_qp_may_go_on(dev, deadline))
			return hw;
		msleep(QEDR_ID_POLL_MS);
	}
}

/* Creates a QP with the lowest id that @claim accepts. Waits for no reclaim. */
struct qed_rdma_qp *
qedr_quirk_create_qp(struct qedr_dev *dev, struct qed_rdma_create_qp_in_params *params,
		     struct qed_rdma_create_qp_out_params *result, qedr_claim_fn *claim)
{
	struct qed_rdma_qp *hw;
	LIST_HEAD(parked);
	int err;

	do {
		hw = qedr_qp_create_any(dev, params, result);
		if (IS_ERR(hw)) {
			err = PTR_ERR(hw);
			break;
		}

		err = claim(dev, result);
		if (!err)
			break;
		if (err == -EBUSY)
			err = qedr_qp_park(dev, hw, &parked);
		else
			qedr_qp_discard(dev, hw);
	} while (!err);

	qedr_qp_unpark(dev, &parked);
	return err ? ERR_PTR(err) : hw;
}

/* One pass over the free ids below @id. -EBUSY if that is not free. */
static struct qed_rdma_qp *
qedr_qp_try_id(struct qedr_dev *dev, struct qed_rdma_create_qp_in_params *params,
	       struct qed_rdma_create_qp_out_params *result, u16 id)
{
	struct qed_rdma_create_qp_in_params idle = *params;
	struct qed_rdma_qp *hw;
	LIST_HEAD(parked);
	int err;

	lockdep_assert(dev->iwarp || lockdep_is_held(&dev->qp_id_lock));
	idle.qp_type = qedr_quirk_idle_type(dev, params->qp_type);
	qedr_quirk_qp_ids_unsettle(dev);
	do {
		hw = qedr_cmd_create_qp(dev, &idle, result);
		/* A parked XRC initiator would leak, so RC QPs clear the way. */
		if (!IS_ERR(hw) && result->icid == id && idle.qp_type != params->qp_type) {
			qedr_cmd_discard_qp(dev, hw);
			hw = qedr_cmd_create_qp(dev, params, result);
		}
		err = PTR_ERR_OR_ZERO(hw);
		if (err || result->icid == id)
			break;

		err = qedr_qp_park(dev, hw, &parked);
		if (!err && result->icid > id)
			err = -EBUSY;
		if (!err && fatal_signal_pending(current))
			err = -EINTR;
	} while (!err);

	qedr_qp_unpark(dev, &parked);
	return err ? ERR_PTR(err) : hw;
}

/* Creates a QP with @id, which the caller has just given up. */
struct qed_rdma_qp *
qedr_quirk_reclaim_qp(struct qedr_dev *dev, struct qed_rdma_create_qp_in_params *params,
		      struct qed_rdma_create_qp_out_params *result, u16 id)
{
	unsigned long deadline = jiffies + QEDR_OWN_ID_WAIT;
	unsigned int pause = QEDR_ID_POLL_MS;
	struct qed_rdma_qp *hw;

	for (;;) {
		/* On iWARP a pass takes commands, and nobody may wait for those. */
		if (!dev->iwarp)
			mutex_lock(&dev->qp_id_lock);
		hw = qedr_qp_try_id(dev, params, result, id);
		if (!dev->iwarp)
			mutex_unlock(&dev->qp_id_lock);
		if ((hw != ERR_PTR(-EBUSY) && hw != ERR_PTR(-ENOMEM)) ||
		    !qedr_qp_may_go_on(dev, deadline))
			return hw;
		msleep(pause);
		pause = min(2 * pause, QEDR_ID_POLL_MAX_MS);
	}
}

/*
 * qed takes a new state before it allocates the command, and would agree to a
 * second request without telling firmware. So after -ENOMEM, which means that
 * nothing was sent, qed is led back by a step that firmware never hears of.
 *
 * Retired by: a qed that takes the state only once the command is posted.
 */
int qedr_quirk_iwarp_close(struct qedr_dev *dev, struct qed_rdma_qp *qp, bool graceful)
{
	enum qed_roce_qp_state to = graceful ? QED_ROCE_QP_STATE_SQD : QED_ROCE_QP_STATE_ERR;
	struct qed_rdma_modify_qp_in_params back =
		qedr_state_params(graceful ? QED_ROCE_QP_STATE_RTS : QED_ROCE_QP_STATE_INIT);
	struct qed_rdma_query_qp_out_params now;
	int err, tries = QEDR_CLOSE_TRIES;

	for (;;) {
		err = qedr_cmd_set_qp_state(dev, qp, to);
		if (err != -ENOMEM)
			return err;
		if (!dev->ops->rdma_query_qp(dev->rdma_ctx, qp, &now) && now.state == to)
			dev->ops->rdma_modify_qp(dev->rdma_ctx, qp, &back);
		if (!--tries)
			return err;
		msleep(QEDR_CLOSE_PAUSE_MS);
	}
}

/**
 * qedr_quirk_limit_depths() - lower our read depths to those of an MPA reply
 * @info: qed's account of a connect that succeeded
 * @ord: what we asked for; at most the peer's IRD afterwards
 * @ird: what we offered; at most the peer's ORD afterwards
 *
 * qed cuts the peer's depths to eight bits, so that an IRD of 256 reads as 0.
 * The words themselves are still there, just before the private data.
 *
 * Retired by: wider depths in qed_iwarp_cm_info.
 */
void qedr_quirk_limit_depths(const struct qed_iwarp_cm_info *info, u8 *ord, u8 *ird)
{
	const struct qedr_mpa_depths *peer = info->private_data - sizeof(*peer);

	*ord = min_t(u16, *ord, ntohs(peer->ird) & QEDR_MPA_DEPTH);
	*ird = min_t(u16, *ird, ntohs(peer->ord) & QEDR_MPA_DEPTH);
}
