// SPDX-License-Identifier: GPL-2.0
/*
 * Uses QP1 in ways that the MAD layer never does. A port has only one QP1, so
 * this borrows the MAD layer's and needs the port to be otherwise idle. After
 * the "flush" scenario the MAD layer has no receives left: reload the driver.
 */

#include "scenario.h"

#define VENDOR_CLASS	0x0a

struct request {
	struct ib_cqe cqe;
	struct ib_ud_wr ud;
	struct ib_sge sge[2];
	enum ib_wc_status status;
	int order;
};

/* Each MAD is sent in two pieces, to the port's own address. */
static struct {
	struct ib_mad_agent *agent;
	struct ib_qp *qp;
	struct ib_ah *ah;
	struct ib_mad *mads;
	dma_addr_t bus;
	struct request *requests;
	int depth;
	atomic_t completed;
	atomic_t received;
	atomic_t damaged;
} t;

static DECLARE_WAIT_QUEUE_HEAD(progress);

static bool reaches(atomic_t *count, int want)
{
	wait_event_timeout(progress, atomic_read(count) >= want, PATIENCE);
	return atomic_read(count) == want;
}

static void request_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct request *req = container_of(wc->wr_cqe, struct request, cqe);

	req->status = wc->status;
	req->order = atomic_read(&t.completed);
	atomic_inc_return(&t.completed);
	wake_up(&progress);
}

static void mad_received(struct ib_mad_agent *agent, struct ib_mad_send_buf *sent,
			 struct ib_mad_recv_wc *recv)
{
	u64 index = be64_to_cpu(recv->recv_buf.mad->mad_hdr.tid);

	if (index > t.depth || recv->wc->src_qp != 1 ||
	    memcmp(recv->recv_buf.mad, &t.mads[index], sizeof(*t.mads)))
		atomic_inc(&t.damaged);
	ib_free_recv_mad(recv);
	atomic_inc_return(&t.received);
	wake_up(&progress);
}

/* Links the first @count requests into a chain, and clears the counts. */
static struct ib_send_wr *chain(int count)
{
	for (int i = 0; i < count; i++) {
		struct request *req = &t.requests[i];
		u64 addr = t.bus + i * sizeof(*t.mads);
		u32 lkey = t.qp->pd->local_dma_lkey;

		*req = (struct request){
			.cqe.done = request_done,
			.ud.wr = {
				.next = i + 1 < count ? &req[1].ud.wr : NULL,
				.wr_cqe = &req->cqe,
				.sg_list = req->sge,
				.num_sge = 2,
				.opcode = IB_WR_SEND,
			},
			.ud.ah = t.ah,
			.ud.remote_qpn = 1,
			.ud.remote_qkey = IB_QP1_QKEY,
			.sge = { { addr, 24, lkey }, { addr + 24, 232, lkey } },
			.order = -1,
		};
	}
	atomic_set(&t.completed, 0);
	atomic_set(&t.received, 0);
	return &t.requests[0].ud.wr;
}

static void expect_completions(int count, enum ib_wc_status status)
{
	int wrong = 0;

	EXPECT(reaches(&t.completed, count));
	for (int i = 0; i < count; i++)
		wrong += t.requests[i].order != i || t.requests[i].status != status;
	EXPECT(wrong == 0);
}

static void expect_delivered(int count)
{
	expect_completions(count, IB_WC_SUCCESS);
	EXPECT(reaches(&t.received, count));
	EXPECT(atomic_read(&t.damaged) == 0);
}

static void run_chain(void)
{
	const struct ib_send_wr *bad = NULL;
	struct ib_send_wr *first;

	/* What comes before a refused request is still sent. */
	first = chain(5);
	t.requests[3].ud.wr.opcode = IB_WR_RDMA_WRITE;
	EXPECT(ib_post_send(t.qp, first, &bad) == -EINVAL);
	EXPECT(bad == &t.requests[3].ud.wr);
	expect_delivered(3);

	/* Several laps of the ring, each filling it and asking for one more */
	for (int lap = 0; lap < 3; lap++) {
		EXPECT(ib_post_send(t.qp, chain(t.depth + 1), &bad) == -ENOMEM);
		EXPECT(bad == &t.requests[t.depth].ud.wr);
		expect_delivered(t.depth);
	}
}

static int move_to(enum ib_qp_state state, int mask)
{
	struct ib_qp_attr attr = { .qp_state = state, .qkey = IB_QP1_QKEY };

	return ib_modify_qp(t.qp, &attr, IB_QP_STATE | mask);
}

static void bring_up(void)
{
	EXPECT(move_to(IB_QPS_INIT, IB_QP_PKEY_INDEX | IB_QP_QKEY) == 0);
	EXPECT(ib_post_send(t.qp, chain(1), NULL) == -EINVAL);
	EXPECT(move_to(IB_QPS_RTR, 0) == 0);
	EXPECT(move_to(IB_QPS_RTS, IB_QP_SQ_PSN) == 0);
}

static void post_receives(int count)
{
	chain(count);
	for (int i = 0; i < count; i++) {
		struct ib_recv_wr wr = {
			.wr_cqe = &t.requests[i].cqe,
			.sg_list = &t.requests[i].sge[1],
			.num_sge = 1,
		};

		EXPECT(ib_post_recv(t.qp, &wr, NULL) == 0);
	}
}

static void run_flush(void)
{
	/* This discards the MAD layer's receives, and makes room for ours. */
	EXPECT(move_to(IB_QPS_RESET, 0) == 0);
	bring_up();

	post_receives(8);
	EXPECT(move_to(IB_QPS_ERR, 0) == 0);
	expect_completions(8, IB_WC_WR_FLUSH_ERR);

	post_receives(4);
	expect_completions(4, IB_WC_WR_FLUSH_ERR);
	EXPECT(ib_post_send(t.qp, chain(4), NULL) == 0);
	expect_completions(4, IB_WC_WR_FLUSH_ERR);
	ib_drain_qp(t.qp);

	EXPECT(move_to(IB_QPS_RESET, 0) == 0);
	bring_up();
	EXPECT(ib_post_send(t.qp, chain(4), NULL) == 0);
	expect_completions(4, IB_WC_SUCCESS);
}

static void run_with_buffers(struct ib_device *ibdev)
{
	size_t bytes = (t.depth + 1) * sizeof(*t.mads);

	t.requests = kvzalloc_objs(*t.requests, t.depth + 1);
	t.mads = dma_alloc_coherent(ibdev->dma_device, bytes, &t.bus, GFP_KERNEL);
	if (!t.requests || !t.mads) {
		result = -ENOMEM;
		goto out_free;
	}

	get_random_bytes(t.mads, bytes);
	for (int i = 0; i <= t.depth; i++)
		t.mads[i].mad_hdr = (struct ib_mad_hdr){
			.base_version = IB_MGMT_BASE_VERSION,
			.mgmt_class = VENDOR_CLASS,
			.class_version = 1,
			.method = IB_MGMT_METHOD_SEND,
			.tid = cpu_to_be64(i),
		};

	result = 0;
	if (!strcmp(scenario, "chain"))
		run_chain();
	else if (!strcmp(scenario, "flush"))
		run_flush();
	else
		result = -EINVAL;

	/* Nothing of ours may stay posted, or be in the midst of completing. */
	if (result)
		move_to(IB_QPS_RESET, 0);
	flush_work(&t.qp->send_cq->work);

out_free:
	if (t.mads)
		dma_free_coherent(ibdev->dma_device, bytes, t.mads, t.bus);
	kvfree(t.requests);
}

static int run_on(struct ib_device *ibdev)
{
	struct ib_mad_reg_req want = { .mgmt_class = VENDOR_CLASS, .mgmt_class_version = 1 };
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;

	if (strcmp(dev_name(&ibdev->dev), device))
		return -EOPNOTSUPP;

	__set_bit(IB_MGMT_METHOD_SEND, want.method_mask);
	t.agent = ib_register_mad_agent(ibdev, PORT, IB_QPT_GSI, &want, 0, NULL,
					mad_received, NULL, 0);
	if (IS_ERR(t.agent)) {
		result = PTR_ERR(t.agent);
		return 0;
	}

	t.qp = t.agent->qp;
	t.ah = address_of(ibdev, t.qp->pd);
	result = PTR_ERR_OR_ZERO(t.ah) ?: ib_query_qp(t.qp, &attr, IB_QP_CAP, &init);
	if (!result) {
		t.depth = attr.cap.max_send_wr;
		run_with_buffers(ibdev);
	}

	if (!IS_ERR(t.ah))
		rdma_destroy_ah(t.ah, RDMA_DESTROY_AH_SLEEPABLE);
	ib_unregister_mad_agent(t.agent);
	return 0;
}

static struct ib_client client = { .name = KBUILD_MODNAME, .add = run_on };

static int __init qp1_test_init(void)
{
	int err = ib_register_client(&client);

	if (err)
		return err;
	ib_unregister_client(&client);
	return result;
}

static void __exit qp1_test_exit(void)
{
}

module_init(qp1_test_init);
module_exit(qp1_test_exit);
MODULE_DESCRIPTION("Tests of QP1 beyond what the MAD layer does");
MODULE_LICENSE("GPL");
