// SPDX-License-Identifier: GPL-2.0
/*
 * What the selftests leave at its default: every attribute of a connection with
 * a value of its own, and connections through RDMA CM between fixed ports.
 */
#include <fcntl.h>
#include <netdb.h>
#include <sched.h>

#include "qedr_harness.h"
#include "qedr_lib_cm.h"

#define TYPE_OF_SERVICE 0x68

static void move(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	ASSERT_EQ(0, ibv_modify_qp(qp, attr, mask));
}

static void bring_up(struct end *end, struct end *peer, const struct ibv_gid_entry *gid)
{
	struct ibv_qp_attr attr;
	int mask;

	ASSERT_EQ(0, qp_move(end->qp, IBV_QPS_INIT, NULL));
	mask = qp_attr_for(&attr, end->qp, IBV_QPS_RTR, peer->qp);
	attr.path_mtu = IBV_MTU_512;
	attr.rq_psn = 0xabcdef;
	attr.max_dest_rd_atomic = 3;
	attr.min_rnr_timer = 21;
	attr.ah_attr.sl = 5;
	attr.ah_attr.grh = (struct ibv_global_route) {
		.dgid = gid->gid,
		.sgid_index = gid->gid_index,
		.flow_label = 0x12345,
		.hop_limit = 33,
		.traffic_class = TYPE_OF_SERVICE,
	};
	move(end->qp, &attr, mask);

	mask = qp_attr_for(&attr, end->qp, IBV_QPS_RTS, NULL);
	attr.sq_psn = 0xabcdef;
	attr.timeout = 17;
	attr.retry_cnt = 5;
	attr.rnr_retry = 6;
	attr.max_rd_atomic = 2;
	move(end->qp, &attr, mask);
}

/* RoCE v1 and v2, IPv4 and IPv6, with and without a VLAN, as far as the port has them. */
TEST_F_NEEDS(qedr, every_gid, ROCE)
{
	struct ibv_gid_entry gids[32];
	ssize_t count = ibv_query_gid_table(context_of(opt.device), gids, ARRAY_SIZE(gids), 0);

	ASSERT_GT(count, 0);
	for (int i = 0; i < count; i++) {
		struct pair p;

		/* These come and go with neighbour discovery, and add nothing. */
		if (IN6_IS_ADDR_LINKLOCAL((struct in6_addr *)gids[i].gid.raw))
			continue;
		step("GID %u", gids[i].gid_index);
		pair_create(&p, NULL);
		bring_up(&p.a, &p.b, &gids[i]);
		bring_up(&p.b, &p.a, &gids[i]);
		exchange(&p.a, &p.b, 600);
	}
}

TEST_F_NEEDS(qedr, modify_connected, ROCE)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTS,
		.qp_access_flags = IBV_ACCESS_REMOTE_READ,
		.min_rnr_timer = 7,
		.timeout = 20,
		.retry_cnt = 3,
		.rnr_retry = 2,
		.max_rd_atomic = 1,
		.max_dest_rd_atomic = 2,
	};
	struct pair p;

	pair_open(&p, NULL);
	move(p.a.qp, &attr, IBV_QP_STATE | IBV_QP_ACCESS_FLAGS | IBV_QP_MIN_RNR_TIMER);
	attr.qp_state = IBV_QPS_SQD;
	attr.en_sqd_async_notify = 1;
	move(p.a.qp, &attr, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY);
	expect_async(p.a.context, IBV_EVENT_SQ_DRAINED, p.a.qp);
	move(p.a.qp, &attr, IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
	     IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_PKEY_INDEX);
	ASSERT_EQ(0, qp_move(p.b.qp, IBV_QPS_SQD, NULL));
	attr.qp_state = IBV_QPS_RTS;
	move(p.a.qp, &attr, IBV_QP_STATE);
	exchange(&p.a, &p.b, 100);
	ASSERT_EQ(IBV_QPS_RTS, qp_state(p.a.qp));
	ASSERT_EQ(0, qp_move(p.a.qp, IBV_QPS_ERR, NULL));
	ASSERT_EQ(0, qp_move(p.a.qp, IBV_QPS_RESET, NULL));
}

TEST_F(qedr, srq_limit)
{
	struct end end;

	end_open(&end, opt.device, &(struct end_config) { .srq = true });
	ASSERT_EQ(0, ibv_modify_srq(end.srq, &(struct ibv_srq_attr) { .srq_limit = 3 },
				    IBV_SRQ_LIMIT));
}

/* Without unproven=1, firmware hears no more of this flag than it does from stock. */
TEST_F(qedr, bindable_mr)
{
	struct end end;

	end_open(&end, opt.device, NULL);
	ASSERT_NE(NULL, ibv_reg_mr(end.pd, end.buf, 100, ACCESS_RW | IBV_ACCESS_MW_BIND));
}

static struct sockaddr *address_in(const char *variable, int port_offset)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST }, *found;
	char port[8];

	snprintf(port, sizeof(port), "%d", atoi(MUST(getenv("PORT"))) + port_offset);
	ASSERT_EQ(0, getaddrinfo(MUST(getenv(variable)), port, &hints, &found));
	return found->ai_addr;
}

static struct rdma_cm_id *new_id(struct side *side)
{
	unsigned char tos = TYPE_OF_SERVICE;
	struct rdma_cm_id *id;

	side->events = MUST(rdma_create_event_channel());
	side->wait_ms = WAIT_MS;
	id = side_create_id(side);
	ASSERT_EQ(0, rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos, sizeof(tos)));
	return id;
}

/* librdmacm takes such a QP through its states, with the attributes of the route. */
static void add_qp(struct side *side)
{
	struct ibv_qp_init_attr attr = { .qp_type = IBV_QPT_RC, .cap = { 4, 4, 1, 1 } };

	ASSERT_EQ(0, rdma_create_qp(side->id, NULL, &attr));
	side->end.qp = side->id->qp;
}

static struct rdma_conn_param request = {
	.private_data = "request", .private_data_len = 7,
	.responder_resources = 3, .initiator_depth = 2,
	.retry_count = 6, .rnr_retry_count = 5,
};

static struct rdma_conn_param reply = {
	.private_data = "reply", .private_data_len = 5,
	.responder_resources = 2, .initiator_depth = 3,
	.rnr_retry_count = 4,
};

/* From $CLIENT to $SERVER. */
static void dial(struct link *link)
{
	side_resolve(&link->client, address_in("CLIENT", 1), address_in("SERVER", 0));
	add_qp(&link->client);
	ASSERT_EQ(0, link_connect(link, &request));
}

TEST_F(qedr, refused)
{
	struct link link = {};

	link.client.id = new_id(&link.client);
	dial(&link);
	expect_event(&link.client, RDMA_CM_EVENT_REJECTED);
}

/* The server is in the namespace at $SERVER_NETNS, if that is set. */
TEST_F(qedr, connect)
{
	struct link link = {};

	link.client.id = new_id(&link.client);
	if (getenv("SERVER_NETNS"))
		ASSERT_EQ(0, setns(open(getenv("SERVER_NETNS"), O_RDONLY), CLONE_NEWNET));
	link.listener = new_id(&link.server);
	ASSERT_EQ(0, rdma_bind_addr(link.listener, address_in("SERVER", 0)));
	ASSERT_EQ(0, rdma_listen(link.listener, 1));

	dial(&link);
	link_take_request(&link);
	add_qp(&link.server);
	ASSERT_EQ(0, link_accept(&link, &reply));
	expect_event(&link.client, RDMA_CM_EVENT_ESTABLISHED);
	expect_event(&link.server, RDMA_CM_EVENT_ESTABLISHED);

	ASSERT_EQ(0, rdma_disconnect(link.client.id));
	expect_event(&link.server, RDMA_CM_EVENT_DISCONNECTED);
	if (!opt.iwarp)
		ASSERT_EQ(0, rdma_disconnect(link.server.id));
	expect_event(&link.client, RDMA_CM_EVENT_DISCONNECTED);
}
