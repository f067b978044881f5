// SPDX-License-Identifier: GPL-2.0
/* Firmware's asynchronous events, on the kernel's objects. */
#include "kverbs.h"

static void raise_and_expect(struct kv_end *end, const char *code, enum ib_event_type type)
{
	KV_STEP("%s", code);
	kv_inject("event async %s qp=%u", code, end->qp->qp_num);
	kv_expect_event(end, type);
}

KV_CASE(event_cq_error)
{
	struct kv_pair p = kv_pair_open(target, NULL);

	raise_and_expect(p.a, "cq-overflow", IB_EVENT_CQ_ERR);
	KV_EQ(p.a->events & BIT(IB_EVENT_QP_FATAL), 0);
}

static void expect_fatal(struct kv_target *target, const char *code, enum ib_event_type type)
{
	struct kv_end *end = kv_end_open(target, NULL);

	kv_bring_to(end, IB_QPS_RTS, end);
	KV_OK(kv_try_recv(end, 1, 0, 8));
	raise_and_expect(end, code, type);
	kv_expect_status(end, 1, IB_WC_WR_FLUSH_ERR);
	KV_EQ(kv_state(end->qp), IB_QPS_ERR);
}

/* The owner need not call a verb to get its requests back. */
KV_CASE(event_qp_errors_flush)
{
	expect_fatal(target, "qp-catastrophic", IB_EVENT_QP_FATAL);
	expect_fatal(target, "invalid-request", IB_EVENT_QP_REQ_ERR);
	expect_fatal(target, "access-error", IB_EVENT_QP_ACCESS_ERR);
}

KV_CASE(event_qp_news_is_harmless)
{
	struct kv_pair p = kv_pair_open(target, NULL);

	raise_and_expect(p.a, "comm-est", IB_EVENT_COMM_EST);
	KV_EQ(kv_state(p.a->qp), IB_QPS_RTS);
	kv_exchange(p.a, p.b, 8);
}
