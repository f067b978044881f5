// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <rdma/ib_addr.h>
#include <rdma/ib_cache.h>

#include "cm.h"
#include "cmd.h"
#include "flush.h"
#include "qp_hw.h"
#include "qp_state.h"

/* All that an XRC initiator is told on its way to RTR */
#define QEDR_XRC_RTR_ATTRS	(IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_AV | \
				 IB_QP_ACCESS_FLAGS | IB_QP_DEST_QPN | IB_QP_RQ_PSN)

/* How soon firmware is told again to stop a QP, after qed has failed to */
#define QEDR_STOP_RETRY		HZ

/* No buffer goes back to its owner before firmware has stopped the QP, or died. */
static void qedr_qp_await_flush(struct qedr_qp *qp, bool stopped)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);

	if (stopped || READ_ONCE(dev->dead)) {
		qedr_flush_after_grace(qp);
		return;
	}
	set_bit(QEDR_QP_FAILED, &qp->flags);
	queue_delayed_work(dev->wq, &qp->fail_work, QEDR_STOP_RETRY);
}

/* Cannot fail, because draining depends on it. */
static void qedr_roce_enter_error(struct qedr_qp *qp)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);

	lockdep_assert_held(&qp->mutex);
	qedr_qp_set_state(qp, IB_QPS_ERR);
	if (!qp->hw || !qp->offloaded) {
		qedr_flush_now(qp);
		return;
	}

	qedr_flush_begin(qp);
	if (!qp->hw_errored)
		qp->hw_errored = !qedr_cmd_set_qp_state(dev, qp->hw,
							QED_ROCE_QP_STATE_ERR);
	qedr_qp_await_flush(qp, qp->hw_errored);
}

static void qedr_roce_follow_failure(struct qedr_qp *qp)
{
	/* A reset since the failure has cleared the flag. */
	if (test_bit(QEDR_QP_FAILED, &qp->flags))
		qedr_roce_enter_error(qp);
}

static void qedr_qp_fail_work(struct work_struct *work)
{
	struct qedr_qp *qp = container_of(work, struct qedr_qp, fail_work.work);

	/* iWARP's own errors come as connection events; this is an abort. */
	if (to_qedr_dev(qp->ibqp.device)->iwarp) {
		qedr_cm_modify_qp(qp, IB_QPS_ERR);
		qedr_flush_after_grace(qp);
		return;
	}

	guard(mutex)(&qp->mutex);
	qedr_roce_follow_failure(qp);
}

void qedr_qp_state_init(struct qedr_qp *qp)
{
	mutex_init(&qp->mutex);
	INIT_DELAYED_WORK(&qp->fail_work, qedr_qp_fail_work);
	qp->state = IB_QPS_RESET;
}

/* A QP that cannot be reset is left in the error state. */
static int qedr_qp_reset(struct qedr_qp *qp)
{
	int err = qedr_qp_hw_reset(qp);

	if (err) {
		qedr_qp_set_state(qp, IB_QPS_ERR);
		qedr_flush_now(qp);
		if (!to_qedr_dev(qp->ibqp.device)->iwarp)
			qedr_roce_enter_error(qp);
		return err;
	}

	qedr_qp_set_state(qp, IB_QPS_RESET);
	qp->attr = (struct qedr_qp_attr) {};
	qp->path = (struct qedr_path) {};
	qp->peer = (union ib_gid) {};
	qp->peer_port = 0;
	return 0;
}

static int qedr_resolve_path(struct qedr_path *path, struct rdma_ah_attr *ah)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(ah);
	const u8 *dmac = rdma_ah_retrieve_dmac(ah);

	if (!grh->sgid_attr || !dmac || is_zero_ether_addr(dmac))
		return -EINVAL;

	path->network = rdma_gid_attr_network_type(grh->sgid_attr);
	path->sgid = grh->sgid_attr->gid;
	path->sgid_index = grh->sgid_index;
	path->dgid = grh->dgid;
	path->flow_label = grh->flow_label & IB_GRH_FLOWLABEL_MASK;
	path->hop_limit = grh->hop_limit;
	path->traffic_class = grh->traffic_class;
	path->sl = rdma_ah_get_sl(ah);
	memcpy(path->dmac, dmac, ETH_ALEN);
	return rdma_read_gid_l2_fields(grh->sgid_attr, &path->vlan, path->smac);
}

static int qedr_roce_command(struct qedr_qp *qp, int mask, enum ib_qp_state to)
{
	struct qed_rdma_modify_qp_in_params params;

	qedr_attr_to_qed(&params, mask, to, &qp->attr, &qp->path,
			 qp->ibqp.qp_num);
	return qedr_cmd_modify_qp(to_qedr_dev(qp->ibqp.device), qp->hw, &params,
				  qp->hw_reused && qp->state != IB_QPS_RTS);
}

/* Firmware gets a responder at RTR and a requester at RTS. */
static int qedr_roce_advance(struct qedr_qp *qp, int mask, enum ib_qp_state to)
{
	int err;

	if (qp->ibqp.qp_type == IB_QPT_XRC_INI && !qp->offloaded) {
		if (to != IB_QPS_RTS)
			return 0;
		err = qedr_qp_hw_start_xrc(qp) ?:
		      qedr_roce_command(qp, QEDR_XRC_RTR_ATTRS, IB_QPS_RTR);
		if (err)
			return err;
	}

	/* Set first, since a command that fails may have got halfway. */
	if (to != IB_QPS_INIT)
		WRITE_ONCE(qp->offloaded, true);
	return qedr_roce_command(qp, mask, to);
}

static bool qedr_roce_transition_ok(const struct qedr_qp *qp,
				    enum ib_qp_state to, int mask)
{
	/* ib_drain_qp() does this to a QP that was never used. */
	if (to == IB_QPS_ERR && mask == IB_QP_STATE && qedr_qp_is_kernel(qp))
		return true;
	return ib_modify_qp_is_ok(qp->state, to, qp->ibqp.qp_type, mask);
}

int qedr_qp_modify_roce(struct qedr_qp *qp, struct ib_qp_attr *attr, int mask)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);
	struct qedr_path path;
	enum ib_qp_state to;
	int err;

	guard(mutex)(&qp->mutex);
	qedr_roce_follow_failure(qp);
	to = mask & IB_QP_STATE ? attr->qp_state : qp->state;
	if (!qedr_roce_transition_ok(qp, to, mask))
		return -EINVAL;

	if (to == IB_QPS_ERR) {
		qedr_roce_enter_error(qp);
		return 0;
	}
	if (READ_ONCE(dev->aborted))
		return -EIO;
	if (to == IB_QPS_RESET)
		return qp->state == IB_QPS_RESET ? 0 : qedr_qp_reset(qp);

	if (mask & IB_QP_AV) {
		err = qedr_resolve_path(&path, &attr->ah_attr);
		if (err)
			return err;
		qp->path = path;
	}
	qedr_attr_merge(&qp->attr, attr, mask,
			iboe_get_mtu(READ_ONCE(dev->ndev->mtu)) ?: IB_MTU_256);
	qp->peer = qp->path.dgid;
	qp->peer_port = qp->attr.dest_qpn;

	/* qed takes the new state before it asks firmware, and never goes back. */
	err = qedr_roce_advance(qp, mask, to);
	if (err) {
		qedr_roce_enter_error(qp);
		return err;
	}

	qedr_qp_set_state(qp, to);
	qedr_wq_open(&qp->rq, to == IB_QPS_INIT ? QEDR_WQ_EARLY : QEDR_WQ_LIVE);
	if (to == IB_QPS_RTS)
		qedr_wq_open(&qp->sq, QEDR_WQ_LIVE);
	return 0;
}

static int qedr_iwarp_reset(struct qedr_qp *qp)
{
	if (READ_ONCE(to_qedr_dev(qp->ibqp.device)->aborted))
		return -EIO;
	if (READ_ONCE(qp->state) == IB_QPS_RESET && !READ_ONCE(qp->ep))
		return 0;

	/* A reset reports nothing, not even the flush that closing causes. */
	qedr_qp_mute(qp);
	qedr_cm_release_qp(qp);

	guard(mutex)(&qp->mutex);
	return qedr_qp_reset(qp);
}

static int qedr_iwarp_move(struct qedr_qp *qp, enum ib_qp_state to)
{
	int err = 0;

	if (to == IB_QPS_RESET)
		return qedr_iwarp_reset(qp);

	scoped_guard(mutex, &qp->mutex) {
		if (qp->state == IB_QPS_RESET && !qp->ep && to <= IB_QPS_RTS)
			err = qedr_qp_hw_renew(qp);
	}
	return err ?: qedr_cm_modify_qp(qp, to);
}

/* The connection drives an iWARP QP. No attribute ever reaches firmware. */
int qedr_qp_modify_iwarp(struct qedr_qp *qp, struct ib_qp_attr *attr, int mask)
{
	int err;

	if (mask & (IB_QP_AV | IB_QP_PATH_MTU))
		return -EINVAL;

	if (mask & IB_QP_STATE) {
		err = qedr_iwarp_move(qp, attr->qp_state);
		if (err)
			return err;
	}

	guard(mutex)(&qp->mutex);
	qedr_attr_merge(&qp->attr, attr, mask, 0);
	return 0;
}

/* Only firmware knows the PSNs, and of an error that no event reported. */
static int qedr_roce_query(struct qedr_qp *qp, struct ib_qp_attr *attr)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);
	struct qed_rdma_query_qp_out_params result = {};
	int err;

	qedr_roce_follow_failure(qp);

	/* qed cannot query a QP that has no responder. */
	if (!qp->hw || !qp->offloaded || qp->ibqp.qp_type == IB_QPT_XRC_INI)
		return 0;

	err = qedr_cmd_query_qp(dev, qp->hw, &result);
	if (err && !READ_ONCE(dev->dead))
		return err;

	if (!err) {
		attr->rq_psn = result.rq_psn;
		attr->sq_psn = result.sq_psn;
		attr->sq_draining = result.draining;
	}
	if (err || result.state == QED_ROCE_QP_STATE_ERR)
		qedr_roce_enter_error(qp);
	return 0;
}

int qedr_qp_query_state(struct qedr_qp *qp, struct ib_qp_attr *attr)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);
	int err = 0;

	guard(mutex)(&qp->mutex);
	qedr_attr_to_ib(attr, &qp->attr, qp->attr.path_mtu ? &qp->path : NULL);
	if (!dev->iwarp)
		err = qedr_roce_query(qp, attr);
	attr->qp_state = READ_ONCE(qp->state);
	attr->cur_qp_state = attr->qp_state;
	return err;
}
