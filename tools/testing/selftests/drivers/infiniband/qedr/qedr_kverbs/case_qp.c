// SPDX-License-Identifier: GPL-2.0
/* Flush, drain, RESET, SQD and destruction, from every state. */
#include <linux/etherdevice.h>

#include "kverbs.h"

static void expect_flushed(struct kv_end *end, u64 first, u64 count)
{
	for (u64 id = first; id < first + count; id++)
		kv_expect_status(end, id, IB_WC_WR_FLUSH_ERR);
}

/* Returns an end in @state. Its peer, where it has one, posts no receives. */
static struct kv_end *end_in(struct kv_target *target, enum ib_qp_state state,
			     const struct kv_config *config)
{
	struct kv_end *end;

	if (state < IB_QPS_RTS) {
		end = kv_end_open(target, config);
		kv_bring_to(end, state, end);
		return end;
	}
	end = kv_pair_open(target, config).b;
	if (state != IB_QPS_RTS)
		kv_move(end, state);
	return end;
}

static void drain(struct kv_target *target, enum ib_qp_state state)
{
	for (int srq = 0; srq < 2; srq++) {
		struct kv_config config = { .core_polls = true, .srq = srq };
		struct kv_end *end = end_in(target, state, &config);
		int receives = state == IB_QPS_RESET ? 0 : 5;

		KV_STEP("ib_drain_qp() %s an SRQ", srq ? "with" : "without");
		for (int i = 0; i < receives; i++)
			KV_OK(kv_try_recv(end, i, 0, 64));
		ib_drain_qp(end->qp);
		/* Without this event the core has waited a minute and given up. */
		if (srq) {
			kv_expect_event(end, IB_EVENT_QP_LAST_WQE_REACHED);
		} else {
			KV_EQ(kfifo_len(&end->reaped), receives);
			expect_flushed(end, 0, receives);
		}
		kv_expect_no_wc(end);
	}
}

KV_CASE(drain_from_reset)
{
	drain(target, IB_QPS_RESET);
}

KV_CASE(drain_from_init)
{
	drain(target, IB_QPS_INIT);
}

KV_CASE(drain_from_rtr)
{
	drain(target, IB_QPS_RTR);
}

KV_CASE(drain_from_rts)
{
	drain(target, IB_QPS_RTS);
}

KV_CASE(drain_from_sqd)
{
	drain(target, IB_QPS_SQD);
}

KV_CASE(drain_from_error)
{
	drain(target, IB_QPS_ERR);
}

/* Whatever became of them, requests complete once each and in the order of their queue. */
KV_CASE(drain_under_traffic)
{
	for (int round = 0; round < (target->full ? 20 : 2); round++) {
		struct kv_pair p = kv_pair_open(target, &(struct kv_config){ .core_polls = true });

		for (int i = 0; i < 15; i++)
			KV_OK(kv_try_recv(p.b, i, 0, SZ_16K));
		for (int i = 0; i < 15; i++)
			KV_OK(kv_try_send(p.a, i, 0, SZ_16K));
		ib_drain_qp(round & 1 ? p.a->qp : p.b->qp);
		ib_drain_qp(round & 1 ? p.b->qp : p.a->qp);
		KV_EQ(kfifo_len(&p.a->reaped), 15);
		KV_EQ(kfifo_len(&p.b->reaped), 15);
		for (int i = 0; i < 15; i++) {
			KV_EQ(kv_next_wc(p.a).wr_id, i);
			KV_EQ(kv_next_wc(p.b).wr_id, i);
		}
	}
}

static void flush_later_posts(struct kv_target *target, enum ib_qp_state state)
{
	struct kv_end *end = end_in(target, state, NULL);
	struct ib_send_wr unsignalled = { .opcode = IB_WR_SEND };

	KV_STEP("from state %d", state);
	KV_OK(kv_try_recv(end, 0, 0, 64));
	KV_OK(ib_req_notify_cq(end->cq, IB_CQ_NEXT_COMP));
	kv_move(end, IB_QPS_ERR);
	kv_expect_cq_events(end, 1);
	expect_flushed(end, 0, 1);

	/* More than the queues hold, so each flush must give its slot back. */
	for (int id = 1; id < 40; id++) {
		KV_OK(kv_try_recv(end, id, 0, 64));
		expect_flushed(end, id, 1);
		unsignalled.wr_id = id;
		kv_post(end, &unsignalled);
		expect_flushed(end, id, 1);
	}
	KV_OK(ib_req_notify_cq(end->cq, IB_CQ_NEXT_COMP));
	KV_OK(kv_try_send(end, 40, 0, 0));
	kv_expect_cq_events(end, 2);
	KV_EQ(ib_req_notify_cq(end->cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS), 1);
	expect_flushed(end, 40, 1);
	kv_expect_no_wc(end);
}

KV_CASE(flush_unconnected)
{
	flush_later_posts(target, IB_QPS_INIT);
	if (!target->iwarp)
		flush_later_posts(target, IB_QPS_RTR);
}

KV_CASE(flush_connected)
{
	flush_later_posts(target, IB_QPS_RTS);
}

/* The driver's vendor_err for a flush that it made itself */
#define SOFTWARE_FLUSH	0x300

/* Only firmware's CQE says that it has finished with a buffer, however late that is. */
KV_CASE(flush_comes_from_firmware)
{
	struct kv_end *idle = end_in(target, target->iwarp ? IB_QPS_INIT : IB_QPS_RTR, NULL);
	struct kv_pair p = kv_pair_open(target, NULL);

	KV_OK(kv_try_recv(p.b, 0, 0, 64));
	KV_OK(kv_try_recv(idle, 0, 0, 64));
	kv_inject("cqe delay 500");
	kv_move(p.b, IB_QPS_ERR);
	kv_move(idle, IB_QPS_ERR);
	KV_CHECK(kv_expect_status(idle, 0, IB_WC_WR_FLUSH_ERR).vendor_err != SOFTWARE_FLUSH);
	KV_CHECK(kv_expect_status(p.b, 0, IB_WC_WR_FLUSH_ERR).vendor_err != SOFTWARE_FLUSH);
	kv_inject("cqe delay 0");
	kv_expect_no_wc(p.b);
}

/* Software takes over after 5 s. A QP that failed earlier, and has been reset, is spared. */
KV_CASE(flush_when_firmware_is_silent)
{
	struct kv_pair reused = kv_pair_open(target, NULL), silent = kv_pair_open(target, NULL);

	kv_move(reused.b, IB_QPS_ERR);
	kv_move(reused.b, IB_QPS_RESET);
	kv_bring_to(reused.b, IB_QPS_RTS, reused.a);
	KV_OK(kv_try_recv(reused.b, 0, 0, 64));

	KV_OK(kv_try_recv(silent.b, 0, 0, 64));
	kv_inject("cqe delay 60000");
	kv_move(silent.b, IB_QPS_ERR);
	kv_inject("cqe delay 0");
	KV_EQ(kv_expect_status(silent.b, 0, IB_WC_WR_FLUSH_ERR).vendor_err, SOFTWARE_FLUSH);
	kv_expect_no_wc(reused.b);
}

KV_CASE(no_posts_in_reset)
{
	struct kv_end *end = kv_end_open(target, NULL);

	for (int round = 0; round < 2; round++) {
		KV_EQ(kv_try_recv(end, 0, 0, 64), -EINVAL);
		KV_EQ(kv_try_send(end, 0, 0, 8), -EINVAL);
		kv_bring_to(end, IB_QPS_INIT, end);
		KV_OK(kv_try_recv(end, 1, 0, 64));
		kv_move(end, IB_QPS_RESET);
		kv_expect_no_wc(end);
	}
}

/* On iWARP sends may be posted early too. */
KV_CASE(posts_in_init_wait_for_the_connection)
{
	struct kv_end *a = kv_end_open(target, NULL), *b = kv_end_open(target, NULL);

	kv_bring_to(a, IB_QPS_INIT, b);
	kv_bring_to(b, IB_QPS_INIT, a);
	KV_OK(kv_try_recv(b, 1, 0, 64));
	if (target->iwarp)
		KV_OK(kv_try_send(a, 2, 0, 8));
	kv_connect(a, b);
	if (!target->iwarp)
		KV_OK(kv_try_send(a, 2, 0, 8));
	kv_expect_wc(a, 2, IB_WC_SEND);
	KV_EQ(kv_expect_wc(b, 1, IB_WC_RECV).byte_len, 8);
}

/* Receives that succeeded before the error are not reported as flushed. */
KV_CASE(flush_follows_real_completions)
{
	struct kv_pair p = kv_pair_open(target, NULL);

	for (int i = 0; i < 6; i++)
		KV_OK(kv_try_recv(p.b, i, 0, 64));
	KV_OK(ib_req_notify_cq(p.b->cq, IB_CQ_NEXT_COMP));
	KV_OK(kv_try_send(p.a, 0, 0, 8));
	kv_expect_cq_events(p.b, 1);
	kv_move(p.b, IB_QPS_ERR);
	kv_expect_wc(p.b, 0, IB_WC_RECV);
	expect_flushed(p.b, 1, 5);
	kv_expect_no_wc(p.b);
}

KV_CASE(drain_a_chain)
{
	struct kv_pair p = kv_pair_open(target, &(struct kv_config){ .core_polls = true });
	struct ib_recv_wr wrs[3] = {};

	for (int i = 0; i < 3; i++) {
		wrs[i].wr_cqe = &p.b->tags[i];
		wrs[i].next = i < 2 ? &wrs[i + 1] : NULL;
	}
	KV_OK(ib_post_recv(p.b->qp, wrs, NULL));
	KV_OK(kv_try_send(p.a, 0, 0, 0));
	kv_expect_wc(p.a, 0, IB_WC_SEND);
	ib_drain_qp(p.b->qp);
	kv_expect_wc(p.b, 0, IB_WC_RECV);
	expect_flushed(p.b, 1, 2);
}

/* The QP fails by itself here, with no move to ERR from its owner. */
KV_CASE(flush_after_remote_error)
{
	struct kv_pair p = kv_pair_open(target, NULL);
	struct ib_mr *remote = kv_expose(p.b, 0, 64, KV_ACCESS);
	struct ib_sge sge = kv_sge(p.a, 0, 8);
	struct ib_rdma_wr wrs[4];
	struct ib_wc wc;

	for (int i = 0; i < 4; i++) {
		wrs[i].wr = kv_wr(p.a, IB_WR_RDMA_WRITE, i, &sge);
		wrs[i].wr.send_flags = 0;
		wrs[i].wr.next = i < 3 ? &wrs[i + 1].wr : NULL;
		wrs[i].remote_addr = remote->iova + (i == 1 ? 64 : 0);
		wrs[i].rkey = remote->rkey;
	}
	kv_post(p.a, &wrs[0].wr);
	wc = kv_expect_status(p.a, 1, IB_WC_REM_ACCESS_ERR);
	KV_CHECK(wc.vendor_err);
	expect_flushed(p.a, 2, 2);
	KV_OK(kv_try_send(p.a, 4, 0, 0));
	expect_flushed(p.a, 4, 1);
	KV_EQ(kv_state(p.a->qp), IB_QPS_ERR);
	kv_expect_event(p.b, IB_EVENT_QP_ACCESS_ERR);
}

/* Leaves @doomed with one real completion unpolled and three receives posted. */
static void leave_completions(struct kv_end *sender, struct kv_end *doomed, struct kv_end *owner)
{
	int events = atomic_read(&owner->cq_events);

	for (int i = 0; i < 4; i++)
		KV_OK(kv_try_recv(doomed, 100 + i, 0, 64));
	KV_OK(ib_req_notify_cq(owner->cq, IB_CQ_NEXT_COMP));
	KV_OK(kv_try_send(sender, 1, 0, 8));
	kv_expect_cq_events(owner, events + 1);
	kv_expect_wc(sender, 1, IB_WC_SEND);
}

KV_CASE(destroy_discards_completions)
{
	struct kv_pair survivor = kv_pair_open(target, NULL);
	struct kv_end *doomed = kv_end_open(target, &(struct kv_config){ .cq_of = survivor.b });
	struct kv_end *sender = kv_end_open(target, NULL);

	kv_connect(sender, doomed);
	leave_completions(sender, doomed, survivor.b);
	kv_destroy_qp(doomed);
	/* A new QP may get the old one's number, memory and handle. */
	kv_create_qp(doomed);
	kv_bring_to(doomed, IB_QPS_INIT, doomed);
	KV_OK(kv_try_recv(doomed, 200, 0, 64));
	kv_exchange(survivor.a, survivor.b, 100);
	kv_expect_no_wc(survivor.b);
}

KV_CASE(destroy_discards_software_flushes)
{
	struct kv_end *owner = kv_end_open(target, NULL);
	struct kv_end *doomed = kv_end_open(target, &(struct kv_config){ .cq_of = owner });

	kv_move(doomed, IB_QPS_ERR);
	KV_OK(kv_try_send(doomed, 1, 0, 0));
	KV_OK(kv_try_recv(doomed, 2, 0, 0));
	kv_destroy_qp(doomed);
	kv_create_qp(doomed);
	kv_expect_no_wc(owner);

	kv_move(owner, IB_QPS_ERR);
	KV_OK(kv_try_send(owner, 3, 0, 0));
	expect_flushed(owner, 3, 1);
}

/* The discarded completion still frees its place in the SRQ. */
KV_CASE(destroy_returns_srq_slots)
{
	struct kv_pair p = kv_pair_open(target, &(struct kv_config){ .srq = true });
	u32 room = 0;

	leave_completions(p.a, p.b, p.b);
	kv_destroy_qp(p.b);
	kv_expect_no_wc(p.b);
	while (room <= p.b->srq_depth && !kv_try_recv(p.b, 0, 0, 64))
		room++;
	KV_EQ(room, p.b->srq_depth - 3);
}

KV_CASE(reset_from_every_state)
{
	static const enum ib_qp_state states[] = {
		IB_QPS_RESET, IB_QPS_INIT, IB_QPS_RTR, IB_QPS_RTS, IB_QPS_SQD, IB_QPS_ERR,
	};
	struct kv_end *a = kv_end_open(target, NULL), *b = kv_end_open(target, NULL);

	for (int i = 0; i < ARRAY_SIZE(states); i++) {
		struct kv_end *other;

		KV_STEP("state %d", states[i]);
		kv_bring_to(b, min(states[i], IB_QPS_RTS), a);
		if (states[i] != IB_QPS_RESET)
			KV_OK(kv_try_recv(b, 100, 0, 64));
		if (states[i] > IB_QPS_RTS)
			kv_move(b, states[i]);
		if (states[i] >= IB_QPS_RTS)
			KV_OK(kv_try_send(b, 101, 0, 8));
		kv_move(b, IB_QPS_RESET);
		KV_EQ(kv_state(b->qp), IB_QPS_RESET);
		kv_expect_no_wc(b);

		other = kv_end_open(target, &(struct kv_config){ .cq_of = a });
		KV_CHECK(other->qp->qp_num != a->qp->qp_num && other->qp->qp_num != b->qp->qp_num);
		kv_connect(a, b);
		kv_exchange(a, b, 2000);
		kv_exchange(b, a, 2000);
		leave_completions(a, b, b);
		kv_move(a, IB_QPS_RESET);
		kv_move(b, IB_QPS_RESET);
		kv_expect_no_wc(b);
	}
}

/* The QP keeps its number though a lower id is free, and another QP may get its old id. */
KV_CASE(reset_with_completions_unpolled)
{
	struct kv_end *older = kv_end_open(target, NULL);
	struct kv_pair p = kv_pair_open(target, NULL);
	u32 number = p.b->qp->qp_num;

	kv_destroy_qp(older);
	leave_completions(p.a, p.b, p.b);
	kv_move(p.b, IB_QPS_RESET);
	kv_destroy_qp(p.a);
	kv_cm_close(&p.b->cm);

	kv_create_qp(older);
	kv_create_qp(p.a);
	KV_EQ(p.b->qp->qp_num, number);
	KV_CHECK(older->qp->qp_num != number && p.a->qp->qp_num != number);
	kv_connect(p.a, p.b);
	kv_exchange(p.a, p.b, 2000);
	kv_exchange(p.b, p.a, 2000);
	kv_expect_no_wc(p.b);
}

/* This QP moves to a lower id, and so the next to get its old one needs another number. */
KV_CASE(reset_displaces_a_user_qp)
{
	struct kv_end *older = kv_end_open(target, NULL), *end = kv_end_open(target, NULL);

	kv_destroy_qp(older);
	kv_move(end, IB_QPS_INIT);
	kv_move(end, IB_QPS_RESET);
	kv_try_displaced_qp();
}

KV_CASE(sqd)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_SQD, .en_sqd_async_notify = 1 };
	struct kv_pair p = kv_pair_open(target, NULL);
	struct ib_qp_init_attr init;

	KV_OK(ib_modify_qp(p.a->qp, &attr, IB_QP_STATE | IB_QP_EN_SQD_ASYNC_NOTIFY));
	kv_expect_event(p.a, IB_EVENT_SQ_DRAINED);
	KV_OK(ib_query_qp(p.a->qp, &attr, IB_QP_STATE, &init));
	KV_EQ(attr.qp_state, IB_QPS_SQD);
	KV_EQ(attr.sq_draining, 0);
	KV_OK(kv_try_recv(p.b, 1, 0, 64));
	KV_OK(kv_try_send(p.a, 2, 0, 8));
	kv_exchange(p.b, p.a, 100);
	kv_expect_no_wc(p.b);
	kv_move(p.a, IB_QPS_RTS);
	kv_expect_wc(p.a, 2, IB_WC_SEND);
	kv_expect_wc(p.b, 1, IB_WC_RECV);
}

/* Only the move that a drain makes is exempt from the core's table. */
KV_CASE(refused_transitions)
{
	struct kv_end *end = kv_end_open(target, NULL);
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };

	KV_EQ(ib_modify_qp(end->qp, &attr, IB_QP_STATE | IB_QP_SQ_PSN), -EINVAL);
	attr.qp_state = IB_QPS_RTS;
	KV_EQ(ib_modify_qp(end->qp, &attr, IB_QP_STATE), -EINVAL);
	KV_EQ(kv_state(end->qp), IB_QPS_RESET);

	KV_STEP("a path without a MAC address");
	kv_bring_to(end, IB_QPS_INIT, end);
	target = memcpy(kv_alloc(sizeof(*target)), target, sizeof(*target));
	eth_zero_addr(target->mac);
	KV_EQ(kv_try_move(end->qp, target, IB_QPS_RTR, end->qp->qp_num), -EINVAL);
	KV_EQ(kv_state(end->qp), IB_QPS_INIT);
}

KV_CASE(query_ah)
{
	struct rdma_ah_attr set = kv_route(target), got = {};
	struct kv_end *end = kv_end_open(target, NULL);
	struct ib_ah *ah;
	int err;

	set.sl = 5;
	set.grh.flow_label = 0x54321;
	set.grh.traffic_class = 0x68;
	set.grh.hop_limit = 33;
	ether_addr_copy(set.roce.dmac, (u8 []){ 2, 3, 4, 5, 6, 7 });
	ah = KV_MUST(rdma_create_ah(end->pd, &set, 0));
	err = rdma_query_ah(ah, &got);
	rdma_destroy_ah(ah, 0);
	KV_OK(err);
	KV_EQ(got.sl, 5);
	KV_EQ(got.port_num, 1);
	KV_EQ(got.ah_flags, IB_AH_GRH);
	KV_EQ(got.grh.flow_label, 0x54321);
	KV_EQ(got.grh.traffic_class, 0x68);
	KV_EQ(got.grh.hop_limit, 33);
	KV_EQ(got.grh.sgid_index, target->gid_index);
	KV_OK(memcmp(&got.grh.dgid, &set.grh.dgid, sizeof(got.grh.dgid)));
	KV_OK(memcmp(got.roce.dmac, set.roce.dmac, ETH_ALEN));
}

static void free_xrcd(void *xrcd)
{
	ib_dealloc_xrcd_user(xrcd, NULL);
}

static void free_srq(void *srq)
{
	ib_destroy_srq(srq);
}

static void free_qp(void *qp)
{
	ib_destroy_qp(qp);
}

KV_CASE(xrc_objects)
{
	struct kv_end *end = kv_end_open(target, NULL);
	struct ib_srq_init_attr shared = { .srq_type = IB_SRQT_XRC, .attr = { 8, 1 } };
	struct ib_qp_init_attr attr = kv_qp_attr(end);
	struct ib_recv_wr wr = {};
	struct ib_srq *srq;
	struct ib_qp *qp;

	attr.xrcd = KV_MUST(ib_alloc_xrcd_user(target->device, NULL, NULL));
	kv_defer(free_xrcd, attr.xrcd);
	shared.ext.cq = end->cq;
	shared.ext.xrc.xrcd = attr.xrcd;
	srq = KV_MUST(ib_create_srq(end->pd, &shared));
	kv_defer(free_srq, srq);
	KV_OK(ib_post_srq_recv(srq, &wr, NULL));

	attr.qp_type = IB_QPT_XRC_INI;
	attr.recv_cq = NULL;
	attr.cap.max_recv_wr = 0;
	attr.cap.max_recv_sge = 0;
	qp = KV_MUST(ib_create_qp(end->pd, &attr));
	kv_defer(free_qp, qp);
	for (enum ib_qp_state state = IB_QPS_INIT; state <= IB_QPS_RTS; state++) {
		KV_OK(kv_try_move(qp, target, state, end->qp->qp_num));
		KV_EQ(kv_state(qp), state);
	}
	KV_EQ(ib_post_recv(qp, &wr, NULL), -EINVAL);
}
