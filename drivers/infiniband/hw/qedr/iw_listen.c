// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * iWARP listeners and rejects.
 *
 * qed gets a passive endpoint back only through an accept or a reject, so a
 * request that nobody answers is lost for good. We reject those ourselves.
 * All listeners share the endpoints, and with none left qed drops every SYN.
 */

#include <net/ipv6.h>

#include "iwarp.h"

/*
 * iw_cm silently drops the requests that it has queued for a closing listener,
 * but its consumer may still accept those that it has seen. We cannot tell the
 * two apart, so both get this long.
 */
#define QEDR_ORPHAN_TIMEOUT	(3 * HZ)
#define QEDR_REJECT_RETRY	(HZ / 10)
#define QEDR_DRAIN_TIMEOUT	(5 * HZ)
#define QEDR_LOST_DRAIN_TIMEOUT	(HZ / 5)

/*
 * A listener that has answered nothing for this long may not keep the last
 * quarter of the endpoints. With the tick, that is within TCP's first time-out.
 */
#define QEDR_STALL_TIME		(HZ * 3 / 4)
#define QEDR_CROWD		(QEDR_IWARP_REQUESTS * 3 / 4)
#define QEDR_CROWD_TICK		(HZ / 10)

enum qedr_match {
	QEDR_MATCH_NONE,
	QEDR_MATCH_DUAL_STACK,
	QEDR_MATCH_WILDCARD,
	QEDR_MATCH_EXACT,
};

static enum qedr_match qedr_listen_match(const struct qedr_listener *listener,
					 const union qedr_sockaddr *to, u16 vlan)
{
	const union qedr_sockaddr *own = &listener->local;
	bool any = own->any.sa_family == AF_INET ? !own->v4.sin_addr.s_addr :
						   ipv6_addr_any(&own->v6.sin6_addr);

	if (own->v4.sin_port != to->v4.sin_port)
		return QEDR_MATCH_NONE;

	if (own->any.sa_family != to->any.sa_family)
		return any && own->any.sa_family == AF_INET6 &&
		       !listener->cm_id->afonly ? QEDR_MATCH_DUAL_STACK :
						  QEDR_MATCH_NONE;
	if (any)
		return QEDR_MATCH_WILDCARD;
	/* A port and its VLANs have the same link-local address. */
	if (listener->vlan != vlan)
		return QEDR_MATCH_NONE;
	if (own->any.sa_family == AF_INET ?
	    own->v4.sin_addr.s_addr == to->v4.sin_addr.s_addr :
	    ipv6_addr_equal(&own->v6.sin6_addr, &to->v6.sin6_addr))
		return QEDR_MATCH_EXACT;
	return QEDR_MATCH_NONE;
}

/*
 * qed chose a listener when the SYN came. That one may be gone by now, and
 * qed's wildcards ignore the IP version, so we choose again.
 */
static struct qedr_listener *
qedr_listen_find(struct qedr_cm *cm, const union qedr_sockaddr *to, u16 vlan)
{
	enum qedr_match match, best = QEDR_MATCH_NONE;
	struct qedr_listener *listener, *found = NULL;

	list_for_each_entry(listener, &cm->listeners, link) {
		match = qedr_listen_match(listener, to, vlan);
		if (match > best) {
			best = match;
			found = listener;
		}
	}
	return found;
}

void qedr_listen_on_request(struct qedr_cm *cm,
			    const struct qed_iwarp_cm_event_params *report)
{
	const struct qed_iwarp_cm_info *info = report->cm_info;
	union qedr_sockaddr local, remote;
	struct qedr_listener *listener;
	struct qedr_ep *ep;

	lockdep_assert_held(&cm->lock);

	qedr_iwarp_addresses(info, &local, &remote);
	listener = qedr_listen_find(cm, &local, info->vlan);
	ep = listener && !qedr_is_aborted(cm->dev) ? qedr_ep_create(cm) : NULL;
	if (!ep) {
		qedr_ep_refuse(cm, report->ep_context);
		return;
	}

	ep->listener = listener;
	ep->request = report->ep_context;
	ep->local = local;
	ep->remote = remote;
	qedr_iwarp_set_scope(cm->dev, info->vlan, &ep->local);
	qedr_iwarp_set_scope(cm->dev, info->vlan, &ep->remote);
	ep->ord = info->ord;
	ep->ird = info->ird;

	list_add_tail(&ep->waiting, &cm->requests);
	if (!listener->waiting++)
		listener->progress = jiffies;
	if (++cm->waiting > QEDR_CROWD)
		queue_delayed_work(cm->wq, &cm->crowd_work, QEDR_CROWD_TICK);
	qedr_ep_post(ep, QEDR_EP_ON_REQUEST, 0, report);
}

/* The newest request that is an orphan, or the chief holder's if it has stalled */
static struct qedr_ep *qedr_listen_find_surplus(struct qedr_cm *cm)
{
	struct qedr_listener *listener, *chief = NULL;
	struct qedr_ep *ep;

	lockdep_assert_held(&cm->lock);

	list_for_each_entry(listener, &cm->listeners, link)
		if (!chief || listener->waiting > chief->waiting)
			chief = listener;
	/* Alone, it is in nobody's way. */
	if (list_is_singular(&cm->listeners) ||
	    (chief && time_is_after_jiffies(chief->progress + QEDR_STALL_TIME)))
		chief = NULL;

	list_for_each_entry_reverse(ep, &cm->requests, waiting)
		if (!ep->listener || ep->listener == chief)
			return ep;
	return NULL;
}

static void qedr_listen_crowd_work(struct work_struct *work)
{
	struct qedr_cm *cm = container_of(to_delayed_work(work), struct qedr_cm,
					  crowd_work);
	struct qedr_ep *ep;

	guard(spinlock_bh)(&cm->lock);
	while (cm->waiting > QEDR_CROWD) {
		ep = qedr_listen_find_surplus(cm);
		if (!ep) {
			queue_delayed_work(cm->wq, &cm->crowd_work, QEDR_CROWD_TICK);
			break;
		}
		qedr_ep_post(ep, QEDR_EP_ON_DEADLINE, -ETIMEDOUT, NULL);
	}
}

int qedr_listen_create(struct iw_cm_id *cm_id, int backlog, u16 vlan)
{
	struct qedr_cm *cm = to_qedr_dev(cm_id->device)->cm;
	struct qedr_listener *listener;
	int err;

	lockdep_assert_held(&cm->dev->restart.cm_sem);

	listener = kzalloc_obj(*listener, GFP_KERNEL_ACCOUNT);
	if (!listener)
		return -ENOMEM;
	listener->cm_id = cm_id;
	memcpy(&listener->local, &cm_id->m_local_addr, sizeof(listener->local));
	listener->vlan = vlan;

	err = qedr_iwarp_listen(cm->dev, &listener->local, listener->vlan,
				backlog, qedr_ep_callback(cm, 0), &listener->hw);
	if (err) {
		kfree(listener);
		return err;
	}

	cm_id->add_ref(cm_id);
	cm_id->provider_data = listener;
	spin_lock_bh(&cm->lock);
	list_add_tail(&listener->link, &cm->listeners);
	spin_unlock_bh(&cm->lock);
	return 0;
}

int qedr_listen_destroy(struct iw_cm_id *cm_id)
{
	struct qedr_cm *cm = to_qedr_dev(cm_id->device)->cm;
	struct qedr_listener *listener = cm_id->provider_data;
	struct qedr_ep *ep;

	lockdep_assert_held(&cm->dev->restart.cm_sem);

	spin_lock_bh(&cm->lock);
	list_del(&listener->link);
	list_for_each_entry(ep, &cm->requests, waiting) {
		if (ep->listener != listener)
			continue;
		ep->listener = NULL;
		ep->deadline = jiffies + QEDR_ORPHAN_TIMEOUT;
	}
	spin_unlock_bh(&cm->lock);

	qedr_iwarp_unlisten(cm->dev, listener->hw);
	cm_id->rem_ref(cm_id);
	kfree(listener);
	return 0;
}

/*
 * qed has taken back a request that was not accepted, and will use it for
 * another peer. That is usually the end of a reject, but firmware has also been
 * known to end a handshake unasked. An answer must then not follow.
 */
void qedr_listen_on_ended(struct qedr_cm *cm, void *request)
{
	unsigned int queued = kfifo_len(&cm->refusals);
	struct qedr_ep *ep;
	void *other;

	lockdep_assert_held(&cm->lock);

	list_for_each_entry(ep, &cm->requests, waiting) {
		if (ep->request == request) {
			qedr_ep_post(ep, QEDR_EP_ON_FAILURE, -ECONNRESET, NULL);
			return;
		}
	}

	while (queued-- && kfifo_get(&cm->refusals, &other))
		if (other != request)
			kfifo_put(&cm->refusals, other);
	if (cm->rejecting)
		cm->rejecting--;
	wake_up_all(&cm->wait);
}

/* Sends a reject that @rejecting already counts, or leaves it for a retry. */
static bool qedr_listen_send_reject(struct qedr_cm *cm, void *request,
				    const void *data, u8 length)
{
	int err = qedr_iwarp_reject(cm->dev, request, data, length,
				    qedr_ep_callback(cm, 0).context);

	/* After any other error firmware may have it, and must not get two. */
	if (err != -ENOMEM && err != -EIO)
		return true;

	guard(spinlock_bh)(&cm->lock);
	kfifo_put(&cm->refusals, request);
	if (!qedr_is_dead(cm->dev))
		queue_delayed_work(cm->wq, &cm->refusal_work, QEDR_REJECT_RETRY);
	return false;
}

static void qedr_listen_send_refusals(struct qedr_cm *cm)
{
	void *request;
	bool found;

	do {
		spin_lock_bh(&cm->lock);
		found = kfifo_get(&cm->refusals, &request);
		spin_unlock_bh(&cm->lock);
	} while (found && qedr_listen_send_reject(cm, request, NULL, 0));
}

static void qedr_listen_refusal_work(struct work_struct *work)
{
	qedr_listen_send_refusals(container_of(to_delayed_work(work),
					       struct qedr_cm, refusal_work));
}

int qedr_listen_reject(struct iw_cm_id *cm_id, const void *data, u8 length)
{
	struct qedr_cm *cm = to_qedr_dev(cm_id->device)->cm;
	struct qedr_ep *ep;
	void *request;

	lockdep_assert_held(&cm->dev->restart.cm_sem);

	spin_lock_bh(&cm->lock);
	ep = qedr_ep_of_request(cm, cm_id);
	if (!ep) {
		/* It has been refused already, which is what the caller wants. */
		spin_unlock_bh(&cm->lock);
		return 0;
	}
	request = ep->request;
	cm->rejecting++;
	qedr_cm_count(cm, REJECTED);
	qedr_ep_post(ep, QEDR_EP_ON_REJECT, 0, NULL);
	spin_unlock_bh(&cm->lock);

	qedr_listen_send_reject(cm, request, data, length);
	return 0;
}

void qedr_listen_start(struct qedr_cm *cm)
{
	INIT_LIST_HEAD(&cm->listeners);
	INIT_LIST_HEAD(&cm->requests);
	INIT_DELAYED_WORK(&cm->crowd_work, qedr_listen_crowd_work);
	INIT_KFIFO(cm->refusals);
	INIT_DELAYED_WORK(&cm->refusal_work, qedr_listen_refusal_work);
}

static bool qedr_listen_is_drained(struct qedr_cm *cm)
{
	guard(spinlock_bh)(&cm->lock);
	return !cm->rejecting;
}

/*
 * qed cannot stop while it has a request open. All listeners and QPs are gone,
 * so the endpoints that remain are requests that iw_cm dropped.
 */
void qedr_listen_drain(struct qedr_cm *cm)
{
	unsigned long deadline = jiffies;
	struct qedr_ep *ep, *next;

	cancel_delayed_work_sync(&cm->crowd_work);
	disable_delayed_work_sync(&cm->refusal_work);

	spin_lock_bh(&cm->lock);
	deadline += qedr_is_aborted(cm->dev) ? QEDR_LOST_DRAIN_TIMEOUT : QEDR_DRAIN_TIMEOUT;
	list_for_each_entry_safe(ep, next, &cm->requests, waiting)
		qedr_ep_post(ep, QEDR_EP_ON_DEADLINE, -ENODEV, NULL);
	spin_unlock_bh(&cm->lock);

	do {
		qedr_listen_send_refusals(cm);
	} while (!wait_event_timeout(cm->wait, qedr_listen_is_drained(cm), QEDR_REJECT_RETRY) &&
		 time_before(jiffies, deadline));
}
