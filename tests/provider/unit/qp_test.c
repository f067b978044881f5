// SPDX-License-Identifier: GPL-2.0
/* Creating, resetting and destroying QPs, and what that does to their completions. */
#include "rig.h"

#define SIGNALED	IBV_SEND_SIGNALED

static int refusal(struct ibv_qp_init_attr init)
{
	init.qp_type = init.qp_type ?: IBV_QPT_RC;
	init.send_cq = rig.cq;
	init.recv_cq = rig.cq;
	assert_null(fake.ops.create_qp(rig.pd, &init));
	return errno;
}

TEST_EACH_WAY(refused_qps)
{
	struct ibv_qp_init_attr_ex unknown = {
		.qp_type = IBV_QPT_RC, .comp_mask = IBV_QP_INIT_ATTR_SEND_OPS_FLAGS << 1,
	};

	IWARP();
	assert_int_equal(refusal(CAPS(FAKE_MAX_WR + 1)), EINVAL);
	assert_int_equal(refusal(CAPS(1, FAKE_MAX_WR + 1)), EINVAL);
	assert_int_equal(refusal(CAPS(1, 1, 5)), EINVAL);
	assert_int_equal(refusal(CAPS(1, 1, 1, 5)), EINVAL);
	assert_int_equal(refusal(CAPS(1, 1, 1, 1, 129)), EINVAL);
	assert_int_equal(refusal((struct ibv_qp_init_attr) { .qp_type = IBV_QPT_UD }), EOPNOTSUPP);
	assert_int_equal(refusal((struct ibv_qp_init_attr) { .qp_type = IBV_QPT_XRC_SEND }),
			 EOPNOTSUPP);
	assert_null(fake.ops.create_qp_ex(rig.context, &unknown));
	assert_int_equal(errno, EOPNOTSUPP);
}

TEST_EACH_WAY(compact_rings_are_sized_from_the_caps)
{
	struct ibv_qp *qp;

	ROCE();
	qp = rig_new_qp(CAPS(1024, 4096, 1, 1));
	assert_int_equal(rig_hw(qp)->ring.bytes, 1024 * 64);
	assert_int_equal(rig_hw(qp)->rq.bytes, 4096 * 16);
	assert_int_equal(rig_granted(qp).max_inline_data, 32);

	qp = rig_new_qp(CAPS(4096, 4096, 1, 3, 33));
	assert_int_equal(rig_hw(qp)->ring.bytes, 4096 * 80);
	assert_int_equal(rig_hw(qp)->rq.bytes, 4096 * 48);
	assert_int_equal(rig_granted(qp).max_inline_data, 48);
	assert_int_equal(rig_granted(rig_new_qp(CAPS(0))).max_inline_data, 256);
}

TEST_EACH_WAY(other_kernels_get_whole_rings)
{
	struct ibv_qp *qp;

	rig_open((struct fake_config) { .no_records = true });
	qp = rig_connected(CAPS(2048, 1024, 1, 1));
	assert_int_equal(rig_hw(qp)->ring.bytes, 2048 * 288);
	assert_int_equal(rig_hw(qp)->rq.bytes, 1024 * 64);
	assert_int_equal(rig_granted(qp).max_inline_data, 256);
	assert_int_equal(rig_send(qp, 1, 0) | ibv_req_notify_cq(rig.cq, 0), 0);
	assert_bus("| 210=00010005 | 260=0000000003100002 |");
}

static void *make_cq(void)
{
	return fake.ops.create_cq(rig.context, 1, NULL, 0);
}

static void *make_qp(void)
{
	struct ibv_qp_init_attr init = { NULL, rig.cq, rig.cq, .qp_type = IBV_QPT_RC };

	return fake.ops.create_qp(rig.pd, &init);
}

static void *make_xrc_srq(void)
{
	struct ibv_srq_init_attr_ex init = {
		.attr = { 1, 1 }, .srq_type = IBV_SRQT_XRC, .pd = rig.pd, .cq = rig.cq,
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
	};

	return fake.ops.create_srq_ex(rig.context, &init);
}

/* Fails each step in turn, and returns the object once none is left to fail. */
static void *sweep(void *(*make)(void), int *fails_in, int least_steps)
{
	size_t mapped = rig.mapped_bytes;
	int live = fake.live_objects;

	for (int step = 1;; step++) {
		void *object;

		*fails_in = step;
		errno = 0;
		object = make();
		if (object) {
			assert_true(*fails_in && step > least_steps);
			*fails_in = 0;
			return object;
		}
		assert_int_equal(errno, ENOMEM);
		assert_int_equal(fake.live_objects, live);
		assert_int_equal(rig.mapped_bytes, mapped);
	}
}

TEST_EACH_WAY(failed_creation_leaves_nothing)
{
	ROCE();
	assert_int_equal(fake.ops.destroy_cq(sweep(make_cq, &rig.allocation_fails_in, 3)), 0);
	assert_int_equal(fake.ops.destroy_qp(sweep(make_qp, &rig.allocation_fails_in, 6)), 0);
	assert_int_equal(fake.ops.destroy_srq(sweep(make_xrc_srq, &rig.allocation_fails_in, 3)), 0);
	assert_int_equal(fake.ops.destroy_cq(sweep(make_cq, &fake.fail_in, 1)), 0);
	assert_int_equal(fake.ops.destroy_qp(sweep(make_qp, &fake.fail_in, 1)), 0);
	assert_int_equal(fake.ops.destroy_srq(sweep(make_xrc_srq, &fake.fail_in, 1)), 0);
}

TEST_EACH_WAY(failed_destruction_keeps_the_object)
{
	struct ibv_xrcd *xrcd;
	struct ibv_qp *qp;

	ROCE();
	qp = rig_connected(CAPS(1, 1));
	xrcd = fake.ops.open_xrcd(rig.context, NULL);
	fake.error = EBUSY;
	assert_int_equal(fake.ops.destroy_qp(qp), EBUSY);
	assert_int_equal(fake.ops.destroy_cq(rig.cq), EBUSY);
	assert_int_equal(fake.ops.close_xrcd(xrcd), EBUSY);
	fake.error = 0;

	assert_int_equal(fake.ops.close_xrcd(xrcd), 0);
	assert_int_equal(rig_recv(qp, 1), 0);
	rig_finish_recv(qp, 0, 0);
	assert_polls("1");
}

TEST_EACH_WAY(rings_are_kept_from_fork)
{
	ROCE();
	assert_int_equal(fake.kept_from_fork, 1);
	rig_new_qp(CAPS(1, 1));
	rig_new_srq(1, 1, false);
	assert_int_equal(fake.kept_from_fork, 3);
}

static void finish_one_of_each(struct ibv_qp *qp, uint64_t wr_id, uint16_t index)
{
	assert_int_equal(rig_send(qp, wr_id, SIGNALED) | rig_recv(qp, wr_id + 1), 0);
	rig_finish_sends(qp, index, 0);
	rig_finish_recv(qp, 0, 0);
}

TEST_EACH_WAY(destroy_purges_only_that_qp)
{
	struct ibv_qp *stays, *goes;

	ROCE();
	stays = rig_connected(CAPS(4, 4));
	goes = rig_connected(CAPS(4, 4));
	finish_one_of_each(stays, 10, 1);
	finish_one_of_each(goes, 20, 1);
	finish_one_of_each(stays, 30, 2);
	rig_destroy(goes);

	/* Its successor has its number, and its place in the tables. */
	finish_one_of_each(rig_connected(CAPS(4, 4)), 40, 1);
	assert_polls("10 11 30 31 40 41");
	assert_int_equal(rig_corrupt_cqes(), 0);
}

TEST_EACH_WAY(purged_entries_do_not_fill_an_unpolled_cq)
{
	struct fake_object *hw;

	ROCE();
	hw = fake_object(rig.cq->handle);
	for (int i = 0; i < 200; i++) {
		struct ibv_qp *qp = rig_connected(CAPS(1, 1));

		finish_one_of_each(qp, 1, 1);
		rig_destroy(qp);
		assert_in_range(hw->written - (fake_record(rig.context, &hw->ring) >> 32), 0,
				hw->ring.bytes / 32 - 1 - rig.cq->cqe);
	}
}

TEST_EACH_WAY(purge_gives_receives_back_to_the_srq)
{
	struct ibv_qp *stays, *goes;
	struct ibv_srq *srq;

	ROCE();
	srq = rig_new_srq(3, 1, false);
	stays = rig_connected((struct ibv_qp_init_attr) { .srq = srq });
	goes = rig_connected((struct ibv_qp_init_attr) { .srq = srq });
	for (int i = 1; i <= 3; i++)
		assert_int_equal(rig_srq_recv(srq, i), 0);
	rig_finish_shared(stays, 1);
	rig_finish_shared(goes, 2);

	/* The destroy must not give it back a second time. */
	assert_int_equal(fake_move(goes, IBV_QPS_RESET), 0);
	rig_destroy(goes);
	assert_int_equal(rig_srq_recv(srq, 4), 0);
	assert_int_equal(rig_srq_recv(srq, 5), ENOMEM);
	assert_polls("1");
}

TEST_EACH_WAY(new_xrc_srq_gets_no_entry_of_an_old_one)
{
	struct ibv_srq *srq;
	struct ibv_qp *qp;
	uint32_t number;

	ROCE();
	qp = rig_connected(CAPS(1, 1));
	srq = rig_new_srq(1, 1, true);
	number = srq->handle;
	assert_int_equal(rig_recv(qp, 1) | rig_srq_recv(srq, 2), 0);
	rig_finish_recv(qp, 0, 0);
	fake_write_cqe(rig.cq, &(struct fake_cqe) { 2, 9, 0, 0, number, FAKE_CQE_XRC });
	rig_destroy(srq);

	srq = rig_new_srq(1, 1, true);
	assert_int_equal(srq->handle, number);
	assert_int_equal(rig_srq_recv(srq, 3), 0);
	fake_write_cqe(rig.cq, &(struct fake_cqe) { 3, 9, 0, 0, number, FAKE_CQE_XRC });
	assert_polls("1 3");
}

static void reset_and_use_again(void)
{
	struct ibv_qp *other = rig_connected(CAPS(4, 4)), *qp = rig_connected(CAPS(4, 4));
	struct fake_object *hw = rig_hw(qp);

	finish_one_of_each(other, 10, 1);
	finish_one_of_each(qp, 20, 1);
	assert_int_equal(rig_send(qp, 22, SIGNALED) | rig_recv(qp, 23), 0);
	assert_int_equal(fake_move(qp, IBV_QPS_RESET), 0);
	assert_int_equal(fake_record(rig.context, &hw->ring), 0);
	assert_int_equal(fake_record(rig.context, &hw->rq), 0);
	assert_int_equal(rig_send(qp, 1, 0), EINVAL);
	assert_int_equal(rig_recv(qp, 1), EINVAL);

	memset(hw->ring.base, 0xee, 16);
	memset(hw->rq.base, 0xee, 16);
	assert_int_equal(fake_connect(qp, PEER_GID), 0);
	finish_one_of_each(qp, 30, 1);
	assert_memory_equal(hw->ring.base + 12, "\x00\x01\x03\x00", 4);
	assert_int_equal(hw->rq.base[15], 0x04);
	assert_int_equal(fake_record(rig.context, &hw->ring) >> 16, 1);
	assert_polls("10 11 30 31");
	assert_int_equal(rig_corrupt_cqes(), 0);
	assert_int_equal(hw->errors, fake.config.iwarp);
}

TEST_EACH_WAY(roce_reset_starts_afresh)
{
	ROCE();
	reset_and_use_again();
}

TEST_EACH_WAY(iwarp_reset_starts_afresh_by_way_of_err)
{
	IWARP();
	reset_and_use_again();
}

TEST_EACH_WAY(iwarp_flush_that_comes_after_the_reset_is_purged)
{
	struct ibv_qp *qp;

	IWARP();
	qp = rig_connected(CAPS(4, 4));
	assert_int_equal(rig_recv(qp, 1), 0);
	assert_int_equal(fake_move(qp, IBV_QPS_RESET), 0);
	rig_finish_recv(qp, 1, RECV_FLUSHED);
	assert_int_equal(fake_move(qp, IBV_QPS_INIT), 0);
	assert_int_equal(rig_recv(qp, 2), 0);
	assert_polls("");
	rig_finish_recv(qp, 0, 0);
	assert_polls("2");
}

/* Firmware's QP stays, with its counts and its receives. */
TEST_EACH_WAY(iwarp_reset_on_other_kernels_only_purges)
{
	struct ibv_qp *qp;

	rig_open((struct fake_config) { .iwarp = true });
	qp = rig_connected(CAPS(4, 4));
	finish_one_of_each(qp, 10, 1);
	assert_int_equal(rig_recv(qp, 12), 0);
	assert_int_equal(fake_move(qp, IBV_QPS_RESET), 0);
	assert_int_equal(rig_hw(qp)->errors, 0);
	finish_one_of_each(qp, 20, 2);
	assert_polls("20 12");
}

TEST_EACH_WAY(thousands_of_qps_on_one_cq)
{
	static struct ibv_qp *qps[3000];

	ROCE(.no_records = true);
	for (size_t i = 0; i < ARRAY_SIZE(qps); i++)
		qps[i] = rig_connected(CAPS(1, 1));
	for (size_t i = 0; i < ARRAY_SIZE(qps); i++) {
		finish_one_of_each(qps[i], 2 * i, 1);
		assert_int_equal(rig_poll_cq(rig.cq, 4, rig.wc), 2);
		assert_int_equal(rig.wc[0].wr_id, 2 * i);
		assert_int_equal(rig.wc[1].qp_num, qps[i]->qp_num);
	}
}
