// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/dma-mapping.h>
#include <linux/slab.h>

#include "queue.h"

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

/* Also frees a list that is empty or half built, and leaves it empty. */
void qedr_pbl_free(struct device *dma_dev, struct qedr_pbl *pbl)
{
	for (u32 i = 0; pbl->leaves && i < pbl->shape.leaves; i++)
		qedr_table_free(dma_dev, pbl, &pbl->leaves[i]);
	kvfree(pbl->leaves);
	qedr_table_free(dma_dev, pbl, &pbl->root);
	*pbl = (struct qedr_pbl) {};
}

size_t qedr_pbl_bytes(const struct qedr_pbl *pbl)
{
	if (!pbl->root.cpu)
		return 0;
	return (1UL + pbl->shape.leaves) << pbl->shape.table_shift;
}
