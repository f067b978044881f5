// SPDX-License-Identifier: GPL-2.0
/* Binds and local invalidations through ibv_post_send(). */
#include <errno.h>

#include "rig.h"

static struct ibv_mw window = { .rkey = 0x00123400, .type = IBV_MW_TYPE_2 };
static struct ibv_mr parent = { .lkey = 0x00abcd07 };

static struct ibv_send_wr bind_wr(unsigned int access)
{
	return (struct ibv_send_wr) {
		.wr_id = 7, .opcode = IBV_WR_BIND_MW, .send_flags = IBV_SEND_SIGNALED,
		.bind_mw = {
			&window, 0x00123456, { &parent, 0x1122334455667788, 0x9a01020304, access }
		},
	};
}

static const struct ibv_send_wr invalidation = {
	.wr_id = 8, .opcode = IBV_WR_LOCAL_INV, .invalidate_rkey = 0x00123456,
	.send_flags = IBV_SEND_SIGNALED | IBV_SEND_FENCE,
};

TEST_EACH_WAY(bind_and_invalidate)
{
	static const uint8_t want[] = {
		0x88, 0x77, 0x66, 0x55, 0x44, 0x33, 0x22, 0x11, 0x56, 0x34, 0x12, 0, 10, 1, 3, 0,
		0, 0x02, 0, 0x9a, 4, 3, 2, 1, 0x07, 0xcd, 0xab, 0, 0, 0, 0, 0,
		0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
		0, 0, 0, 0, 0, 0, 0, 0, 0x56, 0x34, 0x12, 0, 8, 3, 1, 3,
		0xee,
	};
	struct ibv_qp *qp;

	/* Each finds the SQ empty, and must still get a plain doorbell. */
	ROCE(.windows = true, .dpm_flags = ROCE_DPM);
	qp = rig_connected(CAPS(4, 4, 1, 1));
	assert_int_equal(rig_post(qp, bind_wr(IBV_ACCESS_REMOTE_WRITE)), 0);
	assert_bus("| 210=00010005 |");
	rig_finish_sends(qp, 1, 0);
	assert_polls("7");
	assert_int_equal(rig.wc->opcode, IBV_WC_BIND_MW);

	assert_int_equal(rig_post(qp, invalidation), 0);
	assert_bus("| 210=00020005 |");
	rig_finish_sends(qp, 2, 0);
	assert_polls("8");
	assert_int_equal(rig.wc->opcode, IBV_WC_LOCAL_INV);
	assert_memory_equal(rig_hw(qp)->ring.base, want, sizeof(want));
}

TEST_EACH_WAY(bind_access_bits)
{
	static const struct { unsigned int access; uint8_t want[2]; } cases[] = {
		{ IBV_ACCESS_LOCAL_WRITE, { 0, 0 } }, { IBV_ACCESS_ZERO_BASED, { 1, 0 } },
		{ IBV_ACCESS_REMOTE_READ, { 0, 1 } }, { IBV_ACCESS_REMOTE_ATOMIC, { 0, 4 } },
	};
	struct ibv_qp *qp;

	IWARP(.windows = true);
	qp = rig_connected(CAPS(4, 4, 1, 1));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(rig_post(qp, bind_wr(cases[i].access)), 0);
		assert_memory_equal(rig_hw(qp)->ring.base + 48 * i + 16, cases[i].want, 2);
	}
}

TEST_EACH_WAY(bind_of_two_elements)
{
	struct ibv_qp *qp;

	setenv("QEDR_BIND_ELEMENTS", "2", 1);
	ROCE(.windows = true);
	unsetenv("QEDR_BIND_ELEMENTS");
	qp = rig_connected(CAPS(4, 4, 1, 1));
	assert_int_equal(rig_post(qp, bind_wr(0)), 0);
	assert_int_equal(rig_hw(qp)->ring.base[14], 2);
	assert_int_equal(rig_hw(qp)->ring.base[32], 0xee);
	assert_int_equal(rig_post(qp, invalidation), 0);
	assert_memory_equal(rig_hw(qp)->ring.base + 44, "\x08\x03\x01\x02", 4);
}

TEST_EACH_WAY(bad_binds)
{
	struct ibv_mw type_1 = { .rkey = window.rkey, .type = IBV_MW_TYPE_1 };
	struct ibv_send_wr bad[5];
	struct ibv_qp *qp;

	ROCE(.windows = true);
	qp = rig_connected(CAPS(4, 4, 1, 1));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		bad[i] = bind_wr(0);
	bad[0].bind_mw.mw = NULL;
	bad[1].bind_mw.mw = &type_1;
	bad[2].bind_mw.bind_info.mr = NULL;
	bad[3].bind_mw.bind_info.length = 1ULL << 40;
	bad[4].bind_mw.rkey += 0x100;
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(rig_post(qp, bad[i]), EINVAL);
	assert_int_equal(rig_post(qp, bind_wr(IBV_ACCESS_ON_DEMAND)), EOPNOTSUPP);
	assert_bus("");
}

TEST_EACH_WAY(no_binds_unless_the_kernel_has_windows)
{
	struct ibv_qp *qp;

	ROCE();
	qp = rig_connected(CAPS(4, 4, 1, 1));
	assert_int_equal(rig_post(qp, bind_wr(0)), EINVAL);
	assert_int_equal(rig_post(qp, bind_wr(IBV_ACCESS_ON_DEMAND)), EINVAL);
	assert_int_equal(rig_post(qp, invalidation), EINVAL);
	assert_bus("");
}

TEST(bind_at_its_limits)
{
	struct ibv_send_wr wr = bind_wr(IBV_ACCESS_MW_BIND | IBV_ACCESS_RELAXED_ORDERING);
	struct ibv_qp *qp;

	ROCE(.windows = true);
	qp = rig_connected(CAPS(1, 1));
	assert_int_equal(rig_send(qp, 1, 0), 0);
	rig_finish_sends(qp, 1, 0);
	assert_polls("");

	wr.bind_mw.rkey = window.rkey | 0xff;
	wr.bind_mw.bind_info.length = (1ULL << 40) - 1;
	assert_int_equal(rig_post(qp, wr), 0);
	assert_memory_equal(rig_hw(qp)->ring.base + 64, "\0\0\0\xff\xff\xff\xff\xff", 8);
	rig_finish_sends(qp, 2, 0);
	assert_polls("7");
	assert_int_equal(rig.wc->byte_len, 0);

	/* The queue has one slot, where a send has left its length. */
	assert_int_equal(rig_send(qp, 1, 0), 0);
	rig_finish_sends(qp, 3, 0);
	assert_polls("");
	assert_int_equal(rig_post(qp, invalidation), 0);
	rig_finish_sends(qp, 4, 0);
	assert_polls("8");
	assert_int_equal(rig.wc->byte_len, 0);
}
