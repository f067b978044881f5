// SPDX-License-Identifier: GPL-2.0
/* iWARP connection management, as a program on librdmacm sees it. */
#include "qedr_harness.h"
#include "qedr_lib_cm.h"

static void expect_data(const struct event *event, size_t length, unsigned int seed)
{
	ASSERT_EQ(length, event->cm.param.conn.private_data_len);
	expect_filled(event->data, length, seed);
}

TEST_F_NEEDS(qedr, cm_private_data, IWARP)
{
	static const uint8_t lengths[] = { 0, 1, 255 };
	uint8_t data[255];
	struct event event;
	struct link link;

	link_open(&link, AS_SERVER);
	for (int i = 0; i < ARRAY_SIZE(lengths); i++) {
		struct rdma_conn_param param = {
			.private_data = data,
			.private_data_len = lengths[i],
		};

		step("%u bytes", lengths[i]);
		link_resolve(&link);
		fill(data, lengths[i], 1);
		ASSERT_EQ(0, link_connect(&link, &param));
		event = link_take_request(&link);
		expect_data(&event, lengths[i], 1);

		fill(data, lengths[i], 2);
		ASSERT_EQ(0, link_accept(&link, &param));
		event = expect_event(&link.client, RDMA_CM_EVENT_ESTABLISHED);
		expect_data(&event, lengths[i], 2);
		event = expect_event(&link.server, RDMA_CM_EVENT_ESTABLISHED);
		expect_data(&event, 0, 0);
		link_renew(&link);
	}
}

static void expect_depths(struct event event, int initiator, int responder)
{
	ASSERT_EQ(initiator, event.cm.param.conn.initiator_depth);
	ASSERT_EQ(responder, event.cm.param.conn.responder_resources);
}

/*
 * A request gives the depths as its receiver should use them. ESTABLISHED gives
 * them as the peer sees them, as SMB Direct expects of an iWARP device.
 */
TEST_F_NEEDS(qedr, cm_read_depths, IWARP)
{
	struct rdma_conn_param client = { .initiator_depth = 7, .responder_resources = 3 };
	struct rdma_conn_param server = { .initiator_depth = 9, .responder_resources = 7 };
	struct link link;

	link_open(&link, AS_SERVER);
	link_resolve(&link);
	ASSERT_EQ(0, link_connect(&link, &client));
	expect_depths(link_take_request(&link), 3, 7);
	ASSERT_EQ(0, link_accept(&link, &server));
	expect_depths(expect_event(&link.client, RDMA_CM_EVENT_ESTABLISHED), 3, 7);
	expect_depths(expect_event(&link.server, RDMA_CM_EVENT_ESTABLISHED), 7, 3);
}

/* MPA has 14 bits for a depth, and a peer may offer more than it was asked for. */
TEST_F_NEEDS(qedr, cm_read_depth_is_the_lesser, IWARP)
{
	static const uint16_t offered[] = { 2, 7, 20, 256, 258, 0x3fff };
	struct rdma_conn_param client = { .initiator_depth = 7, .responder_resources = 3 };
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;
	struct link link;

	link_open(&link, AS_CLIENT);
	for (int i = 0; i < ARRAY_SIZE(offered); i++) {
		int agreed = offered[i] < 7 ? offered[i] : 7, fd;

		step("the peer's IRD is %u", offered[i]);
		fd = mpa_answer_with(&link, &client, offered[i]);
		expect_depths(expect_event(&link.client, RDMA_CM_EVENT_ESTABLISHED), 1, agreed);
		ASSERT_EQ(0,
			  ibv_query_qp(link.client.end.qp, &attr, IBV_QP_MAX_QP_RD_ATOMIC, &init));
		ASSERT_EQ(agreed, attr.max_rd_atomic);
		mpa_reset(fd);
		expect_event(&link.client, RDMA_CM_EVENT_DISCONNECTED);
		link_renew(&link);
	}
}

TEST_F_NEEDS(qedr, cm_reject, IWARP)
{
	struct event event;
	struct link link;
	uint8_t data[40];

	link_open(&link, AS_SERVER);
	link_request(&link);
	fill(data, sizeof(data), 3);
	ASSERT_EQ(0, rdma_reject(link.server.id, data, sizeof(data)));
	event = expect_event(&link.client, RDMA_CM_EVENT_REJECTED);
	ASSERT_EQ(-ECONNREFUSED, event.cm.status);
	expect_data(&event, sizeof(data), 3);

	step("a request that is destroyed without an answer");
	link_renew(&link);
	link_request(&link);
	side_drop_id(&link.server);
	event = expect_event(&link.client, RDMA_CM_EVENT_REJECTED);
	expect_data(&event, 0, 0);
}

/* The refusal must not hand the client its own private data back. */
TEST_F_NEEDS(qedr, cm_closed_port, IWARP)
{
	struct rdma_conn_param param = { .private_data = "hello", .private_data_len = 5 };
	struct event event;
	struct link link;

	if (opt.peer == opt.device)
		SKIP(return, "the host's reset does not reach its own adapter: needs -p");
	link_open(&link, AS_CLIENT);
	link_stop_listening(&link);
	link_resolve(&link);
	ASSERT_EQ(0, link_connect(&link, &param));
	event = expect_event(&link.client, RDMA_CM_EVENT_REJECTED);
	expect_data(&event, 0, 0);
}

TEST_F_NEEDS(qedr, cm_port_zero, IWARP)
{
	struct link link;

	link_open(&link, AS_CLIENT);
	link.server.address.sin_port = 0;
	link_resolve(&link);
	ASSERT_EQ(EINVAL, link_connect(&link, NULL));
}

static void expect_ended(struct side *side, bool graceful)
{
	int status = expect_event(side, RDMA_CM_EVENT_DISCONNECTED).cm.status;

	ASSERT_EQ(graceful ? 0 : -ECONNRESET, status);
	ASSERT_EQ(IBV_QPS_ERR, qp_state(side->end.qp));
	expect_status(&side->end, 1, IBV_WC_WR_FLUSH_ERR);
}

static void establish_with_receives(struct link *link)
{
	link_renew(link);
	link_establish(link);
	ASSERT_EQ(IBV_QPS_RTS, qp_state(link->client.end.qp));
	ASSERT_EQ(IBV_QPS_RTS, qp_state(link->server.end.qp));
	exchange(&link->client.end, &link->server.end, 64);
	post_recv(&link->client.end, 1, 0, 64);
	post_recv(&link->server.end, 1, 0, 64);
}

TEST_F_NEEDS(qedr, cm_graceful_close, IWARP)
{
	struct link link;

	link_open(&link, AS_SERVER);
	for (int closers = 1; closers <= 3; closers++) {
		step("client closes: %d, server closes: %d", closers & 1, closers >> 1);
		establish_with_receives(&link);
		if (closers & 1)
			ASSERT_EQ(0, rdma_disconnect(link.client.id));
		if (closers & 2)
			ASSERT_EQ(0, rdma_disconnect(link.server.id));
		expect_ended(&link.client, true);
		expect_ended(&link.server, true);
	}
}

TEST_F_NEEDS(qedr, cm_abortive_close, IWARP)
{
	struct link link;

	link_open(&link, AS_SERVER);
	step("the QP moves to error");
	establish_with_receives(&link);
	ASSERT_EQ(0, qp_move(link.server.end.qp, IBV_QPS_ERR, NULL));
	expect_ended(&link.client, false);
	expect_ended(&link.server, false);

	step("the id is destroyed");
	establish_with_receives(&link);
	side_drop_id(&link.server);
	expect_ended(&link.client, false);
	expect_status(&link.server.end, 1, IBV_WC_WR_FLUSH_ERR);

	step("the QP is destroyed");
	establish_with_receives(&link);
	side_drop_qp(&link.server);
	expect_ended(&link.client, false);
	expect_event(&link.server, RDMA_CM_EVENT_DISCONNECTED);
}

TEST_F_NEEDS(qedr, cm_accept_outlives_listener, IWARP)
{
	struct link link;

	link_open(&link, AS_SERVER);
	link_request(&link);
	link_stop_listening(&link);
	ASSERT_EQ(0, link_accept(&link, NULL));
	expect_event(&link.client, RDMA_CM_EVENT_ESTABLISHED);
	expect_event(&link.server, RDMA_CM_EVENT_ESTABLISHED);
	exchange(&link.client.end, &link.server.end, 64);
}

TEST_F_NEEDS(qedr, cm_qp_connects_once, IWARP)
{
	struct link link;

	link_open(&link, AS_CLIENT);
	link_establish(&link);
	link_resolve(&link);
	ASSERT_EQ(EINVAL, link_connect(&link, NULL));
	exchange(&link.client.end, &link.server.end, 64);
}

/* NFS servers listen like this, and qed's wildcards ignore the IP version. */
TEST_F_NEEDS(qedr, cm_wildcard_per_family, IWARP)
{
	struct sockaddr_in6 any6 = { .sin6_family = AF_INET6 };
	struct sockaddr_in any4 = { .sin_family = AF_INET };
	struct rdma_cm_id *v6, *v4;
	struct link link;
	int on = 1;

	link_open(&link, AS_SERVER);
	link_stop_listening(&link);
	any4.sin_port = link.server.address.sin_port;
	any6.sin6_port = any4.sin_port;
	v6 = side_create_id(&link.server);
	ASSERT_EQ(0, rdma_set_option(v6, RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, &on, sizeof(on)));
	if (rdma_bind_addr(v6, (void *)&any6))
		SKIP(return, "no IPv6: %s", strerror(errno));
	ASSERT_EQ(0, rdma_listen(v6, 1));

	step("IPv4 request, IPv6 listener");
	link_resolve(&link);
	ASSERT_EQ(0, link_connect(&link, NULL));
	expect_event(&link.client, RDMA_CM_EVENT_REJECTED);

	step("IPv4 request, both listeners");
	v4 = side_create_id(&link.server);
	ASSERT_EQ(0, rdma_set_option(v4, RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, &on, sizeof(on)));
	ASSERT_EQ(0, rdma_bind_addr(v4, (void *)&any4));
	ASSERT_EQ(0, rdma_listen(v4, 1));
	link_renew(&link);
	link_resolve(&link);
	ASSERT_EQ(0, link_connect(&link, NULL));
	ASSERT_EQ(v4, link_take_request(&link).cm.listen_id);
	side_drop_id(&link.server);
}

/* MPA allows 512 bytes of private data, but an RDMA CM event only 255. */
TEST_F_NEEDS(qedr, cm_mpa_revisions, IWARP)
{
	struct event event;
	struct link link;

	link_open(&link, AS_SERVER);
	for (enum mpa_kind revision = MPA_V1; revision <= MPA_V2; revision++) {
		int fd = mpa_dial(&link, revision, 300);

		step("MPA revision %d", revision);
		event = link_take_request(&link);
		expect_data(&event, 255, 300);
		ASSERT_EQ(0, link_accept(&link, NULL));
		ASSERT_TRUE(mpa_accepted(fd));
		expect_event(&link.server, RDMA_CM_EVENT_ESTABLISHED);
		expect_event(&link.server, RDMA_CM_EVENT_DISCONNECTED);
		link_renew(&link);
	}
}

TEST_F_NEEDS(qedr, cm_longest_private_data, IWARP)
{
	struct event event;
	struct link link;
	int fd;

	link_open(&link, AS_SERVER);
	fd = mpa_dial(&link, MPA_V1, 512);
	event = link_take_request(&link);
	expect_data(&event, 255, 512);
	side_drop_id(&link.server);
	ASSERT_FALSE(mpa_accepted(fd));
}

/* The harness finds only the cases of one translation unit. */
#include "qedr_cm_churn.c"
#include "qedr_cm_counters.c"
#include "qedr_cm_faults.c"
#include "qedr_cm_listeners.c"
#include "qedr_cm_nomem.c"
#include "qedr_cm_routes.c"
#include "qedr_cm_scope.c"
#include "qedr_cm_sharing.c"
#include "qedr_cm_states.c"
