// SPDX-License-Identifier: GPL-2.0
/*
 * The user programs of the storm and of the owner's scenarios.
 *
 *	storm-user serve ADDRESS PORT
 *	storm-user COMMAND FROM TO PORT [ARGUMENT]
 *
 * Each reports its progress in lines of output, and ends when its input does.
 */
#include <arpa/inet.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "user.h"

void quit(enum status status, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
	exit(status);
}

void check(bool ok, enum status status, const char *what)
{
	if (!ok)
		quit(status, "%s: %s", what, strerror(errno));
}

struct sockaddr_in socket_address(const char *host, const char *port)
{
	return (struct sockaddr_in){
		.sin_family = AF_INET,
		.sin_port = htons(atoi(port)),
		.sin_addr.s_addr = inet_addr(host),
	};
}

/* Returns whether an empty line came in that time. */
bool await_input(int milliseconds)
{
	struct pollfd input = { 0, POLLIN, 0 };
	char newline;

	if (!poll(&input, 1, milliseconds))
		return false;
	if (read(0, &newline, 1) != 1)
		exit(0);
	return true;
}

static void say_and_wait(const char *line)
{
	puts(line);
	await_input(-1);
}

static struct client reversed(const struct client *client)
{
	return (struct client){ .from = client->to, .to = client->from, .port = client->port };
}

static void connect_new(struct client *client, struct link *link)
{
	link_connect(client, link, client_create_qp(client));
	link_verify(client, link);
}

/* The life of one connection and of all that it needs. */
static void visit(struct client client)
{
	struct link link;

	client_open(&client);
	connect_new(&client, &link);
	link_use_optional_verb(&client, &link);
	link_close(&client, &link);
	client_close(&client);
}

static void once(struct client *client, const char *kind)
{
	client->zero_based = !strcmp(kind, "zero-based");
	visit(*client);
}

/* One connection that lasts, and brief ones in both directions. */
static void traffic(struct client *client, const char *pause_ms)
{
	struct client ways[] = { reversed(client), *client };
	struct link lasting;

	client_open(client);
	connect_new(client, &lasting);
	for (int i = 0;; i++) {
		puts("verified");
		visit(ways[i % 2]);
		await_input(atoi(pause_ms));
		link_verify(client, &lasting);
	}
}

static void knock(struct client *client, const char *port)
{
	client_open(client);
	if (!client_knock(client, port))
		quit(CONNECTION_FAILED, "nothing listens on port %s", port);
}

static void both_ways(struct client *client, const char *unused)
{
	visit(*client);
	visit(reversed(client));
}

static void busy(struct client *client, const char *count)
{
	struct link links[MAX_LINKS];

	client_open(client);
	for (int i = 0;; i++) {
		if (i < atoi(count)) {
			connect_new(client, &links[i]);
			puts("connected");
		}
		link_verify(client, &links[i % atoi(count)]);
		link_use_optional_verb(client, &links[i % atoi(count)]);
	}
}

/* A read with a wrong key fails the QPs at both ends. */
static void fail_together(struct client *client, const char *count)
{
	struct link links[MAX_LINKS];
	int n = atoi(count);

	client_open(client);
	for (int i = 0; i < n; i++)
		link_connect(client, &links[i], client_create_qp(client));
	link_verify(client, &links[n - 1]);
	say_and_wait("connected");

	for (int i = 0; i < n; i++) {
		links[i].remote.rkey ^= 0x55;
		link_post(client, &links[i], IBV_WR_RDMA_READ, 8);
	}
	for (int i = 0; i < n; i++)
		check(client_poll(client), WRONG_RESULT, "a read with a wrong key succeeded");
	say_and_wait("failed");
}

static void move(struct ibv_qp *qp, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = { .qp_state = state, .port_num = 1 };
	int mask = IBV_QP_STATE;

	if (state == IBV_QPS_INIT)
		mask |= IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
	if (state == IBV_QPS_INIT && qp->context->device->transport_type == IBV_TRANSPORT_IB)
		mask |= IBV_QP_PKEY_INDEX;
	errno = ibv_modify_qp(qp, &attr, mask);
	if (errno)
		quit(VERB_FAILED, "a QP cannot go to state %d: %s", state, strerror(errno));
}

/* The newest QP of a pool is reset after the others have gone, and then used. */
static void reset_in_pool(struct client *client, const char *count)
{
	struct ibv_qp *pool[atoi(count)], *qp = NULL, *newcomer;
	struct link link;

	client_open(client);
	for (int i = 0; i < atoi(count); i++) {
		qp = client_create_qp(client);
		move(qp, IBV_QPS_INIT);
		pool[i] = qp;
	}
	for (int i = 0; pool[i] != qp; i++)
		verb(!ibv_destroy_qp(pool[i]));
	for (int i = 0; i < 2; i++) {
		move(qp, IBV_QPS_ERR);
		move(qp, IBV_QPS_RESET);
		move(qp, IBV_QPS_INIT);
	}
	newcomer = client_create_qp(client);
	if (newcomer->qp_num == qp->qp_num)
		quit(WRONG_RESULT, "a new QP got the number of one that was reset");
	link_connect(client, &link, qp);
	link_verify(client, &link);
	link_close(client, &link);
}

/* libqedr sends a small write on an idle QP as a DPM burst, and saves no doorbell for it. */
static void bursts(struct client *client, const char *count)
{
	struct link link;
	struct ibv_wc wc;

	client_open(client);
	link_connect(client, &link, client_create_qp(client));
	for (int i = 0; i < atoi(count); i++) {
		link_post(client, &link, IBV_WR_RDMA_WRITE, 8);
		while (!ibv_poll_cq(client->cq, 1, &wc))
			;
		connection(!wc.status);
	}
	say_and_wait("sent");
	link_verify(client, &link);
	link_close(client, &link);
}

static const struct command {
	const char *name;
	void (*run)(struct client *client, const char *argument);
} commands[] = {
	{ "once", once },
	{ "traffic", traffic },
	{ "knock", knock },
	{ "both-ways", both_ways },
	{ "busy", busy },
	{ "fail-together", fail_together },
	{ "reset-in-pool", reset_in_pool },
	{ "bursts", bursts },
	{}
};

int main(int argc, char **argv)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	srandom(getpid());
	if (argc == 4 && !strcmp(argv[1], "serve"))
		serve(argv[2], argv[3]);

	for (const struct command *command = commands; argc > 4 && command->name; command++) {
		struct client client = { .from = argv[2], .to = argv[3], .port = argv[4] };

		if (strcmp(argv[1], command->name))
			continue;
		command->run(&client, argv[5] ?: "");
		puts("done");
		return 0;
	}
	quit(WRONG_RESULT, "no such command, or too few arguments");
}
