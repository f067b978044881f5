// SPDX-License-Identifier: GPL-2.0
/* DPM bursts. Each line of a payload is in the order of its bytes' addresses. */
#include <ctype.h>
#include <stdio.h>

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

static struct qedr_alloc_ucontext_resp offer;

static void amend(struct qedr_alloc_ucontext_resp *reply)
{
	reply->ldpm_limit_size = offer.ldpm_limit_size;
	reply->edpm_limit_size = offer.edpm_limit_size;
	reply->edpm_trans_size = offer.edpm_trans_size;
	reply->wids_enabled = offer.wids_enabled;
	reply->wid_count = offer.wid_count;
}

/* Whether a lone send is a burst, which must not depend on the way it is posted */
static bool bursts_at(uint32_t length, unsigned int flags)
{
	struct ibv_sge sges[2] = { { (uintptr_t)rig.data, length } };
	struct ibv_send_wr wr = { 1, NULL, sges, 1, IBV_WR_SEND, flags };
	unsigned int before = bus_bursts;

	for (wr.num_sge = 1; wr.num_sge <= 2; wr.num_sge++) {
		assert_int_equal(rig_post(rig_connected(CAPS(1, 1, 2)), wr), 0);
		assert_int_equal(batch_post(&rig_extended(CAPS(1, 1, 2))->qp_base, &wr), 0);
	}
	assert_int_equal((bus_bursts - before) % 4, 0);
	return bus_bursts != before;
}

static void open_with_sizes(uint8_t flags, uint16_t legacy, uint16_t enhanced, uint8_t step)
{
	offer = (struct qedr_alloc_ucontext_resp) {
		.ldpm_limit_size = legacy, .edpm_limit_size = enhanced, .edpm_trans_size = step,
	};
	rig_close(NULL);
	ROCE(.dpm_flags = flags, .amend = amend);
}

TEST_EACH_WAY(bursts_keep_to_the_kernels_sizes)
{
	open_with_sizes(ROCE_DPM | QEDR_DPM_SIZES_SET, 100, 20, 64);
	assert_true(bursts_at(100, 0) && bursts_at(20, IBV_SEND_INLINE));
	assert_false(bursts_at(101, 0) || bursts_at(21, IBV_SEND_INLINE));

	open_with_sizes(ROCE_DPM | QEDR_DPM_SIZES_SET, 100, 0, 64);
	assert_true(bursts_at(256, IBV_SEND_INLINE));

	open_with_sizes(ROCE_DPM, 100, 20, 32);
	assert_true(bursts_at(8192, 0) && bursts_at(256, IBV_SEND_INLINE));
	assert_false(bursts_at(8193, 0));

	/* The provider can fence only every 64 bytes. */
	open_with_sizes(ROCE_DPM | QEDR_DPM_SIZES_SET, 100, 20, 32);
	assert_false(bursts_at(0, 0) || bursts_at(1, IBV_SEND_INLINE));
}

TEST_EACH_WAY(each_kind_of_burst_needs_its_protocols_offer)
{
	ROCE(.dpm_flags = QEDR_DPM_TYPE_ROCE_ENHANCED | QEDR_DPM_TYPE_IWARP_LEGACY);
	assert_false(bursts_at(0, 0));
	rig_close(NULL);
	ROCE(.dpm_flags = QEDR_DPM_TYPE_ROCE_LEGACY);
	assert_false(bursts_at(1, IBV_SEND_INLINE));
	rig_close(NULL);
	IWARP(.dpm_flags = ROCE_DPM);
	assert_false(bursts_at(0, 0));
}

static const char *slots_of_five_qps(bool enabled, uint16_t count)
{
	static char slots[6];

	offer = (struct qedr_alloc_ucontext_resp) { .wids_enabled = enabled, .wid_count = count };
	rig_close(NULL);
	ROCE(.dpm_flags = ROCE_DPM, .amend = amend);
	for (int i = 0; i < 5; i++) {
		assert_int_equal(rig_send(new_qp(), 1, 0), 0);
		slots[i] = '0' + strtoul(bus_take(), NULL, 16) / 1024;
	}
	assert_int_equal(bus_bursts, 5);
	return slots;
}

TEST(slots_are_those_that_the_kernel_names_and_the_dpi_holds)
{
	assert_string_equal(slots_of_five_qps(true, 3), "01201");
	assert_string_equal(slots_of_five_qps(true, 5), "01230");
	assert_string_equal(slots_of_five_qps(true, 0), "00000");
	assert_string_equal(slots_of_five_qps(false, 3), "00000");
}

static void post_long_and_inline_to_rivals(void)
{
	struct ibv_sge sge = { (uintptr_t)rig.data, 8 };

	bus_in_burst = NULL;
	assert_false(bursts(rivals[0], (struct ibv_send_wr) { 1, NULL, rig.sges, 2 }));
	assert_false(bursts(rivals[1], (struct ibv_send_wr) {
		1, NULL, &sge, 1, IBV_WR_SEND, IBV_SEND_INLINE }));
}

TEST(every_kind_of_burst_avoids_a_busy_slot)
{
	struct ibv_qp *qp;

	ROCE(.dpm_flags = ROCE_DPM);
	qp = new_qp();
	rivals[0] = new_qp();
	rivals[1] = new_qp();
	bus_in_burst = post_long_and_inline_to_rivals;
	assert_int_equal(rig_send(qp, 1, 0), 0);
	assert_null(bus_in_burst);
	assert_int_equal(bus_collisions, 0);
}

TEST_EACH_WAY(only_the_first_request_on_a_queue_is_a_burst)
{
	struct ibv_sge sge = { (uintptr_t)rig.data, 8 };
	struct ibv_send_wr wrs[] = {
		{ 1, NULL, &sge, 1, IBV_WR_SEND, IBV_SEND_INLINE },
		{ 1, NULL, rig.sges, 2, IBV_WR_SEND },
	};

	ROCE(.dpm_flags = ROCE_DPM);
	for (size_t i = 0; i < ARRAY_SIZE(wrs); i++) {
		struct ibv_qp *qp = new_qp();

		assert_true(bursts(qp, wrs[i]));
		assert_false(bursts(qp, wrs[i]));
	}
}

static bool bursts_after_new_path(struct ibv_qp *qp, uint8_t gid, int want)
{
	struct ibv_qp_attr attr = {
		.ah_attr = { .port_num = 1, .grh = { .dgid.raw[15] = gid, .sgid_index = 3 } },
	};
	struct ibv_sge sge = { (uintptr_t)rig.data, 8 };

	assert_int_equal(fake_move(qp, IBV_QPS_SQD), 0);
	fake.fail_in = !!want;
	assert_int_equal(fake.ops.modify_qp(qp, &attr, IBV_QP_AV), want);
	assert_int_equal(fake_move(qp, IBV_QPS_RTS), 0);
	return bursts(qp, (struct ibv_send_wr) { 1, NULL, &sge, 1, IBV_WR_SEND, IBV_SEND_INLINE });
}

TEST(roce_bursts_follow_the_path)
{
	ROCE(.dpm_flags = ROCE_DPM);
	assert_false(bursts_after_new_path(new_qp(), FAKE_OWN_GID, 0));
	assert_int_equal(fake.gid_port, 1);
	assert_int_equal(fake.gid_index, 3);
	assert_true(bursts_after_new_path(new_qp(), FAKE_OWN_GID, ENOMEM));
	assert_true(bursts_after_new_path(new_qp(), PEER_GID, 0));
	fake.gid_error = -1;
	assert_false(bursts_after_new_path(new_qp(), PEER_GID, 0));
}

/* The words of a packet with immediate data straddle the WQE's, and the last may have none. */
TEST(roce_burst_of_every_length_has_the_data_and_then_zeroes)
{
	struct ibv_send_wr wr = { .send_flags = IBV_SEND_INLINE, .imm_data = ~0U };

	ROCE(.dpm_flags = ROCE_DPM);
	for (uint32_t length = 1; length <= 80; length++) {
		for (int imm = 0; imm < 2; imm++) {
			char want[200] = "", got[200] = "", *end = got;

			wr.opcode = imm ? IBV_WR_SEND_WITH_IMM : IBV_WR_SEND;
			for (const char *at = strchr(burst_of(wr, length), ' '); *at; at++)
				if (isxdigit(*at))
					*end++ = *at;
			end = stpcpy(want, imm ? "ffffffff" : "");
			for (uint32_t i = 0; i < length || (end - want) % 16; i++)
				end += sprintf(end, "%02x", i < length ? rig.data[i] : 0);
			assert_string_equal(got, want);
		}
	}
}
