// SPDX-License-Identifier: GPL-2.0
/* Polling in batches, arming, error completions, and entries that outlive their requests. */
#include <linux/delay.h>

#include "kverbs.h"

#define CQE_BYTES	32
#define FIRST_RECV	100
#define BATCH		3
#define UNWRITTEN	0xa5

/* Returns how many it got. Nothing beyond those may have been written. */
static int poll_batch(struct kv_end *end, struct ib_wc *wcs, int budget)
{
	int count;

	memset(wcs, UNWRITTEN, (BATCH + 1) * sizeof(*wcs));
	count = ib_poll_cq(end->cq, budget, wcs);
	KV_REQUIRE(count >= 0 && count <= budget, "a poll for %d gave %d", budget, count);
	KV_CHECK(!memchr_inv(wcs + count, UNWRITTEN, (BATCH + 1 - count) * sizeof(*wcs)));
	return count;
}

/* Sends count from 0 and receives from FIRST_RECV. Returns the number of polls that got any. */
static int expect_in_batches(struct kv_end *end, u64 sends, u64 receives, enum ib_wc_status status)
{
	unsigned long deadline = jiffies + KV_WAIT;
	u64 next[2] = { 0, FIRST_RECV };
	struct ib_wc wcs[BATCH + 1];
	int polls = 0;

	poll_batch(end, wcs, 0);
	while (next[0] < sends || next[1] < FIRST_RECV + receives) {
		int count = poll_batch(end, wcs, BATCH);

		for (int i = 0; i < count; i++) {
			KV_EQ(wcs[i].wr_id, next[wcs[i].wr_id >= FIRST_RECV]++);
			KV_EQ(wcs[i].status, status);
			KV_CHECK(wcs[i].qp == end->qp);
		}
		polls += !!count;
		KV_REQUIRE(time_before(jiffies, deadline), "completions are missing");
		usleep_range(200, 400);
	}
	KV_EQ(next[0], sends);
	KV_EQ(next[1], FIRST_RECV + receives);
	KV_EQ(poll_batch(end, wcs, BATCH), 0);
	return polls;
}

static void post_receives(struct kv_end *end, int count)
{
	for (int i = 0; i < count; i++)
		KV_OK(kv_try_recv(end, FIRST_RECV + i, 0, 0));
}

/* As one chain, so that firmware may report them in one CQE */
static void post_sends(struct kv_end *end, int count)
{
	struct ib_send_wr *wrs = kv_alloc(count * sizeof(*wrs));

	for (int i = 0; i < count; i++) {
		wrs[i] = kv_wr(end, IB_WR_SEND, i, NULL);
		wrs[i].next = i + 1 < count ? &wrs[i + 1] : NULL;
	}
	kv_post(end, wrs);
}

KV_CASE(cq_batches_of_successes)
{
	for (int srq = 0; srq < 2; srq++) {
		struct kv_pair p = kv_pair_open(target, &(struct kv_config){ .srq = srq });

		post_receives(p.b, 8);
		post_sends(p.a, 8);
		expect_in_batches(p.a, 8, 0, IB_WC_SUCCESS);
		expect_in_batches(p.b, 0, 8, IB_WC_SUCCESS);
	}
}

/* The peer has no receives, so the sends are still outstanding too. */
KV_CASE(cq_batches_of_flushes)
{
	struct kv_pair p = kv_pair_open(target, NULL);

	post_receives(p.a, 5);
	post_sends(p.a, 8);
	kv_move(p.a, IB_QPS_ERR);
	expect_in_batches(p.a, 8, 5, IB_WC_WR_FLUSH_ERR);
}

/* Firmware never had this QP, so all is ready at once, and each poll but the last is full. */
KV_CASE(cq_batches_of_software_flushes)
{
	u64 software = kv_counter(target, "kernel_software_flushes");
	u64 sends = kv_counter(target, "kernel_send_flushed");
	u64 receives = kv_counter(target, "kernel_recv_flushed");
	struct kv_end *end = kv_end_open(target, NULL);
	u64 commands;

	kv_bring_to(end, IB_QPS_INIT, end);
	post_receives(end, 7);
	commands = kv_counter(target, "completed_cmds");
	KV_EQ(kv_state(end->qp), IB_QPS_INIT);
	KV_EQ(kv_counter(target, "completed_cmds") - commands, 0);
	kv_move(end, IB_QPS_ERR);
	KV_EQ(kv_counter(target, "completed_cmds") - commands, 0);
	post_sends(end, 4);
	KV_EQ(expect_in_batches(end, 4, 7, IB_WC_WR_FLUSH_ERR), DIV_ROUND_UP(4 + 7, BATCH));
	KV_EQ(kv_counter(target, "kernel_software_flushes") - software, 4 + 7);
	KV_EQ(kv_counter(target, "kernel_send_flushed") - sends, 4);
	KV_EQ(kv_counter(target, "kernel_recv_flushed") - receives, 7);
}

KV_CASE(cq_arming_only_widens)
{
	struct kv_pair p = kv_pair_open(target, NULL);

	/* Asking only what was missed does not arm. */
	KV_EQ(ib_req_notify_cq(p.a->cq, IB_CQ_REPORT_MISSED_EVENTS), 0);
	KV_OK(ib_req_notify_cq(p.b->cq, IB_CQ_NEXT_COMP));
	KV_OK(ib_req_notify_cq(p.b->cq, IB_CQ_SOLICITED));
	kv_exchange(p.a, p.b, 8);
	kv_expect_cq_events(p.b, 1);
	kv_expect_cq_events(p.a, 0);
}

KV_CASE(cq_arming_announces_a_software_flush)
{
	struct kv_end *end = kv_end_open(target, NULL);

	kv_move(end, IB_QPS_ERR);
	KV_EQ(ib_req_notify_cq(end->cq, IB_CQ_REPORT_MISSED_EVENTS), 0);
	KV_OK(kv_try_send(end, 1, 0, 0));
	KV_EQ(ib_req_notify_cq(end->cq, IB_CQ_REPORT_MISSED_EVENTS), 1);
	kv_expect_cq_events(end, 0);
	KV_OK(ib_req_notify_cq(end->cq, IB_CQ_NEXT_COMP));
	kv_expect_cq_events(end, 1);
	kv_expect_status(end, 1, IB_WC_WR_FLUSH_ERR);
}

/* Enough QPs that the CQ's table of them grows twice. Each is connected to itself. */
KV_CASE(cq_shared_by_many_qps)
{
	struct kv_end *ends[18] = { kv_end_open(target, NULL) };

	for (int i = 0; i < ARRAY_SIZE(ends); i++) {
		if (i)
			ends[i] = kv_end_open(target, &(struct kv_config){ .cq_of = ends[0] });
		kv_bring_to(ends[i], IB_QPS_RTS, ends[i]);
	}
	for (int step = 1; step <= 2; step++) {
		for (int i = 0; i < ARRAY_SIZE(ends); i += step) {
			post_receives(ends[i], 1);
			post_sends(ends[i], 1);
			expect_in_batches(ends[i], 1, 1, IB_WC_SUCCESS);
		}
		for (int i = 1; i < ARRAY_SIZE(ends); i += 2)
			kv_destroy_qp(ends[i]);
	}
}

/* After a reset of both, @p.b's new requests complete when they are done, and no sooner. */
static void expect_fresh_start(struct kv_pair p)
{
	kv_move(p.a, IB_QPS_RESET);
	kv_move(p.b, IB_QPS_RESET);
	kv_connect(p.a, p.b);
	post_receives(p.b, 1);
	post_sends(p.b, 1);
	kv_expect_no_wc(p.b);

	post_receives(p.a, 1);
	post_sends(p.a, 1);
	expect_in_batches(p.a, 1, 1, IB_WC_SUCCESS);
	expect_in_batches(p.b, 1, 1, IB_WC_SUCCESS);
}

/* The entries that a reset leaves behind pass each page's end, and the ring's. */
KV_CASE(cq_reset_leaves_entries_anywhere)
{
	enum { DEPTH = 30 };
	struct kv_pair p = kv_pair_open(target, &(struct kv_config){ .depth = DEPTH });

	for (int entries = 0; entries < p.b->cq->cqe + 2 * PAGE_SIZE / CQE_BYTES;
	     entries += 2 * DEPTH) {
		KV_STEP("after %d entries", entries);
		post_receives(p.a, DEPTH);
		post_receives(p.b, DEPTH);
		post_sends(p.b, DEPTH);
		post_sends(p.a, DEPTH);
		expect_in_batches(p.a, DEPTH, DEPTH, IB_WC_SUCCESS);
		expect_fresh_start(p);
	}
}

/* The driver gives a kernel CQ a page more than it reports. */
KV_CASE(cq_reset_with_the_ring_full)
{
	struct kv_pair p = kv_pair_open(target, NULL);
	u32 entries = p.b->cq->cqe + PAGE_SIZE / CQE_BYTES;
	u64 stale = kv_counter(target, "stale_cqes");

	kv_inject("cqe forge rq qp=%u count=%u", p.b->qp->qp_num, entries);
	expect_fresh_start(p);
	KV_EQ(kv_counter(target, "stale_cqes") - stale, entries);
}

/* A neighbour's entries are not the reset QP's, whatever their kind. */
KV_CASE(cq_reset_spares_a_neighbour)
{
	struct kv_pair near = kv_pair_open(target, NULL);
	struct kv_pair p = {
		kv_end_open(target, NULL),
		kv_end_open(target, &(struct kv_config){ .cq_of = near.b, .srq = true }),
	};

	kv_connect(p.a, p.b);
	post_receives(near.a, 2);
	post_receives(near.b, 2);
	post_sends(near.b, 2);
	post_sends(near.a, 2);
	expect_in_batches(near.a, 2, 2, IB_WC_SUCCESS);
	kv_move(p.b, IB_QPS_RESET);
	expect_in_batches(near.b, 2, 2, IB_WC_SUCCESS);

	kv_move(p.a, IB_QPS_RESET);
	kv_connect(p.a, p.b);
	kv_exchange(p.a, p.b, 8);
	kv_exchange(p.b, p.a, 8);
}

/* Only the CQE tells the driver, which must then have firmware flush the rest. */
KV_CASE(error_is_that_of_the_last_send)
{
	u64 errors = kv_counter(target, "kernel_send_local_protection_errors");
	struct kv_pair p = kv_pair_open(target, NULL);
	struct ib_send_wr unsignalled = { .wr_id = 1, .opcode = IB_WR_SEND };

	KV_OK(kv_try_send(p.a, 0, 0, 0));
	kv_post(p.a, &unsignalled);
	unsignalled.wr_id = 2;
	kv_post(p.a, &unsignalled);
	KV_OK(kv_try_send(p.a, 3, 0, 0));
	kv_inject("cqe forge sq qp=%u index=3 status=error", p.a->qp->qp_num);
	kv_expect_wc(p.a, 0, IB_WC_SEND);
	KV_EQ(kv_expect_status(p.a, 2, IB_WC_LOC_PROT_ERR).vendor_err, 0x104);
	kv_expect_status(p.a, 3, IB_WC_WR_FLUSH_ERR);
	kv_expect_no_wc(p.a);
	KV_EQ(kv_counter(target, "kernel_send_local_protection_errors") - errors, 1);
}

KV_CASE(error_is_that_of_one_receive)
{
	u64 errors = kv_counter(target, "kernel_recv_local_protection_errors");
	struct kv_pair p = kv_pair_open(target, NULL);

	post_receives(p.b, 2);
	kv_inject("cqe forge rq qp=%u index=2 status=error", p.b->qp->qp_num);
	KV_EQ(kv_expect_status(p.b, FIRST_RECV, IB_WC_LOC_PROT_ERR).vendor_err, 0x204);
	kv_expect_status(p.b, FIRST_RECV + 1, IB_WC_WR_FLUSH_ERR);
	kv_expect_no_wc(p.b);
	KV_EQ(kv_counter(target, "kernel_recv_local_protection_errors") - errors, 1);
}

/* The SRQ's other receives stay posted, and the failed one's place is free again. */
KV_CASE(error_in_a_shared_receive)
{
	struct kv_pair p = kv_pair_open(target, &(struct kv_config){ .srq = true });

	for (int i = 0; i < p.b->srq_depth; i++)
		KV_OK(kv_try_recv(p.b, i, 0, 8));
	KV_OK(kv_try_send(p.a, 0, 0, 9));
	KV_EQ(kv_expect_status(p.b, 0, IB_WC_LOC_LEN_ERR).vendor_err, 0x202);
	kv_expect_event(p.b, IB_EVENT_QP_LAST_WQE_REACHED);
	kv_expect_no_wc(p.b);
	KV_OK(kv_try_recv(p.b, 0, 0, 8));
	KV_EQ(kv_try_recv(p.b, 0, 0, 8), -ENOMEM);
}

/* A tag is a slot's generation above its index. The first slot's is now 3, the second's 0. */
KV_CASE(nonsense_srq_tags)
{
	struct kv_pair p = kv_pair_open(target, &(struct kv_config){ .srq = true });
	const u64 tags[] = { 1ULL << 32, 1, 1ULL << 32 | p.b->srq_depth };
	u64 stale = kv_counter(target, "stale_cqes");

	kv_exchange(p.a, p.b, 8);
	post_receives(p.b, 1);
	for (int i = 0; i < ARRAY_SIZE(tags); i++)
		kv_inject("cqe forge srq qp=%u wr_id=%#llx", p.b->qp->qp_num, tags[i]);
	kv_expect_no_wc(p.b);
	KV_EQ(kv_counter(target, "stale_cqes") - stale, ARRAY_SIZE(tags));
	post_sends(p.a, 1);
	kv_expect_wc(p.b, FIRST_RECV, IB_WC_RECV);
}
