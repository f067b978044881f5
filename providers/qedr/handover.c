// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Reading a CQ that has been resized, until its new ring is like any other.
 *
 * What is left on the old rings comes first. Nothing says where on the new one
 * firmware starts, or in which phase, so the first entry that it writes tells.
 * Meanwhile the cursor is put on one entry at a time, which keeps polls on their
 * slow path, and each empty poll looks for the next.
 */
#include <stdlib.h>
#include <sys/mman.h>

#include "handover.h"

/* As an entry's flags, this has phase 0 and a mixture that firmware never writes. */
#define QEDR_UNWRITTEN	0xfe

struct qedr_old_ring {
	struct list_node link;
	struct qedr_pages pages;
	uint32_t entries;
	uint32_t next;
	uint32_t left;
};

/* Where the cursor waits, in the phase that this never has */
static const struct qedr_cqe qedr_no_entry __attribute__((aligned(sizeof(struct qedr_cqe))));

static bool qedr_cqe_written(const struct qedr_cqe *cqe)
{
	return (uint8_t)qedr_cqe_info(cqe) != QEDR_UNWRITTEN;
}

/*
 * Firmware writes in order and never fills the ring, so the first entry is the
 * one that follows an unwritten one.
 */
static uintptr_t qedr_handover_search(const struct qedr_cq *cq)
{
	uint32_t index = qedr_cqe_written(cq->ring) ? 0 : cq->handover.moved_at % cq->entries;

	if (!qedr_cqe_written(&cq->ring[index]))
		return 0;
	for (uint32_t i = 1; i < cq->entries; i++) {
		uint32_t before = (index ?: cq->entries) - 1;

		qedr_cqe_barrier();
		if (!qedr_cqe_written(&cq->ring[before]))
			break;
		index = before;
	}
	return (uintptr_t)&cq->ring[index] | (qedr_cqe_info(&cq->ring[index]) & QEDR_CQE_PHASE);
}

/* The entry @ahead places after the next on firmware's ring, if it has been written */
static const struct qedr_cqe *qedr_handover_peek_new(struct qedr_cq *cq, uint32_t ahead)
{
	struct qedr_handover *handover = &cq->handover;
	uintptr_t cursor;

	if (!handover->next) {
		handover->next = qedr_handover_search(cq);
		/* Only after such a start is the phase of an unwritten entry always wrong. */
		if (handover->next == ((uintptr_t)cq->ring | QEDR_CQE_PHASE))
			handover->unwritten = 0;
	}
	if (!handover->next || ahead >= cq->entries)
		return NULL;

	cursor = qedr_cursor_add(cq, handover->next, ahead);
	return qedr_cqe_written(qedr_cursor_entry(cursor)) && qedr_cursor_ready(cursor) ?
	       qedr_cursor_entry(cursor) : NULL;
}

const struct qedr_cqe *qedr_handover_peek(struct qedr_cq *cq, uint32_t ahead)
{
	struct qedr_old_ring *old;

	list_for_each(&cq->handover.unread, old, link) {
		const struct qedr_cqe *ring = old->pages.base;

		if (ahead < old->left)
			return &ring[(old->next + ahead) % old->entries];
		ahead -= old->left;
	}
	return qedr_handover_peek_new(cq, ahead);
}

/* Puts the cursor on the next entry, and says whether there is one. */
bool qedr_handover_seek(struct qedr_cq *cq)
{
	struct qedr_handover *handover = &cq->handover;
	const struct qedr_cqe *cqe = qedr_handover_peek(cq, 0);
	uintptr_t cursor = (uintptr_t)&qedr_no_entry | QEDR_CQE_PHASE;

	if (!handover->unwritten && list_empty(&handover->unread)) {
		cursor = handover->next;
		cq->lap_start = handover->count - (qedr_cursor_entry(cursor) - cq->ring);
		handover->active = false;
	} else if (cqe) {
		cursor = (uintptr_t)cqe | (qedr_cqe_info(cqe) & QEDR_CQE_PHASE);
	} else {
		qedr_store(&cq->idle_polls, 0);
	}
	cq->last = qedr_cursor_entry(cursor);
	qedr_store(&cq->cursor, cursor);
	return cqe;
}

void qedr_handover_ring(struct qedr_cq *cq, uint32_t arm)
{
	cq->handover.rung = cq->handover.count;
	qedr_cq_doorbell(cq, cq->handover.count, arm);
}

int qedr_resize_command(const struct qedr_cq *cq, uint32_t capacity,
			const struct qedr_resize_cq_ureq *req, struct qedr_resize_cq_uresp *resp)
{
	/* The command would set the program's cqe to the kernel's, which includes the slack. */
	struct ibv_cq ibcq = { .context = cq->ibcq.cq.context, .handle = cq->ibcq.cq.handle };
	struct {
		struct ibv_resize_cq core;
		struct qedr_resize_cq_ureq driver;
	} cmd = { .driver = *req };
	struct {
		struct ib_uverbs_resize_cq_resp core;
		struct qedr_resize_cq_uresp driver;
	} reply = {};
	int err, tries = 2;

	/* EFAULT may mean that only the reply was lost, which the kernel then repeats. */
	do {
		err = ibv_cmd_resize_cq(&ibcq, capacity, &cmd.core, sizeof(cmd), &reply.core,
					sizeof(reply));
	} while (err == EFAULT && --tries);
	*resp = reply.driver;
	return err;
}

/* Raises the event for entries that firmware no longer knows of. */
void qedr_handover_announce(struct qedr_cq *cq)
{
	struct qedr_resize_cq_ureq req = { .flags = QEDR_RESIZE_CQ_ONLY_NOTIFY };
	struct qedr_resize_cq_uresp resp;

	/* If this fails, the next arming tries again. */
	cq->handover.unannounced = qedr_resize_command(cq, cq->ibcq.cq.cqe, &req, &resp);
}

void qedr_handover_arm(struct qedr_cq *cq, uint32_t arm)
{
	struct qedr_handover *handover = &cq->handover;

	cq->rearm = cq->armed;
	qedr_handover_ring(cq, arm);
	if (handover->unannounced && arm == QEDR_DB_CQ_ARM_ANY && !list_empty(&handover->unread))
		qedr_handover_announce(cq);
	qedr_handover_seek(cq);
}

/* An empty poll takes no lock, and may yet read the ring. So only its pages go. */
static void qedr_old_ring_retire(struct qedr_cq *cq, struct qedr_old_ring *old)
{
	list_del(&old->link);
	list_add(&cq->handover.spent, &old->link);
	if (!old->pages.allocator)
		madvise(old->pages.base, old->pages.size, MADV_DONTNEED);
}

void qedr_handover_consume(struct qedr_cq *cq)
{
	struct qedr_handover *handover = &cq->handover;
	struct qedr_old_ring *old = list_top(&handover->unread, struct qedr_old_ring, link);

	if (old) {
		old->next++;
		if (!--old->left)
			qedr_old_ring_retire(cq, old);
	} else {
		handover->next = qedr_cursor_add(cq, handover->next, 1);
		handover->unwritten--;
		if (++handover->count - handover->rung > cq->slack)
			qedr_handover_ring(cq, cq->rearm);
	}
	qedr_handover_seek(cq);
}

/* Takes over from the cursor. If no ring is changed, qedr_handover_seek() undoes this. */
void qedr_handover_begin(struct qedr_cq *cq)
{
	struct qedr_handover *handover = &cq->handover;

	if (handover->active)
		return;
	handover->active = true;
	handover->next = qedr_load(&cq->cursor);
	handover->count = cq->lap_start + (qedr_cursor_entry(handover->next) - cq->ring);
}

/* Marks a new ring, and returns what qedr_handover_change() needs, to be freed. */
struct qedr_old_ring *qedr_handover_prepare(const struct qedr_pages *ring)
{
	memset(ring->base, QEDR_UNWRITTEN, ring->size);
	return calloc(1, sizeof(struct qedr_old_ring));
}

/* Firmware has gone on to @ring. The count then covers all that it wrote before. */
void qedr_handover_change(struct qedr_cq *cq, struct qedr_old_ring *old,
			  const struct qedr_pages *ring)
{
	struct qedr_handover *handover = &cq->handover;

	old->pages = cq->pages;
	old->entries = cq->entries;
	while (qedr_handover_peek_new(cq, old->left))
		old->left++;
	list_add_tail(&handover->unread, &old->link);
	handover->count += old->left;
	if (old->left)
		old->next = qedr_cursor_entry(handover->next) - cq->ring;
	else
		qedr_old_ring_retire(cq, old);

	cq->pages = *ring;
	cq->ring = ring->base;
	cq->entries = ring->size / sizeof(*cq->ring);
	handover->next = 0;
	handover->unwritten = cq->entries;
	handover->moved_at = handover->count;
}

void qedr_handover_free(struct qedr_cq *cq)
{
	struct qedr_old_ring *old;

	list_append_list(&cq->handover.spent, &cq->handover.unread);
	while ((old = list_pop(&cq->handover.spent, struct qedr_old_ring, link))) {
		qedr_ring_free(&old->pages);
		free(old);
	}
}
