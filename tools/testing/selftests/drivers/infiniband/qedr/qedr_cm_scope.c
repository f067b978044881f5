// SPDX-License-Identifier: GPL-2.0
/* A link-local address means nothing without its link: a port, or a VLAN on it. */
#include <arpa/inet.h>
#include <net/if.h>

#include "qedr_harness.h"
#include "qedr_lib_cm.h"

#define VLAN_NAME	"qedr_cm_vlan"
#define CLIENT_IP	"fe80::c11"
#define SERVER_IP	"fe80::5e4"

enum { ON_PORT, ON_VLAN, LINKS };

/* One side's address, as it is on each link */
struct host {
	struct side *side;
	const char *ip;
	char port_name[IF_NAMESIZE];
	struct sockaddr_in6 on[LINKS];
};

static struct link pair;
static struct host client = { .side = &pair.client, .ip = CLIENT_IP };
static struct host server = { .side = &pair.server, .ip = SERVER_IP };

static int configure(const struct host *host, const char *script)
{
	char command[512];
	int status;

	snprintf(command, sizeof(command), "port=%s vlan=%s ip=%s/64; %s",
		 host->port_name, VLAN_NAME, host->ip, script);
	enter_netns_of(host->side);
	status = system(command);
	enter_netns_of(NULL);
	return status;
}

static int take_down(const struct host *host)
{
	return configure(host, "exec 2>/dev/null; ip link del $vlan; ip address del $ip dev $port");
}

static void bring_up(struct host *host)
{
	struct sockaddr_in6 address = { .sin6_family = AF_INET6 };

	inet_pton(AF_INET6, host->ip, &address.sin6_addr);
	enter_netns_of(host->side);
	device_address(host->side->end.context, &address.sin6_scope_id);
	ASSERT_NE(NULL, if_indextoname(address.sin6_scope_id, host->port_name));
	host->on[ON_PORT] = address;

	/* An earlier run may have failed. */
	take_down(host);
	if (configure(host, "ip link add link $port name $vlan up type vlan id 9") ||
	    configure(host, "ip address add $ip dev $port nodad") ||
	    configure(host, "ip address add $ip dev $vlan nodad"))
		skip("cannot add a VLAN with an IPv6 address");
	enter_netns_of(host->side);
	address.sin6_scope_id = if_nametoindex(VLAN_NAME);
	enter_netns_of(NULL);
	host->on[ON_VLAN] = address;
}

static struct rdma_cm_id *listen_on(struct sockaddr_in6 address)
{
	struct rdma_cm_id *id = side_create_id(&pair.server);

	address.sin6_port = pair.server.address.sin_port;
	ASSERT_EQ(0, rdma_bind_addr(id, (void *)&address));
	ASSERT_EQ(0, rdma_listen(id, 1));
	return id;
}

static void expect_heard(int which, struct rdma_cm_id *listener)
{
	struct sockaddr_in6 to = server.on[which];
	struct rdma_addr *seen;
	int fd;

	to.sin6_port = pair.server.address.sin_port;
	to.sin6_scope_id = client.on[which].sin6_scope_id;
	enter_netns_of(&pair.client);
	fd = socket(AF_INET6, SOCK_STREAM, 0);
	enter_netns_of(NULL);
	ASSERT_EQ(0, connect(fd, (void *)&to, sizeof(to)));
	mpa_request(fd, MPA_V2, 0);

	ASSERT_EQ(listener, link_take_request(&pair).cm.listen_id);
	seen = &pair.server.id->route.addr;
	ASSERT_EQ(server.on[which].sin6_scope_id, seen->src_sin6.sin6_scope_id);
	ASSERT_EQ(server.on[which].sin6_scope_id, seen->dst_sin6.sin6_scope_id);
	side_drop_id(&pair.server);
	ASSERT_FALSE(mpa_accepted(fd));
}

/* This changes both hosts' network settings, so it is kept to simulations. */
TEST_F_NEEDS(qedr, cm_link_local_on_vlan, IWARP | INJECT)
{
	struct rdma_cm_id *listeners[LINKS], *wildcard;

	if (!opt.peer_netns)
		SKIP(return, "needs a second device in a namespace (-p, -n)");
	link_open(&pair, AS_SERVER);
	link_stop_listening(&pair);
	bring_up(&client);
	bring_up(&server);

	for (int i = 0; i < LINKS; i++)
		listeners[i] = listen_on(server.on[i]);
	for (int i = LINKS - 1; i >= 0; i--) {
		step("a listener for each, request on the %s", i == ON_VLAN ? "VLAN" : "port");
		expect_heard(i, listeners[i]);
	}
	for (int i = 0; i < LINKS; i++) {
		ASSERT_EQ(0, rdma_destroy_id(listeners[i]))
			TH_LOG("in round %d", i);
	}

	wildcard = listen_on((struct sockaddr_in6){ .sin6_family = AF_INET6 });
	for (int i = 0; i < LINKS; i++) {
		step("a wildcard, request on the %s", i == ON_VLAN ? "VLAN" : "port");
		expect_heard(i, wildcard);
	}
	ASSERT_EQ(0, take_down(&client));
	ASSERT_EQ(0, take_down(&server));
}
