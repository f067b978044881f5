/* SPDX-License-Identifier: GPL-2.0 */
/* A connection through RDMA CM, taken one step at a time. */
#ifndef QEDR_LIB_CM_H
#define QEDR_LIB_CM_H

#include "qedr_lib_rc.h"

/* The QP of @end is not attached to @id, so librdmacm never touches it. */
struct side {
	struct end end;
	struct sockaddr_in address;
	struct rdma_event_channel *events;
	struct rdma_cm_id *id;
	int wait_ms;		/* for each event */
};

struct link {
	struct side client, server;
	struct rdma_cm_id *listener;
};

/* An acknowledged event, with its own copy of the private data. */
struct event {
	struct rdma_cm_event cm;
	uint8_t data[256];
};

enum role { AS_CLIENT, AS_SERVER };

/* Opens both sides, with the device under test in @role, and listens. */
void link_open(struct link *link, enum role role);
void link_listen(struct link *link, int backlog);
void link_stop_listening(struct link *link);
void link_resolve(struct link *link);
/* These return 0 or an errno. @param may be NULL; its QP number is filled in. */
int link_connect(struct link *link, const struct rdma_conn_param *param);
int link_accept(struct link *link, const struct rdma_conn_param *param);
struct event link_take_request(struct link *link);
/* Resolves, connects and takes the request. */
void link_request(struct link *link);
void link_establish(struct link *link);
/* Connects two ends whose QPs are in INIT, and leaves each its id. */
void link_ends(struct end *active, struct end *passive);
/* Drops both ids and gives both sides a new QP. */
void link_renew(struct link *link);
/* A fresh connection must carry data both ways and close in good order. */
void link_expect_working(struct link *link);

/* @ip is of either version, and @port in network order. */
struct sockaddr_storage address_of(const char *ip, in_port_t port);
/* Ids and sockets stay in the namespace in which they were made. NULL goes home. */
void enter_netns_of(const struct side *side);
struct rdma_cm_id *side_create_id(struct side *side);
void side_resolve(struct side *side, struct sockaddr *from, struct sockaddr *to);
void side_drop_id(struct side *side);
void side_drop_qp(struct side *side);
/* Runs ip(8)'s @commands, with ';' between them and $port as the netdev. 0 if all succeed. */
int side_ip(const struct side *side, const char *commands);
struct event next_event(struct side *side);
struct event expect_event(struct side *side, enum rdma_cm_event_type type);

enum mpa_kind { MPA_V1 = 1, MPA_V2, MPA_V2_WITH_RTR };

void mpa_request(int fd, enum mpa_kind kind, size_t data_length);
/* Sends an MPA request from a plain TCP socket of the client's host. */
int mpa_dial(struct link *link, enum mpa_kind kind, size_t data_length);
/* Connects the client to a plain TCP socket, which accepts and allows every RTR. */
int mpa_answer(struct link *link);
/* Likewise, with the client's @param and the socket's @ird. Its ORD is 1. */
int mpa_answer_with(struct link *link, const struct rdma_conn_param *param, uint16_t ird);
void mpa_reset(int fd);
/* Waits for the reply and returns whether it accepts. Closes @fd. */
bool mpa_accepted(int fd);

/* Waits until the simulated adapter's status shows @field at @value. */
void expect_adapter(const char *field, int value);

/* Takes note of the device's connection counters. Skips unless it has a peer. */
void start_counting(void);
/* Since the last call, each counter has grown by as many times as it is in @names. */
void expect_counted(const char *names);

#endif
