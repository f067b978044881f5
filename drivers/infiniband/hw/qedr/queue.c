// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <rdma/ib_umem.h>
#include <rdma/iter.h>

#include "qedr.h"

void qedr_mem_free(struct qedr_dev *dev, struct qedr_mem *mem)
{
	struct device *dma_dev = &dev->pdev->dev;

	qedr_pbl_free(dma_dev, &mem->pbl);
	while (mem->page_count) {
		struct qedr_dma *page = &mem->pages[--mem->page_count];

		dma_free_coherent(dma_dev, PAGE_SIZE, page->cpu, page->bus);
	}
	kvfree(mem->pages);
	ib_umem_release(mem->umem);
	*mem = (struct qedr_mem) {};
}

/* The pages come zeroed. */
int qedr_mem_alloc(struct qedr_dev *dev, struct qedr_mem *mem, size_t bytes)
{
	u32 count = DIV_ROUND_UP(bytes, PAGE_SIZE);

	mem->pages = kvzalloc_objs(*mem->pages, count);
	if (!mem->pages)
		return -ENOMEM;

	for (; mem->page_count < count; mem->page_count++) {
		struct qedr_dma *page = &mem->pages[mem->page_count];

		page->cpu = dma_alloc_coherent(&dev->pdev->dev, PAGE_SIZE,
					       &page->bus, GFP_KERNEL);
		if (!page->cpu) {
			qedr_mem_free(dev, mem);
			return -ENOMEM;
		}
	}
	return 0;
}

int qedr_mem_pin(struct qedr_dev *dev, struct qedr_mem *mem, u64 addr,
		 u64 bytes, int access)
{
	struct ib_umem *umem = ib_umem_get_va(&dev->ibdev, addr, bytes, access);

	if (IS_ERR(umem))
		return PTR_ERR(umem);
	mem->umem = umem;
	return 0;
}

size_t qedr_mem_bytes(const struct qedr_mem *mem)
{
	return mem->umem ? mem->umem->length : mem->page_count * PAGE_SIZE;
}

static void qedr_ring_seek(struct qedr_ring *ring, u32 page)
{
	void *start = ring->mem.pages[page].cpu;

	ring->page = page;
	ring->page_end = start + PAGE_SIZE;
	WRITE_ONCE(ring->next, start);
}

void qedr_ring_rewind(struct qedr_ring *ring)
{
	qedr_ring_seek(ring, 0);
}

bool qedr_ring_turn_page(struct qedr_ring *ring)
{
	bool wrap = ring->page + 1 == ring->mem.page_count;

	qedr_ring_seek(ring, wrap ? 0 : ring->page + 1);
	return wrap;
}

void qedr_ring_write(struct qedr_ring *ring, const void *data, size_t bytes)
{
	while (bytes) {
		size_t part = min_t(size_t, bytes, ring->page_end - ring->next);

		memcpy(qedr_ring_take(ring, part), data, part);
		data += part;
		bytes -= part;
	}
}

int qedr_ring_alloc(struct qedr_dev *dev, struct qedr_ring *ring, size_t bytes)
{
	int err = qedr_mem_alloc(dev, &ring->mem, bytes);

	if (!err)
		qedr_ring_rewind(ring);
	return err;
}

/* @table must have room for qedr_ring_hw_pages() entries. */
void qedr_ring_list_pages(const struct qedr_ring *ring, __le64 *table)
{
	const struct qedr_mem *mem = &ring->mem;
	struct ib_block_iter iter;

	if (mem->umem) {
		rdma_umem_for_each_dma_block(mem->umem, &iter, QEDR_HW_PAGE_SIZE) {
			*table++ = cpu_to_le64(rdma_block_iter_dma_address(&iter));
		}
		return;
	}

	for (u32 i = 0; i < mem->page_count; i++)
		for (u32 at = 0; at < PAGE_SIZE; at += QEDR_HW_PAGE_SIZE)
			*table++ = cpu_to_le64(mem->pages[i].bus + at);
}

int qedr_ring_alloc_pbl(struct qedr_dev *dev, struct qedr_ring *ring)
{
	int err;

	err = qedr_pbl_alloc(&dev->pdev->dev, &ring->mem.pbl,
			     qedr_ring_pbl_shape(qedr_ring_hw_pages(ring)));
	if (!err)
		qedr_ring_list_pages(ring, ring->mem.pbl.root.cpu);
	return err;
}
