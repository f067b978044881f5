// SPDX-License-Identifier: GPL-2.0
/* DPM bursts against their WQEs, and writers that meet in a slot. Bursts are literal bytes. */
#include "chip/burst.h"
#include "chip/grc.h"
#include "rig.h"
#include "test.h"

#define SEND		RDMA_SQ_REQ_TYPE_SEND
#define WRITE		RDMA_SQ_REQ_TYPE_RDMA_WR
#define SQ_CID		(RIG_CID + 1)
#define INLINE		(RIG_SIGNAL | RIG_INLINE)
#define PAYLOAD		"abcdefghi"
#define VA_AND_KEY	"\0\0\x7f\0\0\0\x01\x23\0\0\x01\xa5"
#define IMMEDIATE	"1234"

struct example {
	struct rig_wr wr;
	u32 params;
	char body[64];
};

static const struct example legacy_write = {
	{ WRITE, RIG_SIGNAL, 0, 9 }, 0x00000007,
	"\0\0\0\x09\0\0\0\0"
	"\0\x03\x01\x03\0\0\0\0"
	"\0\0\x7f\0\0\0\x01\x23"
	"\0\0\0\0\0\0\x01\xa5"
	"\0\0\x01\x23\0\0\0\x09"
	"\0\0\x01\xa5\0\0\x7f\0"
};

static const struct example inline_write = {
	{ WRITE, INLINE, 0, 9 }, 0x50190a45, VA_AND_KEY "\0\0\0\x09" PAYLOAD
};

static u64 stat_of(const char *key)
{
	return control_value("stats 1", key);
}

static void restart(void)
{
	assert_int_equal(report_unexpected(), 0);
	rig_teardown(NULL);
	rig_setup(NULL);
}

static void prepare(void)
{
	memcpy(near->buffer, PAYLOAD, sizeof(PAYLOAD));
	rig_connect();
	rig_post_recv(far, 0, 64, RIG_KEY);
}

static unsigned int words_of(const struct example *e)
{
	return e->params & 0x3f;
}

/* Words @from to @to of the burst for the newest WQE. The header is word 0. */
static void write_words(const struct example *e, u32 slot, unsigned int from, unsigned int to)
{
	for (unsigned int i = from; i < to; i++) {
		u64 word = (u64)e->params << 32 | (u32)near->sq.wqes << 16 | SQ_CID;

		if (i)
			memcpy(&word, e->body + 8 * (i - 1), 8);
		fake_doorbell(near->f, RIG_DPI, slot * BURST_SLOT_SIZE + 8 * i, word, 8);
	}
}

static void post_burst(const struct example *e)
{
	rig_write_wr(near, e->wr);
	write_words(e, 0, 0, words_of(e));
}

static void enhanced_bursts_pass(void **state)
{
	const struct example examples[] = {
		inline_write,
		{ { SEND, INLINE, 0, 9 }, 0x50090443, PAYLOAD },
		{ { SEND, INLINE, 0, 0 }, 0x50000441 },
		{ { SEND, RIG_INLINE | RIG_SOLICIT, 0, 8 }, 0x20080442, "abcdefgh" },
		{ { RDMA_SQ_REQ_TYPE_SEND_WITH_IMM, INLINE, 0, 9, .immediate = 0x31323334 },
		  0x500d0543, IMMEDIATE PAYLOAD },
		{ { RDMA_SQ_REQ_TYPE_SEND_WITH_INVALIDATE, INLINE, 0, 1, .immediate = 0x31323334 },
		  0x50051742, "1234a" },
		{ { RDMA_SQ_REQ_TYPE_RDMA_WR_WITH_IMM, INLINE, 0, 9, .immediate = 0x31323334 },
		  0x501d0b45, VA_AND_KEY "\0\0\0\x09" IMMEDIATE PAYLOAD },
	};

	for (size_t i = 0; i < ARRAY_SIZE(examples); i++, restart()) {
		rig_control("set application-errors allowed");
		prepare();
		post_burst(&examples[i]);
		assert_int_equal(stat_of("dpm_enhanced"), 1);
		assert_int_equal(stat_of("dpm_bursts"), 1);
		assert_int_equal(stat_of("sq_doorbells"), 0);
	}
}

static void a_legacy_burst_passes(void **state)
{
	prepare();
	post_burst(&legacy_write);
	rig_expect_sent(near, 1, 0);
	assert_int_equal(stat_of("dpm_legacy"), 1);
}

static void without_dpm_a_burst_only_rings(void **state)
{
	prepare();
	fake_write(near->f, DORQ_REG_PF_DPM_ENABLE, 0);
	post_burst(&legacy_write);
	rig_expect_sent(near, 1, 0);
	assert_int_equal(stat_of("dpm_demoted"), 1);
	assert_int_equal(stat_of("dpm_legacy"), 0);
}

static void the_xrceth_is_in_no_size(void **state)
{
	struct example e = { { SEND, INLINE, 0, 8, .xrc_srq = 2 }, 0x50080442,
			     "\0\0\0\002abcdefgh" };

	near->req.flags |= HSI_PUT(ROCE_CREATE_QP_REQ_RAMROD_DATA_XRC_FLAG, 1);
	memcpy(near->buffer, PAYLOAD, sizeof(PAYLOAD));
	rig_use_srq(far, true);
	rig_connect();
	rig_post_srq(far, 0, 64, 1);
	post_burst(&e);
	write_words(&e, 0, 2, 3);
	rig_expect_sent(near, 1, 0);
	assert_int_equal(stat_of("dpm_enhanced"), 1);
	assert_int_equal(stat_of("dpm_clashes"), 0);

	e.body[3]++;
	assert_causes("dpm-payload", post_burst(&e));
}

/* Each WQE's previous size is in its legacy burst. */
static void post_after(struct example e, u8 previous)
{
	if (e.params == legacy_write.params)
		e.body[8] ^= previous;
	post_burst(&e);
}

static void every_wrong_byte_is_found(void **state)
{
	const struct example *examples[] = { &legacy_write, &inline_write };

	prepare();
	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		for (unsigned int byte = 0; byte < 8 * (words_of(examples[i]) - 1); byte++) {
			struct example e = *examples[i];

			e.body[byte] ^= 0x10;
			assert_causes("dpm-payload", post_after(e, near->last_size));
			rig_expect_sent(near, near->sq.wqes, 0);
		}
		post_after(*examples[i], near->last_size);
		rig_expect_sent(near, near->sq.wqes, 0);
	}
}

static void every_wrong_parameter_is_found(void **state)
{
	prepare();
	for (unsigned int bit = 0; bit < 32; bit++) {
		struct example e = inline_write;

		/* These would make the burst longer than the example. */
		if (bit >= 3 && bit <= 5)
			continue;
		e.params ^= 1U << bit;
		assert_causes(bit == 28 || bit == 30 ? "dpm-mode" : "dpm-header", post_burst(&e));
		rig_expect_sent(near, near->sq.wqes, 0);
	}
}

static void an_inline_burst_needs_an_inline_wqe(void **state)
{
	struct example e = inline_write;

	prepare();
	e.wr.flags = RIG_SIGNAL;
	assert_causes("dpm-header", post_burst(&e));
	e.wr.type = RDMA_SQ_REQ_TYPE_RDMA_RD;
	e.wr.length = 0;
	assert_causes("dpm-header", post_burst(&e));
}

static void unfit_bursts_are_counted(void **state)
{
	struct example big = legacy_write;

	prepare();
	big.wr.length += 8192;
	big.body[2] = 0x20;
	big.body[38] = 0x20;
	post_burst(&big);
	rig_write_wr(near, inline_write.wr);
	post_burst(&inline_write);
	assert_int_equal(stat_of("dpm_unfit"), 2);

	rig_control("set dpm-misuse violation");
	rig_write_wr(near, inline_write.wr);
	assert_causes("dpm-unfit", post_burst(&inline_write));
}

static void an_inline_burst_may_not_loop_back(void **state)
{
	near->req.src_gid[3] = near->req.dst_gid[3];
	rig_control("set dpm-misuse violation");
	prepare();
	assert_causes("dpm-unfit", post_burst(&inline_write));
}

/* Another QP of the context begins a burst of three words. */
static void intrude(u32 slot)
{
	fake_doorbell(near->f, RIG_DPI, slot * BURST_SLOT_SIZE, 3ULL << 32 | 0x10063, 8);
}

static void begin_burst(void)
{
	rig_write_wr(near, inline_write.wr);
	write_words(&inline_write, 0, 0, 2);
}

static void end_burst(void)
{
	write_words(&inline_write, 0, 2, words_of(&inline_write));
}

static void a_clash_is_counted_and_spoils_both(void **state)
{
	prepare();
	begin_burst();
	intrude(0);
	rig_expect_sent(near, 1, 0);
	write_words(&legacy_write, 0, 1, 3);
	end_burst();
	assert_int_equal(stat_of("dpm_clashes"), 1);
	assert_int_equal(stat_of("dpm_enhanced"), 0);

	post_burst(&inline_write);
	assert_int_equal(stat_of("dpm_clashes"), 1);
	assert_int_equal(stat_of("dpm_enhanced"), 1);
}

static void a_clash_can_be_a_violation(void **state)
{
	rig_control("set dpm-misuse violation");
	prepare();
	begin_burst();
	assert_causes("dpm-clash", write_words(&inline_write, 0, 3, 4));
	assert_causes("dpm-clash", intrude(0));
}

static void slots_are_apart(void **state)
{
	rig_control("set dpm-misuse violation");
	prepare();
	begin_burst();
	intrude(3);
	end_burst();
	rig_write_wr(near, inline_write.wr);
	write_words(&inline_write, 1, 0, words_of(&inline_write));
	assert_int_equal(stat_of("dpm_enhanced"), 2);
}

static void a_ramrod_hides_no_clash_and_makes_none(void **state)
{
	rig_control("set dpm-misuse violation");
	prepare();
	begin_burst();
	fake_ramrod(near->f, PROTOCOLID_COMMON, COMMON_RAMROD_EMPTY, FAKE_SPQ_CID, NULL, 0);
	rig_expect_sent(near, 1, 0);
	end_burst();
	begin_burst();
	fake_ramrod(near->f, PROTOCOLID_COMMON, COMMON_RAMROD_EMPTY, FAKE_SPQ_CID, NULL, 0);
	assert_causes("dpm-clash", intrude(0));
}

static void a_killed_writer_frees_its_slot(void **state)
{
	u64 output = fake_alloc(near->f, 64);

	rig_control("set dpm-misuse violation");
	prepare();
	begin_burst();
	assert_int_equal(rig_ramrod(near, ROCE_RAMROD_DESTROY_QP, SQ_CID, &output, 8), 0);
	intrude(0);
	assert_int_equal(stat_of("dpm_clashes"), 0);
}

static void an_overflow_is_no_clash(void **state)
{
	rig_control("set dpm-misuse violation");
	prepare();
	begin_burst();
	rig_control("doorbell-overflow 1 drop=0");
	write_words(&inline_write, 0, 2, 4);
	fake_write(near->f, DORQ_REG_PF_OVFL_STICKY, 0);
	write_words(&inline_write, 0, 4, 5);
	rig_expect_sent(near, 1, 0);
	post_burst(&inline_write);
	assert_int_equal(stat_of("dpm_enhanced"), 1);
}

static void doorbells_are_counted_by_kind(void **state)
{
	prepare();
	rig_post_recv(near, 0, 8, RIG_KEY);
	for (int i = 0; i < 2; i++)
		rig_post(near, inline_write.wr);
	for (int i = 0; i < 3; i++)
		rig_ring_cq(near, 0);
	assert_int_equal(stat_of("rq_doorbells"), 1);
	assert_int_equal(stat_of("sq_doorbells"), 2);
	assert_int_equal(stat_of("cq_doorbells"), 3);
	assert_int_equal(stat_of("dpm_bursts"), 0);
}

int main(void)
{
	const struct cmocka_case tests[] = {
		rig_test(enhanced_bursts_pass),
		rig_test(a_legacy_burst_passes),
		rig_test(without_dpm_a_burst_only_rings),
		rig_test(the_xrceth_is_in_no_size),
		rig_test(every_wrong_byte_is_found),
		rig_test(every_wrong_parameter_is_found),
		rig_test(an_inline_burst_needs_an_inline_wqe),
		rig_test(unfit_bursts_are_counted),
		rig_test(an_inline_burst_may_not_loop_back),
		rig_test(a_clash_is_counted_and_spoils_both),
		rig_test(a_clash_can_be_a_violation),
		rig_test(slots_are_apart),
		rig_test(a_ramrod_hides_no_clash_and_makes_none),
		rig_test(a_killed_writer_frees_its_slot),
		rig_test(an_overflow_is_no_clash),
		rig_test(doorbells_are_counted_by_kind),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
