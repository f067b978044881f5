// SPDX-License-Identifier: GPL-2.0
/* How often the provider rings, and its DPM bursts, which the model compares with the ring. */
#include "common.h"

#define CHAIN	16

TEST_F_NEEDS(qedr, one_doorbell_for_receives, INJECT)
{
	struct ibv_recv_wr wrs[CHAIN] = {}, *bad;
	struct span span;
	struct pair p;

	pair_open(&p, NULL);
	for (int i = 0; i < CHAIN; i++) {
		wrs[i].wr_id = i;
		wrs[i].next = i + 1 < CHAIN ? &wrs[i + 1] : NULL;
	}
	span.before = take_stats();
	ASSERT_EQ(0, ibv_post_recv(p.a.qp, wrs, &bad));
	span.after = take_stats();
	expect_rise(&span, "rq_doorbells", 1);
	expect_rise(&span, "rq_flags_doorbells", opt.iwarp);

	exchange(&p.a, &p.b, 8);
	for (int i = 0; i < CHAIN; i++) {
		post_send(&p.b, i, 0, 0);
		expect_wc(&p.a, i, IBV_WC_RECV);
	}
}

TEST_F_NEEDS(qedr, one_doorbell_for_sends, INJECT)
{
	struct ibv_send_wr wrs[CHAIN];
	struct span span;
	struct pair p;

	pair_open(&p, NULL);
	for (int i = 0; i < CHAIN; i++) {
		wrs[i] = make_wr(IBV_WR_RDMA_WRITE, i, NULL, &p.b, 0);
		wrs[i].next = i + 1 < CHAIN ? &wrs[i + 1] : NULL;
	}
	span.before = take_stats();
	post_wr(&p.a, wrs);
	span.after = take_stats();
	expect_rise(&span, "sq_doorbells", 1);
	expect_rise(&span, "dpm_bursts", 0);
	for (int i = 0; i < CHAIN; i++)
		expect_wc(&p.a, i, IBV_WC_RDMA_WRITE);
}

TEST_F_NEEDS(qedr, no_doorbell_for_a_poll, INJECT)
{
	struct span span;
	struct pair p;

	pair_open(&p, NULL);
	span.before = take_stats();
	for (int i = 0; i < CHAIN; i++) {
		read_back(&p.a, &p.b);
		expect_no_wc(&p.a);
	}
	span.after = take_stats();
	expect_rise(&span, "cq_doorbells", 0);
}

/* Firmware judges overflow by the last doorbell, however late the provider rings. */
TEST_F(qedr, cq_holds_what_it_promised)
{
	struct pair p;
	int size;

	pair_open(&p, &(struct end_config){ .depth = 256, .cqe = 96 });
	size = p.a.cq->cqe;
	ASSERT_LE(size, 256);
	for (int i = 0; i < size + 300; i++) {
		if (i >= size)
			expect_wc(&p.a, i - size, IBV_WC_SEND);
		post_recv(&p.b, i, 0, 0);
		post_send(&p.a, i, 0, 0);
		expect_wc(&p.b, i, IBV_WC_RECV);
		/* The acknowledgment is ahead of this on the wire. */
		read_back(&p.b, &p.a);
	}
	for (int i = 300; i < size + 300; i++)
		expect_wc(&p.a, i, IBV_WC_SEND);
}

/* The model refuses a CQ doorbell that is not one write of 8 bytes. */
TEST_F_NEEDS(qedr, cq_doorbells_are_whole, INJECT)
{
	struct span span;
	struct end end;

	end_open(&end, opt.device, NULL);
	span.before = take_stats();
	for (int i = 0; i < CHAIN; i++)
		ASSERT_EQ(0, ibv_req_notify_cq(end.cq, 0));
	span.after = take_stats();
	expect_rise(&span, "cq_doorbells", CHAIN);
}

/* A request on an empty SQ, of @length bytes in @count SGEs */
static void lone_request(struct pair *p, enum ibv_wr_opcode opcode, int flags, size_t length,
			 int count)
{
	bool sends = opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM;
	bool immediate = opcode == IBV_WR_SEND_WITH_IMM || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
	struct ibv_sge sges[MAX_SGE];
	struct ibv_send_wr wr;

	step("opcode %d, flags %#x, %zu bytes in %d SGEs", opcode, flags, length, count);
	fill(p->a.buf, length, length);
	for (int i = 0; i < count; i++)
		sges[i] = sge_at(&p->a, length * i / count,
				 length * (i + 1) / count - length * i / count);
	wr = make_wr(opcode, 1, sges, &p->b, 0);
	wr.num_sge = count;
	wr.send_flags |= flags;
	wr.imm_data = htonl(0x01020304);
	if (sends || immediate)
		post_recv(&p->b, 2, 0, length);
	post_wr(&p->a, &wr);
	expect_status(&p->a, 1, IBV_WC_SUCCESS);

	if (immediate)
		CHECK_EQ(expect_status(&p->b, 2, IBV_WC_SUCCESS).imm_data, wr.imm_data);
	else if (sends)
		expect_wc(&p->b, 2, IBV_WC_RECV);
	else
		read_back(&p->a, &p->b);
	expect_only(&p->b, 0, length, length);
}

/* The last two are not for iWARP. */
static const enum ibv_wr_opcode with_payload[] = {
	IBV_WR_SEND, IBV_WR_RDMA_WRITE, IBV_WR_SEND_WITH_IMM, IBV_WR_RDMA_WRITE_WITH_IMM,
};

/* A ramrod in the middle of a burst keeps it from being compared, so this allows for some. */
static void expect_compared(const struct span *span, const char *kind, int count)
{
	ASSERT_GE(rise(span, "dpm_bursts"), count);
	ASSERT_GT(rise(span, kind), count / 2);
	expect_rise(span, "sq_doorbells", 0);
	expect_rise(span, "dpm_unfit", 0);
	expect_rise(span, "dpm_clashes", 0);
}

TEST_F_NEEDS(qedr, inline_bursts, ROCE | INJECT)
{
	/* Each remainder of an element, then around the first fence and the limit */
	static const size_t lengths[] = {
		1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17,
		36, 37, 40, 41, 52, 53, 56, 57, 121, 255, 256,
	};
	struct span span;
	struct pair p;

	pair_open(&p, &(struct end_config){ .size = 512, .max_inline = inline_limit() });
	span.before = take_stats();
	for (int op = 0; op < ARRAY_SIZE(with_payload); op++)
		for (int i = 0; i < ARRAY_SIZE(lengths); i++)
			lone_request(&p, with_payload[op],
				     IBV_SEND_INLINE | (i % 2 ? IBV_SEND_SOLICITED : 0), lengths[i],
				     lengths[i] > MAX_SGE && i % 3 == 0 ? 3 : 1);
	span.after = take_stats();
	expect_compared(&span, "dpm_enhanced", ARRAY_SIZE(with_payload) * ARRAY_SIZE(lengths));
}

static void lone_atomic(struct pair *p, enum ibv_wr_opcode opcode, uint64_t was, uint64_t becomes)
{
	struct ibv_sge sge = sge_at(&p->a, 0, 8);
	struct ibv_send_wr wr = make_wr(opcode, 1, &sge, NULL, 0);

	*(uint64_t *)p->b.buf = was;
	wr.wr.atomic.remote_addr = (uintptr_t)p->b.buf;
	wr.wr.atomic.rkey = p->b.mr->rkey;
	wr.wr.atomic.compare_add = opcode == IBV_WR_ATOMIC_CMP_AND_SWP ? was : becomes - was;
	wr.wr.atomic.swap = becomes;
	post_wr(&p->a, &wr);
	expect_status(&p->a, 1, IBV_WC_SUCCESS);
	ASSERT_EQ(was, *(uint64_t *)p->a.buf);
	ASSERT_EQ(becomes, *(uint64_t *)p->b.buf);
}

TEST_F_NEEDS(qedr, legacy_bursts, INJECT)
{
	int opcodes = opt.iwarp ? 2 : ARRAY_SIZE(with_payload), laps = 6;
	struct span span;
	struct pair p;

	/* The SQ is one page, and these pass its end. */
	pair_open(&p, &(struct end_config){ .depth = 2 });
	span.before = take_stats();
	for (int i = 0; i < laps * opcodes; i++)
		for (int count = 0; count <= MAX_SGE; count++)
			lone_request(&p, with_payload[i % opcodes], 0, count * (i ? 33 : 2048),
				     count);
	if (device_limits().atomic_cap != IBV_ATOMIC_NONE && !opt.iwarp) {
		lone_atomic(&p, IBV_WR_ATOMIC_CMP_AND_SWP, 0x0102030405060708, 0x1112131415161718);
		lone_atomic(&p, IBV_WR_ATOMIC_FETCH_AND_ADD, 5, 0x2122232425262728);
	}
	span.after = take_stats();
	expect_compared(&span, "dpm_legacy", laps * opcodes * (MAX_SGE + 1));
}

TEST_F_NEEDS(qedr, no_unfit_bursts, INJECT)
{
	struct end own[2];
	struct span span;
	struct pair p;

	pair_open(&p, NULL);
	span.before = take_stats();
	exchange(&p.a, &p.b, 8193);
	if (!opt.iwarp) {
		for (int i = 0; i < 2; i++)
			end_open(&own[i], opt.device, &(struct end_config){ .max_inline = 8 });
		connect_ends(&own[0], &own[1]);
		post_write(&own[0], &own[1], 1, 8, IBV_SEND_INLINE);
		expect_wc(&own[0], 1, IBV_WC_RDMA_WRITE);
	}
	span.after = take_stats();
	expect_rise(&span, "dpm_unfit", 0);
	expect_rise(&span, "sq_doorbells", opt.iwarp ? 1 : 2);
}

/* After an overflow the model forgives old doorbells, so the scripts run this last. */
TEST_F_NEEDS(qedr, lost_burst_is_replayed, INJECT | LONG)
{
	struct span span;
	struct pair p;

	pair_open(&p, NULL);
	exchange(&p.a, &p.b, 8);
	span.before = take_stats();
	/* As many as the burst has words: its header is lost even if Ethernet rings first. */
	inject("doorbell-overflow drop=7");
	post_write(&p.a, &p.b, 1, 8, 0);
	span.after = take_stats();
	expect_rise(&span, "doorbell_overflows", 1);
	expect_wc(&p.a, 1, IBV_WC_RDMA_WRITE);
	exchange(&p.a, &p.b, 8);
}
