// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A CQ from creation to its end: its doorbell, and the queues that complete into it.
 *
 * Firmware writes two entries at a time, so software never writes to the ring.
 * Purging counts a member's entries, and that many are then passed over.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "abi.h"
#include "handover.h"
#include "wq.h"

/* Firmware judges overflow by the count last rung, so the ring has this much extra. */
#define QEDR_CQ_SLACK		128

#define QEDR_TABLE_LEAST	4

struct qedr_wq qedr_vacant;
static struct qedr_members qedr_no_members = { .at = { &qedr_vacant.member } };

static size_t qedr_cq_bytes(const struct qedr_cq *cq)
{
	return (size_t)cq->entries * sizeof(*cq->ring);
}

/* Tells firmware that all before @next is consumed, and plans the next doorbell. */
static void qedr_cq_ring(struct qedr_cq *cq, const struct qedr_cqe *next, uint32_t arm)
{
	uint32_t index = next - cq->ring;

	cq->last = &cq->ring[min(index + cq->slack, cq->entries - 1)];
	qedr_cq_doorbell(cq, cq->lap_start + index, arm);
}

void qedr_cq_consume(struct qedr_cq *cq)
{
	uintptr_t cursor = qedr_load(&cq->cursor);
	bool due = qedr_cursor_entry(cursor) == cq->last;

	if (due && unlikely(cq->handover.active)) {
		qedr_handover_consume(cq);
		return;
	}
	cursor += sizeof(*cq->ring);
	if (due && qedr_cursor_entry(cursor) == cq->ring + cq->entries) {
		cursor = (cursor - qedr_cq_bytes(cq)) ^ QEDR_CQE_PHASE;
		cq->lap_start += cq->entries;
	}
	qedr_store(&cq->cursor, cursor);
	if (due)
		qedr_cq_ring(cq, qedr_cursor_entry(cursor), cq->rearm);
}

int qedr_req_notify_cq(struct ibv_cq *ibcq, int solicited_only)
{
	uint32_t arm = solicited_only ? QEDR_DB_CQ_ARM_SOLICITED : QEDR_DB_CQ_ARM_ANY;
	struct qedr_cq *cq = to_qedr_cq(ibcq);

	if (!cq->unlocked)
		qedr_lock(&cq->lock);
	if (cq->armed != QEDR_DB_CQ_ARM_ANY)
		cq->armed = arm;
	/*
	 * No driver rings an armed CQ without the flags. But if it is armed for any
	 * entry while it is empty, it has fired by the time that a poll rings.
	 */
	cq->rearm = solicited_only || qedr_cursor_ready(qedr_load(&cq->cursor)) ? cq->armed : 0;
	if (unlikely(cq->handover.active))
		qedr_handover_arm(cq, arm);
	else
		qedr_cq_ring(cq, qedr_cursor_entry(qedr_load(&cq->cursor)), arm);
	if (!cq->unlocked)
		qedr_unlock(&cq->lock);
	return 0;
}

void qedr_cq_event(struct ibv_cq *ibcq)
{
	struct qedr_cq *cq = to_qedr_cq(ibcq);

	if (!cq->unlocked)
		qedr_lock(&cq->lock);
	cq->armed = 0;
	cq->rearm = 0;
	if (!cq->unlocked)
		qedr_unlock(&cq->lock);
}

static int qedr_table_grow(struct qedr_table *table, uint32_t least)
{
	struct qedr_members *old = table->members, *members = NULL;
	uint32_t size = max_t(uint32_t, old->mask + 1, QEDR_TABLE_LEAST);

	while (size < least)
		size *= 2;
	if (size == old->mask + 1)
		return 0;

	if (size <= 1U << QEDR_INDEX_BITS)
		members = calloc(1, sizeof(*members) + size * sizeof(*members->at));
	if (!members)
		return ENOMEM;
	members->replaced = old;
	members->mask = size - 1;
	for (uint32_t i = 0; i < size; i++)
		members->at[i] = i <= old->mask ? old->at[i] : &qedr_vacant.member;
	__atomic_store_n(&table->members, members, __ATOMIC_RELEASE);
	return 0;
}

static void qedr_table_free(struct qedr_table *table)
{
	while (table->members && table->members != &qedr_no_members) {
		struct qedr_members *members = table->members;

		table->members = members->replaced;
		free(members);
	}
}

/* An XRC SRQ's index is its handle. A queue gets any that is free. */
int qedr_cq_join(struct qedr_cq *cq, enum qedr_member_kind kind, struct qedr_member *member)
{
	struct qedr_table *table = &cq->tables[kind];
	bool xrc = kind == QEDR_XRC_SRQS;
	uint32_t index = xrc ? member->handle : table->hint;
	int err = qedr_table_grow(table, (xrc ? index : table->count) + 1);

	if (err)
		return err;
	while (!xrc && table->members->at[index] != &qedr_vacant.member)
		index = (index + 1) & table->members->mask;

	table->members->at[index] = member;
	table->count++;
	table->hint = index;
	member->index = index;
	return 0;
}

/* The member that an entry names, or NULL */
static struct qedr_member *qedr_cq_find(struct qedr_cq *cq, const struct qedr_cqe *cqe,
					uint32_t info)
{
	enum qedr_member_kind kind = QEDR_RECEIVERS;
	uint64_t handle = le64toh(cqe->handle);
	struct qedr_member *member;

	if ((info & QEDR_CQE_TYPE) == QEDR_CQE_SQ) {
		kind = QEDR_SENDERS;
	} else if ((info & QEDR_CQE_TYPE) == QEDR_CQE_XRC_SRQ) {
		kind = QEDR_XRC_SRQS;
		handle = le16toh(cqe->xrc_srq);
	}
	member = qedr_cq_member(cq, kind, handle);
	return member != &qedr_vacant.member && member->handle == handle ? member : NULL;
}

/* Returns the member for which the next entry completes, or consumes the entry. */
struct qedr_member *qedr_cq_claim(struct qedr_cq *cq, const struct qedr_cqe *cqe, uint32_t info)
{
	struct qedr_member *member = qedr_cq_find(cq, cqe, info);

	if (likely(member && member->match == member->handle))
		return member;

	if (member) {
		if (member->stale && !--member->stale)
			member->match = member->handle;
	} else if (cq->orphans) {
		cq->orphans--;
	} else {
		cq->corrupt_cqes++;
	}
	qedr_cq_consume(cq);
	return NULL;
}

/* Frees the room of purged entries at once, as far as no live one is in the way. */
void qedr_cq_drop_purged(struct qedr_cq *cq)
{
	for (uint32_t i = 0; i < cq->entries && qedr_cursor_ready(qedr_load(&cq->cursor)); i++) {
		const struct qedr_cqe *cqe = qedr_cursor_entry(qedr_load(&cq->cursor));

		qedr_cqe_barrier();
		if (qedr_cq_claim(cq, cqe, qedr_cqe_info(cqe)))
			break;
	}
}

/* Gives back the room of the requests that a purged entry finishes. */
static void qedr_wq_discard(struct qedr_wq *wq, const struct qedr_cqe *cqe, uint32_t info)
{
	if ((info & QEDR_CQE_TYPE) != QEDR_CQE_SRQ)
		qedr_release(&wq->done, qedr_load(&wq->done) + qedr_cqe_span(cqe, info, wq));
	else if (wq->srq && qedr_srq_outstanding(wq->srq) > 0)
		qedr_srq_retire(wq->srq, wq->cq, 1);
}

/* The entry @ahead places after the next, if it has been written */
static const struct qedr_cqe *qedr_cq_peek(struct qedr_cq *cq, uint32_t ahead)
{
	uintptr_t cursor;

	if (cq->handover.active)
		return qedr_handover_peek(cq, ahead);
	cursor = qedr_cursor_add(cq, qedr_load(&cq->cursor), ahead);
	return ahead < cq->entries && qedr_cursor_ready(cursor) ? qedr_cursor_entry(cursor) : NULL;
}

/* No entry that the member has in the ring now will be reported. */
void qedr_cq_purge(struct qedr_cq *cq, enum qedr_member_kind kind, struct qedr_member *member)
{
	const struct qedr_cqe *cqe;
	uint32_t found = 0;

	for (uint32_t i = 0; (cqe = qedr_cq_peek(cq, i)); i++) {
		uint32_t info = qedr_cqe_info(cqe);

		qedr_cqe_barrier();
		if (qedr_cq_find(cq, cqe, info) == member && ++found > member->stale &&
		    kind != QEDR_XRC_SRQS)
			qedr_wq_discard(to_qedr_wq(member), cqe, info);
	}
	member->stale = found;
	member->match = found ? ~member->handle : member->handle;
}

static void qedr_cq_vacate(struct qedr_table *table, struct qedr_member *member)
{
	/* The kernel may have given an SRQ's number to its successor already. */
	if (table->members->at[member->index] == member)
		table->members->at[member->index] = &qedr_vacant.member;
	table->count--;
}

void qedr_cq_leave(struct qedr_cq *cq, enum qedr_member_kind kind, struct qedr_member *member)
{
	/* A refused QP has no entries, and an unlocked CQ may be polled meanwhile. */
	if (kind != QEDR_XRC_SRQS && !member->handle) {
		qedr_cq_vacate(&cq->tables[kind], member);
		return;
	}

	qedr_cq_purge(cq, kind, member);
	cq->orphans += member->stale;
	cq->sender = &qedr_vacant;
	qedr_cq_vacate(&cq->tables[kind], member);
	qedr_cq_drop_purged(cq);
}

static void qedr_cq_init(struct qedr_cq *cq)
{
	qedr_store(&cq->cursor, (uintptr_t)cq->ring | QEDR_CQE_PHASE);
	cq->last = &cq->ring[cq->slack];
	for (int kind = 0; kind < QEDR_MEMBER_KINDS; kind++)
		cq->tables[kind].members = &qedr_no_members;

	cq->sender = &qedr_vacant;
	list_head_init(&cq->failed);
	list_head_init(&cq->drained);
	qedr_store(&cq->idle_polls, QEDR_IDLE_POLLS);
	cq->idle_period = QEDR_IDLE_POLLS;
	cq->checked_at = qedr_now_ms();
	cq->idle_since = cq->checked_at;
	cq->swept_at = cq->checked_at;
}

static void qedr_cq_free(struct qedr_context *ctx, struct qedr_cq *cq)
{
	for (int kind = 0; kind < QEDR_MEMBER_KINDS; kind++)
		qedr_table_free(&cq->tables[kind]);
	qedr_doorbell_unmap(ctx, &cq->db);
	qedr_handover_free(cq);
	qedr_ring_free(&cq->pages);
	qedr_domain_put(cq->domain);
	free(cq);
}

static int qedr_cq_start(struct qedr_context *ctx, struct qedr_cq *cq, uint32_t capacity,
			 struct ibv_comp_channel *channel, int vector)
{
	struct qedr_cq_cmd cmd = { .addr = (uintptr_t)cq->ring, .len = qedr_cq_bytes(cq) };
	struct qedr_cq_cmd_resp resp = {};
	struct ibv_cq *ibcq = &cq->ibcq.cq;
	int err;

	err = ibv_cmd_create_cq(&ctx->ibctx.context, capacity, channel, vector, ibcq,
				&cmd.ibv_cmd, sizeof(cmd), &resp.ibv_resp, sizeof(resp));
	if (err)
		return err;
	ibcq->cqe = capacity - cq->slack;

	cq->id = resp.icid;
	err = qedr_doorbell_map(ctx, &cq->db, resp.db_offset, resp.db_rec_addr);
	if (err)
		ibv_cmd_destroy_cq(ibcq);
	return err;
}

static uint32_t qedr_cq_whole_pages(const struct qedr_context *ctx, size_t entries)
{
	return qedr_whole_pages(ctx, entries * sizeof(struct qedr_cqe)) / sizeof(struct qedr_cqe);
}

/* Firmware leaves one entry unused. Programs keep what rounding adds, as with libqedr. */
struct qedr_cq_size qedr_cq_size(const struct qedr_context *ctx, uint32_t cqe)
{
	struct qedr_cq_size size = { .entries = qedr_cq_whole_pages(ctx, cqe + 1UL) };
	uint32_t roomy = qedr_cq_whole_pages(ctx, size.entries + QEDR_CQ_SLACK);

	if (roomy - 1 <= ctx->max_cqe) {
		size.entries = roomy;
		size.slack = QEDR_CQ_SLACK;
	}
	size.capacity = min(size.entries - 1, ctx->max_cqe);
	return size;
}

/* Of @init it takes the size, the channel, the vector and the parent domain. */
struct qedr_cq *qedr_cq_create(struct qedr_context *ctx, const struct ibv_cq_init_attr_ex *init)
{
	struct qedr_cq_size size;
	struct qedr_cq *cq;
	int err;

	if (qedr_out_of_range(ctx, "cqe", init->cqe, 1, ctx->max_cqe))
		return qedr_fail(EINVAL);
	cq = qedr_zalloc(sizeof(*cq));
	if (!cq)
		return qedr_fail(ENOMEM);

	size = qedr_cq_size(ctx, init->cqe);
	cq->entries = size.entries;
	cq->slack = size.slack;
	list_head_init(&cq->handover.unread);
	list_head_init(&cq->handover.spent);

	if (init->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD)
		cq->domain = qedr_domain_get(init->parent_domain);
	err = qedr_ring_alloc(&cq->pages, cq->domain, QEDR_RESOURCE_CQ, qedr_cq_bytes(cq));
	cq->ring = cq->pages.base;
	err = err ?: qedr_cq_start(ctx, cq, size.capacity, init->channel, init->comp_vector);
	if (err) {
		qedr_cq_free(ctx, cq);
		return qedr_fail(err);
	}
	qedr_cq_init(cq);

	pthread_mutex_lock(&ctx->mutex);
	list_add(&ctx->cqs, &cq->link);
	pthread_mutex_unlock(&ctx->mutex);
	return cq;
}

struct ibv_cq *qedr_create_cq(struct ibv_context *ibctx, int cqe,
			      struct ibv_comp_channel *channel, int vector)
{
	struct ibv_cq_init_attr_ex init = { .cqe = cqe, .channel = channel, .comp_vector = vector };
	struct qedr_cq *cq = qedr_cq_create(to_qedr_context(ibctx), &init);

	return cq ? &cq->ibcq.cq : NULL;
}

int qedr_destroy_cq(struct ibv_cq *ibcq)
{
	struct qedr_context *ctx = to_qedr_context(ibcq->context);
	struct qedr_cq *cq = to_qedr_cq(ibcq);
	int err = ibv_cmd_destroy_cq(ibcq);

	if (err)
		return err;
	if (cq->corrupt_cqes)
		verbs_warn(&ctx->ibctx, "CQ %u dropped %" PRIu64 " corrupt entries\n",
			   cq->id, cq->corrupt_cqes);

	pthread_mutex_lock(&ctx->mutex);
	list_del(&cq->link);
	pthread_mutex_unlock(&ctx->mutex);
	qedr_cq_free(ctx, cq);
	return 0;
}
