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

TEST_EACH_WAY(failed_creation_leaves_nothing)
{
	ROCE();
	assert_false(fake.ops.destroy_cq(rig_sweep(make_cq, &rig.allocation_fails_in, 3)));
	assert_false(fake.ops.destroy_qp(rig_sweep(make_qp, &rig.allocation_fails_in, 6)));
	assert_false(fake.ops.destroy_srq(rig_sweep(make_xrc_srq, &rig.allocation_fails_in, 3)));
	/* The CQ's tables have stayed, so this time no step is passed over. */
	assert_false(fake.ops.destroy_qp(rig_sweep(make_qp, &rig.allocation_fails_in, 6)));
	assert_false(fake.ops.destroy_cq(rig_sweep(make_cq, &fake.fail_in, 1)));
	assert_false(fake.ops.destroy_qp(rig_sweep(make_qp, &fake.fail_in, 1)));
	assert_false(fake.ops.destroy_srq(rig_sweep(make_xrc_srq, &fake.fail_in, 1)));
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

static struct ibv_qp_cap asked_of_kernel(struct ibv_qp_init_attr init)
{
	struct ibv_qp_init_attr queried;
	struct ibv_qp_attr attr;
	struct ibv_qp *qp;

	init.qp_type = init.qp_type ?: IBV_QPT_RC;
	init.send_cq = rig.cq;
	init.recv_cq = init.qp_type == IBV_QPT_RC ? rig.cq : NULL;
	qp = fake.ops.create_qp(rig.pd, &init);
	assert_non_null(qp);
	assert_int_equal(fake.ops.query_qp(qp, &attr, IBV_QP_CAP, &queried), 0);
	assert_memory_equal(&init.cap, &fake.qp_init.cap, sizeof(init.cap));
	assert_memory_equal(&init.cap, &attr.cap, sizeof(init.cap));
	assert_memory_equal(&init.cap, &queried.cap, sizeof(init.cap));
	assert_int_equal(fake.ops.destroy_qp(qp), 0);
	return init.cap;
}

static void expect_grant(struct ibv_qp_init_attr init, struct ibv_qp_init_attr want)
{
	struct ibv_qp_cap got = asked_of_kernel(init);

	assert_memory_equal(&got, &want.cap, sizeof(got));
}

TEST(program_and_kernel_are_told_the_same_grant)
{
	struct ibv_qp_init_attr no_rq = CAPS(3, ~0U, 2, ~0U);

	ROCE();
	expect_grant(CAPS(0), CAPS(1, 1, 1, 1, 256));
	expect_grant(CAPS(1024, 5, 4, 3), CAPS(1024, 5, 4, 3, 64));
	expect_grant(CAPS(1024, 5, 3, 4), CAPS(1024, 5, 3, 4, 48));
	expect_grant(CAPS(1024, 5, 1, 1, 256), CAPS(1024, 5, 1, 1, 256));
	expect_grant(CAPS(32, 1, 1, 1), CAPS(32, 1, 1, 1, 96));
	assert_int_equal(refusal(CAPS(1, 1, 1, 1, 257)), EINVAL);

	/* What is asked for a queue that the QP will not have is not even checked. */
	no_rq.qp_type = IBV_QPT_XRC_SEND;
	expect_grant(no_rq, CAPS(3, 0, 2, 0, 256));
	no_rq.qp_type = IBV_QPT_RC;
	no_rq.srq = rig_new_srq(1, 1, false);
	expect_grant(no_rq, CAPS(3, 0, 2, 0, 256));

	rig_close(NULL);
	IWARP();
	expect_grant(CAPS(1, 1, 1, 1, 128), CAPS(1, 1, 1, 1, 128));
}

TEST(kernel_gets_the_qps_attributes)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp *qp;

	ROCE();
	init = (struct ibv_qp_init_attr) {
		&init, rig_new_cq(1), rig_new_cq(1), rig_new_srq(1, 1, false), .sq_sig_all = 1,
	};
	qp = rig_new_qp(init);
	assert_memory_equal(&fake.qp_init, &init, offsetof(struct ibv_qp_init_attr, cap));
	assert_int_equal(fake.qp_init.qp_type, IBV_QPT_RC);
	assert_int_equal(fake.qp_init.sq_sig_all, 1);
	assert_int_equal(fake.qp_init.comp_mask, IBV_QP_INIT_ATTR_PD);
	assert_ptr_equal(fake.qp_init.pd, rig.pd);
	assert_null(rig_hw(qp)->rq.base);
	assert_int_equal(rig_hw(qp)->rq.bytes, 0);

	/* libibverbs would refuse the bit for ibv_wr_*(). */
	rig_extended(CAPS(1, 1));
	assert_int_equal(fake.qp_init.comp_mask, IBV_QP_INIT_ATTR_PD);
}

TEST(qp_needs_its_cqs_and_a_type_of_the_port)
{
	struct ibv_qp_init_attr init = { .qp_type = IBV_QPT_RC };

	ROCE();
	init.send_cq = rig.cq;
	assert_int_equal(ERRNO_OF(fake.ops.create_qp(rig.pd, &init)), EINVAL);
	init.send_cq = NULL;
	init.recv_cq = rig.cq;
	assert_int_equal(ERRNO_OF(fake.ops.create_qp(rig.pd, &init)), EINVAL);
	assert_int_equal(refusal((struct ibv_qp_init_attr) { .qp_type = IBV_QPT_UC }), EOPNOTSUPP);
	assert_logged("refused: qp_type is 3; the port has only RC and XRC\n");

	rig_close(NULL);
	IWARP();
	assert_int_equal(refusal((struct ibv_qp_init_attr) { .qp_type = IBV_QPT_XRC_RECV }),
			 EOPNOTSUPP);
	assert_logged("the port has only RC\n");
}

/* It is for libibverbs to refuse the QP. */
TEST(pd_without_its_bit_in_the_mask_is_not_touched)
{
	struct ibv_qp_init_attr_ex init = { .qp_type = IBV_QPT_RC, .pd = (void *)8 };

	ROCE();
	init.send_cq = rig.cq;
	init.recv_cq = rig.cq;
	fake.error = EINVAL;
	assert_int_equal(ERRNO_OF(fake.ops.create_qp_ex(rig.context, &init)), EINVAL);
}

/* The struct is on the heap, and as short as an old verbs.h has it. */
TEST(xrc_target_has_no_queues)
{
	size_t size = offsetof(struct ibv_qp_init_attr_ex, create_flags), mapped;
	struct ibv_qp_init_attr_ex init = {
		.qp_type = IBV_QPT_XRC_RECV, .comp_mask = IBV_QP_INIT_ATTR_XRCD, .cap = { ~0U },
	};
	void *old = memcpy(malloc(size), &init, size);
	struct ibv_qp *qp;

	ROCE(.dpm_flags = ROCE_DPM);
	mapped = rig.mapped_bytes;
	qp = fake.ops.create_qp_ex(rig.context, old);
	free(old);
	assert_non_null(qp);
	assert_int_equal(rig.mapped_bytes, mapped);
	assert_int_equal(rig_hw(qp)->ring.bytes | rig_hw(qp)->rq.bytes, 0);

	assert_int_equal(fake_connect(qp, PEER_GID), 0);
	assert_int_equal(rig_send(qp, 1, 0), EINVAL);
	assert_int_equal(rig_recv(qp, 1), EINVAL);
	fake.fail_in = 1;
	assert_int_equal(fake_move(qp, IBV_QPS_ERR), ENOMEM);
	assert_int_equal(rig_hw(qp)->queries, 0);
	assert_int_equal(fake_move(qp, IBV_QPS_ERR) | fake_move(qp, IBV_QPS_RESET), 0);
	assert_bus("");
	assert_int_equal(fake.ops.destroy_qp(qp), 0);

	init.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	qp = fake.ops.create_qp_ex(rig.context, &init);
	assert_null(ibv_qp_to_qp_ex(qp));
	assert_int_equal(fake.ops.destroy_qp(qp), 0);
}

TEST(first_qp_has_a_handle_that_a_blank_entry_lacks)
{
	ROCE();
	assert_int_equal(rig_hw(rig_new_qp(CAPS(1, 1)))->handle, 0x8000000000000000);
	assert_int_equal(rig_hw(rig_new_qp(CAPS(1, 1)))->handle, 0x8000000100010001);
}

TEST(ring_that_cannot_be_kept_from_fork_is_not_used)
{
	ROCE();
	fake.fork_error = -1;
	assert_int_equal(ERRNO_OF(make_cq()), ENOMEM);
	assert_int_equal(ERRNO_OF(make_qp()), ENOMEM);
}

TEST_EACH_WAY(change_of_attributes_alone_leaves_the_state)
{
	static const enum ibv_qp_state unused[] = { IBV_QPS_RESET, IBV_QPS_ERR, IBV_QPS_SQD };
	struct ibv_qp *qp;

	ROCE(.dpm_flags = ROCE_DPM);
	qp = rig_connected(CAPS(4, 4));
	for (size_t i = 0; i < ARRAY_SIZE(unused); i++) {
		struct ibv_qp_attr attr = { .qp_state = unused[i] };

		assert_int_equal(fake.ops.modify_qp(qp, &attr, IBV_QP_MIN_RNR_TIMER), 0);
	}
	assert_int_equal(rig_send(qp, 1, 0), 0);
	assert_int_equal(bus_bursts, 1);
}

TEST_EACH_WAY(early_receives_wait_through_a_second_init)
{
	struct ibv_qp *qp;

	ROCE();
	qp = rig_new_qp(CAPS(4, 4));
	assert_int_equal(fake_move(qp, IBV_QPS_INIT) | rig_recv(qp, 1), 0);
	assert_int_equal(fake_move(qp, IBV_QPS_INIT), 0);
	assert_bus("");
}

TEST_EACH_WAY(failed_change_of_state_leaves_the_queues)
{
	struct ibv_qp *qp;

	ROCE();
	qp = rig_new_qp(CAPS(4, 4));
	fake.error = EINVAL;
	assert_int_equal(fake_move(qp, IBV_QPS_INIT), EINVAL);
	assert_int_equal(rig_recv(qp, 1), EINVAL);
	assert_int_equal(rig_hw(qp)->queries, 0);

	fake.error = 0;
	assert_int_equal(fake_connect(qp, PEER_GID), 0);
	finish_one_of_each(qp, 10, 1);
	fake.fail_in = 1;
	assert_int_equal(fake_move(qp, IBV_QPS_RESET), ENOMEM);
	finish_one_of_each(qp, 20, 2);
	assert_polls("10 11 20 21");
}

TEST(iwarp_reset_stops_only_a_qp_that_was_posted_to)
{
	struct ibv_qp *qp;

	IWARP();
	qp = rig_connected(CAPS(4, 4));
	assert_int_equal(fake_move(qp, IBV_QPS_RESET) | fake_move(qp, IBV_QPS_INIT), 0);
	assert_int_equal(rig_hw(qp)->errors, 0);

	assert_int_equal(rig_send(qp, 1, 0), 0);
	fake.fail_in = 1;
	assert_int_equal(fake_move(qp, IBV_QPS_RESET), ENOMEM);
	assert_int_equal(rig_hw(qp)->state, IBV_QPS_INIT);
	assert_int_equal(fake_move(qp, IBV_QPS_RESET) | fake_move(qp, IBV_QPS_INIT), 0);
	assert_int_equal(rig_hw(qp)->errors, 1);

	assert_int_equal(rig_recv(qp, 1) | fake_move(qp, IBV_QPS_RESET), 0);
	assert_int_equal(rig_hw(qp)->errors, 2);
}

TEST_EACH_WAY(iwarp_change_of_state_purges_nothing_of_a_live_qp)
{
	struct ibv_qp *qp;

	IWARP();
	qp = rig_new_qp(CAPS(4, 4));
	finish_one_of_each(qp, 10, 1);
	assert_int_equal(fake_move(qp, IBV_QPS_INIT), 0);
	assert_polls("10 11");
}

TEST_EACH_WAY(iwarp_qp_on_an_srq_never_takes_receives)
{
	struct ibv_qp *qp;

	IWARP();
	qp = rig_new_qp((struct ibv_qp_init_attr) { .srq = rig_new_srq(1, 1, false) });
	assert_int_equal(rig_recv(qp, 1), EINVAL);
	assert_int_equal(fake_move(qp, IBV_QPS_INIT) | rig_srq_recv(qp->srq, 2), 0);
	rig_finish_shared(qp, 2);
	assert_int_equal(fake_move(qp, IBV_QPS_RTS), 0);
	assert_int_equal(rig_recv(qp, 1), EINVAL);
	assert_polls("2");
}

TEST_EACH_WAY(iwarp_reset_on_other_kernels_empties_a_failed_qp)
{
	struct ibv_qp *qp;

	rig_open((struct fake_config) { .iwarp = true });
	qp = rig_connected(CAPS(1, 1));
	assert_int_equal(rig_recv(qp, 1), 0);
	assert_int_equal(fake_move(qp, IBV_QPS_ERR) | fake_move(qp, IBV_QPS_RESET), 0);
	assert_int_equal(rig_recv(qp, 2), 0);
	rig_finish_recv(qp, 2, RECV_FLUSHED);
	assert_polls("2:flushed");
}

/* Firmware would take the CQ to have overflowed, if it were not rung for them. */
static void expect_room_after(struct ibv_qp *qp, enum ibv_qp_state state)
{
	struct fake_object *cq = fake_object(rig.cq->handle);

	for (int i = 0; i < 129; i++)
		rig_finish_recv(qp, 0, 0);
	assert_int_equal(fake_move(qp, state), 0);
	assert_in_range(cq->written - (fake_record(rig.context, &cq->ring) >> 32), 0, 128);
}

TEST(reset_and_reopening_give_back_the_room_of_purged_entries)
{
	struct ibv_qp *qp;

	IWARP();
	qp = rig_connected(CAPS(1, 1));
	expect_room_after(qp, IBV_QPS_RESET);
	expect_room_after(qp, IBV_QPS_INIT);
}

TEST_EACH_WAY(purge_passes_over_shared_receives_that_were_never_posted)
{
	struct ibv_qp *plain, *shared;

	ROCE();
	plain = rig_connected(CAPS(1, 1));
	shared = rig_connected((struct ibv_qp_init_attr) { .srq = rig_new_srq(1, 1, false) });
	rig_finish_shared(plain, 1);
	rig_finish_shared(shared, 2);
	assert_int_equal(fake_move(plain, IBV_QPS_RESET) | fake_move(shared, IBV_QPS_RESET), 0);
	assert_int_equal(rig_srq_recv(shared->srq, 3), 0);
	assert_int_equal(rig_srq_recv(shared->srq, 4), ENOMEM);
}

TEST_EACH_WAY(only_as_many_strangers_are_excused_as_were_purged)
{
	struct ibv_qp *stays, *goes;

	ROCE();
	stays = rig_connected(CAPS(4, 4));
	goes = rig_connected(CAPS(4, 4));
	finish_one_of_each(stays, 10, 1);
	finish_one_of_each(goes, 20, 1);
	rig_destroy(goes);
	fake_write_cqe(rig.cq, &(struct fake_cqe) { 1, ~0ULL });
	assert_polls("10 11");
	assert_int_equal(rig_corrupt_cqes(), 1);
}
