// SPDX-License-Identifier: GPL-2.0
/*
 * What posting and polling cost in whichever provider is loaded. It prints a name
 * and a fraction to a line. docs/performance.md has the method.
 */
#include <limits.h>
#include <sys/param.h>

#include "meters.h"
#include "qedr_lib_ex.h"

#define BATCH		1024
/* Single-stepping is slow. This many still hold one of a lazy CQ's doorbells. */
#define STEPPED_BATCH	128
#define CHAIN		16
#define MESSAGE		32
#define TRIES		4
#define QPS		512

enum verb { POST_SEND, POST_RECV, POLL_SENDS, POLL_RECVS, POLL_EMPTY };

static const struct row {
	const char *key;
	enum verb verb;
	int chain;		/* requests or completions in a call */
	unsigned int flags;
	bool idle;		/* one request, on an empty SQ */
	bool extended;		/* ibv_wr_*() or the extended CQ, in a thread domain */
} rows[] = {
	{ "post_send", POST_SEND, 1 },
	{ "post_send_chain", POST_SEND, CHAIN },
	{ "post_inline", POST_SEND, 1, IBV_SEND_INLINE },
	{ "post_send_idle", POST_SEND, 1, 0, true },
	{ "post_inline_idle", POST_SEND, 1, IBV_SEND_INLINE, true },
	{ "post_recv", POST_RECV, 1 },
	{ "post_recv_chain", POST_RECV, CHAIN },
	{ "poll_sends", POLL_SENDS, CHAIN },
	{ "poll_recvs", POLL_RECVS, CHAIN },
	{ "poll_send", POLL_SENDS, 1 },
	{ "poll_recv", POLL_RECVS, 1 },
	{ "poll_empty", POLL_EMPTY, 1 },
}, extended_rows[] = {
	{ "wr_send", POST_SEND, 1, 0, false, true },
	{ "wr_send_chain", POST_SEND, CHAIN, 0, false, true },
	{ "wr_send_idle", POST_SEND, 1, 0, true, true },
	{ "iterate_sends", POLL_SENDS, CHAIN, 0, false, true },
	{ "iterate_send", POLL_SENDS, 1, 0, false, true },
	{ "td_post_recv", POST_RECV, 1, 0, false, true },
};

enum meter { INSTRUCTIONS, DOORBELLS, BARRIERS };

struct cost {
	long long count;
	struct barriers barriers;
};

static struct pair p;
static struct ibv_sge sge;
static struct ibv_send_wr sends[CHAIN];
static struct ibv_recv_wr recvs[CHAIN];
static struct ibv_wc wcs[CHAIN];

static void build_requests(const struct end *end, int chain, unsigned int flags)
{
	sge = sge_at(end, 0, MESSAGE);
	for (int i = 0; i < chain; i++) {
		sends[i] = make_wr(IBV_WR_SEND, i, &sge, NULL, 0);
		sends[i].send_flags |= flags;
		sends[i].next = i + 1 < chain ? &sends[i + 1] : NULL;
		recvs[i] = (struct ibv_recv_wr){ i, i + 1 < chain ? &recvs[i + 1] : NULL, &sge, 1 };
	}
}

/* The measured loop. It returns the sum of what the verbs return. */
static int __attribute((noipa)) call(enum verb verb, const struct end *end, int chain, int calls)
{
	struct ibv_qp *qp = end->qp;
	struct ibv_cq *cq = end->cq;
	struct ibv_send_wr *bad_send;
	struct ibv_recv_wr *bad_recv;
	int sum = 0;

	if (verb == POST_SEND)
		while (calls--)
			sum += ibv_post_send(qp, sends, &bad_send);
	else if (verb == POST_RECV)
		while (calls--)
			sum += ibv_post_recv(qp, recvs, &bad_recv);
	else
		while (calls--)
			sum += ibv_poll_cq(cq, chain, wcs);
	return sum;
}

/* Each request gets an id, flags and an SGE, which ibv_post_send()'s caller has ready. */
static int __attribute((noipa)) post_batches(struct ibv_qp_ex *qp, int chain, int calls)
{
	const struct ibv_sge data = sge;
	int sum = 0;

	while (calls--) {
		unsigned long id = chain;

		ibv_wr_start(qp);
		do {
			qp->wr_id = id;
			qp->wr_flags = IBV_SEND_SIGNALED;
			ibv_wr_send(qp);
			ibv_wr_set_sge(qp, data.lkey, data.addr, data.length);
		} while (--id);
		sum += ibv_wr_complete(qp);
	}
	return sum;
}

/* Counts the good completions, and reads the id of each. */
static int __attribute((noipa)) iterate(struct ibv_cq_ex *cq, int chain, int calls)
{
	struct ibv_poll_cq_attr attr = {};
	int sum = 0;

	while (calls-- && !ibv_start_poll(cq, &attr)) {
		int left = chain;

		do
			wcs->wr_id = cq->wr_id;
		while (!cq->status && --left && !ibv_next_poll(cq));
		ibv_end_poll(cq);
		sum += chain - left;
	}
	return sum;
}

static int __attribute((noipa)) call_row(const struct row *row, const struct end *end, int calls)
{
	if (!row->extended || row->verb == POST_RECV)
		return call(row->verb, end, row->chain, calls);
	if (row->verb == POST_SEND)
		return post_batches((struct ibv_qp_ex *)end->qp, row->chain, calls);
	return iterate((struct ibv_cq_ex *)end->cq, row->chain, calls);
}

static void post_many(enum verb verb, const struct end *end, int count)
{
	int chain = MIN(count, CHAIN);

	build_requests(end, chain, 0);
	CHECK_OK(call(verb, end, chain, count / chain));
}

static void reap(struct end *end, int count)
{
	while (count--)
		CHECK_EQ(next_wc(end->cq).status, IBV_WC_SUCCESS);
}

/* The wire keeps order, so all that @b has sent so far is in when a read of @a returns. */
static void settle(void)
{
	struct ibv_sge into = sge_at(&p.b, 0, MESSAGE);
	struct ibv_send_wr wr = make_wr(IBV_WR_RDMA_READ, 0, &into, &p.a, 0);

	post_wr(&p.b, &wr);
	expect_wc(&p.b, 0, IBV_WC_RDMA_READ);
}

static void send_from_far(int count)
{
	post_many(POST_SEND, &p.b, count);
	reap(&p.b, count);
	settle();
}

static void prepare(const struct row *row, int count)
{
	if (row->verb == POST_SEND || row->verb == POLL_SENDS)
		post_many(POST_RECV, &p.b, count);
	if (row->verb == POST_SEND && !row->idle) {
		/* While this one's completion is not polled, the SQ is not empty. */
		post_many(POST_RECV, &p.b, 1);
		post_many(POST_SEND, &p.a, 1);
	} else if (row->verb == POLL_SENDS) {
		post_many(POST_SEND, &p.a, count);
		reap(&p.b, count);
		settle();
	} else if (row->verb == POLL_RECVS) {
		post_many(POST_RECV, &p.a, count);
		send_from_far(count);
	}
	build_requests(&p.a, row->chain, row->flags);
}

/* Also shows that the measured calls did their work. */
static void finish(const struct row *row, int count, int sum)
{
	CHECK_EQ(sum, row->verb == POLL_SENDS || row->verb == POLL_RECVS ? count : 0);
	if (row->verb == POST_SEND) {
		reap(&p.a, count + !row->idle);
		reap(&p.b, count + !row->idle);
	} else if (row->verb == POST_RECV) {
		send_from_far(count);
		reap(&p.a, count);
	}
	expect_no_wc(&p.a);
}

static long long __attribute((noipa)) timed(const struct row *row, const struct end *end,
					    int count, int *sum)
{
	int calls = count / row->chain;
	long long start = instructions();

	*sum = call_row(row, end, calls);
	return instructions() - start;
}

/* Less the cost of entering the loop and of reading the counter. */
static long long instructions_of(const struct row *row, const struct end *end, int count, int *sum)
{
	long long overhead = LLONG_MAX;

	for (int try = 0; try < TRIES; try++) {
		long long one = timed(row, end, 0, sum);

		overhead = MIN(overhead, one);
	}
	return timed(row, end, count, sum) - overhead;
}

static struct cost measure(const struct row *row, enum meter meter, int count)
{
	struct cost cost = {};
	int sum;

	prepare(row, count);
	if (meter == INSTRUCTIONS) {
		cost.count = instructions_of(row, &p.a, count, &sum);
	} else if (meter == DOORBELLS) {
		cost.count = -doorbells();
		sum = call_row(row, &p.a, count / row->chain);
		cost.count += doorbells();
	} else {
		barriers_start();
		sum = call_row(row, &p.a, count / row->chain);
		cost.barriers = barriers_stop();
	}
	finish(row, count, sum);
	return cost;
}

static int no_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	return 0;
}

static int no_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	return 0;
}

static int no_poll(struct ibv_cq *cq, int budget, struct ibv_wc *wc)
{
	return 0;
}

static long long floor_of(const struct row *row, int count)
{
	struct ibv_context context = {
		.ops = { .post_send = no_send, .post_recv = no_recv, .poll_cq = no_poll },
	};
	struct ibv_qp qp = { &context };
	struct ibv_cq cq = { &context };
	int sum;

	return instructions_of(row, &(struct end){ .qp = &qp, .cq = &cq }, count, &sum);
}

static void report(const struct row *row, bool only_instructions)
{
	int count = row->idle ? 1 : BATCH, stepped = MIN(count, STEPPED_BATCH);
	long long least = LLONG_MAX, floor = LLONG_MAX;
	struct barriers barriers;

	step("%s", row->key);
	/* The least leaves out the tries with an interrupt or a page fault. */
	for (int try = 0; try < TRIES; try++) {
		long long real = measure(row, INSTRUCTIONS, count).count;
		long long empty = row->extended ? 0 : floor_of(row, count);

		least = MIN(least, real);
		floor = MIN(floor, empty);
	}
	printf("%s.instructions %lld/%d\n", row->key, least, count);
	if (!row->extended)
		printf("%s.floor %lld/%d\n", row->key, floor, count);
	if (only_instructions)
		return;

	/* These three are for a call. */
	printf("%s.doorbells %lld/%d\n", row->key, measure(row, DOORBELLS, count).count,
	       count / row->chain);
	barriers = measure(row, BARRIERS, stepped).barriers;
	printf("%s.fences %lld/%d\n", row->key, barriers.fences, stepped / row->chain);
	printf("%s.locked %lld/%d\n", row->key, barriers.locked, stepped / row->chain);
}

/* Last, since a thread domain changes its context's old verbs. libqedr has none. */
static void report_extended(void)
{
	struct end_config config = p.a.config;

	if (!has_domains(p.a.context))
		return;
	/* This frees a DPM slot for the domain, even if there is only one. */
	pair_close(&p);
	pair_create(&p, &config);
	end_extend(&p.a, IN_THREAD_DOMAIN);
	connect_ends(&p.a, &p.b);
	exchange(&p.a, &p.b, MESSAGE);
	for (int i = 0; i < ARRAY_SIZE(extended_rows); i++)
		report(&extended_rows[i], !opt.injector);
}

static long long mapped_bytes(void)
{
	char text[128];

	CHECK(read_file("/proc/self/statm", text, sizeof(text)));
	return atoll(text) * getpagesize();
}

/* The QPs stay, so that the next ones cannot reuse their heap. */
static void report_memory(const char *key, unsigned int receives)
{
	long long before = mapped_bytes();

	for (int i = 0; i < QPS; i++) {
		struct ibv_qp_init_attr attr = end_qp_attr(&p.a);

		attr.cap = (struct ibv_qp_cap){ 128, receives, 1, 1 };
		MUST(ibv_create_qp(p.a.pd, &attr));
	}
	printf("%s.bytes %lld/%d\n", key, mapped_bytes() - before, QPS);
}

int main(int argc, char **argv)
{
	if (argc < 4)
		refuse("usage", "DEVICE PEER PEER_NETNS [INJECTOR]");
	use_devices(argv[1], argv[2]);
	opt.peer_netns = argv[3];
	opt.injector = argv[4];
	meters_check();

	pair_open(&p, &(struct end_config){ .depth = BATCH + 1, .max_inline = MESSAGE });
	exchange(&p.a, &p.b, MESSAGE);
	for (int i = 0; i < ARRAY_SIZE(rows); i++)
		report(&rows[i], !opt.injector);
	report_extended();
	report_memory("qp_sends", 1);
	report_memory("qp_both", 128);
	return 0;
}
