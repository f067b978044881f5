// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Memory that is lent to firmware, the PBLs that list it, and the rings in it. */
#include <linux/dma-mapping.h>
#include <linux/sched/signal.h>
#include <rdma/ib_umem.h>
#include <rdma/iter.h>

#include "qedr.h"

/*
 * A table takes a page even to list one, and one page can be pinned many times.
 * So a list of user memory is charged to the user's memory cgroup. A kernel
 * consumer's is not, since it outlives the command that happened to create it.
 */
static gfp_t qedr_pbl_gfp(const struct qedr_pbl *pbl)
{
	const struct qedr_mem *mem = container_of_const(pbl, struct qedr_mem, pbl);

	return mem->umem ? GFP_KERNEL_ACCOUNT : GFP_KERNEL;
}

static int qedr_table_alloc(struct device *dma_dev, const struct qedr_pbl *pbl,
			    struct qedr_dma *table)
{
	table->cpu = dma_alloc_coherent(dma_dev, BIT(pbl->shape.table_shift),
					&table->bus, qedr_pbl_gfp(pbl) | __GFP_NOWARN);
	return table->cpu ? 0 : -ENOMEM;
}

static void qedr_table_free(struct device *dma_dev, const struct qedr_pbl *pbl,
			    const struct qedr_dma *table)
{
	if (table->cpu)
		dma_free_coherent(dma_dev, BIT(pbl->shape.table_shift),
				  table->cpu, table->bus);
}

static int qedr_pbl_alloc_leaves(struct device *dma_dev, struct qedr_pbl *pbl)
{
	__le64 *root = pbl->root.cpu;

	pbl->leaves = kvzalloc_objs(*pbl->leaves, pbl->shape.leaves,
				    qedr_pbl_gfp(pbl));
	if (!pbl->leaves)
		return -ENOMEM;

	for (u32 i = 0; i < pbl->shape.leaves; i++) {
		if (qedr_table_alloc(dma_dev, pbl, &pbl->leaves[i]))
			return -ENOMEM;
		root[i] = cpu_to_le64(pbl->leaves[i].bus);
	}
	return 0;
}

/* Also frees a list that is empty or half built, and leaves it empty. */
static void qedr_pbl_free(struct device *dma_dev, struct qedr_pbl *pbl)
{
	for (u32 i = 0; pbl->leaves && i < pbl->shape.leaves; i++)
		qedr_table_free(dma_dev, pbl, &pbl->leaves[i]);
	kvfree(pbl->leaves);
	qedr_table_free(dma_dev, pbl, &pbl->root);
	*pbl = (struct qedr_pbl) {};
}

int qedr_pbl_alloc(struct device *dma_dev, struct qedr_pbl *pbl,
		   struct qedr_pbl_shape shape)
{
	int err;

	pbl->shape = shape;
	err = qedr_table_alloc(dma_dev, pbl, &pbl->root);
	if (!err && shape.leaves)
		err = qedr_pbl_alloc_leaves(dma_dev, pbl);
	if (err)
		qedr_pbl_free(dma_dev, pbl);
	return err;
}

size_t qedr_pbl_bytes(const struct qedr_pbl *pbl)
{
	if (!pbl->root.cpu)
		return 0;
	return (1UL + pbl->shape.leaves) << pbl->shape.table_shift;
}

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
		return qedr_refuse(&dev->ibdev, PTR_ERR(umem),
				   "cannot pin %llu bytes: %pe; the memlock limit is %lu",
				   bytes, umem, rlimit(RLIMIT_MEMLOCK));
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
