/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Memory that is lent to firmware, and a cursor for the rings in it. */
#ifndef QEDR_QUEUE_H
#define QEDR_QUEUE_H

#include "pbl.h"

struct ib_umem;
struct qedr_dev;

/*
 * Either pinned user memory or single kernel pages, so that a deep ring needs
 * no large allocation. All zero is empty, and may be released.
 */
struct qedr_mem {
	struct ib_umem *umem;
	struct qedr_dma *pages;
	u32 page_count;
	struct qedr_pbl pbl;
};

struct qedr_ring {
	void *next;
	void *page_end;
	u32 page;
	struct qedr_mem mem;
};

int qedr_mem_alloc(struct qedr_dev *dev, struct qedr_mem *mem, size_t bytes);
int qedr_mem_pin(struct qedr_dev *dev, struct qedr_mem *mem, u64 addr,
		 u64 bytes, int access);
void qedr_mem_free(struct qedr_dev *dev, struct qedr_mem *mem);
size_t qedr_mem_bytes(const struct qedr_mem *mem);

int qedr_ring_alloc(struct qedr_dev *dev, struct qedr_ring *ring, size_t bytes);
int qedr_ring_alloc_pbl(struct qedr_dev *dev, struct qedr_ring *ring);
void qedr_ring_list_pages(const struct qedr_ring *ring, __le64 *table);
void qedr_ring_rewind(struct qedr_ring *ring);
bool qedr_ring_turn_page(struct qedr_ring *ring);
void qedr_ring_write(struct qedr_ring *ring, const void *data, size_t bytes);

static inline u32 qedr_ring_hw_pages(const struct qedr_ring *ring)
{
	return qedr_mem_bytes(&ring->mem) >> QEDR_HW_PAGE_SHIFT;
}

/* Steps over @bytes of the current page. Returns true when the ring wraps. */
static inline bool qedr_ring_advance(struct qedr_ring *ring, size_t bytes)
{
	void *next = ring->next + bytes;

	if (unlikely(next == ring->page_end))
		return qedr_ring_turn_page(ring);
	WRITE_ONCE(ring->next, next);
	return false;
}

static inline void *qedr_ring_take(struct qedr_ring *ring, size_t bytes)
{
	void *element = ring->next;

	qedr_ring_advance(ring, bytes);
	return element;
}

#endif
