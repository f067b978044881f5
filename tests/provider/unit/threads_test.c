// SPDX-License-Identifier: GPL-2.0
/* Threads that post, poll and arm at once, while QPs come and go. Mostly for TSan. */
#include <pthread.h>
#include <sched.h>

#include "rig.h"

#define QPS		2
#define POSTERS		2
#define EACH		2000
#define DEPTH		8

enum { SEND, RECEIVE, SHARED, KINDS };

#define TOTAL		(POSTERS * EACH * KINDS)

static struct ibv_qp *qps[QPS], *shared_qp;
static struct ibv_srq *srq;
static atomic_uchar completions[TOTAL];
static atomic_uint completed, failures;

/* Relaxed, so that the test orders nothing that the provider should. */
#define COUNT(counter)	atomic_fetch_add_explicit(&(counter), 1, memory_order_relaxed)

static bool all_done(void)
{
	return atomic_load_explicit(&completed, memory_order_relaxed) >= TOTAL ||
	       atomic_load_explicit(&failures, memory_order_relaxed);
}

static int post_one(uint64_t wr_id)
{
	struct ibv_send_wr send = { wr_id, NULL, rig.sges, 1, IBV_WR_SEND, IBV_SEND_SIGNALED };
	struct ibv_recv_wr recv = { wr_id, NULL, rig.sges, 1 }, *bad_recv;
	struct ibv_qp *qp = qps[wr_id / KINDS % QPS];
	struct ibv_send_wr *bad_send;

	if (wr_id % KINDS == SEND && rig.way == ITERATOR && wr_id & 4)
		return batch_post(qp, &send);
	if (wr_id % KINDS == SEND)
		return ibv_post_send(qp, &send, &bad_send);
	return wr_id % KINDS == RECEIVE ? ibv_post_recv(qp, &recv, &bad_recv) :
					  ibv_post_srq_recv(srq, &recv, &bad_recv);
}

static void *poster(void *number)
{
	for (uint64_t i = 0; i < EACH * KINDS && !all_done(); i++) {
		int err;

		while ((err = post_one((uintptr_t)number * EACH * KINDS + i)) == ENOMEM &&
		       !all_done())
			sched_yield();
		if (err)
			COUNT(failures);
	}
	return NULL;
}

static void *poller(void *budget)
{
	struct ibv_wc wc[4];

	while (!all_done()) {
		int count = rig_poll_cq(rig.cq, (uintptr_t)budget, wc);

		for (int i = 0; i < count; i++) {
			if (wc[i].status || wc[i].wr_id >= TOTAL || COUNT(completions[wc[i].wr_id]))
				COUNT(failures);
			COUNT(completed);
		}
		if (!count) {
			ibv_req_notify_cq(rig.cq, 0);
			fake.ops.cq_event(rig.cq);
			sched_yield();
		}
	}
	return NULL;
}

static void *firmware(void *unused)
{
	struct fake_object *cq = fake_object(rig.cq->handle), *shared = fake_object(srq->handle);
	uint16_t sent[QPS] = {}, received[QPS] = {};
	uint32_t taken = 0;

	for (; !all_done(); sched_yield()) {
		uint64_t producers = __atomic_load_n((uint64_t *)shared->producers,
						     __ATOMIC_ACQUIRE);

		if (cq->written - (fake_record(rig.context, &cq->ring) >> 32) > 100)
			continue;
		rig_adapter_sees_doorbell(rig.cq);
		for (int i = 0; i < QPS; i++) {
			struct fake_object *hw = rig_hw(qps[i]);

			if (sent[i] != (uint16_t)(fake_record(rig.context, &hw->ring) >> 16))
				rig_finish_sends(qps[i], ++sent[i], 0);
			if (received[i] != (uint16_t)(fake_record(rig.context, &hw->rq) >> 16))
				rig_finish_recv(qps[i], ++received[i], 0);
		}
		if (taken != producers >> 32)
			rig_finish_shared(shared_qp, *(uint64_t *)(shared->ring.base +
						     taken++ * 32 % shared->ring.bytes));
	}
	return NULL;
}

static void yield_in_burst(void)
{
	sched_yield();
}

static void complete_every_request_once(enum rig_way way)
{
	pthread_t threads[POSTERS + 3];

	memset(completions, 0, sizeof(completions));
	completed = 0;
	rig.way = way;
	ROCE(.dpm_flags = ROCE_DPM);
	srq = rig_new_srq(DEPTH, 1, false);
	shared_qp = rig_connected((struct ibv_qp_init_attr) { .srq = srq });
	for (int i = 0; i < QPS; i++)
		qps[i] = &rig_extended(CAPS(1, DEPTH))->qp_base;
	bus_in_burst = yield_in_burst;

	for (uintptr_t i = 0; i < POSTERS; i++)
		pthread_create(&threads[i], NULL, poster, (void *)i);
	pthread_create(&threads[POSTERS], NULL, poller, (void *)1);
	pthread_create(&threads[POSTERS + 1], NULL, poller, (void *)4);
	pthread_create(&threads[POSTERS + 2], NULL, firmware, NULL);

	/* The tables grow, and the ring is searched, under the pollers' feet. */
	while (!all_done()) {
		struct ibv_qp *passing[6];

		for (size_t i = 0; i < ARRAY_SIZE(passing); i++) {
			passing[i] = rig_connected(CAPS(1, 1));
			assert_int_equal(fake_move(passing[i], IBV_QPS_ERR), 0);
		}
		for (size_t i = 0; i < ARRAY_SIZE(passing); i++) {
			assert_int_equal(i % 2 ? fake_move(passing[i], IBV_QPS_RESET) : 0, 0);
			rig_destroy(passing[i]);
			sched_yield();
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_join(threads[i], NULL);

	assert_int_equal(failures, 0);
	assert_int_equal(completed, TOTAL);
	assert_int_equal(rig_corrupt_cqes(), 0);
	assert_int_equal(bus_collisions, 0);
	assert_true(bus_bursts > 0);
}

TEST(threads_complete_every_request_once)
{
	complete_every_request_once(OLD_VERBS);
}

TEST(threads_share_an_iterator_and_mix_batches_with_posts)
{
	complete_every_request_once(ITERATOR);
}

static void *post_beacons(void *qp)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_SEND }, *bad;

	while (wr.wr_id < EACH) {
		if (ibv_post_send(qp, &wr, &bad))
			sched_yield();
		else
			wr.wr_id++;
	}
	return NULL;
}

/* In a thread domain a post can miss the failure, so time must pass. */
TEST_EACH_WAY(threads_flush_every_post_in_order)
{
	struct ibv_qp *qp;
	pthread_t thread;

	ROCE();
	qp = rig_new_qp(CAPS(DEPTH));
	pthread_create(&thread, NULL, post_beacons, qp);
	assert_int_equal(fake_move(qp, IBV_QPS_INIT) | fake_move(qp, IBV_QPS_ERR), 0);
	for (uint64_t next = 0; next < EACH; sched_yield()) {
		for (int i = 0, count = rig_poll_cq(rig.cq, 3, rig.wc); i < count; i++)
			assert_int_equal(rig.wc[i].wr_id, next++);
		atomic_fetch_add_explicit(&rig.now_ms, !!rig.td, memory_order_relaxed);
	}
	pthread_join(thread, NULL);
}
