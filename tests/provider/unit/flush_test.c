// SPDX-License-Identifier: GPL-2.0
/* Flushing in software. The clock moves only when a test says so. */
#include "locks.h"
#include "qedr.h"
#include "rig.h"

static struct ibv_qp *busy_qp(void)
{
	struct ibv_qp *qp = rig_connected(CAPS(4, 4));

	assert_int_equal(rig_send(qp, 1, 0) | rig_recv(qp, 2), 0);
	return qp;
}

/* Polls as a program would, and returns how long the first completion took, or @limit. */
static unsigned int poll_every(unsigned int ms, unsigned int limit)
{
	unsigned int waited = 0;

	for (; waited < limit && !rig_poll_cq(rig.cq, 4, rig.wc); waited += ms)
		rig.now_ms += ms;
	return waited;
}

static void raise_event(enum ibv_event_type type, struct ibv_qp *qp)
{
	fake.ops.async_event(rig.context, &(struct ibv_async_event) { { .qp = qp }, type });
}

TEST_EACH_WAY(queues_that_firmware_never_had_flush_at_once)
{
	struct ibv_qp *qp;

	ROCE();
	qp = rig_new_qp(CAPS(2, 4));
	assert_int_equal(fake_move(qp, IBV_QPS_INIT), 0);
	for (int i = 1; i <= 3; i++)
		assert_int_equal(rig_recv(qp, i), 0);
	assert_int_equal(fake_move(qp, IBV_QPS_ERR), 0);
	assert_string_equal(rig_poll(2), "1:flushed 2:flushed");
	assert_polls("3:flushed");
	assert_int_equal(rig.wc->opcode, IBV_WC_RECV);
	assert_int_equal(rig.wc->vendor_err, 0x300);
	assert_int_equal(rig.wc->qp_num, qp->qp_num);
	assert_polls("");

	assert_int_equal(rig_send(qp, 4, 0) | rig_send(qp, 5, 0), 0);
	assert_int_equal(rig_send(qp, 6, 0), ENOMEM);
	assert_polls("4:flushed 5:flushed");
	assert_int_equal(rig_recv(qp, 7), 0);
	assert_polls("7:flushed");
	assert_bus("");
}

TEST_EACH_WAY(error_at_rtr_leaves_only_the_rq_to_firmware)
{
	struct ibv_qp *qp;

	ROCE();
	qp = rig_new_qp(CAPS(4, 4));
	assert_int_equal(fake_move(qp, IBV_QPS_INIT) | fake_move(qp, IBV_QPS_RTR) |
			 fake_move(qp, IBV_QPS_ERR), 0);
	bus_take();
	assert_int_equal(rig_recv(qp, 1) | rig_send(qp, 2, 0), 0);
	assert_bus("| 2c8=00010004 |");
	assert_polls("2:flushed");
	rig_finish_recv(qp, 1, RECV_FLUSHED);
	assert_polls("1:flushed");
	assert_int_equal(rig.wc->vendor_err, 0x207);
	assert_int_equal(poll_every(100, 9000), 9000);
}

TEST_EACH_WAY(silent_firmware_is_relieved_after_five_seconds)
{
	struct ibv_qp *qp;

	ROCE();
	qp = busy_qp();
	assert_int_equal(poll_every(10, 20000), 20000);
	assert_int_equal(fake_move(qp, IBV_QPS_ERR), 0);
	rig.now_ms += 4999;
	assert_polls("");
	rig.now_ms++;
	assert_polls("1:flushed 2:flushed");

	/* A late entry must not pass a new receive off as filled. */
	bus_take();
	assert_int_equal(rig_recv(qp, 3), 0);
	assert_bus("");
	rig_finish_recv(qp, 0, 0);
	assert_polls("");
	assert_polls("3:flushed");
}

TEST_EACH_WAY(late_post_gets_its_own_five_seconds)
{
	struct ibv_qp *qp;

	ROCE();
	qp = rig_connected(CAPS(4, 4));
	assert_int_equal(fake_move(qp, IBV_QPS_ERR), 0);
	assert_int_equal(poll_every(100, 9000), 9000);
	assert_int_equal(rig_send(qp, 1, 0), 0);
	assert_bus("| 210=00010005 |");
	assert_int_equal(poll_every(100, 9000), 5000);
}

TEST_EACH_WAY(late_post_gets_them_though_nobody_has_polled)
{
	struct ibv_qp *qp;

	ROCE();
	qp = rig_connected(CAPS(4, 4));
	assert_int_equal(fake_move(qp, IBV_QPS_ERR), 0);
	rig.now_ms += 9000;
	assert_int_equal(rig_send(qp, 1, 0), 0);
	assert_int_equal(poll_every(100, 9000), 5000);
}

TEST_EACH_WAY(refused_posts_do_not_put_the_flush_off)
{
	struct ibv_qp *qp;

	ROCE();
	qp = rig_connected(CAPS(1, 1));
	assert_int_equal(rig_send(qp, 1, 0), 0);
	assert_int_equal(fake_move(qp, IBV_QPS_ERR), 0);
	rig.now_ms += 5000;
	assert_int_equal(rig_send(qp, 2, 0), ENOMEM);
	assert_polls("1:flushed");
}

TEST_EACH_WAY(iwarp_waits_for_a_slow_close)
{
	IWARP();
	assert_int_equal(fake_move(busy_qp(), IBV_QPS_ERR), 0);
	assert_int_equal(poll_every(1000, 200000), 150000);
}

TEST_EACH_WAY(reset_and_destroy_cancel_the_flush)
{
	struct ibv_qp *reset, *destroyed;

	ROCE();
	reset = busy_qp();
	destroyed = busy_qp();
	assert_int_equal(fake_move(reset, IBV_QPS_ERR) | fake_move(destroyed, IBV_QPS_ERR), 0);
	rig_destroy(destroyed);
	assert_int_equal(fake_move(reset, IBV_QPS_RESET) | fake_connect(reset, PEER_GID), 0);
	assert_int_equal(rig_recv(reset, 3), 0);
	assert_int_equal(poll_every(100, 9000), 9000);

	assert_int_equal(fake_move(reset, IBV_QPS_ERR), 0);
	assert_int_equal(poll_every(100, 9000), 5000);
}

TEST_EACH_WAY(unused_iwarp_qp_is_live_after_a_reset_on_other_kernels)
{
	struct ibv_qp *qp;

	rig_open((struct fake_config) { .iwarp = true });
	qp = rig_connected(CAPS(4, 4));
	assert_int_equal(fake_move(qp, IBV_QPS_ERR) | fake_move(qp, IBV_QPS_RESET) |
			 fake_move(qp, IBV_QPS_INIT) | rig_recv(qp, 1), 0);
	assert_int_equal(poll_every(1000, 90000), 90000);
}

TEST_EACH_WAY(query_and_not_an_event_tells_of_an_error)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;
	struct ibv_qp *qp;

	ROCE();
	qp = busy_qp();
	raise_event(IBV_EVENT_QP_FATAL, qp);
	assert_int_equal(poll_every(100, 9000), 9000);
	rig_hw(qp)->state = IBV_QPS_ERR;
	assert_int_equal(fake.ops.query_qp(qp, &attr, IBV_QP_STATE, &init), 0);
	assert_int_equal(poll_every(100, 9000), 5000);
}

TEST_EACH_WAY(failed_modify_that_stops_the_qp_flushes_it)
{
	struct ibv_qp *qp;

	ROCE();
	qp = rig_new_qp(CAPS(4, 4));
	assert_int_equal(fake_move(qp, IBV_QPS_INIT) | rig_recv(qp, 1), 0);
	fake.fail_in = 1;
	assert_int_equal(fake_move(qp, IBV_QPS_RTR), ENOMEM);
	assert_polls("");

	fake.fail_in = 1;
	rig_hw(qp)->state = IBV_QPS_ERR;
	assert_int_equal(fake_move(qp, IBV_QPS_RTR), ENOMEM);
	assert_polls("1:flushed");
}

TEST_EACH_WAY(lost_device_flushes_after_what_firmware_wrote)
{
	struct ibv_qp *qp;

	IWARP();
	qp = busy_qp();
	raise_event(IBV_EVENT_DEVICE_FATAL, NULL);
	assert_polls("");
	rig.now_ms += 5000;
	rig_finish_recv(qp, 0, 0);
	assert_string_equal(rig_poll(1), "2");
	assert_polls("1:flushed");
}

TEST_EACH_WAY(disassociation_is_noticed_by_polling_alone)
{
	ROCE();
	busy_qp();
	assert_int_equal(poll_every(1, 10000), 10000);
	assert_in_range(fake.port_queries, 5, 10);

	fake.error = EIO;
	errno = 0;
	assert_in_range(poll_every(1, 20000), 5000, 7000);
	assert_int_equal(rig.wc[1].status, IBV_WC_WR_FLUSH_ERR);
	assert_int_equal(errno, 0);
}

TEST_EACH_WAY(dead_device_is_told_from_a_lost_link)
{
	ROCE();
	busy_qp();
	fake.port_down = true;
	assert_int_equal(poll_every(1, 20000), 20000);
	fake.pd_error = EIO;
	assert_in_range(poll_every(1, 20000), 5000, 7000);
}

TEST_EACH_WAY(busy_cq_makes_no_system_call)
{
	struct ibv_qp *qp;

	ROCE();
	qp = rig_connected(CAPS(1, 1));
	for (int i = 0; i < 100; i++) {
		assert_int_equal(rig_recv(qp, 1), 0);
		rig_finish_recv(qp, 0, 0);
		assert_polls("1");
		assert_int_equal(poll_every(1, 500), 500);
	}
	assert_int_equal(fake.port_queries, 0);
}

/* Polls until the CQ has looked at the clock, @ms from now. Gives the polls before that. */
static unsigned int check_after(unsigned int ms)
{
	rig.now_ms += ms;
	return locks_free_polls();
}

TEST_EACH_WAY(empty_polls_check_about_every_250_ms)
{
	ROCE();
	assert_int_equal(check_after(1000), 1024);
	assert_int_equal(check_after(500), 256);
	assert_int_equal(check_after(100000), 128);
	assert_int_equal(check_after(0), 1);
	assert_int_equal(check_after(0), 250);
	assert_int_equal(check_after(0), 1024);
}

TEST_EACH_WAY(polls_are_cheap_again_once_a_flush_is_over)
{
	ROCE();
	assert_int_equal(fake_move(busy_qp(), IBV_QPS_ERR), 0);
	assert_int_equal(check_after(0), 0);
	assert_int_equal(check_after(0), 0);
	rig.now_ms += 5000;
	assert_int_equal(ibv_poll_cq(rig.cq, 4, rig.wc), 2);
	assert_true(check_after(0) > 0);
}

static void expect_probe_in_a_second(void)
{
	unsigned int before = fake.port_queries;

	check_after(999);
	assert_int_equal(fake.port_queries, before);
	check_after(1);
	assert_int_equal(fake.port_queries, before + 1);
}

TEST(idle_cq_asks_after_the_device_each_second_until_it_is_lost)
{
	struct ibv_qp *qp;

	ROCE();
	rig.now_ms += 5000;
	rig.cq = rig_new_cq(1);
	qp = rig_connected(CAPS(1, 1));
	expect_probe_in_a_second();
	expect_probe_in_a_second();

	/* A whole lap ends where it began, and still counts as work. */
	for (int i = 0; i < 256; i++) {
		assert_int_equal(rig_recv(qp, 1), 0);
		rig_finish_recv(qp, 0, 0);
		assert_polls("1");
	}
	check_after(500);
	expect_probe_in_a_second();

	rig_lose_device();
	check_after(1000);
	assert_int_equal(fake.port_queries, 3);
}

TEST(only_eio_means_a_lost_device)
{
	int live;

	ROCE();
	busy_qp();
	fake.pd_error = EIO;
	assert_int_equal(poll_every(10, 30000), 30000);

	fake.port_down = true;
	fake.error = ENOMEM;
	assert_int_equal(poll_every(10, 30000), 30000);

	fake.error = 0;
	fake.pd_error = ENOMEM;
	assert_int_equal(poll_every(10, 30000), 30000);

	/* The kernel keeps this PD, and ASan sees that the provider does not. */
	fake.pd_error = 0;
	fake.destroy_error = EIO;
	live = fake.live_objects;
	check_after(1000);
	assert_int_equal(fake.live_objects, live + 1);
	fake.destroy_error = 0;
	assert_int_equal(fake_destroy(live), 0);
	assert_int_equal(poll_every(10, 30000), 30000);
}

TEST_EACH_WAY(failed_modify_finds_out_a_lost_device)
{
	struct ibv_qp *qp;

	ROCE();
	qp = busy_qp();
	fake.error = ENOMEM;
	assert_int_equal(fake_move(qp, IBV_QPS_SQD), ENOMEM);
	assert_int_equal(fake.port_queries, 0);

	fake.error = EIO;
	fake.fail_in = 3;
	assert_int_equal(fake_move(qp, IBV_QPS_SQD), EIO);
	assert_int_equal(fake.port_queries, 1);
	assert_int_equal(check_after(0), 1024);

	fake.fail_in = 1;
	fake.fail_with = ETIMEDOUT;
	assert_int_equal(fake_move(qp, IBV_QPS_SQD), ETIMEDOUT);
	assert_int_equal(errno, ETIMEDOUT);
	assert_int_equal(poll_every(100, 9000), 5000);
}

TEST_EACH_WAY(hearing_of_an_error_again_does_not_put_the_flush_off)
{
	struct ibv_qp *qp;

	ROCE();
	qp = busy_qp();
	assert_int_equal(fake_move(qp, IBV_QPS_ERR), 0);
	rig.now_ms += 4000;
	assert_int_equal(fake_move(qp, IBV_QPS_ERR), 0);
	fake.fail_in = 1;
	assert_int_equal(fake_move(qp, IBV_QPS_RTS), ENOMEM);
	assert_int_equal(rig_hw(qp)->queries, 0);
	assert_int_equal(poll_every(100, 9000), 1000);
}

TEST_EACH_WAY(query_tells_of_an_error_only_if_it_has_the_state)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;
	struct ibv_qp *qp;

	ROCE();
	qp = busy_qp();
	assert_int_equal(fake.ops.query_qp(qp, &attr, IBV_QP_STATE, &init), 0);
	rig_hw(qp)->state = IBV_QPS_ERR;
	assert_int_equal(fake.ops.query_qp(qp, &attr, IBV_QP_CAP, &init), 0);
	fake.fail_in = 1;
	assert_int_equal(fake.ops.query_qp(qp, &attr, IBV_QP_STATE, &init), ENOMEM);
	assert_int_equal(poll_every(100, 9000), 9000);
}

TEST_EACH_WAY(lost_device_flushes_every_queue_of_every_cq)
{
	struct ibv_cq *cqs[2];

	ROCE();
	for (int i = 0; i < 2; i++) {
		cqs[i] = rig_new_cq(1);
		rig.cq = cqs[i];
		for (int n = 0; n < 4; n++)
			busy_qp();
	}
	rig_lose_device();
	for (int i = 0; i < 2; i++) {
		rig.cq = cqs[i];
		assert_polls("");
		rig.now_ms += 4999;
		assert_polls("");
		rig.now_ms++;
		assert_string_equal(rig_poll(3), "1:flushed 1:flushed 1:flushed");
		assert_polls("1:flushed 2:flushed 2:flushed 2:flushed 2:flushed");
	}
}

TEST_EACH_WAY(change_of_state_does_not_revive_a_queue_of_a_lost_device)
{
	struct ibv_qp *qp;

	ROCE();
	qp = busy_qp();
	rig_lose_device();
	assert_polls("");
	assert_int_equal(fake_move(qp, IBV_QPS_RTS), 0);
	rig.now_ms += 5000;
	assert_polls("1:flushed 2:flushed");
}

TEST_EACH_WAY(software_flush_reports_each_request_as_it_was_posted)
{
	struct ibv_qp *qp;

	ROCE();
	qp = rig_new_qp(CAPS(4, 4));
	assert_int_equal(fake_move(qp, IBV_QPS_ERR), 0);
	assert_int_equal(rig_post(qp, (struct ibv_send_wr) {
		1, NULL, rig.sges, 1, IBV_WR_RDMA_READ }), 0);
	assert_polls("1:flushed");
	assert_int_equal(rig.wc->opcode, IBV_WC_RDMA_READ);
	assert_int_equal(rig.wc->qp_num, qp->qp_num);
	assert_int_equal(rig.wc->byte_len, 0);
}

/* A poster that read the queue as live does not put it on the CQ's list. */
TEST(drained_queue_is_looked_at_every_250_ms)
{
	struct ibv_qp *qp;

	ROCE();
	qp = rig_new_qp(CAPS(4, 4));
	assert_int_equal(fake_move(qp, IBV_QPS_ERR), 0);
	assert_polls("");
	to_qedr_qp(qp)->sq.wq.live_depth = 4;
	for (int round = 0; round < 2; round++) {
		assert_int_equal(rig_send(qp, 1, 0), 0);
		check_after(249);
		rig.now_ms++;
		for (int polls = 0; !ibv_poll_cq(rig.cq, 1, rig.wc); polls++)
			assert_in_range(polls, 0, 1024);
		assert_int_equal(rig.wc->status, IBV_WC_WR_FLUSH_ERR);
	}
}

TEST(post_that_missed_the_failure_gets_five_seconds_from_when_it_is_seen)
{
	struct ibv_qp *qp;

	ROCE();
	qp = rig_connected(CAPS(4, 4));
	assert_int_equal(fake_move(qp, IBV_QPS_ERR), 0);
	rig.now_ms += 9000;
	to_qedr_qp(qp)->sq.wq.live_depth = 4;
	assert_int_equal(rig_send(qp, 1, 0), 0);
	assert_int_equal(poll_every(100, 9000), 5000);
}
