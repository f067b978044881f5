// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The life of an iWARP endpoint, as one table.
 *
 *   NEW --> CONNECTING ---------------+--> ESTABLISHED --> CLOSING --> CLOSED
 *    |                                |         |             ^
 *    +----> REQUESTED --> ACCEPTING --+         +-> TERMINATING
 *
 * The table keeps iw_cm's rules, most of which iw_cm enforces with BUG():
 *
 *  - A connect that returned 0 gets one CONNECT_REPLY, and an accept that
 *    returned 0 gets one ESTABLISHED. A call that failed gets nothing.
 *  - A good CONNECT_REPLY and any ESTABLISHED are followed by at most one
 *    DISCONNECT and then one CLOSE. ESTABLISHED and CLOSE together are
 *    therefore the only way to report that an accepted handshake failed.
 *
 * It also keeps qed's: every request is answered, and a QP is left alone
 * while firmware shakes hands for it, because qed loses track of a QP that
 * enters the error state then. The exception is a request that a failed accept
 * has tied to a QP. A reject would put qed's endpoint back in its pool, and
 * destroying the QP would then free it there.
 */

#include <kunit/visibility.h>
#include <linux/export.h>

#include "iwarp.h"

const char * const qedr_ep_state_names[QEDR_EP_NR_STATES] = {
	"new", "connecting", "connect_cancelled", "requested", "accepting",
	"accept_cancelled", "established", "terminating", "closing",
	"abandoned", "closed",
};
EXPORT_SYMBOL_IF_KUNIT(qedr_ep_state_names);

const char * const qedr_ep_event_names[QEDR_EP_NR_EVENTS] = {
	"connect", "accept", "reject", "qp_close", "qp_abort", "request",
	"reply", "success", "failure", "fin", "reset", "exception", "closed",
	"call_failed", "call_stuck", "undelivered", "deadline", "device_lost",
};
EXPORT_SYMBOL_IF_KUNIT(qedr_ep_event_names);

#define QEDR_EP_CONNECT_FAILED	(QEDR_EP_QP_DOWN | QEDR_EP_UP_REPLY)
#define QEDR_EP_ACCEPT_FAILED	(QEDR_EP_QP_DOWN | QEDR_EP_UP_ESTABLISHED | \
				 QEDR_EP_UP_CLOSE)
#define QEDR_EP_ENDED		(QEDR_EP_QP_DOWN | QEDR_EP_UP_CLOSE)

#define ON(event, state, todo) \
	[QEDR_EP_ON_##event] = { .next = QEDR_EP_##state, .actions = (todo) }

static const struct qedr_ep_step
qedr_ep_table[QEDR_EP_NR_STATES][QEDR_EP_NR_EVENTS] = {
	[QEDR_EP_NEW] = {
		ON(CONNECT,	CONNECTING,	0),
		ON(REQUEST,	REQUESTED,	QEDR_EP_UP_REQUEST),
	},
	[QEDR_EP_CONNECTING] = {
		ON(REPLY,	CONNECTING,	QEDR_EP_SEND_RTR),
		ON(SUCCESS,	ESTABLISHED,	QEDR_EP_QP_READY | QEDR_EP_UP_REPLY),
		ON(QP_ABORT,	CONNECT_CANCELLED, 0),
		ON(FIN,		CONNECT_CANCELLED, 0),
		ON(RESET,	CONNECT_CANCELLED, 0),
		ON(EXCEPTION,	CONNECT_CANCELLED, 0),
		ON(FAILURE,	CLOSED,		QEDR_EP_QP_ABORT | QEDR_EP_CONNECT_FAILED),
		ON(CLOSED,	CLOSED,		QEDR_EP_CONNECT_FAILED),
		ON(CALL_FAILED,	CLOSED,		0),
		ON(DEADLINE,	ABANDONED,	QEDR_EP_QP_ABORT | QEDR_EP_CONNECT_FAILED),
		ON(DEVICE_LOST,	ABANDONED,	QEDR_EP_QP_ABORT | QEDR_EP_CONNECT_FAILED),
	},
	[QEDR_EP_CONNECT_CANCELLED] = {
		ON(REPLY,	CONNECT_CANCELLED, QEDR_EP_SEND_RTR),
		ON(SUCCESS,	CLOSING,	QEDR_EP_QP_ABORT | QEDR_EP_UP_REPLY),
		ON(FAILURE,	CLOSED,		QEDR_EP_QP_ABORT | QEDR_EP_CONNECT_FAILED),
		ON(CLOSED,	CLOSED,		QEDR_EP_CONNECT_FAILED),
		ON(CALL_FAILED,	CLOSED,		QEDR_EP_QP_ABORT | QEDR_EP_QP_DOWN),
		ON(DEADLINE,	ABANDONED,	QEDR_EP_QP_ABORT | QEDR_EP_CONNECT_FAILED),
		ON(DEVICE_LOST,	ABANDONED,	QEDR_EP_QP_ABORT | QEDR_EP_CONNECT_FAILED),
	},
	[QEDR_EP_REQUESTED] = {
		ON(ACCEPT,	ACCEPTING,	0),
		ON(REJECT,	CLOSED,		0),
		ON(FAILURE,	CLOSED,		0),
		ON(CALL_FAILED,	CLOSED,		QEDR_EP_REFUSE),
		ON(UNDELIVERED,	CLOSED,		QEDR_EP_REFUSE),
		ON(DEADLINE,	CLOSED,		QEDR_EP_REFUSE),
		ON(DEVICE_LOST,	CLOSED,		QEDR_EP_REFUSE),
	},
	[QEDR_EP_ACCEPTING] = {
		ON(SUCCESS,	ESTABLISHED,	QEDR_EP_QP_READY | QEDR_EP_UP_ESTABLISHED),
		ON(QP_ABORT,	ACCEPT_CANCELLED, 0),
		ON(FIN,		ACCEPT_CANCELLED, 0),
		ON(RESET,	ACCEPT_CANCELLED, 0),
		ON(EXCEPTION,	ACCEPT_CANCELLED, 0),
		ON(FAILURE,	CLOSED,		QEDR_EP_QP_ABORT | QEDR_EP_ACCEPT_FAILED),
		ON(CLOSED,	CLOSED,		QEDR_EP_ACCEPT_FAILED),
		ON(CALL_FAILED,	CLOSED,		QEDR_EP_REFUSE),
		ON(CALL_STUCK,	ABANDONED,	QEDR_EP_QP_DOWN),
		ON(DEADLINE,	ABANDONED,	QEDR_EP_QP_ABORT | QEDR_EP_ACCEPT_FAILED),
		ON(DEVICE_LOST,	ABANDONED,	QEDR_EP_QP_ABORT | QEDR_EP_ACCEPT_FAILED),
	},
	[QEDR_EP_ACCEPT_CANCELLED] = {
		ON(SUCCESS,	CLOSING,	QEDR_EP_QP_ABORT | QEDR_EP_UP_ESTABLISHED),
		ON(FAILURE,	CLOSED,		QEDR_EP_QP_ABORT | QEDR_EP_ACCEPT_FAILED),
		ON(CLOSED,	CLOSED,		QEDR_EP_ACCEPT_FAILED),
		ON(CALL_FAILED,	CLOSED,		QEDR_EP_REFUSE | QEDR_EP_QP_ABORT |
						QEDR_EP_QP_DOWN),
		ON(CALL_STUCK,	ABANDONED,	QEDR_EP_QP_DOWN),
		ON(DEADLINE,	ABANDONED,	QEDR_EP_QP_ABORT | QEDR_EP_ACCEPT_FAILED),
		ON(DEVICE_LOST,	ABANDONED,	QEDR_EP_QP_ABORT | QEDR_EP_ACCEPT_FAILED),
	},
	[QEDR_EP_ESTABLISHED] = {
		ON(QP_CLOSE,	CLOSING,	QEDR_EP_QP_CLOSE),
		ON(QP_ABORT,	CLOSING,	QEDR_EP_QP_ABORT),
		ON(FIN,		CLOSING,	QEDR_EP_QP_CLOSE | QEDR_EP_UP_DISCONNECT),
		ON(RESET,	CLOSING,	QEDR_EP_QP_ABORT | QEDR_EP_UP_DISCONNECT),
		ON(EXCEPTION,	TERMINATING,	0),
		ON(CLOSED,	CLOSED,		QEDR_EP_ENDED),
		/* The good reply was lost: send a bad one, and so no CLOSE. */
		ON(UNDELIVERED,	ABANDONED,	QEDR_EP_QP_ABORT | QEDR_EP_CONNECT_FAILED),
		ON(DEVICE_LOST,	ABANDONED,	QEDR_EP_QP_ABORT | QEDR_EP_ENDED),
	},
	[QEDR_EP_TERMINATING] = {
		ON(QP_CLOSE,	CLOSING,	QEDR_EP_QP_ABORT),
		ON(QP_ABORT,	CLOSING,	QEDR_EP_QP_ABORT),
		ON(FIN,		CLOSING,	QEDR_EP_QP_CLOSE | QEDR_EP_UP_DISCONNECT),
		ON(RESET,	CLOSING,	QEDR_EP_QP_ABORT | QEDR_EP_UP_DISCONNECT),
		ON(DEADLINE,	CLOSING,	QEDR_EP_QP_ABORT | QEDR_EP_UP_DISCONNECT),
		ON(CLOSED,	CLOSED,		QEDR_EP_ENDED),
		ON(DEVICE_LOST,	ABANDONED,	QEDR_EP_QP_ABORT | QEDR_EP_ENDED),
	},
	[QEDR_EP_CLOSING] = {
		ON(QP_ABORT,	CLOSING,	QEDR_EP_QP_ABORT),
		ON(RESET,	CLOSING,	QEDR_EP_QP_ABORT),
		ON(CLOSED,	CLOSED,		QEDR_EP_ENDED),
		ON(UNDELIVERED,	ABANDONED,	QEDR_EP_CONNECT_FAILED),
		ON(DEADLINE,	ABANDONED,	QEDR_EP_QP_ABORT | QEDR_EP_ENDED),
		ON(DEVICE_LOST,	ABANDONED,	QEDR_EP_QP_ABORT | QEDR_EP_ENDED),
	},
	[QEDR_EP_ABANDONED] = {
		ON(FAILURE,	CLOSED,		QEDR_EP_QP_DOWN),
		ON(CLOSED,	CLOSED,		QEDR_EP_QP_DOWN),
		ON(DEVICE_LOST,	ABANDONED,	QEDR_EP_QP_DOWN),
	},
	[QEDR_EP_CLOSED] = {
		/* A refusal was lost for its private data: repeat it without. */
		ON(UNDELIVERED,	CLOSED,		QEDR_EP_UP_REPLY),
	},
};

/**
 * qedr_ep_step() - look up a transition
 * @state: the endpoint's state
 * @event: what happened
 *
 * Return: the transition. An event that means nothing in @state, such as a
 * late or repeated one, keeps the state and has no actions.
 */
struct qedr_ep_step qedr_ep_step(enum qedr_ep_state state,
				 enum qedr_ep_event event)
{
	struct qedr_ep_step step = qedr_ep_table[state][event];

	if (step.next == QEDR_EP_NEW)
		step.next = state;
	return step;
}
EXPORT_SYMBOL_IF_KUNIT(qedr_ep_step);

/**
 * qedr_ep_time_limit() - how long an endpoint may stay in a state
 * @state: the state
 *
 * Return: the seconds until %QEDR_EP_ON_DEADLINE, or 0 for no limit.
 */
unsigned int qedr_ep_time_limit(enum qedr_ep_state state)
{
	switch (state) {
	case QEDR_EP_CONNECTING:
	case QEDR_EP_CONNECT_CANCELLED:
	case QEDR_EP_ACCEPTING:
	case QEDR_EP_ACCEPT_CANCELLED:
		/* Firmware's own TCP and MPA timers should expire first. */
		return 90;
	case QEDR_EP_REQUESTED:
		/* iw_cm drops a request silently when it is out of memory. */
		return 60;
	case QEDR_EP_TERMINATING:
		/* An abort any sooner could cut off the Terminate message. */
		return 1;
	case QEDR_EP_CLOSING:
		/*
		 * Firmware has been known to spend 45 s on an unreachable peer.
		 * It may use the QP's buffers meanwhile, and qed passes on no
		 * abort once a graceful close has begun.
		 */
		return 60;
	default:
		return 0;
	}
}
EXPORT_SYMBOL_IF_KUNIT(qedr_ep_time_limit);
