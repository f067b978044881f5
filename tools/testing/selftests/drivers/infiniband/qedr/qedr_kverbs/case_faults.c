// SPDX-License-Identifier: GPL-2.0
/* A misbehaving adapter, and allocations that fail. */
#include <linux/kernel_stat.h>

#include "kverbs.h"

/* Ids below 100 are sends and the rest receives. Each queue must complete in order. */
static void expect_each_once(struct kv_end *end, u64 sends, u64 receives)
{
	u64 next[2] = { 0, 100 };

	while (next[0] < sends || next[1] < 100 + receives) {
		struct ib_wc wc = kv_next_wc(end);

		KV_EQ(wc.wr_id, next[wc.wr_id >= 100]++);
		KV_CHECK(wc.qp == end->qp);
	}
	KV_EQ(next[0], sends);
	KV_EQ(next[1], 100 + receives);
	kv_expect_no_wc(end);
}

/* The adapter reports @forgery when five requests of each queue are done and none is posted. */
static void survive(struct kv_target *target, const char * const *forgeries)
{
	struct kv_pair p = kv_pair_open(target, NULL);

	for (int i = 0; i < 5; i++) {
		kv_exchange(p.a, p.b, 8);
		kv_exchange(p.b, p.a, 8);
	}
	for (; *forgeries; forgeries++) {
		KV_STEP("%s", *forgeries);
		kv_inject("cqe forge %s qp=%u", *forgeries, p.a->qp->qp_num);
		kv_expect_no_wc(p.a);
	}
	for (int i = 0; i < 4; i++) {
		KV_OK(kv_try_recv(p.b, i, 0, 8));
		KV_OK(kv_try_recv(p.a, 100 + i, 0, 8));
		KV_OK(kv_try_send(p.a, i, 0, 8));
	}
	kv_move(p.a, IB_QPS_ERR);
	expect_each_once(p.a, 4, 4);
}

KV_CASE(nonsense_send_index)
{
	survive(target, (const char * const []) {
		"sq index=5", "sq index=2", "sq index=1000", "sq index=5 status=error",
		"sq index=4 status=flush", "sq index=6", NULL
	});
}

KV_CASE(nonsense_receive_index)
{
	survive(target, (const char * const []) {
		"rq", "rq index=2 status=flush", "rq index=1000 status=flush", "srq wr_id=0x1234",
		"rq index=6 status=flush", NULL
	});
}

KV_CASE(nonsense_handles)
{
	survive(target, (const char * const []) {
		"sq handle=0", "rq handle=0xffffffffffffffff", "sq handle=0xdead0000beef", NULL
	});
}

static void expect_stale(struct kv_end *end, const char *forgery, u64 count)
{
	u64 before = kv_counter(end->target, "stale_cqes");

	KV_STEP("%s", forgery);
	kv_inject("cqe forge %s qp=%u", forgery, end->qp->qp_num);
	kv_expect_no_wc(end);
	KV_EQ(kv_counter(end->target, "stale_cqes") - before, count);
}

/* Firmware may flush an empty queue, but any other error should be some request's. */
KV_CASE(nonsense_send_error_is_counted)
{
	struct kv_pair p = kv_pair_open(target, NULL);

	expect_stale(p.b, "sq status=flush", 0);
	expect_stale(p.b, "sq status=error", 1);
}

KV_CASE(nonsense_receive_error_is_counted)
{
	struct kv_pair p = kv_pair_open(target, NULL);

	expect_stale(p.b, "rq status=flush", 0);
	expect_stale(p.b, "rq status=error", 1);
}

/* A flush that claims more than was posted, and then the adapter's own on top of it. */
KV_CASE(nonsense_flush_of_posted_requests)
{
	struct kv_pair p = kv_pair_open(target, NULL);

	for (int i = 0; i < 6; i++)
		KV_OK(kv_try_recv(p.a, 100 + i, 0, 8));
	kv_inject("cqe forge rq qp=%u index=2 status=flush count=2", p.a->qp->qp_num);
	kv_inject("cqe forge rq qp=%u index=40 status=flush", p.a->qp->qp_num);
	kv_move(p.a, IB_QPS_ERR);
	expect_each_once(p.a, 0, 6);
}

/* An SRQ completion carries the request's identity through the adapter. */
KV_CASE(nonsense_srq_completion)
{
	struct kv_pair p = kv_pair_open(target, &(struct kv_config){ .srq = true });

	kv_exchange(p.a, p.b, 8);
	kv_inject("cqe forge srq qp=%u wr_id=0xffff888000001000", p.b->qp->qp_num);
	kv_inject("cqe forge srq qp=%u wr_id=0", p.b->qp->qp_num);
	kv_expect_no_wc(p.b);
}

KV_CASE(late_notification)
{
	struct kv_pair gone = kv_pair_open(target, NULL), live = kv_pair_open(target, NULL);
	struct kv_end *heir;
	int events;

	kv_inject("cnq delay 700");
	KV_OK(ib_req_notify_cq(gone.b->cq, IB_CQ_NEXT_COMP));
	kv_exchange(gone.a, gone.b, 8);
	kv_destroy_qp(gone.b);
	kv_destroy_cq(gone.b);
	events = atomic_read(&gone.b->cq_events);
	heir = kv_end_open(target, NULL);

	/* This one comes through the same queue, so after the stale one. */
	KV_OK(ib_req_notify_cq(live.b->cq, IB_CQ_NEXT_COMP));
	kv_exchange(live.a, live.b, 8);
	kv_expect_cq_events(live.b, 1);
	kv_inject("cnq delay 0");
	kv_expect_cq_events(gone.b, events);
	kv_expect_cq_events(heir, 0);
}

KV_CASE(nonsense_notifications)
{
	struct kv_pair p = kv_pair_open(target, NULL);

	kv_inject("cnq forge qp=%u handle=0", p.b->qp->qp_num);
	kv_inject("cnq forge qp=%u handle=0xffff888000001000 count=100", p.b->qp->qp_num);
	KV_OK(ib_req_notify_cq(p.b->cq, IB_CQ_NEXT_COMP));
	kv_exchange(p.a, p.b, 8);
	kv_expect_cq_events(p.b, 1);
	kv_expect_cq_events(p.a, 0);
}

struct burst {
	struct kv_end *end;
	unsigned long interrupt;
	int length, longest;
};

/* Finds the most calls that one interrupt makes. */
static void measure_burst(struct ib_cq *cq, void *context)
{
	unsigned long interrupt = kstat_cpu_irqs_sum(smp_processor_id());
	struct burst *burst = context;

	if (interrupt != burst->interrupt || !in_hardirq())
		burst->length = 0;
	burst->interrupt = interrupt;
	burst->length++;
	burst->longest = max(burst->longest, burst->length);
	atomic_inc_return_release(&burst->end->cq_events);
	wake_up(&burst->end->wait);
}

KV_CASE(notifications_keep_to_a_budget)
{
	struct burst *burst = kv_alloc(sizeof(*burst));
	struct kv_pair p = kv_pair_open(target, NULL);

	burst->end = p.b;
	p.b->cq->cq_context = burst;
	p.b->cq->comp_handler = measure_burst;
	kv_inject("cnq forge qp=%u count=2000", p.b->qp->qp_num);
	kv_expect_cq_events(p.b, 2000);
	KV_REQUIRE(burst->longest <= 64, "one interrupt made %d calls", burst->longest);

	KV_STEP("the vector is unmasked again");
	KV_OK(ib_req_notify_cq(p.b->cq, IB_CQ_NEXT_COMP));
	kv_exchange(p.a, p.b, 8);
	kv_expect_cq_events(p.b, 2001);
}

/* qed rings every doorbell that it knows of again. KASAN tells if one is of a freed QP. */
KV_CASE(doorbell_overflow)
{
	struct kv_pair p;

	kv_destroy_qp(kv_end_open(target, &(struct kv_config){ .srq = true }));
	kv_inject("doorbell-overflow drop=0");
	p = kv_pair_open(target, NULL);
	kv_inject("doorbell-overflow drop=1");
	kv_exchange(p.a, p.b, 100);
}

/* Makes the @nth allocation or command from now fail. Returns what was left of the last count. */
static unsigned int fail_nth(unsigned int nth)
{
#ifdef CONFIG_FAULT_INJECTION
	return xchg(&current->fail_nth, nth);
#else
	kv_skip_if(true, "needs CONFIG_FAULT_INJECTION");
	return 0;
#endif
}

/* @attempt returns an errno, after it has stopped the count and checked what it made. */
static void sweep(struct kv_target *target,
		  int (*attempt)(struct kv_end *end, unsigned int nth, bool *reached))
{
	struct kv_end *end = kv_end_open(target, NULL);
	unsigned int nth = 0, refusals = 0;
	bool reached;

	do {
		int err;

		KV_STEP("failure %u", ++nth);
		err = attempt(end, nth, &reached);
		KV_REQUIRE(!err || (reached && err != -EINVAL), "the verb gave %d", err);
		refusals += !!err;
	} while (reached);
	KV_CHECK(refusals);
	kv_say("note", "%u points of failure, %u refusals", nth - 1, refusals);
}

static void prove_end(struct kv_end *end)
{
	struct kv_end *peer = kv_end_open(end->target, NULL);

	kv_connect(peer, end);
	kv_exchange(peer, end, 100);
	kv_destroy_qp(peer);
}

static int attempt_qp(struct kv_end *end, unsigned int nth, bool *reached)
{
	struct ib_qp_init_attr attr = kv_qp_attr(end);
	struct ib_qp *qp;

	kv_destroy_qp(end);
	fail_nth(nth);
	qp = ib_create_qp(end->pd, &attr);
	*reached = !fail_nth(0);
	if (IS_ERR(qp))
		return PTR_ERR(qp);
	end->qp = qp;
	prove_end(end);
	return 0;
}

static int attempt_cq(struct kv_end *end, unsigned int nth, bool *reached)
{
	struct ib_cq_init_attr attr = { .cqe = 300 };
	struct ib_cq *cq;

	kv_destroy_qp(end);
	kv_destroy_cq(end);
	fail_nth(nth);
	cq = ib_create_cq(end->pd->device, NULL, NULL, end, &attr);
	*reached = !fail_nth(0);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	end->cq = cq;
	kv_create_qp(end);
	prove_end(end);
	return 0;
}

static int attempt_srq(struct kv_end *end, unsigned int nth, bool *reached)
{
	struct ib_srq_init_attr attr = { .attr = { 100, KV_SGES } };
	struct ib_srq *srq;

	kv_destroy_qp(end);
	if (end->srq)
		ib_destroy_srq(end->srq);
	end->srq = NULL;
	fail_nth(nth);
	srq = ib_create_srq(end->pd, &attr);
	*reached = !fail_nth(0);
	if (IS_ERR(srq))
		return PTR_ERR(srq);
	end->srq = srq;
	kv_create_qp(end);
	prove_end(end);
	return 0;
}

static int attempt_mr(struct kv_end *end, unsigned int nth, bool *reached)
{
	struct ib_mr *mr;

	fail_nth(nth);
	mr = ib_alloc_mr(end->pd, IB_MR_TYPE_MEM_REG,
			 end->pd->device->attrs.max_fast_reg_page_list_len);
	*reached = !fail_nth(0);
	if (IS_ERR(mr))
		return PTR_ERR(mr);
	kv_map(end, mr, 0, SZ_16K);
	KV_OK(ib_dereg_mr(mr));
	return 0;
}

static int attempt_global_pd(struct kv_end *end, unsigned int nth, bool *reached)
{
	struct ib_pd *pd;

	fail_nth(nth);
	pd = ib_alloc_pd(end->pd->device, IB_PD_UNSAFE_GLOBAL_RKEY);
	*reached = !fail_nth(0);
	return IS_ERR(pd) ? PTR_ERR(pd) : ib_dealloc_pd_user(pd, NULL);
}

/* After a failed move the QP is where it was, and can try again, or else in ERR. */
static int attempt_connect(struct kv_end *end, unsigned int nth, bool *reached)
{
	struct kv_end *peer = kv_end_open(end->target, &(struct kv_config){ .cq_of = end });
	enum ib_qp_state state = IB_QPS_RESET;
	int err = 0;

	kv_destroy_qp(end);
	kv_create_qp(end);
	fail_nth(nth);
	while (!err && state < IB_QPS_RTS)
		err = kv_try_move(end->qp, end->target, ++state, peer->qp->qp_num);
	*reached = !fail_nth(0);
	if (err && kv_state(end->qp) == IB_QPS_ERR)
		return err;
	KV_EQ(kv_state(end->qp), err ? state - 1 : state);
	while (err && state <= IB_QPS_RTS)
		KV_OK(kv_try_move(end->qp, end->target, state++, peer->qp->qp_num));
	kv_bring_to(peer, IB_QPS_RTR, end);
	KV_OK(kv_try_recv(peer, 1, 0, 0));
	KV_OK(kv_try_send(end, 1, 0, 0));
	KV_EQ(kv_next_wc(end).status, IB_WC_SUCCESS);
	KV_EQ(kv_next_wc(end).status, IB_WC_SUCCESS);
	return err;
}

KV_CASE(sweep_create_qp)
{
	sweep(target, attempt_qp);
}

KV_CASE(sweep_create_cq)
{
	sweep(target, attempt_cq);
}

KV_CASE(sweep_create_srq)
{
	sweep(target, attempt_srq);
}

KV_CASE(sweep_alloc_mr)
{
	sweep(target, attempt_mr);
}

KV_CASE(sweep_alloc_global_pd)
{
	sweep(target, attempt_global_pd);
}

KV_CASE(sweep_modify_qp)
{
	sweep(target, attempt_connect);
}
