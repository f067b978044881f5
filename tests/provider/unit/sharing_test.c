// SPDX-License-Identifier: GPL-2.0
/*
 * A queue's poster and its poller may be on two CPUs, where each look at the other's
 * count can miss the cache. So the usual work takes one look, however much there is.
 */
#include "cpu.h"
#include "qedr.h"
#include "rig.h"

#define RUN	16

/* One look is for the first entry, which a poll takes by itself, and one for the rest. */
static void expect_run(const void *posted, struct fake_cqe entry)
{
	for (int i = 0; i < RUN; i++) {
		entry.index_or_tag++;
		fake_write_cqe(rig.cq, &entry);
	}
	cpu_watch(posted);
	assert_int_equal(rig_poll_cq(rig.cq, RUN, rig.wc), RUN);
	assert_int_equal(cpu_watched_loads, 2);
}

TEST(run_of_completions_shares_a_look_at_the_posters_count)
{
	struct ibv_qp *qp, *shared;
	struct ibv_srq *xrc;

	ROCE();
	qp = rig_connected(CAPS(RUN, 2 * RUN));
	shared = rig_connected((struct ibv_qp_init_attr) {
		.send_cq = rig_new_cq(1), .srq = rig_new_srq(RUN, 1, false),
	});
	xrc = rig_new_srq(RUN, 1, true);
	for (int i = 0; i < RUN; i++) {
		assert_int_equal(rig_send(qp, 1, IBV_SEND_SIGNALED), 0);
		assert_int_equal(rig_recv(qp, 1) | rig_recv(qp, 1), 0);
		assert_int_equal(rig_srq_recv(shared->srq, 1) | rig_srq_recv(xrc, 1), 0);
	}
	expect_run(&to_qedr_qp(qp)->sq.wq.posted, (struct fake_cqe) { 0, rig_hw(qp)->handle });
	for (uint8_t flags = FAKE_CQE_RQ; flags < 0x20; flags += 0x10)
		expect_run(&to_qedr_qp(qp)->rq.posted,
			   (struct fake_cqe) { 0, rig_hw(qp)->handle, .flags = flags });
	expect_run(&to_qedr_srq(shared->srq)->posted,
		   (struct fake_cqe) { 0, rig_hw(shared)->handle, .flags = FAKE_CQE_SRQ });
	expect_run(&to_qedr_srq(xrc)->posted,
		   (struct fake_cqe) { 0, 9, 0, 0, xrc->handle, FAKE_CQE_XRC });

	/* An SRQ with one CQ needs no atomic addition. */
	assert_int_equal(to_qedr_srq(shared->srq)->done_others | to_qedr_srq(xrc)->done_others, 0);
}

/* The last chain ends where the queue is full, and where its ring and its slots end. */
TEST_EACH_WAY(chain_of_receives_takes_one_look_at_the_pollers_count)
{
	struct ibv_recv_wr wrs[RUN], *bad;
	struct ibv_qp *qp;

	ROCE();
	qp = rig_connected(CAPS(1, 256));
	for (int i = 0; i < RUN; i++)
		wrs[i] = (struct ibv_recv_wr) { i, i + 1 < RUN ? &wrs[i + 1] : NULL, rig.sges, 1 };
	cpu_watch(&to_qedr_qp(qp)->rq.done);
	for (int chains = 1; chains <= 256 / RUN; chains++) {
		assert_int_equal(ibv_post_recv(qp, wrs, &bad), 0);
		assert_int_equal(cpu_watched_loads, chains);
	}
}

TEST_EACH_WAY(lone_post_takes_one_look_at_the_pollers_count)
{
	struct ibv_send_wr wr = { 1, NULL, &(struct ibv_sge) { (uintptr_t)rig.data, 32 }, 1 };
	struct ibv_qp *qp;

	ROCE();
	qp = rig_connected(CAPS(128, 1, 1, 1, 32));
	cpu_watch(&to_qedr_qp(qp)->rq.done);
	assert_int_equal(rig_recv(qp, 1), 0);
	assert_int_equal(cpu_watched_loads, 1);

	for (wr.opcode = IBV_WR_RDMA_WRITE; wr.opcode <= IBV_WR_SEND_WITH_IMM; wr.opcode++) {
		for (wr.send_flags = 0; wr.send_flags < 16; wr.send_flags += IBV_SEND_INLINE) {
			cpu_watch(&to_qedr_qp(qp)->sq.wq.done);
			assert_int_equal(rig_post(qp, wr), 0);
			assert_int_equal(cpu_watched_loads, 1);
		}
	}
}

/* Here the other writer is the adapter. */
TEST(unlocked_iterator_takes_one_look_at_a_usual_entry)
{
	struct ibv_qp *qp;

	rig.way = ITERATOR_IN_TD;
	ROCE();
	qp = rig_connected(CAPS(1, 1));
	assert_int_equal(rig_send(qp, 1, IBV_SEND_SIGNALED) | rig_recv(qp, 1), 0);
	rig_finish_sends(qp, 1, 0);
	rig_finish_recv(qp, 0, 0);
	for (int i = 0; i < 2; i++) {
		cpu_watch(fake_object(rig.cq->handle)->ring.base + 32 * i + 30);
		assert_string_equal(rig_poll(1), "1");
		assert_int_equal(cpu_watched_loads, 1);
	}
}
