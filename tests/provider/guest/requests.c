// SPDX-License-Identifier: GPL-2.0
/* Work requests that must be refused, and what the queue does afterwards. */
#include "common.h"

#define SMALL_DEPTH	4
/* Far more than any ring for SMALL_DEPTH holds */
#define FLOOD		1000

static const struct end_config small = { .depth = SMALL_DEPTH, .cqe = 64, .max_inline = 16 };

static int try_recv(struct end *end, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	return end->srq ? ibv_post_srq_recv(end->srq, wr, bad) : ibv_post_recv(end->qp, wr, bad);
}

static void expect_errno(int got, int want)
{
	if (!got)
		FAIL("the request was accepted");
	if (got != want)
		FAIL("the request was refused with %d, expected %d", got, want);
}

static void refuse_send(struct end *end, struct ibv_send_wr *wr, int err)
{
	struct ibv_send_wr *bad = NULL;

	expect_errno(ibv_post_send(end->qp, wr, &bad), err);
	ASSERT_EQ(wr, bad);
}

static void refuse_recv(struct end *end, struct ibv_recv_wr *wr, int err)
{
	struct ibv_recv_wr *bad = NULL;

	expect_errno(try_recv(end, wr, &bad), err);
	ASSERT_EQ(wr, bad);
}

/* The SQ still takes exactly what it was granted, and each request completes in turn. */
static void expect_whole_sq(struct pair *p)
{
	struct ibv_send_wr wr = make_wr(IBV_WR_RDMA_WRITE, 0, NULL, &p->b, 0);
	unsigned int depth = granted(p->a.qp).max_send_wr;

	for (unsigned int i = 0; i < depth; i++)
		post_write(&p->a, &p->b, i, 8, 0);
	refuse_send(&p->a, &wr, ENOMEM);
	for (unsigned int i = 0; i < depth; i++)
		expect_wc(&p->a, i, IBV_WC_RDMA_WRITE);
	expect_no_wc(&p->a);
}

/* Posts @wr alone, and then between two good requests, of which only the first may go. */
static void expect_bad_send(struct pair *p, struct ibv_send_wr wr)
{
	struct ibv_send_wr before = make_wr(IBV_WR_RDMA_WRITE, 1, NULL, &p->b, 0);
	struct ibv_send_wr after = make_wr(IBV_WR_RDMA_WRITE, 3, NULL, &p->b, 0), *bad = NULL;

	refuse_send(&p->a, &wr, EINVAL);
	before.next = &wr;
	wr.next = &after;
	expect_errno(ibv_post_send(p->a.qp, &before, &bad), EINVAL);
	ASSERT_EQ(&wr, bad);
	expect_wc(&p->a, 1, IBV_WC_RDMA_WRITE);
	expect_whole_sq(p);
}

static struct ibv_send_wr write_of(struct pair *p, struct ibv_sge *sges, int count, size_t each)
{
	struct ibv_send_wr wr;

	for (int i = 0; i < count; i++)
		sges[i] = sge_at(&p->a, 0, each);
	wr = make_wr(IBV_WR_RDMA_WRITE, 2, sges, &p->b, 0);
	wr.num_sge = count;
	return wr;
}

static struct ibv_send_wr inlined(struct ibv_send_wr wr)
{
	wr.send_flags |= IBV_SEND_INLINE;
	return wr;
}

TEST_F(qedr, bad_opcodes)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_LOCAL_INV, IBV_WR_BIND_MW, IBV_WR_TSO, IBV_WR_FLUSH, 32, 1000, -1,
		/* These on iWARP only */
		IBV_WR_SEND_WITH_IMM, IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WR_ATOMIC_CMP_AND_SWP,
		IBV_WR_ATOMIC_FETCH_AND_ADD,
	};
	struct ibv_send_wr wr;
	struct ibv_sge sge;
	struct pair p;

	pair_open(&p, &small);
	wr = write_of(&p, &sge, 1, 8);
	/* With windows, the first is good. */
	for (int i = has_windows(); i < ARRAY_SIZE(opcodes) - (opt.iwarp ? 0 : 4); i++) {
		step("opcode %d", opcodes[i]);
		wr.opcode = opcodes[i];
		expect_bad_send(&p, wr);
		expect_bad_send(&p, inlined(wr));
	}
}

TEST_F(qedr, too_many_send_sges)
{
	struct ibv_sge sges[MAX_SGE + 2];
	struct pair p;

	pair_open(&p, &small);
	expect_bad_send(&p, write_of(&p, sges, MAX_SGE + 2, 8));
	expect_bad_send(&p, write_of(&p, sges, MAX_SGE + 1, 8));
	sges[0] = sge_at(&p.a, 0, 8);
	expect_bad_send(&p, write_of(&p, sges, -1, 8));
}

TEST_F(qedr, too_much_inline)
{
	struct ibv_sge sges[2];
	struct pair p;

	pair_open(&p, &(struct end_config){ .depth = SMALL_DEPTH, .max_inline = inline_limit() });
	expect_bad_send(&p, inlined(write_of(&p, sges, 1, inline_limit() + 1)));
	expect_bad_send(&p, inlined(write_of(&p, sges, 2, inline_limit() / 2 + 1)));
}

/* A deep SQ has no spare room, so its limit may be below the adapter's. */
TEST_F(qedr, inline_as_granted)
{
	struct ibv_sge sge;
	unsigned int most;
	struct pair p;

	pair_open(&p, &(struct end_config){ .depth = 64, .max_inline = 1 });
	most = granted(p.a.qp).max_inline_data;
	fill(p.a.buf, most, 1);
	for (int i = 0; i < 64; i++)
		post_write(&p.a, &p.b, i, most, IBV_SEND_INLINE);
	for (int i = 0; i < 64; i++)
		expect_wc(&p.a, i, IBV_WC_RDMA_WRITE);
	read_back(&p.a, &p.b);
	expect_only(&p.b, 0, most, 1);
	expect_bad_send(&p, inlined(write_of(&p, &sge, 1, most + 1)));
}

TEST_F(qedr, lengths_that_wrap)
{
	struct ibv_sge sges[2];
	struct pair p;

	pair_open(&p, &small);
	expect_bad_send(&p, inlined(write_of(&p, sges, 2, 1U << 31)));
	expect_bad_send(&p, write_of(&p, sges, 2, 1U << 31));
	expect_bad_send(&p, write_of(&p, sges, 1, UINT32_MAX));
}

TEST_F(qedr, full_sq)
{
	struct pair p;

	pair_open(&p, &small);
	/* Enough to pass the ring's end */
	for (int i = 0; i < 40; i++)
		expect_whole_sq(&p);
}

/* A provider sends bursts only on an SQ that it knows to be empty. */
TEST_F_NEEDS(qedr, sq_is_empty_after_a_refusal, INJECT)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_BIND_MW }, *bad;
	struct span span;
	struct pair p;

	pair_open(&p, NULL);
	for (int i = 0; i < 10; i++)
		exchange(&p.a, &p.b, 8);
	ASSERT_NE(0, ibv_post_send(p.a.qp, &wr, &bad));
	span.before = take_stats();
	exchange(&p.a, &p.b, 8);
	span.after = take_stats();
	expect_rise(&span, "dpm_bursts", 1);
}

static void flood_with_receives(bool shared)
{
	struct ibv_recv_wr wr = {}, *bad = NULL;
	struct ibv_srq_attr attr;
	struct pair p;
	int err = 0;

	pair_open(&p, &(struct end_config){ .depth = SMALL_DEPTH, .cqe = 64, .srq = shared });
	for (int lap = 0; lap < 2; lap++) {
		for (wr.wr_id = 0; wr.wr_id < FLOOD; wr.wr_id++) {
			err = try_recv(&p.b, &wr, &bad);
			if (err)
				break;
		}
		for (unsigned int id = 0; id < wr.wr_id; id++) {
			post_send(&p.a, id, 0, 0);
			expect_wc(&p.a, id, IBV_WC_SEND);
			expect_wc(&p.b, id, IBV_WC_RECV);
		}
		expect_errno(err, ENOMEM);
		ASSERT_EQ(&wr, bad);
		if (shared)
			ASSERT_EQ(0, ibv_query_srq(p.b.srq, &attr));
		ASSERT_EQ(shared ? attr.max_wr : granted(p.b.qp).max_recv_wr, wr.wr_id);
	}
}

TEST_F(qedr, full_rq)
{
	flood_with_receives(false);
}

TEST_F(qedr, full_srq)
{
	flood_with_receives(true);
}

static void bad_receives(bool shared)
{
	struct ibv_recv_wr after = { .wr_id = 3 }, wr = { .wr_id = 2 }, *bad = NULL;
	struct ibv_recv_wr before = { .wr_id = 1, .next = &wr };
	static const int counts[] = { MAX_SGE + 1, -1 };
	struct ibv_sge sges[MAX_SGE + 1] = {};
	struct pair p;

	pair_open(&p, &(struct end_config){ .srq = shared });
	wr.sg_list = sges;
	for (int i = 0; i < ARRAY_SIZE(counts); i++) {
		wr.num_sge = counts[i];
		wr.next = NULL;
		refuse_recv(&p.b, &wr, EINVAL);
		wr.next = &after;
		expect_errno(try_recv(&p.b, &before, &bad), EINVAL);
		ASSERT_EQ(&wr, bad);

		post_send(&p.a, 1, 0, 0);
		expect_wc(&p.a, 1, IBV_WC_SEND);
		expect_wc(&p.b, 1, IBV_WC_RECV);
		exchange(&p.a, &p.b, 100);
	}
	if (shared) {
		step("a receive for a QP that has an SRQ");
		p.b.srq = NULL;
		refuse_recv(&p.b, &after, EINVAL);
	}
}

TEST_F(qedr, too_many_recv_sges)
{
	bad_receives(false);
}

TEST_F(qedr, too_many_srq_sges)
{
	bad_receives(true);
}

TEST_F_NEEDS(qedr, posts_before_their_state, ROCE)
{
	struct ibv_send_wr send = make_wr(IBV_WR_SEND, 1, NULL, NULL, 0);
	struct ibv_recv_wr recv = {};
	struct pair p;

	pair_create(&p, &small);
	refuse_recv(&p.a, &recv, EINVAL);
	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++) {
		refuse_send(&p.a, &send, EINVAL);
		ASSERT_EQ(0, qp_move(p.a.qp, state, p.b.qp));
	}
	qp_bring_to(p.b.qp, IBV_QPS_RTS, p.a.qp);
	exchange(&p.b, &p.a, 100);
	expect_whole_sq(&p);
}

TEST_F_NEEDS(qedr, xrc_inline_write, ROCE)
{
	struct ibv_qp_init_attr_ex attr;
	struct ibv_send_wr wr;
	struct ibv_xrcd *xrcd;
	struct ibv_sge sge;
	struct pair p;

	pair_create(&p, NULL);
	xrcd = open_xrcd(p.b.context);
	attr = (struct ibv_qp_init_attr_ex){
		.qp_type = IBV_QPT_XRC_RECV, .comp_mask = IBV_QP_INIT_ATTR_XRCD, .xrcd = xrcd,
	};
	p.b.qp = MUST(ibv_create_qp_ex(p.b.context, &attr));
	attr = (struct ibv_qp_init_attr_ex){
		.qp_type = IBV_QPT_XRC_SEND, .comp_mask = IBV_QP_INIT_ATTR_PD, .pd = p.a.pd,
		.send_cq = p.a.cq, .cap = { 4, 0, 1, 0, 64 },
	};
	p.a.qp = MUST(ibv_create_qp_ex(p.a.context, &attr));
	qp_bring_to(p.b.qp, IBV_QPS_RTR, p.a.qp);
	qp_bring_to(p.a.qp, IBV_QPS_RTS, p.b.qp);

	fill(p.a.buf, 45, 1);
	wr = inlined(write_of(&p, &sge, 1, 45));
	ASSERT_EQ(0, ibv_get_srq_num(create_xrc_srq(&p.b, xrcd), &wr.qp_type.xrc.remote_srqn));
	step("posting the write");
	post_wr(&p.a, &wr);
	expect_wc(&p.a, 2, IBV_WC_RDMA_WRITE);
	expect_only(&p.b, 0, 45, 1);
}
