/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the driver itself counts. stats.c gives the numbers their names. */
#ifndef QEDR_COUNTERS_H
#define QEDR_COUNTERS_H

#include <linux/atomic.h>
#include <rdma/ib_verbs.h>

/* How iWARP connections, and attempts at them, have ended */
enum qedr_conn_outcome {
	QEDR_CONN_CONNECTED,
	QEDR_CONN_CONNECT_REFUSED,
	QEDR_CONN_CONNECT_TIMEOUT,
	QEDR_CONN_CONNECT_ERROR,
	QEDR_CONN_ACCEPTED,
	QEDR_CONN_ACCEPT_ERROR,
	QEDR_CONN_REJECTED,		/* by the consumer */
	QEDR_CONN_REQUEST_REFUSED,	/* by the driver */
	QEDR_CONN_CLOSED,
	QEDR_CONN_RESET,
	QEDR_CONN_ABANDONED,		/* firmware never reported */
	QEDR_CONN_OUTCOMES
};

struct qedr_counters {
	atomic64_t commands;
	atomic64_t command_failures;
	atomic64_t command_timeouts;
	atomic64_t command_usecs;
	atomic64_t command_max_usecs;
	atomic64_t held_back_bytes;

	/* Reports from firmware that matched no live object or request */
	atomic64_t stale_cqes;
	atomic64_t stale_notifications;
	atomic64_t stale_events;

	atomic64_t path_mtu_clamps;
	atomic64_t srqs_beyond_safe;

	atomic64_t srq_empty;
	atomic64_t events[IB_EVENT_WQ_FATAL + 1];

	/* Kernel QPs only: user space polls its own completions */
	atomic64_t send_errors[IB_WC_GENERAL_ERR + 1];
	atomic64_t recv_errors[IB_WC_GENERAL_ERR + 1];
	atomic64_t software_flushes;

	atomic64_t connections[QEDR_CONN_OUTCOMES];
};

#endif
