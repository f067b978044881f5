// SPDX-License-Identifier: GPL-2.0
/* The RDMA function: its start and end, and the way from a doorbell to its queue. */
#include "chip/burst.h"
#include "net/steering.h"
#include "rdma/cnq.h"
#include "rdma/cq.h"
#include "rdma/rdma_event.h"
#include "rdma/rdma_inject.h"
#include "rdma/srq.h"

static int close_keeps_objects;

static void forget_objects(struct adapter *a)
{
	inject_cancel_all(a);
	rdma_events_drop_all(a);
	srq_forget_all(a);
	cq_forget_all(a);
	mr_forget_all(a);
}

/* Both protocols' data begin with the part that they share. */
static int func_init(struct adapter *a, const struct ramrod *ramrod)
{
	const struct rdma_init_func_ramrod_data *data = ramrod->data;

	if (a->rdma->running) {
		violation(a, "rdma-running", "FUNC_INIT without FUNC_CLOSE");
		return RDMA_RETURN_GENERAL_ERR;
	}
	if (data->params_header.cq_ring_mode) {
		violation(a, "not-modelled", "FUNC_INIT asks for 16-bit CQ indices");
		return RDMA_RETURN_GENERAL_ERR;
	}
	if (!steering_favours(a))
		violation(a, "wrong-engine", "FUNC_INIT on engine %u, to which RDMA is not steered",
			  a->path);
	if (!cnq_start_all(a, data))
		return RDMA_RETURN_GENERAL_ERR;
	a->rdma->first_plain_srq = data->params_header.first_reg_srq_id;
	a->rdma->running = true;
	return RDMA_RETURN_OK;
}

static int func_close(struct adapter *a, const struct ramrod *ramrod)
{
	struct rdma *rdma = a->rdma;
	unsigned int qps;
	bool left;

	if (!rdma_check_running(a, "FUNC_CLOSE"))
		return RDMA_RETURN_GENERAL_ERR;
	qps = rdma->transport->count_qps(a);
	left = qps || rdma->cq_count || rdma->srq_count || rdma->mr_count;
	if (left)
		violation(a, "rdma-objects-left", "FUNC_CLOSE with %u QPs, %u CQs, %u SRQs, %u MRs",
			  qps, rdma->cq_count, rdma->srq_count, rdma->mr_count);
	if (!left || !close_keeps_objects) {
		rdma->transport->close(a);
		forget_objects(a);
	}
	cnq_stop_all(a);
	rdma->running = false;
	return RDMA_RETURN_OK;
}

/* A doorbell for a queue that firmware does not have yet, or any more, is dropped. */
static void drop_doorbell(struct adapter *a, const struct doorbell *doorbell)
{
	if (a->twin && a->twin->rdma->running && !a->rdma->running)
		violation(a, "wrong-engine", "CID %u is rung on engine %u, which has no RDMA",
			  doorbell->icid, a->path);
	a->rdma->stray_doorbells++;
	if (doorbell->kind == DOORBELL_SQ)
		bursts_forget(a, doorbell->icid);
}

static void rdma_doorbell(struct adapter *a, const struct doorbell *doorbell)
{
	struct rdma *rdma = a->rdma;

	if (doorbell->kind == DOORBELL_SQ && rdma->sqs[doorbell->icid])
		sq_ring(rdma->sqs[doorbell->icid], doorbell);
	else if (doorbell->kind == DOORBELL_RQ && rdma->rqs[doorbell->icid])
		rq_ring(rdma->rqs[doorbell->icid], doorbell);
	else if (doorbell->kind == DOORBELL_CQ && rdma->cqs[doorbell->icid])
		cq_ring(rdma->cqs[doorbell->icid], doorbell);
	else
		drop_doorbell(a, doorbell);
}

static void rdma_stats(struct adapter *a, struct request *req)
{
	const struct rdma *rdma = a->rdma;

	reply(req, "cqs=%u srqs=%u mrs=%u cqes=%llu cnq_entries=%llu stray_doorbells=%llu",
	      rdma->cq_count, rdma->srq_count, rdma->mr_count, rdma->cqes, rdma->notifications,
	      rdma->stray_doorbells);
	reply(req, "cnq_vectors=%u", rdma->vectors_raised);
	reply(req, "foreign_tx_pkts=%llu foreign_tx_bytes=%llu", rdma->foreign_sent.packets,
	      rdma->foreign_sent.bytes);
	reply(req, "foreign_rx_pkts=%llu foreign_rx_bytes=%llu", rdma->foreign_received.packets,
	      rdma->foreign_received.bytes);
	reply(req, "blind_retries=%llu repeated_deregistrations=%llu", rdma->blind_retries,
	      rdma->repeated_deregistrations);
	reply(req, "windows=%u bound_windows=%u binds=%llu refused_deregistrations=%llu",
	      rdma->window_count, rdma->bound_count, rdma->binds, rdma->refused_deregistrations);
	reply(req, "resizes=%llu refused_resizes=%llu", rdma->resizes, rdma->refused_resizes);
	reply(req, "dpm_enhanced=%llu dpm_legacy=%llu dpm_unfit=%llu", rdma->dpm_enhanced,
	      rdma->dpm_legacy, rdma->dpm_unfit);
}

static void rdma_start(struct adapter *a)
{
	a->rdma = xzalloc(sizeof(*a->rdma));
}

static void rdma_stop(struct adapter *a)
{
	forget_objects(a);
	cnq_stop_all(a);
	free(a->rdma);
	a->rdma = NULL;
}

static const struct engine rdma_engine = {
	.layer = LAYER_OBJECTS,
	.ramrods = (const struct ramrod_handler[]) {
		{ "func_init", PROTOCOLID_ROCE, RDMA_RAMROD_FUNC_INIT,
		  LAYOUT(roce_init_func_ramrod_data), func_init },
		{ "func_init", PROTOCOLID_IWARP, RDMA_RAMROD_FUNC_INIT,
		  LAYOUT(iwarp_init_func_ramrod_data), func_init },
		{ "func_close", PROTOCOLID_RDMA, RDMA_RAMROD_FUNC_CLOSE,
		  LAYOUT(rdma_close_func_ramrod_data), func_close },
		{}
	},
	.behaviours = (const struct behaviour[]) {
		{ "func-close", "ends-objects|keeps-objects", &close_keeps_objects },
		{}
	},
	.start = rdma_start,
	.stop = rdma_stop,
	.doorbell = rdma_doorbell,
	.stats = rdma_stats,
};

ENGINE(rdma_engine);
