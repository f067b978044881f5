// SPDX-License-Identifier: GPL-2.0
/* User verbs: shared receive queues and XRC. */
#include <fcntl.h>

#include "qedr_harness.h"
#include "qedr_lib_rc.h"

static const struct end_config with_srq = { .srq = true };

TEST_F(qedr, srq_serves_two_qps)
{
	struct ibv_qp_init_attr attr;
	struct pair p, q;

	pair_open(&p, &with_srq);
	q = p;
	attr = end_qp_attr(&p.a);
	q.a.qp = MUST(ibv_create_qp(p.a.pd, &attr));
	attr = end_qp_attr(&p.b);
	q.b.qp = MUST(ibv_create_qp(p.b.pd, &attr));
	connect_ends(&q.a, &q.b);
	for (int i = 0; i < 4; i++) {
		exchange(&p.a, &p.b, 3000 + i);
		exchange(&q.a, &q.b, 100 + i);
	}

	/* One QP's end takes nothing from the other. */
	post_recv(&q.b, 1, 0, 64);
	ASSERT_EQ(0, ibv_destroy_qp(p.b.qp));
	post_send(&q.a, 2, 0, 8);
	expect_wc(&q.b, 1, IBV_WC_RECV);
}

static struct ibv_srq_attr query_srq(struct ibv_srq *srq)
{
	struct ibv_srq_attr attr;

	ASSERT_EQ(0, ibv_query_srq(srq, &attr));
	return attr;
}

TEST_F(qedr, query_srq)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = 20, .max_sge = 2 } };
	struct ibv_pd *pd = MUST(ibv_alloc_pd(context_of(opt.device)));
	struct ibv_srq *srq = MUST(ibv_create_srq(pd, &init));
	struct ibv_srq_attr attr = { .srq_limit = 5 };

	ASSERT_GE(init.attr.max_wr, 20);
	ASSERT_GE(init.attr.max_sge, 2);
	ASSERT_EQ(init.attr.max_wr, query_srq(srq).max_wr);
	ASSERT_EQ(init.attr.max_sge, query_srq(srq).max_sge);
	ASSERT_EQ(0, query_srq(srq).srq_limit);
	ASSERT_EQ(0, ibv_modify_srq(srq, &attr, IBV_SRQ_LIMIT));
	ASSERT_EQ(5, query_srq(srq).srq_limit);

	attr.srq_limit = init.attr.max_wr + 1;
	ASSERT_EQ(EINVAL, ibv_modify_srq(srq, &attr, IBV_SRQ_LIMIT));
	ASSERT_EQ(0, ibv_modify_srq(srq, &attr, 0));
	attr.max_wr = 40;
	ASSERT_TRUE(ibv_modify_srq(srq, &attr, IBV_SRQ_MAX_WR));
	ASSERT_EQ(5, query_srq(srq).srq_limit);
	ASSERT_EQ(init.attr.max_wr, query_srq(srq).max_wr);
}

TEST_F(qedr, srq_limit_event)
{
	struct ibv_srq_attr attr = { .srq_limit = 4 };
	enum ibv_event_type type;
	struct pair p;
	void *object;

	pair_open(&p, &with_srq);
	for (int i = 0; i < 8; i++)
		post_recv(&p.b, i, 0, 64);
	ASSERT_EQ(0, ibv_modify_srq(p.b.srq, &attr, IBV_SRQ_LIMIT));
	for (int i = 0; i < 6; i++) {
		while (i < 4 && next_async(p.b.context, 0, &type, &object)) {
			ASSERT_NE(IBV_EVENT_SRQ_LIMIT_REACHED, type)
				TH_LOG("%s", ibv_event_type_str(type));
		}
		post_send(&p.a, i, 0, 8);
		expect_wc(&p.b, i, IBV_WC_RECV);
	}
	expect_async(p.b.context, IBV_EVENT_SRQ_LIMIT_REACHED, p.b.srq);
	/* The event disarms the limit. */
	ASSERT_EQ(0, query_srq(p.b.srq).srq_limit);
}

TEST_F_NEEDS(qedr, srq_running_empty_is_not_fatal, ROCE)
{
	enum ibv_event_type type;
	struct pair p;
	void *object;

	pair_open(&p, &with_srq);
	post_send(&p.a, 1, 0, 8);
	post_recv(&p.a, 2, 0, 0);
	post_send(&p.b, 3, 0, 0);
	expect_wc(&p.b, 3, IBV_WC_SEND);
	post_recv(&p.b, 4, 0, 64);
	expect_wc(&p.b, 4, IBV_WC_RECV);
	while (next_async(p.b.context, 0, &type, &object)) {
		ASSERT_NE(IBV_EVENT_SRQ_ERR, type)
			TH_LOG("%s", ibv_event_type_str(type));
	}
}

TEST_F(qedr, srq_last_wqe_event)
{
	struct pair p;

	pair_open(&p, &with_srq);
	exchange(&p.a, &p.b, 8);
	ASSERT_EQ(0, qp_move(p.b.qp, IBV_QPS_ERR, NULL));
	expect_async(p.b.context, IBV_EVENT_QP_LAST_WQE_REACHED, p.b.qp);
}

TEST_F(qedr, srq_last_wqe_event_unconnected)
{
	struct end end;

	end_open(&end, opt.device, &with_srq);
	qp_bring_to(end.qp, IBV_QPS_INIT, NULL);
	ASSERT_EQ(0, qp_move(end.qp, IBV_QPS_ERR, NULL));
	expect_async(end.context, IBV_EVENT_QP_LAST_WQE_REACHED, end.qp);
}

struct xrc {
	struct pair p;
	struct ibv_srq *srq[2];
	uint32_t number[2];
};

/* Swaps the pair's RC QPs for an XRC initiator and a target with two SRQs. */
static void xrc_open(struct xrc *x)
{
	struct ibv_xrcd_init_attr domain = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = -1,
		.oflags = O_CREAT,
	};
	struct end *a = &x->p.a, *b = &x->p.b;
	struct ibv_qp_init_attr_ex attr;
	struct ibv_xrcd *xrcd;

	pair_create(&x->p, NULL);
	xrcd = MUST(ibv_open_xrcd(b->context, &domain));
	for (int i = 0; i < 2; i++) {
		struct ibv_srq_init_attr_ex srq = {
			.attr = { .max_wr = 16, .max_sge = 1 },
			.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
				     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
			.srq_type = IBV_SRQT_XRC,
			.pd = b->pd,
			.xrcd = xrcd,
			.cq = b->cq,
		};

		x->srq[i] = MUST(ibv_create_srq_ex(b->context, &srq));
		ASSERT_EQ(0, ibv_get_srq_num(x->srq[i], &x->number[i]));
	}
	attr = (struct ibv_qp_init_attr_ex) {
		.qp_type = IBV_QPT_XRC_RECV,
		.comp_mask = IBV_QP_INIT_ATTR_XRCD,
		.xrcd = xrcd,
	};
	b->qp = MUST(ibv_create_qp_ex(b->context, &attr));
	attr = (struct ibv_qp_init_attr_ex) {
		.qp_type = IBV_QPT_XRC_SEND,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = a->pd,
		.send_cq = a->cq,
		.cap = { .max_send_wr = 16, .max_send_sge = 1 },
	};
	a->qp = MUST(ibv_create_qp_ex(a->context, &attr));
	qp_bring_to(b->qp, IBV_QPS_RTR, a->qp);
	qp_bring_to(a->qp, IBV_QPS_RTS, b->qp);
}

static void xrc_post(struct xrc *x, enum ibv_wr_opcode opcode, int srq, size_t length)
{
	struct ibv_sge sge = sge_at(&x->p.a, 0, length);
	struct ibv_send_wr wr = make_wr(opcode, opcode, &sge, &x->p.b, 7);

	wr.qp_type.xrc.remote_srqn = x->number[srq];
	post_wr(&x->p.a, &wr);
	expect_status(&x->p.a, opcode, IBV_WC_SUCCESS);
}

TEST_F_NEEDS(qedr, xrc_send, ROCE)
{
	struct xrc x;

	xrc_open(&x);
	for (int i = 0; i < 2; i++) {
		x.p.b.srq = x.srq[i];
		post_recv(&x.p.b, i, 100 * i, 4096);
	}
	for (int i = 1; i >= 0; i--) {
		fill(x.p.a.buf, 3000, i);
		xrc_post(&x, IBV_WR_SEND, i, 3000);
		/* This also holds the completion to the target's QP number. */
		ASSERT_EQ(3000, expect_wc(&x.p.b, i, IBV_WC_RECV).byte_len);
		expect_only(&x.p.b, 100 * i, 3000, i);
	}
}

TEST_F_NEEDS(qedr, xrc_write_and_read, ROCE)
{
	struct xrc x;

	xrc_open(&x);
	fill(x.p.a.buf, 3000, 1);
	xrc_post(&x, IBV_WR_RDMA_WRITE, 0, 3000);
	expect_only(&x.p.a, 0, 3000, 1);
	xrc_post(&x, IBV_WR_RDMA_READ, 1, 3000);
	expect_only(&x.p.a, 0, 3000, 1);
	expect_only(&x.p.b, 7, 3000, 1);
}

TEST_F_NEEDS(qedr, query_xrc, ROCE)
{
	struct xrc x;

	xrc_open(&x);
	ASSERT_EQ(IBV_QPS_RTS, qp_state(x.p.a.qp));
	ASSERT_EQ(IBV_QPS_RTR, qp_state(x.p.b.qp));
}

TEST_F_NEEDS(qedr, xrc_limit_event, ROCE)
{
	struct ibv_srq_attr attr = { .srq_limit = 2 };
	struct xrc x;

	xrc_open(&x);
	x.p.b.srq = x.srq[1];
	for (int i = 0; i < 3; i++)
		post_recv(&x.p.b, i, 0, 64);
	ASSERT_EQ(0, ibv_modify_srq(x.srq[1], &attr, IBV_SRQ_LIMIT));
	for (int i = 0; i < 3; i++)
		xrc_post(&x, IBV_WR_SEND, 1, 8);
	expect_async(x.p.b.context, IBV_EVENT_SRQ_LIMIT_REACHED, x.srq[1]);
}

static void create_small_srq(struct end *end, bool xrc)
{
	struct ibv_xrcd_init_attr domain = {
		IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1, O_CREAT
	};
	struct ibv_srq_init_attr_ex attr = {
		.attr = { .max_wr = 1, .max_sge = 1 },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD,
		.pd = end->pd,
	};

	if (xrc) {
		attr.comp_mask |= IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ;
		attr.srq_type = IBV_SRQT_XRC;
		attr.xrcd = MUST(ibv_open_xrcd(end->context, &domain));
		attr.cq = end->cq;
	}
	ASSERT_NE(NULL, ibv_create_srq_ex(end->context, &attr));
}

/* Firmware has an erratum beyond 32. These SRQs carry no traffic, but a card may still mind. */
TEST_F_NEEDS(qedr, srq_beyond_the_advertised, EXCLUSIVE)
{
	long long before = hw_counter("srqs_beyond_safe");
	int advertised = device_limits().max_srq;
	struct end end;

	note("max_srq is %d", advertised);
	ASSERT_EQ(module_parameter("max_srq"), advertised);
	if (advertised < 32 || hw_counter("active_srqs"))
		SKIP(return, "needs at least 32 SRQs, and all of them");

	end_open(&end, opt.device, NULL);
	new_log_lines();
	for (int i = 0; i < advertised; i++)
		create_small_srq(&end, !i && !opt.iwarp);
	ASSERT_EQ(before, hw_counter("srqs_beyond_safe"));
	ASSERT_LE(new_log_lines(), 0);

	create_small_srq(&end, !opt.iwarp);
	create_small_srq(&end, false);
	ASSERT_EQ(before + 2, hw_counter("srqs_beyond_safe"));
	ASSERT_EQ(before ? 0 : 1, new_log_lines());
}
