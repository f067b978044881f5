// SPDX-License-Identifier: GPL-2.0
/* User verbs: completion events and asynchronous events. */
#include "qedr_harness.h"
#include "qedr_lib_rc.h"

TEST_F(qedr, cq_events_on_every_vector)
{
	for (int vector = 0; vector < context_of(opt.peer)->num_comp_vectors; vector++) {
		struct pair p;

		step("vector %d", vector);
		end_open(&p.a, opt.device, NULL);
		end_open(&p.b, opt.peer, &(struct end_config){ .vector = vector });
		connect_ends(&p.a, &p.b);
		for (int round = 0; round < 3; round++) {
			ASSERT_EQ(0, ibv_req_notify_cq(p.b.cq, 0));
			post_recv(&p.b, 1, 0, 0);
			post_send(&p.a, 2, 0, 0);
			expect_cq_event(&p.b);
			expect_wc(&p.b, 1, IBV_WC_RECV);
			expect_wc(&p.a, 2, IBV_WC_SEND);
			/* Arming is good for one event. */
			exchange(&p.a, &p.b, 8);
			ASSERT_FALSE(wait_readable(p.b.channel->fd, 0));
		}
		pair_close(&p);
	}
}

TEST_F(qedr, cq_solicited_only)
{
	struct ibv_send_wr wr = make_wr(IBV_WR_SEND, 1, NULL, NULL, 0);
	struct pair p;

	pair_open(&p, NULL);
	ASSERT_EQ(0, ibv_req_notify_cq(p.b.cq, 1));
	exchange(&p.a, &p.b, 8);
	exchange(&p.a, &p.b, 8);
	ASSERT_FALSE(wait_readable(p.b.channel->fd, 0));
	wr.send_flags |= IBV_SEND_SOLICITED;
	post_recv(&p.b, 2, 0, 0);
	post_wr(&p.a, &wr);
	expect_cq_event(&p.b);
}

/* Receives are never merged, so a ring of one page overflows at a known point. */
TEST_F(qedr, cq_overflow)
{
	/* A page of entries, and another for a provider that rings late */
	unsigned int count = 2 * sysconf(_SC_PAGESIZE) / 32 + 8;
	struct pair p;

	end_open(&p.a, opt.device, &(struct end_config){ .depth = count });
	end_open(&p.b, opt.peer, &(struct end_config){ .depth = count, .cqe = 1 });
	connect_ends(&p.a, &p.b);
	for (int i = 0; i < count; i++)
		post_recv(&p.b, i, 0, 0);
	for (int i = 0; i < count; i++)
		post_send(&p.a, i, 0, 0);
	expect_async(p.b.context, IBV_EVENT_CQ_ERR, p.b.cq);
}

static void raise_and_expect(struct end *end, const char *code, enum ibv_event_type type,
			     const void *object)
{
	step("%s", code);
	inject("event async %s qp=%u", code, end->qp->qp_num);
	expect_async(end->context, type, object);
}

static void open_with_srq(struct pair *p)
{
	end_open(&p->a, opt.device, &(struct end_config){ .srq = true });
	end_open(&p->b, opt.peer, NULL);
	connect_ends(&p->a, &p->b);
}

TEST_F_NEEDS(qedr, event_cq_and_srq, INJECT)
{
	enum ibv_event_type type;
	struct pair p;
	void *object;

	open_with_srq(&p);
	inject("event async srq-empty qp=%u", p.a.qp->qp_num);
	inject("event async srq-limit qp=%u", p.a.qp->qp_num);
	do {
		ASSERT_TRUE(next_async(p.a.context, WAIT_MS, &type, &object));
		ASSERT_NE(IBV_EVENT_SRQ_ERR, type);
	} while (type != IBV_EVENT_SRQ_LIMIT_REACHED);
	ASSERT_EQ(p.a.srq, object);
	raise_and_expect(&p.a, "cq-overflow", IBV_EVENT_CQ_ERR, p.a.cq);
}

TEST_F_NEEDS(qedr, event_roce_codes, ROCE | INJECT)
{
	static const struct {
		const char *code;
		enum ibv_event_type type;
	} events[] = {
		{ "comm-est", IBV_EVENT_COMM_EST },
		{ "sq-drained", IBV_EVENT_SQ_DRAINED },
		{ "last-wqe", IBV_EVENT_QP_LAST_WQE_REACHED },
		{ "invalid-request", IBV_EVENT_QP_REQ_ERR },
		{ "access-error", IBV_EVENT_QP_ACCESS_ERR },
		{ "qp-catastrophic", IBV_EVENT_QP_FATAL },
		{ "local-catastrophic", IBV_EVENT_QP_FATAL },
		{ "xrc-domain", IBV_EVENT_QP_ACCESS_ERR },
		{ "invalid-xrceth", IBV_EVENT_QP_ACCESS_ERR },
	};
	struct pair p;

	open_with_srq(&p);
	for (int i = 0; i < ARRAY_SIZE(events); i++)
		raise_and_expect(&p.a, events[i].code, events[i].type, p.a.qp);
	raise_and_expect(&p.a, "cq-error", IBV_EVENT_CQ_ERR, p.a.cq);
	raise_and_expect(&p.a, "xrc-srq-catastrophic", IBV_EVENT_CQ_ERR, p.a.cq);
}

TEST_F_NEEDS(qedr, event_iwarp_codes, IWARP | INJECT)
{
	static const struct {
		const char *code;
		enum ibv_event_type type;
	} events[] = {
		{ "remote-protection", IBV_EVENT_QP_ACCESS_ERR },
		{ "local-access", IBV_EVENT_QP_ACCESS_ERR },
		{ "local-catastrophic", IBV_EVENT_QP_FATAL },
		{ "rq-empty", IBV_EVENT_QP_FATAL },
	};

	for (int i = 0; i < ARRAY_SIZE(events); i++) {
		struct pair p;

		step("%s", events[i].code);
		pair_open(&p, NULL);
		inject("iwarp inject %s %u", events[i].code, p.a.qp->qp_num);
		expect_async(p.a.context, events[i].type, p.a.qp);
		pair_close(&p);
	}
}

/* Events for objects that are gone, or never were, must not land on those that took their place. */
TEST_F_NEEDS(qedr, event_stale_handles, INJECT)
{
	unsigned long long stale;
	enum ibv_event_type type;
	struct pair p;
	void *object;

	open_with_srq(&p);
	stale = strtoull((char *)MUST(strstr(inject("event async cq-overflow qp=%u",
						    p.a.qp->qp_num), "0x")), NULL, 16);
	expect_async(p.a.context, IBV_EVENT_CQ_ERR, p.a.cq);
	pair_close(&p);
	open_with_srq(&p);
	inject("event async cq-overflow handle=%#llx", stale);
	inject("event async cq-overflow handle=0xffff888000001000");
	if (!opt.iwarp)
		inject("event async qp-catastrophic handle=0xffff888000001000");
	inject("event async srq-limit qp=%u", p.a.qp->qp_num);
	do {
		ASSERT_TRUE(next_async(p.a.context, WAIT_MS, &type, &object));
		ASSERT_NE(IBV_EVENT_CQ_ERR, type);
		ASSERT_NE(IBV_EVENT_QP_FATAL, type);
	} while (type != IBV_EVENT_SRQ_LIMIT_REACHED);
	exchange(&p.b, &p.a, 100);
}

/* Raises the event, and returns the handle that firmware sent with it. */
static unsigned long long raise_on(struct end *end, const char *code)
{
	const char *reply = inject("event async %s qp=%u", code, end->qp->qp_num);

	step("%s", code);
	return strtoull((char *)MUST(strchr(reply, '=')) + 1, NULL, 16);
}

static void expect_one_more(const char *counter, long long before)
{
	long long start = now_ms();

	while (hw_counter(counter) == before)
		ASSERT_TRUE(keep_waiting(start));
	ASSERT_EQ(before + 1, hw_counter(counter));
}

static unsigned long long expect_counted(struct end *end, const char *code, const char *counter)
{
	long long before = hw_counter(counter);
	unsigned long long handle = raise_on(end, code);

	expect_one_more(counter, before);
	return handle;
}

static void expect_stale_event(const char *code, unsigned long long handle)
{
	long long before = hw_counter("stale_events");

	step("%s for %#llx", code, handle);
	inject("event async %s handle=%#llx", code, handle);
	expect_one_more("stale_events", before);
}

/* Any user can cause these, so the driver logs none. */
TEST_F_NEEDS(qedr, event_counted_quietly, INJECT | EXCLUSIVE)
{
	long long stale = hw_counter("stale_events");
	struct pair p;

	open_with_srq(&p);
	if (new_log_lines() < 0)
		SKIP(return, "cannot read the kernel's log");
	expect_counted(&p.a, "srq-empty", "event_srq_empty");
	expect_counted(&p.a, "srq-limit", "event_srq_limit");
	expect_counted(&p.a, opt.iwarp ? "cq-overflow" : "cq-error", "event_cq_error");
	if (!opt.iwarp)
		expect_counted(&p.a, "qp-catastrophic", "event_qp_fatal");
	ASSERT_EQ(stale, hw_counter("stale_events"));
	/* qed logs each of iWARP's itself. */
	if (!opt.iwarp)
		ASSERT_EQ(0, new_log_lines());
}

TEST_F_NEEDS(qedr, event_stale_is_counted, INJECT | EXCLUSIVE)
{
	unsigned long long vectors = context_of(opt.device)->num_comp_vectors, srq, qp;
	struct pair p;

	/* The fourth byte of a CQ's handle is its vector. */
	expect_stale_event("cq-overflow", vectors << 24);

	open_with_srq(&p);
	srq = expect_counted(&p.a, "srq-limit", "event_srq_limit");
	if (!opt.iwarp) {
		qp = expect_counted(&p.a, "comm-est", "event_comm_established");
		ASSERT_EQ(0, qp_move(p.a.qp, IBV_QPS_ERR, NULL));
		ASSERT_EQ(0, qp_move(p.a.qp, IBV_QPS_RESET, NULL));
		expect_stale_event("qp-catastrophic", qp);
		ASSERT_EQ(IBV_QPS_RESET, qp_state(p.a.qp));
	}
	pair_close(&p);
	expect_stale_event("srq-limit", srq);
}

/* Its owner may be waiting for this before it calls any verb. */
TEST_F_NEEDS(qedr, event_last_wqe_follows_a_failure, ROCE | INJECT | LONG)
{
	struct pair p;

	open_with_srq(&p);
	raise_and_expect(&p.a, "qp-catastrophic", IBV_EVENT_QP_FATAL, p.a.qp);
	expect_async(p.a.context, IBV_EVENT_QP_LAST_WQE_REACHED, p.a.qp);
}

/* Only a reset of the adapter brings the device back. */
TEST_F_NEEDS(qedr, event_device_lost, ROCE | INJECT | EXCLUSIVE | LONG | KEEPS)
{
	struct end unused;
	struct pair p;

	pair_open(&p, NULL);
	end_open(&unused, opt.device, NULL);
	inject("ramrod query_qp mute");
	ASSERT_EQ(IBV_QPS_ERR, qp_state(p.a.qp));
	expect_async(p.a.context, IBV_EVENT_DEVICE_FATAL, NULL);
	expect_async(p.a.context, IBV_EVENT_PORT_ERR, NULL);
	ASSERT_EQ(1, hw_counter("event_device_fatal"));
	ASSERT_EQ(EIO, qp_move(unused.qp, IBV_QPS_INIT, NULL));
	ASSERT_EQ(IBV_QPS_RESET, qp_state(unused.qp));
	ASSERT_EQ(EIO, qp_move(p.a.qp, IBV_QPS_RESET, NULL));
}
