// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <kunit/test.h>
#include <linux/prandom.h>
#include <linux/qed/qed_rdma_if.h>

#include "../queue.h"

static void limits(struct kunit *test)
{
	static const struct qed_rdma_device caps = {
		.max_mr_size = 0x10000000000, .max_wqe = 0x7fff,
		.max_srq_wr = 0x7fff, .max_cqe = 0x7ffffffe, .max_inline = 256,
		.max_sge = 4, .max_qp_req_rd_atomic_resc = 51,
		.max_qp_resp_rd_atomic_resc = 64, .page_size_caps = 0xfffff000,
	};
	struct qedr_limits got;

	qedr_derive_limits(&got, &caps, false, SZ_4K);
	KUNIT_EXPECT_EQ(test, got.mr_bytes, 0xffffffffff);
	KUNIT_EXPECT_EQ(test, got.mr_page_sizes, 0x40201000);
	KUNIT_EXPECT_EQ(test, got.fast_reg_pages, 8192);
	KUNIT_EXPECT_EQ(test, got.qp_depth, 32767);
	KUNIT_EXPECT_EQ(test, got.cq_depth, 8388479);
	KUNIT_EXPECT_EQ(test, got.srq_depth, 32767);
	KUNIT_EXPECT_EQ(test, got.inline_bytes, 256);
	KUNIT_EXPECT_EQ(test, got.sge, 4);
	KUNIT_EXPECT_EQ(test, got.rd_atomic, 32);
	KUNIT_EXPECT_EQ(test, qedr_cq_bytes(got.cq_depth, SZ_4K), 65535 * 4096);

	qedr_derive_limits(&got, &caps, true, SZ_64K);
	KUNIT_EXPECT_EQ(test, got.mr_page_sizes, 0x40210000);
	KUNIT_EXPECT_EQ(test, got.qp_depth, 21845);
	KUNIT_EXPECT_EQ(test, qedr_sq_bytes(21845, 18, SZ_64K), 1536 * 4096);
	KUNIT_EXPECT_GT(test, qedr_sq_bytes(21846, 18, SZ_64K), 1536 * 4096);
	KUNIT_EXPECT_EQ(test, qedr_cq_bytes(got.cq_depth, SZ_64K), 65520 * 4096);
}

/* Whatever a later qed offers, the formats stay as they are. */
static void limits_of_the_formats(struct kunit *test)
{
	static const struct qed_rdma_device caps = {
		.max_mr_size = SZ_1G, .max_wqe = 0xffff, .max_cqe = 1000,
		.max_sge = 8, .max_qp_req_rd_atomic_resc = 128,
		.max_qp_resp_rd_atomic_resc = 17,
	};
	struct qedr_limits got;

	qedr_derive_limits(&got, &caps, false, SZ_4K);
	KUNIT_EXPECT_EQ(test, got.qp_depth, 32767);
	KUNIT_EXPECT_EQ(test, got.sge, 4);

	/* And where qed offers less, that holds. */
	KUNIT_EXPECT_EQ(test, got.mr_bytes, SZ_1G);
	KUNIT_EXPECT_EQ(test, got.cq_depth, 1000);
	KUNIT_EXPECT_EQ(test, got.rd_atomic, 16);
}

static void sq_depths(struct kunit *test)
{
	const struct qedr_limits limits = { .qp_depth = 32767 };

	KUNIT_EXPECT_EQ(test, qedr_sq_depth(&limits, 0, false), 1);
	KUNIT_EXPECT_EQ(test, qedr_sq_depth(&limits, 100, false), 100);
	KUNIT_EXPECT_EQ(test, qedr_sq_depth(&limits, 100, true), 300);
	KUNIT_EXPECT_EQ(test, qedr_sq_depth(&limits, 10922, true), 32766);
	KUNIT_EXPECT_EQ(test, qedr_sq_depth(&limits, 10923, true), 32767);
}

static void rings(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, qedr_wqe_elems(0, 0), 4);
	KUNIT_EXPECT_EQ(test, qedr_wqe_elems(4, 64), 6);
	KUNIT_EXPECT_EQ(test, qedr_wqe_elems(4, 65), 7);
	KUNIT_EXPECT_EQ(test, qedr_wqe_elems(1, 256), 18);

	KUNIT_EXPECT_EQ(test, qedr_sq_bytes(0, 18, SZ_4K), 4096);
	KUNIT_EXPECT_EQ(test, qedr_sq_bytes(14, 18, SZ_4K), 4096);
	KUNIT_EXPECT_EQ(test, qedr_sq_bytes(15, 18, SZ_4K), 8192);
	KUNIT_EXPECT_EQ(test, qedr_sq_bytes(32767, 18, SZ_4K), 9437184);
	KUNIT_EXPECT_EQ(test, qedr_rq_bytes(256, 0, SZ_4K), 4096);
	KUNIT_EXPECT_EQ(test, qedr_rq_bytes(257, 0, SZ_4K), 8192);
	KUNIT_EXPECT_EQ(test, qedr_rq_bytes(65, 4, SZ_4K), 8192);
	KUNIT_EXPECT_EQ(test, qedr_srq_bytes(51, SZ_4K), 4096);
	KUNIT_EXPECT_EQ(test, qedr_srq_bytes(52, SZ_4K), 8192);
	KUNIT_EXPECT_EQ(test, qedr_cq_bytes(127, SZ_4K), 4096);
	KUNIT_EXPECT_EQ(test, qedr_cq_bytes(128, SZ_4K), 8192);
	KUNIT_EXPECT_EQ(test, qedr_cq_bytes(1, SZ_64K), 65536);
	KUNIT_EXPECT_EQ(test, qedr_cq_bytes(U32_MAX, SZ_4K), 0x2000000000);
}

static void cq_slack(struct kunit *test)
{
	static const struct qedr_limits limits = { .cq_depth = 4095 };

	KUNIT_EXPECT_EQ(test, qedr_cq_slack(&limits, 1, SZ_4K), 128);
	KUNIT_EXPECT_EQ(test, qedr_cq_slack(&limits, 3967, SZ_4K), 128);
	KUNIT_EXPECT_EQ(test, qedr_cq_slack(&limits, 3968, SZ_4K), 0);
	KUNIT_EXPECT_EQ(test, qedr_cq_slack(&limits, 2047, SZ_64K), 2048);
	KUNIT_EXPECT_EQ(test, qedr_cq_slack(&limits, 2048, SZ_64K), 0);
}

static void user_rings(struct kunit *test)
{
	static const struct {
		u64 addr, bytes;
		bool ok;
	} cases[] = {
		{ 0x10000, 0x2000, true },
		{ 0x10000, 0x8000, true },
		{ 0, 0x2000, false },
		{ 0x10000, 0, false },
		{ 0x10010, 0x2000, false },
		{ 0x10000, 0x2010, false },
		{ 0x10000, 0x1000, false },
		{ 0x10000, 0x9000, false },
		{ 0x10000, 0x10002000, false },	/* 2 pages, if cut to 16 bits */
		{ 0xfffffffffffff000, 0x2000, false },
	};

	for (int i = 0; i < ARRAY_SIZE(cases); i++)
		KUNIT_EXPECT_EQ_MSG(test, qedr_user_ring_ok(cases[i].addr, cases[i].bytes,
							    0x2000, 0x8000, SZ_4K),
				    cases[i].ok, "case %d", i);
}

static void page_lists(struct kunit *test)
{
	static const struct {
		u64 pages;
		u32 leaves;
		u8 shift;
	} cases[] = {
		{ 1, 0, 12 }, { 512, 0, 12 }, { 513, 0, 13 }, { 8192, 0, 16 },
		{ 8193, 17, 12 }, { 262144, 512, 12 }, { 262145, 257, 13 },
		{ 67108864, 8192, 16 },
	};
	struct qedr_pbl_shape shape;

	for (int i = 0; i < ARRAY_SIZE(cases); i++) {
		KUNIT_ASSERT_EQ(test, qedr_mr_pbl_shape(&shape, cases[i].pages), 0);
		KUNIT_EXPECT_EQ(test, shape.leaves, cases[i].leaves);
		KUNIT_EXPECT_EQ(test, shape.table_shift, cases[i].shift);
	}
	KUNIT_EXPECT_EQ(test, qedr_mr_pbl_shape(&shape, 0), -EINVAL);
	KUNIT_EXPECT_EQ(test, qedr_mr_pbl_shape(&shape, 67108865), -EINVAL);

	shape = qedr_ring_pbl_shape(65535);
	KUNIT_EXPECT_EQ(test, shape.leaves, 0);
	KUNIT_EXPECT_EQ(test, shape.table_shift, 19);
}

static void random_page_lists_fit(struct kunit *test)
{
	struct qedr_pbl_shape shape;
	struct rnd_state rnd;

	prandom_seed_state(&rnd, 3);
	for (int round = 0; round < 10000; round++) {
		u64 pages = 1 + (prandom_u32_state(&rnd) >> (6 + round % 26));
		u64 entries;

		KUNIT_ASSERT_EQ(test, qedr_mr_pbl_shape(&shape, pages), 0);
		entries = BIT(shape.table_shift) / 8;
		KUNIT_ASSERT_GE(test, entries, 512);
		KUNIT_ASSERT_LE(test, entries, 8192);
		KUNIT_ASSERT_LE(test, shape.leaves, entries);
		KUNIT_ASSERT_GE(test, max(shape.leaves, 1U) * entries, pages);
		if (shape.leaves)
			KUNIT_ASSERT_LT(test, (shape.leaves - 1) * entries, pages);
	}
}

static struct kunit_case sizes_cases[] = {
	KUNIT_CASE(limits),
	KUNIT_CASE(limits_of_the_formats),
	KUNIT_CASE(sq_depths),
	KUNIT_CASE(rings),
	KUNIT_CASE(cq_slack),
	KUNIT_CASE(user_rings),
	KUNIT_CASE(page_lists),
	KUNIT_CASE(random_page_lists_fit),
	{}
};

static struct kunit_suite sizes_suite = {
	.name = "qedr_sizes",
	.test_cases = sizes_cases,
};

kunit_test_suite(sizes_suite);
