// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/hash.h>

#include "cq.h"

#define QEDR_CQES_PER_PAGE	(PAGE_SIZE / sizeof(struct qedr_cqe))

/* Members that share one list, and buckets for each in a table just grown */
#define QEDR_FEW_MEMBERS	4
#define QEDR_TABLE_GROWTH	4

static struct hlist_head *qedr_table_bucket(struct qedr_cq_table *table, u64 key)
{
	if (!table->size)
		return &table->few;
	return &table->buckets[reciprocal_scale(__hash_32(key), table->size)];
}

/* Moves the members to @buckets, and returns the old ones to be freed. */
static struct hlist_head *qedr_table_resize(struct qedr_cq_table *table,
					    struct hlist_head *buckets, u32 size)
{
	struct hlist_head *from = table->buckets ?: &table->few;
	u32 lists = max(table->size, 1U);
	struct qedr_cq_member *member;
	struct hlist_node *next;

	swap(table->buckets, buckets);
	WRITE_ONCE(table->size, size);
	for (u32 i = 0; i < lists; i++) {
		hlist_for_each_entry_safe(member, next, &from[i], node) {
			hlist_del(&member->node);
			hlist_add_head(&member->node,
				       qedr_table_bucket(table, member->key));
		}
	}
	return buckets;
}

struct qedr_cq_member *qedr_cq_search(struct qedr_cq *cq,
				      enum qedr_member_kind kind, u64 key)
{
	struct qedr_cq_member *member;

	lockdep_assert_held(&cq->lock);
	hlist_for_each_entry(member, qedr_table_bucket(&cq->members[kind], key), node) {
		if (member->key != key)
			continue;
		/* The caller consumes the entry. */
		if (unlikely(member->stale)) {
			member->stale--;
			break;
		}
		cq->recent[kind] = member;
		return member;
	}
	return NULL;
}

/* @key is the QP's handle, or an XRC SRQ's id. May sleep. */
void qedr_cq_join(struct qedr_cq *cq, enum qedr_member_kind kind,
		  struct qedr_cq_member *member, u64 key)
{
	struct qedr_cq_table *table = &cq->members[kind];
	struct hlist_head *spare __free(kvfree) = NULL;
	u32 count = READ_ONCE(table->count);
	u32 size = count * QEDR_TABLE_GROWTH;

	/* A table that cannot grow is only slower. */
	if (count >= QEDR_FEW_MEMBERS && count >= READ_ONCE(table->size))
		spare = kvzalloc_objs(*spare, size, GFP_KERNEL | __GFP_NOWARN);

	guard(spinlock_irq)(&cq->lock);
	if (spare && size > table->size)
		spare = qedr_table_resize(table, spare, size);
	member->key = key;
	hlist_add_head(&member->node, qedr_table_bucket(table, key));
	WRITE_ONCE(table->count, table->count + 1);
}

/**
 * qedr_srq_complete() - free the slot that a CQE's tag names
 * @srq: the kernel SRQ
 * @tag: the slot's generation above its index
 * @wr_id: receives the request's id
 *
 * Context: Under the lock of the CQ that has the entry.
 * Return: false if no such request is outstanding.
 */
bool qedr_srq_complete(struct qedr_srq *srq, u64 tag, u64 *wr_id)
{
	u32 index = lower_32_bits(tag), generation = upper_32_bits(tag);
	struct qedr_srq_slot *slot;

	if (unlikely(index >= srq->depth || !(generation & 1)))
		return false;

	guard(spinlock)(&srq->lock);
	slot = &srq->slots[index];
	if (unlikely(slot->generation != generation))
		return false;

	*wr_id = slot->wr_id;
	slot->generation++;
	slot->next_free = srq->first_free;
	srq->first_free = index;
	return true;
}

/* The entry @ahead places after the next one, and the phase it is valid in */
static struct qedr_cqe *qedr_cq_peek(const struct qedr_cq *cq, u32 ahead,
				     u8 *phase)
{
	const struct qedr_ring *ring = &cq->ring;
	const struct qedr_cqe *page_start = ring->mem.pages[ring->page].cpu;
	u32 index = (const struct qedr_cqe *)ring->next - page_start + ahead;
	u32 page = ring->page + index / QEDR_CQES_PER_PAGE;
	struct qedr_cqe *entries;

	*phase = cq->phase;
	if (page >= ring->mem.page_count) {
		page -= ring->mem.page_count;
		*phase ^= QEDR_CQE_PHASE;
	}
	entries = ring->mem.pages[page].cpu;
	return &entries[index % QEDR_CQES_PER_PAGE];
}

static u32 qedr_cq_backlog(const struct qedr_cq *cq)
{
	u32 count = 0;
	u8 phase;

	for (; count < cq->ibcq.cqe; count++) {
		const struct qedr_cqe *cqe = qedr_cq_peek(cq, count, &phase);

		if ((READ_ONCE(cqe->flags) & QEDR_CQE_PHASE) != phase)
			break;
	}
	/* The entries are read only after their phase bits. */
	dma_rmb();
	return count;
}

static bool qedr_cqe_names(const struct qedr_cqe *cqe,
			   enum qedr_member_kind kind, u64 key)
{
	switch (FIELD_GET(QEDR_CQE_TYPE, cqe->flags)) {
	case QEDR_CQE_SQ:
		return kind == QEDR_MEMBER_SEND && le64_to_cpu(cqe->handle) == key;
	case QEDR_CQE_XRC_SRQ:
		return kind == QEDR_MEMBER_XRC_SRQ &&
		       le16_to_cpu(cqe->xrc_srq) == key;
	default:
		return kind == QEDR_MEMBER_RECV && le64_to_cpu(cqe->handle) == key;
	}
}

/*
 * Makes stale all the entries that a queue has in the CQ, and gives its QP's
 * @srq their slots back. They stay in the ring until they are polled: firmware
 * writes two entries at a time, so no other writer is safe.
 */
void qedr_cq_disown(struct qedr_cq *cq, enum qedr_member_kind kind,
		    struct qedr_cq_member *member, struct qedr_srq *srq)
{
	u64 wr_id;
	u8 phase;

	guard(spinlock_irq)(&cq->lock);
	cq->recent[kind] = NULL;
	member->stale = 0;

	for (u32 i = qedr_cq_backlog(cq); i--;) {
		const struct qedr_cqe *cqe = qedr_cq_peek(cq, i, &phase);

		if (!qedr_cqe_names(cqe, kind, member->key))
			continue;
		member->stale++;
		if (srq)
			qedr_srq_complete(srq, le64_to_cpu(cqe->srq_tag), &wr_id);
	}
}

void qedr_cq_leave(struct qedr_cq *cq, enum qedr_member_kind kind,
		   struct qedr_cq_member *member)
{
	struct qedr_cq_table *table = &cq->members[kind];
	struct hlist_head *spare __free(kvfree) = NULL;

	guard(spinlock_irq)(&cq->lock);
	hlist_del(&member->node);
	WRITE_ONCE(table->count, table->count - 1);
	if (!table->count)
		spare = qedr_table_resize(table, NULL, 0);
	cq->recent[kind] = NULL;
}

bool qedr_cq_soft_ready(struct qedr_cq *cq)
{
	struct qedr_soft_source *source;

	lockdep_assert_held(&cq->lock);
	list_for_each_entry(source, &cq->soft_sources, link)
		if (source->ready(source))
			return true;
	return false;
}

/* The handler runs from a worker, since a verb must never call it. */
void qedr_cq_soft_notify(struct qedr_cq *cq)
{
	lockdep_assert_held(&cq->lock);
	if (cq->db_flags & QEDR_DB_CQ_ARM)
		queue_work(to_qedr_dev(cq->ibcq.device)->wq, &cq->notify_work);
}

/* Says that @source may have completions, now or later. */
void qedr_cq_kick(struct qedr_cq *cq, struct qedr_soft_source *source)
{
	guard(spinlock_irqsave)(&cq->lock);
	if (list_empty(&source->link))
		list_add_tail(&source->link, &cq->soft_sources);
	if (source->ready(source))
		qedr_cq_soft_notify(cq);
}

void qedr_cq_forget(struct qedr_cq *cq, struct qedr_soft_source *source)
{
	guard(spinlock_irqsave)(&cq->lock);
	list_del_init(&source->link);
}
