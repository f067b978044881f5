// SPDX-License-Identifier: GPL-2.0
/* Instructions per request or completion, the call and the loop included. */
#include "bench.h"

#define MR_PAGES 32

static struct ib_send_wr sends[BENCH_CHAIN];
static struct ib_recv_wr receives[BENCH_CHAIN];
static DEFINE_SPINLOCK(floor_lock);

/* So that a single request and a chain each come to BENCH_BATCH in all. */
static bool divides_batch(unsigned int chain)
{
	return BENCH_BATCH % chain == 0;
}

static int count_sends(const char *name, const struct ib_device_ops *ops, unsigned int chain)
{
	const struct ib_send_wr *bad;
	struct ib_qp *qp = bench_near.qp;
	unsigned int calls = BENCH_BATCH / chain;
	u64 total = 0;
	int err = 0;

	if (!divides_batch(chain))
		return -EINVAL;
	for (unsigned int i = 0; i < chain; i++)
		sends[i] = (struct ib_send_wr) {
			.next = i + 1 < chain ? &sends[i + 1] : NULL,
			.opcode = IB_WR_SEND,
			.send_flags = IB_SEND_SIGNALED,
			.sg_list = &bench_near.sge,
			.num_sge = 1,
		};
	OPTIMIZER_HIDE_VAR(ops);
	bench_count(&total, ({
		while (calls--)
			err |= ops->post_send(qp, sends, &bad);
	}));
	bench_figure(name, chain, total, BENCH_BATCH);
	return err ? -EIO : 0;
}

static int only_lock(struct ib_qp *qp, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	guard(spinlock_irqsave)(&floor_lock);
	return 0;
}

int bench_floor(unsigned int chain)
{
	static const struct ib_device_ops ops = { .post_send = only_lock };

	return count_sends("floor", &ops, chain);
}

/* Leaves the completions to bench_poll_send(). */
int bench_post_send(unsigned int chain)
{
	return bench_receive(&bench_far, BENCH_BATCH) ?:
	       count_sends("post_send", &bench_near.qp->device->ops, chain);
}

int bench_poll_send(unsigned int budget)
{
	u64 total = 0;
	int err = bench_reap(bench_far.recv_cq, BENCH_BATCH) ?:
		  bench_count_polls(bench_near.send_cq, BENCH_BATCH, budget, &total);

	bench_figure("poll_send", budget, total, BENCH_BATCH);
	return err;
}

/* Leaves the receives to bench_poll_recv(). */
int bench_post_recv(unsigned int chain)
{
	const struct ib_recv_wr *bad;
	struct ib_qp *qp = bench_near.qp;
	const struct ib_device_ops *ops = &qp->device->ops;
	unsigned int calls = BENCH_BATCH / chain;
	u64 total = 0;
	int err = 0;

	if (!divides_batch(chain))
		return -EINVAL;
	for (unsigned int i = 0; i < chain; i++)
		receives[i] = (struct ib_recv_wr) {
			.next = i + 1 < chain ? &receives[i + 1] : NULL,
			.sg_list = &bench_near.sge,
			.num_sge = 1,
		};
	bench_count(&total, ({
		while (calls--)
			err |= ops->post_recv(qp, receives, &bad);
	}));
	bench_figure("post_recv", chain, total, BENCH_BATCH);
	return err ? -EIO : 0;
}

int bench_poll_recv(unsigned int budget)
{
	u64 total = 0;
	int err = bench_send(&bench_far, BENCH_BATCH) ?:
		  bench_reap(bench_far.send_cq, BENCH_BATCH) ?:
		  bench_count_polls(bench_near.recv_cq, BENCH_BATCH, budget, &total);

	bench_figure("poll_recv", budget, total, BENCH_BATCH);
	return err;
}

int bench_poll_empty(unsigned int unused)
{
	struct ib_cq *cq = bench_near.recv_cq;
	unsigned int calls = BENCH_BATCH;
	struct ib_wc wc;
	u64 total = 0;
	int got = 0;

	bench_count(&total, ({
		while (calls--)
			got |= ib_poll_cq(cq, 1, &wc);
	}));
	bench_figure("poll_empty", 0, total, BENCH_BATCH);
	return got ? -EIO : 0;
}

static int ignore_page(struct ib_mr *mr, u64 address)
{
	return 0;
}

/*
 * What the NVMe-oF host asks of the driver for a 4 KiB I/O when the target does
 * not invalidate. The core's walk of the scatterlist is taken off again.
 */
static int count_io(struct ib_mr *mr, struct scatterlist *sg, u64 *total)
{
	struct bench_end *near = &bench_near, *far = &bench_far;
	struct ib_recv_wr response = { .sg_list = &near->sge, .num_sge = 1 };
	struct ib_send_wr invalidate = {
		.opcode = IB_WR_LOCAL_INV,
		.send_flags = IB_SEND_SIGNALED,
	};
	struct ib_send_wr command = {
		.opcode = IB_WR_SEND,
		.send_flags = IB_SEND_SIGNALED,
		.sg_list = &near->sge,
		.num_sge = 1,
	};
	struct ib_reg_wr reg = {
		.wr = { .next = &command, .opcode = IB_WR_REG_MR },
		.mr = mr,
		.access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE,
	};
	int pages, err = bench_receive(far, 1);
	u64 core = 0;

	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
	reg.key = mr->rkey;
	invalidate.ex.invalidate_rkey = mr->rkey;

	bench_count(total, err |= ib_post_recv(near->qp, &response, NULL));
	bench_count(total, pages = ib_map_mr_sg(mr, sg, 1, NULL, SZ_4K));
	bench_count(&core, ib_sg_to_pages(mr, sg, 1, NULL, ignore_page));
	*total -= core;
	bench_count(total, err |= ib_post_send(near->qp, &reg.wr, NULL));
	if (err || pages != 1)
		return -EIO;

	err = bench_reap(far->recv_cq, 1) ?: bench_send(far, 1) ?: bench_reap(far->send_cq, 1) ?:
	      bench_count_polls(near->send_cq, 1, 1, total) ?:
	      bench_count_polls(near->recv_cq, 1, 1, total);
	if (err)
		return err;
	bench_count(total, err = ib_post_send(near->qp, &invalidate, NULL));
	return err ?: bench_count_polls(near->send_cq, 1, 1, total);
}

int bench_nvme_io(unsigned int count)
{
	struct ib_mr *mr = ib_alloc_mr(bench_near.pd, IB_MR_TYPE_MEM_REG, MR_PAGES);
	struct scatterlist sg;
	u64 total = 0;
	int err = 0;

	if (IS_ERR(mr))
		return PTR_ERR(mr);
	sg_init_table(&sg, 1);
	sg_dma_address(&sg) = bench_near.sge.addr;
	sg_dma_len(&sg) = SZ_4K;
	for (unsigned int i = 0; i < count && !err; i++)
		err = count_io(mr, &sg, &total);
	bench_figure("nvme_io", 0, total, count);
	return ib_dereg_mr(mr) ?: err;
}

/* Round trips on an armed CQ, for the model to count the interrupts. */
int bench_notify(unsigned int count)
{
	struct bench_end *near = &bench_near, *far = &bench_far;
	int err = 0;

	while (count-- && !err) {
		err = bench_receive(near, 1) ?: ib_req_notify_cq(near->recv_cq, IB_CQ_NEXT_COMP) ?:
		      bench_send(far, 1);
		if (!err && !wait_for_completion_timeout(&near->notified, BENCH_TIMEOUT))
			err = -ETIMEDOUT;
		err = err ?: bench_reap(near->recv_cq, 1) ?: bench_reap(far->send_cq, 1);
	}
	return err;
}
