// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Resizing a CQ. A ring only ever grows: under traffic, nobody can promise that
 * a smaller one would hold what is on its way.
 *
 * Nothing says whether firmware keeps the CQ armed, so it is armed again. Nor is
 * it known whether the doorbell's count starts again, so a context finds that out.
 */
#include <stdlib.h>

#include "handover.h"

/* What firmware has said of a ring that it left */
struct qedr_departure {
	uint32_t produced;
	uint32_t unrung;	/* entries that no doorbell had covered */
};

/* Has firmware go on to a new ring of @size. After an error, nothing has changed. */
static int qedr_cq_move(struct qedr_cq *cq, struct qedr_cq_size size, struct qedr_departure *from)
{
	struct qedr_resize_cq_ureq req = { .len = (size_t)size.entries * sizeof(*cq->ring) };
	struct qedr_resize_cq_uresp resp;
	struct qedr_old_ring *old;
	struct qedr_pages pages;
	int err;

	err = qedr_ring_alloc(&pages, cq->domain, QEDR_RESOURCE_CQ, req.len);
	if (err)
		return err;
	req.addr = (uintptr_t)pages.base;
	old = qedr_handover_prepare(&pages);
	err = old ? qedr_resize_command(cq, size.capacity, &req, &resp) : ENOMEM;
	if (err) {
		free(old);
		/* Firmware may have moved, and an allocator would give the memory to others. */
		if (err != ETIMEDOUT || !pages.allocator)
			qedr_ring_free(&pages);
		return err;
	}

	/* The two may be counts, or indices of the ring. */
	from->produced = resp.produced;
	from->unrung = resp.produced - resp.consumed;
	if ((int32_t)from->unrung < 0)
		from->unrung += cq->entries;

	qedr_handover_change(cq, old, &pages);
	cq->slack = size.slack;
	cq->ibcq.cq.cqe = size.capacity - size.slack;
	return 0;
}

/*
 * Judges by the replies to two moves, with @before entries written ahead of the
 * first, and @between after it with no doorbell. If the first ring's last entries
 * still wait for one, firmware has kept its counts.
 */
static enum qedr_resize_count qedr_learn_count(struct qedr_context *ctx, uint32_t before,
					       uint32_t between, const struct qedr_departure *first,
					       const struct qedr_departure *second)
{
	enum qedr_resize_count count;

	/* If none waited, only the producer tells. It may be an index, so this is not kept. */
	if (!first->unrung)
		return first->produced == before && second->produced == before + between ?
		       QEDR_COUNT_CONTINUES : QEDR_COUNT_RESTARTS;

	count = second->unrung == between ? QEDR_COUNT_RESTARTS : QEDR_COUNT_CONTINUES;
	qedr_store(&ctx->resize_count, count);
	return count;
}

/* Sets @between to the entries that went to a ring that was used only in passing. */
static int qedr_cq_grow(struct qedr_cq *cq, uint32_t cqe, uint32_t *between)
{
	struct qedr_context *ctx = to_qedr_context(cq->ibcq.cq.context);
	enum qedr_resize_count count = qedr_load(&ctx->resize_count);
	struct qedr_handover *handover = &cq->handover;
	struct qedr_cq_size old_size = { cq->entries, cq->slack, cq->ibcq.cq.cqe + cq->slack };
	struct qedr_cq_size size = qedr_cq_size(ctx, cqe);
	struct qedr_departure first, second;
	uint32_t before;
	int err, last;

	err = qedr_cq_move(cq, size, &first);
	if (err)
		return err;

	before = handover->count;
	if (count == QEDR_COUNT_UNKNOWN && before) {
		err = qedr_cq_move(cq, size, &second);
		last = err;
		/* If the limit on pinned memory is in the way, it has room for the old size. */
		if (err && err != ETIMEDOUT)
			last = qedr_cq_move(cq, old_size, &second);
		if (last == ETIMEDOUT)
			return last;
		if (!last) {
			*between = handover->count - before;
			count = qedr_learn_count(ctx, before, *between, &first, &second);
			if (count == QEDR_COUNT_RESTARTS)
				handover->moved_at = *between;
		}
	}
	/* Of the two mistakes, a count that is too low gives an event, and overwrites nothing. */
	if (count != QEDR_COUNT_CONTINUES)
		handover->count = 0;
	return err;
}

static int qedr_cq_resize_locked(struct qedr_cq *cq, uint32_t cqe)
{
	struct qedr_context *ctx = to_qedr_context(cq->ibcq.cq.context);
	uint32_t now = cq->ibcq.cq.cqe, most = ctx->max_cqe, between = 0;
	int err;

	/* Old rings keep their addresses, so growing by half at least keeps them few. */
	most = min(now + now / 2, most);
	cqe = max(cqe, most);

	qedr_handover_begin(cq);
	/* Replayed on the new ring, the old count might be too high, and firmware would keep it. */
	qedr_publish64(cq->db.record, 0);
	err = qedr_cq_grow(cq, cqe, &between);
	/* The device is dead then, and may have either count, so none is rung or replayed. */
	if (err == ETIMEDOUT) {
		qedr_doorbell_unmap(ctx, &cq->db);
		cq->db = (struct qedr_doorbell) { &ctx->no_record, &ctx->no_record };
	}
	qedr_handover_ring(cq, cq->armed);

	cq->handover.unannounced = !cq->armed;
	if (cq->armed && between)
		qedr_handover_announce(cq);
	qedr_handover_seek(cq);
	return err;
}

/* The kernel is asked all the same, so that its dynamic debug says what is missing. */
static int qedr_cq_refuse_growth(struct qedr_cq *cq, uint32_t cqe)
{
	struct qedr_resize_cq_ureq req = {};
	struct qedr_resize_cq_uresp resp;

	qedr_resize_command(cq, cqe, &req, &resp);
	verbs_err(&to_qedr_context(cq->ibcq.cq.context)->ibctx,
		  "CQ %u stays at %d entries: growing it needs a patched qed and unproven=1\n",
		  cq->id, cq->ibcq.cq.cqe);
	return EOPNOTSUPP;
}

int qedr_resize_cq(struct ibv_cq *ibcq, int cqe)
{
	struct qedr_context *ctx = to_qedr_context(ibcq->context);
	struct qedr_cq *cq = to_qedr_cq(ibcq);
	int err;

	qedr_lock(&cq->lock);
	if (qedr_out_of_range(ctx, "cqe", cqe, 1, ctx->max_cqe))
		err = EINVAL;
	else if (cqe <= ibcq->cqe)
		err = 0;
	else if (ctx->resizes_cqs)
		err = qedr_cq_resize_locked(cq, cqe);
	else
		err = qedr_cq_refuse_growth(cq, cqe);
	qedr_unlock(&cq->lock);

	if (err)
		errno = err;
	return err;
}

/* qedr_probe says what a card does with the count. Told that, a resize is one command. */
int qedr_resize_init(struct qedr_context *ctx, uint8_t extensions)
{
	const char *count = getenv("QEDR_RESIZE_DOORBELL");

	ctx->resizes_cqs = extensions & QEDR_EXT_RESIZE_CQ;
	if (!ctx->resizes_cqs || !count)
		return 0;
	if (strcmp(count, "restart") && strcmp(count, "continue")) {
		verbs_err(&ctx->ibctx, "QEDR_RESIZE_DOORBELL must be restart or continue\n");
		return EINVAL;
	}
	qedr_store(&ctx->resize_count,
		   strcmp(count, "restart") ? QEDR_COUNT_CONTINUES : QEDR_COUNT_RESTARTS);
	return 0;
}
