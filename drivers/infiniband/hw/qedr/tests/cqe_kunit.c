// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <kunit/test.h>
#include <linux/prandom.h>

#include "../wqe.h"

static void receive_completions(struct kunit *test)
{
	union {
		struct qedr_cqe cqe;
		u8 bytes[32];
	} entry = { .bytes = {
		0x21, 0x43, 0, 0, 0, 0, 0, 0x99, 8, 7, 6, 5, 4, 3, 2, 1,
		0x0d, 0x0c, 0x0b, 0x0a, 0x00, 0x10, 0x01, 0,
		0, 0, 0, 0, 0x34, 0x12, 0x03, 0x00,
	} };
	static const u8 wire_imm[] = { 0x0a, 0x0b, 0x0c, 0x0d };
	struct ib_qp *qp = ZERO_SIZE_PTR;
	struct ib_wc wc;

	KUNIT_EXPECT_EQ(test, le64_to_cpu(entry.cqe.handle), 0x0102030405060708);
	KUNIT_EXPECT_EQ(test, le64_to_cpu(entry.cqe.srq_tag), 0x9900000000004321);
	KUNIT_EXPECT_EQ(test, le16_to_cpu(entry.cqe.sq_done), 0x4321);
	KUNIT_EXPECT_EQ(test, le16_to_cpu(entry.cqe.rq_done), 0x1234);

	memset(&wc, 0xee, sizeof(wc));
	qedr_wc_from_recv(&wc, qp, 77, &entry.cqe);
	KUNIT_EXPECT_EQ(test, wc.wr_id, 77);
	KUNIT_EXPECT_PTR_EQ(test, wc.qp, qp);
	KUNIT_EXPECT_EQ(test, wc.status, IB_WC_SUCCESS);
	KUNIT_EXPECT_EQ(test, wc.vendor_err, 0);
	KUNIT_EXPECT_EQ(test, wc.opcode, IB_WC_RECV);
	KUNIT_EXPECT_EQ(test, wc.byte_len, 0x11000);
	KUNIT_EXPECT_EQ(test, wc.wc_flags, 0);

	entry.bytes[30] = 0x13;
	qedr_wc_from_recv(&wc, qp, 77, &entry.cqe);
	KUNIT_EXPECT_EQ(test, wc.opcode, IB_WC_RECV);
	KUNIT_EXPECT_EQ(test, wc.wc_flags, IB_WC_WITH_IMM);
	KUNIT_EXPECT_MEMEQ(test, &wc.ex.imm_data, wire_imm, 4);

	entry.bytes[30] = 0x33;
	qedr_wc_from_recv(&wc, qp, 77, &entry.cqe);
	KUNIT_EXPECT_EQ(test, wc.opcode, IB_WC_RECV_RDMA_WITH_IMM);

	entry.bytes[30] = 0x0b;
	qedr_wc_from_recv(&wc, qp, 77, &entry.cqe);
	KUNIT_EXPECT_EQ(test, wc.opcode, IB_WC_RECV);
	KUNIT_EXPECT_EQ(test, wc.wc_flags, IB_WC_WITH_INVALIDATE);
	KUNIT_EXPECT_EQ(test, wc.ex.invalidate_rkey, 0x0a0b0c0d);
}

static void send_completions_and_errors(struct kunit *test)
{
	static const struct qedr_send_slot slot = {
		.wr_id = 78, .length = 0x1200, .opcode = IB_WC_RDMA_READ,
	};
	struct ib_wc wc;

	memset(&wc, 0xee, sizeof(wc));
	qedr_wc_from_send(&wc, NULL, &slot);
	KUNIT_EXPECT_EQ(test, wc.wr_id, 78);
	KUNIT_EXPECT_EQ(test, wc.status, IB_WC_SUCCESS);
	KUNIT_EXPECT_EQ(test, wc.opcode, IB_WC_RDMA_READ);
	KUNIT_EXPECT_EQ(test, wc.byte_len, 0x1200);

	qedr_wc_set_error(&wc, IB_WC_REM_ACCESS_ERR, 0x107);
	KUNIT_EXPECT_EQ(test, wc.wr_id, 78);
	KUNIT_EXPECT_EQ(test, wc.status, IB_WC_REM_ACCESS_ERR);
	KUNIT_EXPECT_EQ(test, wc.vendor_err, 0x107);
	KUNIT_EXPECT_EQ(test, wc.byte_len, 0);
}

static void statuses(struct kunit *test)
{
	static const enum ib_wc_status send[] = {
		IB_WC_SUCCESS, IB_WC_BAD_RESP_ERR, IB_WC_LOC_LEN_ERR,
		IB_WC_LOC_QP_OP_ERR, IB_WC_LOC_PROT_ERR, IB_WC_MW_BIND_ERR,
		IB_WC_REM_INV_REQ_ERR, IB_WC_REM_ACCESS_ERR, IB_WC_REM_OP_ERR,
		IB_WC_RNR_RETRY_EXC_ERR, IB_WC_RETRY_EXC_ERR, IB_WC_WR_FLUSH_ERR,
		IB_WC_REM_INV_RD_REQ_ERR,
	};
	static const enum ib_wc_status recv[] = {
		IB_WC_SUCCESS, IB_WC_LOC_ACCESS_ERR, IB_WC_LOC_LEN_ERR,
		IB_WC_LOC_QP_OP_ERR, IB_WC_LOC_PROT_ERR, IB_WC_MW_BIND_ERR,
		IB_WC_REM_INV_REQ_ERR, IB_WC_WR_FLUSH_ERR,
	};

	for (int code = 0; code < 256; code++) {
		KUNIT_EXPECT_EQ(test, qedr_cqe_send_status(code),
				code < 13 ? send[code] : IB_WC_GENERAL_ERR);
		KUNIT_EXPECT_EQ(test, qedr_cqe_recv_status(code),
				code < 8 ? recv[code] : IB_WC_GENERAL_ERR);
	}
}

static void spans(struct kunit *test)
{
	static const struct {
		u16 index;
		u32 done, rung, span;
	} cases[] = {
		{ 1, 0, 1, 1 },
		{ 5, 2, 9, 3 },
		{ 2, 2, 9, 0 },				/* repeated */
		{ 1, 2, 9, 0 },				/* old */
		{ 10, 2, 9, 0 },			/* never posted */
		{ 0, 0xffff, 0x10000, 1 },		/* 16-bit wrap */
		{ 3, 0xfffffffe, 4, 5 },		/* 32-bit wrap */
		{ 0x7fff, 0, 0x7fff, 0x7fff },		/* a full queue */
		{ 0x8000, 0, 0x7fff, 0 },
		{ 8, 7, 5, 0 },				/* software got ahead */
	};

	for (int i = 0; i < ARRAY_SIZE(cases); i++)
		KUNIT_EXPECT_EQ_MSG(test, qedr_cqe_span(cpu_to_le16(cases[i].index),
							cases[i].done, cases[i].rung),
				    cases[i].span, "case %d", i);
}

static void random_indices_never_pass_what_was_rung(struct kunit *test)
{
	u32 done = 0xffff0000, rung = done, moved = 0;
	struct rnd_state rnd;

	prandom_seed_state(&rnd, 2);
	for (int round = 0; round < 20000; round++) {
		u32 r = prandom_u32_state(&rnd);
		u16 index = r & 1 ? r >> 16 : done + (r >> 16) % 128;
		u32 span;

		if (rung - done < 1000)
			rung += (r >> 1) % 64;
		span = qedr_cqe_span(cpu_to_le16(index), done, rung);
		KUNIT_ASSERT_LE(test, span, rung - done);
		done += span;
		moved += span;
		KUNIT_ASSERT_TRUE(test, !span || (u16)done == index);
	}
	KUNIT_EXPECT_GT(test, moved, 0x20000);
}

static struct kunit_case cqe_cases[] = {
	KUNIT_CASE(receive_completions),
	KUNIT_CASE(send_completions_and_errors),
	KUNIT_CASE(statuses),
	KUNIT_CASE(spans),
	KUNIT_CASE(random_indices_never_pass_what_was_rung),
	{}
};

static struct kunit_suite cqe_suite = {
	.name = "qedr_cqe",
	.test_cases = cqe_cases,
};

kunit_test_suite(cqe_suite);
