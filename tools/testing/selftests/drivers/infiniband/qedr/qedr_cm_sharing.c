// SPDX-License-Identifier: GPL-2.0
/* Programs that share an iWARP device must not keep each other waiting. */
#include <pthread.h>

#include "qedr_harness.h"
#include "qedr_lib_cm.h"

/* qed's passive endpoints, and how many a stalled listener may keep. */
#define POOL		256
#define CROWD		192
/* Twice as long as the driver takes to call a listener stalled. */
#define STALL_MS	1500

TEST_F_NEEDS(qedr, cm_stalled_listener_makes_room, IWARP | INJECT)
{
	struct link stalled, other;
	int fds[POOL];

	link_open(&stalled, AS_SERVER);
	link_listen(&stalled, POOL);
	for (int i = 0; i < POOL; i++)
		fds[i] = mpa_dial(&stalled, MPA_V2, 0);

	step("alone, it keeps every request");
	ASSERT_FALSE(wait_readable(fds[POOL - 1], STALL_MS));
	expect_adapter("unanswered", POOL);

	step("a second listener");
	link_open(&other, AS_SERVER);
	expect_adapter("unanswered", CROWD);
	ASSERT_FALSE(mpa_accepted(fds[POOL - 1]));
	link_expect_working(&other);

	step("the oldest request is still good");
	link_take_request(&stalled);
	ASSERT_EQ(0, link_accept(&stalled, NULL));
	ASSERT_TRUE(mpa_accepted(fds[0]));
	link_stop_listening(&stalled);
	expect_adapter("unanswered", 0);
}

TEST_F_NEEDS(qedr, cm_stalled_listener_is_one_over, IWARP | INJECT)
{
	struct link older, stalled;
	int fd, newest;

	link_open(&older, AS_SERVER);
	link_open(&stalled, AS_SERVER);
	link_listen(&stalled, POOL);
	for (int i = 0; i < CROWD - 1; i++)
		mpa_dial(&stalled, MPA_V2, 0);
	newest = mpa_dial(&stalled, MPA_V2, 0);
	expect_adapter("unanswered", CROWD);

	/* An answer is progress, so the listener has yet to stall when the crowd forms. */
	link_take_request(&stalled);
	side_drop_id(&stalled.server);
	fd = mpa_dial(&older, MPA_V2, 0);
	link_take_request(&older);
	mpa_dial(&older, MPA_V2, 0);

	ASSERT_FALSE(mpa_accepted(newest));
	expect_adapter("unanswered", CROWD);
	ASSERT_EQ(0, link_accept(&older, NULL));
	ASSERT_TRUE(mpa_accepted(fd));
	link_stop_listening(&older);
	link_stop_listening(&stalled);
	expect_adapter("unanswered", 0);
}

static void *reset_qp(void *qp)
{
	ASSERT_EQ(0, qp_move(qp, IBV_QPS_RESET, NULL));
	return NULL;
}

/* "rdma resource show", which anyone may run, makes this query of every QP. */
TEST_F_NEEDS(qedr, cm_query_during_slow_close, IWARP | INJECT)
{
	pthread_t threads[2];
	struct link link;

	link_open(&link, AS_SERVER);
	link_establish(&link);
	inject("iwarp hold close");
	for (int i = 0; i < ARRAY_SIZE(threads); i++) {
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, reset_qp, link.server.end.qp))
			TH_LOG("in round %d", i);
	}
	expect_event(&link.client, RDMA_CM_EVENT_DISCONNECTED);

	qp_state(link.server.end.qp);
	ASSERT_FALSE(wait_readable(link.server.events->fd, 0))
		TH_LOG("the query waited until the driver gave up on the close");

	inject("iwarp release close");
	for (int i = 0; i < ARRAY_SIZE(threads); i++) {
		ASSERT_EQ(0, pthread_join(threads[i], NULL))
			TH_LOG("in round %d", i);
	}
	expect_event(&link.server, RDMA_CM_EVENT_DISCONNECTED);
	ASSERT_EQ(IBV_QPS_RESET, qp_state(link.server.end.qp));
	link_expect_working(&link);
}
