// SPDX-License-Identifier: GPL-2.0
/*
 * A connect follows the host's network as it is then, whatever RDMA CM resolved.
 * These cases change that network, so they are kept to simulations.
 */
#include <arpa/inet.h>
#include <netinet/tcp.h>

#include "qedr_harness.h"
#include "qedr_lib_cm.h"

#define NEAR4	"198.51.100.1"
#define FAR4	"198.51.100.2"
#define NEAR6	"2001:db8:5::1"
#define FAR6	"2001:db8:5::2"
#define FAR_MAC	" lladdr 02:00:00:00:99:99"

static void resolve_between(struct side *side, const char *near, const char *far)
{
	struct sockaddr_storage from = address_of(near, 0), to = address_of(far, htons(7000));

	side_drop_id(side);
	side->id = side_create_id(side);
	side_resolve(side, (void *)&from, (void *)&to);
}

/* Deleting a netdev would hang if the connect had kept a reference to it. */
TEST_F_NEEDS(qedr, cm_source_address_has_moved, IWARP | INJECT)
{
	static const struct {
		const char *where, *links;
		int err;
	} cases[] = {
		{ "a macvlan", "link add link $port name qedr_top group 77 up type macvlan",
		  EADDRNOTAVAIL },
		{ "an 802.1ad VLAN",
		  "link add link $port name qedr_top group 77 up type vlan proto 802.1ad id 9",
		  EADDRNOTAVAIL },
		{ "a VLAN of a macvlan",
		  "link add link $port name qedr_low group 77 up type macvlan;"
		  "link add link qedr_low name qedr_top up type vlan id 9", EADDRNOTAVAIL },
		{ "a VLAN of a VLAN",
		  "link add link $port name qedr_low group 77 up type vlan id 8;"
		  "link add link qedr_low name qedr_top up type vlan id 9", EADDRNOTAVAIL },
		{ "a VLAN that is down",
		  "link add link $port name qedr_top group 77 type vlan id 9", ENETUNREACH },
	};
	struct link link;

	link_open(&link, AS_CLIENT);
	for (int i = 0; i < ARRAY_SIZE(cases); i++) {
		int err;

		step("to %s", cases[i].where);
		ASSERT_EQ(0, side_ip(&link.client, "address replace " NEAR4 "/24 dev $port;"
				     "neighbour replace " FAR4 " dev $port" FAR_MAC));
		resolve_between(&link.client, NEAR4, FAR4);
		ASSERT_EQ(0, side_ip(&link.client, cases[i].links));
		ASSERT_EQ(0, side_ip(&link.client, "neighbour delete " FAR4 " dev $port;"
				     "address delete " NEAR4 "/24 dev $port;"
				     "address add " NEAR4 "/24 dev qedr_top;"
				     "neighbour add " FAR4 " dev qedr_top" FAR_MAC));
		err = link_connect(&link, NULL);
		ASSERT_EQ(0, side_ip(&link.client, "link delete group 77"));
		ASSERT_EQ(cases[i].err, err);
	}
	side_drop_id(&link.client);
	link_establish(&link);
}

TEST_F_NEEDS(qedr, cm_route_has_changed, IWARP | INJECT)
{
	int prohibited, elsewhere;
	struct link link;

	link_open(&link, AS_CLIENT);
	if (side_ip(&link.client, "address replace " NEAR6 "/64 dev $port nodad;"
		    "neighbour replace " FAR6 " dev $port" FAR_MAC))
		SKIP(return, "cannot add an IPv6 address");

	resolve_between(&link.client, NEAR6, FAR6);
	ASSERT_EQ(0, side_ip(&link.client, "route add prohibit " FAR6));
	prohibited = link_connect(&link, NULL);
	ASSERT_EQ(0, side_ip(&link.client, "route delete prohibit " FAR6));

	resolve_between(&link.client, NEAR6, FAR6);
	ASSERT_EQ(0, side_ip(&link.client, "link add link $port name qedr_top up type vlan id 9;"
			     "route add " FAR6 " dev qedr_top"));
	elsewhere = link_connect(&link, NULL);
	ASSERT_EQ(0, side_ip(&link.client, "link delete qedr_top;"
			     "neighbour delete " FAR6 " dev $port;"
			     "address delete " NEAR6 "/64 dev $port"));
	ASSERT_EQ(EACCES, prohibited);
	ASSERT_EQ(ENETUNREACH, elsewhere);
}

TEST_F_NEEDS(qedr, cm_mss_follows_the_route, IWARP | INJECT)
{
	socklen_t size = sizeof(struct tcp_info);
	char add[64], delete[64];
	struct tcp_info info;
	struct link link;
	const char *far;
	int fd;

	if (opt.peer == opt.device)
		SKIP(return, "needs a second device (-p)");
	link_open(&link, AS_CLIENT);
	far = inet_ntoa(link.server.address.sin_addr);
	snprintf(add, sizeof(add), "route add %s dev $port mtu 1200", far);
	snprintf(delete, sizeof(delete), "route delete %s dev $port", far);

	ASSERT_EQ(0, side_ip(&link.client, add));
	fd = mpa_answer(&link);
	ASSERT_EQ(0, side_ip(&link.client, delete));
	expect_event(&link.client, RDMA_CM_EVENT_ESTABLISHED);
	ASSERT_EQ(0, getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size));
	ASSERT_EQ(1160, info.tcpi_snd_mss +
		  (info.tcpi_options & TCPI_OPT_TIMESTAMPS ? TCPOLEN_TSTAMP_APPA : 0));
	mpa_reset(fd);
}
