// SPDX-License-Identifier: GPL-2.0
/* Many iWARP connections, each ended in a way that the seed picks. */
#include "qedr_harness.h"
#include "qedr_lib_cm.h"

#define SHORT_RUN	100
#define FULL_RUN	5000
#define OVERFLOW	4

static struct side *either(struct link *link)
{
	return random() & 1 ? &link->client : &link->server;
}

static void close_gracefully(struct link *link)
{
	link_establish(link);
	exchange(&link->client.end, &link->server.end, 1 + random() % 4096);
	ASSERT_EQ(0, rdma_disconnect(either(link)->id));
	expect_event(&link->client, RDMA_CM_EVENT_DISCONNECTED);
	expect_event(&link->server, RDMA_CM_EVENT_DISCONNECTED);
}

static void abort_by_qp(struct link *link)
{
	link_establish(link);
	if (random() & 1)
		side_drop_qp(either(link));
	else
		ASSERT_EQ(0, qp_move(either(link)->end.qp, IBV_QPS_ERR, NULL));
	expect_event(&link->client, RDMA_CM_EVENT_DISCONNECTED);
	expect_event(&link->server, RDMA_CM_EVENT_DISCONNECTED);
}

static void abort_as_accepted(struct link *link)
{
	link_request(link);
	ASSERT_EQ(0, link_accept(link, NULL));
	side_drop_qp(either(link));
	expect_event(&link->server, RDMA_CM_EVENT_ESTABLISHED);
	expect_event(&link->server, RDMA_CM_EVENT_DISCONNECTED);
	if (next_event(&link->client).cm.event == RDMA_CM_EVENT_ESTABLISHED)
		expect_event(&link->client, RDMA_CM_EVENT_DISCONNECTED);
}

static void reject(struct link *link)
{
	link_request(link);
	ASSERT_EQ(0, rdma_reject(link->server.id, NULL, 0));
	expect_event(&link->client, RDMA_CM_EVENT_REJECTED);
}

static void close_listener_midway(struct link *link)
{
	link_resolve(link);
	ASSERT_EQ(0, link_connect(link, NULL));
	usleep(random() % 2000);
	link_stop_listening(link);
	expect_event(&link->client, RDMA_CM_EVENT_REJECTED);
	link_listen(link, 1);
}

/* A request that iw_cm drops is refused seconds later, so check in batches. */
static int dialled[32 * OVERFLOW];
static int dialled_count;

static void expect_all_refused(void)
{
	while (dialled_count) {
		ASSERT_FALSE(mpa_accepted(dialled[--dialled_count]))
			TH_LOG("%d to go", dialled_count);
	}
}

static void overflow_backlog(struct link *link)
{
	if (dialled_count == ARRAY_SIZE(dialled))
		expect_all_refused();
	for (int i = 0; i < OVERFLOW; i++)
		dialled[dialled_count++] = mpa_dial(link, MPA_V2, 0);
	link_listen(link, 1);
}

TEST_F_NEEDS(qedr, cm_churn, IWARP)
{
	static void (* const endings[])(struct link *link) = {
		close_gracefully, abort_by_qp, abort_as_accepted, reject,
		close_listener_midway, overflow_backlog,
	};
	struct link link;

	if (opt.peer == opt.device)
		SKIP(return, "needs a second device (-p)");
	srandom(opt.seed);
	link_open(&link, AS_SERVER);
	link_listen(&link, 1);
	for (int i = 0; i < (opt.full ? FULL_RUN : SHORT_RUN); i++) {
		int ending = random() % ARRAY_SIZE(endings);

		step("connection %d, ending %d, seed %u", i, ending, opt.seed);
		endings[ending](&link);
		link_renew(&link);
	}
	expect_all_refused();
	link_expect_working(&link);
	note("seed %u: %d rounds", opt.seed, opt.full ? FULL_RUN : SHORT_RUN);
}
