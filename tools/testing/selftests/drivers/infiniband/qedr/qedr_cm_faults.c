// SPDX-License-Identifier: GPL-2.0
/* iWARP handshakes that are late, refused, cancelled or broken. */
#include <arpa/inet.h>

#include "qedr_harness.h"
#include "qedr_lib_cm.h"

/* More than the 256 requests that qed can have unanswered. */
#define PAST_POOL	300
#define BURST		50
/* Past the driver's limit for a close. */
#define CLOSE_WAIT_MS	90000

TEST_F_NEEDS(qedr, cm_request_after_listener_closed, IWARP | INJECT)
{
	struct link link;

	link_open(&link, AS_SERVER);
	inject("iwarp hold request");
	link_resolve(&link);
	ASSERT_EQ(0, link_connect(&link, NULL));
	expect_adapter("held", 1);
	link_stop_listening(&link);
	inject("iwarp release request");
	ASSERT_EQ(-ECONNREFUSED, expect_event(&link.client, RDMA_CM_EVENT_REJECTED).cm.status);
	link_expect_working(&link);
}

TEST_F_NEEDS(qedr, cm_reject_after_client_left, IWARP)
{
	struct link link;
	int fd;

	link_open(&link, AS_SERVER);
	fd = mpa_dial(&link, MPA_V2, 0);
	link_take_request(&link);
	mpa_reset(fd);
	ASSERT_EQ(0, rdma_reject(link.server.id, NULL, 0));
	link_expect_working(&link);
}

TEST_F_NEEDS(qedr, cm_reject_fails, IWARP | INJECT)
{
	static const char * const codes[] = {
		"mpa-reset", "mpa-timeout", "mpa-fin", "mpa-local-error", "mpa-version",
	};
	struct link link;

	link_open(&link, AS_SERVER);
	for (int i = 0; i < ARRAY_SIZE(codes); i++) {
		int fd = mpa_dial(&link, MPA_V2, 0);

		step("%s", codes[i]);
		link_take_request(&link);
		inject("iwarp fail reject %s", codes[i]);
		side_drop_id(&link.server);
		ASSERT_FALSE(mpa_accepted(fd));
	}
	expect_adapter("connections", 0);
	link_expect_working(&link);
}

/* With the requests held back and let go at once, the backlog must overflow. */
TEST_F_NEEDS(qedr, cm_backlog_overflows, IWARP | INJECT)
{
	struct link link;
	int fds[BURST];

	link_open(&link, AS_SERVER);
	for (int sent = 0; sent < (opt.full ? PAST_POOL : BURST); sent += BURST) {
		step("after %d requests", sent);
		link_listen(&link, 1);
		inject("iwarp hold request");
		for (int i = 0; i < BURST; i++)
			fds[i] = mpa_dial(&link, MPA_V2, 0);
		expect_adapter("held", BURST);
		inject("iwarp release request");
		link_take_request(&link);
		link_stop_listening(&link);
		side_drop_id(&link.server);
		for (int i = 0; i < BURST; i++) {
			ASSERT_FALSE(mpa_accepted(fds[i]))
				TH_LOG("in round %d", i);
		}
	}
	link_expect_working(&link);
}

/* The core sends no reject after an accept that the driver refused. */
TEST_F_NEEDS(qedr, cm_accepts_fail, IWARP)
{
	struct rdma_cm_id *first;
	struct link link;

	link_open(&link, AS_SERVER);
	link_establish(&link);
	first = link.server.id;
	for (int i = 0; i < PAST_POOL; i++) {
		int fd = mpa_dial(&link, MPA_V2, 0);

		step("accept %d on a QP that is in use", i);
		link_take_request(&link);
		ASSERT_EQ(EINVAL, link_accept(&link, NULL));
		ASSERT_FALSE(mpa_accepted(fd));
		side_drop_id(&link.server);
	}
	link.server.id = first;
	link_expect_working(&link);
}

static void flush_neighbour(const struct sockaddr_in *address)
{
	char command[64];

	snprintf(command, sizeof(command), "ip neigh flush to %s", inet_ntoa(address->sin_addr));
	if (system(command))
		skip("cannot flush neighbours");
}

TEST_F_NEEDS(qedr, cm_neighbour_flushed, IWARP | EXCLUSIVE)
{
	struct link link;

	link_open(&link, AS_CLIENT);
	link_resolve(&link);
	flush_neighbour(&link.server.address);
	ASSERT_EQ(0, link_connect(&link, NULL));
	link_take_request(&link);
	ASSERT_EQ(0, link_accept(&link, NULL));
	expect_event(&link.client, RDMA_CM_EVENT_ESTABLISHED);
	expect_event(&link.server, RDMA_CM_EVENT_ESTABLISHED);
	exchange(&link.client.end, &link.server.end, 64);
}

static void set_arp_ignore(const struct side *side, const char *mode)
{
	enter_netns_of(side);
	ASSERT_TRUE(write_file("/proc/sys/net/ipv4/conf/all/arp_ignore", mode));
	enter_netns_of(NULL);
}

/* This changes the peer's network settings, so it is kept to simulations. */
TEST_F_NEEDS(qedr, cm_neighbour_silent, IWARP | INJECT)
{
	struct link link;
	int err;

	if (opt.peer == opt.device)
		SKIP(return, "needs a second device (-p)");
	link_open(&link, AS_CLIENT);
	link_resolve(&link);
	set_arp_ignore(&link.server, "8");
	flush_neighbour(&link.server.address);
	err = link_connect(&link, NULL);
	set_arp_ignore(&link.server, "0");
	ASSERT_EQ(EHOSTUNREACH, err);
	expect_adapter("connections", 0);
	link_expect_working(&link);
}

TEST_F_NEEDS(qedr, cm_connect_fails, IWARP | INJECT)
{
	static const struct {
		const char *fault;
		enum rdma_cm_event_type event;
		int status;
	} cases[] = {
		{ "connect tcp-timeout", RDMA_CM_EVENT_UNREACHABLE, -ETIMEDOUT },
		{ "connect tcp-reset", RDMA_CM_EVENT_REJECTED, -ECONNRESET },
		{ "reply mpa-timeout", RDMA_CM_EVENT_UNREACHABLE, -ETIMEDOUT },
		{ "reply mpa-fin", RDMA_CM_EVENT_REJECTED, -ECONNREFUSED },
		{ "reply mpa-reset", RDMA_CM_EVENT_REJECTED, -ECONNRESET },
	};
	struct event event;
	struct link link;

	link_open(&link, AS_CLIENT);
	for (int i = 0; i < ARRAY_SIZE(cases); i++) {
		step("%s", cases[i].fault);
		inject("iwarp fail %s", cases[i].fault);
		link_resolve(&link);
		ASSERT_EQ(0, link_connect(&link, NULL));
		while (!wait_readable(link.client.events->fd, 10)) {
			if (!wait_readable(link.server.events->fd, 0))
				continue;
			/* The fault may wait for an answer to spoil. */
			link_take_request(&link);
			side_drop_id(&link.server);
		}
		event = expect_event(&link.client, cases[i].event);
		ASSERT_EQ(cases[i].status, event.cm.status);
		ASSERT_EQ(0, event.cm.param.conn.private_data_len);
		link_renew(&link);
		link_listen(&link, 1);
	}
	link_expect_working(&link);
}

/* iw_cm has no event for this but ESTABLISHED with a status. */
TEST_F_NEEDS(qedr, cm_accepted_handshake_fails, IWARP | INJECT)
{
	struct link link;

	link_open(&link, AS_SERVER);
	link_request(&link);
	inject("iwarp fail established mpa-timeout");
	ASSERT_EQ(0, link_accept(&link, NULL));
	ASSERT_EQ(-ETIMEDOUT, expect_event(&link.server, RDMA_CM_EVENT_ESTABLISHED).cm.status);
	expect_event(&link.server, RDMA_CM_EVENT_DISCONNECTED);
	ASSERT_EQ(IBV_QPS_ERR, qp_state(link.server.end.qp));
	link_expect_working(&link);
}

TEST_F_NEEDS(qedr, cm_abort_during_handshake, IWARP)
{
	struct link link;

	link_open(&link, AS_CLIENT);
	post_recv(&link.client.end, 1, 0, 64);
	link_request(&link);
	ASSERT_EQ(0, qp_move(link.client.end.qp, IBV_QPS_ERR, NULL));
	ASSERT_EQ(0, link_accept(&link, NULL));
	expect_event(&link.client, RDMA_CM_EVENT_ESTABLISHED);
	expect_event(&link.client, RDMA_CM_EVENT_DISCONNECTED);
	expect_event(&link.server, RDMA_CM_EVENT_ESTABLISHED);
	expect_event(&link.server, RDMA_CM_EVENT_DISCONNECTED);
	ASSERT_EQ(IBV_QPS_ERR, qp_state(link.client.end.qp));
	expect_status(&link.client.end, 1, IBV_WC_WR_FLUSH_ERR);
}

TEST_F_NEEDS(qedr, cm_exceptions, IWARP | INJECT)
{
	static const struct {
		const char *code;
		enum ibv_event_type event;
	} cases[] = {
		{ "llp-timeout", IBV_EVENT_QP_FATAL },
		{ "irq-full", IBV_EVENT_QP_REQ_ERR },
		{ "rq-empty", IBV_EVENT_QP_FATAL },
		{ "remote-protection", IBV_EVENT_QP_ACCESS_ERR },
		{ "cq-overflow", IBV_EVENT_QP_FATAL },
		{ "local-catastrophic", IBV_EVENT_QP_FATAL },
		{ "local-access", IBV_EVENT_QP_ACCESS_ERR },
		{ "remote-operation", IBV_EVENT_QP_REQ_ERR },
		{ "terminate-received", IBV_EVENT_QP_FATAL },
	};
	struct link link;

	link_open(&link, AS_SERVER);
	for (int i = 0; i < ARRAY_SIZE(cases); i++) {
		struct end *end = &link.server.end;

		step("%s", cases[i].code);
		link_establish(&link);
		post_recv(end, 1, 0, 64);
		inject("iwarp inject %s %u", cases[i].code, end->qp->qp_num);
		expect_async(end->context, cases[i].event, end->qp);
		expect_event(&link.server, RDMA_CM_EVENT_DISCONNECTED);
		expect_event(&link.client, RDMA_CM_EVENT_DISCONNECTED);
		expect_status(end, 1, IBV_WC_WR_FLUSH_ERR);
		link_renew(&link);
	}
}

/* Until the adapter has ended the connection, the QP's buffers are its own. */
TEST_F_NEEDS(qedr, cm_close_takes_45_seconds, IWARP | INJECT | LONG)
{
	struct link link;
	int fd;

	link_open(&link, AS_CLIENT);
	fd = mpa_answer(&link);
	expect_event(&link.client, RDMA_CM_EVENT_ESTABLISHED);
	inject("iwarp timeout close 45000");
	ASSERT_EQ(0, rdma_disconnect(link.client.id));
	inject("iwarp timeout close 10000");
	ASSERT_TRUE(wait_readable(link.client.events->fd, CLOSE_WAIT_MS));
	ASSERT_EQ(-ECONNRESET, expect_event(&link.client, RDMA_CM_EVENT_DISCONNECTED).cm.status);
	close(fd);
	link_expect_working(&link);
}

/* The driver must give up on a close that the adapter never reports. */
TEST_F_NEEDS(qedr, cm_close_never_reported, IWARP | INJECT | LONG)
{
	struct link link;

	link_open(&link, AS_SERVER);
	link_establish(&link);
	inject("iwarp hold close");
	ASSERT_EQ(0, rdma_disconnect(link.server.id));
	ASSERT_TRUE(wait_readable(link.server.events->fd, CLOSE_WAIT_MS));
	ASSERT_EQ(-ETIMEDOUT, expect_event(&link.server, RDMA_CM_EVENT_DISCONNECTED).cm.status);
	inject("iwarp release close");
	link_expect_working(&link);
}

static void expect_lost(struct side *side)
{
	ASSERT_NE(0, expect_event(side, RDMA_CM_EVENT_DISCONNECTED).cm.status);
	expect_state(side->end.qp, IBV_QPS_ERR);
}

/*
 * The accept times out in qed after its ESTABLISHED has gone up, and iw_cm has
 * a BUG() for an error then. This leaves the device dead.
 */
TEST_F_NEEDS(qedr, cm_accept_never_completes, IWARP | INJECT | EXCLUSIVE | LONG | KEEPS)
{
	struct link accepting, waiting, connecting;
	struct rdma_cm_id *listener;

	link_open(&accepting, AS_SERVER);
	link_open(&waiting, AS_SERVER);
	link_open(&connecting, AS_CLIENT);
	start_counting();
	link_resolve(&connecting);
	mpa_dial(&waiting, MPA_V2, 0);
	link_take_request(&waiting);
	mpa_dial(&accepting, MPA_V2, 0);
	link_take_request(&accepting);

	inject("ramrod mpa_offload mute");
	ASSERT_EQ(0, link_accept(&accepting, NULL));
	ASSERT_EQ(0, expect_event(&accepting.server, RDMA_CM_EVENT_ESTABLISHED).cm.status);
	expect_async(accepting.server.end.context, IBV_EVENT_DEVICE_FATAL, NULL);
	expect_lost(&accepting.server);
	expect_counted("cm_accepts cm_resets cm_requests_refused");

	step("calls on the dead device");
	ASSERT_EQ(ENODEV, link_accept(&waiting, NULL));
	ASSERT_EQ(ENODEV, link_connect(&connecting, NULL));
	ASSERT_EQ(EIO, qp_move(accepting.server.end.qp, IBV_QPS_RESET, NULL));
	listener = side_create_id(&accepting.server);
	accepting.server.address.sin_port = 0;
	ASSERT_EQ(0, rdma_bind_addr(listener, (void *)&accepting.server.address));
	ASSERT_EQ(EIO, ERRNO_OF(!rdma_listen(listener, 1)));
	expect_counted("cm_accept_errors cm_connect_errors");

	step("a request to the dead device");
	mpa_dial(&waiting, MPA_V2, 0);
	expect_counted("cm_requests_refused");
	ASSERT_FALSE(wait_readable(waiting.server.events->fd, 0));
}
