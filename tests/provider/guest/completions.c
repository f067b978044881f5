// SPDX-License-Identifier: GPL-2.0
/* What a completion says, and CQEs and events that firmware should never write. */
#include "common.h"

/* A user's MR cannot be invalidated, so only a forged CQE has the flag. */
TEST_F_NEEDS(qedr, invalidated_key, INJECT)
{
	struct ibv_wc wc;
	struct pair p;

	pair_open(&p, NULL);
	post_recv(&p.a, 1, 0, 8);
	inject("cqe forge rq qp=%u invalidated=0x12345678", p.a.qp->qp_num);
	wc = expect_wc(&p.a, 1, IBV_WC_RECV);
	if (wc.wc_flags != IBV_WC_WITH_INV || wc.invalidated_rkey != 0x12345678)
		FAIL("flags %#x and key %#x", wc.wc_flags, wc.invalidated_rkey);
}

TEST_F_NEEDS(qedr, unknown_status, INJECT)
{
	struct pair p;

	pair_open(&p, NULL);
	post_recv(&p.a, 1, 0, 8);
	inject("cqe forge rq qp=%u status=0x55", p.a.qp->qp_num);
	ASSERT_EQ(0x55, expect_status(&p.a, 1, IBV_WC_GENERAL_ERR).vendor_err & 0xff);
}

TEST_F_NEEDS(qedr, corrupt_cqes, INJECT)
{
	static const char * const lies[] = {
		"sq handle=0", "rq handle=0", "srq handle=0", "xrc handle=0 index=65535",
		"sq handle=0xffffffffffffffff", "rq handle=0x1234567800000000",
		/* For the right QP, which has nothing posted and no SRQ */
		"sq", "sq index=1000", "sq index=1000 status=flush", "rq", "srq",
		"rq index=1000 status=flush",
	};
	struct capture capture;
	struct ibv_wc wc;
	struct pair p;
	int count;

	pair_open(&p, NULL);
	for (int i = 0; i < ARRAY_SIZE(lies); i++) {
		step("%s", lies[i]);
		inject("cqe forge %s qp=%u count=2", lies[i], p.a.qp->qp_num);
		capture = capture_output();
		count = ibv_poll_cq(p.a.cq, 1, &wc);
		expect_silence(capture);
		ASSERT_EQ(0, count);
		exchange(&p.a, &p.b, 100);
		exchange(&p.b, &p.a, 100);
	}
}

static struct ibv_wc poll_over_rubbish(struct ibv_cq *cq)
{
	long long start = now_ms();
	struct ibv_wc wc;

	memset(&wc, 0xa5, sizeof(wc));
	while (!ibv_poll_cq(cq, 1, &wc))
		if (!keep_waiting(start))
			FAIL("no completion");
	if (wc.vendor_err == 0xa5a5a5a5 || wc.wc_flags == 0xa5a5a5a5 || wc.opcode == 0xa5a5a5a5)
		FAIL("unwritten: vendor_err %#x, flags %#x, opcode %#x", wc.vendor_err, wc.wc_flags,
		     wc.opcode);
	return wc;
}

TEST_F(qedr, every_field_is_written)
{
	struct ibv_wc wc;
	struct pair p;

	pair_open(&p, NULL);
	post_recv(&p.b, 1, 0, 8);
	post_send(&p.a, 2, 0, 8);
	post_recv(&p.a, 3, 0, 8);
	ASSERT_EQ(IBV_WC_RECV, poll_over_rubbish(p.b.cq).opcode);
	ASSERT_EQ(IBV_WC_SEND, poll_over_rubbish(p.a.cq).opcode);

	ASSERT_EQ(0, qp_move(p.a.qp, IBV_QPS_ERR, NULL));
	wc = poll_over_rubbish(p.a.cq);
	ASSERT_EQ(IBV_WC_WR_FLUSH_ERR, wc.status);
	ASSERT_EQ(IBV_WC_RECV, wc.opcode);
	ASSERT_EQ(0, wc.wc_flags);
}

TEST_F(qedr, events_print_nothing)
{
	struct capture capture;
	enum ibv_event_type type;
	struct pair p;
	void *object;
	bool came;

	pair_open(&p, &(struct end_config){ .srq = true });
	ASSERT_EQ(0, qp_move(p.b.qp, IBV_QPS_ERR, NULL));
	capture = capture_output();
	came = next_async(p.b.context, WAIT_MS, &type, &object);
	expect_silence(capture);
	ASSERT_TRUE(came);
}

/* The event stays unread meanwhile, so the provider cannot know that the CQ has fired. */
TEST_F_NEEDS(qedr, polling_does_not_arm, INJECT)
{
	struct span span;
	struct pair p;

	pair_open(&p, NULL);
	span.before = take_stats();
	ASSERT_EQ(0, ibv_req_notify_cq(p.a.cq, 0));
	/* More than a lap of the CQ, so that any provider rings it */
	for (int i = 0; i < 150; i++)
		read_back(&p.a, &p.b);
	span.after = take_stats();
	expect_rise(&span, "cnq_entries", 1);
	expect_cq_event(&p.a);
}
