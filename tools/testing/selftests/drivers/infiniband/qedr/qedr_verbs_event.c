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
