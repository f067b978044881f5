/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Memory that is lent to firmware: limits, rings, PBLs and doorbells. */
#ifndef QEDR_QUEUE_H
#define QEDR_QUEUE_H

#include <linux/io.h>
#include <rdma/ib_verbs.h>

#include "hw.h"

struct qed_rdma_device;
struct qedr_dev;
struct qedr_object;
struct qedr_ucontext;

/*
 * Each of these works, and one more is refused. A region of over 256 GiB needs
 * pages larger than 4 KiB, or its list does not fit.
 */
struct qedr_limits {
	u64 mr_bytes;
	u32 mr_page_sizes;
	u32 fast_reg_pages;
	u32 qp_depth;
	u32 srq_depth;
	u32 cq_depth;
	u32 inline_bytes;
	u8 sge;
	u8 rd_atomic;
	bool atomics;
};

/* Without leaves, the root table lists the pages itself. */
struct qedr_pbl_shape {
	u32 leaves;
	u8 table_shift;
};

/* @page is the system's page size, to which every ring is rounded up. */
void qedr_derive_limits(struct qedr_limits *limits,
			const struct qed_rdma_device *caps, bool iwarp,
			u32 page);

u32 qedr_sq_depth(const struct qedr_limits *limits, u32 asked, bool rdma_rw);
u32 qedr_wqe_elems(u32 max_sge, u32 inline_bytes);
u64 qedr_sq_bytes(u32 depth, u32 wqe_elems, u32 page);
u64 qedr_rq_bytes(u32 depth, u32 max_sge, u32 page);
u64 qedr_srq_bytes(u32 depth, u32 page);
u64 qedr_cq_bytes(u32 depth, u32 page);
u32 qedr_cq_slack(const struct qedr_limits *limits, u32 depth, u32 page);
bool qedr_user_ring_ok(u64 addr, u64 bytes, u64 least, u64 most, u32 page);

struct qedr_pbl_shape qedr_ring_pbl_shape(u32 pages);
int qedr_mr_pbl_shape(struct qedr_pbl_shape *shape, u64 pages);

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

/* A slice of the doorbell BAR: the kernel has one, each context one. */
struct qedr_dpi {
	struct qedr_object *object;
	void __iomem *base;
	phys_addr_t phys;
	u32 size;
	u16 id;
	u16 write_ids;
};

/**
 * struct qedr_doorbell - one queue's doorbell
 * @reg: where it is rung
 * @last32: the last value, for a 32-bit doorbell that the kernel rings
 * @last64: the same for a 64-bit one
 * @replay: the value that qed rings after an overflow, or NULL
 * @page: the page in which user space keeps that value
 * @id: the queue's id in firmware
 */
struct qedr_doorbell {
	void __iomem *reg;
	union {
		u32 last32;
		u64 last64;
	};
	void *replay;
	struct rdma_user_mmap_entry *page;
	u32 id;
};

int qedr_dpi_alloc(struct qedr_dev *dev, struct qedr_dpi *dpi);
void qedr_dpi_free(struct qedr_dpi *dpi);
int qedr_dpi_open(struct qedr_ucontext *ucontext);
int qedr_mmap(struct ib_ucontext *ibucontext, struct vm_area_struct *vma);
void qedr_mmap_free(struct rdma_user_mmap_entry *entry);

int qedr_doorbell_add(struct qedr_dev *dev, struct qedr_doorbell *db,
		      struct qedr_ucontext *ucontext, u32 offset, u32 initial);
void qedr_doorbell_remove(struct qedr_dev *dev, struct qedr_doorbell *db);
void qedr_doorbell_rewind(struct qedr_doorbell *db);

static inline u64 qedr_doorbell_mmap_offset(const struct qedr_doorbell *db)
{
	return db->page ? rdma_user_mmap_get_offset(db->page) : 0;
}

/*
 * qed maps the doorbells write-combined, so neither writel() nor a lock orders
 * them. Left in a buffer, one could be overtaken by another CPU's later count,
 * or merged with the next queue's, since all queues share a register.
 */
static inline void qedr_doorbell_push(void)
{
	wmb(); /* drains the write-combining buffer */
}

/* qed may replay the saved value at any moment, so it must be whole. */
static inline void qedr_doorbell_ring32(struct qedr_doorbell *db, u32 value)
{
	/* Descriptors come before both the doorbell and its replay. */
	wmb();
	WRITE_ONCE(db->last32, value);
	writel_relaxed(value, db->reg);
	qedr_doorbell_push();
}

static inline void qedr_doorbell_ring64(struct qedr_doorbell *db, u64 value)
{
	WRITE_ONCE(db->last64, value);
	writeq(value, db->reg);
	qedr_doorbell_push();
}

#endif
