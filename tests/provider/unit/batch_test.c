// SPDX-License-Identifier: GPL-2.0
/* ibv_wr_*(). Its descriptors must be ibv_post_send()'s, which send_test.c spells out. */
#include <errno.h>

#include "rig.h"

static struct ibv_mw window = { .rkey = 0x00123400, .type = IBV_MW_TYPE_2 };
static struct ibv_mr parent = { .lkey = 0x00abcd07 };

static struct ibv_send_wr random_wr(unsigned int *seed, struct ibv_sge *sges, uint32_t max_inline)
{
	struct ibv_send_wr wr = {
		.wr_id = rand_r(seed), .sg_list = sges, .num_sge = 1,
		.opcode = rand_r(seed) % (IBV_WR_SEND_WITH_INV + 1),
		.send_flags = rand_r(seed) % 16, .invalidate_rkey = rand_r(seed),
		.wr.atomic = { rand_r(seed) * 0x10001ULL, rand_r(seed), rand_r(seed),
			       rand_r(seed) },
		.qp_type.xrc.remote_srqn = rand_r(seed) & 0xffffff,
		.bind_mw = { &window, window.rkey + 1, { &parent, 8, 9, IBV_ACCESS_REMOTE_READ } },
	};

	if (wr.opcode == IBV_WR_ATOMIC_CMP_AND_SWP || wr.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		wr.send_flags &= ~IBV_SEND_INLINE;
	else if (rand_r(seed) & 1)
		wr.num_sge = rand_r(seed) % 5;
	for (int i = 0; i < wr.num_sge; i++)
		sges[i] = (struct ibv_sge) {
			(uintptr_t)rig.data + i, rand_r(seed) % (max_inline / wr.num_sge + 1), i + 1
		};
	return wr;
}

static void drain(struct ibv_qp *qp, uint16_t posted, struct ibv_wc *wc, int *count)
{
	rig_finish_sends(qp, posted, 0);
	*count = rig_poll_cq(qp->send_cq, 8, wc);
	assert_int_equal(rig_poll_cq(qp->send_cq, 1, wc + *count), 0);
}

/* Some batches are aborted first, and some go through ibv_post_send() on both QPs. */
static void compare_with_post_send(enum ibv_qp_type type)
{
	struct ibv_qp_init_attr init = { .qp_type = type, .cap = { 7, 1, 4, 1, 256 } };
	struct ibv_qp *old = rig_connected(init);
	struct ibv_qp_ex *qp = rig_extended(init);
	struct fake_ring *rings[] = { &rig_hw(old)->ring, &rig_hw(&qp->qp_base)->ring };
	unsigned int seed = type, at = 0;
	uint16_t posted = 0;

	for (int round = 0; round < 3000; round++) {
		int size = 1 + rand_r(&seed) % 7, counts[2];
		struct ibv_send_wr wrs[7], *bad;
		struct ibv_sge sges[7][4];
		struct ibv_wc wcs[2][9];

		if (round % 5 == 0) {
			ibv_wr_start(qp);
			for (int i = 0; i < size; i++) {
				wrs[0] = random_wr(&seed, sges[0], 256);
				batch_add(qp, wrs);
				ibv_wr_set_xrc_srqn(qp, 1);
			}
			if (size < 7 && round % 2)
				ibv_wr_send(qp);
			ibv_wr_abort(qp);
		}
		for (int i = 0; i < size; i++) {
			wrs[i] = random_wr(&seed, sges[i], 256);
			wrs[i].next = i + 1 < size ? &wrs[i + 1] : NULL;
		}
		assert_int_equal(ibv_post_send(old, wrs, &bad), 0);
		assert_int_equal(round % 7 ? batch_post(&qp->qp_base, wrs) :
					     ibv_post_send(&qp->qp_base, wrs, &bad), 0);
		posted += size;
		assert_int_equal(fake_record(rig.context, rings[1]), posted << 16 | rings[1]->id);

		for (int i = 0; i < size; i++) {
			for (int left = rings[0]->base[at + 14]; left--; ) {
				assert_memory_equal(rings[0]->base + at, rings[1]->base + at, 16);
				at = (at + 16) % rings[0]->bytes;
			}
		}
		drain(old, posted, wcs[0], &counts[0]);
		drain(&qp->qp_base, posted, wcs[1], &counts[1]);
		assert_int_equal(counts[0], counts[1]);
		for (int i = 0; i < counts[0]; i++) {
			assert_int_equal(wcs[0][i].wr_id, wcs[1][i].wr_id);
			assert_int_equal(wcs[0][i].opcode, wcs[1][i].opcode);
			assert_int_equal(wcs[0][i].byte_len, wcs[1][i].byte_len);
		}
	}
	assert_int_equal(rig_corrupt_cqes(), 0);
}

TEST_EACH_WAY(batches_are_what_post_send_posts)
{
	ROCE(.windows = true);
	compare_with_post_send(IBV_QPT_RC);
	compare_with_post_send(IBV_QPT_XRC_SEND);
}

TEST_EACH_WAY(lone_batch_has_the_burst_of_post_send)
{
	unsigned int seed = 1, bursts = 0;

	ROCE(.windows = true, .dpm_flags = ROCE_DPM);
	for (int round = 0; round < 200; round++) {
		struct ibv_sge sges[4];
		struct ibv_send_wr wr = random_wr(&seed, sges, 64);
		struct ibv_qp *qp = rig_connected(CAPS(4, 1, 4, 1, 64));
		char *want;

		assert_int_equal(rig_post(qp, wr), 0);
		want = strdup(bus_take());
		rig_destroy(qp);
		qp = &rig_extended(CAPS(4, 1, 4, 1, 64))->qp_base;
		bursts -= bus_bursts;
		assert_int_equal(batch_post(qp, &wr), 0);
		bursts += bus_bursts;
		assert_bus(want);
		free(want);

		assert_int_equal(batch_post(qp, &wr), 0);
		assert_bus("| 210=00020005 |");
		rig_destroy(qp);
	}
	assert_in_range(bursts, 100, 199);
}

/* Two elements are before the ring's end, and one after. */
TEST_EACH_WAY(split_request_gets_no_burst)
{
	struct ibv_send_wr empty = { .opcode = IBV_WR_SEND };
	struct ibv_qp *qp;
	uint16_t count;

	ROCE(.dpm_flags = ROCE_DPM);
	qp = &rig_extended(CAPS(4, 1))->qp_base;
	for (count = 1; count < rig_hw(qp)->ring.bytes / 32; count++) {
		assert_int_equal(batch_post(qp, &empty), 0);
		rig_finish_sends(qp, count, 0);
		assert_polls("");
	}
	bus_bursts = 0;
	assert_int_equal(batch_post(qp, &(struct ibv_send_wr) { 1, NULL, rig.sges, 1 }), 0);
	assert_int_equal(bus_bursts, 0);
	assert_int_equal(fake_record(rig.context, &rig_hw(qp)->ring) >> 16, count);
}

static void add_send(struct ibv_qp_ex *qp, uint64_t wr_id)
{
	batch_add(qp, &(struct ibv_send_wr) {
		wr_id, NULL, rig.sges, 1, IBV_WR_SEND, IBV_SEND_SIGNALED });
}

/* Makes mistake number @which, and returns its errno, or 0 after the last. */
static int make_mistake(struct ibv_qp_ex *qp, int which)
{
	struct ibv_data_buf wrapping[] = { { rig.data, 1 }, { rig.data, SIZE_MAX } };
	struct ibv_sge halves[] = { { 0, 1U << 31 }, { 0, 1U << 31 } };

	switch (which) {
	case 0:
		ibv_wr_set_sge(qp, 1, 2, 3);
		return EINVAL;
	case 1:
		ibv_wr_send(qp);
		ibv_wr_set_sge_list(qp, 3, rig.sges);
		return EINVAL;
	case 2:
		ibv_wr_send(qp);
		ibv_wr_set_sge(qp, 1, 2, (1U << 31) + 1);
		return EINVAL;
	case 3:
		ibv_wr_send(qp);
		ibv_wr_set_sge_list(qp, 2, halves);
		return EINVAL;
	case 4:
		ibv_wr_send(qp);
		ibv_wr_set_inline_data(qp, rig.data, 257);
		return EINVAL;
	case 5:
		ibv_wr_send(qp);
		ibv_wr_set_inline_data_list(qp, 2, wrapping);
		return EINVAL;
	case 6:
		ibv_wr_rdma_read(qp, 1, 2);
		ibv_wr_set_inline_data(qp, rig.data, 8);
		return EINVAL;
	case 7:
		ibv_wr_atomic_fetch_add(qp, 1, 2, 3);
		return EINVAL;
	case 8:
		ibv_wr_atomic_cmp_swp(qp, 1, 2, 3, 4);
		ibv_wr_set_inline_data(qp, rig.data, 8);
		return EINVAL;
	case 9:
		qp->wr_flags = IBV_SEND_IP_CSUM;
		ibv_wr_send(qp);
		return EOPNOTSUPP;
	case 10:
		ibv_wr_local_inv(qp, 1);
		return EOPNOTSUPP;
	case 11:
		for (int i = 0; i < 4; i++)
			add_send(qp, 9);
		return ENOMEM;
	}
	return 0;
}

TEST_EACH_WAY(bad_batch_posts_nothing)
{
	ROCE();
	for (int which = 0, err = -1; err; which++) {
		struct ibv_qp_ex *qp = rig_extended(CAPS(4, 1, 2, 1));

		ibv_wr_start(qp);
		add_send(qp, 1);
		err = make_mistake(qp, which);
		add_send(qp, 2);
		if (err)
			assert_int_equal(ibv_wr_complete(qp), err);
		else
			ibv_wr_abort(qp);
		assert_bus("");

		ibv_wr_start(qp);
		batch_add(qp, &(struct ibv_send_wr) {
			3, NULL, rig.sges, 1, IBV_WR_RDMA_READ, IBV_SEND_SIGNALED });
		assert_int_equal(ibv_wr_complete(qp), 0);
		assert_bus("| 210=00010005 |");
		assert_memory_equal(rig_hw(&qp->qp_base)->ring.base + 12, "\x05\x01\x03\x00", 4);
		rig_finish_sends(&qp->qp_base, 1, 0);
		assert_polls("3");
		rig_destroy(qp);
	}
}

TEST(empty_batch_and_request_without_data)
{
	struct ibv_qp_ex *qp;

	ROCE();
	qp = rig_extended(CAPS(4, 1));
	ibv_wr_start(qp);
	assert_int_equal(ibv_wr_complete(qp), 0);
	assert_bus("");

	ibv_wr_start(qp);
	ibv_wr_rdma_write(qp, 1, 2);
	ibv_wr_send(qp);
	assert_int_equal(ibv_wr_complete(qp), 0);
	assert_bus("| 210=00020005 |");
	assert_memory_equal(rig_hw(&qp->qp_base)->ring.base + 4, "\0\0\0\0\0\0\0\0\3\0\2\0", 12);
	assert_memory_equal(rig_hw(&qp->qp_base)->ring.base + 36, "\0\0\0\0\0\0\0\0\0\0\2\2", 12);
}

TEST(xrc_request_needs_its_srq)
{
	struct ibv_qp_ex *qp;

	ROCE();
	qp = rig_extended((struct ibv_qp_init_attr) { .qp_type = IBV_QPT_XRC_SEND, .cap = { 4 } });
	for (int missing = 0; missing < 2; missing++) {
		ibv_wr_start(qp);
		for (int i = 0; i < 2; i++) {
			add_send(qp, i);
			for (int twice = 0; i != missing && twice < 2; twice++)
				ibv_wr_set_xrc_srqn(qp, 5);
		}
		assert_int_equal(ibv_wr_complete(qp), EINVAL);
	}
	assert_bus("");

	ibv_wr_start(qp);
	ibv_wr_send(qp);
	ibv_wr_set_xrc_srqn(qp, 0x030201);
	ibv_wr_set_sge(qp, 1, 2, 3);
	assert_int_equal(ibv_wr_complete(qp), 0);
	assert_memory_equal(rig_hw(&qp->qp_base)->ring.base + 4, "\3\0\0\0\1\2\3\0", 8);
}

TEST_EACH_WAY(batch_follows_the_state)
{
	struct ibv_send_wr wr = { .wr_id = 5, .opcode = IBV_WR_SEND };
	struct ibv_qp *qp;

	ROCE();
	qp = &rig_extended(CAPS(4, 1))->qp_base;
	assert_int_equal(fake_move(qp, IBV_QPS_RESET), 0);
	assert_int_equal(batch_post(qp, &wr), EINVAL);
	assert_int_equal(fake_move(qp, IBV_QPS_INIT) | fake_move(qp, IBV_QPS_ERR), 0);
	assert_polls("");
	assert_int_equal(batch_post(qp, &wr), 0);
	assert_polls("5:flushed");
	assert_bus("");
}

TEST_EACH_WAY(polling_inside_a_batch_makes_room)
{
	struct ibv_qp_ex *qp;

	ROCE();
	qp = rig_extended(CAPS(2, 1));
	assert_int_equal(rig_send(&qp->qp_base, 1, IBV_SEND_SIGNALED), 0);
	ibv_wr_start(qp);
	add_send(qp, 2);
	rig_finish_sends(&qp->qp_base, 1, 0);
	assert_polls("1");
	add_send(qp, 3);

	/* Nor does a flush wait for the batch. */
	rig_lose_device();
	assert_polls("");
	assert_int_equal(ibv_wr_complete(qp), 0);
	rig.now_ms += 5000;
	assert_polls("2:flushed 3:flushed");
}

TEST_EACH_WAY(qp_can_be_stopped_inside_a_batch)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };
	struct ibv_qp_ex *qp;

	ROCE();
	qp = rig_extended(CAPS(2, 1));
	ibv_wr_start(qp);
	add_send(qp, 1);
	assert_int_equal(fake.ops.modify_qp(&qp->qp_base, &attr, IBV_QP_STATE), 0);
	assert_int_equal(ibv_wr_complete(qp), 0);
	rig.now_ms += 5000;
	assert_polls("1:flushed");
}

static int error_of_ops(enum ibv_qp_type type, uint64_t ops)
{
	struct ibv_qp *qp = fake.ops.create_qp_ex(rig.context, &(struct ibv_qp_init_attr_ex) {
		.send_cq = rig.cq, .recv_cq = rig.cq, .qp_type = type, .pd = rig.pd,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.send_ops_flags = ops,
	});

	return qp ? fake.ops.destroy_qp(qp) : errno;
}

static void expect_ops(uint64_t ops)
{
	for (int bit = 0; bit < 64; bit++)
		assert_int_equal(error_of_ops(IBV_QPT_RC, 1ULL << bit),
				 ops >> bit & 1 ? 0 : EOPNOTSUPP);
}

TEST(send_ops_of_roce)
{
	ROCE(.windows = true);
	expect_ops(0x3ff);
	assert_int_equal(error_of_ops(IBV_QPT_XRC_RECV, IBV_QP_EX_WITH_SEND), EOPNOTSUPP);
	assert_null(ibv_qp_to_qp_ex(rig_new_qp(CAPS(1, 1))));
}

TEST(send_ops_without_atomics_or_windows)
{
	ROCE(.no_atomics = true);
	expect_ops(0x21f);
}

TEST(send_ops_of_iwarp)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_SEND_WITH_IMM };

	IWARP();
	expect_ops(0x215);
	assert_int_equal(batch_post(&rig_extended(CAPS(1, 1))->qp_base, &wr), EOPNOTSUPP);
	wr.opcode = IBV_WR_RDMA_WRITE_WITH_IMM;
	assert_int_equal(batch_post(&rig_extended(CAPS(1, 1))->qp_base, &wr), EOPNOTSUPP);
}

static int complete_after(struct ibv_qp_ex *qp, struct ibv_send_wr wr)
{
	ibv_wr_start(qp);
	batch_add(qp, &wr);
	return ibv_wr_complete(qp);
}

TEST(batch_takes_data_up_to_each_limit)
{
	struct ibv_sge sges[3] = { { (uintptr_t)rig.data } };
	struct ibv_send_wr wr = { 1, NULL, sges, 1, IBV_WR_SEND, IBV_SEND_SIGNALED };
	struct ibv_qp_ex *qp;
	uint16_t posted = 0;

	ROCE();
	qp = rig_extended(CAPS(128, 1, 2, 1));
	for (int is_inline = 0; is_inline < 2; is_inline++) {
		uint32_t most = is_inline ? 32 : 1U << 31;

		wr.send_flags |= is_inline ? IBV_SEND_INLINE : 0;
		for (wr.num_sge = 1; wr.num_sge <= 2; wr.num_sge++) {
			sges[1] = (struct ibv_sge) { (uintptr_t)rig.data, wr.num_sge - 1 };
			sges[0].length = most + 1 - sges[1].length;
			assert_int_equal(complete_after(qp, wr), EINVAL);
			sges[0].length--;
			assert_int_equal(complete_after(qp, wr), 0);
			rig_finish_sends(&qp->qp_base, ++posted, 0);
			assert_polls("1");
			assert_int_equal(rig.wc->byte_len, most);
		}
	}
	wr = (struct ibv_send_wr) { 1, NULL, rig.sges, 2, IBV_WR_ATOMIC_CMP_AND_SWP };
	assert_int_equal(complete_after(qp, wr), EINVAL);
}

TEST(batch_gives_its_first_error)
{
	struct ibv_qp_ex *qp;

	ROCE(.no_atomics = true);
	qp = rig_extended(CAPS(4, 1));
	ibv_wr_start(qp);
	add_send(qp, 1);
	ibv_wr_atomic_fetch_add(qp, 1, 2, 3);
	ibv_wr_set_sge(qp, 1, 2, 8);
	ibv_wr_set_xrc_srqn(qp, 1);
	assert_int_equal(ibv_wr_complete(qp), EOPNOTSUPP);
	assert_bus("");
}

TEST(bad_bind_fails_its_batch)
{
	struct ibv_mw_bind_info info = { &parent, 8, 9, IBV_ACCESS_ON_DEMAND };
	struct ibv_qp_ex *qp;

	ROCE(.windows = true);
	qp = rig_extended(CAPS(4, 1));
	for (int has_info = 0; has_info < 2; has_info++) {
		ibv_wr_start(qp);
		add_send(qp, 1);
		ibv_wr_bind_mw(qp, &window, window.rkey, has_info ? &info : NULL);
		assert_int_equal(ibv_wr_complete(qp), has_info ? EOPNOTSUPP : EINVAL);
	}
	assert_bus("");
	assert_int_equal(rig_send(&qp->qp_base, 1, 0), 0);
	assert_memory_equal(rig_hw(&qp->qp_base)->ring.base + 12, "\x00\x00\x03\x00", 4);
}

TEST_EACH_WAY(only_xrc_requests_for_the_wire_name_an_srq)
{
	struct ibv_send_wr wr = { 1, NULL, rig.sges, 1, IBV_WR_SEND };
	struct ibv_qp_ex *rc, *xrc;

	ROCE(.windows = true);
	rc = rig_extended(CAPS(4, 1));
	ibv_wr_start(rc);
	add_send(rc, 1);
	ibv_wr_set_xrc_srqn(rc, 5);
	assert_int_equal(ibv_wr_complete(rc), 0);
	assert_memory_equal(rig_hw(&rc->qp_base)->ring.base + 8, "\0\0\0", 4);

	xrc = rig_extended((struct ibv_qp_init_attr) { .qp_type = IBV_QPT_XRC_SEND, .cap = { 4 } });
	ibv_wr_start(xrc);
	ibv_wr_set_xrc_srqn(xrc, 5);
	assert_int_equal(ibv_wr_complete(xrc), EINVAL);
	ibv_wr_start(xrc);
	add_send(xrc, 1);
	ibv_wr_set_xrc_srqn(xrc, 5);
	ibv_wr_abort(xrc);
	assert_int_equal(complete_after(xrc, wr), EINVAL);
	wr.opcode = IBV_WR_LOCAL_INV;
	assert_int_equal(complete_after(xrc, wr), 0);
}

TEST_EACH_WAY(batch_rings_whenever_firmware_has_the_queue)
{
	struct ibv_send_wr wr = { 1, NULL, rig.sges, 1, IBV_WR_SEND };
	struct ibv_qp_ex *qp;

	ROCE(.dpm_flags = ROCE_DPM);
	qp = rig_extended(CAPS(2, 1));
	assert_int_equal(fake_move(&qp->qp_base, IBV_QPS_SQD) | complete_after(qp, wr), 0);
	assert_bus("| 210=00010005 |");
	assert_int_equal(fake_move(&qp->qp_base, IBV_QPS_ERR) | complete_after(qp, wr), 0);
	assert_bus("| 210=00020005 |");

	/* A closed queue takes an empty batch, and is never said to be full. */
	assert_int_equal(fake_move(&qp->qp_base, IBV_QPS_RESET), 0);
	ibv_wr_start(qp);
	assert_int_equal(ibv_wr_complete(qp), 0);
	ibv_wr_start(qp);
	for (int i = 0; i < 3; i++)
		add_send(qp, 1);
	assert_int_equal(ibv_wr_complete(qp), EINVAL);
	assert_bus("");
}

TEST_EACH_WAY(batch_fills_the_queue_to_its_depth_from_any_slot)
{
	struct ibv_qp_ex *qp;

	ROCE();
	qp = rig_extended(CAPS(5, 1));
	for (int round = 1; round <= 8; round++) {
		for (int size = 6; size >= 5; size--) {
			ibv_wr_start(qp);
			for (int i = 1; i <= size; i++)
				add_send(qp, i);
			assert_int_equal(ibv_wr_complete(qp), size > 5 ? ENOMEM : 0);
		}
		rig_finish_sends(&qp->qp_base, 5 * round, 0);
		assert_polls("1 2 3 4 5");
	}
}
