// SPDX-License-Identifier: GPL-2.0
/* Threads that share a CQ, a QP or a context, and fork(). */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>

#include "common.h"

#define THREADS		3
/* How long a stopped poller lets another try. A CQ with a lock uses all of it. */
#define OVERTAKE_MS	500

static void run_threads(void *(*body)(void *), void *arguments, size_t size)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, body, arguments + i * size));
	for (int i = 0; i < THREADS; i++)
		ASSERT_EQ(0, pthread_join(threads[i], NULL));
}

static struct {
	struct ibv_cq *cq;
	struct ibv_wc *guarded;
	sem_t stopped, polling;
	int done[2];
	int found;
} race;

static void stop_in_poll(int signal)
{
	sem_post(&race.stopped);
	sem_wait(&race.polling);
	wait_readable(race.done[0], OVERTAKE_MS);
	mprotect(race.guarded, sizeof(*race.guarded), PROT_READ | PROT_WRITE);
}

static void *overtake(void *unused)
{
	struct ibv_wc wc;

	sem_wait(&race.stopped);
	sem_post(&race.polling);
	race.found = ibv_poll_cq(race.cq, 1, &wc);
	CHECK_EQ(write(race.done[1], "", 1), 1);
	return NULL;
}

/* One poller is stopped as it writes its completion, by a page that it may not write to. */
TEST_F(qedr, two_pollers_one_cqe)
{
	struct sigaction action = { .sa_handler = stop_in_poll, .sa_flags = SA_RESETHAND };
	pthread_t other;
	struct pair p;
	int found;

	pair_open(&p, NULL);
	send_unpolled(&p.a, &p.b, 1);
	race.cq = p.a.cq;
	race.guarded = map_pages(sizeof(*race.guarded));
	ASSERT_EQ(0, sem_init(&race.stopped, 0, 0) || sem_init(&race.polling, 0, 0));
	ASSERT_EQ(0, pipe(race.done));
	ASSERT_EQ(0, mprotect(race.guarded, sizeof(*race.guarded), PROT_NONE));
	ASSERT_EQ(0, sigaction(SIGSEGV, &action, NULL));
	ASSERT_EQ(0, pthread_create(&other, NULL, overtake, NULL));

	found = ibv_poll_cq(p.a.cq, 1, race.guarded);
	ASSERT_EQ(0, pthread_join(other, NULL));
	if (found + race.found != 1)
		FAIL("%d completions for one request", found + race.found);
	exchange(&p.a, &p.b, 100);
}

#define MESSAGES	600

static struct {
	struct pair p;
	atomic_uint next, completed;
	atomic_uchar sent[MESSAGES], received[MESSAGES];
} crowd;

static bool reap_some(struct end *end, atomic_uchar *seen)
{
	struct ibv_wc wcs[3];
	int count = ibv_poll_cq(end->cq, ARRAY_SIZE(wcs), wcs);

	for (int i = 0; i < count; i++) {
		CHECK_EQ(wcs[i].status, IBV_WC_SUCCESS);
		if (wcs[i].wr_id >= MESSAGES || seen[wcs[i].wr_id]++)
			FAIL("request %lu completes again", wcs[i].wr_id);
		crowd.completed++;
	}
	return count;
}

static void reap_or_wait(long long *idle_since)
{
	if (reap_some(&crowd.p.a, crowd.sent) + reap_some(&crowd.p.b, crowd.received))
		*idle_since = now_ms();
	else if (!keep_waiting(*idle_since))
		FAIL("stuck after %u completions", crowd.completed);
}

static void *post_and_poll(void *unused)
{
	struct end *a = &crowd.p.a, *b = &crowd.p.b;
	struct ibv_sge from = sge_at(a, 0, 24), to = sge_at(b, 0, 24);
	long long since = now_ms();
	unsigned int id;
	int err;

	while ((id = crowd.next++) < MESSAGES) {
		struct ibv_send_wr send = make_wr(IBV_WR_SEND, id, &from, NULL, 0), *bad_send;
		struct ibv_recv_wr recv = { id, NULL, &to, 1 }, *bad_recv;

		since = now_ms();
		send.send_flags |= id % 2 ? IBV_SEND_INLINE : 0;
		while ((err = b->srq ? ibv_post_srq_recv(b->srq, &recv, &bad_recv) :
				       ibv_post_recv(b->qp, &recv, &bad_recv)) == ENOMEM)
			reap_or_wait(&since);
		CHECK_OK(err);
		while ((err = ibv_post_send(a->qp, &send, &bad_send)) == ENOMEM)
			reap_or_wait(&since);
		CHECK_OK(err);
	}
	while (crowd.completed < 2 * MESSAGES)
		reap_or_wait(&since);
	return NULL;
}

/* Every thread posts to both QPs and polls both CQs. Each request completes once. */
static void share_everything(bool srq)
{
	pair_open(&crowd.p, &(struct end_config){ .depth = 8, .max_inline = 24, .srq = srq });
	run_threads(post_and_poll, NULL, 0);
	expect_no_wc(&crowd.p.a);
	expect_no_wc(&crowd.p.b);
}

TEST_F(qedr, threads_share_a_qp)
{
	share_everything(false);
}

TEST_F(qedr, threads_share_an_srq)
{
	share_everything(true);
}

static void *send_bursts(void *pair)
{
	struct pair *p = pair;

	for (int i = 0; i < 150; i++) {
		post_write(&p->a, &p->b, i, 128, i % 2 ? IBV_SEND_INLINE : 0);
		expect_wc(&p->a, i, IBV_WC_RDMA_WRITE);
	}
	return NULL;
}

TEST_F_NEEDS(qedr, threads_share_no_dpm_slot, INJECT)
{
	struct pair pairs[THREADS];
	struct span span;

	for (int i = 0; i < THREADS; i++)
		pair_open(&pairs[i], &(struct end_config){ .max_inline = 128 });
	span.before = take_stats();
	run_threads(send_bursts, pairs, sizeof(pairs[0]));
	span.after = take_stats();
	ASSERT_GT(rise(&span, "dpm_bursts"), 0);
	expect_rise(&span, "dpm_clashes", 0);
}

static atomic_bool churn_is_over;

static void *churn(void *end)
{
	struct end others[6];

	/* Enough at a time to make the CQ's table of QPs grow */
	for (int round = 0; round < 5; round++) {
		for (int i = 0; i < ARRAY_SIZE(others); i++)
			others[i] = sibling_of(end);
		for (int i = 0; i < ARRAY_SIZE(others); i++)
			CHECK_OK(ibv_destroy_qp(others[i].qp));
	}
	churn_is_over = true;
	return NULL;
}

TEST_F(qedr, qps_come_and_go_under_a_poller)
{
	pthread_t thread;
	struct pair p;

	pair_open(&p, &(struct end_config){ .size = 512 });
	ASSERT_EQ(0, pthread_create(&thread, NULL, churn, &p.a));
	do {
		exchange(&p.a, &p.b, 100);
		exchange(&p.b, &p.a, 100);
	} while (!churn_is_over);
	ASSERT_EQ(0, pthread_join(thread, NULL));
}

/* While the child lives, the parent's first write to a page that they share would move it. */
TEST_F(qedr, fork_keeps_the_parent_working)
{
	int status, go[2];
	struct pair p;
	pid_t child;
	char byte;

	pair_open(&p, &(struct end_config){ .srq = true });
	exchange(&p.a, &p.b, 100);
	ASSERT_EQ(0, pipe(go));
	child = fork();
	ASSERT_GE(child, 0);
	if (!child) {
		struct ibv_context *own = MUST(ibv_open_device(opt.device));
		struct end end = { .cq = MUST(ibv_create_cq(own, 4, NULL, NULL, 0)) };

		end.pd = MUST(ibv_alloc_pd(own));
		end.config.depth = 2;
		CHECK_OK(ibv_destroy_qp(sibling_of(&end).qp));
		expect_no_wc(&end);
		close(go[1]);
		_exit(read(go[0], &byte, 1));
	}
	for (int i = 0; i < 20; i++) {
		exchange(&p.a, &p.b, 5000);
		exchange(&p.b, &p.a, 5000);
	}
	close(go[1]);
	ASSERT_EQ(child, waitpid(child, &status, 0));
	ASSERT_EQ(0, status);
	exchange(&p.a, &p.b, 5000);
}
