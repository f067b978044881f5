/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef QEDR_CM_STATE_H
#define QEDR_CM_STATE_H

#include <linux/bits.h>
#include <linux/types.h>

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
 * @QEDR_EP_QP_READY: the QP is now in RTS
 * @QEDR_EP_QP_CLOSE: tell firmware to close the stream in good order
 * @QEDR_EP_QP_ABORT: tell firmware to move the QP to error
 * @QEDR_EP_QP_DOWN: the QP is now in ERR and can be flushed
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

#endif /* QEDR_CM_STATE_H */
