// SPDX-License-Identifier: GPL-2.0
/*
 * Finds out what firmware does where nothing public says. The driver is meant
 * to be right either way, so a case fails only if it cannot tell. Each prints
 * "observed NAME=VALUE".
 */
#include "qedr_harness.h"
#include "qedr_lib_cm.h"
#include "qedr_probe.h"

void conclude(const char *name, const char *value)
{
	note("observed %s=%s", name, value);
}

static bool event_comes(struct ibv_context *context, enum ibv_event_type wanted)
{
	enum ibv_event_type type;
	void *object;

	while (next_async(context, PATIENCE_MS, &type, &object))
		if (type == wanted)
			return true;
	return false;
}

static bool arming_fires(struct end *end)
{
	ASSERT_EQ(0, ibv_req_notify_cq(end->cq, 0));
	if (!wait_readable(end->channel->fd, PATIENCE_MS))
		return false;
	expect_cq_event(end);
	return true;
}

/* Which waiting completions raise an event when the CQ is armed after them? */
TEST_F(qedr, cq_arm)
{
	struct pair p;

	pair_open(&p, NULL);
	post_recv(&p.b, 1, 0, 0);
	post_send(&p.a, 2, 0, 0);
	expect_wc(&p.a, 2, IBV_WC_SEND);
	if (!arming_fires(&p.b))
		conclude("cq-arm", "none");
	else
		conclude("cq-arm", arming_fires(&p.b) ? "unconsumed" : "unannounced");
}

TEST_F(qedr, post_in_error)
{
	struct pair p;

	pair_open(&p, NULL);
	post_recv(&p.a, 1, 0, 0);
	ASSERT_EQ(0, qp_move(p.a.qp, IBV_QPS_ERR, NULL));
	expect_status(&p.a, 1, IBV_WC_WR_FLUSH_ERR);
	expect_no_wc(&p.a);
	post_recv(&p.a, 2, 0, 0);
	conclude("post-in-error", arming_fires(&p.a) ? "flush" : "ignore");
}

/* Twice as many signalled requests as the CQ has entries fit only if they share entries. */
TEST_F(qedr, cqe_aggregation)
{
	unsigned int count = 2 * getpagesize() / 32;
	struct ibv_send_wr *wrs = MUST(calloc(count, sizeof(*wrs)));
	struct pair p;

	end_open(&p.a, opt.device, &(struct end_config){ .depth = count, .cqe = 1 });
	end_open(&p.b, opt.peer, NULL);
	connect_ends(&p.a, &p.b);
	for (int i = 0; i < count; i++) {
		wrs[i] = make_wr(IBV_WR_RDMA_WRITE, i, NULL, &p.b, 0);
		wrs[i].next = i + 1 < count ? &wrs[i + 1] : NULL;
	}
	post_wr(&p.a, wrs);
	if (event_comes(p.a.context, IBV_EVENT_CQ_ERR)) {
		conclude("cqe-aggregation", "off");
		return;
	}
	for (int i = 0; i < count; i++)
		expect_wc(&p.a, i, IBV_WC_RDMA_WRITE);
	conclude("cqe-aggregation", "on");
}

/* Is an unsignalled send that succeeded reported as flushed with those behind it? */
TEST_F_NEEDS(qedr, flush_covers_unsignalled, ROCE)
{
	struct ibv_send_wr quiet = { .wr_id = 1, .opcode = IBV_WR_SEND };
	struct pair p;

	pair_open(&p, NULL);
	post_recv(&p.b, 0, 0, 0);
	post_wr(&p.a, &quiet);
	post_send(&p.a, 2, 0, 0);
	expect_wc(&p.b, 0, IBV_WC_RECV);
	/* A round trip, so that the ACK has arrived. */
	exchange(&p.b, &p.a, 0);
	ASSERT_EQ(0, qp_move(p.a.qp, IBV_QPS_ERR, NULL));
	conclude("flush-covers-unsignalled", next_wc(p.a.cq).wr_id == 1 ? "on" : "off");
}

TEST_F_NEEDS(qedr, srq_empty_event, ROCE)
{
	long long before = hw_counter("event_srq_empty"), start;
	struct pair p;

	if (before < 0)
		SKIP(return, "the driver does not count these events");
	pair_open(&p, &(struct end_config){ .srq = true });
	exchange(&p.a, &p.b, 0);
	post_send(&p.a, 1, 0, 0);
	for (start = now_ms(); now_ms() - start < PATIENCE_MS; usleep(20000))
		if (hw_counter("event_srq_empty") > before)
			break;
	conclude("srq-empty-event", hw_counter("event_srq_empty") > before ? "on" : "off");
}

/* The driver makes up for this event after 100 ms, so an earlier one is firmware's own. */
TEST_F_NEEDS(qedr, last_wqe_event, ROCE)
{
	bool early = false;

	for (int i = 0; i < 10 && !early; i++) {
		long long start;
		struct end end;

		end_open(&end, opt.device, &(struct end_config){ .srq = true });
		qp_bring_to(end.qp, IBV_QPS_RTS, end.qp);
		start = now_ms();
		ASSERT_EQ(0, qp_move(end.qp, IBV_QPS_ERR, NULL));
		expect_async(end.context, IBV_EVENT_QP_LAST_WQE_REACHED, end.qp);
		early = now_ms() - start < 85;
		end_close(&end);
	}
	conclude("last-wqe-event", early ? "on" : "off");
}

TEST_F_NEEDS(qedr, comm_est_event, ROCE)
{
	struct pair p;

	pair_create(&p, NULL);
	qp_bring_to(p.a.qp, IBV_QPS_RTR, p.b.qp);
	qp_bring_to(p.b.qp, IBV_QPS_RTS, p.a.qp);
	exchange(&p.b, &p.a, 0);
	conclude("comm-est-event", event_comes(p.a.context, IBV_EVENT_COMM_EST) ? "on" : "off");
}

/* The lowest free number is handed out, so a QP's successor gets its number once it is free. */
TEST_F_NEEDS(qedr, qp_id_release, ROCE)
{
	struct ibv_qp_init_attr attr;
	struct end end;
	int reused = 0;

	end_open(&end, opt.device, NULL);
	attr = end_qp_attr(&end);
	for (int i = 0; i < 4; i++) {
		uint32_t number = end.qp->qp_num;

		qp_bring_to(end.qp, IBV_QPS_RTS, end.qp);
		ASSERT_EQ(0, ibv_destroy_qp(end.qp));
		end.qp = MUST(ibv_create_qp(end.pd, &attr));
		reused += end.qp->qp_num == number;
	}
	conclude("qp-id-release", reused > 2 ? "prompt" : "late");
}

/* Behind the switch "unproven": does a packet from QP1 arrive if it has a UDP source port? */
TEST_F_NEEDS(qedr, qp1_source_port, ROCE)
{
	struct link link;

	if (!module_parameter("unproven"))
		SKIP(return, "needs qedr loaded with unproven=1");
	if (best_gid(context_of(opt.device)).gid_type != IBV_GID_TYPE_ROCE_V2)
		SKIP(return, "needs RoCE v2");
	/* There are no iWARP faults to clear. */
	opt.injector = NULL;
	link_open(&link, AS_CLIENT);
	link_resolve(&link);
	ASSERT_EQ(0, link_connect(&link, NULL));
	if (!wait_readable(link.server.events->fd, PATIENCE_MS)) {
		conclude("qp1-source-port", "lost");
		return;
	}
	link_take_request(&link);
	conclude("qp1-source-port", "delivered");
}

/* The harness finds only the cases of one translation unit. */
#include "qedr_probe_iwarp.c"
#include "qedr_probe_resize.c"
#include "qedr_probe_window.c"
