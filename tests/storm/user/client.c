// SPDX-License-Identifier: GPL-2.0
/* Connections to the server. Nothing here spins: the guest has no time to spare. */
#include <malloc.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "qedr_lib_batch.h"
#include "user.h"

#define IB_CM_REJ_STALE_CONN 10

static int patience(void)
{
	return atoi(getenv("PATIENCE") ?: "90");
}

/* The end of the input ends any wait, and the program. */
static void await_readable(int fd, const char *what)
{
	struct pollfd fds[] = { { fd, POLLIN, 0 }, { 0, 0, 0 } };

	if (!poll(fds, 2, patience() * 1000))
		quit(CONNECTION_FAILED, "no %s within %d s", what, patience());
	if (fds[1].revents)
		exit(0);
}

/* Private data goes to @data, which stays as it is if there is none. */
static enum rdma_cm_event_type next_event(struct client *client, struct rdma_cm_id *id,
					  struct slot *data)
{
	enum rdma_cm_event_type type;
	struct rdma_cm_event *event;
	bool wanted;

	do {
		size_t size;

		await_readable(client->events->fd, "connection event");
		connection(!rdma_get_cm_event(client->events, &event));
		type = event->event;
		wanted = event->id == id;
		client->event_status = event->status;
		size = event->param.conn.private_data_len;
		if (wanted && data && size)
			memcpy(data, event->param.conn.private_data,
			       size < sizeof(*data) ? size : sizeof(*data));
		rdma_ack_cm_event(event);
	} while (!wanted && type != RDMA_CM_EVENT_DEVICE_REMOVAL);
	return type;
}

static void expect_event(const struct client *client, enum rdma_cm_event_type got,
			 enum rdma_cm_event_type want)
{
	if (got != want)
		quit(CONNECTION_FAILED, "got %s for reason %d, want %s", rdma_event_str(got),
		     client->event_status, rdma_event_str(want));
}

static struct rdma_cm_id *resolve(struct client *client, const char *port)
{
	struct sockaddr_in from = socket_address(client->from, "0");
	struct sockaddr_in to = socket_address(client->to, port);
	struct rdma_cm_id *id;

	connection(!rdma_create_id(client->events, &id, NULL, RDMA_PS_TCP));
	/* RDMA CM can miss a prompt ARP reply, and then looks again only after this time. */
	connection(!rdma_resolve_addr(id, (struct sockaddr *)&from, (struct sockaddr *)&to, 5000));
	expect_event(client, next_event(client, id, NULL), RDMA_CM_EVENT_ADDR_RESOLVED);
	connection(!rdma_resolve_route(id, 30000));
	expect_event(client, next_event(client, id, NULL), RDMA_CM_EVENT_ROUTE_RESOLVED);
	return id;
}

static __u64 iova(const struct client *client, int half)
{
	return client->zero_based ? (__u64)half * SLOT_SIZE : (uintptr_t)client->buffer[half];
}

/* If the provider can, two clients in three have a parent domain, one with a thread domain. */
static void create_cq(struct client *client)
{
	struct ibv_context *context = client->pd->context;
	struct ibv_parent_domain_init_attr domain = { .pd = client->pd };
	struct ibv_cq_init_attr_ex attr = {
		.cqe = 4 * MAX_LINKS, .channel = client->completions,
		.wc_flags = IBV_WC_STANDARD_FLAGS, .comp_mask = IBV_CQ_INIT_ATTR_MASK_PD,
	};
	int kind = random() % 3;

	if (kind == 2)
		domain.td = ibv_alloc_td(context, &(struct ibv_td_init_attr){});
	verb(kind != 2 || domain.td || errno == EOPNOTSUPP);
	if (kind)
		attr.parent_domain = ibv_alloc_parent_domain(context, &domain);
	verb(!kind || attr.parent_domain || errno == EOPNOTSUPP);

	client->td = domain.td;
	client->parent = attr.parent_domain;
	if (client->parent)
		verb(client->cq = ibv_cq_ex_to_cq(ibv_create_cq_ex(context, &attr)));
	else
		verb(client->cq = ibv_create_cq(context, attr.cqe, NULL, attr.channel, 0));
}

void client_open(struct client *client)
{
	unsigned int access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE;
	struct ibv_context *context;
	struct rdma_cm_id *id;

	connection(client->events = rdma_create_event_channel());
	id = resolve(client, client->port);
	context = id->verbs;
	verb(client->pd = ibv_alloc_pd(context));
	verb(client->completions = ibv_create_comp_channel(context));
	create_cq(client);
	/* An iova of 0 needs a buffer that starts with a page. */
	verb(client->buffer = valloc(2 * SLOT_SIZE));
	if (client->zero_based)
		access |= IBV_ACCESS_ZERO_BASED;
	verb(client->mr = ibv_reg_mr_iova2(client->pd, client->buffer, 2 * SLOT_SIZE,
					   iova(client, 0), access));
	rdma_destroy_id(id);
}

void client_close(struct client *client)
{
	verb(!ibv_dereg_mr(client->mr));
	free(client->buffer);
	verb(!ibv_destroy_cq(client->cq));
	verb(!ibv_destroy_comp_channel(client->completions));
	verb(!client->parent || !ibv_dealloc_pd(client->parent));
	verb(!client->td || !ibv_dealloc_td(client->td));
	verb(!ibv_dealloc_pd(client->pd));
	rdma_destroy_event_channel(client->events);
}

struct ibv_qp *client_create_qp(struct client *client)
{
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = client->cq, .recv_cq = client->cq, .qp_type = IBV_QPT_RC,
		.cap = { 4, 2, 1, 1, 0 }, .pd = client->parent ?: client->pd,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.send_ops_flags = IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_READ,
	};
	struct ibv_qp *qp;

	if (client->parent)
		attr.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	verb(qp = ibv_create_qp_ex(client->pd->context, &attr));
	return qp;
}

/* Returns the status of the next send. Receives are there only to be flushed. */
enum ibv_wc_status client_poll(struct client *client)
{
	bool armed = false;
	struct ibv_cq *cq;
	struct ibv_wc wc;
	void *context;

	for (;;) {
		if ((client->parent ? iterate_cq : ibv_poll_cq)(client->cq, 1, &wc) > 0) {
			if (wc.wr_id)
				return wc.status;
			check(wc.status, WRONG_RESULT, "a receive without a send");
		} else if (!armed) {
			verb(!ibv_req_notify_cq(client->cq, 0));
			armed = true;
		} else {
			await_readable(client->completions->fd, "completion");
			connection(!ibv_get_cq_event(client->completions, &cq, &context));
			ibv_ack_cq_events(cq, 1);
			armed = false;
		}
	}
}

static void follow_cm(struct link *link, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = { .qp_state = state };
	int mask;

	connection(!rdma_init_qp_attr(link->id, &attr, &mask));
	if (mask & IBV_QP_AV)
		path_check(link->qp->pd, &attr.ah_attr);
	verb(!ibv_modify_qp(link->qp, &attr, mask));
}

static enum rdma_cm_event_type request_once(struct client *client, struct link *link,
					    const char *port)
{
	struct rdma_conn_param param = {
		.responder_resources = 1, .initiator_depth = 1, .retry_count = 7,
		.qp_num = link->qp->qp_num,
		/* No NVMe-oF target takes this for a record of its own. */
		.private_data = "storm", .private_data_len = 5,
	};

	link->id = resolve(client, port);
	connection(link->id->verbs == link->qp->context);
	follow_cm(link, IBV_QPS_INIT);
	connection(!rdma_connect(link->id, &param));
	return next_event(client, link->id, &link->remote);
}

/*
 * qed reuses a QP's number at once, maybe before the peer has heard that a killed program's
 * connection is over. The peer then calls the request stale, and ends the old connection.
 */
static enum rdma_cm_event_type request(struct client *client, struct link *link, const char *port)
{
	time_t deadline = time(NULL) + patience();

	for (;;) {
		enum rdma_cm_event_type answer = request_once(client, link, port);

		if (answer != RDMA_CM_EVENT_REJECTED ||
		    client->event_status != IB_CM_REJ_STALE_CONN || time(NULL) > deadline)
			return answer;
		rdma_destroy_id(link->id);
		memset(&link->remote, 0, sizeof(link->remote));
	}
}

/* An NVMe-oF target gives its reason for a rejection; a closed port gives none. */
bool client_knock(struct client *client, const char *port)
{
	struct link link = { .qp = client_create_qp(client) };
	enum rdma_cm_event_type answer = request(client, &link, port);

	verb(!ibv_destroy_qp(link.qp));
	rdma_destroy_id(link.id);
	return answer == RDMA_CM_EVENT_REJECTED && link.remote.address;
}

void link_connect(struct client *client, struct link *link, struct ibv_qp *qp)
{
	struct ibv_sge sge = { iova(client, 1), SLOT_SIZE, client->mr->lkey };
	struct ibv_recv_wr receive = { .sg_list = &sge, .num_sge = 1 }, *bad;
	enum rdma_cm_event_type answer;

	link->qp = qp;
	answer = request(client, link, client->port);
	if (answer == RDMA_CM_EVENT_CONNECT_RESPONSE) {
		follow_cm(link, IBV_QPS_RTR);
		follow_cm(link, IBV_QPS_RTS);
		connection(!rdma_establish(link->id));
	} else {
		expect_event(client, answer, RDMA_CM_EVENT_ESTABLISHED);
	}
	connection(!ibv_post_recv(qp, &receive, &bad));
}

/* Writes come from the first half of the buffer, and reads go to the second. */
void link_post(struct client *client, struct link *link, enum ibv_wr_opcode opcode, int size)
{
	struct ibv_sge sge = { iova(client, opcode == IBV_WR_RDMA_READ), size, client->mr->lkey };
	struct ibv_send_wr *bad, wr = {
		.wr_id = 1, .sg_list = &sge, .num_sge = 1, .opcode = opcode,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = { link->remote.address, link->remote.rkey },
	};

	if (client->parent)
		connection(!batch_post(link->qp, &wr));
	else
		connection(!ibv_post_send(link->qp, &wr, &bad));
}

static void transfer(struct client *client, struct link *link, enum ibv_wr_opcode opcode, int size)
{
	enum ibv_wc_status status;

	link_post(client, link, opcode, size);
	status = client_poll(client);
	if (status)
		quit(CONNECTION_FAILED, "a work request failed: %s", ibv_wc_status_str(status));
}

void link_verify(struct client *client, struct link *link)
{
	int size = SLOT_SIZE / 2 + random() % (SLOT_SIZE / 2);
	__u8 salt = random();

	for (int i = 0; i < size; i++) {
		client->buffer[0][i] = salt + i + i / 251;
		client->buffer[1][i] = ~client->buffer[0][i];
	}
	transfer(client, link, IBV_WR_RDMA_WRITE, size);
	transfer(client, link, IBV_WR_RDMA_READ, size);
	if (memcmp(client->buffer[0], client->buffer[1], size))
		quit(WRONG_RESULT, "acknowledged data reads back wrong");
}

void link_close(struct client *client, struct link *link)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };

	connection(!rdma_disconnect(link->id));
	expect_event(client, next_event(client, link->id, NULL), RDMA_CM_EVENT_DISCONNECTED);
	if (link->qp->context->device->transport_type == IBV_TRANSPORT_IB)
		verb(!ibv_modify_qp(link->qp, &attr, IBV_QP_STATE));
	verb(!ibv_destroy_qp(link->qp));
	rdma_destroy_id(link->id);
}
