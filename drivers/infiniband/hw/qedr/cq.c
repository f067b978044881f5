// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A CQ from creation to its end, and the queues that complete into a kernel CQ. */
#include <linux/hash.h>
#include <rdma/qedr-abi.h>

#include "cmd.h"
#include "verbs.h"
#include "wq.h"

#define QEDR_CQES_PER_PAGE	(PAGE_SIZE / sizeof(struct qedr_cqe))

/* Members that share one list, and buckets for each in a table just grown */
#define QEDR_FEW_MEMBERS	4
#define QEDR_TABLE_GROWTH	4

static int qedr_cq_check(const struct qedr_dev *dev,
			 const struct ib_cq_init_attr *init)
{
	const struct ib_device *ibdev = &dev->ibdev;

	return qedr_check_flags(ibdev, "flags", init->flags, 0) ?:
	       qedr_check_range(ibdev, "cqe", init->cqe, 1, dev->limits.cq_depth) ?:
	       qedr_check_range(ibdev, "comp_vector", init->comp_vector, 0,
				ibdev->num_comp_vectors - 1);
}

/* Whether user space's @bytes at @addr will do as the ring of a CQ of @depth */
int qedr_cq_check_ring(const struct qedr_dev *dev, u64 addr, u64 bytes, u32 depth)
{
	if (qedr_user_ring_ok(addr, bytes, qedr_cq_bytes(depth, PAGE_SIZE),
			      qedr_cq_bytes(dev->limits.cq_depth, PAGE_SIZE), PAGE_SIZE))
		return 0;
	return qedr_refuse_ring(&dev->ibdev, "CQ", addr, bytes, depth);
}

static void qedr_cq_free(struct qedr_cq *cq)
{
	qedr_object_release(cq->object, &cq->ring.mem, NULL);
}

static void qedr_cq_stop(struct qedr_cq *cq)
{
	qedr_cnq_remove_cq(cq);
	qedr_doorbell_remove(to_qedr_dev(cq->ibcq.device), &cq->db);
	qedr_cq_free(cq);
}

static int qedr_cq_create_hw(struct qedr_cq *cq,
			     const struct qedr_dpi *dpi)
{
	struct qed_rdma_create_cq_in_params params = {
		.cq_handle_lo = lower_32_bits(cq->handle),
		.cq_handle_hi = upper_32_bits(cq->handle),
		.cq_size = cq->ibcq.cqe + cq->slack,
		.dpi = dpi->id,
		.cnq_id = cq->vector,
		.pbl_ptr = cq->ring.mem.pbl.root.bus,
		.pbl_num_pages = qedr_ring_hw_pages(&cq->ring),
	};
	u16 id = 0;
	int err;

	qedr_object_refer(cq->object, dpi->object);
	err = qedr_cmd_create_cq(to_qedr_dev(cq->ibcq.device), &params, &id);

	/* In a restart, the CQ may be polled or listed meanwhile. */
	guard(spinlock_irq)(&cq->lock);
	WRITE_ONCE(cq->id, id);
	/* With this command, a replayed doorbell cannot set the count back. */
	cq->db.last64 = id | QEDR_DB_CQ_KEEP_HIGHEST;
	return qedr_object_created(cq->object, id, err);
}

/* Takes over the CQ's object and ring, and gives both back if it fails. */
static int qedr_cq_start(struct qedr_cq *cq, u8 vector,
			 struct qedr_ucontext *ucontext)
{
	struct qedr_dev *dev = to_qedr_dev(cq->ibcq.device);
	int err;

	spin_lock_init(&cq->lock);
	mutex_init(&cq->resize_lock);
	INIT_LIST_HEAD(&cq->soft_sources);
	cq->vector = vector;
	cq->phase = QEDR_CQE_PHASE;
	cq->ibcq.cqe = qedr_mem_bytes(&cq->ring.mem) / sizeof(struct qedr_cqe) - 1 - cq->slack;

	err = qedr_ring_alloc_pbl(dev, &cq->ring) ?: qedr_cnq_add_cq(cq);
	if (err)
		goto err_free;

	err = qedr_cq_create_hw(cq, ucontext ? &ucontext->dpi : &dev->dpi);
	if (err)
		goto err_remove;

	cq->db_flags = cq->id | QEDR_DB_CQ_KEEP_HIGHEST;
	err = qedr_doorbell_add(dev, &cq->db, ucontext, QEDR_DB_CQ, cq->id);
	if (err)
		qedr_cq_stop(cq);
	return err;

err_remove:
	qedr_cnq_remove_cq(cq);
err_free:
	qedr_cq_free(cq);
	return err;
}

int qedr_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *init,
		   struct uverbs_attr_bundle *attrs)
{
	struct qedr_dev *dev = to_qedr_dev(ibcq->device);
	struct qedr_cq *cq = to_qedr_cq(ibcq);
	int err;

	err = qedr_cq_check(dev, init);
	if (err)
		return err;

	cq->object = qedr_object_alloc(dev, QEDR_RES_CQ);
	if (IS_ERR(cq->object))
		return PTR_ERR(cq->object);

	cq->slack = qedr_cq_slack(&dev->limits, init->cqe, PAGE_SIZE);
	err = qedr_ring_alloc(dev, &cq->ring, qedr_cq_bytes(init->cqe + cq->slack, PAGE_SIZE));
	if (err) {
		qedr_cq_free(cq);
		return err;
	}
	return qedr_cq_start(cq, init->comp_vector, NULL);
}

int qedr_create_user_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *init,
			struct uverbs_attr_bundle *attrs)
{
	struct qedr_create_cq_uresp resp = { .db_offset = QEDR_DB_CQ };
	struct qedr_dev *dev = to_qedr_dev(ibcq->device);
	struct ib_udata *udata = &attrs->driver_udata;
	struct qedr_cq *cq = to_qedr_cq(ibcq);
	struct qedr_create_cq_ureq req;
	int err;

	err = ib_copy_validate_udata_in(udata, req, len) ?:
	      qedr_cq_check(dev, init) ?:
	      qedr_cq_check_ring(dev, req.addr, req.len, init->cqe);
	if (err)
		return err;

	cq->object = qedr_object_alloc(dev, QEDR_RES_CQ);
	if (IS_ERR(cq->object))
		return PTR_ERR(cq->object);

	err = qedr_mem_pin(dev, &cq->ring.mem, req.addr, req.len,
			   IB_ACCESS_LOCAL_WRITE);
	if (err) {
		qedr_cq_free(cq);
		return err;
	}

	err = qedr_cq_start(cq, init->comp_vector, qedr_udata_context(udata));
	if (err)
		return err;

	resp.icid = cq->id;
	resp.db_rec_addr = qedr_doorbell_mmap_offset(&cq->db);
	err = ib_respond_udata(udata, resp);
	if (err)
		qedr_cq_stop(cq);
	return err;
}

/* Takes a kernel CQ that has no QP out of firmware. Meanwhile it is empty. */
int qedr_cq_suspend(struct qedr_cq *cq)
{
	const struct qedr_mem *mem = &cq->ring.mem;

	scoped_guard(spinlock_irq, &cq->lock) {
		cq->suspended = true;
		for (u32 i = 0; i < mem->page_count; i++)
			memset(mem->pages[i].cpu, 0, PAGE_SIZE);
		qedr_ring_rewind(&cq->ring);
		WRITE_ONCE(cq->phase, QEDR_CQE_PHASE);
		cq->consumed = 0;
	}
	qedr_doorbell_remove(to_qedr_dev(cq->ibcq.device), &cq->db);
	return qedr_object_evict(cq->object);
}

/* Leaves the CQ armed, since its notification may have been lost. */
int qedr_cq_resume(struct qedr_cq *cq)
{
	struct qedr_dev *dev = to_qedr_dev(cq->ibcq.device);
	int err;

	err = qedr_cq_create_hw(cq, &dev->dpi) ?:
	      qedr_doorbell_add(dev, &cq->db, NULL, QEDR_DB_CQ, cq->id);
	if (err)
		return err;

	guard(spinlock_irq)(&cq->lock);
	cq->suspended = false;
	cq->db_flags = cq->id | QEDR_DB_CQ_KEEP_HIGHEST | QEDR_DB_CQ_ARM_ANY;
	qedr_cq_doorbell(cq);
	return 0;
}

/* Lets the core stop its poller without a late notification restarting it. */
int qedr_pre_destroy_cq(struct ib_cq *ibcq)
{
	qedr_cnq_remove_cq(to_qedr_cq(ibcq));
	return 0;
}

int qedr_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	int err = ib_no_udata_io(udata);

	if (!err)
		qedr_cq_stop(to_qedr_cq(ibcq));
	return err;
}

static struct hlist_head *qedr_table_bucket(struct qedr_cq_table *table, u64 key)
{
	if (!table->size)
		return &table->few;
	return &table->buckets[reciprocal_scale(__hash_32(key), table->size)];
}

/* Moves the members to @buckets, and returns the old ones to be freed. */
static struct hlist_head *qedr_table_resize(struct qedr_cq *cq, struct qedr_cq_table *table,
					    struct hlist_head *buckets, u32 size)
{
	struct hlist_head *from = table->buckets ?: &table->few;
	u32 lists = max(table->size, 1U);
	struct qedr_cq_member *member;
	struct hlist_node *next;

	lockdep_assert_held(&cq->lock);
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
		spare = qedr_table_resize(cq, table, spare, size);
	member->key = key;
	hlist_add_head(&member->node, qedr_table_bucket(table, key));
	WRITE_ONCE(table->count, table->count + 1);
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

	lockdep_assert_held(&cq->lock);
	for (; count < cq->ibcq.cqe + cq->slack; count++) {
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
		spare = qedr_table_resize(cq, table, NULL, 0);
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
