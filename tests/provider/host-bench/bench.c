// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: [ROW=NAME] bench PROVIDER.so|floor QPS busy|all [PASSES]
 * Times a provider's data path with its rings and doorbells in plain memory.
 * Prints each row's name and its median nanoseconds for a request or completion,
 * and the bytes that a QP takes. One of the QPs is busy, or all take turns.
 */
#include <ccan/array_size.h>
#include <dlfcn.h>
#include <err.h>
#include <rdma/qedr-abi.h>
#include <rdma/qedr-abi-ext.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <util/udma_barrier.h>

#include "../unit/fake_kernel.h"

#define DEPTH		128
#define CHAIN		16
#define BYTES		32
#define EMPTY_POLLS	4096
#define PEER_GID	2
#define CQE_IMMEDIATE	0x10

struct end {
	struct ibv_qp *qp;
	uint16_t sent;
};

static struct ibv_cq *cq, *td_cq;
static struct ibv_srq *srq;
static struct end *ends, on_srq, in_td;
static unsigned int end_count, turn;
static bool take_turns;

/* Where the requests of a pass go */
static struct end *plan[DEPTH];
static struct ibv_qp *targets[DEPTH];

static char payload[BYTES];
static struct ibv_sge sge = { (uintptr_t)payload, BYTES, 0x100 };
static struct ibv_send_wr sends[CHAIN], *bad_send;
static struct ibv_recv_wr recvs[CHAIN], *bad_recv;
static struct ibv_wc wcs[CHAIN];

static const struct row {
	const char *name;
	enum { POST, POLL, IDLE, BOTH } timed;
	enum { RQ, SQ, SRQ } queue;
	unsigned int batch;	/* requests in a post, or completions in a poll */
	unsigned int flags;	/* of a send, or of a receive's CQE */
	bool dpm;		/* each request finds its SQ empty */
} rows[] = {
	{ "post_send", POST, SQ, 1 },
	{ "post_send-chain", POST, SQ, CHAIN },
	{ "post_send-inline", POST, SQ, 1, IBV_SEND_INLINE },
	{ "post_send-dpm", POST, SQ, 1, 0, true },
	{ "post_send-inline-dpm", POST, SQ, 1, IBV_SEND_INLINE, true },
	{ "post_recv", POST, RQ, 1 },
	{ "post_recv-chain", POST, RQ, CHAIN },
	{ "post_srq_recv", POST, SRQ, 1 },
	{ "poll-16-sends", POLL, SQ, CHAIN },
	{ "poll-16-receives", POLL, RQ, CHAIN },
	{ "poll-16-immediates", POLL, RQ, CHAIN, CQE_IMMEDIATE },
	{ "poll-16-shared", POLL, SRQ, CHAIN },
	{ "poll-one", POLL, RQ, 1 },
	{ "poll-one-shared", POLL, SRQ, 1 },
	{ "poll-empty", IDLE },
	/* In a thread domain and with the extended verbs, if the provider has them */
	{ "send-and-poll", BOTH, SQ, 1 },
	{ "send-and-poll-16", BOTH, SQ, CHAIN },
};

static uint64_t now(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000000000ULL + t.tv_nsec;
}

/* Apart from the rest, so that a profile can show each alone */
static __attribute__((noipa)) int post_sends(struct ibv_send_wr *wr, unsigned int calls)
{
	int failed = 0;

	for (unsigned int i = 0; i < calls; i++)
		failed |= ibv_post_send(targets[i], wr, &bad_send);
	return failed;
}

static __attribute__((noipa)) int post_recvs(struct ibv_recv_wr *wr, unsigned int calls)
{
	int failed = 0;

	for (unsigned int i = 0; i < calls; i++)
		failed |= ibv_post_recv(targets[i], wr, &bad_recv);
	return failed;
}

static __attribute__((noipa)) int post_shared(struct ibv_recv_wr *wr, unsigned int calls)
{
	int failed = 0;

	while (calls--)
		failed |= ibv_post_srq_recv(srq, wr, &bad_recv);
	return failed;
}

static __attribute__((noipa)) unsigned int polls(unsigned int budget, unsigned int calls)
{
	struct ibv_cq *polled = cq;
	unsigned int found = 0;

	while (calls--)
		found += ibv_poll_cq(polled, budget, wcs);
	return found;
}

static __attribute__((noipa)) int post_batches(unsigned int size, unsigned int calls)
{
	struct ibv_qp_ex *qp = (struct ibv_qp_ex *)in_td.qp;
	const struct ibv_sge data = sge;
	int failed = 0;

	while (calls--) {
		ibv_wr_start(qp);
		for (uint64_t id = CHAIN - size + 1; id <= CHAIN; id++) {
			qp->wr_id = id;
			qp->wr_flags = IBV_SEND_SIGNALED;
			ibv_wr_send(qp);
			ibv_wr_set_sge(qp, data.lkey, data.addr, data.length);
		}
		failed |= ibv_wr_complete(qp);
	}
	return failed;
}

static __attribute__((noipa)) unsigned int iterate(unsigned int budget, unsigned int calls)
{
	struct ibv_cq_ex *polled = (struct ibv_cq_ex *)td_cq;
	struct ibv_poll_cq_attr attr = {};
	unsigned int found = 0;

	while (calls-- && !ibv_start_poll(polled, &attr)) {
		struct ibv_wc *wc = wcs;

		do {
			wc->wr_id = polled->wr_id;
			wc->status = polled->status;
		} while (++wc != wcs + budget && !ibv_next_poll(polled));
		ibv_end_poll(polled);
		found += wc - wcs;
	}
	return found;
}

static bool is_extended(const struct row *row)
{
	return row->timed == BOTH && in_td.qp;
}

static void plan_pass(const struct row *row, unsigned int calls)
{
	for (unsigned int i = 0; i < calls; i++) {
		plan[i] = &ends[take_turns ? turn++ % end_count : row->dpm ? i : end_count - 1];
		if (row->queue == SRQ)
			plan[i] = &on_srq;
		if (row->timed == BOTH)
			plan[i] = in_td.qp ? &in_td : ends;
		targets[i] = plan[i]->qp;
	}
	for (unsigned int i = 0; i < CHAIN; i++)
		sends[i].send_flags = IBV_SEND_SIGNALED | row->flags;
}

static void complete(const struct row *row, unsigned int calls, unsigned int chain)
{
	for (unsigned int i = 0; i < calls * chain; i++) {
		struct end *end = plan[i / chain];

		fake_write_cqe(end->qp->send_cq, &(struct fake_cqe) {
			.handle = fake_object(end->qp->handle)->handle,
			.flags = row->queue == SQ ? FAKE_CQE_SQ :
				 row->queue == RQ ? FAKE_CQE_RQ | row->flags : FAKE_CQE_SRQ,
			.index_or_tag = row->queue == SQ ? ++end->sent : CHAIN,
			.length = BYTES,
		});
	}
}

/* Fills the queues and drains them again, and returns the time that the row is about. */
static uint64_t pass(const struct row *row)
{
	unsigned int chain = row->timed == POLL ? 1 : row->batch ?: 1, calls = DEPTH / chain;
	unsigned int budget = row->timed != POST ? row->batch : CHAIN, found;
	uint64_t start, posting, polling;
	int failed;

	if (row->timed == IDLE) {
		start = now();
		if (polls(CHAIN, EMPTY_POLLS))
			errx(1, "an empty CQ gave completions");
		return now() - start;
	}

	plan_pass(row, calls);
	start = now();
	failed = is_extended(row) ? post_batches(chain, calls) :
		 row->queue == SQ ? post_sends(&sends[CHAIN - chain], calls) :
		 row->queue == RQ ? post_recvs(&recvs[CHAIN - chain], calls) :
				    post_shared(&recvs[CHAIN - chain], calls);
	posting = now() - start;

	complete(row, calls, chain);
	start = now();
	found = (is_extended(row) ? iterate : polls)(budget, DEPTH / budget);
	polling = now() - start;

	if (failed || found != DEPTH || wcs[budget - 1].status || wcs[budget - 1].wr_id != CHAIN)
		errx(1, "%s: error %d, %u of %u completions", row->name, failed, found, DEPTH);
	return (row->timed != POLL ? posting : 0) + (row->timed != POST ? polling : 0);
}

static int by_value(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

static double median(uint64_t *times, unsigned int count)
{
	qsort(times, count, sizeof(*times), by_value);
	return times[count / 2];
}

static void measure(const struct row *row, unsigned int passes)
{
	uint64_t *times = calloc(passes, sizeof(*times));
	double clock;

	for (unsigned int i = 0; i < passes; i++) {
		uint64_t start = now();

		times[i] = now() - start;
	}
	clock = median(times, passes);

	for (unsigned int i = 0; i < passes; i++)
		times[i] = pass(row);
	printf("%s %.2f\n", row->name,
	       (median(times, passes) - clock * (1 + (row->timed == BOTH))) /
	       (row->timed == IDLE ? EMPTY_POLLS : DEPTH));
	free(times);
}

/* The least that a verb can do: return, or lock, ring one doorbell and unlock. */
static int poll_nothing(struct ibv_cq *ibcq, int budget, struct ibv_wc *wc)
{
	return 0;
}

static int ring_only(struct ibv_cq *ibcq, int budget, struct ibv_wc *wc)
{
	static uint32_t lock, doorbell;

	while (__atomic_exchange_n(&lock, 1, __ATOMIC_ACQUIRE))
		;
	mmio_wc_start();
	__atomic_store_n(&doorbell, budget, __ATOMIC_RELAXED);
	mmio_flush_writes();
	__atomic_store_n(&lock, 0, __ATOMIC_RELEASE);
	return 0;
}

static void measure_floors(unsigned int passes)
{
	static struct ibv_context context;
	static struct ibv_cq nothing = { &context };

	cq = &nothing;
	context.ops.poll_cq = poll_nothing;
	measure(&(struct row) { "call", IDLE }, passes);
	context.ops.poll_cq = ring_only;
	measure(&(struct row) { "lock-and-doorbell", IDLE }, passes);
}

/* The kernel would pin a ring, and give it a page for its doorbell record. */
static size_t pin(const struct fake_ring *ring)
{
	memset(ring->base, 0, ring->bytes);
	return ring->bytes + getpagesize();
}

/* Only for the last rows, since a thread domain changes its context's old verbs. */
static void set_up_td(void)
{
	struct ibv_context *context = cq->context;
	struct ibv_parent_domain_init_attr parent = {
		.pd = ends->qp->pd, .td = fake.ops.alloc_td(context, &(struct ibv_td_init_attr) {}),
	};
	struct ibv_qp_init_attr_ex init = {
		.qp_type = IBV_QPT_RC, .cap = { DEPTH, DEPTH, 1, 1, BYTES },
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = fake.ops.alloc_parent_domain(context, &parent),
		.send_ops_flags = IBV_QP_EX_WITH_SEND,
	};

	td_cq = ibv_cq_ex_to_cq(fake.ops.create_cq_ex(context, &(struct ibv_cq_init_attr_ex) {
		.cqe = 4 * DEPTH, .comp_mask = IBV_CQ_INIT_ATTR_MASK_PD, .parent_domain = init.pd,
	}));
	init.send_cq = td_cq;
	init.recv_cq = td_cq;
	in_td.qp = fake.ops.create_qp_ex(context, &init);
	if (!parent.td || !in_td.qp || fake_connect(in_td.qp, PEER_GID))
		err(1, "thread domain");
}

static void set_up(void)
{
	static const struct fake_config config = {
		.dpm_flags = QEDR_DPM_TYPE_ROCE_ENHANCED | QEDR_DPM_TYPE_ROCE_LEGACY |
			     QEDR_DPM_TYPE_ROCE_EDPM_MODE,
		.extensions = QEDR_EXT_COMPACT_RINGS,
	};
	struct ibv_context *context = fake_open(&config);
	struct ibv_pd *pd = context ? fake.ops.alloc_pd(context) : NULL;
	size_t bytes;

	cq = pd ? fake.ops.create_cq(context, 4 * DEPTH, NULL, 0) : NULL;
	ends = calloc(end_count, sizeof(*ends));
	if (!cq || !ends)
		err(1, "cannot open the provider");

	bytes = -mallinfo2().uordblks;
	for (unsigned int i = 0; i < end_count; i++) {
		struct ibv_qp_init_attr init = {
			.send_cq = cq, .recv_cq = cq, .qp_type = IBV_QPT_RC,
			.cap = { DEPTH, DEPTH, 1, 1, BYTES },
		};

		ends[i].qp = fake.ops.create_qp(pd, &init);
		if (!ends[i].qp || fake_connect(ends[i].qp, PEER_GID))
			err(1, "QP %u", i);
		bytes += pin(&fake_object(ends[i].qp->handle)->ring) +
			 pin(&fake_object(ends[i].qp->handle)->rq);
	}
	printf("bytes-per-qp %zu\n", (bytes + mallinfo2().uordblks) / end_count);

	srq = fake.ops.create_srq(pd, &(struct ibv_srq_init_attr) { .attr = { DEPTH, 1 } });
	on_srq.qp = fake.ops.create_qp(pd, &(struct ibv_qp_init_attr) {
		.send_cq = cq, .recv_cq = cq, .srq = srq, .qp_type = IBV_QPT_RC,
	});
	if (!srq || !on_srq.qp || fake_connect(on_srq.qp, PEER_GID))
		err(1, "SRQ");

	for (unsigned int i = 0; i < CHAIN; i++) {
		bool last = i == CHAIN - 1;

		sends[i] = (struct ibv_send_wr) { i + 1, last ? NULL : &sends[i + 1], &sge, 1,
						  IBV_WR_SEND };
		recvs[i] = (struct ibv_recv_wr) { i + 1, last ? NULL : &recvs[i + 1], &sge, 1 };
	}
}

int main(int argc, char **argv)
{
	const char *only = getenv("ROW");
	unsigned int passes = argc > 4 ? atoi(argv[4]) : 1001;

	if (argc < 4)
		errx(2, "usage: bench PROVIDER.so|floor QPS busy|all [PASSES]");
	if (!strcmp(argv[1], "floor")) {
		measure_floors(passes);
		return 0;
	}
	if (!dlopen(argv[1], RTLD_NOW))
		errx(1, "%s", dlerror());
	end_count = atoi(argv[2]);
	take_turns = !strcmp(argv[3], "all");
	set_up();

	/* Bursts need an empty SQ each. When all QPs take turns, every lone send is one. */
	for (const struct row *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		if (row->timed == BOTH && take_turns)
			break;
		if (row->timed == BOTH && !in_td.qp && fake.ops.alloc_td)
			set_up_td();
		if ((!only || !strcmp(only, row->name)) &&
		    (!row->dpm || (end_count >= DEPTH && !take_turns)))
			measure(row, passes);
	}
	return 0;
}
