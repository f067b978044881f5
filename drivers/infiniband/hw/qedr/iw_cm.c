// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* iWARP connection management: what iw_cm, the QP verbs and qed call. */

#include "cmd.h"
#include "iwarp.h"
#include "verbs.h"
#include "wq.h"

static DEFINE_XARRAY_ALLOC(qedr_managers);
static u32 qedr_next_manager;

/* Returns the QP with a reference for qedr_qp_put(), or NULL. Any context. */
static struct qedr_qp *qedr_iwarp_get_qp(struct qedr_dev *dev, u32 qpn)
{
	unsigned long flags;
	struct qedr_qp *qp;

	xa_lock_irqsave(&dev->qp_numbers, flags);
	qp = xa_load(&dev->qp_numbers, qpn);
	if (qp && !refcount_inc_not_zero(&qp->refs))
		qp = NULL;
	xa_unlock_irqrestore(&dev->qp_numbers, flags);
	return qp;
}

static struct qedr_cm *qedr_cm_of(struct qedr_qp *qp)
{
	return to_qedr_dev(qp->ibqp.device)->cm;
}

/*
 * Firmware's QP gets one attempt: qed keeps its endpoint even after a failure,
 * and nothing takes the QP out of the error state.
 */
static int qedr_cm_check(struct qedr_qp *qp,
			 const struct iw_cm_conn_param *param)
{
	const struct ib_device *ibdev = qp->ibqp.device;
	struct qedr_cm *cm = qedr_cm_of(qp);

	lockdep_assert_held(&cm->lock);

	if (qedr_is_aborted(cm->dev))
		return -ENODEV;
	if (!qp->hw || qp->hw_errored || qp->ep || qp->state == IB_QPS_ERR)
		return qedr_refuse(ibdev, -EINVAL, "QP %u has failed, or had its one connection",
				   qp->ibqp.qp_num);
	return qedr_check_range(ibdev, "initiator_depth", param->ord,
				0, cm->dev->caps.max_qp_req_rd_atomic_resc) ?:
	       qedr_check_range(ibdev, "responder_resources", param->ird,
				0, cm->dev->caps.max_qp_resp_rd_atomic_resc) ?:
	       qedr_check_range(ibdev, "private_data_len", param->private_data_len,
				0, QEDR_IWARP_PRIVATE_DATA);
}

/*
 * Settles a connect or accept that qed failed with *@err. iw_cm takes an error
 * to mean that no event comes, so if one has gone up already, the call has
 * succeeded after all. Returns the endpoint if it is now the caller's to free.
 */
static struct qedr_ep *qedr_cm_undo(struct qedr_ep *ep, enum qedr_ep_event event,
				    int *err)
{
	guard(spinlock_bh)(&ep->cm->lock);

	if (ep->state >= QEDR_EP_ESTABLISHED) {
		*err = 0;
		return NULL;
	}
	qedr_ep_post(ep, event, *err, NULL);
	if (ep->state != QEDR_EP_CLOSED || ep->to_send)
		return NULL;
	qedr_ep_unbind(ep);
	return ep;
}

static struct qedr_ep *qedr_cm_begin_connect(struct qedr_qp *qp,
					     struct iw_cm_id *cm_id,
					     const struct iw_cm_conn_param *param)
{
	struct qedr_cm *cm = qedr_cm_of(qp);
	struct qedr_ep *ep;
	int err;

	guard(spinlock_bh)(&cm->lock);

	err = qedr_cm_check(qp, param);
	if (err)
		return ERR_PTR(err);
	ep = qedr_ep_create(cm);
	if (!ep)
		return ERR_PTR(-ENOMEM);

	memcpy(&ep->local, &cm_id->m_local_addr, sizeof(ep->local));
	memcpy(&ep->remote, &cm_id->m_remote_addr, sizeof(ep->remote));
	ep->ord = param->ord;
	ep->ird = param->ird;
	qedr_ep_bind(ep, qp, cm_id);
	qedr_ep_post(ep, QEDR_EP_ON_CONNECT, 0, NULL);
	return ep;
}

static int qedr_cm_connect_qp(struct qedr_qp *qp, struct iw_cm_id *cm_id,
			      const struct iw_cm_conn_param *param)
{
	struct qedr_cm *cm = qedr_cm_of(qp);
	struct qedr_ep *ep, *unused = NULL;
	struct qedr_next_hop hop;
	int err;

	err = qedr_iwarp_resolve(cm->dev, (void *)&cm_id->m_local_addr,
				 (void *)&cm_id->m_remote_addr, &hop);
	if (err)
		return err;

	mutex_lock(&qp->mutex);
	ep = qedr_cm_begin_connect(qp, cm_id, param);
	err = PTR_ERR_OR_ZERO(ep);
	if (!err) {
		err = qedr_iwarp_connect(qp, &ep->local, &ep->remote, &hop, param,
					 qedr_ep_callback(cm, ep->id));
		if (err)
			unused = qedr_cm_undo(ep, QEDR_EP_ON_CALL_FAILED, &err);
	}
	mutex_unlock(&qp->mutex);

	if (unused)
		qedr_ep_free(unused);
	return err;
}

static int qedr_cm_connect(struct iw_cm_id *cm_id,
			   struct iw_cm_conn_param *param)
{
	struct qedr_dev *dev = to_qedr_dev(cm_id->device);
	struct qedr_qp *qp = qedr_iwarp_get_qp(dev, param->qpn);
	int err = -EINVAL;

	if (qp) {
		err = qedr_cm_connect_qp(qp, cm_id, param);
		qedr_qp_put(qp);
	}
	if (err)
		qedr_cm_count(dev->cm, CONNECT_ERROR);
	return err;
}

static struct qedr_ep *qedr_cm_begin_accept(struct qedr_qp *qp,
					    struct iw_cm_id *cm_id,
					    const struct iw_cm_conn_param *param)
{
	struct qedr_cm *cm = qedr_cm_of(qp);
	struct qedr_ep *ep;
	int err;

	guard(spinlock_bh)(&cm->lock);

	err = qedr_cm_check(qp, param);
	if (err)
		return ERR_PTR(err);
	ep = qedr_ep_of_request(cm, cm_id);
	if (!ep)
		return ERR_PTR(-ETIMEDOUT);

	qedr_ep_bind(ep, qp, cm_id);
	qedr_ep_post(ep, QEDR_EP_ON_ACCEPT, 0, NULL);
	return ep;
}

static int qedr_cm_accept_qp(struct qedr_qp *qp, struct iw_cm_id *cm_id,
			     const struct iw_cm_conn_param *param)
{
	struct qedr_ep *ep, *unused = NULL;
	bool tied;
	int err;

	mutex_lock(&qp->mutex);
	ep = qedr_cm_begin_accept(qp, cm_id, param);
	err = PTR_ERR_OR_ZERO(ep);
	if (!err) {
		err = qedr_iwarp_accept(qp, ep->request, param,
					qedr_ep_callback(ep->cm, ep->id).context,
					&tied);
		if (err)
			unused = qedr_cm_undo(ep, tied ? QEDR_EP_ON_CALL_STUCK :
							 QEDR_EP_ON_CALL_FAILED,
					      &err);
	}
	mutex_unlock(&qp->mutex);

	if (unused)
		qedr_ep_free(unused);
	return err;
}

static int qedr_cm_accept(struct iw_cm_id *cm_id,
			  struct iw_cm_conn_param *param)
{
	struct qedr_dev *dev = to_qedr_dev(cm_id->device);
	struct qedr_qp *qp = qedr_iwarp_get_qp(dev, param->qpn);
	struct qedr_cm *cm = dev->cm;
	struct qedr_ep *ep;
	int err = -EINVAL;

	if (qp) {
		err = qedr_cm_accept_qp(qp, cm_id, param);
		qedr_qp_put(qp);
	}
	if (!err)
		return 0;

	/* iw_cm passes on no reject after a failed accept. */
	spin_lock_bh(&cm->lock);
	ep = qedr_ep_of_request(cm, cm_id);
	if (ep)
		qedr_ep_post(ep, QEDR_EP_ON_CALL_FAILED, err, NULL);
	spin_unlock_bh(&cm->lock);
	qedr_cm_count(cm, ACCEPT_ERROR);
	return err;
}

/*
 * iw_cm follows each lookup with one iw_add_ref, and nothing keeps the QP alive
 * in between. So the lookup takes the reference, and the second step is empty.
 */
static struct ib_qp *qedr_cm_get_qp(struct ib_device *ibdev, int qpn)
{
	struct qedr_qp *qp = qedr_iwarp_get_qp(to_qedr_dev(ibdev), qpn);

	return qp ? &qp->ibqp : NULL;
}

static void qedr_cm_add_ref(struct ib_qp *ibqp)
{
}

static void qedr_cm_rem_ref(struct ib_qp *ibqp)
{
	qedr_qp_put(to_qedr_qp(ibqp));
}

static int qedr_cm_refuse_move(const struct qedr_qp *qp, enum ib_qp_state state)
{
	return qedr_refuse(qp->ibqp.device, -EINVAL, "QP %u cannot go from state %d to %d",
			   qp->ibqp.qp_num, qp->state, state);
}

/* With no connection, only the move to ERR means anything to firmware. */
static int qedr_cm_modify_idle(struct qedr_qp *qp, enum ib_qp_state state)
{
	int err;

	lockdep_assert_held(&qp->mutex);

	if (state != IB_QPS_ERR && (state > IB_QPS_RTS || qp->state == IB_QPS_ERR))
		return qedr_cm_refuse_move(qp, state);

	qedr_qp_set_state(qp, state);
	if (state != IB_QPS_ERR) {
		/* Firmware has the QP already, but sends need a connection. */
		qedr_wq_open(&qp->sq, QEDR_WQ_EARLY);
		qedr_wq_open(&qp->rq, QEDR_WQ_LIVE);
		return 0;
	}

	qedr_flush_begin(qp);
	err = qedr_iwarp_close(qp, false);
	/* On an SRQ and with no connection, firmware holds no request of the QP's. */
	if (qp->ibqp.srq && !READ_ONCE(qp->object->connected))
		qedr_flush_now(qp);
	else
		qedr_flush_after_grace(qp);
	return qedr_qp_is_kernel(qp) ? 0 : err;
}

static int qedr_cm_modify_connected(struct qedr_ep *ep, enum ib_qp_state state)
{
	struct qedr_qp *qp = ep->qp;

	guard(spinlock_bh)(&ep->cm->lock);
	qedr_ep_follow(ep);

	switch (state) {
	case IB_QPS_ERR:
		qedr_ep_post(ep, QEDR_EP_ON_QP_ABORT, 0, NULL);
		/* Firmware is told later if a handshake is under way. */
		qedr_qp_set_state(qp, IB_QPS_ERR);
		qedr_flush_begin(qp);
		return 0;
	case IB_QPS_SQD:
		if (ep->state < QEDR_EP_ESTABLISHED)
			return qedr_cm_refuse_move(qp, state);
		qedr_ep_post(ep, QEDR_EP_ON_QP_CLOSE, 0, NULL);
		return 0;
	case IB_QPS_RTS:
		/* The handshake does this by itself. */
		return qp->state <= IB_QPS_RTS ? 0 : qedr_cm_refuse_move(qp, state);
	default:
		return state == qp->state ? 0 : qedr_cm_refuse_move(qp, state);
	}
}

/* Moves a QP to any state but RESET. Called without qp->mutex. */
int qedr_cm_modify_qp(struct qedr_qp *qp, enum ib_qp_state state)
{
	int err;

	guard(mutex)(&qp->mutex);

	if (!qp->ep)
		return qedr_cm_modify_idle(qp, state);
	err = qedr_cm_modify_connected(qp->ep, state);
	qedr_ep_send(qp->ep);
	return err;
}

static bool qedr_cm_has_ended(struct qedr_cm *cm, u32 id)
{
	struct qedr_ep *ep;

	guard(spinlock_bh)(&cm->lock);
	ep = qedr_ep_find(cm, id);
	return !ep || ep->state >= QEDR_EP_ABANDONED;
}

/*
 * The time limits of the states bound this wait, but they are long. It is made
 * without the QP's mutex, which anyone's listing of resources needs too.
 */
static void qedr_cm_wait_closed(struct qedr_qp *qp)
{
	struct qedr_cm *cm = qedr_cm_of(qp);
	u32 id = qp->ep->id;

	mutex_unlock(&qp->mutex);
	wait_event(cm->wait, qedr_cm_has_ended(cm, id));
	mutex_lock(&qp->mutex);
}

/* Leaves the QP with no endpoint, or with one that is closed or abandoned. */
static void qedr_cm_end_connection(struct qedr_qp *qp)
{
	u32 ended = 0;

	lockdep_assert_held(&qp->mutex);

	/* During the wait, another thread may reset the QP and connect it again. */
	while (qp->ep && qp->ep->id != ended) {
		ended = qp->ep->id;
		qedr_cm_modify_connected(qp->ep, IB_QPS_ERR);
		qedr_ep_send(qp->ep);
		qedr_cm_wait_closed(qp);
	}
	if (qp->ep)
		qedr_ep_send(qp->ep);
}

/*
 * Ends the QP's connection, if any, ahead of a reset or destroy, and leaves
 * the QP unable to start another. Called without qp->mutex. If the close is
 * overdue, firmware's QP stays until it comes.
 */
void qedr_cm_release_qp(struct qedr_qp *qp)
{
	struct qedr_cm *cm = qedr_cm_of(qp);
	struct qedr_ep *ep;

	mutex_lock(&qp->mutex);
	qedr_cm_end_connection(qp);
	ep = qp->ep;
	if (ep) {
		qp->hw_errored = true;
		guard(spinlock_bh)(&cm->lock);
		qedr_ep_unbind(ep);
	}
	qedr_qp_set_state(qp, IB_QPS_ERR);
	mutex_unlock(&qp->mutex);

	if (ep)
		qedr_ep_free(ep);
}

/* Firmware may be gone: end every connection without waiting for it. */
void qedr_cm_abort(struct qedr_dev *dev)
{
	struct qedr_cm *cm = dev->cm;
	struct qedr_ep *ep;
	unsigned long id;

	lockdep_assert_held(&dev->restart.cm_sem);
	guard(spinlock_bh)(&cm->lock);

	xa_for_each(&cm->endpoints, id, ep)
		qedr_ep_post(ep, QEDR_EP_ON_DEVICE_LOST, -ENODEV, NULL);
	wake_up_all(&cm->wait);
}

static const struct ib_device_ops qedr_cm_ops = {
	.iw_accept = qedr_cm_accept,
	.iw_add_ref = qedr_cm_add_ref,
	.iw_connect = qedr_cm_connect,
	.iw_get_qp = qedr_cm_get_qp,
	.iw_rem_ref = qedr_cm_rem_ref,
};

/* Runs in qed's tasklet, which ignores the result. */
static int qedr_cm_handler(void *context, struct qed_iwarp_cm_event_params *report)
{
	u64 keys = (uintptr_t)context;
	u32 id = FIELD_GET(QEDR_CONTEXT_EP, keys);
	struct qedr_cm *cm;
	struct qedr_ep *ep;

	guard(rcu)();
	cm = xa_load(&qedr_managers, FIELD_GET(QEDR_CONTEXT_CM, keys));
	if (!cm)
		return 0;

	guard(spinlock_bh)(&cm->lock);
	ep = qedr_ep_find(cm, id);
	if (ep && ep->qp)
		qedr_ep_on_report(ep, report);
	else if (!id && report->event == QED_IWARP_EVENT_MPA_REQUEST)
		qedr_listen_on_request(cm, report);
	else if (!id && report->event == QED_IWARP_EVENT_PASSIVE_COMPLETE)
		qedr_listen_on_ended(cm, report->ep_context);
	else if (!qedr_ep_on_overdue(cm, id, report))
		atomic64_inc(&cm->dev->counters.stale_events);
	return 0;
}

/* Also installs the iw_* ops. */
int qedr_cm_init(struct qedr_dev *dev)
{
	struct qedr_cm *cm;
	int err = -ENOMEM;

	cm = kzalloc_obj(*cm);
	if (!cm)
		return -ENOMEM;
	cm->dev = dev;
	cm->handler = qedr_cm_handler;
	spin_lock_init(&cm->lock);
	init_waitqueue_head(&cm->wait);

	cm->wq = alloc_workqueue("qedr_cm", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!cm->wq)
		goto free_cm;

	qedr_listen_start(cm);
	qedr_ep_start(cm);
	err = xa_alloc_cyclic(&qedr_managers, &cm->key, cm, xa_limit_31b,
			      &qedr_next_manager, GFP_KERNEL);
	if (err < 0)
		goto destroy_wq;

	dev->cm = cm;
	strscpy(dev->ibdev.iw_ifname, dev->ndev->name);
	ib_set_device_ops(&dev->ibdev, &qedr_cm_ops);
	return 0;

destroy_wq:
	destroy_workqueue(cm->wq);
free_cm:
	kfree(cm);
	return err;
}

/*
 * Called before each attempt at qed's RDMA stop, once no QP is left. Rejects
 * every request that is open, and waits up to 5 s for firmware to finish.
 *
 * A peer whose TCP connection is older than the listener's end can still send
 * a request, and qed gives -EBUSY until that is answered. But a reject must
 * neither overlap nor follow the stop that succeeds. So once this has been
 * called, the manager calls qed only from within it, and a request waits for
 * the next call. Call it again only after a stop that left qed running.
 */
void qedr_cm_quiesce(struct qedr_dev *dev)
{
	if (!dev->cm)
		return;
	qedr_listen_drain(dev->cm);
	qedr_ep_release_overdue(dev->cm);
}

/* Called after the last attempt at the stop, whatever its outcome. Makes no call to qed. */
void qedr_cm_cleanup(struct qedr_dev *dev)
{
	struct qedr_cm *cm = dev->cm;

	if (!cm)
		return;

	/* From here on, qed's callbacks find nothing. */
	xa_erase(&qedr_managers, cm->key);
	synchronize_rcu();
	qedr_ep_stop(cm);
	destroy_workqueue(cm->wq);
	dev->cm = NULL;
	kfree(cm);
}
