// SPDX-License-Identifier: GPL-2.0
/* User verbs: requests that must fail, how they are reported, and that they touch nothing. */
#include "qedr_harness.h"
#include "qedr_lib_rc.h"

/* An iWARP write completes once TCP has carried it, so only a read shows a refusal. */
static void expect_denied(struct pair *p, enum ibv_wr_opcode opcode, uint32_t rkey, size_t offset)
{
	struct ibv_sge sge = sge_at(&p->a, 0, 64);
	struct ibv_send_wr wr = make_wr(opcode, 1, &sge, &p->b, offset);

	memset(p->a.buf, 0, 64);
	wr.wr.rdma.rkey = rkey;
	post_wr(&p->a, &wr);
	if (!opt.iwarp) {
		expect_status(&p->a, 1, IBV_WC_REM_ACCESS_ERR);
		expect_state(p->a.qp, IBV_QPS_ERR);
	} else if (opcode == IBV_WR_RDMA_READ) {
		ASSERT_NE(IBV_WC_SUCCESS, next_wc(p->a.cq).status);
	}
	expect_async(p->b.context, IBV_EVENT_QP_ACCESS_ERR, p->b.qp);
	expect_untouched(p->b.buf, p->b.config.size);
	ASSERT_EQ(0, p->a.buf[0]);
}

TEST_F(qedr, denied_past_the_end)
{
	struct pair p;

	pair_open(&p, NULL);
	expect_denied(&p, IBV_WR_RDMA_WRITE,
		      ((struct ibv_mr *)MUST(ibv_reg_mr(p.b.pd, p.b.buf, 1000, ACCESS_RW)))->rkey,
		      1000 - 63);
}

static void denied_by_access(enum ibv_wr_opcode opcode, int access)
{
	struct ibv_mr *mr;
	struct pair p;

	pair_open(&p, NULL);
	mr = MUST(ibv_reg_mr(p.b.pd, p.b.buf, 4096, access));
	expect_denied(&p, opcode, mr->rkey, 0);
}

TEST_F(qedr, denied_write)
{
	denied_by_access(IBV_WR_RDMA_WRITE, ACCESS_RW & ~IBV_ACCESS_REMOTE_WRITE);
}

TEST_F(qedr, denied_read)
{
	denied_by_access(IBV_WR_RDMA_READ, ACCESS_RW & ~IBV_ACCESS_REMOTE_READ);
}

TEST_F(qedr, denied_other_pd)
{
	struct ibv_mr *mr;
	struct pair p;

	pair_open(&p, NULL);
	mr = MUST(ibv_reg_mr(MUST(ibv_alloc_pd(p.b.context)), p.b.buf, 4096, ACCESS_RW));
	expect_denied(&p, IBV_WR_RDMA_READ, mr->rkey, 0);
}

TEST_F(qedr, denied_after_deregistration)
{
	struct ibv_mr *mr;
	struct pair p;
	uint32_t rkey;

	pair_open(&p, NULL);
	mr = MUST(ibv_reg_mr(p.b.pd, p.b.buf, 4096, ACCESS_RW));
	rkey = mr->rkey;
	ASSERT_EQ(0, ibv_dereg_mr(mr));
	expect_denied(&p, IBV_WR_RDMA_WRITE, rkey, 0);
}

/* Key 0 takes bus addresses. It is the kernel's, and a user's QP must not have it. */
TEST_F(qedr, denied_reserved_lkey)
{
	struct ibv_sge sge = { .addr = 0x100000, .length = 64, .lkey = 0 };
	struct ibv_send_wr wr = make_wr(IBV_WR_SEND, 1, &sge, NULL, 0);
	struct pair p;

	pair_open(&p, NULL);
	post_recv(&p.b, 2, 0, 64);
	post_wr(&p.a, &wr);
	expect_status(&p.a, 1, IBV_WC_LOC_PROT_ERR);
	expect_untouched(p.b.buf, 64);
}

TEST_F_NEEDS(qedr, error_flushes_the_rest, ROCE)
{
	struct ibv_send_wr wrs[4];
	struct ibv_sge sge;
	struct pair p;

	pair_open(&p, NULL);
	sge = sge_at(&p.a, 0, 8);
	for (int i = 0; i < 4; i++) {
		wrs[i] = make_wr(IBV_WR_RDMA_WRITE, i, &sge, &p.b, i == 1 ? p.b.config.size : 0);
		wrs[i].send_flags = i ? 0 : IBV_SEND_SIGNALED;
		wrs[i].next = i < 3 ? &wrs[i + 1] : NULL;
	}
	post_wr(&p.a, wrs);
	expect_wc(&p.a, 0, IBV_WC_RDMA_WRITE);
	expect_status(&p.a, 1, IBV_WC_REM_ACCESS_ERR);
	expect_status(&p.a, 2, IBV_WC_WR_FLUSH_ERR);
	expect_status(&p.a, 3, IBV_WC_WR_FLUSH_ERR);
	expect_no_wc(&p.a);
}

TEST_F(qedr, error_receive_too_short)
{
	struct pair p;

	pair_open(&p, NULL);
	memset(p.a.buf, 0, 200);
	post_recv(&p.b, 1, 0, 100);
	post_send(&p.a, 2, 0, 101);
	expect_status(&p.b, 1, IBV_WC_LOC_LEN_ERR);
	if (!opt.iwarp)
		expect_status(&p.a, 2, IBV_WC_REM_INV_REQ_ERR);
	expect_untouched(p.b.buf + 100, 100);
}

static void connect_impatiently(struct pair *p, enum ibv_qp_state far_state, int timeout)
{
	struct ibv_qp_attr attr;
	int mask;

	pair_create(p, NULL);
	qp_bring_to(p->b.qp, far_state, p->a.qp);
	qp_bring_to(p->a.qp, IBV_QPS_RTR, p->b.qp);
	mask = qp_attr_for(&attr, p->a.qp, IBV_QPS_RTS, NULL);
	attr.timeout = timeout;
	attr.retry_cnt = 1;
	attr.rnr_retry = 1;
	ASSERT_EQ(0, ibv_modify_qp(p->a.qp, &attr, mask));
}

TEST_F_NEEDS(qedr, error_rnr_retries_run_out, ROCE)
{
	struct pair p;

	connect_impatiently(&p, IBV_QPS_RTR, 20);
	post_send(&p.a, 1, 0, 8);
	expect_status(&p.a, 1, IBV_WC_RNR_RETRY_EXC_ERR);
}

TEST_F_NEEDS(qedr, error_retries_run_out, ROCE)
{
	struct pair p;

	connect_impatiently(&p, IBV_QPS_INIT, 12);
	post_send(&p.a, 1, 0, 8);
	expect_status(&p.a, 1, IBV_WC_RETRY_EXC_ERR);
	expect_state(p.a.qp, IBV_QPS_ERR);
}
