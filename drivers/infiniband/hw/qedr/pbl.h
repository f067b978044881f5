/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Page lists ("PBLs"): how firmware finds the pages of a ring or region. */
#ifndef QEDR_PBL_H
#define QEDR_PBL_H

#include <linux/types.h>
#include <asm/byteorder.h>

#include "sizes.h"

struct device;

struct qedr_dma {
	void *cpu;
	dma_addr_t bus;
};

/* Always part of a struct qedr_mem */
struct qedr_pbl {
	struct qedr_dma root;
	struct qedr_dma *leaves;
	struct qedr_pbl_shape shape;
};

int qedr_pbl_alloc(struct device *dma_dev, struct qedr_pbl *pbl,
		   struct qedr_pbl_shape shape);
void qedr_pbl_free(struct device *dma_dev, struct qedr_pbl *pbl);
size_t qedr_pbl_bytes(const struct qedr_pbl *pbl);

static inline void qedr_pbl_set(struct qedr_pbl *pbl, u32 index, u64 addr)
{
	__le64 *table = pbl->root.cpu;

	if (pbl->leaves) {
		u32 shift = pbl->shape.table_shift - QEDR_PBL_ENTRY_SHIFT;

		table = pbl->leaves[index >> shift].cpu;
		index &= BIT(shift) - 1;
	}
	table[index] = cpu_to_le64(addr);
}

#endif
