// SPDX-License-Identifier: GPL-2.0
/* A listener that lends each connection some memory. It ends with its device. */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include "user.h"

static struct rdma_cm_id *links[MAX_LINKS];
static __u8 memory[MAX_LINKS][SLOT_SIZE];
static struct ibv_mr *mr;
static struct ibv_cq *cq;

static void drop(struct rdma_cm_id **link)
{
	rdma_disconnect(*link);
	if ((*link)->qp)
		rdma_destroy_qp(*link);
	rdma_destroy_id(*link);
	*link = NULL;
}

static void admit(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = cq, .recv_cq = cq, .qp_type = IBV_QPT_RC, .cap = { 2, 2, 1, 1, 0 },
	};
	struct slot slot = { .rkey = mr->rkey };
	struct rdma_conn_param reply = {
		.private_data = &slot, .private_data_len = sizeof(slot),
		.responder_resources = 1, .initiator_depth = 1,
	};
	int i = 0;

	while (i < MAX_LINKS && links[i])
		i++;
	check(i < MAX_LINKS, WRONG_RESULT, "a free slot");
	links[i] = id;
	id->context = &links[i];
	slot.address = (uintptr_t)memory[i];
	if (rdma_create_qp(id, NULL, &attr) || rdma_accept(id, &reply))
		drop(&links[i]);
}

static void handle_event(struct rdma_event_channel *channel)
{
	enum rdma_cm_event_type type;
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	connection(!rdma_get_cm_event(channel, &event));
	type = event->event;
	id = event->id;
	rdma_ack_cm_event(event);

	if (type == RDMA_CM_EVENT_DEVICE_REMOVAL)
		quit(CONNECTION_FAILED, "the device was removed");
	else if (type == RDMA_CM_EVENT_CONNECT_REQUEST)
		admit(id);
	else if (type != RDMA_CM_EVENT_ESTABLISHED && id->context)
		drop(id->context);
}

/* A line of input drops every connection: a client may have gone without a word. */
void serve(const char *host, const char *port)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct sockaddr_in address = socket_address(host, port);
	struct rdma_cm_id *listener;

	connection(channel && !rdma_create_id(channel, &listener, NULL, RDMA_PS_TCP));
	connection(!rdma_bind_addr(listener, (struct sockaddr *)&address) && listener->verbs);
	verb(cq = ibv_create_cq(listener->verbs, 16, NULL, NULL, 0));
	verb(mr = ibv_reg_mr(listener->pd, memory, sizeof(memory), IBV_ACCESS_LOCAL_WRITE |
			     IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ));
	connection(!rdma_listen(listener, MAX_LINKS));
	puts("listening");

	for (;;) {
		struct pollfd fds[] = { { channel->fd, POLLIN, 0 }, { 0, POLLIN, 0 } };

		poll(fds, 2, -1);
		if (fds[0].revents) {
			handle_event(channel);
		} else if (await_input(0)) {
			for (int i = 0; i < MAX_LINKS; i++)
				if (links[i])
					drop(&links[i]);
			puts("dropped");
		}
	}
}
