/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the three files of the iWARP connection manager share. */
#ifndef QEDR_CM_EP_H
#define QEDR_CM_EP_H

#include <linux/kfifo.h>

#include "cm_state.h"
#include "iwarp.h"

/**
 * struct qedr_cm - a device's connection manager
 * @dev: the device
 * @key: names this manager in qed's callback contexts
 * @wq: runs the three works below, which never wait for a QP
 * @wait: woken by each transition and each finished reject
 * @quiesced: qedr_cm_quiesce() has been called
 * @lock: protects all below, each endpoint, and each QP's @ep and @state
 * @lost: firmware is still told to let go, but no longer waited for
 * @listeners: oldest first
 * @endpoints: by id
 * @next_id: ids are cyclic, so a stale one finds nothing
 * @timed: the endpoints whose state has a time limit
 * @deadline_work: ticks while there are any
 * @requests: the endpoints that wait for accept or reject, oldest first
 * @waiting: how many those are
 * @crowd_work: ticks while they hold most of qed's passive endpoints
 * @overdue: firmware's QPs whose connections outlived their endpoints
 * @refusals: qed's requests that we have yet to reject; needs no allocation
 * @refusal_work: rejects them
 * @rejecting: rejects that are queued or that firmware has not finished
 *
 * One lock is enough, since qed reports all connections from one tasklet.
 * Upcalls only queue work in iw_cm, so making them under it keeps their order.
 */
struct qedr_cm {
	struct qedr_dev *dev;
	u32 key;
	struct workqueue_struct *wq;
	wait_queue_head_t wait;
	bool quiesced;

	spinlock_t lock; /* see above */
	bool lost;
	struct list_head listeners;
	struct xarray endpoints;
	u32 next_id;
	struct list_head timed;
	struct delayed_work deadline_work;
	struct list_head requests;
	unsigned int waiting;
	struct delayed_work crowd_work;
	struct list_head overdue;
	DECLARE_KFIFO(refusals, void *, QEDR_IWARP_REQUESTS);
	struct delayed_work refusal_work;
	unsigned int rejecting;
};

/**
 * struct qedr_listener - a listening cm_id
 * @link: in the manager's list
 * @cm_id: referenced while it listens
 * @local: its address, which may be a wildcard
 * @vlan: the VLAN of that address, or 0
 * @hw: qed's listener
 * @waiting: how many of its requests are unanswered
 * @progress: in jiffies, when it last answered one or had none
 */
struct qedr_listener {
	struct list_head link;
	struct iw_cm_id *cm_id;
	union qedr_sockaddr local;
	u16 vlan;
	void *hw;
	unsigned int waiting;
	unsigned long progress;
};

/**
 * struct qedr_ep - one connection, or one attempt at it
 * @cm: the manager
 * @id: all that qed and iw_cm know of the endpoint
 * @state: its place in the table of cm_state.c
 * @qp: the QP, from connect or accept on
 * @cm_id: referenced for as long as it is owed an event
 * @listener: who heard the request, until it is answered or the listener goes
 * @request: qed's passive endpoint
 * @local: our address
 * @remote: the peer's
 * @ord: the outbound read depth that the initiator asked for; later, our own
 * @ird: the inbound one, likewise
 * @waiting: link in the manager's @requests
 * @deadline: in jiffies, while on the manager's list
 * @timed: link in that list
 * @to_send: %QEDR_EP_QP_CLOSE or %QEDR_EP_QP_ABORT, until firmware is told
 * @send_work: tells it, unless the consumer asked
 *
 * A request without a QP is freed as it closes. Any other endpoint belongs to
 * its QP, whose mutex keeps it alive, until the QP is reset or destroyed.
 */
struct qedr_ep {
	struct qedr_cm *cm;
	u32 id;
	enum qedr_ep_state state;
	struct qedr_qp *qp;
	struct iw_cm_id *cm_id;
	struct qedr_listener *listener;
	void *request;
	union qedr_sockaddr local;
	union qedr_sockaddr remote;
	u8 ord;
	u8 ird;
	struct list_head waiting;
	unsigned long deadline;
	struct list_head timed;
	unsigned int to_send;
	struct work_struct send_work;
};

#define qedr_cm_count(cm, outcome) \
	atomic64_inc(&(cm)->dev->counters.connections[QEDR_CONN_##outcome])

/* cm_ep.c */
int qedr_ep_start(struct qedr_cm *cm);
void qedr_ep_stop(struct qedr_cm *cm);
struct qedr_iwarp_callback qedr_ep_callback(struct qedr_cm *cm, u32 id);

struct qedr_ep *qedr_ep_create(struct qedr_cm *cm);
void qedr_ep_bind(struct qedr_ep *ep, struct qedr_qp *qp,
		  struct iw_cm_id *cm_id);
void qedr_ep_unbind(struct qedr_ep *ep);
void qedr_ep_release_overdue(struct qedr_cm *cm);
void qedr_ep_free(struct qedr_ep *ep);

void qedr_ep_post(struct qedr_ep *ep, enum qedr_ep_event event, int status,
		  const struct qed_iwarp_cm_event_params *report);
void qedr_ep_send(struct qedr_ep *ep);

/* cm_listen.c */
int qedr_listen_create(struct iw_cm_id *cm_id, int backlog, u16 vlan);
int qedr_listen_destroy(struct iw_cm_id *cm_id);
void qedr_listen_on_request(struct qedr_cm *cm,
			    const struct qed_iwarp_cm_event_params *report);
void qedr_listen_forget(struct qedr_ep *ep, enum qedr_ep_event event);
void qedr_listen_on_ended(struct qedr_cm *cm, void *request);
void qedr_listen_refuse(struct qedr_cm *cm, void *request);
int qedr_listen_reject(struct iw_cm_id *cm_id, const void *data, u8 length);
void qedr_listen_start(struct qedr_cm *cm);
void qedr_listen_drain(struct qedr_cm *cm);

/* The endpoint of a passive cm_id, unless its request has been answered */
static inline struct qedr_ep *qedr_ep_of_request(struct qedr_cm *cm,
						 struct iw_cm_id *cm_id)
{
	struct qedr_ep *ep;

	lockdep_assert_held(&cm->lock);
	ep = xa_load(&cm->endpoints, (uintptr_t)cm_id->provider_data);
	return ep && ep->state == QEDR_EP_REQUESTED ? ep : NULL;
}

#endif
