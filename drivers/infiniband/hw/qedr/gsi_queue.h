/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* QP1's state, shared by its control path (gsi.c) and its queues. */
#ifndef QEDR_GSI_QUEUE_H
#define QEDR_GSI_QUEUE_H

#include "gsi.h"

/* The largest RDMA MTU that an Ethernet frame of standard size can carry */
#define QEDR_GSI_MAX_PAYLOAD	1024

enum qedr_gsi_mode {
	QEDR_GSI_CLOSED,	/* posts are refused, callbacks ignored */
	QEDR_GSI_LIVE,		/* posts go to qed */
	QEDR_GSI_STOPPING,	/* posts wait: firmware may still use earlier ones */
	QEDR_GSI_FLUSHING,	/* posts are flushed at once */
};

/**
 * struct qedr_gsi_queue - QP1's send or receive queue
 * @gsi: the owner
 * @cq: where completions go
 * @source: how @cq collects them
 * @requests: every request that the queue can hold; each is on one list
 * @free: not in use
 * @posted: accepted and not yet complete
 * @done: complete and not yet polled
 */
struct qedr_gsi_queue {
	struct qedr_gsi *gsi;
	struct qedr_cq *cq;
	struct qedr_soft_source source;
	struct qedr_gsi_request *requests;
	struct list_head free;
	struct list_head posted;
	struct list_head done;
};

/**
 * struct qedr_gsi - QP1, and the LL2 connection behind it
 * @dev: the device
 * @mutex: protects all up to @lock; nests inside dev->qed_sem
 * @qp: QP1, while it exists
 * @cap: its sizes
 * @signal_all: every send completes
 * @headers: one slot of packet headers for each send request
 * @mac: the address in the port's filter, or zero
 * @handle: qed's name for the connection
 * @connected: @handle is valid
 * @stuck: firmware failed to stop a connection, which qed therefore keeps
 * @aborted: no new connection may start
 * @ll2_seen: firmware's counters when they were last added to @counters
 * @lock: protects all below; nests inside a CQ's lock and outside qed's
 * @mode: what happens to a post; changes under both locks
 * @qkey: the QP's Q_Key
 * @psn: sequence number of the next packet
 * @sq: the send queue
 * @rq: the receive queue
 * @counters: totals since the device started
 */
struct qedr_gsi {
	struct qedr_dev *dev;

	struct mutex mutex; /* see above */
	struct qedr_qp *qp;
	struct ib_qp_cap cap;
	bool signal_all;
	struct qedr_mem headers;
	u8 mac[ETH_ALEN] __aligned(2);
	u8 handle;
	bool connected;
	bool stuck;
	bool aborted;
	struct qed_ll2_stats ll2_seen;

	spinlock_t lock; /* see above */
	enum qedr_gsi_mode mode;
	u32 qkey;
	u32 psn;
	struct qedr_gsi_queue sq;
	struct qedr_gsi_queue rq;
	struct qedr_gsi_counters counters;
};

int qedr_gsi_queues_alloc(struct qedr_gsi *gsi, struct qedr_cq *send_cq,
			  struct qedr_cq *recv_cq);
void qedr_gsi_queues_free(struct qedr_gsi *gsi);
void qedr_gsi_queues_set_mode(struct qedr_gsi *gsi, enum qedr_gsi_mode mode);
struct qed_ll2_cbs qedr_gsi_queues_callbacks(struct qedr_gsi *gsi);

#endif
