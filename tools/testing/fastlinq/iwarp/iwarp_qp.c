// SPDX-License-Identifier: GPL-2.0
/* The ramrods of a QP's life. */
#include "core/share.h"
#include "iwarp/iwarp.h"

#define MAX_SQ_PAGES (IWARP_SHARED_QUEUE_PAGE_SQ_PBL_MAX_SIZE / sizeof(u64))
#define MAX_RQ_PAGES (IWARP_SHARED_QUEUE_PAGE_RQ_PBL_MAX_SIZE / sizeof(u64))

bool iwarp_cid_is_free(struct adapter *a, u32 cid, const char *ramrod)
{
	if (!rdma_check_running(a, ramrod))
		return false;
	if (cid < RDMA_IDS && !a->iwarp->qps[cid] && !a->iwarp->by_tcp_cid[cid])
		return true;
	violation(a, "iwarp-cid-in-use", "%s on CID %u", ramrod, cid);
	return false;
}

struct iwarp_qp *iwarp_find_qp(struct adapter *a, u32 cid, const char *ramrod)
{
	if (cid < RDMA_IDS && a->iwarp->qps[cid])
		return a->iwarp->qps[cid];
	violation(a, "qp-unknown", "%s on CID %u", ramrod, cid);
	return NULL;
}

static void doorbell_rung(struct work *work)
{
	struct iwarp_qp *qp = container_of(work, struct iwarp_qp, rung);

	if (qp->conn)
		work_schedule(&qp->conn->work);
}

/* The flags for incoming reads and writes are ignored: qed always leaves them clear. */
static bool open_queues(struct adapter *a, struct iwarp_qp *qp,
			const struct iwarp_create_qp_ramrod_data *data)
{
	struct wq_params params = {
		.icid = qp->cid,
		.dpi = data->dpi,
		.pd = data->pd,
		.privileged = HSI_GET(data->flags, IWARP_CREATE_QP_RAMROD_DATA_FMR_AND_RESERVED_EN),
		.cq_cid = data->cq_cid_for_sq,
		.cqe_handle = regpair_get(data->qp_handle_for_cqe),
		.rung = &qp->rung,
		.signal_all = HSI_GET(data->flags, IWARP_CREATE_QP_RAMROD_DATA_SIGNALED_COMP),
	};

	if (!sq_open(&qp->sq, a, &params))
		return false;
	params.cq_cid = data->cq_cid_for_rq;
	params.uses_srq = HSI_GET(data->flags, IWARP_CREATE_QP_RAMROD_DATA_SRQ_FLG);
	params.srq_id = data->srq_id.srq_idx;
	return rq_open(&qp->rq, a, &params);
}

int iwarp_create_qp(struct adapter *a, const struct ramrod *ramrod)
{
	const struct iwarp_create_qp_ramrod_data *data = ramrod->data;
	struct iwarp *iw = a->iwarp;
	struct iwarp_qp *qp;

	if (!iwarp_cid_is_free(a, ramrod->cid, "CREATE_QP") ||
	    !share_check(a, SHARE_TX_QUEUES, data->physical_q0) ||
	    !share_check(a, SHARE_TX_QUEUES, data->physical_q1))
		return RAMROD_FAILED;
	if (data->sq_num_pages > MAX_SQ_PAGES || data->rq_num_pages > MAX_RQ_PAGES) {
		violation(a, "iwarp-ring-size", "QP %u has %u SQ and %u RQ pages", ramrod->cid,
			  data->sq_num_pages, data->rq_num_pages);
		return RAMROD_FAILED;
	}

	qp = xzalloc(sizeof(*qp));
	qp->cid = ramrod->cid;
	qp->sq_pages = data->sq_num_pages;
	qp->rq_pages = data->rq_num_pages;
	work_init(&qp->rung, doorbell_rung);
	iw->qps[qp->cid] = qp;
	iw->qp_count++;
	if (!open_queues(a, qp, data)) {
		iwarp_qp_free(iw, qp);
		return RAMROD_FAILED;
	}
	return RDMA_RETURN_OK;
}

void iwarp_qp_free(struct iwarp *iw, struct iwarp_qp *qp)
{
	sq_close(&qp->sq);
	rq_close(&qp->rq);
	work_cancel(&qp->rung);
	iw->qps[qp->cid] = NULL;
	iw->qp_count--;
	free(qp);
}

int iwarp_modify_qp(struct adapter *a, const struct ramrod *ramrod)
{
	const struct iwarp_modify_qp_ramrod_data *data = ramrod->data;
	struct iwarp_qp *qp = iwarp_find_qp(a, ramrod->cid, "MODIFY_QP");

	if (!qp)
		return RAMROD_FAILED;
	/* The driver may not have seen yet that firmware went to the error state. */
	if (qp->in_error || !HSI_GET(data->flags, IWARP_MODIFY_QP_RAMROD_DATA_STATE_TRANS_EN))
		return RDMA_RETURN_OK;

	if (data->transition_to_state == IWARP_MODIFY_QP_STATE_ERROR) {
		if (qp->conn)
			iwarp_conn_abort(qp->conn);
		iwarp_qp_flush(qp);
	} else if (data->transition_to_state == IWARP_MODIFY_QP_STATE_CLOSING &&
		   qp->conn && qp->conn->state >= CONN_ESTABLISHED) {
		iwarp_conn_close(qp->conn);
	} else {
		violation(a, "iwarp-qp-state", "QP %u cannot go to state %u", qp->cid,
			  data->transition_to_state);
		return RAMROD_FAILED;
	}
	return RDMA_RETURN_OK;
}

int iwarp_query_qp(struct adapter *a, const struct ramrod *ramrod)
{
	const struct iwarp_query_qp_ramrod_data *data = ramrod->data;
	struct iwarp_qp *qp = iwarp_find_qp(a, ramrod->cid, "QUERY_QP");
	struct iwarp_query_qp_output_params out = {};

	if (!qp)
		return RAMROD_FAILED;
	out.flags = HSI_PUT(IWARP_QUERY_QP_OUTPUT_PARAMS_ERROR_FLG, qp->in_error);
	if (!dma_write(a, regpair_get(data->output_params_addr), &out, sizeof(out),
		       "QUERY_QP output"))
		return RAMROD_FAILED;
	return RDMA_RETURN_OK;
}

int iwarp_destroy_qp(struct adapter *a, const struct ramrod *ramrod)
{
	struct iwarp_qp *qp = iwarp_find_qp(a, ramrod->cid, "DESTROY_QP");
	struct iwarp *iw = a->iwarp;

	if (!qp)
		return RAMROD_FAILED;
	if (qp->conn) {
		violation(a, "iwarp-destroy-connected", "QP %u still has its connection", qp->cid);
		iwarp_conn_finish(qp->conn);
	}
	if (!iwarp_switches.destroy_keeps_events)
		iwarp_events_cancel(&iw->events, qp->stream);
	iwarp_event_raise(&iw->events, NO_STREAM, EVENT_CID_CLEANED, 0, qp->cid);
	iwarp_qp_free(iw, qp);
	return RDMA_RETURN_OK;
}
