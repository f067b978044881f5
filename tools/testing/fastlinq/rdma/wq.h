/* SPDX-License-Identifier: GPL-2.0 */
/* Send and receive queues, from doorbell to completion. A transport embeds them in its QP. */
#ifndef FASTLINQ_WQ_H
#define FASTLINQ_WQ_H

#include "core/chain.h"
#include "core/engine.h"
#include "core/unkind.h"
#include "rdma/mr.h"

#define WQ_ELEMENT_SIZE	16

struct sg_list {
	unsigned int count;
	u64 length;
	struct sg_entry {
		u64 va;
		u32 length;
		u32 key;
	} entries[RDMA_MAX_SGE_PER_SQ_WQE];
};

/* From the QP's ramrod. */
struct wq_params {
	u16 icid;
	u16 dpi;
	u16 pd;
	bool privileged;
	u32 cq_cid;
	u64 cqe_handle;
	u64 async_handle;
	struct work *rung;	/* scheduled when a doorbell brings work; may be NULL */

	bool signal_all;	/* SQ */
	bool edpm_mode;		/* SQ, RoCE */
	bool xrc_initiator;	/* SQ, RoCE */
	bool loopback;		/* SQ, RoCE: both GIDs are the same */
	bool uses_srq;		/* RQ */
	u16 srq_id;
	bool xrc;		/* RQ: each message names its SRQ, and there is no CQ */
};

struct wq {
	struct wq_params params;
	struct mr_user user;	/* user.a is NULL while the queue is closed */
	struct cq *cq;
	struct chain ring;	/* no pages until wq_set_ring() */
	u16 posted, fetched, finished;	/* free-running counts of WQEs */
	bool flushing;
	struct hold slow_flush;
};

struct rdma_sq {
	struct wq wq;
	u8 last_size;		/* in elements */
	u16 reported;		/* the count in the last CQE */
	bool report_owed;	/* an aggregated CQE is waiting for @report */
	struct work report;
};

struct wqe {
	enum rdma_sq_req_type type;
	/* If not RDMA_CQE_REQ_STS_OK, fail the WQE with this once it is the oldest. */
	u8 status;
	bool signalled, solicited, read_fence, is_inline;
	bool read_invalidate;	/* of the first SGE's key, after a read */
	u32 length;
	u32 immediate;		/* or the key to invalidate, remote or local */
	u32 xrc_srq;
	u64 remote_va;
	u32 rkey;
	u64 compare, swap_add;
	struct sg_list sg;
	union {
		u8 data[ROCE_REQ_MAX_INLINE_DATA_SIZE];
		struct mr_mapping mapping;
	};
};

struct rdma_rq {
	struct wq wq;
	struct srq *srq;
	/* The receive that a message is filling. */
	bool holding;
	struct rqe {
		struct sg_list sg;
		struct mr_user user;
		struct srq *srq;
		u64 wr_id;
		bool malformed;
	} held;
};

struct arrival {
	u8 status;		/* RDMA_CQE_RESP_STS_ */
	bool solicited, with_immediate, with_invalidate, is_write;
	u32 length;
	u32 immediate;		/* or the invalidated key */
};

/*
 * An open queue takes its doorbells itself and holds on to its CQ and SRQ.
 * Opening fails, after a violation, for a CID in use or an unknown CQ or SRQ.
 * Closing a zeroed or closed queue does nothing, and none touches the guest.
 */
bool sq_open(struct rdma_sq *sq, struct adapter *a, const struct wq_params *params);
bool rq_open(struct rdma_rq *rq, struct adapter *a, const struct wq_params *params);
void sq_close(struct rdma_sq *sq);
void rq_close(struct rdma_rq *rq);
/* Doorbells and flushes work without a ring. With no @pages, it stays empty. */
bool wq_set_ring(struct wq *wq, u64 pbl, u32 pages);

/* Parses and traces the next WQE. False if there is none. */
bool sq_fetch(struct rdma_sq *sq, struct wqe *wqe);
/*
 * These four return an RDMA_CQE_REQ_STS_ code. sq_begin() is due when a WQE's
 * turn comes: it runs a fast registration, a bind or a local invalidation, and
 * checks the local keys of any other WQE.
 */
u8 sq_begin(struct rdma_sq *sq, const struct wqe *wqe);
u8 sq_gather(struct rdma_sq *sq, const struct wqe *wqe, u32 offset, void *buf, size_t len);
u8 sq_scatter(struct rdma_sq *sq, const struct wqe *wqe, u32 offset, const void *buf, size_t len);
u8 sq_end_read(struct rdma_sq *sq, const struct wqe *wqe);
/* The oldest WQE has succeeded. False if the CQ has overflowed, which is reported. */
bool sq_complete(struct rdma_sq *sq, const struct wqe *wqe);
/* The oldest WQE has failed; the rest are flushed. */
void sq_fail(struct rdma_sq *sq, u8 status);
/* Flushes what is posted, now and from now on. May be repeated. */
void sq_flush(struct rdma_sq *sq);

/* Holds the next receive, of the RQ, its SRQ or @xrc_srq. False if there is none. */
bool rq_take(struct rdma_rq *rq, struct srq *xrc_srq);
/* Returns an RDMA_CQE_RESP_STS_ code. */
u8 rq_scatter(struct rdma_rq *rq, u32 offset, const void *buf, size_t len);
/* Completes the held receive. False if the CQ has overflowed, which is reported. */
bool rq_complete(struct rdma_rq *rq, const struct arrival *arrival);
/* As sq_flush(). Of an SRQ's receives, only a held one is flushed. */
void rq_flush(struct rdma_rq *rq);

void sq_ring(struct rdma_sq *sq, const struct doorbell *doorbell);
void rq_ring(struct rdma_rq *rq, const struct doorbell *doorbell);

/* What the kinds of queue share. */
bool wq_open(struct wq *wq, struct adapter *a, const struct wq_params *params);
void wq_close(struct wq *wq);
/* Stops the queue. False while its flush has to wait, after which @resume runs. */
bool wq_may_flush(struct wq *wq, void (*resume)(struct hold *hold));
/* True if the doorbell brings WQEs that are to be flushed. */
bool wq_ring(struct wq *wq, const struct doorbell *doorbell);
void wq_trace_sge(unsigned int index, const struct layout *layout, const void *sge);
void sg_add(struct sg_list *sg, u64 va, u32 length, u32 key);
enum mr_fault sg_check(const struct mr_user *user, const struct sg_list *sg, enum mr_access access);
/* Writes @buf to the list for MR_LOCAL_WRITE, else fills it. The range must lie within. */
enum mr_fault sg_copy(const struct mr_user *user, const struct sg_list *sg, u64 offset, void *buf,
		      size_t len, enum mr_access access);

#endif
