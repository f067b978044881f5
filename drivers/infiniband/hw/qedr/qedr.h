/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The driver's objects, and the order of its locks.
 *
 * Sleeping locks, outermost first:
 *
 *   RTNL, qede's device list	the latter held around our add and remove
 *   function->lock		stopping a device
 *   restart->sem		restarting iWARP
 *   restart->cm_sem		iw_cm's calls, during a restart
 *   restart->listens_lock	the listeners that a restart makes again
 *   stats->mutex		what the counter interfaces remember
 *   qp->mutex			one QP's state and its handle in qed
 *   cq->resize_lock		moving a user CQ to another ring
 *   dev->qp_id_lock		reclaiming a particular QP id from qed
 *   dev->qed_sem		qed's presence, for callers that hold no object
 *   pd->windows_sem		deregistering what a window may be bound to
 *   gsi->mutex			starting and stopping QP1
 *   dev->command_slots	commands that wait for firmware
 *   dev->held_lock		what firmware has not let go of
 *
 * Spinlocks, outermost first; all but the first are taken with interrupts off:
 *
 *   cm->lock					iWARP connections
 *   cnq->lock					one budget of notifications
 *   cnq->cqs, dev->qp_handles or dev->srqs	finding an object by its handle
 *   handler_lock of a CQ, QP or SRQ		held around a consumer's handler
 *   cq->lock					polling and arming
 *   dev->qp_numbers				finding a QP by number
 *   wq->lock, srq->lock or gsi->lock		posting
 *
 * None of these is taken under the spinlock for main.c's list of functions,
 * and nothing under dev->port_lock.
 *
 * qede holds RTNL while it removes a device for recovery, so nothing that
 * removal waits for may take RTNL.
 */
#ifndef QEDR_H
#define QEDR_H

#include <linux/pci.h>
#include <linux/qed/qed_if.h>
#include <linux/qed/qed_rdma_if.h>
#include <linux/semaphore.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>
#include <rdma/ib_verbs.h>
#include <rdma/uverbs_ioctl.h>

#include "attr.h"
#include "wqe.h"

#define QEDR_PORT	1

/* The table is the core's own; firmware gets each QP's GIDs directly. */
#define QEDR_ROCE_GIDS		128

struct qedr_qp;

/*
 * Whether the device can still do work.
 *
 *   RUNNING ---------------- removal ----------------> ABORTED
 *      |                                                |   ^
 *      | a command times out, or a restart fails        |   | the stop tries
 *      v                                                |   | the destroys again
 *   TIMED_OUT <------------ a command times out --------+   |
 *      |    +-----------------------------------------------+
 *      | one that was sent since times out too              |
 *      v                                                    |
 *   UNRESPONSIVE -------------------------------------------+
 *
 * The commands that stop QP1 and the device are sent in every state.
 * Leaving RUNNING fails all work and refuses new objects, for good.
 */
enum qedr_state {
	QEDR_RUNNING,
	QEDR_ABORTED,		/* other commands are still sent */
	QEDR_TIMED_OUT,		/* only those that stop a QP are */
	QEDR_UNRESPONSIVE,	/* none is */
};

/* What a caller that holds no object may use */
enum qedr_presence {
	QEDR_PRESENT,
	QEDR_RESTARTING,	/* the netdev, but not qed's RDMA */
	QEDR_DETACHED,		/* neither */
};

/* What firmware has a limited number of */
enum qedr_resource {
	QEDR_RES_QP,
	QEDR_RES_CQ,
	QEDR_RES_SRQ,
	QEDR_RES_XRC_SRQ,
	QEDR_RES_MR,
	QEDR_RES_PD,
	QEDR_RES_XRCD,
	QEDR_RES_DPI,
	QEDR_RES_COUNT,
	QEDR_RES_NONE = QEDR_RES_COUNT
};

struct qedr_quota {
	atomic_t used;
	int limit;
};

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

/* stats.c gives these their names. */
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

/**
 * struct qedr_transport - what RoCE and iWARP do differently
 * @set_ops: adds the transport's own verbs to the device
 * @start: runs once firmware has started
 * @stop: optional; undoes @start before firmware is stopped
 * @quiesce: optional; runs before each attempt at stopping what we started
 * @stopped: optional; runs after the last attempt, even if @start never did
 * @abort: fails what the transport has under way
 * @follow_netdev: catches up with the netdev; after an error the device is removed
 * @unfollow_netdev: optional; runs after the last @follow_netdev
 * @create_qp: gives a QP its id in qed, and reserves its number
 * @modify_qp: modifies a QP, once the attributes have been checked
 * @query_qp: catches up with firmware, and adds what it knows; under the QP's mutex
 * @reset_qp: does qed's part of a reset; under the QP's mutex
 * @fail_qp: moves a QP that has failed to the error state
 * @disconnect_qp: optional; ends a QP's connection before the QP is destroyed
 * @sq_id_offset: what a QP's SQ adds to its id
 * @rq_doorbell: the offset of an RQ's doorbell in a DPI
 * @rq_flags_doorbell: that of its second doorbell, or 0
 */
struct qedr_transport {
	void (*set_ops)(struct qedr_dev *dev);
	int (*start)(struct qedr_dev *dev);
	void (*stop)(struct qedr_dev *dev);
	void (*quiesce)(struct qedr_dev *dev);
	void (*stopped)(struct qedr_dev *dev);
	void (*abort)(struct qedr_dev *dev);
	int (*follow_netdev)(struct qedr_dev *dev, bool new_mac);
	void (*unfollow_netdev)(struct qedr_dev *dev);

	int (*create_qp)(struct qedr_qp *qp);
	int (*modify_qp)(struct qedr_qp *qp, struct ib_qp_attr *attr, int mask);
	int (*query_qp)(struct qedr_qp *qp, struct ib_qp_attr *attr);
	int (*reset_qp)(struct qedr_qp *qp);
	void (*fail_qp)(struct qedr_qp *qp);
	void (*disconnect_qp)(struct qedr_qp *qp);

	u32 sq_id_offset;
	u32 rq_doorbell;
	u32 rq_flags_doorbell;
};

/* One interrupt vector and the ring through which its CQs announce work */
struct qedr_cnq {
	struct qedr_dev *dev;
	struct xarray cqs;
	struct qedr_mem status_mem;
	spinlock_t lock; /* for @ring to @consumed */
	struct qedr_ring ring;
	struct qed_sb_info status;
	u16 produced;
	u16 consumed;
	u8 vector;
	int irq;
	char name[32];
};

/**
 * struct qedr_restart - what lets iWARP be restarted under its consumers
 * @sem: held for write by a restart, and for read by each op that makes a first object
 * @cm_sem: protects @cm_is_down; never held for write while firmware is awaited
 * @cm_is_down: the connection manager is being replaced, or that has failed
 * @listens_lock: protects @listens among the readers of @cm_sem
 * @listens: every listener
 * @alloc_ucontext: the op that runs under @sem
 * @alloc_pd: likewise
 * @create_cq: likewise
 */
struct qedr_restart {
	struct rw_semaphore sem;
	struct rw_semaphore cm_sem;
	bool cm_is_down;
	struct mutex listens_lock; /* for @listens */
	struct list_head listens;

	int (*alloc_ucontext)(struct ib_ucontext *ucontext, struct ib_udata *udata);
	int (*alloc_pd)(struct ib_pd *pd, struct ib_udata *udata);
	int (*create_cq)(struct ib_cq *cq, const struct ib_cq_init_attr *init,
			 struct uverbs_attr_bundle *attrs);
};

/**
 * struct qedr_dev - one started RDMA function
 * @ibdev: the RDMA core's view
 * @pdev: the PCI function, shared with Ethernet
 * @ndev: qede's netdev
 * @cdev: qed's device
 * @ops: qed's entry points
 * @rdma_ctx: qed's context for the engine that runs RDMA
 * @info: what qed knows before RDMA starts
 * @caps: qed's view of the limits
 * @limits: the limits that we advertise and enforce
 * @transport: what the function runs
 * @iwarp: that is iWARP, not RoCE
 * @port_lock: protects @link_speed, and @mac, which @netdev_work alone changes
 * @mac: the netdev's address, as last seen
 * @started_mac: the address that qed was started with
 * @filter_mac: the address that we gave iWARP a filter for, or zero
 * @mtu: the MTU that qed was started with
 * @seen_mtu: the netdev's MTU, as last seen
 * @netdev_work: follows the netdev
 * @restart: gives iWARP a new address
 * @failure_work: removes the device after a restart has failed
 * @dpi: the kernel's DPI
 * @wq: deferred work; memory reclaim may wait for it
 * @stages: a bit for each start-up stage that is complete
 * @qed_sem: protects @presence
 * @presence: whether qed and @ndev are there
 * @link_speed: in Mb/s, when qed was last asked
 * @state: read and written without a lock
 * @abort_work: fails all work, once
 * @abort_deadline: until when a removal may put that off, in jiffies_64
 * @fw_owned: RDMA was started and has not stopped, so firmware may use our memory
 * @quota: use and limit of each resource
 * @user_ahs: address handles that programs hold
 * @command_slots: limits the commands that wait for firmware at once
 * @commands_waiting: how many are taken
 * @last_command: when one was last given back
 * @held_lock: protects @held_objects
 * @held_objects: what firmware would not destroy
 * @serial: makes each handle differ from all earlier ones
 * @cnqs: one per completion vector
 * @qp_handles: QPs by the handle in their events
 * @qp_numbers: QPs by number; a reserved entry keeps the number taken
 * @qed_keeps_qp_ids: qed leaves a RoCE QP its id through a reset
 * @qp_id_lock: held while a QP sets other ids aside to get its own
 * @qp_ids_settled: in jiffies, when firmware should have freed all ids
 * @srqs: SRQs by id
 * @first_srq_id: the lowest id of an ordinary SRQ
 * @gsi: QP1's state (RoCE)
 * @cm: connection management (iWARP)
 * @stats: what the counter interfaces remember between reads
 * @counters: software counters
 * @function: main.c's progress in registering and stopping the device
 */
struct qedr_dev {
	struct ib_device ibdev;
	struct pci_dev *pdev;
	struct net_device *ndev;
	struct qed_dev *cdev;
	const struct qed_rdma_ops *ops;
	void *rdma_ctx;
	struct qed_dev_rdma_info info;
	struct qed_rdma_device caps;
	struct qedr_limits limits;
	const struct qedr_transport *transport;
	bool iwarp;
	spinlock_t port_lock; /* for @mac and @link_speed */
	u8 mac[ETH_ALEN] __aligned(2);
	u8 started_mac[ETH_ALEN] __aligned(2);
	u8 filter_mac[ETH_ALEN] __aligned(2);
	unsigned int mtu;
	unsigned int seen_mtu;
	struct delayed_work netdev_work;
	struct qedr_restart restart;
	struct work_struct failure_work;
	struct qedr_dpi dpi;
	struct workqueue_struct *wq;
	unsigned long stages;

	struct rw_semaphore qed_sem;
	enum qedr_presence presence;
	u32 link_speed;
	enum qedr_state state;
	struct delayed_work abort_work;
	u64 abort_deadline;
	bool fw_owned;

	struct qedr_quota quota[QEDR_RES_COUNT];
	atomic_t user_ahs;
	struct semaphore command_slots;
	atomic_t commands_waiting;
	unsigned long last_command;
	struct mutex held_lock; /* for @held_objects */
	struct list_head held_objects;

	atomic_t serial;
	struct qedr_cnq *cnqs;
	struct xarray qp_handles;
	struct xarray qp_numbers;
	bool qed_keeps_qp_ids;
	struct mutex qp_id_lock; /* for one reclaim at a time */
	unsigned long qp_ids_settled;
	struct xarray srqs;
	u16 first_srq_id;

	struct qedr_gsi *gsi;
	struct qedr_cm *cm;
	struct qedr_stats *stats;
	struct qedr_counters counters;
	struct qedr_function *function;
};

struct qedr_ucontext {
	struct ib_ucontext ibucontext;
	struct qedr_dpi dpi;
	struct rdma_user_mmap_entry *dpi_entry;
	u32 flags;
	u8 extensions;
};

struct qedr_pd {
	struct ib_pd ibpd;
	struct qedr_object *object;
	u16 id;
	struct rw_semaphore windows_sem; /* for @windows */
	u32 windows;
};

struct qedr_xrcd {
	struct ib_xrcd ibxrcd;
	struct qedr_object *object;
	u16 id;
};

/* The core charges a program's address handles to nobody, so they need a limit. */
#define QEDR_MAX_USER_AH	16384

struct qedr_ah {
	struct ib_ah ibah;
	struct rdma_ah_attr attr;
	bool is_user;
};

struct qedr_mr {
	struct ib_mr ibmr;
	struct qedr_object *object;
	struct qedr_mem mem;
	u32 pages;
	u32 max_pages;
	int access;
	u8 page_shift;
};

struct qedr_mw {
	struct ib_mw ibmw;
	struct qedr_object *object;
};

/* The kinds of queue that a kernel CQ's entries can name */
enum qedr_member_kind {
	QEDR_MEMBER_SEND,
	QEDR_MEMBER_RECV,
	QEDR_MEMBER_XRC_SRQ,
	QEDR_MEMBER_KINDS
};

/*
 * A queue's place in its CQ. A CQE whose key has no member is stale, and so are
 * the next @stale ones with its key, which were written before its QP's reset.
 */
struct qedr_cq_member {
	u64 key;
	u32 stale;
	struct hlist_node node;
};

/* A CQ's members of one kind: a list while they are few, then a hash table */
struct qedr_cq_table {
	struct hlist_head few;
	struct hlist_head *buckets;
	u32 size;
	u32 count;
};

/**
 * struct qedr_soft_source - completions that software makes
 * @link: in the CQ's list from the first qedr_cq_kick()
 * @ready: tells whether @poll would return any
 * @poll: returns up to @budget completions; may unlink the source
 *
 * Both are called under the CQ's lock.
 */
struct qedr_soft_source {
	struct list_head link;
	bool (*ready)(struct qedr_soft_source *source);
	int (*poll)(struct qedr_soft_source *source, struct ib_wc *wc,
		    int budget);
};

struct qedr_cq {
	struct ib_cq ibcq;
	struct qedr_object *object;
	u64 handle;
	u16 id;
	u8 vector;
	spinlock_t handler_lock; /* held while a handler runs */
	struct work_struct notify_work;

	struct mutex resize_lock; /* for a user CQ's ring, and firmware's counts on its last */
	u32 resize_consumed;
	u32 resize_produced;

	/* Protects all below, and the consumer side of each member. */
	spinlock_t lock ____cacheline_aligned_in_smp;
	u8 phase;
	bool suspended;
	u32 consumed;
	u32 slack;		/* entries beyond ibcq.cqe; see qedr_cq_slack() */
	u32 db_flags;
	struct list_head soft_sources;
	struct qedr_cq_member *recent[QEDR_MEMBER_KINDS];
	struct qedr_doorbell db;
	struct qedr_ring ring;
	struct qedr_cq_table members[QEDR_MEMBER_KINDS];
};

/* Firmware completes SRQ requests in any order, so each gets a tagged slot. */
struct qedr_srq_slot {
	u64 wr_id;
	u32 generation;		/* odd while posted */
	u32 next_free;
};

struct qedr_srq {
	struct ib_srq ibsrq;
	struct qedr_object *object;
	struct qedr_cq_member member;
	struct qedr_mem producers;
	u32 depth;
	u32 max_sge;
	u32 limit;
	u16 id;
	spinlock_t handler_lock; /* held while the handler runs */

	/* Protects all below. */
	spinlock_t lock;
	u32 elements_posted;
	u32 requests_posted;
	u32 first_free;		/* @depth when full */
	struct qedr_srq_slot *slots;
	struct qedr_ring ring;
};

enum qedr_wq_mode {
	QEDR_WQ_LIVE,		/* posts go to firmware */
	QEDR_WQ_EARLY,		/* posts wait until firmware knows the queue */
	QEDR_WQ_FLUSHING,	/* software flushes all that is outstanding */
	QEDR_WQ_CLOSED,		/* posts are refused */
};

/**
 * struct qedr_wq - a send or receive queue
 * @lock: protects the producer side, which is all above @done
 * @mode: what happens to a post
 * @prev_size: elements in the last send request
 * @posted: requests accepted
 * @rung: requests that firmware was told of
 * @depth: the most requests that may be outstanding
 * @mask: turns a count into an index of the slots
 * @caps: what one request may contain
 * @sends: what each outstanding send will report
 * @recvs: each outstanding receive's wr_id
 * @spill: where a request that could cross a page is built
 * @db: the doorbell
 * @ring: the descriptors
 * @done: requests completed; written under the CQ's lock, like all below
 * @muted: the QP is being reset or destroyed, and reports nothing
 * @member: how the CQ finds this queue
 * @flush: makes software flush completions
 * @qp: the owner
 * @cq: where completions go
 *
 * The three counts run freely. A user queue has only @depth, @caps, @db and
 * @ring, since user space posts and polls by itself.
 */
struct qedr_wq {
	spinlock_t lock; /* for the producer side */
	u8 mode;
	u8 prev_size;
	u32 posted;
	u32 rung;
	u32 depth;
	u32 mask;
	struct qedr_wqe_caps caps;
	union {
		struct qedr_send_slot *sends;
		u64 *recvs;
	};
	union qedr_wqe *spill;
	struct qedr_doorbell db;
	struct qedr_ring ring;

	u32 done;
	bool muted;
	struct qedr_cq_member member;
	struct qedr_soft_source flush;
	struct qedr_qp *qp;
	struct qedr_cq *cq;
} ____cacheline_aligned_in_smp;

/* Bits of qedr_qp.flags */
enum qedr_qp_flag {
	QEDR_QP_FAILED,		/* firmware reported an error */
	QEDR_QP_LAST_WQE,	/* that event has been delivered, or is not wanted */
};

/**
 * struct qedr_qp - a queue pair
 * @ibqp: the RDMA core's view
 * @sq: the send queue
 * @rq: the receive queue; with an SRQ, only its place in the CQ
 * @rq_flags_db: iWARP's second receive doorbell
 * @object: firmware's side
 * @ucontext: the owner, or NULL for a kernel QP and for an XRC target
 * @xrcd: an XRC target's domain
 * @user_handle: what user space wants back in its CQEs
 * @handle: names the QP in events, and in a kernel QP's CQEs
 * @id: firmware's id; on RoCE the responder's, and the requester's is next
 * @signal_all: every send completes
 * @mutex: protects @hw to @path
 * @hw: qed's QP; NULL after a reset that failed halfway
 * @hw_errored: qed has been told to move @hw to the error state
 * @hw_reused: @hw was reset in place, after it had been offloaded
 * @offloaded: firmware has been given the QP; on RoCE that is from RTR on
 * @state: see qedr_qp_set_state()
 * @attr: the attributes that were set
 * @path: where the address vector led when it was set
 * @peer: the other end's address, for messages
 * @peer_port: its QP number on RoCE, its TCP port on iWARP
 * @handler_lock: keeps the QP alive while its event handler runs
 * @flags: see enum qedr_qp_flag
 * @fail_work: tells firmware to move the QP to the error state
 * @grace_work: ends the wait for firmware's flush
 * @ep: the iWARP connection
 * @refs: one for the QP itself, and iw_cm's
 * @released: completed when @refs reaches zero
 */
struct qedr_qp {
	struct ib_qp ibqp;
	struct qedr_wq sq;
	struct qedr_wq rq;
	struct qedr_doorbell rq_flags_db;
	struct qedr_object *object;
	struct qedr_ucontext *ucontext;
	struct qedr_xrcd *xrcd;
	u64 user_handle;
	u64 handle;
	u16 id;
	bool signal_all;

	struct mutex mutex; /* for @hw to @path */
	struct qed_rdma_qp *hw;
	bool hw_errored;
	bool hw_reused;
	bool offloaded;
	enum ib_qp_state state;
	struct qedr_qp_attr attr;
	struct qedr_path path;

	union ib_gid peer;
	u32 peer_port;
	spinlock_t handler_lock; /* held while the handler runs */
	unsigned long flags;
	struct delayed_work fail_work;
	struct delayed_work grace_work;

	struct qedr_ep *ep;
	refcount_t refs;
	struct completion released;
};

/* Accepts a new QP's id with 0, or asks for another with -EBUSY. */
typedef int qedr_claim_fn(struct qedr_dev *dev,
			  const struct qed_rdma_create_qp_out_params *result);

#define to_qedr_dev(p)		container_of(p, struct qedr_dev, ibdev)
#define to_qedr_ucontext(p)	container_of(p, struct qedr_ucontext, ibucontext)
#define to_qedr_pd(p)		container_of(p, struct qedr_pd, ibpd)
#define to_qedr_xrcd(p)		container_of(p, struct qedr_xrcd, ibxrcd)
#define to_qedr_ah(p)		container_of(p, struct qedr_ah, ibah)
#define to_qedr_mr(p)		container_of(p, struct qedr_mr, ibmr)
#define to_qedr_mw(p)		container_of(p, struct qedr_mw, ibmw)
#define to_qedr_cq(p)		container_of(p, struct qedr_cq, ibcq)
#define to_qedr_srq(p)		container_of(p, struct qedr_srq, ibsrq)
#define to_qedr_qp(p)		container_of(p, struct qedr_qp, ibqp)

static inline bool qedr_is_aborted(const struct qedr_dev *dev)
{
	return READ_ONCE(dev->state) >= QEDR_ABORTED;
}

static inline bool qedr_is_dead(const struct qedr_dev *dev)
{
	return READ_ONCE(dev->state) >= QEDR_TIMED_OUT;
}

/* Makes a device dead, and leaves one that already is as it is. */
static inline void qedr_state_die(enum qedr_state *state)
{
	cmpxchg(state, QEDR_RUNNING, QEDR_TIMED_OUT);
	cmpxchg(state, QEDR_ABORTED, QEDR_TIMED_OUT);
}

/* Process context */
static inline void qedr_read_mac(struct qedr_dev *dev, u8 *mac)
{
	guard(spinlock)(&dev->port_lock);
	memcpy(mac, dev->mac, ETH_ALEN);
}

static inline struct qedr_ucontext *qedr_udata_context(struct ib_udata *udata)
{
	return rdma_udata_to_drv_context(udata, struct qedr_ucontext,
					 ibucontext);
}

static inline bool qedr_qp_has_sq(const struct qedr_qp *qp)
{
	return qp->ibqp.qp_type != IB_QPT_XRC_TGT;
}

static inline bool qedr_qp_has_rq(const struct qedr_qp *qp)
{
	return qp->ibqp.qp_type == IB_QPT_RC && !qp->ibqp.srq;
}

/* The driver posts to and polls this QP's rings. */
static inline bool qedr_qp_is_kernel(const struct qedr_qp *qp)
{
	return !qp->ucontext && qedr_qp_has_sq(qp);
}

static inline void qedr_qp_put(struct qedr_qp *qp)
{
	if (refcount_dec_and_test(&qp->refs))
		complete(&qp->released);
}

#endif
