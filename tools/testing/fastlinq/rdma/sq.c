// SPDX-License-Identifier: GPL-2.0
/* Send queues: doorbells, local work, payload and completions. */
#include "chip/burst.h"
#include "rdma/cq.h"
#include "rdma/dpm.h"
#include "rdma/rdma_stats.h"
#include "rdma/wqe.h"

static int aggregate;
static int flush_unreported;
static int check_at_response;

static bool sq_post_cqe(struct rdma_sq *sq, u8 status)
{
	union rdma_cqe cqe = { .req = {
		.sq_cons = sq->wq.finished,
		.qp_handle = regpair_of(sq->wq.params.cqe_handle),
		.flags = HSI_PUT(RDMA_CQE_REQUESTER_TYPE, RDMA_CQE_TYPE_REQUESTER),
		.status = status,
	} };

	work_cancel(&sq->report);
	sq->reported = sq->wq.finished;
	sq->report_owed = false;
	return cq_post(sq->wq.cq, &cqe, false);
}

static void sq_report(struct work *work)
{
	sq_post_cqe(container_of(work, struct rdma_sq, report), RDMA_CQE_REQ_STS_OK);
}

bool sq_open(struct rdma_sq *sq, struct adapter *a, const struct wq_params *params)
{
	if (a->rdma->sqs[params->icid]) {
		violation(a, "qp-id", "CID %u has a send queue already", params->icid);
		return false;
	}
	*sq = (struct rdma_sq) {};
	if (!wq_open(&sq->wq, a, params))
		return false;
	work_init(&sq->report, sq_report);
	a->rdma->sqs[params->icid] = sq;
	return true;
}

void sq_close(struct rdma_sq *sq)
{
	if (!sq->wq.user.a)
		return;
	sq->wq.user.a->rdma->sqs[sq->wq.params.icid] = NULL;
	bursts_forget(sq->wq.user.a, sq->wq.params.icid);
	mr_lose_qp(&sq->wq.user);
	work_cancel(&sq->report);
	wq_close(&sq->wq);
}

void sq_ring(struct rdma_sq *sq, const struct doorbell *doorbell)
{
	if (doorbell->burst)
		dpm_check(sq, doorbell);
	if (wq_ring(&sq->wq, doorbell))
		sq_flush(sq);
}

bool sq_fetch(struct rdma_sq *sq, struct wqe *wqe)
{
	if (sq->wq.fetched == sq->wq.posted || sq->wq.flushing || !sq->wq.ring.pages)
		return false;
	wqe_read(sq, wqe);
	sq->wq.fetched++;
	return true;
}

static u8 protection_status(enum mr_fault fault)
{
	return fault ? RDMA_CQE_REQ_STS_LOCAL_PROTECTION_ERR : RDMA_CQE_REQ_STS_OK;
}

static u8 management_status(enum mr_fault fault)
{
	return fault ? RDMA_CQE_REQ_STS_MEMORY_MGT_OPERATION_ERR : RDMA_CQE_REQ_STS_OK;
}

u8 sq_begin(struct rdma_sq *sq, const struct wqe *wqe)
{
	const struct mr_user *user = &sq->wq.user;

	if (wqe->status)
		return wqe->status;
	switch (wqe->type) {
	case RDMA_SQ_REQ_TYPE_FAST_MR:
		return management_status(mr_fast_register(user, &wqe->mapping));
	case RDMA_SQ_REQ_TYPE_BIND:
		return management_status(mr_bind(user, &wqe->mapping));
	case RDMA_SQ_REQ_TYPE_LOCAL_INVALIDATE:
		return management_status(mr_invalidate(user, wqe->immediate, false));
	case RDMA_SQ_REQ_TYPE_RDMA_RD:
	case RDMA_SQ_REQ_TYPE_ATOMIC_CMP_AND_SWAP:
	case RDMA_SQ_REQ_TYPE_ATOMIC_ADD:
		if (check_at_response)
			return RDMA_CQE_REQ_STS_OK;
		return protection_status(sg_check(user, &wqe->sg, MR_LOCAL_WRITE));
	default:
		return protection_status(sg_check(user, &wqe->sg, MR_LOCAL_READ));
	}
}

u8 sq_gather(struct rdma_sq *sq, const struct wqe *wqe, u32 offset, void *buf, size_t len)
{
	if (!wqe->is_inline)
		return protection_status(sg_copy(&sq->wq.user, &wqe->sg, offset, buf, len,
						 MR_LOCAL_READ));
	memcpy(buf, wqe->data + offset, len);
	return RDMA_CQE_REQ_STS_OK;
}

u8 sq_scatter(struct rdma_sq *sq, const struct wqe *wqe, u32 offset, const void *buf, size_t len)
{
	return protection_status(sg_copy(&sq->wq.user, &wqe->sg, offset, (void *)buf, len,
					 MR_LOCAL_WRITE));
}

u8 sq_end_read(struct rdma_sq *sq, const struct wqe *wqe)
{
	if (!wqe->read_invalidate)
		return RDMA_CQE_REQ_STS_OK;
	return management_status(mr_invalidate(&sq->wq.user, wqe->sg.entries[0].key, false));
}

bool sq_complete(struct rdma_sq *sq, const struct wqe *wqe)
{
	sq->wq.finished++;
	if (wqe->signalled && !aggregate)
		return sq_post_cqe(sq, RDMA_CQE_REQ_STS_OK);
	if (wqe->signalled) {
		sq->report_owed = true;
		work_schedule(&sq->report);
	}
	return !sq->wq.cq->overflowed;
}

static void sq_count_error(struct adapter *a, u8 status)
{
	if (a->protocol != PROTOCOLID_ROCE)
		return;
	rdma_stat_inc(a, ROCE_CQE_STAT(req_cqe_error));
	if (status == RDMA_CQE_REQ_STS_REMOTE_ACCESS_ERR)
		rdma_stat_inc(a, ROCE_CQE_STAT(req_remote_access_errors));
	if (status == RDMA_CQE_REQ_STS_REMOTE_INVALID_REQUEST_ERR)
		rdma_stat_inc(a, ROCE_CQE_STAT(req_remote_invalid_request));
}

void sq_fail(struct rdma_sq *sq, u8 status)
{
	sq_count_error(sq->wq.user.a, status);
	sq->wq.finished++;
	sq_post_cqe(sq, status);
	sq_flush(sq);
}

static void sq_resume_flush(struct hold *hold)
{
	sq_flush(container_of(hold, struct rdma_sq, wq.slow_flush));
}

void sq_flush(struct rdma_sq *sq)
{
	struct wq *wq = &sq->wq;
	bool outstanding = wq->finished != wq->posted;

	if (!wq_may_flush(wq, sq_resume_flush))
		return;
	/* A flush CQE covers all since the last CQE, so successes need their own first. */
	if (sq->report_owed || (outstanding && sq->reported != wq->finished && !flush_unreported))
		sq_post_cqe(sq, RDMA_CQE_REQ_STS_OK);
	wq->fetched = wq->posted;
	wq->finished = wq->posted;
	if (outstanding)
		sq_post_cqe(sq, RDMA_CQE_REQ_STS_WORK_REQUEST_FLUSHED_ERR);
}

static const struct engine sq_engine = {
	.layer = LAYER_OBJECTS,
	.behaviours = (const struct behaviour[]) {
		{ "cqe-aggregation", "off|on", &aggregate },
		{ "flush-covers-unsignalled", "off|on", &flush_unreported },
		{ "read-lkey-check", "request|response", &check_at_response },
		{}
	},
};

ENGINE(sq_engine);
