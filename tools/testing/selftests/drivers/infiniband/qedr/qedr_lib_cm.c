// SPDX-License-Identifier: GPL-2.0
/* The steps of a connection, through librdmacm or from a TCP socket. */
#include <fcntl.h>
#include <sched.h>
#include <arpa/inet.h>
#include <net/if.h>
#include <sys/socket.h>

#include "qedr_lib_cm.h"

#define MPA_CRC		0x40
#define MPA_REJECT	0x20
#define MPA_ENHANCED	0x10
#define MPA_ANY_RTR	0xc0
#define BACKLOG		64
/* The RDMA core can miss a very quick ARP reply, and then takes all of this. */
#define RESOLVE_MS	2000

/* RFC 5044, section 7.1 */
struct mpa_header {
	char key[16];
	uint8_t flags;
	uint8_t revision;
	uint16_t length;
};

struct mpa_frame {
	struct mpa_header header;
	uint8_t data[512];
};

struct sockaddr_storage address_of(const char *ip, in_port_t port)
{
	struct sockaddr_storage address = {};
	struct sockaddr_in6 *v6 = (void *)&address;
	struct sockaddr_in *v4 = (void *)&address;

	if (inet_pton(AF_INET, ip, &v4->sin_addr)) {
		v4->sin_family = AF_INET;
		v4->sin_port = port;
	} else {
		CHECK(inet_pton(AF_INET6, ip, &v6->sin6_addr));
		v6->sin6_family = AF_INET6;
		v6->sin6_port = port;
	}
	return address;
}

void enter_netns_of(const struct side *side)
{
	static int home = -1;
	char path[256];
	int fd;

	if (!opt.peer_netns)
		return;
	if (home < 0)
		home = open("/proc/thread-self/ns/net", O_RDONLY);
	if (!side || side->end.context->device == opt.device) {
		CHECK_OK(setns(home, CLONE_NEWNET));
		return;
	}
	snprintf(path, sizeof(path), "/run/netns/%s", opt.peer_netns);
	fd = open(path, O_RDONLY);
	if (fd < 0 || setns(fd, CLONE_NEWNET))
		FAIL("cannot enter %s: %s", path, strerror(errno));
	close(fd);
}

struct rdma_cm_id *side_create_id(struct side *side)
{
	struct rdma_cm_id *id;

	enter_netns_of(side);
	CHECK_OK(rdma_create_id(side->events, &id, NULL, RDMA_PS_TCP));
	enter_netns_of(NULL);
	return id;
}

void side_drop_id(struct side *side)
{
	if (side->id)
		CHECK_OK(rdma_destroy_id(side->id));
	side->id = NULL;
}

void side_drop_qp(struct side *side)
{
	if (side->end.qp)
		CHECK_OK(ibv_destroy_qp(side->end.qp));
	side->end.qp = NULL;
}

int side_ip(const struct side *side, const char *commands)
{
	char port[IF_NAMESIZE], script[1024];
	unsigned int ifindex;
	int status;

	enter_netns_of(side);
	device_address(side->end.context, &ifindex);
	MUST(if_indextoname(ifindex, port));
	snprintf(script, sizeof(script), "port=%s\nip -force -batch - <<END\n%s\nEND",
		 port, commands);
	for (char *end = script; (end = strchr(end, ';'));)
		*end = '\n';
	status = system(script);
	enter_netns_of(NULL);
	return status;
}

static void side_join(struct side *side, int wait_ms)
{
	side->wait_ms = wait_ms;
	side->events = MUST(rdma_create_event_channel());
	enter_netns_of(side);
	side->address = device_address(side->end.context, NULL);
	enter_netns_of(NULL);
}

static void side_open(struct side *side, struct ibv_device *device)
{
	end_open(&side->end, device, NULL);
	qp_bring_to(side->end.qp, IBV_QPS_INIT, NULL);
	/* Long enough for the driver's and the adapter's own time-outs. */
	side_join(side, 3 * WAIT_MS);
}

static void side_renew(struct side *side)
{
	struct ibv_qp_init_attr attr = end_qp_attr(&side->end);

	side_drop_id(side);
	side_drop_qp(side);
	side->end.qp = MUST(ibv_create_qp(side->end.pd, &attr));
	qp_bring_to(side->end.qp, IBV_QPS_INIT, NULL);
}

/* A side whose QP librdmacm makes has no context of ours. */
static const char *side_name(const struct side *side)
{
	return side->end.context ? side->end.context->device->name : "a side";
}

struct event next_event(struct side *side)
{
	struct rdma_cm_event *cm;
	struct event event = {};

	if (!wait_readable(side->events->fd, side->wait_ms))
		FAIL("no connection event on %s", side_name(side));
	CHECK_OK(rdma_get_cm_event(side->events, &cm));
	event.cm = *cm;
	if (cm->param.conn.private_data)
		memcpy(event.data, cm->param.conn.private_data, cm->param.conn.private_data_len);
	CHECK_OK(rdma_ack_cm_event(cm));
	return event;
}

struct event expect_event(struct side *side, enum rdma_cm_event_type type)
{
	struct event event = next_event(side);

	if (event.cm.event != type)
		FAIL("%s with status %d on %s, expected %s", rdma_event_str(event.cm.event),
		     event.cm.status, side_name(side), rdma_event_str(type));
	return event;
}

void side_resolve(struct side *side, struct sockaddr *from, struct sockaddr *to)
{
	CHECK_OK(rdma_resolve_addr(side->id, from, to, RESOLVE_MS));
	expect_event(side, RDMA_CM_EVENT_ADDR_RESOLVED);
	CHECK_OK(rdma_resolve_route(side->id, WAIT_MS));
	expect_event(side, RDMA_CM_EVENT_ROUTE_RESOLVED);
}

void link_open(struct link *link, enum role role)
{
	memset(link, 0, sizeof(*link));
	/* An earlier case may have failed with a fault switched on. */
	if (opt.injector)
		inject("iwarp clear");
	side_open(&link->client, role == AS_CLIENT ? opt.device : opt.peer);
	side_open(&link->server, role == AS_CLIENT ? opt.peer : opt.device);
	link_listen(link, BACKLOG);
}

void link_listen(struct link *link, int backlog)
{
	link_stop_listening(link);
	link->listener = side_create_id(&link->server);
	link->server.address.sin_port = 0;
	CHECK_OK(rdma_bind_addr(link->listener, (void *)&link->server.address));
	CHECK_OK(rdma_listen(link->listener, backlog));
	link->server.address.sin_port = rdma_get_src_port(link->listener);
}

void link_stop_listening(struct link *link)
{
	if (link->listener)
		CHECK_OK(rdma_destroy_id(link->listener));
	link->listener = NULL;
}

void link_resolve(struct link *link)
{
	struct side *client = &link->client;

	client->id = side_create_id(client);
	side_resolve(client, (void *)&client->address, (void *)&link->server.address);
}

static struct rdma_conn_param param_for(struct side *side, const struct rdma_conn_param *wanted)
{
	struct rdma_conn_param param = {
		.responder_resources = READ_DEPTH,
		.initiator_depth = READ_DEPTH,
	};

	if (wanted)
		param = *wanted;
	param.qp_num = side->end.qp->qp_num;
	return param;
}

int link_connect(struct link *link, const struct rdma_conn_param *wanted)
{
	struct rdma_conn_param param = param_for(&link->client, wanted);

	return rdma_connect(link->client.id, &param) ? errno : 0;
}

int link_accept(struct link *link, const struct rdma_conn_param *wanted)
{
	struct rdma_conn_param param = param_for(&link->server, wanted);

	return rdma_accept(link->server.id, &param) ? errno : 0;
}

struct event link_take_request(struct link *link)
{
	struct event event = expect_event(&link->server, RDMA_CM_EVENT_CONNECT_REQUEST);

	link->server.id = event.cm.id;
	return event;
}

void link_request(struct link *link)
{
	link_resolve(link);
	CHECK_OK(link_connect(link, NULL));
	link_take_request(link);
}

void link_establish(struct link *link)
{
	link_request(link);
	CHECK_OK(link_accept(link, NULL));
	CHECK_OK(expect_event(&link->client, RDMA_CM_EVENT_ESTABLISHED).cm.status);
	CHECK_OK(expect_event(&link->server, RDMA_CM_EVENT_ESTABLISHED).cm.status);
}

void link_ends(struct end *active, struct end *passive)
{
	struct link link = { .client.end = *active, .server.end = *passive };

	side_join(&link.client, WAIT_MS);
	side_join(&link.server, WAIT_MS);
	link_listen(&link, 1);
	link_establish(&link);
	link_stop_listening(&link);
	active->id = link.client.id;
	passive->id = link.server.id;
}

void link_renew(struct link *link)
{
	side_renew(&link->client);
	side_renew(&link->server);
}

void link_expect_working(struct link *link)
{
	step("the connection afterwards");
	link_renew(link);
	link_listen(link, BACKLOG);
	link_establish(link);
	exchange(&link->client.end, &link->server.end, 1000);
	exchange(&link->server.end, &link->client.end, 1000);
	CHECK_OK(rdma_disconnect(link->client.id));
	expect_event(&link->client, RDMA_CM_EVENT_DISCONNECTED);
	expect_event(&link->server, RDMA_CM_EVENT_DISCONNECTED);
}

static void mpa_send(int fd, const char *key, enum mpa_kind kind, uint16_t ird,
		     size_t data_length)
{
	/* RFC 6581 puts IRD, ORD (here 1) and the RTR flags before the private data. */
	uint8_t rtr = kind == MPA_V2_WITH_RTR ? MPA_ANY_RTR : 0;
	uint8_t depths[] = { rtr | ird >> 8, ird, rtr, 1 };
	size_t skipped = kind == MPA_V1 ? 0 : sizeof(depths);
	struct mpa_frame frame = {
		.header.flags = MPA_CRC | (kind == MPA_V1 ? 0 : MPA_ENHANCED),
		.header.revision = kind == MPA_V1 ? 1 : 2,
		.header.length = htons(skipped + data_length),
	};
	size_t size = sizeof(frame.header) + skipped + data_length;

	memcpy(frame.header.key, key, sizeof(frame.header.key));
	memcpy(frame.data, depths, skipped);
	fill(frame.data + skipped, data_length, data_length);
	CHECK_EQ(write(fd, &frame, size), size);
}

static int host_socket(struct side *side)
{
	struct timeval limit = { .tv_sec = WAIT_MS / 1000 };
	int fd;

	if (opt.peer == opt.device)
		skip("the host's TCP does not reach its own adapter: needs -p");
	enter_netns_of(side);
	fd = socket(AF_INET, SOCK_STREAM, 0);
	enter_netns_of(NULL);
	CHECK_OK(bind(fd, (void *)&side->address, sizeof(side->address)));
	CHECK_OK(setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit)));
	CHECK_OK(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)));
	return fd;
}

void mpa_request(int fd, enum mpa_kind kind, size_t data_length)
{
	mpa_send(fd, "MPA ID Req Frame", kind, 1, data_length);
}

int mpa_dial(struct link *link, enum mpa_kind kind, size_t data_length)
{
	int fd = host_socket(&link->client);

	if (connect(fd, (void *)&link->server.address, sizeof(link->server.address)))
		FAIL("TCP connect: %s", strerror(errno));
	mpa_request(fd, kind, data_length);
	return fd;
}

int mpa_answer(struct link *link)
{
	return mpa_answer_with(link, NULL, 1);
}

int mpa_answer_with(struct link *link, const struct rdma_conn_param *param, uint16_t ird)
{
	socklen_t size = sizeof(link->server.address);
	struct mpa_frame request;
	int listener, fd, length;

	link->server.address.sin_port = 0;
	listener = host_socket(&link->server);
	CHECK_OK(listen(listener, 1));
	CHECK_OK(getsockname(listener, (void *)&link->server.address, &size));
	link_resolve(link);
	CHECK_OK(link_connect(link, param));
	fd = accept(listener, NULL, NULL);
	CHECK(fd >= 0);
	close(listener);

	CHECK_EQ(recv(fd, &request, sizeof(request.header), MSG_WAITALL), sizeof(request.header));
	length = ntohs(request.header.length);
	CHECK(length <= sizeof(request.data));
	CHECK_EQ(recv(fd, request.data, length, MSG_WAITALL), length);
	mpa_send(fd, "MPA ID Rep Frame", MPA_V2_WITH_RTR, ird, 0);
	return fd;
}

void mpa_reset(int fd)
{
	struct linger now = { .l_onoff = 1 };

	CHECK_OK(setsockopt(fd, SOL_SOCKET, SO_LINGER, &now, sizeof(now)));
	close(fd);
}

bool mpa_accepted(int fd)
{
	struct mpa_header reply;
	ssize_t length;

	if (!wait_readable(fd, WAIT_MS))
		FAIL("an MPA request got no answer");
	length = recv(fd, &reply, sizeof(reply), MSG_WAITALL);
	mpa_reset(fd);
	if (length != sizeof(reply))
		return false;
	CHECK_OK(memcmp(reply.key, "MPA ID Rep Frame", sizeof(reply.key)));
	return !(reply.flags & MPA_REJECT);
}

void expect_adapter(const char *field, int value)
{
	long long start = now_ms();
	const char *status;

	do {
		status = MUST(strstr(inject("iwarp status"), field));
		if (atoi(status + strlen(field) + 1) == value)
			return;
	} while (keep_waiting(start));
	FAIL("the adapter stays at '%s', expected %d", status, value);
}

static const char * const counters[] = {
	"cm_connects", "cm_connects_refused", "cm_connect_timeouts", "cm_connect_errors",
	"cm_accepts", "cm_accept_errors", "cm_rejects", "cm_requests_refused",
	"cm_closes", "cm_resets", "cm_abandoned", "stale_events",
};

static long long counts[ARRAY_SIZE(counters)];

void start_counting(void)
{
	if (opt.peer == opt.device)
		skip("both ends would count on one device: needs -p");
	for (int i = 0; i < ARRAY_SIZE(counters); i++)
		counts[i] = hw_counter(counters[i]);
}

static int occurrences(const char *name, const char *names)
{
	char *rest = strdupa(names);
	int count = 0;

	while (rest)
		count += !strcmp(strsep(&rest, " "), name);
	return count;
}

void expect_counted(const char *names)
{
	long long start = now_ms(), value;

	for (int i = 0; i < ARRAY_SIZE(counters); i++) {
		counts[i] += occurrences(counters[i], names);
		/* An outcome is counted just after its event has gone up. */
		do {
			value = hw_counter(counters[i]);
		} while (value < counts[i] && keep_waiting(start));
		if (value != counts[i])
			FAIL("%s is %lld, expected %lld", counters[i], value, counts[i]);
	}
}
