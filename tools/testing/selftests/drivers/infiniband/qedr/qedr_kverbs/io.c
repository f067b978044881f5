// SPDX-License-Identifier: GPL-2.0
/* Patterns, work requests, completions and fast registration. */
#include <linux/delay.h>

#include "kverbs.h"

static u8 kv_pattern(size_t index, u32 seed)
{
	return ((u32)index + seed * 7919 + 1) * 2654435761U >> 24;
}

void kv_fill(u8 *buf, size_t length, u32 seed)
{
	for (size_t i = 0; i < length; i++)
		buf[i] = kv_pattern(i, seed);
}

void kv_expect_filled(const u8 *buf, size_t length, u32 seed)
{
	size_t i = 0;

	while (i < length && buf[i] == kv_pattern(i, seed))
		i++;
	KV_REQUIRE(i == length, "byte %zu of %zu is wrong", i, length);
}

void kv_expect_only(struct kv_end *end, size_t offset, size_t length, u32 seed)
{
	u8 *stray;

	kv_expect_filled(end->buf + offset, length, seed);
	memset(end->buf + offset, KV_UNTOUCHED, length);
	stray = memchr_inv(end->buf, KV_UNTOUCHED, end->config.size);
	KV_REQUIRE(!stray, "stray write at byte %td", stray - end->buf);
}

struct ib_sge kv_sge(struct kv_end *end, size_t offset, size_t length)
{
	return (struct ib_sge) { end->dma + offset, length, end->pd->local_dma_lkey };
}

struct ib_send_wr kv_wr(struct kv_end *end, enum ib_wr_opcode opcode, u64 id, struct ib_sge *sge)
{
	struct ib_send_wr wr = {
		.wr_id = id,
		.opcode = opcode,
		.send_flags = IB_SEND_SIGNALED,
		.sg_list = sge,
		.num_sge = sge && sge->length,
	};

	if (end->config.core_polls)
		wr.wr_cqe = &end->tags[id];
	return wr;
}

void kv_post(struct kv_end *end, const struct ib_send_wr *wr)
{
	KV_OK(ib_post_send(end->qp, wr, NULL));
}

int kv_try_send(struct kv_end *end, u64 id, size_t offset, size_t length)
{
	struct ib_sge sge = kv_sge(end, offset, length);
	struct ib_send_wr wr = kv_wr(end, IB_WR_SEND, id, &sge);

	return ib_post_send(end->qp, &wr, NULL);
}

int kv_try_recv(struct kv_end *end, u64 id, size_t offset, size_t length)
{
	struct ib_sge sge = kv_sge(end, offset, length);
	struct ib_recv_wr wr = { .wr_id = id, .sg_list = &sge, .num_sge = !!length };

	if (end->config.core_polls)
		wr.wr_cqe = &end->tags[id];
	return end->srq ? ib_post_srq_recv(end->srq, &wr, NULL) : ib_post_recv(end->qp, &wr, NULL);
}

static int kv_poll(struct kv_end *end, struct ib_wc *wc)
{
	return end->config.core_polls ? kfifo_get(&end->reaped, wc) : ib_poll_cq(end->cq, 1, wc);
}

struct ib_wc kv_next_wc(struct kv_end *end)
{
	unsigned long deadline = jiffies + KV_WAIT;
	struct ib_wc wc;
	int count;

	/* A field that the driver forgets must not look right. */
	memset(&wc, 0xa5, sizeof(wc));
	while (!(count = kv_poll(end, &wc))) {
		KV_REQUIRE(time_before(jiffies, deadline), "no completion");
		usleep_range(200, 400);
	}
	KV_EQ(count, 1);
	return wc;
}

struct ib_wc kv_expect_status(struct kv_end *end, u64 id, enum ib_wc_status status)
{
	struct ib_wc wc = kv_next_wc(end);

	KV_REQUIRE(wc.wr_id == id && wc.status == status,
		   "request %llu completed with '%s', expected request %llu with '%s'",
		   wc.wr_id, ib_wc_status_msg(wc.status), id, ib_wc_status_msg(status));
	KV_CHECK(wc.qp == end->qp);
	return wc;
}

struct ib_wc kv_expect_wc(struct kv_end *end, u64 id, enum ib_wc_opcode opcode)
{
	struct ib_wc wc = kv_expect_status(end, id, IB_WC_SUCCESS);

	KV_EQ(wc.opcode, opcode);
	return wc;
}

void kv_expect_no_wc(struct kv_end *end)
{
	struct ib_wc wc = {};
	int count = kv_poll(end, &wc);

	KV_REQUIRE(!count, "stray completion of request %llu with '%s'", wc.wr_id,
		   ib_wc_status_msg(wc.status));
}

void kv_exchange(struct kv_end *from, struct kv_end *to, size_t length)
{
	u32 seed = get_random_u16(), id = KV_TAGS - 1;

	kv_fill(from->buf, length, seed);
	KV_OK(kv_try_recv(to, id, 0, length));
	KV_OK(kv_try_send(from, id, 0, length));
	kv_expect_wc(from, id, IB_WC_SEND);
	KV_EQ(kv_expect_wc(to, id, IB_WC_RECV).byte_len, length);
	kv_expect_filled(to->buf, length, seed);
	memset(from->buf, KV_UNTOUCHED, length);
	memset(to->buf, KV_UNTOUCHED, length);
}

static void kv_free_mr(void *mr)
{
	ib_dereg_mr(mr);
}

struct ib_mr *kv_alloc_mr(struct kv_end *end, u32 pages)
{
	struct ib_mr *mr = KV_MUST(ib_alloc_mr(end->pd, IB_MR_TYPE_MEM_REG, pages));

	kv_defer(kv_free_mr, mr);
	return mr;
}

void kv_map(struct kv_end *end, struct ib_mr *mr, size_t offset, size_t length)
{
	struct scatterlist sg;

	sg_init_table(&sg, 1);
	sg_dma_address(&sg) = end->dma + offset;
	sg_dma_len(&sg) = length;
	KV_EQ(ib_map_mr_sg(mr, &sg, 1, NULL, PAGE_SIZE), 1);
	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
}

void kv_register(struct kv_end *end, struct ib_mr *mr, int access)
{
	struct ib_reg_wr wr = {
		.wr = kv_wr(end, IB_WR_REG_MR, 0, NULL),
		.mr = mr,
		.key = mr->rkey,
		.access = access,
	};

	kv_post(end, &wr.wr);
	kv_expect_wc(end, 0, IB_WC_REG_MR);
}

struct ib_mr *kv_expose(struct kv_end *end, size_t offset, size_t length, int access)
{
	struct ib_mr *mr = kv_alloc_mr(end, DIV_ROUND_UP(length, PAGE_SIZE) + 1);

	kv_map(end, mr, offset, length);
	kv_register(end, mr, access);
	return mr;
}

void kv_rdma(struct kv_end *end, enum ib_wr_opcode opcode, struct ib_mr *local,
	     struct ib_mr *remote, u64 offset, u32 length)
{
	struct ib_sge sge = { local->iova, length, local->lkey };
	struct ib_rdma_wr wr = {
		.wr = kv_wr(end, opcode, 1, &sge),
		.remote_addr = remote->iova + offset,
		.rkey = remote->rkey,
	};

	kv_post(end, &wr.wr);
}
