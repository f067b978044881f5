// SPDX-License-Identifier: GPL-2.0
/* XRC between kernel QPs. A kernel request cannot name an SRQ, and so goes to number 0. */
#include "kverbs.h"

#define SRQ_DEPTH	4
#define BYTES		2000

/* The QP of @from is the initiator. That of @to is the target, and its SRQ the XRC SRQ. */
struct xrc {
	struct kv_end *from, *to;
	struct ib_xrcd *xrcd;
	struct ib_mr *mr;	/* of @to's buffer, since an XRC SRQ takes no local_dma_lkey */
};

static struct ib_srq *try_srq(struct xrc *x)
{
	struct ib_srq_init_attr attr = {
		.srq_type = IB_SRQT_XRC,
		.attr = { SRQ_DEPTH, 1 },
		.ext = { .cq = x->to->cq, .xrc.xrcd = x->xrcd },
	};

	return ib_create_srq(x->to->pd, &attr);
}

static void destroy_srq(struct xrc *x)
{
	if (x->to->srq)
		ib_destroy_srq(x->to->srq);
	x->to->srq = NULL;
}

static void xrc_close(void *data)
{
	struct xrc *x = data;

	kv_destroy_qp(x->to);
	destroy_srq(x);
	ib_dealloc_xrcd_user(x->xrcd, NULL);
}

static void connect_xrc(struct xrc *x)
{
	kv_bring_to(x->to, IB_QPS_RTR, x->from);
	kv_bring_to(x->from, IB_QPS_RTS, x->to);
}

static struct xrc *xrc_open(struct kv_target *target)
{
	struct ib_qp_init_attr attr = { .qp_type = IB_QPT_XRC_TGT, .port_num = 1 };
	struct xrc *x = kv_alloc(sizeof(*x));

	x->from = kv_end_open(target, NULL);
	x->to = kv_end_open(target, NULL);
	kv_connect(x->from, x->to);
	x->mr = kv_expose(x->to, 0, BYTES, IB_ACCESS_LOCAL_WRITE);
	kv_destroy_qp(x->from);
	kv_destroy_qp(x->to);
	x->xrcd = KV_MUST(ib_alloc_xrcd_user(target->device, NULL, NULL));
	kv_defer(xrc_close, x);

	x->to->srq = KV_MUST(try_srq(x));
	kv_skip_if(x->to->srq->ext.xrc.srq_num, "somebody else has XRC SRQ 0");
	attr.xrcd = x->xrcd;
	x->to->qp = KV_MUST(ib_create_qp(x->to->pd, &attr));

	attr = kv_qp_attr(x->from);
	attr.qp_type = IB_QPT_XRC_INI;
	attr.recv_cq = NULL;
	x->from->qp = KV_MUST(ib_create_qp(x->from->pd, &attr));
	connect_xrc(x);
	return x;
}

/* Fills the SRQ, and leaves its first receive's completion unpolled. */
static void leave_a_completion(struct xrc *x)
{
	for (int i = 0; i < SRQ_DEPTH; i++)
		KV_OK(kv_try_recv(x->to, i, 0, 0));
	KV_OK(kv_try_send(x->from, 0, 0, 0));
	kv_expect_wc(x->from, 0, IB_WC_SEND);
}

static void send_checked(struct xrc *x, u32 id)
{
	struct ib_sge sge = { x->mr->iova, BYTES, x->mr->lkey };
	struct ib_recv_wr wr = { .wr_id = id, .sg_list = &sge, .num_sge = 1 };

	kv_fill(x->from->buf, BYTES, id);
	KV_OK(ib_post_srq_recv(x->to->srq, &wr, NULL));
	KV_OK(kv_try_send(x->from, id, 0, BYTES));
	kv_expect_wc(x->from, id, IB_WC_SEND);
	KV_EQ(kv_expect_wc(x->to, id, IB_WC_RECV).byte_len, BYTES);
	kv_expect_only(x->to, 0, BYTES, id);
}

KV_CASE(xrc_traffic)
{
	struct xrc *x = xrc_open(target);

	for (int i = 0; i <= SRQ_DEPTH; i++)
		send_checked(x, i);
	KV_STEP("after a reset");
	kv_move(x->from, IB_QPS_RESET);
	kv_move(x->to, IB_QPS_RESET);
	connect_xrc(x);
	send_checked(x, 0);
}

/* Nor is the completion that of the next QP with the target's number. */
KV_CASE(xrc_target_goes_first)
{
	for (int heir = 0; heir < 2; heir++) {
		struct xrc *x = xrc_open(target);

		leave_a_completion(x);
		kv_destroy_qp(x->to);
		if (heir)
			kv_end_open(target, NULL);
		kv_expect_no_wc(x->to);
		KV_OK(kv_try_recv(x->to, 0, 0, 0));
		KV_EQ(kv_try_recv(x->to, 0, 0, 0), -ENOMEM);
		destroy_srq(x);
	}
}

/* The next SRQ has the same number, and its first receive the same tag. */
KV_CASE(xrc_srq_goes_first)
{
	struct xrc *x = xrc_open(target);

	leave_a_completion(x);
	destroy_srq(x);
	x->to->srq = KV_MUST(try_srq(x));
	KV_OK(kv_try_recv(x->to, 7, 0, 0));
	kv_expect_no_wc(x->to);
	KV_OK(kv_try_send(x->from, 1, 0, 0));
	kv_expect_wc(x->from, 1, IB_WC_SEND);
	kv_expect_wc(x->to, 7, IB_WC_RECV);

	KV_STEP("with no SRQ after it");
	leave_a_completion(x);
	destroy_srq(x);
	kv_expect_no_wc(x->to);
}

/* A new SRQ disowns only the entries that have its own number. */
KV_CASE(xrc_srq_follows_a_stranger)
{
	struct xrc *x = xrc_open(target);
	struct kv_end *other = kv_end_open(target, &(struct kv_config){ .cq_of = x->to });

	kv_bring_to(other, IB_QPS_RTR, other);
	kv_inject("cqe forge xrc qp=%u index=1", other->qp->qp_num);
	destroy_srq(x);
	x->to->srq = KV_MUST(try_srq(x));
	send_checked(x, 0);
}

static void free_srq(void *srq)
{
	ib_destroy_srq(srq);
}

/* The driver learns the limit from qed's first refusal, and does not ask again. */
KV_CASE(xrc_srqs_run_out)
{
	struct xrc *x = xrc_open(target);
	struct ib_srq *srq;
	u64 commands;
	int count = 1;

	for (; !IS_ERR(srq = try_srq(x)); count++)
		kv_defer(free_srq, srq);
	kv_say("note", "got %d", count);
	KV_EQ(PTR_ERR(srq), -ENOMEM);

	commands = kv_counter(target, "completed_cmds");
	KV_EQ(PTR_ERR(try_srq(x)), -ENOMEM);
	KV_EQ(kv_counter(target, "completed_cmds"), commands);
	destroy_srq(x);
	x->to->srq = KV_MUST(try_srq(x));
}

static void expect_refused(struct kv_end *end, struct ib_qp_init_attr attr, int err)
{
	struct ib_qp *qp = ib_create_qp(end->pd, &attr);

	KV_EQ(IS_ERR(qp) ? PTR_ERR(qp) : ib_destroy_qp(qp), err);
}

KV_CASE(xrc_misuse_is_refused)
{
	struct kv_end *basic = kv_end_open(target, &(struct kv_config){ .srq = true });
	struct ib_qp_init_attr attr = kv_qp_attr(basic);
	struct xrc bare = { .to = basic };
	int err = target->iwarp ? -EOPNOTSUPP : -EINVAL;

	KV_STEP("an initiator with an SRQ");
	attr.qp_type = IB_QPT_XRC_INI;
	expect_refused(basic, attr, err);
	KV_STEP("no domain");
	expect_refused(basic, (struct ib_qp_init_attr){ .qp_type = IB_QPT_XRC_TGT }, err);
	KV_EQ(PTR_ERR(try_srq(&bare)), err);
	if (target->iwarp)
		return;

	KV_STEP("an RC QP with an XRC SRQ");
	attr.qp_type = IB_QPT_RC;
	attr.srq = xrc_open(target)->to->srq;
	expect_refused(basic, attr, -EINVAL);
}
