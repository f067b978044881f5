/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The provider's objects. Locks, outermost first:
 *
 *   cq->iterator  held from ibv_start_poll() to ibv_end_poll()
 *   sq->wq.lock   posting sends; held from ibv_wr_start() to the batch's end
 *   qp->mutex     keeps the queues' modes in step with the kernel's QP state
 *   rq->lock      posting receives; srq->lock likewise
 *   ctx->mutex    the list of CQs, and who has each DPM slot
 *   cq->lock      the CQ, and its members' mode, match, stale, done, link and deadline
 *   slot->lock    a DPM slot; a burst tries it, and a thread domain keeps one that no QP has
 *
 * Posting and polling share no lock. Each publishes its count to the other.
 *
 * An object that is "unlocked" has one user at a time, and posts or polls without
 * its lock. Whoever uses its CQ, or its CQ's queues, may still be another thread.
 */
#ifndef QEDR_H
#define QEDR_H

#include <ccan/list.h>
#include <ccan/minmax.h>
#include <endian.h>
#include <errno.h>
#include <infiniband/driver.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <util/udma_barrier.h>

#include "hw.h"
#include "lock.h"

#define QEDR_INLINE	__always_inline
#define QEDR_NOINLINE	__attribute__((noinline))
#define QEDR_CACHE_LINE	64

#if defined(__x86_64__) || defined(__i386__)
#define QEDR_X86	true
#else
#define QEDR_X86	false
#endif

#define qedr_load(p)		atomic_load_explicit(p, memory_order_relaxed)
#define qedr_store(p, v)	atomic_store_explicit(p, v, memory_order_relaxed)
#define qedr_acquire(p)		atomic_load_explicit(p, memory_order_acquire)
#define qedr_release(p, v)	atomic_store_explicit(p, v, memory_order_release)

/* ibv_wc.vendor_err is one of these, plus firmware's status in the low byte. */
#define QEDR_VENDOR_SEND	0x100
#define QEDR_VENDOR_RECV	0x200
#define QEDR_VENDOR_SOFTWARE	0x300

struct qedr_dpm_slot {
	struct qedr_lock lock;
	__le64 *window;
	uint32_t sharers;	/* QPs outside thread domains */
	bool owned;		/* by a thread domain, which keeps @lock held */
} __attribute__((aligned(QEDR_CACHE_LINE)));

/* What becomes of the count in a CQ's doorbell when firmware changes its ring */
enum qedr_resize_count {
	QEDR_COUNT_UNKNOWN,
	QEDR_COUNT_RESTARTS,
	QEDR_COUNT_CONTINUES,
};

struct qedr_context {
	struct verbs_context ibctx;
	size_t page_size;
	void *dpi;
	size_t dpi_size;
	uint64_t no_record;	/* takes the records if the kernel keeps none */
	bool iwarp;
	bool compact_rings;
	bool renews_iwarp_qps;
	bool resizes_cqs;
	uint8_t bind_elems;	/* 0 unless the kernel offers memory windows */

	uint32_t max_send_wr;
	uint32_t max_recv_wr;
	uint32_t max_srq_wr;
	uint32_t max_cqe;

	/* A burst is for a message shorter than this, so 0 turns its kind off. */
	uint32_t ldpm_below;
	uint32_t edpm_below;
	bool edpm_always_acks;
	uint32_t slot_count;
	struct qedr_dpm_slot *slots;

	atomic_uint resize_count;
	atomic_uint qps_created;
	atomic_uint probed_at;
	atomic_bool lost;
	pthread_mutex_t mutex;	/* @cqs, @has_unlocked, and the slots' sharers and owners */
	bool has_unlocked;
	struct list_head cqs;
};

struct qedr_td {
	struct ibv_td ibtd;
	atomic_uint users;
	struct qedr_dpm_slot *slot;	/* NULL if none was free */
};

/*
 * Every ibv_pd is in one of these, which is all zeroes but for @ibpd if it is a
 * plain PD. A parent domain has its PD's handle, so any command takes it as it is.
 */
struct qedr_pd {
	struct ibv_pd ibpd;
	atomic_uint users;	/* a PD's parent domains; their QPs, SRQs and CQs */

	struct qedr_pd *protection;
	struct qedr_td *td;
	void *(*alloc)(struct ibv_pd *pd, void *context, size_t size, size_t alignment,
		       uint64_t type);
	void (*free)(struct ibv_pd *pd, void *context, void *memory, uint64_t type);
	void *context;
};

/* The low half of the resource type that a program's allocator is given */
enum qedr_resource {
	QEDR_RESOURCE_CQ = 1,
	QEDR_RESOURCE_QP,
	QEDR_RESOURCE_SRQ,
};

/* The memory of a ring */
struct qedr_pages {
	void *base;
	size_t size;
	struct qedr_pd *allocator;	/* NULL if the pages are our own */
	enum qedr_resource resource;
};

/* A register, and the value that the kernel rings again after an overflow */
struct qedr_doorbell {
	void *reg;
	void *record;
};

/* What completes into a CQ: a QP's send or receive queue, or an XRC SRQ */
struct qedr_member {
	uint64_t match;		/* @handle, unless its next CQE is to be dropped */
	uint64_t handle;
	uint32_t stale;		/* purged CQEs that are still in the ring */
	uint32_t index;
};

enum qedr_member_kind {
	QEDR_SENDERS,
	QEDR_RECEIVERS,
	QEDR_XRC_SRQS,
	QEDR_MEMBER_KINDS,
};

/* A QP's handle is a serial number, above its index in each of its CQs. */
#define QEDR_INDEX_BITS	16

/*
 * An unlocked CQ may be polled while another thread makes a QP for it. So an array
 * has its own size, and lasts as long as the CQ.
 */
struct qedr_members {
	struct qedr_members *replaced;
	uint32_t mask;
	struct qedr_member *at[];	/* never NULL: see qedr_vacant */
};

struct qedr_table {
	struct qedr_members *members;
	uint32_t count;
	uint32_t hint;
};

/* What a send request reports when it completes */
struct qedr_send_slot {
	uint64_t wr_id;
	uint32_t length;
	union {
		struct {
			uint16_t ctrl;
			uint16_t opcode;
		};
		uint32_t kind;	/* to store both at once */
	};
};

/* What an extended CQ's iterator is at. A good send sets only @request and @qp_num. */
struct qedr_completion {
	struct qedr_send_slot request;
	uint32_t qp_num;
	uint32_t vendor_err;
	uint32_t src_qp;
	uint32_t wc_flags;
	__be32 imm_data;
};

/* While @active, this has the CQ's place in its rings, and the cursor only follows. */
struct qedr_handover {
	bool active;
	bool unannounced;	/* the old rings' entries have raised no event */
	uintptr_t next;		/* a cursor on firmware's ring; 0 until its start is found */
	uint32_t count;		/* the consumer count at @next */
	uint32_t rung;
	uint32_t moved_at;	/* firmware's count when it came to the ring */
	uint32_t unwritten;	/* entries to consume before phases alone can be trusted */
	struct list_head unread;	/* old rings, oldest first */
	struct list_head spent;
};

struct qedr_cq {
	struct verbs_cq ibcq;

	/* The next entry's address, plus its phase: one word, to be read unlocked */
	atomic_uintptr_t cursor __attribute__((aligned(QEDR_CACHE_LINE)));
	atomic_int idle_polls;	/* left until qedr_poll_idle() runs */
	struct qedr_lock lock;
	struct qedr_cqe *last;	/* consuming it rings the doorbell */
	struct qedr_table tables[QEDR_MEMBER_KINDS];
	bool unlocked;

	struct qedr_lock iterator;	/* @current, from ibv_start_poll() to ibv_end_poll() */
	struct qedr_completion current;
	struct qedr_wq *sender;		/* the last that it looked up, or qedr_vacant */

	struct qedr_pd *domain;
	struct qedr_pages pages;
	struct qedr_cqe *ring;
	uint32_t entries;
	uint32_t slack;		/* entries that may be consumed and not rung */
	uint32_t lap_start;	/* the consumer count at @ring */
	uint32_t armed;
	uint32_t rearm;		/* what a poll's doorbell repeats of that */
	uint32_t id;
	struct qedr_doorbell db;

	uint32_t orphans;	/* purged CQEs of members that have left */
	uint64_t corrupt_cqes;
	struct qedr_handover handover;

	struct list_head failed;	/* queues that software may have to flush */
	struct list_head drained;	/* failed ones that were last seen empty */
	uint32_t swept_at;
	bool saw_loss;
	int idle_period;
	uint32_t checked_at;
	uint32_t idle_since;
	uint32_t idle_count;
	struct list_node link;
};

enum qedr_wq_mode {
	QEDR_WQ_CLOSED,		/* refuses requests */
	QEDR_WQ_EARLY,		/* takes them, but firmware has no queue to ring yet */
	QEDR_WQ_LIVE,
	QEDR_WQ_PAUSED,		/* SQD: rung, but never with a burst */
	QEDR_WQ_STOPPED,	/* in error, and firmware is expected to flush it */
	QEDR_WQ_FLUSHING,	/* in error, and software flushes it */
};

/* The ring has room for @depth of the largest requests, so only they are counted. */
struct qedr_wq {
	struct qedr_lock lock;
	uint32_t live_depth;	/* @depth if the mode is LIVE, and else 0 */
	atomic_uint posted;
	atomic_uint done;
	uint32_t mask;
	uint32_t id;
	union {
		struct qedr_send_slot *sends;
		uint64_t *recvs;
	};
	void *next;
	void *wrap;		/* a request that starts before this ends before @end */
	struct qedr_doorbell db;

	/* A lone post reads none of the rest, and so misses the cache once less. */
	struct qedr_member member;
	void *ring;
	void *end;
	uint32_t qp_num;
	uint32_t depth;
	uint32_t max_sge;
	atomic_uint mode;
	uint32_t deadline;
	uint32_t timed;		/* @posted when @deadline was set */
	struct qedr_cq *cq;
	struct qedr_srq *srq;
	struct list_node link;
	bool is_send;
	bool unlocked;
} __attribute__((aligned(QEDR_CACHE_LINE)));

struct qedr_sq {
	/* Control bits for each combination of the three lowest send flags */
	uint16_t flags[IBV_SEND_INLINE];
	uint32_t prev_size;	/* in its place in the control word */
	uint32_t batch_state;	/* here, to be stored along with @prev_size */
	uint32_t xrc_mask;
	uint32_t opcodes;
	uint32_t max_inline;
	uint32_t ldpm_below;
	uint32_t edpm_below;
	uint32_t edpm_params;
	uint32_t bind_elems;
	struct qedr_dpm_slot *slot;
	struct qedr_wq wq;
};

/* The setter says whether data is inline, so that flag means nothing to ibv_wr_*(). */
#define QEDR_WR_FLAGS	(IBV_SEND_FENCE | IBV_SEND_SIGNALED | IBV_SEND_SOLICITED | IBV_SEND_INLINE)

/* What the last request of a batch still needs. A builder tests this and its flags at once. */
enum qedr_batch_state {
	QEDR_BATCH_WHOLE,	/* nothing */
	QEDR_BATCH_DATA = QEDR_WR_FLAGS + 1,
	QEDR_BATCH_SPLIT_DATA,	/* which may cross the ring's end */
	QEDR_BATCH_RESULT,	/* an atomic's one SGE */
	QEDR_BATCH_FAILED,
};

/* The requests since ibv_wr_start(), of which nobody else knows yet */
struct qedr_batch {
	struct qedr_send_slot *slot;	/* the next request's */
	uint32_t count_at_base;
	uint32_t addressed;		/* XRC: so many requests, from the first, have an SRQ */
	struct qedr_send_slot *base;
	struct qedr_send_slot *slots_end;
	struct qedr_send_slot *stop;	/* where the queue is full, or its slots wrap */
	int err;
	uint16_t flags[QEDR_WR_FLAGS + 1];	/* as in qedr_sq */
};

struct qedr_qp {
	struct verbs_qp ibqp;
	struct qedr_batch batch;
	struct qedr_sq sq;
	struct qedr_wq rq;
	void *rq_flags_db;	/* iWARP only */
	pthread_mutex_t mutex;	/* changes of state */
	struct qedr_pd *domain;
	struct qedr_pages rings;
	bool failed;
};

struct qedr_srq {
	struct verbs_srq ibsrq;
	struct qedr_lock lock;
	atomic_uint posted;
	/* Most SRQs complete into one CQ, whose lock then saves an atomic addition. */
	atomic_uintptr_t first_cq;
	atomic_uint done_first;
	atomic_uint done_others;
	uint32_t elements;
	uint32_t depth;
	uint32_t max_sge;
	union qedr_srq_elem *next;
	union qedr_srq_elem *ring;
	union qedr_srq_elem *end;	/* the producers' page follows */
	bool unlocked;
	struct qedr_pd *domain;
	struct qedr_pages pages;
	struct qedr_cq *xrc_cq;
	struct qedr_member member;
};

static inline struct qedr_context *to_qedr_context(struct ibv_context *ibctx)
{
	return container_of(ibctx, struct qedr_context, ibctx.context);
}

static inline struct qedr_pd *to_qedr_pd(struct ibv_pd *ibpd)
{
	return container_of(ibpd, struct qedr_pd, ibpd);
}

/* Keeps @ibpd alive and returns it, if it is a parent domain. */
static inline struct qedr_pd *qedr_domain_get(struct ibv_pd *ibpd)
{
	if (!to_qedr_pd(ibpd)->protection)
		return NULL;
	atomic_fetch_add(&to_qedr_pd(ibpd)->users, 1);
	return to_qedr_pd(ibpd);
}

static inline struct qedr_td *qedr_domain_td(const struct qedr_pd *domain)
{
	return domain ? domain->td : NULL;
}

static inline struct qedr_cq *to_qedr_cq(struct ibv_cq *ibcq)
{
	return container_of(ibcq, struct qedr_cq, ibcq.cq);
}

static inline struct qedr_qp *to_qedr_qp(struct ibv_qp *ibqp)
{
	return container_of(ibqp, struct qedr_qp, ibqp.qp);
}

static inline struct qedr_srq *to_qedr_srq(struct ibv_srq *ibsrq)
{
	return container_of(ibsrq, struct qedr_srq, ibsrq.srq);
}

/* Writes a word of memory that a device or the kernel may read at any time. */
static inline void qedr_publish64(void *to, uint64_t raw)
{
#if UINTPTR_MAX == UINT64_MAX
	qedr_release((atomic_uintptr_t *)to, raw);
#else
	uint32_t halves[2];

	memcpy(halves, &raw, sizeof(raw));
	qedr_store((atomic_uint *)to, halves[0]);
	udma_ordering_write_barrier();
	qedr_store((atomic_uint *)to + 1, halves[1]);
#endif
}

/* For a verb that returns a pointer */
static inline void *qedr_fail(int err)
{
	errno = err;
	return NULL;
}

/* The kernel never sees a request that is refused here, so say why. */
static inline bool qedr_out_of_range(struct qedr_context *ctx, const char *name, uint32_t value,
				     uint32_t least, uint32_t most)
{
	if (value >= least && value <= most)
		return false;
	verbs_err(&ctx->ibctx, "refused: %s is %u; the range is %u to %u\n", name, value, least,
		  most);
	return true;
}

/* Frees an object whose command has failed. */
static inline void *qedr_abandon(void *object, int err)
{
	free(object);
	return qedr_fail(err);
}

/* Frees an object if the command to destroy it has succeeded. */
static inline int qedr_retire(void *object, int err)
{
	if (!err)
		free(object);
	return err;
}

/* A kernel has its own errno for a method or an attribute that it lacks. */
static inline int qedr_ioctl_error(int err)
{
	return err == EPROTONOSUPPORT ? EOPNOTSUPP : err;
}

/* ah.c */
struct ibv_ah *qedr_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr);
int qedr_destroy_ah(struct ibv_ah *ah);

/* import.c */
struct qedr_alloc_ucontext_resp;

int qedr_query_context(struct qedr_context *ctx, struct qedr_alloc_ucontext_resp *resp);
struct ibv_pd *qedr_import_pd(struct ibv_context *ibctx, uint32_t handle);
void qedr_unimport_pd(struct ibv_pd *ibpd);
struct ibv_mr *qedr_import_mr(struct ibv_pd *pd, uint32_t handle);
void qedr_unimport_mr(struct ibv_mr *ibmr);

/* mr.c */
struct ibv_mr *qedr_reg_mr(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, int access);
struct ibv_mr *qedr_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length,
				  uint64_t iova, int fd, int access);
int qedr_rereg_mr(struct verbs_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
		  int access);
int qedr_dereg_mr(struct verbs_mr *mr);
struct ibv_mw *qedr_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type);
int qedr_dealloc_mw(struct ibv_mw *mw);

/* device.c */
bool qedr_device_answers(struct qedr_context *ctx);

/* domain.c */
struct ibv_pd *qedr_alloc_pd(struct ibv_context *ibctx);
struct ibv_pd *qedr_alloc_parent_domain(struct ibv_context *ibctx,
					struct ibv_parent_domain_init_attr *init);
int qedr_dealloc_pd(struct ibv_pd *ibpd);
void qedr_domain_abandon(struct qedr_pd *pd);
void qedr_domain_put(struct qedr_pd *pd);
struct ibv_td *qedr_alloc_td(struct ibv_context *ibctx, struct ibv_td_init_attr *init);
int qedr_dealloc_td(struct ibv_td *ibtd);
void qedr_expect_unlocked(struct qedr_context *ctx);

/* memory.c */
void *qedr_zalloc(size_t size);
size_t qedr_whole_pages(const struct qedr_context *ctx, size_t size);
int qedr_ring_alloc(struct qedr_pages *pages, struct qedr_pd *domain, enum qedr_resource resource,
		    size_t size);
void qedr_ring_free(const struct qedr_pages *pages);
int qedr_doorbell_map(struct qedr_context *ctx, struct qedr_doorbell *db, uint32_t offset,
		      uint64_t record_key);
void qedr_doorbell_unmap(struct qedr_context *ctx, struct qedr_doorbell *db);

/* cq.c */
struct qedr_cq *qedr_cq_create(struct qedr_context *ctx, const struct ibv_cq_init_attr_ex *init);
struct ibv_cq *qedr_create_cq(struct ibv_context *ibctx, int cqe,
			      struct ibv_comp_channel *channel, int vector);
int qedr_destroy_cq(struct ibv_cq *ibcq);
int qedr_req_notify_cq(struct ibv_cq *ibcq, int solicited_only);
void qedr_cq_event(struct ibv_cq *ibcq);

/* cq_ex.c */
struct ibv_cq_ex *qedr_create_cq_ex(struct ibv_context *ibctx, struct ibv_cq_init_attr_ex *init);

/* resize.c */
int qedr_resize_init(struct qedr_context *ctx, uint8_t extensions);
int qedr_resize_cq(struct ibv_cq *ibcq, int cqe);

/* poll.c. Here and below, a verb that ends in _either takes unlocked objects too. */
int qedr_poll_cq(struct ibv_cq *ibcq, int budget, struct ibv_wc *wc);
int qedr_poll_cq_either(struct ibv_cq *ibcq, int budget, struct ibv_wc *wc);

/* qp.c */
struct ibv_qp *qedr_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *init);
struct ibv_qp *qedr_create_qp_ex(struct ibv_context *ibctx, struct ibv_qp_init_attr_ex *init);
int qedr_modify_qp(struct ibv_qp *ibqp, struct ibv_qp_attr *attr, int mask);
int qedr_query_qp(struct ibv_qp *ibqp, struct ibv_qp_attr *attr, int mask,
		  struct ibv_qp_init_attr *init);
int qedr_destroy_qp(struct ibv_qp *ibqp);

/* send.c */
int qedr_post_send(struct ibv_qp *ibqp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr);
int qedr_post_send_either(struct ibv_qp *ibqp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr);
bool qedr_sq_put_any(struct qedr_sq *sq, uint32_t posted, const struct ibv_send_wr *wr);

/* batch.c */
void qedr_batch_enable(struct qedr_qp *qp);

/* recv.c */
int qedr_post_recv_roce(struct ibv_qp *ibqp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
int qedr_post_recv_iwarp(struct ibv_qp *ibqp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
int qedr_post_recv_either(struct ibv_qp *ibqp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);

/* srq.c */
struct ibv_srq *qedr_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *init);
struct ibv_srq *qedr_create_srq_ex(struct ibv_context *ibctx, struct ibv_srq_init_attr_ex *init);
int qedr_modify_srq(struct ibv_srq *ibsrq, struct ibv_srq_attr *attr, int mask);
int qedr_query_srq(struct ibv_srq *ibsrq, struct ibv_srq_attr *attr);
int qedr_get_srq_num(struct ibv_srq *ibsrq, uint32_t *number);
int qedr_destroy_srq(struct ibv_srq *ibsrq);
int qedr_post_srq_recv(struct ibv_srq *ibsrq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
int qedr_post_srq_recv_either(struct ibv_srq *ibsrq, struct ibv_recv_wr *wr,
			      struct ibv_recv_wr **bad_wr);

#endif
