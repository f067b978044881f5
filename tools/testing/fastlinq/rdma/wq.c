// SPDX-License-Identifier: GPL-2.0
/* What send and receive queues share: the ring, the doorbell and scatter lists. */
#include "core/trace.h"
#include "rdma/cq.h"
#include "rdma/wq.h"

static int ignore_late_posts;

bool wq_open(struct wq *wq, struct adapter *a, const struct wq_params *params)
{
	u16 qp = a->protocol == PROTOCOLID_ROCE ? params->icid & ~1 : params->icid;
	struct cq *cq = NULL;

	if (!params->xrc) {
		cq = cq_get(a, params->cq_cid, "a QP");
		if (!cq)
			return false;
	}
	*wq = (struct wq) {
		.params = *params,
		.user = { a, params->pd, params->privileged, qp },
		.cq = cq,
		.ring = { .page_size = HSI_PAGE_SIZE, .elem_size = WQ_ELEMENT_SIZE },
	};
	a->rdma->last_qp = params->icid;
	return true;
}

void wq_close(struct wq *wq)
{
	hold_cancel(&wq->slow_flush);
	cq_put(wq->cq);
	*wq = (struct wq) {};
}

bool wq_may_flush(struct wq *wq, void (*resume)(struct hold *hold))
{
	/* An SRQ's receive is flushed at once, since LAST_WQE_REACHED must not overtake it. */
	if (!wq->flushing && !wq->params.uses_srq && !wq->params.xrc)
		unkind_holds(wq->user.a, UNKIND_SLOW_FLUSH, &wq->slow_flush, resume);
	wq->flushing = true;
	return !hold_active(&wq->slow_flush);
}

static bool wq_check_fill(const struct wq *wq, u16 posted)
{
	if ((u16)(posted - wq->finished) <= chain_slots(&wq->ring))
		return true;
	violation(wq->user.a, "wq-producer", "CID %u: producer %u and consumer %u in %u elements",
		  wq->params.icid, posted, wq->finished, chain_slots(&wq->ring));
	return false;
}

bool wq_set_ring(struct wq *wq, u64 pbl, u32 pages)
{
	return !pages || (chain_init(wq->user.a, &wq->ring, pbl, pages, WQ_ELEMENT_SIZE,
				     "a work queue") && wq_check_fill(wq, wq->posted));
}

bool wq_ring(struct wq *wq, const struct doorbell *doorbell)
{
	s16 advance = doorbell->value - wq->posted;

	/* Doorbell recovery rings old values, and zeroes for queues never rung. */
	if (doorbell->replay && (doorbell->dpi != wq->params.dpi || advance < 0))
		return false;
	if (doorbell->dpi != wq->params.dpi) {
		violation(wq->user.a, "doorbell-dpi", "CID %u of DPI %u is rung through DPI %u",
			  wq->params.icid, wq->params.dpi, doorbell->dpi);
		return false;
	}
	if (advance < 0) {
		violation(wq->user.a, "wq-producer", "CID %u: the producer goes back from %u to %u",
			  wq->params.icid, wq->posted, doorbell->value);
		return false;
	}
	if (!advance || (wq->ring.pages && !wq->flushing && !wq_check_fill(wq, doorbell->value)))
		return false;

	wq->posted = doorbell->value;
	if (wq->flushing)
		return !ignore_late_posts;
	if (wq->params.rung)
		work_schedule(wq->params.rung);
	return false;
}

void wq_trace_sge(unsigned int index, const struct layout *layout, const void *sge)
{
	char prefix[16];

	snprintf(prefix, sizeof(prefix), "sge%u", index);
	trace_struct(prefix, layout, sge);
}

void sg_add(struct sg_list *sg, u64 va, u32 length, u32 key)
{
	sg->entries[sg->count++] = (struct sg_entry) { va, length, key };
	sg->length += length;
}

enum mr_fault sg_check(const struct mr_user *user, const struct sg_list *sg, enum mr_access access)
{
	enum mr_fault fault = MR_OK;

	for (const struct sg_entry *e = sg->entries; e < sg->entries + sg->count && !fault; e++)
		fault = mr_check(user, e->key, e->va, e->length, access);
	return fault;
}

enum mr_fault sg_copy(const struct mr_user *user, const struct sg_list *sg, u64 offset, void *buf,
		      size_t len, enum mr_access access)
{
	enum mr_fault fault = MR_OK;

	for (const struct sg_entry *e = sg->entries; e < sg->entries + sg->count && !fault; e++) {
		size_t part = offset < e->length ? min(len, e->length - offset) : 0;

		if (access == MR_LOCAL_WRITE)
			fault = mr_write(user, e->key, e->va + offset, buf, part, access);
		else
			fault = mr_read(user, e->key, e->va + offset, buf, part, access);
		offset -= min(offset, e->length);
		buf = (u8 *)buf + part;
		len -= part;
	}
	return fault;
}

static const struct engine wq_engine = {
	.layer = LAYER_OBJECTS,
	.behaviours = (const struct behaviour[]) {
		{ "post-in-error", "flush|ignore", &ignore_late_posts },
		{}
	},
};

ENGINE(wq_engine);
