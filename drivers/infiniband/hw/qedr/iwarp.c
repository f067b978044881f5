// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* iWARP: a QP's id and states, and following the netdev. The iw_ files do the rest. */
#include <linux/etherdevice.h>
#include <rdma/ib_umem.h>
#include <rdma/qedr-abi-ext.h>

#include "cmd.h"
#include "iwarp.h"
#include "verbs.h"
#include "wq.h"

/* How often a restart that had to wait is tried again */
#define QEDR_RESTART_RETRY	HZ

/* The id was free in qed, so a user QP whose number was made from it is reclaiming it. */
static int qedr_iwarp_claim(struct qedr_dev *dev,
			    const struct qed_rdma_create_qp_out_params *result)
{
	unsigned long number;
	struct qedr_qp *qp;

	guard(spinlock_irq)(&dev->qp_numbers.xa_lock);
	xa_for_each_start(&dev->qp_numbers, number, qp, U16_MAX + 1)
		if ((u16)number == result->icid && !qedr_qp_is_kernel(qp))
			return -EBUSY;
	qp = xa_load(&dev->qp_numbers, result->icid);
	return qp && !qedr_qp_is_kernel(qp) ? -EBUSY : 0;
}

static int qedr_iwarp_take_id(struct qedr_qp *qp)
{
	return qedr_qp_take_id(qp, QED_RDMA_QP_TYPE_RC, qedr_iwarp_claim);
}

/*
 * Only the host knows an iWARP QP's number. It is the id, unless a QP that was
 * reset has kept that as its number.
 */
static int qedr_iwarp_create_qp(struct qedr_qp *qp)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);
	u32 number;
	int err;

	err = qedr_iwarp_take_id(qp);
	if (err)
		return err;

	number = qp->id;
	while ((err = xa_insert_irq(&dev->qp_numbers, number, NULL,
				    GFP_KERNEL)) == -EBUSY)
		number += U16_MAX + 1;
	qp->ibqp.qp_num = number;
	return err;
}

/*
 * Firmware cannot reset an iWARP QP, so a kernel QP gets a new one, with any id.
 * A user's library rings by the id, which can take many commands to get back, so
 * that is left until the QP is used again.
 */
static int qedr_iwarp_reset_qp(struct qedr_qp *qp)
{
	if (!qedr_qp_is_kernel(qp))
		return 0;
	if (READ_ONCE(qp->object->connected))
		return -EBUSY;

	qedr_qp_remove_doorbells(qp);
	return qedr_qp_drop_id(qp) ?: qedr_iwarp_take_id(qp) ?: qedr_qp_add_doorbells(qp);
}

/*
 * In a used ring a request starts within the length of the largest, and no start
 * is all zero. The doorbell's record would not do, as it misses DPM bursts.
 */
static bool qedr_iwarp_was_posted_to(struct qedr_wq *wq)
{
	u8 first[QEDR_WQE_MAX_ELEMS * sizeof(union qedr_wqe)] = {};

	if (wq->ring.mem.umem)
		ib_umem_copy_from(first, wq->ring.mem.umem, 0, sizeof(first));
	return memchr_inv(first, 0, sizeof(first));
}

/*
 * Gives a user's iWARP QP that leaves RESET a firmware QP that can connect.
 * Unless the library rewinds its rings, firmware would run old requests again, so
 * a QP that has had any stays as it is, and its connect is refused.
 */
static int qedr_iwarp_renew(struct qedr_qp *qp)
{
	lockdep_assert_held(&qp->mutex);
	if (qedr_qp_is_kernel(qp) || (qp->hw && !qp->hw_errored))
		return 0;
	if (!(qp->ucontext->extensions & QEDR_EXT_IWARP_RENEWAL) &&
	    (qedr_iwarp_was_posted_to(&qp->sq) || qedr_iwarp_was_posted_to(&qp->rq)))
		return 0;
	if (qedr_is_aborted(to_qedr_dev(qp->ibqp.device)))
		return -EIO;
	if (READ_ONCE(qp->object->connected))
		return -EBUSY;
	return qedr_qp_reclaim_id(qp, QED_RDMA_QP_TYPE_RC);
}

static int qedr_iwarp_reset(struct qedr_qp *qp)
{
	if (qedr_is_aborted(to_qedr_dev(qp->ibqp.device)))
		return -EIO;
	if (READ_ONCE(qp->state) == IB_QPS_RESET && !READ_ONCE(qp->ep))
		return 0;

	/* A reset reports nothing, not even the flush that closing causes. */
	set_bit(QEDR_QP_LAST_WQE, &qp->flags);
	qedr_qp_mute(qp);
	qedr_cm_release_qp(qp);

	/* Another thread may have reset the QP since, and connected it again. */
	guard(mutex)(&qp->mutex);
	return qp->ep ? 0 : qedr_qp_reset(qp);
}

static int qedr_iwarp_move(struct qedr_qp *qp, enum ib_qp_state to)
{
	int err = 0;

	if (to == IB_QPS_RESET)
		return qedr_iwarp_reset(qp);

	scoped_guard(mutex, &qp->mutex) {
		if (qp->state == IB_QPS_RESET && !qp->ep && to <= IB_QPS_RTS)
			err = qedr_iwarp_renew(qp);
	}
	return err ?: qedr_cm_modify_qp(qp, to);
}

/* The connection drives an iWARP QP. No attribute ever reaches firmware. */
static int qedr_iwarp_modify_qp(struct qedr_qp *qp, struct ib_qp_attr *attr, int mask)
{
	int err;

	if (mask & (IB_QP_AV | IB_QP_PATH_MTU))
		return qedr_refuse(qp->ibqp.device, -EINVAL,
				   "attr_mask %#x sets a path; iWARP connects only through RDMA CM",
				   mask);

	if (mask & IB_QP_STATE) {
		err = qedr_iwarp_move(qp, attr->qp_state);
		if (err)
			return err;
	}

	guard(mutex)(&qp->mutex);
	qedr_attr_merge(&qp->attr, attr, mask, 0);
	return 0;
}

/* All that firmware knows of the QP, it has reported to the endpoint. */
static int qedr_iwarp_query_qp(struct qedr_qp *qp, struct ib_qp_attr *attr)
{
	lockdep_assert_held(&qp->mutex);
	if (!qp->ep)
		return 0;

	guard(spinlock_bh)(&qp->ep->cm->lock);
	qedr_ep_follow(qp->ep);
	attr->max_rd_atomic = qp->attr.max_rd_atomic;
	attr->max_dest_rd_atomic = qp->attr.max_dest_rd_atomic;
	return 0;
}

/* iWARP's own errors come as connection events; this is an abort. */
static void qedr_iwarp_fail_qp(struct qedr_qp *qp)
{
	qedr_cm_modify_qp(qp, IB_QPS_ERR);
	qedr_flush_after_grace(qp);
}

/* qed has a filter for the address that it was started with, and no other. */
static void qedr_iwarp_set_filter(struct qedr_dev *dev, const u8 *mac)
{
	u8 *old = is_zero_ether_addr(dev->filter_mac) ? NULL : dev->filter_mac;

	/* qed logs a failure. */
	if (!dev->ops->ll2_set_mac_filter(dev->cdev, old, mac) && mac)
		ether_addr_copy(dev->filter_mac, mac);
	else
		eth_zero_addr(dev->filter_mac);
}

/*
 * Outgoing connections can use a new address at once. But qed sees each SYN
 * first, even those for the host's own TCP, and drops it unless it is for the
 * address that qed was started with.
 */
static int qedr_iwarp_follow_mac(struct qedr_dev *dev, bool changed)
{
	struct ib_event event = {
		.event = IB_EVENT_GID_CHANGE,
		.device = &dev->ibdev,
		.element.port_num = QEDR_PORT,
	};
	int err = 0;

	if (!ether_addr_equal(dev->mac, dev->started_mac))
		err = qedr_restart(dev);
	if (err && err != -EAGAIN)
		return err;

	if (changed) {
		qedr_iwarp_set_filter(dev, dev->mac);
		ib_dispatch_event(&event);
	}
	if (!err)
		return 0;

	if (changed)
		ibdev_warn(&dev->ibdev,
			   "iWARP is in use, so neither it nor TCP can accept connections on the new MAC address; stop its users, reload qedr or go back to %pM\n",
			   dev->started_mac);
	queue_delayed_work(system_long_wq, &dev->netdev_work, QEDR_RESTART_RETRY);
	return 0;
}

/* Outgoing connections follow a smaller MTU; qed gives us no other say. */
static void qedr_iwarp_follow_mtu(struct qedr_dev *dev)
{
	unsigned int mtu = READ_ONCE(dev->ndev->mtu);

	if (mtu != dev->seen_mtu && mtu != dev->mtu)
		ibdev_notice(&dev->ibdev,
			     "%s iWARP connections keep MTU %u; reload qedr to use %u\n",
			     mtu < dev->mtu ? "incoming" : "all", dev->mtu, mtu);
	dev->seen_mtu = mtu;
}

static int qedr_iwarp_follow_netdev(struct qedr_dev *dev, bool new_mac)
{
	int err;

	strscpy(dev->ibdev.iw_ifname, dev->ndev->name);
	err = qedr_iwarp_follow_mac(dev, new_mac);
	if (!err)
		qedr_iwarp_follow_mtu(dev);
	return err;
}

static void qedr_iwarp_unfollow_netdev(struct qedr_dev *dev)
{
	qedr_iwarp_set_filter(dev, NULL);
}

static void qedr_iwarp_abort(struct qedr_dev *dev)
{
	guard(rwsem_read)(&dev->restart.cm_sem);
	if (!dev->restart.cm_is_down)
		qedr_cm_abort(dev);
}

static int qedr_iwarp_port_immutable(struct ib_device *ibdev, u32 port,
				     struct ib_port_immutable *immutable)
{
	*immutable = (struct ib_port_immutable) {
		.core_cap_flags = RDMA_CORE_PORT_IWARP,
		.gid_tbl_len = 1,
	};
	return 0;
}

/* iWARP's only GID is the MAC address. */
static int qedr_query_gid(struct ib_device *ibdev, u32 port, int index, union ib_gid *gid)
{
	*gid = (union ib_gid) {};
	qedr_read_mac(to_qedr_dev(ibdev), gid->raw);
	return 0;
}

static const struct ib_device_ops qedr_iwarp_ops = {
	.get_port_immutable = qedr_iwarp_port_immutable,
	.query_gid = qedr_query_gid,
};

static void qedr_iwarp_set_ops(struct qedr_dev *dev)
{
	dev->ibdev.node_type = RDMA_NODE_RNIC;
	ib_set_device_ops(&dev->ibdev, &qedr_iwarp_ops);
	qedr_restart_init(dev);
}

/* The connection manager is needed until firmware has stopped. */
const struct qedr_transport qedr_iwarp_transport = {
	.set_ops = qedr_iwarp_set_ops,
	.start = qedr_cm_init,
	.quiesce = qedr_cm_quiesce,
	.stopped = qedr_cm_cleanup,
	.abort = qedr_iwarp_abort,
	.follow_netdev = qedr_iwarp_follow_netdev,
	.unfollow_netdev = qedr_iwarp_unfollow_netdev,

	.create_qp = qedr_iwarp_create_qp,
	.modify_qp = qedr_iwarp_modify_qp,
	.query_qp = qedr_iwarp_query_qp,
	.reset_qp = qedr_iwarp_reset_qp,
	.fail_qp = qedr_iwarp_fail_qp,
	.disconnect_qp = qedr_cm_release_qp,

	.rq_doorbell = QEDR_DB_IWARP_RQ,
	.rq_flags_doorbell = QEDR_DB_IWARP_FLAGS,
};
