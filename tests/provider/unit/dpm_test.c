// SPDX-License-Identifier: GPL-2.0
/* DPM bursts. Each line of a payload is in the order of its bytes' addresses. */
#include "rig.h"

static struct ibv_qp *new_qp(void)
{
	return rig_connected(CAPS(16, 16, 4, 4, 128));
}

static const char *burst_of(struct ibv_send_wr wr, uint32_t inline_bytes)
{
	struct ibv_sge sge = { (uintptr_t)rig.data, inline_bytes };
	struct ibv_qp *qp = rig_connected(CAPS(8, 8, 4, 4, 256));

	if (wr.send_flags & IBV_SEND_INLINE) {
		wr.sg_list = &sge;
		wr.num_sge = 1;
	}
	assert_int_equal(rig_post(qp, wr), 0);
	assert_int_equal(fake_record(rig.context, &rig_hw(qp)->ring), 0x00010005);
	rig_destroy(qp);
	return bus_take();
}

static void expect_parts(const char *burst, const char *const *parts)
{
	char whole[256] = "";

	for (; *parts; parts++)
		strcat(whole, *parts);
	assert_string_equal(burst, whole);
}

#define expect_burst(burst, ...) expect_parts(burst, (const char *[]) { __VA_ARGS__, NULL })

TEST(legacy_burst_is_the_wqe_in_reversed_words)
{
	struct ibv_send_wr wr = {
		1, NULL, rig.sges, 1, IBV_WR_RDMA_READ, IBV_SEND_SIGNALED,
		.wr.rdma = { 0x0102030405060708, 0x11223344 },
	};

	ROCE(.dpm_flags = ROCE_DPM);
	expect_burst(burst_of(wr, 0),
		     "0=0000000700010005 0000010000000000 0003010500000000 ",
		     "0102030405060708 0000000011223344 5566770000000100 00abcd0011223344 |");
	wr.num_sge = 2;
	expect_burst(burst_of(wr, 0),
		     "0=0000000900010005 0000020100000000 0004010500000000 ",
		     "0102030405060708 0000000011223344 5566770000000100 00abcd0011223344 ",
		     "5566770100000101 | 00abcd0111223344 |");
}

TEST(roce_burst_is_the_packet)
{
	struct ibv_send_wr wr = {
		.opcode = IBV_WR_SEND, .send_flags = IBV_SEND_INLINE,
		.imm_data = htobe32(0xa1a2a3a4), .wr.rdma = { 0xb1b2b3b4b5b6b7b8, 0xc1c2c3c4 },
	};

	ROCE(.dpm_flags = ROCE_DPM);
	expect_burst(burst_of(wr, 9), "0=1009044300010005 0102030405060708 0900000000000000 |");

	wr.opcode = IBV_WR_SEND_WITH_IMM;
	wr.send_flags |= IBV_SEND_SIGNALED;
	expect_burst(burst_of(wr, 4), "0=5008054200010005 a1a2a3a401020304 |");
	expect_burst(burst_of(wr, 16),
		     "0=5014054400010005 a1a2a3a401020304 05060708090a0b0c ",
		     "0d0e0f1000000000 |");

	wr.opcode = IBV_WR_RDMA_WRITE_WITH_IMM;
	wr.send_flags |= IBV_SEND_SOLICITED;
	expect_burst(burst_of(wr, 5),
		     "0=70190b4500010005 b1b2b3b4b5b6b7b8 c1c2c3c400000005 ",
		     "a1a2a3a401020304 0500000000000000 |");

	wr.opcode = IBV_WR_RDMA_WRITE;
	expect_burst(burst_of(wr, 41),
		     "0=70390a4900010005 b1b2b3b4b5b6b7b8 c1c2c3c400000029 ",
		     "0102030405060708 090a0b0c0d0e0f10 1112131415161718 191a1b1c1d1e1f20 ",
		     "2122232425262728 | 2900000000000000 |");

	wr.opcode = IBV_WR_SEND_WITH_INV;
	wr.invalidate_rkey = 0xd1d2d3d4;
	expect_burst(burst_of(wr, 1), "0=7005174200010005 d1d2d3d401000000 |");
}

TEST(largest_roce_burst_is_fenced_every_64_bytes)
{
	struct ibv_send_wr wr = {
		.opcode = IBV_WR_RDMA_WRITE_WITH_IMM, .send_flags = IBV_SEND_INLINE,
	};
	char *burst, *word;
	int words = 0, fences = 0;

	ROCE(.dpm_flags = ROCE_DPM);
	burst = strdupa(burst_of(wr, 256));
	assert_memory_equal(burst, "0=11140b6400010005", 18);
	assert_string_equal(burst + strlen(burst) - 18, "fdfeff0000000000 |");
	while ((word = strsep(&burst, " "))) {
		if (*word != '|')
			words++;
		else if (++fences < 5)
			assert_int_equal(words, 8 * fences);
	}
	assert_int_equal(words, 36);
	assert_int_equal(fences, 5);
}

/* Old firmware takes the request for an ACK as the request for a completion. */
TEST(roce_burst_without_edpm_mode)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_SEND, .send_flags = IBV_SEND_INLINE };

	ROCE(.dpm_flags = QEDR_DPM_TYPE_ROCE_ENHANCED);
	expect_burst(burst_of(wr, 1), "0=0001044200010005 0100000000000000 |");
	wr.send_flags |= IBV_SEND_SIGNALED;
	expect_burst(burst_of(wr, 1), "0=5001044200010005 0100000000000000 |");
}

static bool bursts(struct ibv_qp *qp, struct ibv_send_wr wr)
{
	unsigned int before = bus_bursts;

	bus_take();
	assert_int_equal(rig_post(qp, wr), 0);
	/* It is one or the other. */
	assert_int_equal(!strstr(bus_take(), "210="), bus_bursts - before);
	return bus_bursts != before;
}

TEST(burst_needs_an_empty_live_queue_and_a_short_message)
{
	struct ibv_sge sge = { .length = 8192 };
	struct ibv_send_wr wr = { 1, NULL, &sge, 1, IBV_WR_SEND, IBV_SEND_SIGNALED };
	struct ibv_qp *qp;

	ROCE(.dpm_flags = ROCE_DPM);
	qp = new_qp();
	assert_true(bursts(qp, wr));
	assert_false(bursts(qp, wr));
	rig_finish_sends(qp, 2, 0);
	assert_polls("1 1");
	assert_true(bursts(qp, wr));

	qp = new_qp();
	assert_int_equal(fake_move(qp, IBV_QPS_SQD), 0);
	assert_false(bursts(qp, wr));
	qp = new_qp();
	assert_int_equal(fake_move(qp, IBV_QPS_ERR), 0);
	assert_false(bursts(qp, wr));
	sge.length++;
	assert_false(bursts(new_qp(), wr));
}

TEST(no_roce_burst_to_the_own_port_or_for_xrc)
{
	struct ibv_sge sge = { (uintptr_t)rig.data, 8 };
	struct ibv_send_wr wr = { 1, NULL, &sge, 1, IBV_WR_RDMA_WRITE, IBV_SEND_INLINE };
	struct ibv_qp *qp;

	ROCE(.dpm_flags = ROCE_DPM);
	assert_true(bursts(new_qp(), wr));
	qp = rig_new_qp(CAPS(4));
	assert_int_equal(fake_connect(qp, FAKE_OWN_GID), 0);
	assert_false(bursts(qp, wr));
	qp = rig_connected((struct ibv_qp_init_attr) { .qp_type = IBV_QPT_XRC_SEND, .cap = { 4 } });
	assert_false(bursts(qp, wr));
}

TEST(iwarp_has_only_legacy_bursts)
{
	struct ibv_sge sge = { (uintptr_t)rig.data, 8 };
	struct ibv_send_wr wr = { 1, NULL, &sge, 1, IBV_WR_SEND };

	IWARP(.dpm_flags = QEDR_DPM_TYPE_IWARP_LEGACY);
	assert_true(bursts(new_qp(), wr));
	wr.send_flags = IBV_SEND_INLINE;
	assert_false(bursts(new_qp(), wr));
}

static struct ibv_qp *rivals[2];

static void post_to_rivals(void)
{
	bus_in_burst = NULL;
	bus_take();
	assert_int_equal(rig_send(rivals[0], 1, 0), 0);
	assert_memory_equal(bus_take(), "400=0000000700010007 ", 21);
	assert_int_equal(rig_send(rivals[1], 1, 0), 0);
	assert_bus("| 210=00010009 |");
}

TEST(qps_take_slots_in_turn_and_avoid_a_busy_one)
{
	struct ibv_qp *qp;

	ROCE(.dpm_flags = ROCE_DPM, .dpm_slots = 2);
	qp = new_qp();
	rivals[0] = new_qp();
	rivals[1] = new_qp();
	bus_in_burst = post_to_rivals;
	assert_int_equal(rig_send(qp, 1, 0), 0);
	assert_null(bus_in_burst);
	assert_int_equal(bus_bursts, 2);
	assert_int_equal(bus_collisions, 0);
}
