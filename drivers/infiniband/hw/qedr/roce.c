// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* RoCE: a QP's number and state machine, and the verbs that iWARP lacks. */
#include <rdma/ib_addr.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_mad.h>

#include "cmd.h"
#include "gsi.h"
#include "verbs.h"
#include "wq.h"

/* All that an XRC initiator is told on its way to RTR */
#define QEDR_XRC_RTR_ATTRS	(IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_AV | \
				 IB_QP_ACCESS_FLAGS | IB_QP_DEST_QPN | IB_QP_RQ_PSN)

/* How soon firmware is told again to stop a QP, after qed has failed to */
#define QEDR_STOP_RETRY		HZ

/* The type that qed's QP has until RTS */
static enum qed_rdma_qp_type qedr_roce_idle_type(const struct qedr_qp *qp)
{
	if (qp->ibqp.qp_type == IB_QPT_XRC_INI)
		return qedr_quirk_idle_type(to_qedr_dev(qp->ibqp.device),
					    QED_RDMA_QP_TYPE_XRC_INI);
	return qp->xrcd ? QED_RDMA_QP_TYPE_XRC_TGT : QED_RDMA_QP_TYPE_RC;
}

/* The id is the number, so it is busy while a QP that was reset reclaims it. */
static int qedr_roce_claim(struct qedr_dev *dev,
			   const struct qed_rdma_create_qp_out_params *result)
{
	return xa_insert_irq(&dev->qp_numbers, result->qp_id, NULL, GFP_KERNEL);
}

static int qedr_roce_create_qp(struct qedr_qp *qp)
{
	int err;

	err = qedr_qp_take_id(qp, qedr_roce_idle_type(qp), qedr_roce_claim);
	if (err || !qp->xrcd)
		return err;

	/* A target's number is its CQE handle, and was not known until now. */
	err = qedr_qp_reclaim_id(qp, QED_RDMA_QP_TYPE_XRC_TGT);
	if (err)
		xa_erase_irq(&to_qedr_dev(qp->ibqp.device)->qp_numbers, qp->ibqp.qp_num);
	return err;
}

static int qedr_roce_reset_qp(struct qedr_qp *qp)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);
	int err;

	if (!dev->qed_keeps_qp_ids) {
		err = qedr_qp_reclaim_id(qp, qedr_roce_idle_type(qp));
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

/* No buffer goes back to its owner before firmware has stopped the QP, or died. */
static void qedr_qp_await_flush(struct qedr_qp *qp, bool stopped)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);

	if (stopped || qedr_is_dead(dev)) {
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
	lockdep_assert_held(&qp->mutex);

	/* A reset since the failure has cleared the flag. */
	if (test_bit(QEDR_QP_FAILED, &qp->flags))
		qedr_roce_enter_error(qp);
}

static void qedr_roce_fail_qp(struct qedr_qp *qp)
{
	guard(mutex)(&qp->mutex);
	qedr_roce_follow_failure(qp);
}

static int qedr_resolve_path(const struct ib_device *ibdev, struct qedr_path *path,
			     struct rdma_ah_attr *ah)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(ah);
	const u8 *dmac = rdma_ah_retrieve_dmac(ah);

	if (!grh->sgid_attr || !dmac || is_zero_ether_addr(dmac))
		return qedr_refuse(ibdev, -EINVAL, "ah_attr leads to no MAC address for %pI6c",
				   grh->dgid.raw);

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
				  qp->hw_reused && qp->state < IB_QPS_RTS);
}

/* Makes qed's QP a real XRC initiator, and takes it as far as RTR. */
static int qedr_roce_start_xrc(struct qedr_qp *qp)
{
	int err = 0;

	if (qedr_roce_idle_type(qp) != QED_RDMA_QP_TYPE_XRC_INI)
		err = qedr_qp_reclaim_id(qp, QED_RDMA_QP_TYPE_XRC_INI);
	return err ?: qedr_roce_command(qp, QEDR_XRC_RTR_ATTRS, IB_QPS_RTR);
}

/* Firmware gets a responder at RTR and a requester at RTS. */
static int qedr_roce_advance(struct qedr_qp *qp, int mask, enum ib_qp_state to)
{
	int err;

	if (qp->ibqp.qp_type == IB_QPT_XRC_INI && !qp->offloaded) {
		if (to != IB_QPS_RTS)
			return 0;
		err = qedr_roce_start_xrc(qp);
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

static int qedr_roce_move(struct qedr_qp *qp, struct ib_qp_attr *attr, int mask)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);
	struct qedr_path path;
	enum ib_qp_state to;
	int err;

	guard(mutex)(&qp->mutex);
	qedr_roce_follow_failure(qp);
	to = mask & IB_QP_STATE ? attr->qp_state : qp->state;
	if (!qedr_roce_transition_ok(qp, to, mask))
		return qedr_refuse(&dev->ibdev, -EINVAL,
				   "QP %u cannot go from state %d to %d with attr_mask %#x",
				   qp->ibqp.qp_num, qp->state, to, mask);

	if (to == IB_QPS_ERR) {
		qedr_roce_enter_error(qp);
		return 0;
	}
	if (qedr_is_aborted(dev))
		return -EIO;
	if (to == IB_QPS_RESET) {
		err = qp->state == IB_QPS_RESET ? 0 : qedr_qp_reset(qp);
		if (err)
			qedr_roce_enter_error(qp);
		return err;
	}

	if (mask & IB_QP_AV) {
		err = qedr_resolve_path(&dev->ibdev, &path, &attr->ah_attr);
		if (err)
			return err;
		qp->path = path;
	}
	qedr_attr_merge(&qp->attr, attr, mask,
			iboe_get_mtu(READ_ONCE(dev->ndev->mtu)) ?: IB_MTU_256);
	/* Not at every move: from RTR on, an error's message reads these without the mutex. */
	if (mask & IB_QP_AV) {
		qp->peer = qp->path.dgid;
		qp->peer_port = qp->attr.dest_qpn;
	}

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
		qedr_wq_ring(rq);
}

static int qedr_roce_modify_qp(struct qedr_qp *qp, struct ib_qp_attr *attr, int mask)
{
	int err = qedr_roce_move(qp, attr, mask);

	if (err)
		return err;
	if (mask & IB_QP_STATE && attr->qp_state == IB_QPS_RTR)
		qedr_qp_ring_empty_rq(qp);
	if (mask & IB_QP_PATH_MTU)
		qedr_qp_report_mtu(qp, attr->path_mtu);
	return 0;
}

/* Only firmware knows the PSNs, and of an error that no event reported. */
static int qedr_roce_query_qp(struct qedr_qp *qp, struct ib_qp_attr *attr)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);
	struct qed_rdma_query_qp_out_params result = {};
	int err;

	qedr_roce_follow_failure(qp);

	/* qed cannot query a QP that has no responder. */
	if (!qp->hw || !qp->offloaded || qp->ibqp.qp_type == IB_QPT_XRC_INI)
		return 0;

	err = qedr_cmd_query_qp(dev, qp->hw, &result);
	if (err && !qedr_is_dead(dev))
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

static int qedr_roce_port_immutable(struct ib_device *ibdev, u32 port,
				    struct ib_port_immutable *immutable)
{
	*immutable = (struct ib_port_immutable) {
		.core_cap_flags = RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP | RDMA_CORE_PORT_IBA_ROCE,
		.gid_tbl_len = QEDR_ROCE_GIDS,
		.pkey_tbl_len = 1,
		.max_mad_size = IB_MGMT_MAD_SIZE,
	};
	return 0;
}

static int qedr_query_pkey(struct ib_device *ibdev, u32 port, u16 index, u16 *pkey)
{
	*pkey = QEDR_PKEY;
	return qedr_check_range(ibdev, "pkey_index", index, 0, 0);
}

static int qedr_alloc_xrcd(struct ib_xrcd *ibxrcd, struct ib_udata *udata)
{
	struct qedr_dev *dev = to_qedr_dev(ibxrcd->device);
	struct qedr_xrcd *xrcd = to_qedr_xrcd(ibxrcd);
	int err;

	err = ib_no_udata_io(udata);
	if (err)
		return err;

	xrcd->object = qedr_object_alloc(dev, QEDR_RES_XRCD);
	if (IS_ERR(xrcd->object))
		return PTR_ERR(xrcd->object);

	err = qedr_cmd_alloc_xrcd(dev, &xrcd->id);
	if (qedr_object_created(xrcd->object, xrcd->id, err))
		qedr_object_release(xrcd->object, NULL, NULL);
	return err;
}

int qedr_dealloc_xrcd(struct ib_xrcd *ibxrcd, struct ib_udata *udata)
{
	int err = ib_no_udata_io(udata);

	if (!err)
		qedr_object_release(to_qedr_xrcd(ibxrcd)->object, NULL, NULL);
	return err;
}

/* Only QP1 uses address handles, and it builds its headers in software. */
static int qedr_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init,
			  struct ib_udata *udata)
{
	rdma_copy_ah_attr(&to_qedr_ah(ibah)->attr, init->ah_attr);
	return 0;
}

/* Programs have no UD QP to send with, but make handles to learn which paths work. */
static int qedr_create_user_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init,
			       struct ib_udata *udata)
{
	struct qedr_path path;
	int err;

	if (qedr_is_aborted(to_qedr_dev(ibah->device)))
		return -EIO;
	err = ib_no_udata_io(udata) ?: qedr_resolve_path(ibah->device, &path, init->ah_attr);
	if (err)
		return err;

	if (is_multicast_ether_addr(path.dmac) || rdma_is_zero_gid(&path.dgid))
		return qedr_refuse(ibah->device, -EINVAL,
				   "dgid is %pI6c at %pM, and must be one port's",
				   path.dgid.raw, path.dmac);
	if (!atomic_add_unless(&to_qedr_dev(ibah->device)->user_ahs, 1, QEDR_MAX_USER_AH))
		return qedr_refuse(ibah->device, -ENOMEM, "all of max_ah, %d, are in use",
				   QEDR_MAX_USER_AH);
	to_qedr_ah(ibah)->is_user = true;
	return qedr_create_ah(ibah, init, udata);
}

static int qedr_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr)
{
	*attr = to_qedr_ah(ibah)->attr;
	/* The caller gets no reference to the source GID. */
	attr->grh.sgid_attr = NULL;
	return 0;
}

static int qedr_destroy_ah(struct ib_ah *ibah, u32 flags)
{
	if (to_qedr_ah(ibah)->is_user)
		atomic_dec(&to_qedr_dev(ibah->device)->user_ahs);
	rdma_destroy_ah_attr(&to_qedr_ah(ibah)->attr);
	return 0;
}

static const struct ib_device_ops qedr_roce_ops = {
	.get_port_immutable = qedr_roce_port_immutable,
	.query_pkey = qedr_query_pkey,

	INIT_RDMA_OBJ_SIZE(ib_ah, qedr_ah, ibah),
	.create_ah = qedr_create_ah,
	.create_user_ah = qedr_create_user_ah,
	.query_ah = qedr_query_ah,
	.destroy_ah = qedr_destroy_ah,

	INIT_RDMA_OBJ_SIZE(ib_xrcd, qedr_xrcd, ibxrcd),
	.alloc_xrcd = qedr_alloc_xrcd,
	.dealloc_xrcd = qedr_dealloc_xrcd,
};

static void qedr_roce_set_ops(struct qedr_dev *dev)
{
	dev->ibdev.node_type = RDMA_NODE_IB_CA;
	ib_set_device_ops(&dev->ibdev, &qedr_roce_ops);
}

static int qedr_roce_follow_netdev(struct qedr_dev *dev, bool new_mac)
{
	if (new_mac)
		qedr_gsi_mac_changed(dev);
	return 0;
}

const struct qedr_transport qedr_roce_transport = {
	.set_ops = qedr_roce_set_ops,
	.start = qedr_gsi_init,
	.stop = qedr_gsi_cleanup,
	.abort = qedr_gsi_abort,
	.follow_netdev = qedr_roce_follow_netdev,

	.create_qp = qedr_roce_create_qp,
	.modify_qp = qedr_roce_modify_qp,
	.query_qp = qedr_roce_query_qp,
	.reset_qp = qedr_roce_reset_qp,
	.fail_qp = qedr_roce_fail_qp,

	.sq_id_offset = 1,
	.rq_doorbell = QEDR_DB_ROCE_RQ,
};
