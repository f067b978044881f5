// SPDX-License-Identifier: GPL-2.0
/* Posting sends. The literal descriptors are those of the kernel's wqe_kunit.c. */
#include "rig.h"

#define SIGNALED	IBV_SEND_SIGNALED

static struct ibv_qp *roomy_qp(void)
{
	return rig_connected(CAPS(16, 16, 4, 4, 128));
}

static struct ibv_sge inline_sge(size_t offset, uint32_t length)
{
	return (struct ibv_sge) { (uintptr_t)rig.data + offset, length };
}

/*
 * Posts @wr alone and in a chain, since those are different paths, each time on a
 * new QP and after a request of @prev_size elements. Leaves its completion in rig.wc.
 */
static void expect_wqe(struct ibv_send_wr wr, uint8_t prev_size, const uint8_t *want,
		       size_t bytes)
{
	for (int chained = 0; chained < 2; chained++) {
		struct ibv_qp *qp = rig_connected(CAPS(16, 16, 4, 4, 256));
		struct ibv_sge filler = inline_sge(0, (prev_size - 2) * 16);
		struct ibv_send_wr last = { .opcode = IBV_WR_SEND };
		const uint8_t *wqe = rig_hw(qp)->ring.base + prev_size * 16;

		if (prev_size)
			assert_int_equal(rig_post(qp, (struct ibv_send_wr) {
				0, NULL, &filler, 1, IBV_WR_SEND, IBV_SEND_INLINE }), 0);
		wr.next = chained ? &last : NULL;
		assert_int_equal(rig_post(qp, wr), 0);
		assert_memory_equal(wqe, want, bytes);
		assert_int_equal(wqe[bytes + chained * 32], 0xee);

		/* A failure is reported, signalled or not. */
		rig_finish_sends(qp, 1 + !!prev_size, wr.send_flags & SIGNALED ? 0 : 1);
		assert_int_equal(rig_poll_cq(rig.cq, 2, rig.wc), 1);
		assert_int_equal(rig.wc->wr_id, wr.wr_id);
		assert_int_equal(rig.wc->qp_num, qp->qp_num);
		rig_destroy(qp);
	}
}

TEST_EACH_WAY(send_with_two_sges)
{
	static const uint8_t want[] = {
		0, 0, 0, 0, 0x01, 0x02, 0, 0, 0, 0, 0, 0, 0x00, 0x01, 4, 7,
		0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
		0x00, 0x01, 0, 0, 0x00, 0x77, 0x66, 0x55,
		0x44, 0x33, 0x22, 0x11, 0x00, 0xcd, 0xab, 0,
		0x01, 0x01, 0, 0, 0x01, 0x77, 0x66, 0x55,
		0x44, 0x33, 0x22, 0x11, 0x01, 0xcd, 0xab, 0,
	};

	ROCE();
	expect_wqe((struct ibv_send_wr) {
		0xfeed, NULL, rig.sges, 2, IBV_WR_SEND, SIGNALED, .invalidate_rkey = 0xdead,
		.qp_type.xrc.remote_srqn = 0xdead }, 7, want, sizeof(want));
	assert_int_equal(rig.wc->byte_len, 0x201);
	assert_int_equal(rig.wc->opcode, IBV_WC_SEND);
}

TEST_EACH_WAY(send_with_one_sge)
{
	uint8_t want[] = {
		0, 0, 0, 0, 0x00, 0x01, 0, 0, 0, 0, 0, 0, 0x00, 0x01, 3, 7,
		0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
		0x00, 0x01, 0, 0, 0x00, 0x77, 0x66, 0x55,
		0x44, 0x33, 0x22, 0x11, 0x00, 0xcd, 0xab, 0,
	};

	ROCE();
	expect_wqe((struct ibv_send_wr) {
		0xfeed, NULL, rig.sges, 1, IBV_WR_SEND, SIGNALED, .invalidate_rkey = 0xdead,
		.wr.rdma = { 1, 2 }, .qp_type.xrc.remote_srqn = 0xdead }, 7, want, sizeof(want));
	assert_int_equal(rig.wc->byte_len, 0x100);
	assert_int_equal(rig.wc->opcode, IBV_WC_SEND);

	memcpy(want, "\x04\x03\x02\x01", 4);
	want[12] = 0x01;
	expect_wqe((struct ibv_send_wr) {
		0xfeed, NULL, rig.sges, 1, IBV_WR_SEND_WITH_IMM, SIGNALED,
		.imm_data = htobe32(0x01020304), .wr.rdma = { 1, 2 } }, 7, want, sizeof(want));
	assert_int_equal(rig.wc->opcode, IBV_WC_SEND);
}

TEST_EACH_WAY(send_immediate_and_invalidate)
{
	static const uint8_t imm[32] = {
		0x04, 0x03, 0x02, 0x01, 0, 0, 0, 0, 0, 0, 0, 0, 0x01, 0x08, 2, 18,
	};
	static const uint8_t inv[32] = {
		0x04, 0x03, 0x02, 0x01, 0, 0, 0, 0, 0, 0, 0, 0, 0x02, 0x02, 2, 0,
	};

	ROCE();
	expect_wqe((struct ibv_send_wr) {
		.opcode = IBV_WR_SEND_WITH_IMM, .send_flags = IBV_SEND_SOLICITED,
		.imm_data = htobe32(0x01020304) }, 18, imm, sizeof(imm));
	expect_wqe((struct ibv_send_wr) {
		.opcode = IBV_WR_SEND_WITH_INV, .send_flags = IBV_SEND_FENCE,
		.invalidate_rkey = 0x01020304 }, 0, inv, sizeof(inv));
}

/* User space has no request of one element, so the previous size is 2 and not 1. */
TEST_EACH_WAY(write_and_read)
{
	uint8_t want[] = {
		0x0d, 0x0c, 0x0b, 0x0a, 0x00, 0x01, 0, 0, 0, 0, 0, 0, 0x04, 0, 3, 2,
		0x08, 0x07, 0x06, 0x05, 0x04, 0x03, 0x02, 0x01,
		0x44, 0x33, 0x22, 0x11, 0, 0, 0, 0,
		0x00, 0x01, 0, 0, 0x00, 0x77, 0x66, 0x55,
		0x44, 0x33, 0x22, 0x11, 0x00, 0xcd, 0xab, 0,
	};
	struct ibv_send_wr wr = {
		1, NULL, rig.sges, 1, IBV_WR_RDMA_WRITE_WITH_IMM, .imm_data = htobe32(0x0a0b0c0d),
		.wr.rdma = { 0x0102030405060708, 0x11223344 },
	};

	ROCE();
	expect_wqe(wr, 2, want, sizeof(want));
	assert_int_equal(rig.wc->opcode, IBV_WC_RDMA_WRITE);

	memset(want, 0, 4);
	want[12] = 0x03;
	wr.opcode = IBV_WR_RDMA_WRITE;
	expect_wqe(wr, 2, want, sizeof(want));
	assert_int_equal(rig.wc->opcode, IBV_WC_RDMA_WRITE);

	want[12] = 0x05;
	wr.opcode = IBV_WR_RDMA_READ;
	expect_wqe(wr, 2, want, sizeof(want));
	assert_int_equal(rig.wc->opcode, IBV_WC_RDMA_READ);

	/* A read has nothing to put inline. */
	wr.send_flags = IBV_SEND_INLINE;
	expect_wqe(wr, 2, want, sizeof(want));
}

TEST_EACH_WAY(inline_data)
{
	static const uint8_t want[] = {
		0, 0, 0, 0, 19, 0, 0, 0, 0, 0, 0, 0, 0x00, 0x10, 4, 2,
		0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
		105, 104, 103, 102, 101, 3, 2, 1,
		113, 112, 111, 110, 109, 108, 107, 106,
		0, 0, 0, 0, 0, 116, 115, 114, 0, 0, 0, 0, 0, 0, 0, 0,
	};
	static const uint8_t empty[32] = { [14] = 2, [15] = 2 };
	struct ibv_sge sges[] = { inline_sge(0, 3), inline_sge(100, 16) };
	struct ibv_send_wr wr = { 1, NULL, sges, 0, IBV_WR_SEND, IBV_SEND_INLINE };

	ROCE();
	expect_wqe(wr, 2, empty, sizeof(empty));
	wr.num_sge = 2;
	expect_wqe(wr, 2, want, sizeof(want));
}

TEST_EACH_WAY(inline_write)
{
	static const uint8_t want[48] = {
		[4] = 1, [12] = 0x03, 0x10, 3, [16] = 0x88, [24] = 0x99, [39] = 1,
	};
	struct ibv_sge sge = inline_sge(0, 1);

	ROCE();
	expect_wqe((struct ibv_send_wr) {
		1, NULL, &sge, 1, IBV_WR_RDMA_WRITE, IBV_SEND_INLINE,
		.wr.rdma = { 0x88, 0x99 } }, 0, want, sizeof(want));
}

/* The buffer is exactly as long, so ASan sees a read on either side of it. */
TEST_EACH_WAY(inline_data_of_every_length)
{
	ROCE();
	for (uint32_t length = 1; length <= 256; length++) {
		uint8_t want[288] = { [4] = length, length >> 8, [13] = 0x11 };
		uint8_t *data = memcpy(malloc(length), rig.data, length);
		struct ibv_sge sge = { (uintptr_t)data, length };
		struct ibv_send_wr wr = {
			1, NULL, &sge, 1, IBV_WR_SEND, IBV_SEND_INLINE | SIGNALED,
		};

		want[14] = 2 + (length + 15) / 16;
		for (uint32_t i = 0; i < length; i++)
			want[32 + (i ^ 7)] = i + 1;
		expect_wqe(wr, 0, want, want[14] * 16);
		assert_int_equal(rig.wc->byte_len, length);
		free(data);
	}
}

TEST_EACH_WAY(atomics)
{
	uint8_t want[] = {
		0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x06, 0, 4, 3,
		0x08, 0x10, 0, 0, 0, 0, 0, 0, 0x99, 0, 0, 0, 0, 0, 0, 0,
		0xc1, 0, 0, 0, 0, 0, 0, 0xc8, 0x51, 0, 0, 0, 0, 0, 0, 0x58,
		0x00, 0x01, 0, 0, 0x00, 0x77, 0x66, 0x55,
		0x44, 0x33, 0x22, 0x11, 0x00, 0xcd, 0xab, 0,
	};
	static const uint8_t add[16] = { [8] = 0xc1, [15] = 0xc8 };
	struct ibv_send_wr wr = {
		1, NULL, rig.sges, 1, IBV_WR_ATOMIC_CMP_AND_SWP,
		.wr.atomic = { 0x1008, 0xc8000000000000c1, 0x5800000000000051, 0x99 },
	};

	ROCE();
	expect_wqe(wr, 3, want, sizeof(want));
	assert_int_equal(rig.wc->opcode, IBV_WC_COMP_SWAP);

	want[12] = 0x07;
	want[13] = 0x01;
	memcpy(want + 32, add, sizeof(add));
	wr.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD;
	wr.send_flags = SIGNALED;
	expect_wqe(wr, 3, want, sizeof(want));
	assert_int_equal(rig.wc->opcode, IBV_WC_FETCH_ADD);
	assert_int_equal(rig.wc->byte_len, 8);
}

TEST_EACH_WAY(every_flag_combination)
{
	static const uint8_t want[] = { 0, 0x02, 0x01, 0x03, 0x08, 0x0a, 0x09, 0x0b };
	struct ibv_qp *some, *all;

	ROCE();
	some = roomy_qp();
	all = rig_connected((struct ibv_qp_init_attr) { .cap = { 16 }, .sq_sig_all = 1 });
	for (unsigned int flags = 0; flags < ARRAY_SIZE(want); flags++) {
		assert_int_equal(rig_send(some, 1, flags) | rig_send(all, 1, flags), 0);
		assert_int_equal(rig_hw(some)->ring.base[48 * flags + 13], want[flags]);
		assert_int_equal(rig_hw(all)->ring.base[48 * flags + 13], want[flags] | 1);
	}
}

TEST_EACH_WAY(xrc_send_names_its_srq)
{
	struct ibv_send_wr wr = {
		1, NULL, rig.sges, 1, IBV_WR_SEND, .qp_type.xrc.remote_srqn = 0x0a0b0c,
	};
	struct ibv_qp *qp;

	ROCE();
	qp = rig_connected((struct ibv_qp_init_attr) { .qp_type = IBV_QPT_XRC_SEND, .cap = { 4 } });
	assert_int_equal(rig_post(qp, wr), 0);
	wr.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD;
	assert_int_equal(rig_post(qp, wr), 0);
	assert_memory_equal(rig_hw(qp)->ring.base + 8, "\x0c\x0b\x0a", 4);
	assert_memory_equal(rig_hw(qp)->ring.base + 48 + 8, "\x0c\x0b\x0a", 4);
	assert_int_equal(rig_recv(qp, 1), EINVAL);
}

/* A refusal rings nothing, and the next request goes where this one would have. */
static void expect_refusal(struct ibv_send_wr wr)
{
	struct ibv_qp *qp = roomy_qp();
	const uint8_t *ring = rig_hw(qp)->ring.base;

	assert_int_equal(rig_post(qp, wr), EINVAL);
	assert_bus("");
	assert_int_equal(rig_send(qp, 1, 0), 0);
	assert_int_equal(rig_post(qp, wr), EINVAL);
	assert_int_equal(rig_send(qp, 2, SIGNALED), 0);
	assert_bus("| 210=00010005 | | 210=00020005 |");
	assert_memory_equal(ring + 12, "\x00\x00\x03\x00", 4);
	assert_memory_equal(ring + 48 + 12, "\x00\x01\x03\x03", 4);

	rig_finish_sends(qp, 2, 0);
	assert_polls("2");
	rig_destroy(qp);
}

TEST_EACH_WAY(refused_opcodes)
{
	static const int never[] = {
		IBV_WR_LOCAL_INV, IBV_WR_BIND_MW, IBV_WR_TSO, IBV_WR_DRIVER1, IBV_WR_FLUSH, 34, -1,
	};

	ROCE(.no_atomics = true);
	for (size_t i = 0; i < ARRAY_SIZE(never); i++)
		expect_refusal((struct ibv_send_wr) { 9, NULL, rig.sges, 1, never[i] });
	expect_refusal((struct ibv_send_wr) { 9, NULL, rig.sges, 1, IBV_WR_ATOMIC_FETCH_AND_ADD });
}

TEST_EACH_WAY(refused_on_iwarp)
{
	struct ibv_sge sge = inline_sge(0, 129);

	IWARP();
	expect_refusal((struct ibv_send_wr) { 9, NULL, rig.sges, 1, IBV_WR_SEND_WITH_IMM });
	expect_refusal((struct ibv_send_wr) { 9, NULL, rig.sges, 1, IBV_WR_RDMA_WRITE_WITH_IMM });
	expect_refusal((struct ibv_send_wr) { 9, NULL, rig.sges, 1, IBV_WR_ATOMIC_CMP_AND_SWP });
	expect_refusal((struct ibv_send_wr) { 9, NULL, &sge, 1, IBV_WR_SEND, IBV_SEND_INLINE });
}

TEST_EACH_WAY(refused_lists_and_lengths)
{
	struct ibv_send_wr wr = { 9, NULL, rig.sges, 5, IBV_WR_SEND };
	uint32_t max_inline;
	struct ibv_qp *qp;

	ROCE();
	expect_refusal(wr);
	wr.num_sge = -1;
	expect_refusal(wr);
	expect_refusal((struct ibv_send_wr) { 9, NULL, rig.sges, 0, IBV_WR_ATOMIC_FETCH_AND_ADD });
	expect_refusal((struct ibv_send_wr) { 9, NULL, rig.sges, 2, IBV_WR_ATOMIC_CMP_AND_SWP });

	/* The sums are 2 GiB and one, and then 1 in 32 bits. */
	wr.sg_list = (struct ibv_sge[]) { { .length = 0x80000001 } };
	wr.num_sge = 1;
	expect_refusal(wr);
	wr.sg_list = (struct ibv_sge[]) { { .length = 0x7fffffff }, { .length = 2 } };
	wr.num_sge = 2;
	expect_refusal(wr);
	wr.sg_list[1].length = 0x80000002;
	expect_refusal(wr);
	wr.send_flags = IBV_SEND_INLINE;
	expect_refusal(wr);

	qp = rig_connected(CAPS(128, 1, 2, 1));
	max_inline = rig_granted(qp).max_inline_data;
	wr.sg_list[0] = inline_sge(0, max_inline);
	wr.sg_list[1] = inline_sge(0, 1);
	assert_int_equal(rig_post(qp, wr), EINVAL);
	wr.num_sge = 1;
	assert_int_equal(rig_post(qp, wr), 0);
	wr.sg_list[0].length++;
	assert_int_equal(rig_post(qp, wr), EINVAL);
	assert_int_equal(rig_post(qp, (struct ibv_send_wr) { 9, NULL, rig.sges, 3, IBV_WR_SEND }),
			 EINVAL);
}

TEST_EACH_WAY(send_chain_rings_once_for_what_it_took)
{
	struct ibv_send_wr wrs[6], *bad;
	struct ibv_qp *qp;

	ROCE(.dpm_flags = ROCE_DPM);
	qp = rig_connected(CAPS(5));
	for (int i = 0; i < 6; i++)
		wrs[i] = (struct ibv_send_wr) { i, i < 5 ? &wrs[i + 1] : NULL, rig.sges, 1,
						IBV_WR_SEND, SIGNALED };
	wrs[2].num_sge = 2;
	assert_int_equal(ibv_post_send(qp, wrs, &bad), EINVAL);
	assert_ptr_equal(bad, &wrs[2]);
	assert_bus("| 210=00020005 |");

	wrs[2].num_sge = 1;
	assert_int_equal(ibv_post_send(qp, bad, &bad), ENOMEM);
	assert_ptr_equal(bad, &wrs[5]);
	assert_int_equal(rig_send(qp, 9, 0), ENOMEM);
	assert_int_equal(ibv_post_send(qp, NULL, &bad), 0);
	assert_bus("| 210=00050005 |");
	assert_int_equal(fake_record(rig.context, &rig_hw(qp)->ring), 0x00050005);

	rig_finish_sends(qp, 5, 0);
	assert_polls("0 1 2 3 4");
}

/* Follows the ring as firmware would, through many laps and the 16-bit wrap. */
TEST_EACH_WAY(random_sends_round_a_full_ring)
{
	uint32_t posted = 0, read = 0, at = 0, prev_size = 0, lengths[64], elems;
	unsigned int seed = 1;
	struct ibv_qp *qp;

	ROCE();
	qp = rig_connected(CAPS(64, 1, 2, 1, 32));
	elems = rig_hw(qp)->ring.bytes / 16;
	assert_int_equal(elems, 64 * 4);

	while (read < 70000) {
		const uint8_t *ring = rig_hw(qp)->ring.base;
		/* Every other stretch has only the largest requests. */
		bool largest = posted & 0x400;
		struct ibv_sge sges[] = {
			inline_sge(0, largest ? 17 : rand_r(&seed) % 17), inline_sge(0, 15),
		};
		struct ibv_send_wr wr = {
			posted, NULL, sges, largest ? 2 : rand_r(&seed) % 3, IBV_WR_SEND,
			SIGNALED | (rand_r(&seed) & IBV_SEND_INLINE),
		};
		int err = rig_post(qp, wr);

		assert_int_equal(err, posted - read == 64 ? ENOMEM : 0);
		if (!err) {
			lengths[posted++ % 64] = (wr.num_sge ? sges[0].length : 0) +
						 (wr.num_sge == 2 ? 15 : 0);
			continue;
		}
		for (int n = 1 + rand_r(&seed) % 64; n--; read++) {
			const uint8_t *head = ring + at * 16, *data = ring + (at + 2) % elems * 16;

			assert_int_equal(head[4], lengths[read % 64]);
			assert_int_equal(head[15], prev_size);
			if (head[13] & 0x10)
				assert_int_equal(data[7], 1);
			else if (head[14] > 2)
				assert_memory_equal(data + 4, &sges[0].addr, 8);
			prev_size = head[14];
			at = (at + prev_size) % elems;

			rig_finish_sends(qp, read + 1, 0);
			assert_int_equal(rig_poll_cq(rig.cq, 2, rig.wc), 1);
			assert_int_equal(rig.wc->wr_id, read);
		}
	}
}

TEST_EACH_WAY(longest_message_is_two_gib)
{
	struct ibv_sge sges[] = { { .length = 1U << 31 }, {} };
	struct ibv_qp *qp;

	ROCE();
	qp = roomy_qp();
	for (int count = 1; count <= 2; count++) {
		assert_int_equal(rig_post(qp, (struct ibv_send_wr) {
			1, NULL, sges, count, IBV_WR_SEND, SIGNALED }), 0);
		rig_finish_sends(qp, count, 0);
		assert_polls("1");
		assert_int_equal(rig.wc->byte_len, 1U << 31);
	}
}

/* Two SGEs take the general encoder, which must say what the short one does. */
TEST(head_does_not_depend_on_the_number_of_sges)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_SEND, IBV_WR_SEND_WITH_IMM, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE_WITH_IMM,
		IBV_WR_RDMA_READ,
	};
	struct ibv_sge sges[] = { { 1, 2, 3 }, {} };
	struct ibv_send_wr wr = {
		1, NULL, sges, .send_flags = SIGNALED, .imm_data = 0x01020304, .wr.rdma = { 5, 6 },
	};

	ROCE();
	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		const uint8_t *rings[2];

		wr.opcode = opcodes[i];
		for (wr.num_sge = 1; wr.num_sge <= 2; wr.num_sge++) {
			struct ibv_qp *qp = roomy_qp();

			rings[wr.num_sge - 1] = rig_hw(qp)->ring.base;
			assert_int_equal(rig_post(qp, wr), 0);
			rig_finish_sends(qp, 1, 0);
		}
		assert_memory_equal(rings[0], rings[1], 14);
		assert_memory_equal(rings[0] + 16, rings[1] + 16, 32);
		assert_polls("1 1");
		assert_int_equal(rig.wc[0].opcode, rig.wc[1].opcode);
	}
}

TEST_EACH_WAY(empty_inline_buffer_is_not_read)
{
	static const uint8_t want[32] = { [14] = 2 };
	struct ibv_sge nothing = {};

	ROCE();
	expect_wqe((struct ibv_send_wr) { 1, NULL, &nothing, 1, IBV_WR_SEND, IBV_SEND_INLINE }, 0,
		   want, sizeof(want));
}

TEST_EACH_WAY(first_request_after_a_reset_follows_none)
{
	ROCE();
	for (int shared = 0; shared < 2; shared++) {
		struct ibv_qp *qp = rig_connected((struct ibv_qp_init_attr) {
			.cap = { 1, 1 }, .srq = shared ? rig_new_srq(1, 1, false) : NULL });
		const struct ibv_send_wr wr = { .opcode = IBV_WR_SEND };

		assert_int_equal(rig_post(qp, wr), 0);
		assert_int_equal(fake_move(qp, IBV_QPS_RESET) | fake_connect(qp, PEER_GID), 0);
		assert_int_equal(rig_post(qp, wr), 0);
		assert_int_equal(rig_hw(qp)->ring.base[15], 0);
	}
}
