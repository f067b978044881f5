/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tests of the kernel verbs. Each case runs in a thread of its own on one
 * device, connected to itself. A failed check undoes what the case has made
 * and ends that thread, so cases have no error paths.
 */
#ifndef QEDR_KVERBS_H
#define QEDR_KVERBS_H

#include <linux/in.h>
#include <linux/kfifo.h>
#include <rdma/ib_verbs.h>

#include "cm.h"

#define KV_WAIT		(10 * HZ)
#define KV_SGES		4
#define KV_READS	4
#define KV_TAGS		64
#define KV_UNTOUCHED	0xee
#define KV_ACCESS	(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_READ)

#define KV_CASE(name)		void kv_case_##name(struct kv_target *target)
#define KV_LISTED(name, ...)	KV_CASE(name)

struct kv_target {
	struct ib_device *device;
	struct net *net;
	struct sockaddr_in address;
	u8 mac[ETH_ALEN];
	u32 gid_index;
	bool iwarp;
	bool full;
};

#include "cases.h"

/* main.c */
__printf(2, 3) void kv_say(const char *word, const char *format, ...);
__printf(4, 5) void kv_require(bool good, const char *file, int line, const char *format, ...);
void kv_check_eq(const char *file, int line, const char *text, s64 got, s64 want);
void *kv_must(const char *file, int line, const char *text, void *object);
void kv_skip_if(bool condition, const char *reason);
/* Has user space run its injector with these words, and waits for it. */
__printf(1, 2) void kv_inject(const char *format, ...);
/* Has user space try a QP whose number is not its id, and waits for it. */
void kv_try_displaced_qp(void);
/* Runs @undo when the case ends, latest first. */
void kv_defer(void (*undo)(void *data), void *data);
/* Zeroed, and freed when the case ends. */
void *kv_alloc(size_t size);

#define KV_STEP(...)		kv_say("step", __VA_ARGS__)
#define KV_REQUIRE(cond, ...)	kv_require(cond, __FILE__, __LINE__, __VA_ARGS__)
#define KV_CHECK(cond)		KV_REQUIRE(cond, "expected %s", #cond)
#define KV_EQ(got, want)	kv_check_eq(__FILE__, __LINE__, #got, got, want)
#define KV_OK(call)		kv_check_eq(__FILE__, __LINE__, #call, call, 0)
#define KV_MUST(call)		kv_must(__FILE__, __LINE__, #call, call)

/* allocations.c */
void kv_allocations_init(void);
void kv_allocations_exit(void);

/* ends.c. Zero gives the default. */
struct kv_config {
	size_t size;		/* of the buffer: 16 KiB */
	u32 depth;		/* of each queue: 16 */
	u32 max_inline;
	u32 rw_contexts;
	int vector;
	bool srq;
	bool signal_all;
	bool core_polls;	/* ib_alloc_cq(), as upper layers have it; ids below KV_TAGS */
	struct kv_end *cq_of;	/* borrow this end's CQ */
};

struct kv_end {
	struct kv_target *target;
	struct kv_config config;
	struct ib_qp_cap granted;
	u32 srq_depth;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_srq *srq;
	struct ib_qp *qp;
	struct kv_cm cm;		/* iWARP only */
	u8 *buf;
	dma_addr_t dma;

	wait_queue_head_t wait;		/* for all that follows */
	atomic_t cq_events;
	unsigned long events;		/* a bit for each enum ib_event_type seen */
	struct ib_cqe tags[KV_TAGS];
	DECLARE_KFIFO(reaped, struct ib_wc, KV_TAGS);
};

struct kv_pair {
	struct kv_end *a, *b;
};

struct kv_end *kv_end_open(struct kv_target *target, const struct kv_config *config);
struct ib_qp_init_attr kv_qp_attr(struct kv_end *end);
void kv_create_qp(struct kv_end *end);
void kv_destroy_qp(struct kv_end *end);
void kv_destroy_cq(struct kv_end *end);
struct rdma_ah_attr kv_route(struct kv_target *target);
int kv_try_move(struct ib_qp *qp, struct kv_target *target, enum ib_qp_state state, u32 peer);
void kv_move(struct kv_end *end, enum ib_qp_state state);
/* From RESET through each state up to @state; beyond INIT on RoCE only. */
void kv_bring_to(struct kv_end *end, enum ib_qp_state state, struct kv_end *peer);
enum ib_qp_state kv_state(struct ib_qp *qp);
void kv_connect(struct kv_end *active, struct kv_end *passive);
/* Both ends get @config, which may be NULL; but only b gets an SRQ. */
struct kv_pair kv_pair_open(struct kv_target *target, const struct kv_config *config);
void kv_expect_event(struct kv_end *end, enum ib_event_type type);
void kv_expect_cq_events(struct kv_end *end, int count);
/* One of the port's hw_counters, read afresh */
u64 kv_counter(struct kv_target *target, const char *name);

/* io.c */
void kv_fill(u8 *buf, size_t length, u32 seed);
void kv_expect_filled(const u8 *buf, size_t length, u32 seed);
/* The buffer holds the pattern at @offset and is untouched everywhere else. Wipes it. */
void kv_expect_only(struct kv_end *end, size_t offset, size_t length, u32 seed);
struct ib_sge kv_sge(struct kv_end *end, size_t offset, size_t length);
/* A signalled request. */
struct ib_send_wr kv_wr(struct kv_end *end, enum ib_wr_opcode opcode, u64 id, struct ib_sge *sge);
void kv_post(struct kv_end *end, const struct ib_send_wr *wr);
int kv_try_send(struct kv_end *end, u64 id, size_t offset, size_t length);
/* Posts to the SRQ if the end has one. */
int kv_try_recv(struct kv_end *end, u64 id, size_t offset, size_t length);
struct ib_wc kv_next_wc(struct kv_end *end);
struct ib_wc kv_expect_status(struct kv_end *end, u64 id, enum ib_wc_status status);
struct ib_wc kv_expect_wc(struct kv_end *end, u64 id, enum ib_wc_opcode opcode);
void kv_expect_no_wc(struct kv_end *end);
/* Sends a fresh pattern and checks both completions and every byte. */
void kv_exchange(struct kv_end *from, struct kv_end *to, size_t length);

struct ib_mr *kv_alloc_mr(struct kv_end *end, u32 pages);
void kv_register(struct kv_end *end, struct ib_mr *mr, int access);
/* Maps part of the buffer with a fresh key, without posting anything. */
void kv_map(struct kv_end *end, struct ib_mr *mr, size_t offset, size_t length);
/* Allocates, maps and registers. */
struct ib_mr *kv_expose(struct kv_end *end, size_t offset, size_t length, int access);
/* Posts a read or write between the start of @local and @remote at @offset; its id is 1. */
void kv_rdma(struct kv_end *end, enum ib_wr_opcode opcode, struct ib_mr *local,
	     struct ib_mr *remote, u64 offset, u32 length);

#endif
