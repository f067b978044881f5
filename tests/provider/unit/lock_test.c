// SPDX-License-Identifier: GPL-2.0
/* Waiting for locks, and races, with the other thread played at the moment that matters. */
#include <pthread.h>
#include <stdio.h>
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

static atomic_int sender_id;

static void *sender(void *unused)
{
	sender_id = gettid();
	return (void *)(intptr_t)rig_send(qp, 1, 0);
}

static bool is_asleep(int thread)
{
	char path[64], stat[128] = "";
	FILE *file;

	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", thread);
	file = fopen(path, "r");
	assert_non_null(fgets(stat, sizeof(stat), file));
	fclose(file);
	return strstr(stat, ") S ");
}

/* A real-time thread that only yielded would keep the holder off its CPU for ever. */
TEST(a_long_wait_for_a_lock_sleeps)
{
	pthread_t thread;
	void *err;

	ROCE();
	qp = rig_connected(CAPS(4, 4));
	assert_true(qedr_trylock(&to_qedr_qp(qp)->sq.wq.lock));

	alarm(60);
	pthread_create(&thread, NULL, sender, NULL);
	while (!sender_id || !is_asleep(sender_id))
		sched_yield();
	qedr_unlock(&to_qedr_qp(qp)->sq.wq.lock);
	pthread_join(thread, &err);
	alarm(0);
	assert_null(err);
}

static struct qedr_lock *contended;

static void release(void)
{
	assert_bus("");
	qedr_unlock(contended);
}

/* Another thread has @lock, and lets go only once this one has waited. */
static void contend(struct qedr_lock *lock)
{
	assert_false(locks_pending());
	assert_true(qedr_trylock(lock));
	contended = lock;
	locks_on_yield(release);
}

TEST(posts_and_polls_wait_for_their_lock)
{
	struct ibv_srq *srq;

	ROCE();
	qp = rig_connected(CAPS(4, 4));
	srq = rig_new_srq(1, 1, false);
	contend(&to_qedr_qp(qp)->sq.wq.lock);
	assert_int_equal(rig_send(qp, 1, IBV_SEND_SIGNALED), 0);
	assert_bus("| 210=00010005 |");
	contend(&to_qedr_qp(qp)->rq.lock);
	assert_int_equal(rig_recv(qp, 2), 0);
	assert_bus("| 2c8=00010004 |");
	contend(&to_qedr_srq(srq)->lock);
	assert_int_equal(rig_srq_recv(srq, 3), 0);

	rig_finish_sends(qp, 1, 0);
	rig_finish_recv(qp, 0, 0);
	contend(&to_qedr_cq(rig.cq)->lock);
	assert_int_equal(ibv_poll_cq(rig.cq, 0, NULL), 0);
	assert_true(locks_pending());
	assert_string_equal(rig_poll(1), "1");
	contend(&to_qedr_cq(rig.cq)->lock);
	assert_polls("2");
	contend(&to_qedr_cq(rig.cq)->lock);
	fake.ops.cq_event(rig.cq);
	assert_false(locks_pending());
}

/* A thread domain changes the context's verbs, which must still lock all other objects. */
TEST(other_objects_keep_their_locks_beside_a_thread_domain)
{
	struct ibv_td *td;

	ROCE();
	td = fake.ops.alloc_td(rig.context, &(struct ibv_td_init_attr) {});
	qp = rig_connected((struct ibv_qp_init_attr) { .srq = rig_new_srq(1, 1, false) });
	contend(&to_qedr_srq(qp->srq)->lock);
	assert_int_equal(rig_srq_recv(qp->srq, 1), 0);
	qp = rig_connected(CAPS(4, 4));
	contend(&to_qedr_qp(qp)->sq.wq.lock);
	assert_int_equal(rig_send(qp, 1, 0), 0);
	bus_take();
	contend(&to_qedr_qp(qp)->rq.lock);
	assert_int_equal(rig_recv(qp, 2), 0);
	bus_take();
	rig_finish_recv(qp, 0, 0);
	contend(&to_qedr_cq(rig.cq)->lock);
	assert_polls("2");
	assert_false(locks_pending());
	assert_int_equal(fake.ops.dealloc_td(td), 0);
}

TEST(changes_of_state_wait_for_posts)
{
	static const enum ibv_qp_state states[] = { IBV_QPS_INIT, IBV_QPS_RESET };

	ROCE();
	qp = rig_new_qp(CAPS(4, 4));
	for (size_t i = 0; i < 2 * ARRAY_SIZE(states); i++) {
		contend(i % 2 ? &to_qedr_qp(qp)->rq.lock : &to_qedr_qp(qp)->sq.wq.lock);
		assert_int_equal(fake_move(qp, states[i / 2]), 0);
	}
	assert_false(locks_pending());
}

TEST(batch_may_change_attributes_that_sends_do_not_use)
{
	struct ibv_qp_attr attr = {};
	struct ibv_qp_ex *batch;

	ROCE();
	batch = rig_extended(CAPS(4, 4));
	ibv_wr_start(batch);
	assert_int_equal(fake.ops.modify_qp(&batch->qp_base, &attr, IBV_QP_MIN_RNR_TIMER), 0);
	assert_int_equal(ibv_wr_complete(batch), 0);
}

#define GUARD(class, member)	locks_guard(class, &(member), sizeof(member))

static void guard_context_and_cq(void)
{
	struct qedr_context *ctx = to_qedr_context(rig.context);
	struct qedr_cq *cq = to_qedr_cq(rig.cq);

	GUARD(LOCK_CONTEXT, ctx->cqs);
	GUARD(LOCK_CONTEXT, ctx->has_unlocked);
	GUARD(LOCK_CONTEXT, ctx->slots->sharers);
	GUARD(LOCK_CONTEXT, ctx->slots->owned);
	GUARD(LOCK_CQ, cq->cursor);
	GUARD(LOCK_CQ, cq->tables);
	GUARD(LOCK_CQ, cq->armed);
	GUARD(LOCK_CQ, cq->failed);
	GUARD(LOCK_CQ, cq->drained);
	GUARD(LOCK_CQ, cq->checked_at);
	GUARD(LOCK_ITERATOR, cq->current);
}

static void guard_queue(struct qedr_wq *wq, enum lock_class class)
{
	GUARD(class, wq->posted);
	GUARD(class, wq->next);
	GUARD(LOCK_CQ, wq->done);
	GUARD(LOCK_CQ, wq->mode);
	GUARD(LOCK_CQ, wq->member);
	GUARD(LOCK_CQ, wq->deadline);
}

TEST(objects_come_and_go_under_their_locks)
{
	struct ibv_srq *srq;

	ROCE();
	srq = rig_new_srq(1, 1, false);
	guard_context_and_cq();
	GUARD(LOCK_SRQ, to_qedr_srq(srq)->first_cq);
	rig_destroy(rig_new_cq(1));
	rig_destroy(rig_new_srq(1, 1, true));
	rig_destroy(rig_new_qp((struct ibv_qp_init_attr) { .srq = srq }));
	assert_false(fake.ops.dealloc_td(fake.ops.alloc_td(rig.context,
							   &(struct ibv_td_init_attr) {})));
	locks_unguard();
}

static void use_fail_and_reset(void)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	qp = rig_new_qp(CAPS(4, 4));
	guard_context_and_cq();
	guard_queue(&to_qedr_qp(qp)->sq.wq, LOCK_SQ);
	guard_queue(&to_qedr_qp(qp)->rq, LOCK_RQ);
	GUARD(LOCK_SQ, to_qedr_qp(qp)->sq.edpm_below);
	GUARD(LOCK_QP, to_qedr_qp(qp)->failed);
	GUARD(LOCK_QP, rig_hw(qp)->state);

	assert_int_equal(fake_connect(qp, PEER_GID) | rig_send(qp, 1, 0) | rig_recv(qp, 2), 0);
	assert_int_equal(ibv_req_notify_cq(rig.cq, 0), 0);
	rig_finish_recv(qp, 0, 0);
	fake.ops.cq_event(rig.cq);
	assert_polls("2");
	locks_unguard();

	rig_hw(qp)->state = IBV_QPS_ERR;
	guard_context_and_cq();
	guard_queue(&to_qedr_qp(qp)->sq.wq, LOCK_SQ);
	guard_queue(&to_qedr_qp(qp)->rq, LOCK_RQ);
	GUARD(LOCK_QP, to_qedr_qp(qp)->failed);
	assert_int_equal(fake.ops.query_qp(qp, &attr, IBV_QP_STATE, &init), 0);
	rig.now_ms++;
	assert_int_equal(rig_recv(qp, 3), 0);
	rig.now_ms += 150000;
	assert_polls("1:flushed 3:flushed");
	assert_int_equal(fake_move(qp, IBV_QPS_RESET), 0);
	rig_finish_recv(qp, 1, RECV_FLUSHED);
	assert_int_equal(fake_move(qp, IBV_QPS_INIT), 0);
	locks_unguard();
}

TEST(queues_change_only_under_their_locks)
{
	ROCE(.dpm_flags = ROCE_DPM);
	use_fail_and_reset();
	rig_close(NULL);
	rig.way = ITERATOR;
	IWARP();
	use_fail_and_reset();
}

static void destroy_cq(void)
{
	rig_destroy(rig.cq);
}

TEST(loss_of_the_device_waits_for_a_change_to_the_list_of_cqs)
{
	ROCE();
	locks_before(LOCK_CONTEXT, 1, destroy_cq);
	rig_lose_device();
	assert_false(locks_pending());
}

static void renew_and_post(void)
{
	assert_int_equal(fake_move(qp, IBV_QPS_RESET) | fake_connect(qp, PEER_GID), 0);
	assert_int_equal(rig_recv(qp, 2) | rig_recv(qp, 3), 0);
}

TEST(reset_overtakes_a_post_to_a_failed_queue)
{
	ROCE();
	qp = rig_connected(CAPS(4, 4));
	assert_int_equal(fake_move(qp, IBV_QPS_ERR), 0);
	locks_before(LOCK_CQ, 1, renew_and_post);
	assert_int_equal(rig_recv(qp, 1), 0);
	assert_false(locks_pending());

	rig.now_ms += 5000;
	assert_polls("");
	assert_true(locks_free_polls() > 0);
	rig_finish_recv(qp, 0, 0);
	assert_polls("2");
}

static void finish_recv(void)
{
	rig_finish_recv(qp, 0, 0);
}

TEST_EACH_WAY(entry_that_comes_as_a_flush_begins_goes_first)
{
	ROCE();
	qp = rig_connected(CAPS(4, 4));
	assert_int_equal(rig_recv(qp, 1) | fake_move(qp, IBV_QPS_ERR), 0);
	rig.now_ms += 5000;
	locks_before(LOCK_CQ, 2, finish_recv);
	assert_polls("");
	assert_polls("1");
}

static void notice_the_loss(void)
{
	rig_lose_device();
	assert_polls("");
}

/* The third lock is after both queues have joined the CQ. */
TEST(iwarp_qp_that_is_made_as_the_device_goes_is_flushed)
{
	IWARP();
	locks_before(LOCK_CQ, 3, notice_the_loss);
	qp = rig_new_qp(CAPS(4, 4));
	assert_int_equal(rig_send(qp, 1, 0) | rig_recv(qp, 2), 0);
	assert_polls("1:flushed 2:flushed");
	assert_bus("");
}

static struct ibv_srq *successor;

static void make_successor(void)
{
	successor = rig_new_srq(1, 1, true);
}

TEST_EACH_WAY(xrc_srq_leaves_its_number_to_a_quick_successor)
{
	struct ibv_srq *srq;
	uint32_t number;

	ROCE();
	srq = fake.ops.create_srq_ex(rig.context, &(struct ibv_srq_init_attr_ex) {
		.attr = { 1, 1 }, .srq_type = IBV_SRQT_XRC, .pd = rig.pd, .cq = rig.cq,
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
	});
	number = srq->handle;
	locks_before(LOCK_CQ, 1, make_successor);
	assert_int_equal(fake.ops.destroy_srq(srq), 0);
	assert_int_equal(successor->handle, number);

	assert_int_equal(rig_srq_recv(successor, 1), 0);
	fake_write_cqe(rig.cq, &(struct fake_cqe) { 1, 9, 0, 0, number, FAKE_CQE_XRC });
	assert_polls("1");
}
