// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * iWARP endpoints. Whatever happens to one becomes an event for
 * qedr_ep_post(), which looks it up in iw_state.c and does what that says.
 */
#include <net/ipv6.h>

#include "cmd.h"
#include "iwarp.h"
#include "trace.h"
#include "verbs.h"
#include "wq.h"

static void qedr_ep_qp_work(struct work_struct *work)
{
	struct qedr_ep *ep = container_of(work, struct qedr_ep, qp_work);

	guard(mutex)(&ep->qp->mutex);
	qedr_ep_send(ep);
}

struct qedr_ep *qedr_ep_create(struct qedr_cm *cm)
{
	struct qedr_ep *ep;

	lockdep_assert_held(&cm->lock);

	ep = kzalloc_obj(*ep, GFP_ATOMIC);
	if (!ep)
		return NULL;
	ep->cm = cm;
	INIT_LIST_HEAD(&ep->timed);
	INIT_WORK(&ep->qp_work, qedr_ep_qp_work);

	if (xa_alloc_cyclic(&cm->endpoints, &ep->id, ep, xa_limit_31b,
			    &cm->next_id, GFP_ATOMIC) < 0) {
		kfree(ep);
		return NULL;
	}
	return ep;
}

void qedr_ep_bind(struct qedr_ep *ep, struct qedr_qp *qp,
		  struct iw_cm_id *cm_id)
{
	lockdep_assert_held(&qp->mutex);
	lockdep_assert_held(&ep->cm->lock);

	cm_id->add_ref(cm_id);
	ep->cm_id = cm_id;
	ep->qp = qp;
	WRITE_ONCE(qp->ep, ep);

	if (ep->remote.any.sa_family == AF_INET) {
		ipv6_addr_set_v4mapped(ep->remote.v4.sin_addr.s_addr,
				       (struct in6_addr *)&qp->peer);
		qp->peer_port = ntohs(ep->remote.v4.sin_port);
	} else {
		memcpy(&qp->peer, &ep->remote.v6.sin6_addr, sizeof(qp->peer));
		qp->peer_port = ntohs(ep->remote.v6.sin6_port);
	}
}

/*
 * Takes an endpoint that is owed nothing from its QP, for qedr_ep_free(). If qed
 * has yet to report on it, its id leads to firmware's QP from now on.
 */
void qedr_ep_unbind(struct qedr_ep *ep)
{
	struct qedr_cm *cm = ep->cm;

	lockdep_assert_held(&ep->qp->mutex);
	lockdep_assert_held(&cm->lock);

	qedr_ep_follow(ep);
	xa_erase(&cm->endpoints, ep->id);
	if (ep->state != QEDR_EP_CLOSED) {
		struct qedr_object *object = qedr_object_connection_get(ep->qp->object);

		object->id = ep->id;
		list_add_tail(&object->link, &cm->overdue);
	}
	ep->to_send = 0;
	WRITE_ONCE(ep->qp->ep, NULL);
}

static void qedr_ep_end_overdue(struct qedr_cm *cm, struct qedr_object *object, bool closed)
{
	lockdep_assert_held(&cm->lock);

	list_del(&object->link);
	qedr_object_connection_put(object, closed);
}

/* Returns false unless this was qed's last word on an overdue connection. */
bool qedr_ep_on_overdue(struct qedr_cm *cm, u32 id,
			const struct qed_iwarp_cm_event_params *report)
{
	bool handshake = report->event == QED_IWARP_EVENT_ACTIVE_COMPLETE ||
			 report->event == QED_IWARP_EVENT_PASSIVE_COMPLETE;
	struct qedr_object *object;

	lockdep_assert_held(&cm->lock);
	if (handshake ? !report->status : report->event != QED_IWARP_EVENT_CLOSE)
		return false;

	list_for_each_entry(object, &cm->overdue, link) {
		if (object->id == id) {
			qedr_ep_end_overdue(cm, object, true);
			return true;
		}
	}
	return false;
}

/* Leaves it to qed to wait for the overdue connections, as it destroys their QPs. */
void qedr_ep_release_overdue(struct qedr_cm *cm)
{
	struct qedr_object *object, *next;

	guard(spinlock_bh)(&cm->lock);
	list_for_each_entry_safe(object, next, &cm->overdue, link)
		qedr_ep_end_overdue(cm, object, false);
}

/* Called without the QP's mutex, which the work may be waiting for. */
void qedr_ep_free(struct qedr_ep *ep)
{
	cancel_work_sync(&ep->qp_work);
	kfree(ep);
}

/* Takes the QP through the states that its connection has reached. */
void qedr_ep_follow(struct qedr_ep *ep)
{
	struct qedr_qp *qp = ep->qp;

	lockdep_assert_held(&qp->mutex);
	lockdep_assert_held(&ep->cm->lock);

	if (ep->to_follow & QEDR_EP_QP_READY) {
		qp->attr.max_rd_atomic = ep->ord;
		qp->attr.max_dest_rd_atomic = ep->ird;
		qedr_qp_set_state(qp, IB_QPS_RTS);
	}
	if (ep->to_follow & QEDR_EP_QP_CLOSE)
		qedr_qp_set_state(qp, IB_QPS_SQD);
	if (ep->to_follow & (QEDR_EP_QP_ABORT | QEDR_EP_QP_DOWN))
		qedr_qp_set_state(qp, IB_QPS_ERR);
	ep->to_follow = 0;
}

/* Follows, and gives firmware the close or abort that the table asked for, if any. */
void qedr_ep_send(struct qedr_ep *ep)
{
	unsigned int todo;

	spin_lock_bh(&ep->cm->lock);
	qedr_ep_follow(ep);
	todo = ep->to_send;
	ep->to_send = 0;
	spin_unlock_bh(&ep->cm->lock);

	/* If this fails, the state's time limit ends the connection. */
	if (todo)
		qedr_iwarp_close(ep->qp, todo == QEDR_EP_QP_CLOSE);
}

/* The queues change at once. The state and firmware wait for the QP's mutex. */
static void qedr_ep_drive_qp(struct qedr_ep *ep, enum qedr_ep_event event,
			     unsigned int actions)
{
	unsigned int to_send = actions & (QEDR_EP_QP_CLOSE | QEDR_EP_QP_ABORT);
	unsigned int to_follow = to_send | (actions & (QEDR_EP_QP_READY | QEDR_EP_QP_DOWN));
	struct qedr_qp *qp = ep->qp;

	if (actions & QEDR_EP_QP_READY) {
		qedr_wq_open(&qp->sq, QEDR_WQ_LIVE);
		qedr_wq_open(&qp->rq, QEDR_WQ_LIVE);
	}
	if (actions & QEDR_EP_QP_ABORT)
		qedr_flush_begin(qp);
	if (actions & QEDR_EP_QP_DOWN)
		qedr_flush_after_grace(qp);

	ep->to_follow |= to_follow;
	ep->to_send |= to_send;
	/* The consumer holds the QP's mutex, and calls qedr_ep_send() itself. */
	if (to_follow && event != QEDR_EP_ON_QP_CLOSE && event != QEDR_EP_ON_QP_ABORT)
		queue_work(ep->cm->dev->wq, &ep->qp_work);
}

static void qedr_ep_add_handshake(const struct qedr_ep *ep,
				  struct iw_cm_event *event,
				  const struct qed_iwarp_cm_info *info)
{
	/*
	 * A request has the peer's depths, and the end of a handshake our own.
	 * siw and irdma report them so, and SMB Direct counts on it.
	 */
	if (!event->status) {
		event->ord = ep->ord;
		event->ird = ep->ird;
	}

	/*
	 * Unless the peer sent a request or reply, qed leaves our own data
	 * here, or a length that has wrapped below zero.
	 */
	if (event->event == IW_CM_EVENT_ESTABLISHED ||
	    (event->status && event->status != -ECONNREFUSED) ||
	    info->private_data_len > QEDR_IWARP_MPA_DATA)
		return;
	event->private_data = (void *)info->private_data;
	event->private_data_len = min_t(u16, info->private_data_len, U8_MAX);
}

/* The only place where iw_cm is told anything. */
static int qedr_ep_upcall(struct qedr_ep *ep, enum iw_cm_event_type type,
			  int status,
			  const struct qed_iwarp_cm_event_params *report)
{
	struct iw_cm_id *cm_id = ep->cm_id ?: ep->listener->cm_id;
	struct iw_cm_event event = {
		.event = type,
		.status = status,
		.provider_data = (void *)(uintptr_t)ep->id,
	};

	memcpy(&event.local_addr, &ep->local, sizeof(ep->local));
	memcpy(&event.remote_addr, &ep->remote, sizeof(ep->remote));
	if (report)
		qedr_ep_add_handshake(ep, &event, report->cm_info);
	return cm_id->event_handler(cm_id, &event);
}

/*
 * A request can overflow the backlog, and private data needs memory. For all
 * else iw_cm has set room aside.
 */
static int qedr_ep_notify(struct qedr_ep *ep, unsigned int actions, int status,
			  const struct qed_iwarp_cm_event_params *report)
{
	if (actions & QEDR_EP_UP_REQUEST)
		return qedr_ep_upcall(ep, IW_CM_EVENT_CONNECT_REQUEST, 0, report);
	if (actions & QEDR_EP_UP_REPLY)
		return qedr_ep_upcall(ep, IW_CM_EVENT_CONNECT_REPLY, status, report);

	if (actions & QEDR_EP_UP_ESTABLISHED)
		qedr_ep_upcall(ep, IW_CM_EVENT_ESTABLISHED, status, report);
	if (actions & QEDR_EP_UP_DISCONNECT)
		qedr_ep_upcall(ep, IW_CM_EVENT_DISCONNECT, status, NULL);
	if (actions & QEDR_EP_UP_CLOSE)
		qedr_ep_upcall(ep, IW_CM_EVENT_CLOSE, status, NULL);
	return 0;
}

/* Outcomes are counted as the consumer is told of them. */
static void qedr_ep_count(struct qedr_cm *cm, unsigned int actions, int status)
{
	if (actions & QEDR_EP_UP_REPLY) {
		if (!status)
			qedr_cm_count(cm, CONNECTED);
		else if (status == -ECONNREFUSED || status == -ECONNRESET)
			qedr_cm_count(cm, CONNECT_REFUSED);
		else if (status == -ETIMEDOUT)
			qedr_cm_count(cm, CONNECT_TIMEOUT);
		else
			qedr_cm_count(cm, CONNECT_ERROR);
	} else if (actions & QEDR_EP_UP_ESTABLISHED) {
		if (status)
			qedr_cm_count(cm, ACCEPT_ERROR);
		else
			qedr_cm_count(cm, ACCEPTED);
	} else if (actions & QEDR_EP_UP_CLOSE) {
		if (status)
			qedr_cm_count(cm, RESET);
		else
			qedr_cm_count(cm, CLOSED);
	}
}

static void qedr_ep_enter(struct qedr_ep *ep, enum qedr_ep_state state)
{
	unsigned int limit = qedr_ep_time_limit(state);
	struct qedr_cm *cm = ep->cm;

	if (state == ep->state)
		return;
	ep->state = state;

	if (!limit) {
		list_del_init(&ep->timed);
		return;
	}
	ep->deadline = jiffies + limit * HZ;
	if (list_empty(&ep->timed))
		list_add_tail(&ep->timed, &cm->timed);
	queue_delayed_work(cm->wq, &cm->deadline_work, HZ);
}

/* The request waits no longer, because of @event. */
static void qedr_ep_stop_waiting(struct qedr_ep *ep, enum qedr_ep_event event)
{
	struct qedr_listener *listener = ep->listener;

	lockdep_assert_held(&ep->cm->lock);

	list_del(&ep->waiting);
	ep->cm->waiting--;
	if (!listener)
		return;
	ep->listener = NULL;
	listener->waiting--;
	if (event == QEDR_EP_ON_ACCEPT || event == QEDR_EP_ON_REJECT)
		listener->progress = jiffies;
}

/* Rejects a request soon. Needs no memory, as it is the answer to having none. */
void qedr_ep_refuse(struct qedr_cm *cm, void *request)
{
	lockdep_assert_held(&cm->lock);

	qedr_cm_count(cm, REQUEST_REFUSED);
	if (!kfifo_put(&cm->refusals, request))
		return;
	cm->rejecting++;
	queue_delayed_work(cm->wq, &cm->refusal_work, 0);
}

static int qedr_ep_apply(struct qedr_ep *ep, enum qedr_ep_event event,
			 int status,
			 const struct qed_iwarp_cm_event_params *report)
{
	struct qedr_ep_step step = qedr_ep_step(ep->state, event);
	struct qedr_cm *cm = ep->cm;
	int err;

	trace_qedr_endpoint(ep, event, step.next, status);
	if (ep->state == QEDR_EP_REQUESTED && step.next != ep->state)
		qedr_ep_stop_waiting(ep, event);
	qedr_ep_enter(ep, step.next);

	/* Without the RTR the handshake cannot end, so stop waiting for it. */
	if (step.actions & QEDR_EP_SEND_RTR &&
	    qedr_iwarp_send_rtr(cm->dev, report->ep_context))
		ep->deadline = jiffies;
	if (step.actions & QEDR_EP_REFUSE)
		qedr_ep_refuse(cm, ep->request);
	if (ep->qp)
		qedr_ep_drive_qp(ep, event, step.actions);

	err = qedr_ep_notify(ep, step.actions, status, report);
	if (!err)
		qedr_ep_count(cm, step.actions, status);
	return err;
}

/**
 * qedr_ep_post() - make an event happen to an endpoint
 * @ep: the endpoint; freed if this closes it and it has no QP
 * @event: the event
 * @status: 0, or the errno that an upcall should carry
 * @report: qed's account, for the events of a handshake; else NULL
 */
void qedr_ep_post(struct qedr_ep *ep, enum qedr_ep_event event, int status,
		  const struct qed_iwarp_cm_event_params *report)
{
	struct qedr_cm *cm = ep->cm;
	int err;

	lockdep_assert_held(&cm->lock);

	err = qedr_ep_apply(ep, event, status, report);
	if (err)
		qedr_ep_apply(ep, QEDR_EP_ON_UNDELIVERED, status ?: err, NULL);

	if (ep->state >= QEDR_EP_ABANDONED && ep->cm_id) {
		ep->cm_id->rem_ref(ep->cm_id);
		ep->cm_id = NULL;
	}
	if (ep->state == QEDR_EP_CLOSED && !ep->qp) {
		xa_erase(&cm->endpoints, ep->id);
		kfree(ep);
	}
	wake_up_all(&cm->wait);
}

/* A user can break connections at will, and learns of it through events. */
static void qedr_ep_log(const struct qedr_ep *ep, const char *reason)
{
	struct qedr_qp *qp = ep->qp;

	if (qedr_qp_is_kernel(qp))
		ibdev_warn_ratelimited(qp->ibqp.device, "QP %u, peer [%pI6c]:%u: %s\n",
				       qp->ibqp.qp_num, &qp->peer, qp->peer_port,
				       reason);
	else
		ibdev_dbg(qp->ibqp.device, "QP %u, peer [%pI6c]:%u: %s\n",
			  qp->ibqp.qp_num, &qp->peer, qp->peer_port, reason);
}

static void qedr_ep_deadline_work(struct work_struct *work)
{
	struct qedr_cm *cm = container_of(to_delayed_work(work), struct qedr_cm,
					  deadline_work);
	struct qedr_ep *ep, *next;

	guard(spinlock_bh)(&cm->lock);
	list_for_each_entry_safe(ep, next, &cm->timed, timed) {
		if (time_is_after_jiffies(ep->deadline))
			continue;
		if (qedr_ep_step(ep->state, QEDR_EP_ON_DEADLINE).next ==
		    QEDR_EP_ABANDONED) {
			qedr_cm_count(cm, ABANDONED);
			qedr_ep_log(ep, "no word from firmware, giving up");
		}
		qedr_ep_post(ep, QEDR_EP_ON_DEADLINE, -ETIMEDOUT, NULL);
	}
	if (!list_empty(&cm->timed))
		queue_delayed_work(cm->wq, &cm->deadline_work, HZ);
}

static const struct {
	enum ib_event_type type;
	const char *reason;
} qedr_ep_exceptions[] = {
	[QED_IWARP_EVENT_IRQ_FULL] = {
		IB_EVENT_QP_REQ_ERR, "the peer has too many reads outstanding" },
	[QED_IWARP_EVENT_RQ_EMPTY] = {
		IB_EVENT_QP_FATAL, "a send arrived with no receive posted" },
	[QED_IWARP_EVENT_LLP_TIMEOUT] = {
		IB_EVENT_QP_FATAL, "TCP timed out" },
	[QED_IWARP_EVENT_REMOTE_PROTECTION_ERROR] = {
		IB_EVENT_QP_ACCESS_ERR, "remote protection error" },
	[QED_IWARP_EVENT_CQ_OVERFLOW] = {
		IB_EVENT_QP_FATAL, "its CQ overflowed" },
	[QED_IWARP_EVENT_QP_CATASTROPHIC] = {
		IB_EVENT_QP_FATAL, "local catastrophic error" },
	[QED_IWARP_EVENT_LOCAL_ACCESS_ERROR] = {
		IB_EVENT_QP_ACCESS_ERR, "local access error" },
	[QED_IWARP_EVENT_REMOTE_OPERATION_ERROR] = {
		IB_EVENT_QP_REQ_ERR, "remote operation error" },
	[QED_IWARP_EVENT_TERMINATE_RECEIVED] = {
		IB_EVENT_QP_FATAL, "the peer sent Terminate" },
};

static void qedr_ep_on_exception(struct qedr_ep *ep, unsigned int code)
{
	struct qedr_dev *dev = ep->cm->dev;

	if (code >= ARRAY_SIZE(qedr_ep_exceptions) ||
	    !qedr_ep_exceptions[code].reason) {
		atomic64_inc(&dev->counters.stale_events);
		return;
	}
	qedr_ep_log(ep, qedr_ep_exceptions[code].reason);
	qedr_ep_post(ep, QEDR_EP_ON_EXCEPTION, -ECONNABORTED, NULL);
	qedr_event_raise_qp(ep->qp, qedr_ep_exceptions[code].type);
}

static void qedr_ep_on_success(struct qedr_ep *ep,
			       const struct qed_iwarp_cm_event_params *report)
{
	const struct qed_iwarp_cm_info *info = report->cm_info;

	/* qed agrees the depths for an accept, but not for a connect. */
	if (report->event == QED_IWARP_EVENT_PASSIVE_COMPLETE) {
		ep->ord = info->ord;
		ep->ird = info->ird;
	} else {
		qedr_quirk_limit_depths(info, &ep->ord, &ep->ird);
	}
	qedr_ep_post(ep, QEDR_EP_ON_SUCCESS, 0, report);
}

void qedr_ep_on_report(struct qedr_ep *ep,
		       const struct qed_iwarp_cm_event_params *report)
{
	switch (report->event) {
	case QED_IWARP_EVENT_ACTIVE_MPA_REPLY:
		qedr_ep_post(ep, QEDR_EP_ON_REPLY, 0, report);
		break;
	case QED_IWARP_EVENT_ACTIVE_COMPLETE:
	case QED_IWARP_EVENT_PASSIVE_COMPLETE:
		if (!report->status)
			qedr_ep_on_success(ep, report);
		else if (report->status == -EBUSY) /* qed's word for it */
			qedr_ep_post(ep, QEDR_EP_ON_FAILURE, -ETIMEDOUT, report);
		else
			qedr_ep_post(ep, QEDR_EP_ON_FAILURE, report->status, report);
		break;
	case QED_IWARP_EVENT_DISCONNECT:
		qedr_ep_post(ep, report->status ? QEDR_EP_ON_RESET : QEDR_EP_ON_FIN,
			     report->status, NULL);
		break;
	case QED_IWARP_EVENT_CLOSE:
		/* However well it closed, a handshake that ends so has failed. */
		qedr_ep_post(ep, QEDR_EP_ON_CLOSED,
			     ep->state < QEDR_EP_ESTABLISHED ? -ECONNRESET :
							       report->status,
			     NULL);
		/* With its stream gone, the QP can take nothing more from an SRQ. */
		if (ep->qp->ibqp.srq)
			qedr_event_raise_qp(ep->qp, IB_EVENT_QP_LAST_WQE_REACHED);
		break;
	default:
		/* qed leaves the status of these uninitialised. */
		qedr_ep_on_exception(ep, report->event);
	}
}

void qedr_ep_start(struct qedr_cm *cm)
{
	xa_init_flags(&cm->endpoints, XA_FLAGS_ALLOC1);
	INIT_LIST_HEAD(&cm->timed);
	INIT_LIST_HEAD(&cm->overdue);
	INIT_DELAYED_WORK(&cm->deadline_work, qedr_ep_deadline_work);
}

/* No endpoint is left. */
void qedr_ep_stop(struct qedr_cm *cm)
{
	cancel_delayed_work_sync(&cm->deadline_work);
	xa_destroy(&cm->endpoints);
}
