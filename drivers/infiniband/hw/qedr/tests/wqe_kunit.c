// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <kunit/test.h>
#include <linux/prandom.h>

#include "../queue.h"
#include "../wqe.h"

#define PBL_ADDR	0x0000001234567000ULL

/* Everything that one encoding reads and writes */
struct fixture {
	union qedr_wqe wqe[QEDR_WQE_MAX_ELEMS + 1];
	struct qedr_wqe_caps caps;
	struct qedr_send_slot slot;
	struct ib_sge sges[QEDR_MAX_SGE + 1];
	u8 data[260];
};

static int wqe_init(struct kunit *test)
{
	struct fixture *f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, f);
	/* A ring holds old requests, so nothing may rely on zeroes. */
	memset(f->wqe, 0xee, sizeof(f->wqe));
	qedr_wqe_sq_caps(&f->caps, 4, 256, false, false, true);
	for (int i = 0; i < ARRAY_SIZE(f->sges); i++) {
		f->sges[i].addr = 0x1122334455667700ULL + i;
		f->sges[i].length = 0x100 + i;
		f->sges[i].lkey = 0x00abcd00 + i;
	}
	for (int i = 0; i < sizeof(f->data); i++)
		f->data[i] = i + 1;
	test->priv = f;
	return 0;
}

static u64 pbl_of(const struct ib_mr *mr)
{
	return PBL_ADDR;
}

static int encode(struct kunit *test, const struct ib_send_wr *wr, u8 prev_size)
{
	struct fixture *f = test->priv;

	return qedr_wqe_encode_send(f->wqe, wr, pbl_of, &f->caps, prev_size,
				    &f->slot);
}

static void expect_wqe(struct kunit *test, const struct ib_send_wr *wr,
		       u8 prev_size, const u8 *want, size_t bytes)
{
	struct fixture *f = test->priv;

	/* Unlike its neighbours, so that reversing a word too many shows. */
	((u8 *)f->wqe)[bytes] = 0x5a;
	memset(&f->slot, 0xee, sizeof(f->slot));
	KUNIT_ASSERT_EQ(test, encode(test, wr, prev_size), bytes / 16);
	KUNIT_EXPECT_MEMEQ(test, f->wqe, want, bytes);
	/* Polling takes from the slot whether the request was signalled. */
	KUNIT_EXPECT_EQ(test, f->slot.ctrl >> 8, want[13]);
	KUNIT_EXPECT_EQ(test, ((u8 *)f->wqe)[bytes], 0x5a);
}

static void send_with_two_sges(struct kunit *test)
{
	static const u8 want[] = {
		0, 0, 0, 0, 0x01, 0x02, 0, 0, 0, 0, 0, 0, 0x00, 0x01, 4, 7,
		0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
		0x00, 0x01, 0, 0, 0x00, 0x77, 0x66, 0x55,
		0x44, 0x33, 0x22, 0x11, 0x00, 0xcd, 0xab, 0,
		0x01, 0x01, 0, 0, 0x01, 0x77, 0x66, 0x55,
		0x44, 0x33, 0x22, 0x11, 0x01, 0xcd, 0xab, 0,
	};
	struct fixture *f = test->priv;
	struct ib_send_wr wr = {
		.wr_id = 0xfeed, .opcode = IB_WR_SEND, .sg_list = f->sges,
		.num_sge = 2, .send_flags = IB_SEND_SIGNALED,
		.ex.invalidate_rkey = 0xdead,
	};

	expect_wqe(test, &wr, 7, want, sizeof(want));
	KUNIT_EXPECT_EQ(test, f->slot.wr_id, 0xfeed);
	KUNIT_EXPECT_EQ(test, f->slot.length, 0x201);
	KUNIT_EXPECT_EQ(test, f->slot.opcode, IB_WC_SEND);
}

static void send_immediate_and_invalidate(struct kunit *test)
{
	static const u8 imm[32] = {
		0x04, 0x03, 0x02, 0x01, 0, 0, 0, 0, 0, 0, 0, 0, 0x01, 0x08, 2, 18,
	};
	static const u8 inv[32] = {
		0x04, 0x03, 0x02, 0x01, 0, 0, 0, 0, 0, 0, 0, 0, 0x02, 0x02, 2, 0,
	};
	struct ib_send_wr wr = {
		.opcode = IB_WR_SEND_WITH_IMM, .send_flags = IB_SEND_SOLICITED,
		.ex.imm_data = cpu_to_be32(0x01020304),
	};

	expect_wqe(test, &wr, 18, imm, sizeof(imm));
	wr.opcode = IB_WR_SEND_WITH_INV;
	wr.send_flags = IB_SEND_FENCE;
	wr.ex.invalidate_rkey = 0x01020304;
	expect_wqe(test, &wr, 0, inv, sizeof(inv));
}

static void write_and_read(struct kunit *test)
{
	u8 want[] = {
		0x0d, 0x0c, 0x0b, 0x0a, 0x00, 0x01, 0, 0, 0, 0, 0, 0, 0x04, 0, 3, 1,
		0x08, 0x07, 0x06, 0x05, 0x04, 0x03, 0x02, 0x01,
		0x44, 0x33, 0x22, 0x11, 0, 0, 0, 0,
		0x00, 0x01, 0, 0, 0x00, 0x77, 0x66, 0x55,
		0x44, 0x33, 0x22, 0x11, 0x00, 0xcd, 0xab, 0,
	};
	struct fixture *f = test->priv;
	struct ib_rdma_wr wr = {
		.wr = { .opcode = IB_WR_RDMA_WRITE_WITH_IMM, .sg_list = f->sges,
			.num_sge = 1, .ex.imm_data = cpu_to_be32(0x0a0b0c0d) },
		.remote_addr = 0x0102030405060708, .rkey = 0x11223344,
	};

	expect_wqe(test, &wr.wr, 1, want, sizeof(want));
	KUNIT_EXPECT_EQ(test, f->slot.opcode, IB_WC_RDMA_WRITE);

	memset(want, 0, 4);
	want[12] = 0x03;
	wr.wr.opcode = IB_WR_RDMA_WRITE;
	expect_wqe(test, &wr.wr, 1, want, sizeof(want));

	/* A read has nothing to put inline. */
	want[12] = 0x05;
	wr.wr.opcode = IB_WR_RDMA_READ;
	wr.wr.send_flags = IB_SEND_INLINE;
	expect_wqe(test, &wr.wr, 1, want, sizeof(want));
	KUNIT_EXPECT_EQ(test, f->slot.opcode, IB_WC_RDMA_READ);

	qedr_wqe_sq_caps(&f->caps, 4, 128, true, true, false);
	want[13] = 0x41;
	wr.wr.opcode = IB_WR_RDMA_READ_WITH_INV;
	expect_wqe(test, &wr.wr, 1, want, sizeof(want));
}

static void inline_data(struct kunit *test)
{
	static const u8 want[] = {
		0, 0, 0, 0, 19, 0, 0, 0, 0, 0, 0, 0, 0x00, 0x10, 4, 2,
		0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
		105, 104, 103, 102, 101, 3, 2, 1,
		113, 112, 111, 110, 109, 108, 107, 106,
		0, 0, 0, 0, 0, 116, 115, 114, 0, 0, 0, 0, 0, 0, 0, 0,
	};
	static const u8 empty[32] = { [14] = 2, [15] = 2 };
	struct fixture *f = test->priv;
	struct ib_sge sges[] = {
		{ .addr = (uintptr_t)f->data, .length = 3 },
		{ .addr = (uintptr_t)(f->data + 100), .length = 16 },
	};
	struct ib_send_wr wr = {
		.opcode = IB_WR_SEND, .send_flags = IB_SEND_INLINE, .sg_list = sges,
	};

	expect_wqe(test, &wr, 2, empty, sizeof(empty));
	wr.num_sge = 2;
	expect_wqe(test, &wr, 2, want, sizeof(want));
	KUNIT_EXPECT_EQ(test, f->slot.length, 19);

	sges[0].length = 240;
	KUNIT_EXPECT_EQ(test, encode(test, &wr, 0), 18);
	sges[0].length = 241;
	KUNIT_EXPECT_EQ(test, encode(test, &wr, 0), -EINVAL);
	sges[1].length = U32_MAX;
	KUNIT_EXPECT_EQ(test, encode(test, &wr, 0), -EINVAL);
}

static void inline_write(struct kunit *test)
{
	static const u8 want[48] = {
		[4] = 1, [12] = 0x03, 0x10, 3, [16] = 0x88, [24] = 0x99, [39] = 1,
	};
	struct fixture *f = test->priv;
	struct ib_sge sge = { .addr = (uintptr_t)f->data, .length = 1 };
	struct ib_rdma_wr wr = {
		.wr = { .opcode = IB_WR_RDMA_WRITE, .send_flags = IB_SEND_INLINE,
			.sg_list = &sge, .num_sge = 1 },
		.remote_addr = 0x88, .rkey = 0x99,
	};

	expect_wqe(test, &wr.wr, 0, want, sizeof(want));
}

static void atomics(struct kunit *test)
{
	u8 want[] = {
		0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x06, 0, 4, 3,
		0x08, 0x10, 0, 0, 0, 0, 0, 0, 0x99, 0, 0, 0, 0, 0, 0, 0,
		0xc1, 0, 0, 0, 0, 0, 0, 0xc8, 0x51, 0, 0, 0, 0, 0, 0, 0x58,
		0x00, 0x01, 0, 0, 0x00, 0x77, 0x66, 0x55,
		0x44, 0x33, 0x22, 0x11, 0x00, 0xcd, 0xab, 0,
	};
	static const u8 add[16] = { [8] = 0xc1, [15] = 0xc8 };
	struct fixture *f = test->priv;
	struct ib_atomic_wr wr = {
		.wr = { .opcode = IB_WR_ATOMIC_CMP_AND_SWP, .sg_list = f->sges,
			.num_sge = 1 },
		.remote_addr = 0x1008, .rkey = 0x99,
		.compare_add = 0xc8000000000000c1, .swap = 0x5800000000000051,
	};

	expect_wqe(test, &wr.wr, 3, want, sizeof(want));
	KUNIT_EXPECT_EQ(test, f->slot.opcode, IB_WC_COMP_SWAP);
	KUNIT_EXPECT_EQ(test, f->slot.length, 8);

	want[12] = 0x07;
	memcpy(want + 32, add, sizeof(add));
	wr.wr.opcode = IB_WR_ATOMIC_FETCH_AND_ADD;
	expect_wqe(test, &wr.wr, 3, want, sizeof(want));
	KUNIT_EXPECT_EQ(test, f->slot.opcode, IB_WC_FETCH_ADD);

	wr.wr.num_sge = 2;
	KUNIT_EXPECT_EQ(test, encode(test, &wr.wr, 0), -EINVAL);
	wr.wr.num_sge = 0;
	KUNIT_EXPECT_EQ(test, encode(test, &wr.wr, 0), -EINVAL);
}

static void register_and_invalidate(struct kunit *test)
{
	static const u8 inv[] = {
		0, 0, 0, 0, 0, 0, 0, 0, 0x07, 0x12, 0, 0, 0x08, 0, 1, 2,
	};
	static const u8 reg[] = {
		0x00, 0x02, 0, 0, 0, 0, 0, 0x80, 0x08, 0x12, 0, 0, 0x09, 0, 2, 1,
		0x09, 0x1a, 0, 0, 0x78, 0x56, 0x34, 0x12,
		0x00, 0x70, 0x56, 0x34, 0x12, 0, 0, 0,
	};
	struct ib_send_wr inv_wr = {
		.opcode = IB_WR_LOCAL_INV, .ex.invalidate_rkey = 0x1207,
	};
	struct ib_mr mr = {
		.iova = 0x8000000000000200, .length = 0x12345678,
		.page_size = SZ_2M,
	};
	struct ib_reg_wr wr = {
		.wr.opcode = IB_WR_REG_MR, .mr = &mr, .key = 0x1208,
		.access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE,
	};
	struct fixture *f = test->priv;

	expect_wqe(test, &inv_wr, 2, inv, sizeof(inv));
	KUNIT_EXPECT_EQ(test, f->slot.opcode, IB_WC_LOCAL_INV);
	KUNIT_EXPECT_EQ(test, f->slot.length, 0);
	expect_wqe(test, &wr.wr, 1, reg, sizeof(reg));
	KUNIT_EXPECT_EQ(test, f->slot.opcode, IB_WC_REG_MR);
	KUNIT_EXPECT_EQ(test, f->slot.length, 0);
	KUNIT_EXPECT_EQ(test, qedr_wqe_access(IB_ACCESS_REMOTE_READ |
					      IB_ACCESS_REMOTE_ATOMIC), 0x0d00);

	mr.length = BIT_ULL(32);
	KUNIT_EXPECT_EQ(test, encode(test, &wr.wr, 0), -EINVAL);
	mr.length = 1;
	mr.page_size = SZ_2K;
	KUNIT_EXPECT_EQ(test, encode(test, &wr.wr, 0), -EINVAL);
}

static void every_flag_combination(struct kunit *test)
{
	static const u8 want[] = { 0, 0x02, 0x01, 0x03, 0x08, 0x0a, 0x09, 0x0b };
	struct ib_send_wr wr = { .opcode = IB_WR_SEND };
	struct fixture *f = test->priv;

	for (; wr.send_flags < ARRAY_SIZE(want); wr.send_flags++) {
		KUNIT_ASSERT_EQ(test, encode(test, &wr, 0), 2);
		KUNIT_EXPECT_EQ(test, ((u8 *)f->wqe)[13], want[wr.send_flags]);
	}
}

static void refusals(struct kunit *test)
{
	static const int never[] = {
		IB_WR_BIND_MW, IB_WR_LSO, IB_WR_MASKED_ATOMIC_CMP_AND_SWP,
		IB_WR_FLUSH, IB_WR_REG_MR_INTEGRITY, IB_WR_RESERVED1, 64, -1,
	};
	struct fixture *f = test->priv;
	struct ib_send_wr wr = { .opcode = IB_WR_SEND, .sg_list = f->sges };

	wr.num_sge = 4;
	KUNIT_EXPECT_EQ(test, encode(test, &wr, 0), 6);
	wr.num_sge = 5;
	KUNIT_EXPECT_EQ(test, encode(test, &wr, 0), -EINVAL);
	wr.num_sge = -1;
	KUNIT_EXPECT_EQ(test, encode(test, &wr, 0), -EINVAL);

	wr.num_sge = 2;
	f->sges[0].length = 0x7fffffff;
	f->sges[1].length = 1;
	KUNIT_EXPECT_EQ(test, encode(test, &wr, 0), 4);
	f->sges[1].length = 2;
	KUNIT_EXPECT_EQ(test, encode(test, &wr, 0), -EINVAL);
	f->sges[1].length = 0x80000002;
	KUNIT_EXPECT_EQ(test, encode(test, &wr, 0), -EINVAL);

	wr.num_sge = 0;
	for (int i = 0; i < ARRAY_SIZE(never); i++) {
		wr.opcode = never[i];
		KUNIT_EXPECT_EQ(test, encode(test, &wr, 0), -EINVAL);
	}
}

static void opcodes_by_transport(struct kunit *test)
{
	struct qedr_wqe_caps caps;

	qedr_wqe_sq_caps(&caps, 1, 0, false, false, true);
	KUNIT_EXPECT_EQ(test, caps.opcodes, 0x1000002ffULL);
	KUNIT_EXPECT_EQ(test, caps.max_bytes, 64);
	qedr_wqe_sq_caps(&caps, 1, 0, false, false, false);
	KUNIT_EXPECT_EQ(test, caps.opcodes, 0x10000029fULL);
	/* iWARP has no atomics, whatever PCI offers. */
	qedr_wqe_sq_caps(&caps, 4, 128, false, true, true);
	KUNIT_EXPECT_EQ(test, caps.opcodes, 0x100000a95ULL);
	KUNIT_EXPECT_EQ(test, caps.max_bytes, 160);
}

static void receives(struct kunit *test)
{
	static const u8 first[] = {
		0x08, 0x07, 0x06, 0x05, 0x04, 0x03, 0x02, 0x01,
		0x00, 0x10, 0, 0, 0xff, 0xff, 0xff, 0x13,
	};
	static const u8 srq_head[] = {
		0x05, 0, 0, 0, 0x03, 0, 0, 0, 4, 0, 0, 0, 0, 0, 0, 0,
	};
	struct ib_sge sge = { 0x0102030405060708, 0x1000, 0xffffffff };
	struct qedr_srq_head head;
	struct qedr_recv_sge rqe;
	u8 *bytes = (u8 *)&rqe;

	/* The key's top bits must not spill into the count. */
	qedr_wqe_encode_recv(&rqe, &sge, 4);
	KUNIT_EXPECT_MEMEQ(test, bytes, first, 16);
	qedr_wqe_encode_recv(&rqe, &sge, 0);
	KUNIT_EXPECT_EQ(test, bytes[15], 0x03);
	qedr_wqe_encode_srq_sge(&rqe, &sge);
	KUNIT_EXPECT_MEMEQ(test, bytes, first, 15);
	KUNIT_EXPECT_EQ(test, bytes[15], 0xff);

	qedr_wqe_encode_srq_head(&head, 0x300000005, 4);
	KUNIT_EXPECT_MEMEQ(test, &head, srq_head, 16);
}

/* Rings are sized by max_bytes, so no request may write past it. */
static void random_requests_stay_in_bounds(struct kunit *test)
{
	struct ib_mr mr = { .page_size = SZ_4K };
	struct fixture *f = test->priv;
	struct rnd_state rnd;
	int accepted = 0;
	union {
		struct ib_atomic_wr atomic;
		struct ib_reg_wr reg;
	} wr = { .reg = { .wr.sg_list = f->sges, .mr = &mr } };

	prandom_seed_state(&rnd, 1);
	for (int round = 0; round < 5000; round++) {
		u32 r = prandom_u32_state(&rnd);
		int size;

		qedr_wqe_sq_caps(&f->caps, r % 5, (r >> 3) % 257, r & BIT(12),
				 r & BIT(13), r & BIT(14));
		wr.reg.wr.opcode = (r >> 15) % 13 == 12 ? IB_WR_REG_MR :
							  (r >> 15) % 13;
		wr.reg.wr.send_flags = r >> 22 & 0x1f;
		wr.reg.wr.num_sge = (r >> 27) % 6;
		for (int i = 0; i < ARRAY_SIZE(f->sges); i++) {
			f->sges[i].addr = (uintptr_t)f->data;
			f->sges[i].length = prandom_u32_state(&rnd) % 100;
		}

		memset(f->wqe, 0xee, sizeof(f->wqe));
		size = encode(test, &wr.reg.wr, 0);
		KUNIT_ASSERT_NULL(test, memchr_inv((u8 *)f->wqe + f->caps.max_bytes, 0xee,
						   sizeof(f->wqe) - f->caps.max_bytes));
		if (size < 0)
			continue;
		KUNIT_ASSERT_LE(test, size * 16, f->caps.max_bytes);
		KUNIT_ASSERT_EQ(test, ((u8 *)f->wqe)[14], size);
		accepted++;
	}
	KUNIT_EXPECT_GT(test, accepted, 1000);
}

static struct kunit_case wqe_cases[] = {
	KUNIT_CASE(send_with_two_sges),
	KUNIT_CASE(send_immediate_and_invalidate),
	KUNIT_CASE(write_and_read),
	KUNIT_CASE(inline_data),
	KUNIT_CASE(inline_write),
	KUNIT_CASE(atomics),
	KUNIT_CASE(register_and_invalidate),
	KUNIT_CASE(every_flag_combination),
	KUNIT_CASE(refusals),
	KUNIT_CASE(opcodes_by_transport),
	KUNIT_CASE(receives),
	KUNIT_CASE(random_requests_stay_in_bounds),
	{}
};

static struct kunit_suite wqe_suite = {
	.name = "qedr_wqe",
	.init = wqe_init,
	.test_cases = wqe_cases,
};

kunit_test_suite(wqe_suite);
