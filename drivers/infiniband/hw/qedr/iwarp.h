/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the files of the iWARP connection manager share. */
#ifndef QEDR_IWARP_H
#define QEDR_IWARP_H

#include <linux/in.h>
#include <linux/in6.h>
#include <linux/kfifo.h>
#include <rdma/iw_cm.h>

#include "qedr.h"

/* qed's buffer; MPA v2 takes four bytes of it for IRD and ORD. */
#define QEDR_IWARP_MPA_DATA	512
#define QEDR_IWARP_PRIVATE_DATA	(QEDR_IWARP_MPA_DATA - 4)

/* qed has this many passive endpoints, so no more requests can be open. */
#define QEDR_IWARP_REQUESTS	256

/* The port is in the same place for both families. */
union qedr_sockaddr {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* What firmware, which has no routes and no ARP, needs to reach a peer */
struct qedr_next_hop {
	u8 mac[ETH_ALEN] __aligned(2);
	u16 vlan;
	unsigned int mtu;
};

/* Where qed reports on a connection */
struct qedr_iwarp_callback {
	iwarp_event_handler handler;
	void *context;
};

/**
 * enum qedr_ep_state - where one iWARP connection is in its life
 * @QEDR_EP_NEW: just allocated; no transition leads here
 * @QEDR_EP_CONNECTING: firmware is making the active handshake
 * @QEDR_EP_CONNECT_CANCELLED: likewise, and the QP goes to error afterwards
 * @QEDR_EP_REQUESTED: a peer's request waits for accept or reject
 * @QEDR_EP_ACCEPTING: firmware is finishing the passive handshake
 * @QEDR_EP_ACCEPT_CANCELLED: likewise, and the QP goes to error afterwards
 * @QEDR_EP_ESTABLISHED: data flows
 * @QEDR_EP_TERMINATING: firmware found an error and may be sending Terminate
 * @QEDR_EP_CLOSING: firmware was told to close or abort
 * @QEDR_EP_ABANDONED: iw_cm has had its last event, but qed has not let go
 * @QEDR_EP_CLOSED: nobody is owed anything
 * @QEDR_EP_NR_STATES: number of states
 */
enum qedr_ep_state {
	QEDR_EP_NEW,
	QEDR_EP_CONNECTING,
	QEDR_EP_CONNECT_CANCELLED,
	QEDR_EP_REQUESTED,
	QEDR_EP_ACCEPTING,
	QEDR_EP_ACCEPT_CANCELLED,
	QEDR_EP_ESTABLISHED,
	QEDR_EP_TERMINATING,
	QEDR_EP_CLOSING,
	QEDR_EP_ABANDONED,
	QEDR_EP_CLOSED,
	QEDR_EP_NR_STATES
};

/**
 * enum qedr_ep_event - what can happen to an endpoint
 * @QEDR_EP_ON_CONNECT: the consumer connects
 * @QEDR_EP_ON_ACCEPT: the consumer accepts
 * @QEDR_EP_ON_REJECT: the consumer rejects
 * @QEDR_EP_ON_QP_CLOSE: the consumer moves the QP to SQD
 * @QEDR_EP_ON_QP_ABORT: the consumer moves the QP to ERR or destroys it
 * @QEDR_EP_ON_REQUEST: a peer's MPA request arrived
 * @QEDR_EP_ON_REPLY: a peer's MPA reply arrived
 * @QEDR_EP_ON_SUCCESS: the handshake succeeded
 * @QEDR_EP_ON_FAILURE: the handshake failed; qed's last event
 * @QEDR_EP_ON_FIN: the peer closed its half of the stream
 * @QEDR_EP_ON_RESET: the peer reset the stream
 * @QEDR_EP_ON_EXCEPTION: a protocol, access or transport error
 * @QEDR_EP_ON_CLOSED: the stream is gone; qed's last event
 * @QEDR_EP_ON_CALL_FAILED: a connect or accept failed and left nothing in qed
 * @QEDR_EP_ON_CALL_STUCK: an accept failed after qed tied the QP to it
 * @QEDR_EP_ON_UNDELIVERED: iw_cm had no room for the last upcall
 * @QEDR_EP_ON_DEADLINE: the state has lasted for qedr_ep_time_limit()
 * @QEDR_EP_ON_DEVICE_LOST: the device has failed, and firmware may be gone
 * @QEDR_EP_NR_EVENTS: number of events
 */
enum qedr_ep_event {
	QEDR_EP_ON_CONNECT,
	QEDR_EP_ON_ACCEPT,
	QEDR_EP_ON_REJECT,
	QEDR_EP_ON_QP_CLOSE,
	QEDR_EP_ON_QP_ABORT,
	QEDR_EP_ON_REQUEST,
	QEDR_EP_ON_REPLY,
	QEDR_EP_ON_SUCCESS,
	QEDR_EP_ON_FAILURE,
	QEDR_EP_ON_FIN,
	QEDR_EP_ON_RESET,
	QEDR_EP_ON_EXCEPTION,
	QEDR_EP_ON_CLOSED,
	QEDR_EP_ON_CALL_FAILED,
	QEDR_EP_ON_CALL_STUCK,
	QEDR_EP_ON_UNDELIVERED,
	QEDR_EP_ON_DEADLINE,
	QEDR_EP_ON_DEVICE_LOST,
	QEDR_EP_NR_EVENTS
};

/**
 * enum qedr_ep_action - what a transition does, in this order
 * @QEDR_EP_SEND_RTR: send the ready-to-receive message
 * @QEDR_EP_REFUSE: reject the request on the consumer's behalf
 * @QEDR_EP_QP_READY: the QP goes to RTS
 * @QEDR_EP_QP_CLOSE: tell firmware to close the stream in good order
 * @QEDR_EP_QP_ABORT: tell firmware to move the QP to error
 * @QEDR_EP_QP_DOWN: the QP goes to ERR, and can be flushed
 * @QEDR_EP_UP_REQUEST: give the listener IW_CM_EVENT_CONNECT_REQUEST
 * @QEDR_EP_UP_REPLY: give iw_cm IW_CM_EVENT_CONNECT_REPLY
 * @QEDR_EP_UP_ESTABLISHED: give iw_cm IW_CM_EVENT_ESTABLISHED
 * @QEDR_EP_UP_DISCONNECT: give iw_cm IW_CM_EVENT_DISCONNECT
 * @QEDR_EP_UP_CLOSE: give iw_cm IW_CM_EVENT_CLOSE
 */
enum qedr_ep_action {
	QEDR_EP_SEND_RTR	= BIT(0),
	QEDR_EP_REFUSE		= BIT(1),
	QEDR_EP_QP_READY	= BIT(2),
	QEDR_EP_QP_CLOSE	= BIT(3),
	QEDR_EP_QP_ABORT	= BIT(4),
	QEDR_EP_QP_DOWN		= BIT(5),
	QEDR_EP_UP_REQUEST	= BIT(6),
	QEDR_EP_UP_REPLY	= BIT(7),
	QEDR_EP_UP_ESTABLISHED	= BIT(8),
	QEDR_EP_UP_DISCONNECT	= BIT(9),
	QEDR_EP_UP_CLOSE	= BIT(10),
};

/**
 * struct qedr_ep_step - one transition
 * @next: the &enum qedr_ep_state to enter
 * @actions: a set of &enum qedr_ep_action
 */
struct qedr_ep_step {
	u16 next;
	u16 actions;
};

extern const char * const qedr_ep_state_names[QEDR_EP_NR_STATES];
extern const char * const qedr_ep_event_names[QEDR_EP_NR_EVENTS];

struct qedr_ep_step qedr_ep_step(enum qedr_ep_state state,
				 enum qedr_ep_event event);
unsigned int qedr_ep_time_limit(enum qedr_ep_state state);

/**
 * struct qedr_cm - a device's connection manager
 * @dev: the device
 * @handler: where qed reports
 * @key: names this manager in qed's callback contexts
 * @wq: runs the three works below, which never wait for a QP
 * @wait: woken by each transition and each finished reject
 * @lock: protects all below, each endpoint, and each QP's @ep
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
	iwarp_event_handler handler;
	u32 key;
	struct workqueue_struct *wq;
	wait_queue_head_t wait;

	spinlock_t lock; /* for all below */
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
 * @state: its place in the table of iw_state.c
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
 * @to_follow: the %QEDR_EP_QP_* actions that the QP's state has yet to follow
 * @to_send: %QEDR_EP_QP_CLOSE or %QEDR_EP_QP_ABORT, until firmware is told
 * @qp_work: does both under the QP's mutex, unless the consumer asked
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
	unsigned int to_follow;
	unsigned int to_send;
	struct work_struct qp_work;
};

#define qedr_cm_count(cm, outcome) \
	atomic64_inc(&(cm)->dev->counters.connections[QEDR_CONN_##outcome])

/*
 * qed can call back after a listener, an endpoint or even the manager has
 * gone, so its context is no pointer but two keys. Endpoint 0 stands for the
 * manager itself, which gets requests and the ends of those not accepted.
 */
#define QEDR_CONTEXT_CM	GENMASK_ULL(63, 32)
#define QEDR_CONTEXT_EP	GENMASK_ULL(31, 0)

static inline struct qedr_iwarp_callback qedr_ep_callback(struct qedr_cm *cm, u32 id)
{
	u64 keys = FIELD_PREP(QEDR_CONTEXT_CM, cm->key) |
		   FIELD_PREP(QEDR_CONTEXT_EP, id);

	return (struct qedr_iwarp_callback) {
		.handler = cm->handler,
		.context = (void *)(uintptr_t)keys,
	};
}

static inline struct qedr_ep *qedr_ep_find(struct qedr_cm *cm, u32 id)
{
	lockdep_assert_held(&cm->lock);
	return xa_load(&cm->endpoints, id);
}

/* The endpoint of a passive cm_id, unless its request has been answered */
static inline struct qedr_ep *qedr_ep_of_request(struct qedr_cm *cm,
						 struct iw_cm_id *cm_id)
{
	struct qedr_ep *ep = qedr_ep_find(cm, (uintptr_t)cm_id->provider_data);

	return ep && ep->state == QEDR_EP_REQUESTED ? ep : NULL;
}

/* iw_restart.c */
void qedr_restart_init(struct qedr_dev *dev);
int qedr_restart(struct qedr_dev *dev);

/* iw_cm.c */
int qedr_cm_init(struct qedr_dev *dev);
void qedr_cm_quiesce(struct qedr_dev *dev);
void qedr_cm_cleanup(struct qedr_dev *dev);
void qedr_cm_abort(struct qedr_dev *dev);
int qedr_cm_modify_qp(struct qedr_qp *qp, enum ib_qp_state state);
void qedr_cm_release_qp(struct qedr_qp *qp);

/* iw_listen.c */
int qedr_listen_create(struct iw_cm_id *cm_id, int backlog, u16 vlan);
int qedr_listen_destroy(struct iw_cm_id *cm_id);
void qedr_listen_on_request(struct qedr_cm *cm,
			    const struct qed_iwarp_cm_event_params *report);
void qedr_listen_on_ended(struct qedr_cm *cm, void *request);
int qedr_listen_reject(struct iw_cm_id *cm_id, const void *data, u8 length);
void qedr_listen_start(struct qedr_cm *cm);
void qedr_listen_drain(struct qedr_cm *cm);

/* iw_ep.c */
void qedr_ep_start(struct qedr_cm *cm);
void qedr_ep_stop(struct qedr_cm *cm);
struct qedr_ep *qedr_ep_create(struct qedr_cm *cm);
void qedr_ep_bind(struct qedr_ep *ep, struct qedr_qp *qp,
		  struct iw_cm_id *cm_id);
void qedr_ep_unbind(struct qedr_ep *ep);
void qedr_ep_release_overdue(struct qedr_cm *cm);
void qedr_ep_free(struct qedr_ep *ep);

void qedr_ep_post(struct qedr_ep *ep, enum qedr_ep_event event, int status,
		  const struct qed_iwarp_cm_event_params *report);
void qedr_ep_follow(struct qedr_ep *ep);
void qedr_ep_send(struct qedr_ep *ep);
void qedr_ep_refuse(struct qedr_cm *cm, void *request);
void qedr_ep_on_report(struct qedr_ep *ep,
		       const struct qed_iwarp_cm_event_params *report);
bool qedr_ep_on_overdue(struct qedr_cm *cm, u32 id,
			const struct qed_iwarp_cm_event_params *report);

/* iw_offload.c */
void qedr_iwarp_addresses(const struct qed_iwarp_cm_info *info,
			  union qedr_sockaddr *local,
			  union qedr_sockaddr *remote);
void qedr_iwarp_set_scope(struct qedr_dev *dev, u16 vlan,
			  union qedr_sockaddr *addr);
u16 qedr_iwarp_vlan(struct qedr_dev *dev, const union qedr_sockaddr *local);
int qedr_iwarp_resolve(struct qedr_dev *dev, const union qedr_sockaddr *local,
		       const union qedr_sockaddr *remote,
		       struct qedr_next_hop *hop);

int qedr_iwarp_listen(struct qedr_dev *dev, const union qedr_sockaddr *local,
		      u16 vlan, int backlog, struct qedr_iwarp_callback callback,
		      void **listener);
void qedr_iwarp_unlisten(struct qedr_dev *dev, void *listener);

int qedr_iwarp_connect(struct qedr_qp *qp, const union qedr_sockaddr *local,
		       const union qedr_sockaddr *remote,
		       const struct qedr_next_hop *hop,
		       const struct iw_cm_conn_param *param,
		       struct qedr_iwarp_callback callback);
int qedr_iwarp_accept(struct qedr_qp *qp, void *request,
		      const struct iw_cm_conn_param *param, void *context,
		      bool *tied);
int qedr_iwarp_reject(struct qedr_dev *dev, void *request, const void *data,
		      u8 length, void *context);
int qedr_iwarp_send_rtr(struct qedr_dev *dev, void *connection);
int qedr_iwarp_close(struct qedr_qp *qp, bool graceful);

#endif
