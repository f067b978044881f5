// SPDX-License-Identifier: GPL-2.0
/* Completions, and the CQ's doorbell. The entries and statuses are those of cqe_kunit.c. */
#include "cq.h"
#include "rig.h"

#define SIGNALED	IBV_SEND_SIGNALED

static void complete_receive(struct ibv_qp *qp, uint8_t flags, uint8_t status)
{
	assert_int_equal(rig_recv(qp, 77), 0);
	fake_write_cqe(rig.cq, &(struct fake_cqe) {
		0x9900000000004321, rig_hw(qp)->handle, 0x0a0b0c0d, 0x11000, 0x1234, flags, status,
	});
	assert_string_equal(rig_poll(4), status ? "77:failed" : "77");
	assert_int_equal(rig.wc->qp_num, qp->qp_num);
}

TEST_EACH_WAY(receive_completions)
{
	struct ibv_qp *qp;

	ROCE();
	qp = rig_connected(CAPS(1, 1));
	complete_receive(qp, 0x02, 0);
	assert_int_equal(rig.wc->vendor_err, 0);
	assert_int_equal(rig.wc->opcode, IBV_WC_RECV);
	assert_int_equal(rig.wc->byte_len, 0x11000);
	assert_int_equal(rig.wc->wc_flags, 0);

	complete_receive(qp, 0x12, 0);
	assert_int_equal(rig.wc->opcode, IBV_WC_RECV);
	assert_int_equal(rig.wc->wc_flags, IBV_WC_WITH_IMM);
	assert_memory_equal(&rig.wc->imm_data, "\x0a\x0b\x0c\x0d", 4);

	complete_receive(qp, 0x32, 0);
	assert_int_equal(rig.wc->opcode, IBV_WC_RECV_RDMA_WITH_IMM);

	complete_receive(qp, 0x0a, 0);
	assert_int_equal(rig.wc->opcode, IBV_WC_RECV);
	assert_int_equal(rig.wc->wc_flags, IBV_WC_WITH_INV);
	assert_int_equal(rig.wc->invalidated_rkey, 0x0a0b0c0d);

	complete_receive(qp, 0x12, 2);
	assert_int_equal(rig.wc->wc_flags, 0);
	assert_int_equal(rig.wc->byte_len, 0);
}

TEST_EACH_WAY(statuses)
{
	static const enum ibv_wc_status send[] = {
		IBV_WC_SUCCESS, IBV_WC_BAD_RESP_ERR, IBV_WC_LOC_LEN_ERR,
		IBV_WC_LOC_QP_OP_ERR, IBV_WC_LOC_PROT_ERR, IBV_WC_MW_BIND_ERR,
		IBV_WC_REM_INV_REQ_ERR, IBV_WC_REM_ACCESS_ERR, IBV_WC_REM_OP_ERR,
		IBV_WC_RNR_RETRY_EXC_ERR, IBV_WC_RETRY_EXC_ERR, IBV_WC_WR_FLUSH_ERR,
		IBV_WC_REM_INV_RD_REQ_ERR,
	};
	static const enum ibv_wc_status recv[] = {
		IBV_WC_SUCCESS, IBV_WC_LOC_ACCESS_ERR, IBV_WC_LOC_LEN_ERR,
		IBV_WC_LOC_QP_OP_ERR, IBV_WC_LOC_PROT_ERR, IBV_WC_MW_BIND_ERR,
		IBV_WC_REM_INV_REQ_ERR, IBV_WC_WR_FLUSH_ERR,
	};
	struct ibv_qp *qp;

	ROCE();
	qp = rig_connected(CAPS(1, 1));
	for (int code = 0; code < 256; code++) {
		assert_int_equal(rig_send(qp, 1, SIGNALED) | rig_recv(qp, 2), 0);
		rig_finish_sends(qp, code + 1, code);
		rig_finish_recv(qp, code + 1, code);
		assert_int_equal(rig_poll_cq(rig.cq, 4, rig.wc), 2);
		assert_int_equal(rig.wc[0].status, code < 13 ? send[code] : IBV_WC_GENERAL_ERR);
		assert_int_equal(rig.wc[1].status, code < 8 ? recv[code] : IBV_WC_GENERAL_ERR);
		assert_int_equal(rig.wc[0].vendor_err, code ? 0x100 + code : 0);
		assert_int_equal(rig.wc[1].vendor_err, code ? 0x200 + code : 0);
		assert_int_equal(rig.wc[1].opcode, IBV_WC_RECV);
	}
}

TEST_EACH_WAY(one_entry_finishes_many_sends)
{
	struct ibv_qp *qp;

	ROCE();
	qp = rig_connected(CAPS(16));
	for (int i = 1; i <= 12; i++)
		assert_int_equal(rig_send(qp, i, i % 2 ? 0 : SIGNALED), 0);

	rig_finish_sends(qp, 1, 0);
	assert_polls("");
	rig_finish_sends(qp, 6, 0);
	assert_string_equal(rig_poll(2), "2 4");
	assert_string_equal(rig_poll(2), "6");

	/* Only the last of an error's span failed, but all of a flush's. */
	rig_finish_sends(qp, 9, 7);
	rig_finish_sends(qp, 12, SEND_FLUSHED);
	assert_string_equal(rig_poll(1), "8");
	assert_string_equal(rig_poll(3), "9:failed 10:flushed 11:flushed");
	assert_polls("12:flushed");
	assert_int_equal(rig_corrupt_cqes(), 0);
}

TEST_EACH_WAY(one_flush_finishes_many_receives)
{
	struct ibv_qp *qp;

	ROCE();
	qp = rig_connected(CAPS(1, 4));
	for (int i = 1; i <= 4; i++)
		assert_int_equal(rig_recv(qp, i), 0);
	rig_finish_recv(qp, 0, 0);
	rig_finish_recv(qp, 4, RECV_FLUSHED);
	assert_int_equal(rig_poll_cq(rig.cq, 0, NULL) | rig_poll_cq(rig.cq, -1, NULL), 0);
	assert_string_equal(rig_poll(3), "1 2:flushed 3:flushed");
	assert_polls("4:flushed");
}

TEST_EACH_WAY(runs_of_several_queues)
{
	struct ibv_qp *qps[2];

	ROCE();
	for (int i = 0; i < 2; i++) {
		qps[i] = rig_connected(CAPS(4, 4));
		for (int n = 1; n <= 3; n++)
			assert_int_equal(rig_send(qps[i], 100 * i + n, SIGNALED) |
					 rig_recv(qps[i], 100 * i + 10 + n), 0);
	}
	for (int n = 1; n <= 3; n++)
		rig_finish_recv(qps[0], 0, 0);
	rig_finish_recv(qps[1], 0, 0);
	rig_finish_sends(qps[1], 1, 0);
	rig_finish_sends(qps[1], 2, 0);
	rig_finish_sends(qps[0], 3, 0);
	assert_polls("11 12 13 111 101 102 1 2 3");
	assert_int_equal(rig.wc[3].qp_num, qps[1]->qp_num);
}

TEST_EACH_WAY(run_of_receives_ends_where_the_flags_change)
{
	static const uint8_t flags[] = { 0x02, 0x12, 0x12, 0x32, 0x0a, 0x02 };
	struct ibv_qp *qp;

	ROCE();
	qp = rig_connected(CAPS(1, 8));
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		assert_int_equal(rig_recv(qp, i), 0);
		fake_write_cqe(rig.cq, &(struct fake_cqe) {
			0, rig_hw(qp)->handle, i, 0, 0, flags[i],
		});
	}
	assert_polls("0 1 2 3 4 5");
	assert_int_equal(rig.wc[2].imm_data, htobe32(2));
	assert_int_equal(rig.wc[2].opcode, IBV_WC_RECV);
	assert_int_equal(rig.wc[3].opcode, IBV_WC_RECV_RDMA_WITH_IMM);
	assert_int_equal(rig.wc[4].wc_flags, IBV_WC_WITH_INV);
	assert_int_equal(rig.wc[5].wc_flags, 0);
}

TEST_EACH_WAY(srq_gets_room_back_from_two_cqs_and_no_more)
{
	struct ibv_qp *first, *second;
	struct ibv_srq *srq;

	ROCE();
	srq = rig_new_srq(4, 1, false);
	first = rig_connected((struct ibv_qp_init_attr) { .srq = srq, .recv_cq = rig_new_cq(8) });
	second = rig_connected((struct ibv_qp_init_attr) { .srq = srq });
	for (int round = 0; round < 2; round++) {
		for (int i = 1; i <= 5; i++) {
			assert_int_equal(rig_srq_recv(srq, i), i < 5 ? 0 : ENOMEM);
			rig_finish_shared(i == 1 ? first : second, i);
		}
		assert_int_equal(rig_poll_cq(first->recv_cq, 4, rig.wc), 1);
		assert_polls("2 3 4");
	}
	assert_int_equal(rig_corrupt_cqes(), 2);
}

/* One target fills both SRQs, so the entries differ only in the SRQ's number. */
TEST_EACH_WAY(run_of_xrc_entries_ends_with_its_srq)
{
	struct ibv_srq *srqs[2];

	ROCE();
	for (int i = 0; i < 2; i++) {
		srqs[i] = rig_new_srq(3, 1, true);
		for (int n = 0; n < 3; n++)
			assert_int_equal(rig_srq_recv(srqs[i], 1), 0);
	}
	for (int i = 0; i < 3; i++)
		fake_write_cqe(rig.cq, &(struct fake_cqe) {
			i, 9, 0, 0, srqs[i / 2]->handle, FAKE_CQE_XRC,
		});
	assert_polls("0 1 2");
	assert_int_equal(rig_srq_recv(srqs[1], 1), 0);
	assert_int_equal(rig_srq_recv(srqs[1], 1), ENOMEM);
}

TEST_EACH_WAY(xrc_completion_names_the_target)
{
	struct ibv_srq *srq;
	uint32_t number;

	ROCE();
	rig_new_srq(1, 1, true);
	srq = rig_new_srq(1, 1, true);
	assert_int_equal(fake.ops.get_srq_num(srq, &number), 0);
	for (int i = 0; i < 2; i++) {
		assert_int_equal(rig_srq_recv(srq, 5), 0);
		fake_write_cqe(rig.cq, &(struct fake_cqe) { 5, 0x123, 0, 8, number, FAKE_CQE_XRC });
		assert_polls("5");
		assert_int_equal(rig.wc->qp_num, 0x123);
		assert_int_equal(rig.wc->src_qp, number);
	}
}

/* Another thread may be polling, and without the lock. */
TEST_EACH_WAY(refused_qp_leaves_the_ring_alone)
{
	struct ibv_qp_init_attr init = { .qp_type = IBV_QPT_RC, .cap = { 1, 1, 1, 1 } };

	ROCE();
	fake_write_cqe(rig.cq, &(struct fake_cqe) { 1, ~0ULL });
	init.send_cq = rig.cq;
	init.recv_cq = rig.cq;
	fake.fail_in = 1;
	assert_null(fake.ops.create_qp(rig.pd, &init));
	assert_int_equal(rig_corrupt_cqes(), 0);
	assert_polls("");
	assert_int_equal(rig_corrupt_cqes(), 1);
}

TEST_EACH_WAY(corrupt_entries_are_counted_and_passed_over)
{
	struct ibv_qp *qp, *other;
	uint64_t handle;

	ROCE();
	qp = rig_connected(CAPS(4, 4));
	other = rig_connected((struct ibv_qp_init_attr) { .send_cq = rig_new_cq(1) });
	handle = rig_hw(qp)->handle;
	assert_int_equal(rig_send(qp, 1, SIGNALED) | rig_send(other, 2, SIGNALED), 0);

	const struct fake_cqe corrupt[] = {
		{ 1, 0 }, { 1, ~0ULL }, { 1, handle ^ 1ULL << 40 }, { 1, rig_hw(other)->handle },
		{ 0, handle }, { 2, handle }, { 2, handle, .status = SEND_FLUSHED },
		{ .flags = FAKE_CQE_RQ }, { .flags = FAKE_CQE_SRQ }, { .flags = FAKE_CQE_XRC },
		{ 0, handle, .flags = FAKE_CQE_RQ }, { 0, handle, .flags = FAKE_CQE_SRQ },
		{ 0, handle, .rq_index_or_srq = 1, .flags = FAKE_CQE_RQ, .status = RECV_FLUSHED },
		{ 0, handle, .rq_index_or_srq = 0xffff, .flags = FAKE_CQE_XRC },
	};

	for (size_t i = 0; i < ARRAY_SIZE(corrupt); i++) {
		fake_write_cqe(rig.cq, &corrupt[i]);
		assert_polls("");
		assert_int_equal(rig_corrupt_cqes(), i + 1);
	}
	/* The second of each is one too many. */
	assert_int_equal(rig_recv(qp, 3), 0);
	rig_finish_sends(qp, 1, 0);
	rig_finish_sends(qp, 2, 0);
	rig_finish_recv(qp, 0, 0);
	rig_finish_recv(qp, 0, 0);
	assert_polls("1 3");
	assert_int_equal(rig_corrupt_cqes(), ARRAY_SIZE(corrupt) + 2);
}

TEST_EACH_WAY(random_entries_complete_each_request_once)
{
	uint64_t posted[2] = {}, done[2] = {};
	unsigned int seed = 2;
	struct ibv_qp *qp;

	ROCE();
	qp = rig_connected(CAPS(8, 8));
	for (int round = 0; round < 20000; round++) {
		int r = rand_r(&seed), count;

		posted[0] += r & 1 && !rig_send(qp, posted[0], SIGNALED);
		posted[1] += r & 2 && !rig_recv(qp, posted[1]);
		for (int i = 0; i < 3; i++) {
			r = rand_r(&seed);
			fake_write_cqe(rig.cq, &(struct fake_cqe) {
				.handle = rig_hw(qp)->handle ^ (r & 7 ? 0 : 1ULL << (r >> 3) % 64),
				.index_or_tag = done[0] + (r >> 9) % 12 - 2,
				.rq_index_or_srq = done[1] + (r >> 13) % 12 - 2,
				.flags = r & 1 << 17 ? r >> 18 & 0xfe : r >> 18 & 2,
				.status = r & 1 << 26 ? r >> 27 : 0,
			});
		}
		while ((count = rig_poll_cq(rig.cq, 1 + round % 5, rig.wc))) {
			for (int i = 0; i < count; i++) {
				bool receive = rig.wc[i].opcode & IBV_WC_RECV;

				assert_int_equal(rig.wc[i].wr_id, done[receive]++);
				assert_true(done[receive] <= posted[receive]);
			}
		}
	}
	assert_true(done[0] > 5000 && done[1] > 5000 && rig_corrupt_cqes() > 5000);
}

/* Firmware takes entries while it has room by the count last rung. */
static void fill_from_every_position(int asked)
{
	struct ibv_cq *cq = rig_new_cq(asked);
	struct fake_object *hw = fake_object(cq->handle);
	struct ibv_qp *qp = rig_connected((struct ibv_qp_init_attr) { .recv_cq = cq });
	uint32_t entries = hw->ring.bytes / 32, doorbells = 0;

	assert_true(cq->cqe >= asked);
	for (uint32_t polled = 1; polled <= 3 * entries; polled++) {
		assert_int_equal(rig_recv(qp, polled), 0);
		rig_finish_recv(qp, 0, 0);
		bus_take();
		assert_int_equal(rig_poll_cq(cq, 1 + polled % 2, rig.wc), 1);
		assert_int_equal(rig.wc->wr_id, polled);

		doorbells += !!*bus_take();
		assert_in_range(polled - (fake_record(rig.context, &hw->ring) >> 32), 0,
				entries - 1 - cq->cqe);
	}
	assert_in_range(doorbells, 3, 3 * entries / 32 + 3);
}

TEST_EACH_WAY(cq_is_rung_seldom_and_always_has_its_size_free)
{
	ROCE();
	fill_from_every_position(1);
	fill_from_every_position(96);
	fill_from_every_position(97);
	fill_from_every_position(1000);
}

TEST_EACH_WAY(cq_sizes)
{
	ROCE();
	assert_int_equal(rig_new_cq(16)->cqe, 127);
	assert_int_equal(rig_new_cq(FAKE_MAX_CQE)->cqe, FAKE_MAX_CQE);
	assert_null(fake.ops.create_cq(rig.context, FAKE_MAX_CQE + 1, NULL, 0));
	assert_int_equal(errno, EINVAL);
	assert_null(fake.ops.create_cq(rig.context, 0, NULL, 0));
	assert_null(fake.ops.create_cq(rig.context, -1, NULL, 0));
}

static void consume(struct ibv_qp *qp, int count)
{
	while (count--) {
		assert_int_equal(rig_recv(qp, 1), 0);
		rig_finish_recv(qp, 0, 0);
		bus_take();
		assert_polls("1");
	}
}

TEST_EACH_WAY(polls_do_not_arm_a_cq_that_has_fired)
{
	struct fake_ring *ring;
	struct ibv_qp *qp;

	ROCE();
	qp = rig_connected(CAPS(1, 1));
	ring = &fake_object(rig.cq->handle)->ring;
	consume(qp, 3);
	assert_bus("");
	assert_int_equal(ibv_req_notify_cq(rig.cq, 1), 0);
	assert_bus("260=0000000303080002 |");
	assert_int_equal(ibv_req_notify_cq(rig.cq, 0), 0);
	assert_bus("260=0000000303100002 |");

	/* The record stays armed until the event, in case the arming was dropped. */
	consume(qp, 129);
	assert_bus("260=0000008403000002 |");
	assert_int_equal(fake_record(rig.context, ring), 0x0000008403100002);
	fake.ops.cq_event(rig.cq);
	consume(qp, 124);
	assert_bus("260=0000010003000002 |");
	assert_int_equal(fake_record(rig.context, ring), 0x0000010003000002);
}

TEST_EACH_WAY(polls_repeat_an_arming_that_may_not_have_fired)
{
	struct ibv_qp *qp;

	ROCE();
	qp = rig_connected(CAPS(1, 1));
	assert_int_equal(ibv_req_notify_cq(rig.cq, 1), 0);
	consume(qp, 129);
	assert_bus("260=0000008103080002 |");
	fake.ops.cq_event(rig.cq);

	assert_int_equal(rig_recv(qp, 1), 0);
	rig_finish_recv(qp, 0, 0);
	assert_int_equal(ibv_req_notify_cq(rig.cq, 0), 0);
	assert_polls("1");
	consume(qp, 126);
	assert_bus("260=0000010003100002 |");
}

static void expect_wc(struct ibv_wc want)
{
	assert_int_equal(rig_poll_cq(rig.cq, 1, memset(rig.wc, 0xee, sizeof(*rig.wc))), 1);
	if (!want.wc_flags)
		rig.wc->imm_data = 0;
	assert_memory_equal(rig.wc, &want, offsetof(struct ibv_wc, dlid_path_bits) + 1);
}

/* Each kind follows one that has set the members which it must clear. */
TEST_EACH_WAY(completion_has_nothing_of_the_one_before)
{
	struct ibv_srq *srq;
	struct ibv_qp *qp;

	ROCE();
	srq = rig_new_srq(1, 1, true);
	qp = rig_connected(CAPS(1, 1));
	for (int i = 0; i < 4; i++) {
		struct ibv_wc first = {
			5, .opcode = IBV_WC_RECV, .qp_num = 9, .src_qp = srq->handle,
		};

		if (i % 2) {
			first.status = IBV_WC_LOC_LEN_ERR;
			first.vendor_err = 0x202;
		} else {
			first.byte_len = 8;
			first.imm_data = htobe32(7);
			first.wc_flags = IBV_WC_WITH_IMM;
		}
		assert_int_equal(rig_srq_recv(srq, 5), 0);
		fake_write_cqe(rig.cq, &(struct fake_cqe) {
			5, 9, 7, 8, srq->handle, 0x16, i % 2 * 2,
		});
		expect_wc(first);

		if (i < 2) {
			assert_int_equal(rig_send(qp, 1, SIGNALED), 0);
			rig_finish_sends(qp, i + 1, 0);
		} else {
			assert_int_equal(rig_recv(qp, 1), 0);
			rig_finish_recv(qp, 0, 0);
		}
		expect_wc((struct ibv_wc) {
			1, .opcode = i < 2 ? IBV_WC_SEND : IBV_WC_RECV,
			.byte_len = i < 2 ? 0x100 : 9, .qp_num = qp->qp_num,
		});
	}
	assert_int_equal(rig_corrupt_cqes(), 0);
}

TEST_EACH_WAY(poll_for_one_takes_one_and_for_two_takes_two)
{
	struct ibv_qp *qp;

	ROCE();
	qp = rig_connected(CAPS(4, 4));
	for (int i = 1; i <= 4; i++) {
		assert_int_equal(rig_send(qp, i, SIGNALED), 0);
		rig_finish_sends(qp, i, 0);
	}
	assert_string_equal(rig_poll(1), "1");
	assert_string_equal(rig_poll(2), "2 3");
	assert_string_equal(rig_poll(2), "4");
}

TEST_EACH_WAY(sends_ring_the_cq_as_receives_do)
{
	struct ibv_qp *qp;

	ROCE();
	qp = rig_connected(CAPS(1, 1));
	for (int i = 1; i <= 300; i++) {
		assert_int_equal(rig_send(qp, 1, SIGNALED), 0);
		rig_finish_sends(qp, i, 0);
		bus_take();
		assert_polls("1");
		assert_int_equal(!!*bus_take(), i == 129 || i == 256);
	}
}

static void allow_1023(struct qedr_alloc_ucontext_resp *reply)
{
	reply->max_cqes = 1023;
}

static void allow_1022(struct qedr_alloc_ucontext_resp *reply)
{
	reply->max_cqes = 1022;
}

static void expect_cq(int asked, int granted, int to_kernel, size_t entries)
{
	rig.cq = rig_new_cq(asked);
	assert_int_equal(rig.cq->cqe, granted);
	assert_int_equal(fake.cq_init.cqe, to_kernel);
	assert_int_equal(fake_object(rig.cq->handle)->ring.bytes, entries * 32);
}

TEST_EACH_WAY(cq_has_a_spare_page_unless_it_is_among_the_deepest)
{
	struct ibv_qp *qp;

	ROCE(.amend = allow_1023);
	expect_cq(127, 127, 255, 256);
	expect_cq(128, 255, 383, 384);
	expect_cq(895, 895, 1023, 1024);
	expect_cq(896, 1023, 1023, 1024);
	qp = rig_connected(CAPS(1, 1));
	for (int i = 0; i < 3; i++) {
		consume(qp, 1);
		assert_non_null(strstr(bus_take(), "260="));
	}

	rig_close(NULL);
	ROCE(.amend = allow_1022);
	expect_cq(895, 895, 895, 896);
	expect_cq(1022, 1022, 1022, 1024);
}

TEST(kernel_gets_the_cqs_channel_and_vector)
{
	struct ibv_comp_channel channel;
	struct ibv_cq *cq;

	ROCE();
	cq = fake.ops.create_cq(rig.context, 1, &channel, 3);
	assert_ptr_equal(fake.cq_init.channel, &channel);
	assert_int_equal(fake.cq_init.comp_vector, 3);
	assert_int_equal(fake.ops.destroy_cq(cq), 0);
	assert_string_equal(fake.log, "");
}

TEST(destroy_warns_of_corrupt_entries)
{
	ROCE();
	fake_write_cqe(rig.cq, &(struct fake_cqe) { 1, ~0ULL });
	assert_polls("");
	rig_destroy(rig.cq);
	assert_logged("CQ 2 dropped 1 corrupt entries\n");
	assert_int_equal(fake.log_level, VERBS_LOG_WARN);
}

TEST_EACH_WAY(arming_for_any_entry_outlasts_one_for_solicited)
{
	struct ibv_qp *qp;

	ROCE();
	qp = rig_connected(CAPS(1, 1));
	assert_int_equal(ibv_req_notify_cq(rig.cq, 0) | ibv_req_notify_cq(rig.cq, 1), 0);
	assert_int_equal(fake_record(rig.context, &fake_object(rig.cq->handle)->ring),
			 0x0000000003100002);
	fake.ops.cq_event(rig.cq);
	consume(qp, 129);
	assert_bus("260=0000008103000002 |");
}

/* A handle has 16 bits for a queue's place in its CQ. */
TEST(cq_takes_65536_queues_of_a_kind_and_reuses_their_places)
{
	static struct qedr_member members[65537];
	struct qedr_cq *cq;

	ROCE();
	cq = to_qedr_cq(rig.cq);
	for (uint32_t i = 0; i < 65536; i++) {
		assert_int_equal(qedr_cq_join(cq, QEDR_SENDERS, &members[i]), 0);
		assert_int_equal(members[i].index, i);
	}
	assert_int_equal(qedr_cq_join(cq, QEDR_SENDERS, &members[65536]), ENOMEM);
	qedr_cq_leave(cq, QEDR_SENDERS, &members[7]);
	assert_int_equal(qedr_cq_join(cq, QEDR_SENDERS, &members[65536]), 0);
	assert_int_equal(members[65536].index, 7);
}

/* Firmware that overflows a CQ has written every entry, and a purge must still end. */
TEST(purge_of_a_full_ring_counts_each_entry_once)
{
	struct ibv_qp *qp;

	ROCE();
	qp = rig_connected(CAPS(1, 1));
	for (int i = 0; i < 256; i++)
		rig_finish_recv(qp, 0, 0);
	assert_int_equal(fake_move(qp, IBV_QPS_RESET), 0);
	assert_int_equal(fake_record(rig.context, &fake_object(rig.cq->handle)->ring) >> 32, 256);
	assert_int_equal(fake_connect(qp, PEER_GID), 0);
	consume(qp, 1);
}
