// SPDX-License-Identifier: GPL-2.0
/* Shared receive queues. They have no doorbell: the producers are in guest memory. */
#include "core/trace.h"
#include "rdma/cq.h"
#include "rdma/rdma_event.h"
#include "rdma/srq.h"

static int empty_event;

struct srq *srq_find(struct adapter *a, u32 id)
{
	return id < RDMA_IDS ? a->rdma->srqs[id] : NULL;
}

void srq_put(struct srq *srq)
{
	if (srq && !--srq->references)
		free(srq);
}

static void srq_trace(const struct srq *srq, const union rdma_srq_elm *elements)
{
	trace_begin(srq->a, "wqe", "srq_recv");
	trace_add("srq=%u", srq->id);
	trace_struct("", LAYOUT(rdma_srq_wqe_header), elements);
	for (unsigned int i = 0; i < elements->header.num_sges; i++)
		wq_trace_sge(i, LAYOUT(rdma_srq_sge), &elements[1 + i]);
	trace_end();
}

static bool srq_parse(struct srq *srq, u32 available, struct rqe *rqe)
{
	union rdma_srq_elm elements[1 + RDMA_MAX_SGE_PER_RQ_WQE];
	unsigned int count;

	srq->elements++;
	if (!chain_pop(srq->a, &srq->ring, elements))
		return false;
	rqe->wr_id = regpair_get(elements->header.wr_id);
	count = elements->header.num_sges;
	if (count > RDMA_MAX_SGE_PER_RQ_WQE || count >= available) {
		violation(srq->a, "srq-wqe", "SRQ %u: a WQE of %u SGEs, with %u elements posted",
			  srq->id, count, available);
		return false;
	}
	for (union rdma_srq_elm *elm = elements + 1; elm <= elements + count; elm++) {
		srq->elements++;
		if (!chain_pop(srq->a, &srq->ring, elm))
			return false;
		sg_add(&rqe->sg, regpair_get(elm->sge.addr), elm->sge.length, elm->sge.l_key);
	}
	if (trace_enabled())
		srq_trace(srq, elements);
	return true;
}

/* The driver stores the WQE count last, so it is read first. */
static bool srq_read_producers(struct srq *srq, struct rdma_srq_producers *producers)
{
	return dma_read(srq->a, srq->producers + offsetof(struct rdma_srq_producers, wqe_prod),
			&producers->wqe_prod, sizeof(producers->wqe_prod), "an SRQ's producers") &&
	       dma_read(srq->a, srq->producers, &producers->sge_prod, sizeof(producers->sge_prod),
			"an SRQ's producers");
}

bool srq_fetch(struct srq *srq, struct rqe *rqe)
{
	struct rdma_srq_producers producers;
	u32 wqes, elements;

	if (srq->destroyed || !srq_read_producers(srq, &producers))
		return false;
	wqes = producers.wqe_prod - srq->wqes;
	elements = producers.sge_prod - srq->elements;
	if (!wqes) {
		if (empty_event && !srq->reported_empty)
			rdma_event(srq->a, ROCE_ASYNC_EVENT_SRQ_EMPTY,
				   IWARP_EVENT_TYPE_ASYNC_SRQ_EMPTY, srq->id);
		srq->reported_empty = true;
		return false;
	}
	if (elements > chain_slots(&srq->ring) || wqes > elements) {
		violation(srq->a, "srq-producer", "SRQ %u: %u WQEs in %u elements, in a ring of %u",
			  srq->id, wqes, elements, chain_slots(&srq->ring));
		return false;
	}

	srq->reported_empty = false;
	srq->wqes++;
	rqe->malformed = !srq_parse(srq, elements, rqe);
	if (wqes - 1 < srq->limit) {
		srq->limit = 0;
		rdma_event(srq->a, ROCE_ASYNC_EVENT_SRQ_LIMIT, IWARP_EVENT_TYPE_ASYNC_SRQ_LIMIT,
			   srq->id);
	}
	return true;
}

static bool srq_check_create(struct adapter *a, const struct srq *srq, u32 page_size)
{
	bool xrc_id = srq->id < a->rdma->first_plain_srq;

	if (srq_find(a, srq->id) || srq->xrc != xrc_id)
		violation(a, "srq-id", "CREATE_SRQ of id %u, which is not free for its kind",
			  srq->id);
	else if (page_size < HSI_PAGE_SIZE || page_size & (page_size - 1))
		violation(a, "srq-page-size", "SRQ %u has pages of %u bytes", srq->id, page_size);
	else if (!srq->producers || srq->producers % sizeof(u32))
		violation(a, "srq-producer", "SRQ %u has its producers at %#llx", srq->id,
			  srq->producers);
	else
		return true;
	return false;
}

static int create_srq(struct adapter *a, const struct ramrod *ramrod)
{
	const struct rdma_srq_create_ramrod_data *data = ramrod->data;
	struct srq srq = {
		.a = a,
		.id = data->srq_id.srq_idx,
		.pd = data->pd_id,
		.references = 1,
		.producers = regpair_get(data->producers_addr),
		.xrc = HSI_GET(data->flags, RDMA_SRQ_CREATE_RAMROD_DATA_XRC_FLAG),
		.privileged = HSI_GET(data->flags, RDMA_SRQ_CREATE_RAMROD_DATA_RESERVED_KEY_EN),
		.domain = data->xrc_domain,
	};

	if (!rdma_check_running(a, "CREATE_SRQ") || !srq_check_create(a, &srq, data->page_size) ||
	    !chain_init(a, &srq.ring, regpair_get(data->pbl_base_addr), data->pages_in_srq_pbl,
			WQ_ELEMENT_SIZE, "SRQ"))
		return RDMA_RETURN_GENERAL_ERR;
	srq.ring.page_size = data->page_size;
	if (srq.xrc) {
		srq.cq = cq_get(a, data->xrc_srq_cq_cid, "an XRC SRQ");
		if (!srq.cq)
			return RDMA_RETURN_GENERAL_ERR;
	}
	a->rdma->srqs[srq.id] = xmemdup(&srq, sizeof(srq));
	a->rdma->srq_count++;
	a->rdma->last_srq = srq.id;
	return RDMA_RETURN_OK;
}

static struct srq *srq_named(struct adapter *a, struct rdma_srq_id id, const char *ramrod)
{
	struct srq *srq = srq_find(a, id.srq_idx);

	if (!srq)
		violation(a, "srq-unknown", "%s of SRQ %u, which does not exist", ramrod,
			  id.srq_idx);
	return srq;
}

static int modify_srq(struct adapter *a, const struct ramrod *ramrod)
{
	const struct rdma_srq_modify_ramrod_data *data = ramrod->data;
	struct srq *srq = srq_named(a, data->srq_id, "MODIFY_SRQ");

	if (!srq)
		return RDMA_RETURN_GENERAL_ERR;
	srq->limit = data->wqe_limit;
	return RDMA_RETURN_OK;
}

static void srq_forget(struct srq *srq)
{
	cq_put(srq->cq);
	srq->cq = NULL;
	srq->destroyed = true;
	srq->a->rdma->srqs[srq->id] = NULL;
	srq->a->rdma->srq_count--;
	srq_put(srq);
}

void srq_forget_all(struct adapter *a)
{
	for (unsigned int id = 0; a->rdma->srq_count; id++)
		if (a->rdma->srqs[id])
			srq_forget(a->rdma->srqs[id]);
}

static int destroy_srq(struct adapter *a, const struct ramrod *ramrod)
{
	const struct rdma_srq_destroy_ramrod_data *data = ramrod->data;
	struct srq *srq = srq_named(a, data->srq_id, "DESTROY_SRQ");

	if (!srq)
		return RDMA_RETURN_GENERAL_ERR;
	/* No QP is attached to an XRC SRQ, though one may be filling a receive of it. */
	if (srq->references > 1 && !srq->xrc)
		violation(a, "srq-in-use", "SRQ %u is destroyed before its QPs", srq->id);
	rdma_events_deliver(a, srq->id);
	srq_forget(srq);
	return RDMA_RETURN_OK;
}

static const struct engine srq_engine = {
	.layer = LAYER_OBJECTS,
	.ramrods = (const struct ramrod_handler[]) {
		{ "create_srq", PROTOCOLID_RDMA, RDMA_RAMROD_CREATE_SRQ,
		  LAYOUT(rdma_srq_create_ramrod_data), create_srq },
		{ "modify_srq", PROTOCOLID_RDMA, RDMA_RAMROD_MODIFY_SRQ,
		  LAYOUT(rdma_srq_modify_ramrod_data), modify_srq },
		{ "destroy_srq", PROTOCOLID_RDMA, RDMA_RAMROD_DESTROY_SRQ,
		  LAYOUT(rdma_srq_destroy_ramrod_data), destroy_srq },
		{}
	},
	.behaviours = (const struct behaviour[]) {
		{ "srq-empty-event", "off|on", &empty_event },
		{}
	},
};

ENGINE(srq_engine);
