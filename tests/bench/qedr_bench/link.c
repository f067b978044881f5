// SPDX-License-Identifier: GPL-2.0
/* The connection between adapters 1 and 2, and the unmeasured traffic on it. */
#include <linux/delay.h>

#include "bench.h"

#define NEAR_ADDRESS	0xc0000201
#define FAR_ADDRESS	0xc0000202
#define DEPTH		(BENCH_BATCH + BENCH_CHAIN)

struct bench_end bench_near, bench_far;

static struct rdma_cm_id *listener;

static void cq_notified(struct ib_cq *cq, void *context)
{
	struct bench_end *end = context;

	complete(&end->notified);
}

int bench_end_open(struct bench_end *end, struct ib_device *device, unsigned int cq_size)
{
	struct ib_cq_init_attr attr = { .cqe = cq_size };
	void *made;

	init_completion(&end->notified);
	made = ib_alloc_pd(device, 0);
	if (IS_ERR(made))
		return PTR_ERR(made);
	end->pd = made;
	made = ib_create_cq(device, cq_notified, NULL, end, &attr);
	if (IS_ERR(made))
		return PTR_ERR(made);
	end->send_cq = made;
	made = ib_create_cq(device, cq_notified, NULL, end, &attr);
	if (IS_ERR(made))
		return PTR_ERR(made);
	end->recv_cq = made;

	end->page = alloc_page(GFP_KERNEL | __GFP_ZERO);
	if (!end->page)
		return -ENOMEM;
	end->sge.addr = ib_dma_map_page(device, end->page, 0, PAGE_SIZE, DMA_BIDIRECTIONAL);
	if (ib_dma_mapping_error(device, end->sge.addr))
		return -ENOMEM;
	end->sge.length = BENCH_MESSAGE;
	end->sge.lkey = end->pd->local_dma_lkey;
	return 0;
}

/* Also after bench_end_open() has failed. */
void bench_end_close(struct bench_end *end)
{
	if (end->qp)
		rdma_destroy_qp(end->cm.id);
	if (end->sge.length)
		ib_dma_unmap_page(end->pd->device, end->sge.addr, PAGE_SIZE, DMA_BIDIRECTIONAL);
	if (end->page)
		__free_page(end->page);
	if (end->recv_cq)
		ib_destroy_cq(end->recv_cq);
	if (end->send_cq)
		ib_destroy_cq(end->send_cq);
	if (end->pd)
		ib_dealloc_pd(end->pd);
	kv_cm_close(&end->cm);
	memset(end, 0, sizeof(*end));
}

struct ib_qp_init_attr bench_qp_attr(const struct bench_end *end, unsigned int depth)
{
	return (struct ib_qp_init_attr) {
		.qp_type = IB_QPT_RC,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.send_cq = end->send_cq,
		.recv_cq = end->recv_cq,
		.cap = { depth, depth, 1, 1 },
	};
}

static struct sockaddr_in address(u32 ip, u16 port)
{
	return (struct sockaddr_in){ AF_INET, htons(port), { htonl(ip) } };
}

int bench_bind_near(struct bench_end *end)
{
	kv_cm_init(&end->cm, &init_net, BENCH_TIMEOUT);
	return kv_cm_bind(&end->cm, address(NEAR_ADDRESS, 0));
}

static int create_qp(struct bench_end *end)
{
	struct ib_qp_init_attr attr;
	int err = bench_end_open(end, end->cm.id->device, DEPTH);

	if (err)
		return err;
	attr = bench_qp_attr(end, DEPTH);
	err = rdma_create_qp(end->cm.id, end->pd, &attr);
	end->qp = end->cm.id->qp;
	return err;
}

static int handshake(u16 port)
{
	struct rdma_conn_param param = {
		.responder_resources = 1,
		.initiator_depth = 1,
		.retry_count = 7,
		.rnr_retry_count = 7,
	};
	struct kv_cm *near = &bench_near.cm, *far = &bench_far.cm;
	struct rdma_cm_id *id;

	kv_cm_init(far, &init_net, BENCH_TIMEOUT);
	id = kv_cm_listen(far, address(FAR_ADDRESS, port));
	if (IS_ERR(id))
		return PTR_ERR(id);
	listener = id;

	return bench_bind_near(&bench_near) ?:
	       kv_cm_resolve(near, listener) ?:
	       create_qp(&bench_near) ?:
	       kv_cm_request(near, far, &param) ?:
	       create_qp(&bench_far) ?:
	       kv_cm_accept(near, far, &param);
}

int bench_connect(unsigned int port)
{
	int err = handshake(port);

	if (err)
		bench_disconnect(0);
	return err;
}

int bench_disconnect(unsigned int unused)
{
	int err = 0;

	if (bench_far.qp && test_bit(RDMA_CM_EVENT_ESTABLISHED, &bench_far.cm.events))
		err = rdma_disconnect(bench_near.cm.id) ?:
		      kv_cm_await(&bench_far.cm, RDMA_CM_EVENT_DISCONNECTED) ?:
		      rdma_disconnect(bench_far.cm.id) ?:
		      kv_cm_await(&bench_near.cm, RDMA_CM_EVENT_DISCONNECTED);
	if (listener)
		rdma_destroy_id(listener);
	listener = NULL;
	bench_end_close(&bench_near);
	bench_end_close(&bench_far);
	return err;
}

int bench_send(struct bench_end *end, unsigned int count)
{
	struct ib_send_wr wr = {
		.opcode = IB_WR_SEND,
		.send_flags = IB_SEND_SIGNALED,
		.sg_list = &end->sge,
		.num_sge = 1,
	};
	int err = 0;

	while (count-- && !err)
		err = ib_post_send(end->qp, &wr, NULL);
	return err;
}

int bench_receive(struct bench_end *end, unsigned int count)
{
	struct ib_recv_wr wr = { .sg_list = &end->sge, .num_sge = 1 };
	int err = 0;

	while (count-- && !err)
		err = ib_post_recv(end->qp, &wr, NULL);
	return err;
}

/* The mean cost of a completion, over the calls that fill their budget, times @count. */
int bench_count_polls(struct ib_cq *cq, unsigned int count, unsigned int budget, u64 *total)
{
	static struct ib_wc wcs[BENCH_CHAIN];
	unsigned long deadline = jiffies + BENCH_TIMEOUT;
	u64 spent = 0, counted = 0;

	for (unsigned int left = count; left; ) {
		int wanted = min(budget, left), got;
		u64 cost = 0;

		bench_count(&cost, got = ib_poll_cq(cq, wanted, wcs));
		if (got < 0)
			return got;
		for (int i = 0; i < got; i++)
			if (wcs[i].status != IB_WC_SUCCESS)
				return -EIO;
		left -= got;
		if (got == budget) {
			spent += cost;
			counted += got;
		} else if (time_after(jiffies, deadline)) {
			return -ETIMEDOUT;
		} else if (left) {
			fsleep(200);
		}
	}
	if (total && !counted)
		return -EAGAIN;
	if (total)
		*total += div64_u64(spent * count, counted);
	return 0;
}

int bench_reap(struct ib_cq *cq, unsigned int count)
{
	return bench_count_polls(cq, count, BENCH_CHAIN, NULL);
}
