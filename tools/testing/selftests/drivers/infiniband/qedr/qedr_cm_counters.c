// SPDX-License-Identifier: GPL-2.0
/* Each outcome of an iWARP connection moves its own counter, and no other. */
#include "qedr_harness.h"
#include "qedr_lib_cm.h"

#define NO_SUCH_QP	0xffffff

static void expect_both(struct link *link, enum rdma_cm_event_type type)
{
	expect_event(&link->client, type);
	expect_event(&link->server, type);
}

TEST_F_NEEDS(qedr, cm_counters_of_a_client, IWARP | EXCLUSIVE)
{
	struct link link;

	link_open(&link, AS_CLIENT);
	start_counting();
	link_establish(&link);
	expect_counted("cm_connects");
	ASSERT_EQ(0, rdma_disconnect(link.client.id));
	expect_both(&link, RDMA_CM_EVENT_DISCONNECTED);
	expect_counted("cm_closes");

	step("rejected");
	link_renew(&link);
	link_request(&link);
	side_drop_id(&link.server);
	expect_event(&link.client, RDMA_CM_EVENT_REJECTED);
	expect_counted("cm_connects_refused");

	step("refused by the driver");
	side_drop_id(&link.client);
	link_resolve(&link);
	ASSERT_EQ(EINVAL, link_connect(&link, NULL));
	expect_counted("cm_connect_errors");
}

TEST_F_NEEDS(qedr, cm_counters_of_a_server, IWARP | EXCLUSIVE)
{
	struct link link;
	int fd;

	link_open(&link, AS_SERVER);
	start_counting();
	link_establish(&link);
	expect_counted("cm_accepts");
	ASSERT_EQ(0, qp_move(link.client.end.qp, IBV_QPS_ERR, NULL));
	expect_both(&link, RDMA_CM_EVENT_DISCONNECTED);
	expect_counted("cm_resets");

	step("rejected");
	fd = mpa_dial(&link, MPA_V2, 0);
	link_take_request(&link);
	side_drop_id(&link.server);
	ASSERT_FALSE(mpa_accepted(fd));
	expect_counted("cm_rejects");

	step("accepted with a QP that has had its connection");
	fd = mpa_dial(&link, MPA_V2, 0);
	link_take_request(&link);
	ASSERT_EQ(EINVAL, link_accept(&link, NULL));
	ASSERT_FALSE(mpa_accepted(fd));
	expect_counted("cm_accept_errors cm_requests_refused");
}

TEST_F_NEEDS(qedr, cm_counters_of_failed_handshakes, IWARP | EXCLUSIVE | INJECT)
{
	struct link out, in;

	link_open(&out, AS_CLIENT);
	link_open(&in, AS_SERVER);
	start_counting();

	inject("iwarp fail connect tcp-timeout");
	link_resolve(&out);
	ASSERT_EQ(0, link_connect(&out, NULL));
	expect_event(&out.client, RDMA_CM_EVENT_UNREACHABLE);
	expect_counted("cm_connect_timeouts");

	link_renew(&out);
	inject("iwarp fail connect tcp-reset");
	link_resolve(&out);
	ASSERT_EQ(0, link_connect(&out, NULL));
	expect_event(&out.client, RDMA_CM_EVENT_REJECTED);
	expect_counted("cm_connects_refused");

	link_request(&in);
	inject("iwarp fail established mpa-timeout");
	ASSERT_EQ(0, link_accept(&in, NULL));
	expect_event(&in.server, RDMA_CM_EVENT_ESTABLISHED);
	expect_event(&in.server, RDMA_CM_EVENT_DISCONNECTED);
	expect_counted("cm_accept_errors");
}

/* The core stops this before the driver's accept, and rejects in the consumer's name. */
TEST_F_NEEDS(qedr, cm_accept_names_no_qp, IWARP | EXCLUSIVE)
{
	struct rdma_conn_param param = { .qp_num = NO_SUCH_QP };
	struct link link;
	int fd;

	link_open(&link, AS_SERVER);
	start_counting();
	fd = mpa_dial(&link, MPA_V2, 0);
	link_take_request(&link);
	ASSERT_EQ(EINVAL, ERRNO_OF(!rdma_accept(link.server.id, &param)));
	ASSERT_FALSE(mpa_accepted(fd));
	expect_counted("cm_rejects");
}
