// SPDX-License-Identifier: GPL-2.0
/* Waiting for locks, and races, with the other thread played at the moment that matters. */
#include <pthread.h>
#include <unistd.h>

#include "locks.h"
#include "qedr.h"
#include "rig.h"

static struct ibv_qp *qp;
static struct ibv_qp_attr change;
static int change_mask;
static atomic_bool changer_waits;

static void note_wait(void)
{
	changer_waits = true;
}

static void *changer(void *unused)
{
	locks_on_yield(note_wait);
	return (void *)(intptr_t)fake.ops.modify_qp(qp, &change, change_mask);
}

static void stop_inside_a_batch_during(enum ibv_qp_state state, int mask)
{
	struct ibv_qp_ex *batch = rig_extended(CAPS(4, 4));
	pthread_t thread;
	void *err;

	qp = &batch->qp_base;
	change.qp_state = state;
	change_mask = mask;
	changer_waits = false;

	alarm(60);
	ibv_wr_start(batch);
	pthread_create(&thread, NULL, changer, NULL);
	while (!changer_waits)
		sched_yield();
	assert_int_equal(rig_granted(qp).max_send_wr, 4);
	assert_int_equal(fake_move(qp, IBV_QPS_ERR), 0);
	assert_int_equal(ibv_wr_complete(batch), 0);
	pthread_join(thread, &err);
	alarm(0);

	assert_null(err);
	assert_int_equal(rig_hw(qp)->state, mask & IBV_QP_STATE ? state : IBV_QPS_ERR);
}

TEST(batch_may_query_and_stop_its_qp_while_another_thread_modifies_it)
{
	ROCE();
	stop_inside_a_batch_during(IBV_QPS_SQD, IBV_QP_STATE);
	stop_inside_a_batch_during(IBV_QPS_SQD, IBV_QP_AV);
	stop_inside_a_batch_during(IBV_QPS_RESET, IBV_QP_STATE);
	assert_int_equal(rig_send(qp, 1, 0), EINVAL);
}
