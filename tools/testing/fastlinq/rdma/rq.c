// SPDX-License-Identifier: GPL-2.0
/* A QP's receive side, on a ring of its own or on an SRQ. */
#include "core/trace.h"
#include "rdma/cq.h"
#include "rdma/rdma_stats.h"
#include "rdma/srq.h"

bool rq_open(struct rdma_rq *rq, struct adapter *a, const struct wq_params *params)
{
	struct srq *srq = params->uses_srq && !params->xrc ? srq_find(a, params->srq_id) : NULL;

	if (a->rdma->rqs[params->icid]) {
		violation(a, "qp-id", "CID %u has a receive queue already", params->icid);
		return false;
	}
	if (params->uses_srq && !params->xrc && (!srq || srq->xrc)) {
		violation(a, "srq-unknown", "CID %u names SRQ %u, which is no plain SRQ",
			  params->icid, params->srq_id);
		return false;
	}
	*rq = (struct rdma_rq) {};
	if (!wq_open(&rq->wq, a, params))
		return false;
	rq->srq = srq;
	if (srq)
		srq->references++;
	a->rdma->rqs[params->icid] = rq;
	return true;
}

static void rq_release(struct rdma_rq *rq)
{
	if (rq->holding)
		srq_put(rq->held.srq);
	rq->holding = false;
}

void rq_close(struct rdma_rq *rq)
{
	if (!rq->wq.user.a)
		return;
	rq->wq.user.a->rdma->rqs[rq->wq.params.icid] = NULL;
	rq_release(rq);
	srq_put(rq->srq);
	rq->srq = NULL;
	wq_close(&rq->wq);
}

void rq_ring(struct rdma_rq *rq, const struct doorbell *doorbell)
{
	if (!rq->srq && !rq->wq.params.xrc) {
		if (wq_ring(&rq->wq, doorbell))
			rq_flush(rq);
	} else if (doorbell->value && !doorbell->replay) {
		violation(rq->wq.user.a, "wq-producer", "CID %u has no RQ, and is rung with %u",
			  rq->wq.params.icid, doorbell->value);
	}
}

static bool rq_parse(struct wq *wq, struct sg_list *sg)
{
	struct rdma_rq_sge sges[RDMA_MAX_SGE_PER_RQ_WQE];
	unsigned int count;

	if (!chain_pop(wq->user.a, &wq->ring, sges))
		return false;
	count = HSI_GET(sges->flags, RDMA_RQ_SGE_NUM_SGES);
	if (!count || count > ARRAY_SIZE(sges)) {
		violation(wq->user.a, "wqe-size", "CID %u: receive %u has %u SGEs", wq->params.icid,
			  wq->fetched, count);
		return false;
	}
	for (unsigned int i = 0; i < count; i++) {
		if (i && !chain_pop(wq->user.a, &wq->ring, &sges[i]))
			return false;
		sg_add(sg, regpair_get(sges[i].addr), sges[i].length,
		       HSI_GET(sges[i].flags, RDMA_RQ_SGE_L_KEY_LO));
	}
	if (trace_enabled()) {
		trace_begin(wq->user.a, "wqe", "recv");
		trace_add("icid=%u", wq->params.icid);
		for (unsigned int i = 0; i < count; i++)
			wq_trace_sge(i, LAYOUT(rdma_rq_sge), &sges[i]);
		trace_end();
	}
	return true;
}

bool rq_take(struct rdma_rq *rq, struct srq *xrc_srq)
{
	struct srq *srq = xrc_srq ?: rq->srq;
	struct wq *wq = &rq->wq;

	if (rq->holding || wq->flushing)
		return rq->holding;
	rq->held = (struct rqe) { .user = wq->user, .srq = srq };
	if (srq) {
		if (!srq_fetch(srq, &rq->held))
			return false;
		srq->references++;
		rq->held.user.pd = srq->pd;
		if (srq->xrc)
			rq->held.user.privileged = srq->privileged;
	} else {
		if (wq->fetched == wq->posted || !wq->ring.pages)
			return false;
		rq->held.malformed = !rq_parse(wq, &rq->held.sg);
		wq->fetched++;
	}
	rq->holding = true;
	return true;
}

u8 rq_scatter(struct rdma_rq *rq, u32 offset, const void *buf, size_t len)
{
	if (rq->held.malformed || (rq->held.srq && rq->held.srq->destroyed))
		return RDMA_CQE_RESP_STS_LOCAL_QP_OPERATION_ERR;
	if (offset + len > min(rq->held.sg.length, RDMA_MAX_DATA_SIZE_IN_WQE))
		return RDMA_CQE_RESP_STS_LOCAL_LENGTH_ERR;
	if (sg_copy(&rq->held.user, &rq->held.sg, offset, (void *)buf, len, MR_LOCAL_WRITE))
		return RDMA_CQE_RESP_STS_LOCAL_PROTECTION_ERR;
	return RDMA_CQE_RESP_STS_OK;
}

static void rq_count_error(struct adapter *a, u8 status)
{
	if (a->protocol != PROTOCOLID_ROCE || status == RDMA_CQE_RESP_STS_OK ||
	    status == RDMA_CQE_RESP_STS_WORK_REQUEST_FLUSHED_ERR)
		return;
	rdma_stat_inc(a, ROCE_CQE_STAT(resp_cqe_error));
	if (status == RDMA_CQE_RESP_STS_LOCAL_LENGTH_ERR)
		rdma_stat_inc(a, ROCE_CQE_STAT(resp_local_length_error));
}

bool rq_complete(struct rdma_rq *rq, const struct arrival *arrival)
{
	enum rdma_cqe_type type = RDMA_CQE_TYPE_RESPONDER_RQ;
	struct srq *srq = rq->held.srq;
	struct cq *cq = rq->wq.cq;
	union rdma_cqe cqe = { .resp = {
		.srq_wr_id = regpair_of(rq->held.wr_id),
		.qp_handle = regpair_of(rq->wq.params.cqe_handle),
		.length = arrival->length,
		.flags = HSI_PUT(RDMA_CQE_RESPONDER_INV_FLG, arrival->with_invalidate) |
			 HSI_PUT(RDMA_CQE_RESPONDER_IMM_FLG, arrival->with_immediate) |
			 HSI_PUT(RDMA_CQE_RESPONDER_RDMA_FLG, arrival->is_write),
		.status = arrival->status,
	} };

	if (arrival->with_immediate || arrival->with_invalidate)
		cqe.resp.imm_data_or_inv_r_Key = arrival->immediate;
	if (!srq) {
		rq->wq.finished++;
	} else if (!srq->xrc) {
		type = RDMA_CQE_TYPE_RESPONDER_SRQ;
	} else {
		type = RDMA_CQE_TYPE_RESPONDER_XRC_SRQ;
		cqe.resp.rq_cons_or_srq_id = srq->id;
		cq = srq->cq;
	}
	cqe.resp.flags |= HSI_PUT(RDMA_CQE_RESPONDER_TYPE, type);
	rq_count_error(rq->wq.user.a, arrival->status);
	rq_release(rq);
	return cq && cq_post(cq, &cqe, arrival->solicited);
}

static void rq_resume_flush(struct hold *hold)
{
	rq_flush(container_of(hold, struct rdma_rq, wq.slow_flush));
}

void rq_flush(struct rdma_rq *rq)
{
	struct wq *wq = &rq->wq;
	union rdma_cqe cqe = { .resp = {
		.qp_handle = regpair_of(wq->params.cqe_handle),
		.rq_cons_or_srq_id = wq->posted,
		.flags = HSI_PUT(RDMA_CQE_RESPONDER_TYPE, RDMA_CQE_TYPE_RESPONDER_RQ),
		.status = RDMA_CQE_RESP_STS_WORK_REQUEST_FLUSHED_ERR,
	} };

	if (!wq_may_flush(wq, rq_resume_flush))
		return;
	if (rq->holding && rq->held.srq)
		rq_complete(rq, &(struct arrival) { .status = cqe.resp.status });
	rq_release(rq);
	if (wq->finished == wq->posted)
		return;
	wq->fetched = wq->posted;
	wq->finished = wq->posted;
	cq_post(wq->cq, &cqe, false);
}
