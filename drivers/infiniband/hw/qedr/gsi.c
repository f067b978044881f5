// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * QP1's control path.
 *
 * Firmware has no UD QPs. It sends and receives QP1's packets through a "light
 * L2" (LL2) connection of qed's instead, and the driver makes that look like a
 * QP. The connection starts when the QP leaves RESET and ends when it enters
 * ERR or RESET, since only ending it takes buffers back from firmware.
 */

#include <linux/etherdevice.h>

#include "cmd.h"
#include "flush.h"
#include "gsi_queue.h"

#define QEDR_GSI_MAX_DEPTH	4096
#define QEDR_GSI_PSN_MASK	GENMASK(23, 0)

/* Firmware's counters are never cleared, so only their growth is ours. */
static void qedr_gsi_sample(struct qedr_gsi *gsi, bool count)
{
	const struct qed_ll2_stats *seen = &gsi->ll2_seen;
	struct qedr_gsi_counters *total = &gsi->counters;
	struct qedr_dev *dev = gsi->dev;
	struct qed_ll2_stats now;

	lockdep_assert_held(&gsi->mutex);
	if (dev->ops->ll2_get_stats(dev->rdma_ctx, gsi->handle, &now))
		return;

	guard(spinlock_irq)(&gsi->lock);
	if (count) {
		total->rx_no_buffer += now.no_buff_discard - seen->no_buff_discard;
		total->rx_length_errors +=
			now.packet_too_big_discard - seen->packet_too_big_discard +
			now.gsi_invalid_pkt_length - seen->gsi_invalid_pkt_length;
		total->rx_header_errors +=
			now.gsi_invalid_hdr - seen->gsi_invalid_hdr +
			now.gsi_unsupported_pkt_typ - seen->gsi_unsupported_pkt_typ;
		total->rx_icrc_errors += now.gsi_crcchksm_error - seen->gsi_crcchksm_error;
	}
	gsi->ll2_seen = now;
}

void qedr_gsi_read_counters(struct qedr_dev *dev,
			    struct qedr_gsi_counters *counters)
{
	struct qedr_gsi *gsi = dev->gsi;

	guard(mutex)(&gsi->mutex);
	if (gsi->mode == QEDR_GSI_LIVE)
		qedr_gsi_sample(gsi, true);

	guard(spinlock_irq)(&gsi->lock);
	*counters = gsi->counters;
}

static int qedr_gsi_terminate(struct qedr_gsi *gsi)
{
	struct qedr_dev *dev = gsi->dev;
	struct qedr_cmd cmd = qedr_cmd_begin_final(dev, "ll2_terminate");

	if (!cmd.err)
		cmd.err = dev->ops->ll2_terminate_connection(dev->rdma_ctx, gsi->handle);
	return qedr_cmd_end(&cmd);
}

static void qedr_gsi_disconnect(struct qedr_gsi *gsi)
{
	struct qedr_dev *dev = gsi->dev;
	int err;

	lockdep_assert_held(&gsi->mutex);
	if (!gsi->connected)
		return;
	gsi->connected = false;

	err = qedr_gsi_terminate(gsi);
	if (err) {
		/*
		 * qed gives up at the first direction that fails and skips it
		 * the next time. Receiving, which writes to memory, is second.
		 */
		qedr_gsi_terminate(gsi);
		ibdev_err(&dev->ibdev, "cannot stop QP1: %pe\n", ERR_PTR(err));
		gsi->stuck = true;
	}

	/* In recovery qed has not waited for its tasklet, which calls us. */
	synchronize_rcu();
	if (!gsi->stuck)
		dev->ops->ll2_release_connection(dev->rdma_ctx, gsi->handle);
}

static int qedr_gsi_establish(struct qedr_gsi *gsi)
{
	struct qed_ll2_cbs callbacks = qedr_gsi_queues_callbacks(gsi);
	u8 fragments = 1 + gsi->cap.max_send_sge;
	struct qed_ll2_acquire_data request = {
		.input = {
			.conn_type = QED_LL2_TYPE_ROCE,
			.gsi_enable = true,
			/* Not the netdev's: this one cannot change later. */
			.mtu = ETH_DATA_LEN,
			.rx_num_desc = gsi->cap.max_recv_wr,
			.rx_drop_ttl0_flg = true,
			.ai_err_packet_too_big = QED_LL2_DROP_PACKET,
			.ai_err_no_buf = QED_LL2_DROP_PACKET,
			.tx_num_desc = gsi->cap.max_send_wr * fragments,
			.tx_max_bds_per_packet = fragments,
			.tx_dest = QED_LL2_TX_DEST_NW,
		},
		.cbs = &callbacks,
		.p_connection_handle = &gsi->handle,
	};
	struct qedr_dev *dev = gsi->dev;
	int err;

	/* Here -EBUSY means that all connections are taken, not a time-out. */
	err = dev->ops->ll2_acquire_connection(dev->rdma_ctx, &request);
	if (err)
		return err == -EBUSY ? -ENOSPC : err;

	/*
	 * After -EAGAIN qed has not set up what terminating would walk. After
	 * any other error, firmware may have started a direction.
	 */
	err = dev->ops->ll2_establish_connection(dev->rdma_ctx, gsi->handle);
	if (err == -EAGAIN)
		dev->ops->ll2_release_connection(dev->rdma_ctx, gsi->handle);
	else
		gsi->connected = true;
	return err;
}

static int qedr_gsi_start(struct qedr_gsi *gsi)
{
	struct qedr_cmd cmd;
	int err;

	lockdep_assert_held(&gsi->mutex);
	if (gsi->aborted || gsi->stuck || gsi->connected)
		return -EIO;

	cmd = qedr_cmd_begin(gsi->dev, "ll2_establish");
	if (!cmd.err)
		cmd.err = qedr_gsi_establish(gsi);
	err = qedr_cmd_end(&cmd);
	if (err) {
		qedr_gsi_disconnect(gsi);
		return err;
	}

	qedr_gsi_sample(gsi, false);
	qedr_gsi_queues_set_mode(gsi, QEDR_GSI_LIVE);
	return 0;
}

/*
 * A buffer goes back to its owner only after firmware has let go of it. On a
 * dead device that could take long, and waits until the QP is destroyed.
 */
static void qedr_gsi_stop(struct qedr_gsi *gsi, enum ib_qp_state state)
{
	if (gsi->mode == QEDR_GSI_LIVE)
		qedr_gsi_queues_set_mode(gsi, QEDR_GSI_STOPPING);
	if (!READ_ONCE(gsi->dev->dead))
		qedr_gsi_disconnect(gsi);

	qedr_qp_set_state(gsi->qp, state);
	qedr_gsi_queues_set_mode(gsi, state == IB_QPS_ERR ? QEDR_GSI_FLUSHING :
							    QEDR_GSI_CLOSED);
}

int qedr_gsi_modify_qp(struct qedr_qp *qp, struct ib_qp_attr *attr, int mask)
{
	struct qedr_gsi *gsi = to_qedr_dev(qp->ibqp.device)->gsi;
	enum ib_qp_state next;
	int err;

	guard(mutex)(&gsi->mutex);
	next = mask & IB_QP_STATE ? attr->qp_state : qp->state;
	if (mask & ~IB_QP_ATTR_STANDARD_BITS || next == IB_QPS_SQD)
		return -EOPNOTSUPP;
	if (next > IB_QPS_ERR ||
	    !ib_modify_qp_is_ok(qp->state, next, IB_QPT_GSI, mask) ||
	    (mask & IB_QP_CUR_STATE && attr->cur_qp_state != qp->state) ||
	    (mask & IB_QP_PKEY_INDEX && attr->pkey_index))
		return -EINVAL;

	if (next == IB_QPS_RESET || next == IB_QPS_ERR) {
		qedr_gsi_stop(gsi, next);
		return 0;
	}
	if (qp->state == IB_QPS_RESET) {
		err = qedr_gsi_start(gsi);
		if (err)
			return err;
	}

	guard(spinlock_irq)(&gsi->lock);
	if (mask & IB_QP_QKEY)
		gsi->qkey = attr->qkey;
	if (mask & IB_QP_SQ_PSN)
		gsi->psn = attr->sq_psn;
	qedr_qp_set_state(qp, next);
	return 0;
}

int qedr_gsi_query_qp(struct qedr_qp *qp, struct ib_qp_attr *attr,
		      struct ib_qp_init_attr *init)
{
	struct qedr_gsi *gsi = to_qedr_dev(qp->ibqp.device)->gsi;

	guard(mutex)(&gsi->mutex);
	*init = (struct ib_qp_init_attr){
		.qp_type = IB_QPT_GSI,
		.port_num = QEDR_PORT,
		.send_cq = qp->ibqp.send_cq,
		.recv_cq = qp->ibqp.recv_cq,
		.cap = gsi->cap,
		.sq_sig_type = gsi->signal_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
	};

	guard(spinlock_irq)(&gsi->lock);
	*attr = (struct ib_qp_attr){
		.qp_state = qp->state,
		.cur_qp_state = qp->state,
		.path_mtu = ib_mtu_int_to_enum(QEDR_GSI_MAX_PAYLOAD),
		.qkey = gsi->qkey,
		.sq_psn = gsi->psn & QEDR_GSI_PSN_MASK,
		.cap = gsi->cap,
		.port_num = QEDR_PORT,
	};
	return 0;
}

int qedr_gsi_create_qp(struct qedr_qp *qp, struct ib_qp_init_attr *init)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);
	struct ib_qp_cap *cap = &init->cap;
	struct qedr_gsi *gsi = dev->gsi;
	int err;

	if (!gsi || init->create_flags || init->srq)
		return -EOPNOTSUPP;
	if (!in_range(cap->max_send_wr, 1, QEDR_GSI_MAX_DEPTH) ||
	    !in_range(cap->max_recv_wr, 1, QEDR_GSI_MAX_DEPTH) ||
	    cap->max_send_sge > dev->limits.sge || cap->max_recv_sge > 1 ||
	    cap->max_inline_data)
		return -EINVAL;

	guard(mutex)(&gsi->mutex);
	if (gsi->qp)
		return -EBUSY;

	cap->max_recv_sge = 1;
	gsi->cap = *cap;
	gsi->signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	err = qedr_gsi_queues_alloc(gsi, to_qedr_cq(init->send_cq),
				    to_qedr_cq(init->recv_cq));
	if (err)
		return err;

	qp->ibqp.qp_num = 1;
	gsi->qp = qp;
	return 0;
}

void qedr_gsi_destroy_qp(struct qedr_qp *qp)
{
	struct qedr_gsi *gsi = to_qedr_dev(qp->ibqp.device)->gsi;

	guard(mutex)(&gsi->mutex);
	qedr_gsi_queues_set_mode(gsi, QEDR_GSI_CLOSED);
	qedr_gsi_disconnect(gsi);
	qedr_gsi_queues_free(gsi);
	gsi->qp = NULL;
}

/* The MAD layer cannot close until each of its sends has completed. */
void qedr_gsi_abort(struct qedr_dev *dev)
{
	struct qedr_gsi *gsi = dev->gsi;

	guard(mutex)(&gsi->mutex);
	gsi->aborted = true;
	if (gsi->mode == QEDR_GSI_LIVE)
		qedr_gsi_stop(gsi, IB_QPS_ERR);
}

/* On a port that functions share, a filter steers RoCE frames to this one. */
static void qedr_gsi_remove_filter(struct qedr_gsi *gsi)
{
	if (!is_zero_ether_addr(gsi->mac))
		gsi->dev->ops->ll2_set_mac_filter(gsi->dev->cdev, gsi->mac, NULL);
	eth_zero_addr(gsi->mac);
}

static int qedr_gsi_add_filter(struct qedr_gsi *gsi)
{
	struct qedr_dev *dev = gsi->dev;
	struct qedr_cmd cmd = qedr_cmd_begin_local(dev, "ll2_set_mac_filter");

	ether_addr_copy(gsi->mac, dev->mac);
	/* Only registers are written, so no error here means a dead device. */
	if (!cmd.err && dev->ops->ll2_set_mac_filter(dev->cdev, NULL, gsi->mac))
		cmd.err = -ENOSPC;
	if (cmd.err)
		eth_zero_addr(gsi->mac);
	return qedr_cmd_end(&cmd);
}

void qedr_gsi_mac_changed(struct qedr_dev *dev)
{
	struct qedr_gsi *gsi = dev->gsi;
	int err;

	guard(mutex)(&gsi->mutex);
	qedr_gsi_remove_filter(gsi);
	err = qedr_gsi_add_filter(gsi);
	if (err)
		ibdev_err(&dev->ibdev, "cannot receive on the new MAC address: %pe\n",
			  ERR_PTR(err));
}

int qedr_gsi_init(struct qedr_dev *dev)
{
	struct qedr_gsi *gsi = kzalloc_obj(*gsi);
	int err;

	if (!gsi)
		return -ENOMEM;

	gsi->dev = dev;
	mutex_init(&gsi->mutex);
	spin_lock_init(&gsi->lock);
	err = qedr_gsi_add_filter(gsi);
	if (err) {
		kfree(gsi);
		return err;
	}
	dev->gsi = gsi;
	return 0;
}

void qedr_gsi_cleanup(struct qedr_dev *dev)
{
	struct qedr_gsi *gsi = dev->gsi;

	qedr_gsi_remove_filter(gsi);
	dev->gsi = NULL;

	/* qed passes @gsi to the callbacks of a connection that never ended. */
	if (!gsi->stuck)
		kfree(gsi);
}
