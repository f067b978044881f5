// SPDX-License-Identifier: GPL-2.0
/* The barriers that x86 does not need. */
#include "cpu.h"
#include "rig.h"

/* Runs of each kind, a lone entry and an error, for long enough to meet a doorbell anywhere */
TEST_EACH_WAY(entry_is_read_only_after_its_phase)
{
	struct ibv_qp *qp, *shared;

	ROCE();
	qp = rig_connected(CAPS(4, 4));
	shared = rig_connected((struct ibv_qp_init_attr) { .srq = rig_new_srq(2, 1, false) });
	cpu_start_reordering();
	for (int round = 0; round < 200; round++) {
		assert_int_equal(rig_send(qp, 1, IBV_SEND_SIGNALED) | rig_send(qp, 2, 0), 0);
		assert_int_equal(rig_recv(qp, 3) | rig_recv(qp, 4), 0);
		assert_int_equal(rig_srq_recv(shared->srq, 5), 0);
		rig_finish_sends(qp, 2 * round + 1, 0);
		rig_finish_sends(qp, 2 * round + 2, 1);
		rig_finish_recv(qp, 0, 0);
		rig_finish_recv(qp, 0, 0);
		rig_finish_shared(shared, 5);
		assert_polls("1 2:failed 3 4 5");
		assert_int_equal(rig.wc[2].byte_len + rig.wc[3].byte_len, 18);
	}
}

TEST_EACH_WAY(purge_reads_an_entry_only_after_its_phase)
{
	struct ibv_qp *qp, *other;

	ROCE();
	qp = rig_connected(CAPS(4, 4));
	other = rig_connected(CAPS(4, 4));
	cpu_start_reordering();
	assert_int_equal(rig_recv(other, 1) | rig_send(qp, 2, IBV_SEND_SIGNALED), 0);
	rig_finish_recv(other, 0, 0);
	rig_finish_sends(qp, 1, 0);
	rig_destroy(qp);
	assert_polls("1");
	assert_int_equal(rig_corrupt_cqes(), 0);
}

TEST(entries_are_read_before_a_doorbell_gives_them_back)
{
	ROCE();
	cpu_start_reordering();
	assert_int_equal(ibv_req_notify_cq(rig.cq, 0), 0);
	assert_bus("< 260=0000000003100002 |");
}

TEST(burst_needs_a_fence_where_a_lock_is_none)
{
	struct ibv_qp *qp;

	ROCE(.dpm_flags = ROCE_DPM);
	qp = rig_connected(CAPS(4, 4));
	cpu_start_reordering();
	assert_int_equal(rig_send(qp, 1, 0), 0);
	assert_memory_equal(bus_take(), "| 0=", 4);
}

static struct fake_object *srq_hw;

static void expect_descriptor_alone(void)
{
	cpu_at_write_barrier = NULL;
	assert_int_equal(srq_hw->ring.base[0], 7);
	assert_memory_equal(srq_hw->producers, "\0\0\0\0\0\0\0", 8);
}

TEST_EACH_WAY(srq_has_its_descriptors_before_its_producers)
{
	struct ibv_srq *srq;

	ROCE();
	srq = rig_new_srq(1, 1, false);
	srq_hw = fake_object(srq->handle);
	cpu_at_write_barrier = expect_descriptor_alone;
	assert_int_equal(rig_srq_recv(srq, 7), 0);
	assert_null(cpu_at_write_barrier);
}
