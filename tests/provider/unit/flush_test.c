// SPDX-License-Identifier: GPL-2.0
/* Flushing in software. The clock moves only when a test says so. */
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
