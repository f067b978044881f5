// SPDX-License-Identifier: GPL-2.0
/* Which listener hears a request, and what becomes of one whose listener has gone. */
#include "qedr_harness.h"
#include "qedr_lib_cm.h"

static const char client_addresses[] =
	"address %1$s 198.51.100.9/24 dev $port;"
	"address %1$s 2001:db8:5::9/64 dev $port nodad";
/* The second is a /32, or it would be a secondary and go with the first. */
static const char server_addresses[] =
	"address %1$s 198.51.100.1/24 dev $port;"
	"address %1$s 198.51.100.2/32 dev $port;"
	"address %1$s 2001:db8:5::1/64 dev $port nodad;"
	"address %1$s 2001:db8:5::2/64 dev $port nodad";

static int change_addresses(struct link *link, const char *verb)
{
	char client[256], server[256];

	snprintf(client, sizeof(client), client_addresses, verb);
	snprintf(server, sizeof(server), server_addresses, verb);
	return side_ip(&link->client, client) ?: side_ip(&link->server, server);
}

static struct rdma_cm_id *listen_at(struct link *link, const char *ip, int afonly)
{
	struct sockaddr_storage address = address_of(ip, link->server.address.sin_port);
	struct rdma_cm_id *id = side_create_id(&link->server);

	ASSERT_EQ(0, rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, &afonly,
				     sizeof(afonly)));
	ASSERT_EQ(0, rdma_bind_addr(id, (void *)&address));
	ASSERT_EQ(0, rdma_listen(id, 1));
	return id;
}

static int dial_at(struct link *link, const char *ip)
{
	struct sockaddr_storage to = address_of(ip, link->server.address.sin_port);
	int fd;

	step("a request for %s", ip);
	enter_netns_of(&link->client);
	fd = socket(to.ss_family, SOCK_STREAM, 0);
	enter_netns_of(NULL);
	ASSERT_EQ(0, connect(fd, (void *)&to, sizeof(to)));
	mpa_request(fd, MPA_V2, 0);
	return fd;
}

static void expect_heard_by(struct link *link, const char *ip, struct rdma_cm_id *listener)
{
	int fd = dial_at(link, ip);
	struct rdma_addr *seen;

	ASSERT_EQ(listener, link_take_request(link).cm.listen_id);
	/* Only a link-local address has a scope. */
	seen = &link->server.id->route.addr;
	if (seen->dst_addr.sa_family == AF_INET6)
		ASSERT_EQ(0, seen->dst_sin6.sin6_scope_id);
	side_drop_id(&link->server);
	ASSERT_FALSE(mpa_accepted(fd));
}

static void expect_unheard(struct link *link, int fd)
{
	ASSERT_FALSE(mpa_accepted(fd));
	ASSERT_FALSE(wait_readable(link->server.events->fd, 0));
}

/* This changes both hosts' network settings, so it is kept to simulations. */
TEST_F_NEEDS(qedr, cm_listeners_share_a_port, IWARP | INJECT)
{
	static const char * const ips[] = {
		"2001:db8:5::1", "198.51.100.1", "2001:db8:5::2", "198.51.100.2",
	};
	struct rdma_cm_id *listeners[ARRAY_SIZE(ips)], *wildcard;
	struct link link;
	int fd;

	if (!opt.peer_netns)
		SKIP(return, "needs a second device in a namespace (-p, -n)");
	link_open(&link, AS_SERVER);
	link_stop_listening(&link);
	if (change_addresses(&link, "replace"))
		SKIP(return, "cannot add IPv4 and IPv6 addresses");

	for (int i = 0; i < ARRAY_SIZE(ips); i++)
		listeners[i] = listen_at(&link, ips[i], 0);
	for (int i = 0; i < ARRAY_SIZE(ips); i++)
		expect_heard_by(&link, ips[i], listeners[i]);

	/* None of the others may stand in for a listener that goes after the SYN. */
	for (int i = ARRAY_SIZE(ips) - 1; i >= 0; i--) {
		inject("iwarp hold request");
		fd = dial_at(&link, ips[i]);
		expect_adapter("held", 1);
		ASSERT_EQ(0, rdma_destroy_id(listeners[i]));
		inject("iwarp release request");
		expect_unheard(&link, fd);
	}

	wildcard = listen_at(&link, "::", 0);
	expect_heard_by(&link, "198.51.100.1", wildcard);
	expect_heard_by(&link, "2001:db8:5::1", wildcard);
	ASSERT_EQ(0, rdma_destroy_id(wildcard));

	wildcard = listen_at(&link, "0.0.0.0", 0);
	expect_heard_by(&link, "198.51.100.1", wildcard);
	expect_unheard(&link, dial_at(&link, "2001:db8:5::1"));
	ASSERT_EQ(0, change_addresses(&link, "delete"));
}

TEST_F_NEEDS(qedr, cm_orphans_are_refused, IWARP | EXCLUSIVE)
{
	struct link closed, open;
	int orphans[2], kept;
	struct rdma_cm_id *first;

	link_open(&closed, AS_SERVER);
	link_open(&open, AS_SERVER);
	start_counting();
	kept = mpa_dial(&open, MPA_V2, 0);
	link_take_request(&open);
	orphans[0] = mpa_dial(&closed, MPA_V2, 0);
	first = link_take_request(&closed).cm.id;
	orphans[1] = mpa_dial(&closed, MPA_V2, 0);
	link_take_request(&closed);

	link_stop_listening(&closed);
	ASSERT_FALSE(mpa_accepted(orphans[0]));
	ASSERT_FALSE(mpa_accepted(orphans[1]));
	expect_counted("cm_requests_refused cm_requests_refused");

	step("answers that come too late");
	ASSERT_EQ(0, rdma_reject(first, NULL, 0));
	ASSERT_EQ(ETIMEDOUT, link_accept(&closed, NULL));
	expect_counted("cm_accept_errors");

	step("the other listener's request");
	ASSERT_EQ(0, link_accept(&open, NULL));
	ASSERT_TRUE(mpa_accepted(kept));
	expect_event(&open.server, RDMA_CM_EVENT_ESTABLISHED);
	expect_event(&open.server, RDMA_CM_EVENT_DISCONNECTED);
}
