/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Doorbell windows, their user mappings, and replay after an overflow. */
#ifndef QEDR_DOORBELL_H
#define QEDR_DOORBELL_H

#include <linux/io.h>
#include <rdma/ib_verbs.h>

struct qedr_dev;
struct qedr_object;
struct qedr_ucontext;

/* A slice of the doorbell BAR ("DPI"): the kernel has one, each context one. */
struct qedr_window {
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

int qedr_window_alloc(struct qedr_dev *dev, struct qedr_window *window);
void qedr_window_free(struct qedr_window *window);
int qedr_window_open(struct qedr_ucontext *ucontext);
int qedr_mmap(struct ib_ucontext *ibucontext, struct vm_area_struct *vma);
void qedr_mmap_free(struct rdma_user_mmap_entry *entry);

int qedr_doorbell_add(struct qedr_dev *dev, struct qedr_doorbell *db,
		      struct qedr_ucontext *ucontext, u32 offset, u32 initial);
void qedr_doorbell_remove(struct qedr_dev *dev, struct qedr_doorbell *db);
void qedr_doorbell_rewind(struct qedr_doorbell *db);

/* For a user's queue. False in doubt: an old library saves nothing. */
static inline bool qedr_doorbell_was_rung(const struct qedr_doorbell *db)
{
	return db->replay && READ_ONCE(*(u32 *)db->replay);
}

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
	wmb(); /* see above */
}

/* qed may replay the saved value at any moment, so it must be whole. */
static inline void qedr_doorbell_ring32(struct qedr_doorbell *db, u32 value)
{
	/* Descriptors come before both the doorbell and its replay. */
	wmb();
	WRITE_ONCE(db->last32, value);
	writel(value, db->reg);
	qedr_doorbell_push();
}

static inline void qedr_doorbell_ring64(struct qedr_doorbell *db, u64 value)
{
	WRITE_ONCE(db->last64, value);
	writeq(value, db->reg);
	qedr_doorbell_push();
}

#endif
