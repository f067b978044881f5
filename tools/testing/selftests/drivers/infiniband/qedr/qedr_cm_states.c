// SPDX-License-Identifier: GPL-2.0
/* Which moves an iWARP QP may make before, during and after its connection. */
#include "qedr_harness.h"
#include "qedr_lib_cm.h"

static void expect_move(struct ibv_qp *qp, enum ibv_qp_state to, int err, enum ibv_qp_state after)
{
	struct ibv_qp_attr attr = { .qp_state = to };

	step("from state %d to %d", qp_state(qp), to);
	ASSERT_EQ(err, ibv_modify_qp(qp, &attr, IBV_QP_STATE));
	ASSERT_EQ(after, qp_state(qp));
}

static void allowed(struct ibv_qp *qp, enum ibv_qp_state to)
{
	expect_move(qp, to, 0, to);
}

static void ignored(struct ibv_qp *qp, enum ibv_qp_state to)
{
	expect_move(qp, to, 0, qp_state(qp));
}

static void refused(struct ibv_qp *qp, enum ibv_qp_state to)
{
	expect_move(qp, to, EINVAL, qp_state(qp));
}

static void expect_no_connect(struct link *link)
{
	step("a connect in state %d", qp_state(link->client.end.qp));
	link_resolve(link);
	ASSERT_EQ(EINVAL, link_connect(link, NULL));
	side_drop_id(&link->client);
}

static void finish_handshake(struct link *link)
{
	ASSERT_EQ(0, link_accept(link, NULL));
	ASSERT_EQ(0, expect_event(&link->client, RDMA_CM_EVENT_ESTABLISHED).cm.status);
	ASSERT_EQ(0, expect_event(&link->server, RDMA_CM_EVENT_ESTABLISHED).cm.status);
}

TEST_F_NEEDS(qedr, cm_moves_without_a_connection, IWARP)
{
	struct ibv_qp *qp;
	struct link link;

	link_open(&link, AS_CLIENT);
	qp = link.client.end.qp;
	allowed(qp, IBV_QPS_RTR);
	allowed(qp, IBV_QPS_RTS);
	refused(qp, IBV_QPS_SQD);
	refused(qp, IBV_QPS_SQE);
	allowed(qp, IBV_QPS_ERR);
	ignored(qp, IBV_QPS_ERR);
	refused(qp, IBV_QPS_INIT);
	refused(qp, IBV_QPS_RTS);
	expect_no_connect(&link);

	/* Firmware's QP has failed, and is replaced only on the way out of RESET. */
	allowed(qp, IBV_QPS_RESET);
	ignored(qp, IBV_QPS_RESET);
	expect_no_connect(&link);
	allowed(qp, IBV_QPS_RTS);
	link_establish(&link);
	exchange(&link.client.end, &link.server.end, 64);
}

TEST_F_NEEDS(qedr, cm_moves_during_a_handshake, IWARP)
{
	struct ibv_qp *qp;
	struct link link;

	link_open(&link, AS_CLIENT);
	qp = link.client.end.qp;
	link_request(&link);
	ignored(qp, IBV_QPS_INIT);
	refused(qp, IBV_QPS_RTR);
	ignored(qp, IBV_QPS_RTS);
	refused(qp, IBV_QPS_SQD);
	finish_handshake(&link);
	exchange(&link.client.end, &link.server.end, 64);

	link_renew(&link);
	qp = link.client.end.qp;
	allowed(qp, IBV_QPS_RESET);
	link_request(&link);
	refused(qp, IBV_QPS_INIT);
	finish_handshake(&link);
	ASSERT_EQ(IBV_QPS_RTS, qp_state(qp));
}

TEST_F_NEEDS(qedr, cm_moves_of_a_connected_qp, IWARP | INJECT)
{
	struct ibv_qp *qp;
	struct link link;

	link_open(&link, AS_CLIENT);
	qp = link.client.end.qp;
	link_establish(&link);
	ignored(qp, IBV_QPS_RTS);
	refused(qp, IBV_QPS_INIT);
	refused(qp, IBV_QPS_SQE);
	exchange(&link.client.end, &link.server.end, 64);

	inject("iwarp hold close");
	allowed(qp, IBV_QPS_SQD);
	ASSERT_EQ(0, expect_event(&link.server, RDMA_CM_EVENT_DISCONNECTED).cm.status);
	ignored(qp, IBV_QPS_SQD);
	refused(qp, IBV_QPS_RTS);

	inject("iwarp release close");
	ASSERT_EQ(0, expect_event(&link.client, RDMA_CM_EVENT_DISCONNECTED).cm.status);
	ASSERT_EQ(IBV_QPS_ERR, qp_state(qp));
	refused(qp, IBV_QPS_RTS);
}
