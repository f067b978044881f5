/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STORM_USER_H
#define STORM_USER_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <linux/types.h>
#include <rdma/rdma_cma.h>

#define SLOT_SIZE 6000
#define MAX_LINKS 128

/* The storm allows the first two failures in some rounds, and the last in none. */
enum status {
	CONNECTION_FAILED = 1,
	VERB_FAILED,
	WRONG_RESULT,
};

/* The private data of an accept: the connection's part of the server's memory. */
struct slot {
	__u64 address;
	__u32 rkey;
};

struct link {
	struct rdma_cm_id *id;
	struct ibv_qp *qp;
	struct slot remote;
};

/* What the connections from one address share. */
struct client {
	const char *from, *to, *port;
	bool zero_based;

	struct rdma_event_channel *events;
	int event_status;
	struct ibv_comp_channel *completions;
	struct ibv_pd *pd;
	struct ibv_pd *parent;		/* if it uses ibv_wr_*() and an extended CQ */
	struct ibv_td *td;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	__u8 (*buffer)[SLOT_SIZE];
};

void quit(enum status status, const char *format, ...);
void check(bool ok, enum status status, const char *what);
struct sockaddr_in socket_address(const char *host, const char *port);
bool await_input(int milliseconds);

#define verb(ok) check(!!(ok), VERB_FAILED, #ok)
#define connection(ok) check(!!(ok), CONNECTION_FAILED, #ok)

void client_open(struct client *client);
void client_close(struct client *client);
struct ibv_qp *client_create_qp(struct client *client);
enum ibv_wc_status client_poll(struct client *client);
bool client_knock(struct client *client, const char *port);

void link_connect(struct client *client, struct link *link, struct ibv_qp *qp);
void link_post(struct client *client, struct link *link, enum ibv_wr_opcode opcode, int size);
void link_verify(struct client *client, struct link *link);
void link_close(struct client *client, struct link *link);

void path_check(struct ibv_pd *pd, struct ibv_ah_attr *path);
void link_use_optional_verb(struct client *client, struct link *link);

void serve(const char *host, const char *port);

#endif
