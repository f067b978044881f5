// SPDX-License-Identifier: GPL-2.0
/* Fast registration and the three ways to invalidate. */
#include <rdma/rw.h>

#include "kverbs.h"

static void invalidate(struct kv_end *end, struct ib_mr *mr)
{
	struct ib_send_wr wr = kv_wr(end, IB_WR_LOCAL_INV, 2, NULL);

	wr.ex.invalidate_rkey = mr->rkey;
	kv_post(end, &wr);
	kv_expect_wc(end, 2, IB_WC_LOCAL_INV);
}

/* @reader must not get at @mr. This breaks the connection. */
static void expect_unreadable(struct kv_end *reader, struct ib_mr *mr)
{
	struct ib_mr *sink = kv_expose(reader, SZ_8K, 64, KV_ACCESS);
	struct ib_wc wc;

	kv_rdma(reader, IB_WR_RDMA_READ, sink, mr, 0, 8);
	wc = kv_next_wc(reader);
	KV_CHECK(wc.status != IB_WC_SUCCESS);
	if (!reader->target->iwarp)
		KV_EQ(wc.status, IB_WC_REM_ACCESS_ERR);
}

KV_CASE(mr_local_invalidate)
{
	struct kv_pair p = kv_pair_open(target, NULL);
	struct ib_mr *local = kv_expose(p.a, 0, 5000, KV_ACCESS);
	struct ib_mr *remote = kv_alloc_mr(p.b, 4);

	for (int i = 0; i < 8; i++) {
		size_t offset = i * 1111;

		kv_fill(p.b->buf + offset, 5000, i);
		kv_map(p.b, remote, offset, 5000);
		kv_register(p.b, remote, KV_ACCESS);
		kv_rdma(p.a, IB_WR_RDMA_READ, local, remote, 0, 5000);
		kv_expect_wc(p.a, 1, IB_WC_RDMA_READ);
		kv_expect_only(p.a, 0, 5000, i);
		invalidate(p.b, remote);
	}
	expect_unreadable(p.a, remote);
}

KV_CASE(mr_send_with_invalidate)
{
	struct kv_pair p = kv_pair_open(target, NULL);
	struct ib_mr *remote = kv_expose(p.b, 0, 64, KV_ACCESS);
	struct ib_sge sge = kv_sge(p.a, 0, 3000);
	struct ib_send_wr wr = kv_wr(p.a, IB_WR_SEND_WITH_INV, 1, &sge);
	struct ib_wc wc;

	kv_fill(p.a->buf, 3000, 1);
	wr.ex.invalidate_rkey = remote->rkey;
	KV_OK(kv_try_recv(p.b, 2, 100, 4096));
	kv_post(p.a, &wr);
	kv_expect_wc(p.a, 1, IB_WC_SEND);
	wc = kv_expect_wc(p.b, 2, IB_WC_RECV);
	KV_EQ(wc.wc_flags, IB_WC_WITH_INVALIDATE);
	KV_EQ(wc.ex.invalidate_rkey, remote->rkey);
	kv_expect_only(p.b, 100, 3000, 1);
	expect_unreadable(p.a, remote);
}

KV_CASE(mr_read_with_invalidate)
{
	struct kv_pair p = kv_pair_open(target, NULL);
	struct ib_mr *local = kv_expose(p.a, 0, 5000, KV_ACCESS);
	struct ib_mr *remote = kv_expose(p.b, 0, 5000, KV_ACCESS);

	kv_fill(p.b->buf, 5000, 1);
	kv_rdma(p.a, IB_WR_RDMA_READ_WITH_INV, local, remote, 0, 5000);
	kv_expect_wc(p.a, 1, IB_WC_RDMA_READ);
	kv_expect_only(p.a, 0, 5000, 1);
	expect_unreadable(p.b, local);
}

KV_CASE(mr_access_rights)
{
	struct kv_pair p = kv_pair_open(target, NULL);

	expect_unreadable(p.a, kv_expose(p.b, 0, 64, KV_ACCESS & ~IB_ACCESS_REMOTE_READ));
}

KV_CASE(mr_global_rkey)
{
	struct ib_pd *pd = KV_MUST(ib_alloc_pd(target->device, IB_PD_UNSAFE_GLOBAL_RKEY));
	u32 rkey = pd->unsafe_global_rkey, lkey = pd->local_dma_lkey;

	ib_dealloc_pd(pd);
	KV_CHECK(rkey && rkey != lkey);
}

static struct scatterlist *alloc_list(int count)
{
	struct scatterlist *sg = kv_alloc(count * sizeof(*sg));

	sg_init_table(sg, count);
	return sg;
}

static void set_segment(struct scatterlist *sg, struct kv_end *end, size_t offset, size_t length)
{
	sg_dma_address(sg) = end->dma + offset;
	sg_dma_len(sg) = length;
}

KV_CASE(mr_map_offset)
{
	struct kv_pair p = kv_pair_open(target, &(struct kv_config){ .size = 4 * PAGE_SIZE });
	struct ib_mr *local = kv_expose(p.a, 0, 3 * PAGE_SIZE, KV_ACCESS);
	struct ib_mr *remote = kv_alloc_mr(p.b, 3);
	struct scatterlist *sg = alloc_list(2);
	unsigned int offset = 512;
	u32 length;

	/* The list is longer than the MR: the offset says where the next MR must resume. */
	set_segment(&sg[0], p.b, 0, PAGE_SIZE);
	set_segment(&sg[1], p.b, PAGE_SIZE, 3 * PAGE_SIZE);
	KV_EQ(ib_map_mr_sg(remote, sg, 2, &offset, PAGE_SIZE), 1);
	KV_EQ(remote->iova, p.b->dma + 512);
	KV_CHECK(offset >= PAGE_SIZE && offset <= 2 * PAGE_SIZE);
	length = PAGE_SIZE - 512 + offset;
	KV_EQ(remote->length, length);

	kv_register(p.b, remote, KV_ACCESS);
	kv_fill(p.a->buf, length, 1);
	kv_rdma(p.a, IB_WR_RDMA_WRITE, local, remote, 0, length);
	kv_expect_wc(p.a, 1, IB_WC_RDMA_WRITE);
	kv_exchange(p.a, p.b, 0);
	kv_expect_only(p.b, 512, length, 1);
}

static void free_pages_of_two(void *page)
{
	__free_pages(page, 1);
}

/* As an iSER target reads the rest of a command's data after the immediate part. */
KV_CASE(mr_rdma_rw_offset)
{
	struct kv_config config = { .size = 2 * PAGE_SIZE, .core_polls = true, .rw_contexts = 1 };
	struct page *page = KV_MUST(alloc_pages(GFP_KERNEL | __GFP_ZERO, 1));
	u32 length = 2 * PAGE_SIZE - 512;
	struct rdma_rw_ctx ctx;
	struct scatterlist sg;
	struct ib_mr *remote;
	struct kv_pair p;
	struct ib_wc wc;

	kv_defer(free_pages_of_two, page);
	p = kv_pair_open(target, &config);
	remote = kv_expose(p.b, 0, 2 * PAGE_SIZE, KV_ACCESS);
	kv_fill(p.b->buf, 2 * PAGE_SIZE, 1);
	sg_init_one(&sg, page_address(page), 2 * PAGE_SIZE);
	KV_CHECK(rdma_rw_ctx_init(&ctx, p.a->qp, 1, &sg, 1, 512, remote->iova, remote->rkey,
				  DMA_FROM_DEVICE) > 0);
	KV_OK(rdma_rw_ctx_post(&ctx, p.a->qp, 1, &p.a->tags[1], NULL));
	wc = kv_next_wc(p.a);
	rdma_rw_ctx_destroy(&ctx, p.a->qp, 1, &sg, 1, DMA_FROM_DEVICE);
	KV_EQ(wc.status, IB_WC_SUCCESS);
	KV_CHECK(!memchr_inv(page_address(page), 0, 512));
	kv_expect_filled(page_address(page) + 512, length, 1);
}

enum { POOL_PAGES = 31 };

/* Which page of a small pool stands at @index in a large MR. */
static u32 pool_page(u32 index)
{
	return (index * 2654435761U >> 16) % POOL_PAGES;
}

static void read_through(struct kv_target *target, u32 pages)
{
	struct kv_config config = { .size = POOL_PAGES * PAGE_SIZE };
	struct kv_pair p = kv_pair_open(target, &config);
	struct ib_mr *local = kv_expose(p.a, 0, 2 * PAGE_SIZE, KV_ACCESS);
	struct ib_mr *remote = kv_alloc_mr(p.b, pages);
	struct scatterlist *sg = alloc_list(pages);

	kv_fill(p.b->buf, config.size, 1);
	for (u32 i = 0; i < pages; i++)
		set_segment(&sg[i], p.b, pool_page(i) * PAGE_SIZE, PAGE_SIZE);
	KV_EQ(ib_map_mr_sg(remote, sg, pages, NULL, PAGE_SIZE), pages);
	kv_register(p.b, remote, KV_ACCESS);

	/* The short form reads the ends and either side of every place where a table can end. */
	for (u32 i = 0; i + 1 < pages; i++) {
		if (!target->full && i && i + 2 != pages && i % 512 != 511)
			continue;
		kv_rdma(p.a, IB_WR_RDMA_READ, local, remote, (u64)i * PAGE_SIZE, 2 * PAGE_SIZE);
		kv_expect_wc(p.a, 1, IB_WC_RDMA_READ);
		for (u32 n = 0; n < 2; n++)
			KV_REQUIRE(!memcmp(p.a->buf + n * PAGE_SIZE,
					   p.b->buf + pool_page(i + n) * PAGE_SIZE, PAGE_SIZE),
				   "page %u of %u is wrong", i + n, pages);
	}
}

KV_CASE(mr_many_pages)
{
	read_through(target, 513);
}

KV_CASE(mr_advertised_pages)
{
	/* One table of 64 KiB: no driver has given firmware a second level here. */
	KV_CHECK(target->device->attrs.max_fast_reg_page_list_len <= SZ_64K / sizeof(u64));
	read_through(target, target->device->attrs.max_fast_reg_page_list_len);
}

/* As upper layers do it: invalidate, remap and register again without waiting in between. */
KV_CASE(mr_chained_reuse)
{
	struct kv_pair p = kv_pair_open(target, NULL);
	struct ib_mr *mr = kv_expose(p.a, 0, 64, KV_ACCESS);

	for (int i = 0; i < 300; i++) {
		struct ib_send_wr inv = kv_wr(p.a, IB_WR_LOCAL_INV, 0, NULL), send;
		struct ib_reg_wr reg = { .wr = kv_wr(p.a, IB_WR_REG_MR, 0, NULL), .mr = mr };
		size_t offset = i * 997 % (SZ_16K - 200);
		struct ib_sge sge;

		inv.ex.invalidate_rkey = mr->rkey;
		kv_fill(p.a->buf + offset, 200, i);
		kv_map(p.a, mr, offset, 200);
		reg.key = mr->rkey;
		sge = (struct ib_sge){ mr->iova, 200, mr->lkey };
		send = kv_wr(p.a, IB_WR_SEND, i, &sge);
		inv.send_flags = 0;
		inv.next = &reg.wr;
		reg.wr.send_flags = 0;
		reg.wr.next = &send;
		KV_OK(kv_try_recv(p.b, i, 0, 200));
		kv_post(p.a, &inv);
		kv_expect_wc(p.a, i, IB_WC_SEND);
		kv_expect_wc(p.b, i, IB_WC_RECV);
		kv_expect_filled(p.b->buf, 200, i);
	}
}

/* An unsignalled registration is retired by a later completion, when its MR may be gone. */
KV_CASE(mr_freed_before_its_request_retires)
{
	struct kv_pair p = kv_pair_open(target, NULL);
	struct ib_mr *mr = KV_MUST(ib_alloc_mr(p.a->pd, IB_MR_TYPE_MEM_REG, 2));
	struct ib_send_wr send = kv_wr(p.a, IB_WR_SEND, 1, NULL);
	struct ib_reg_wr reg = { .wr = { .opcode = IB_WR_REG_MR, .next = &send }, .mr = mr };

	kv_map(p.a, mr, 0, 64);
	reg.key = mr->rkey;
	KV_OK(kv_try_recv(p.b, 2, 0, 0));
	kv_post(p.a, &reg.wr);
	kv_expect_wc(p.b, 2, IB_WC_RECV);
	KV_OK(ib_dereg_mr(mr));
	kv_expect_wc(p.a, 1, IB_WC_SEND);
}
