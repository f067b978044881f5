// SPDX-License-Identifier: GPL-2.0
/* Completion queues: the ring, arming and overflow. */
#include "core/trace.h"
#include "rdma/cnq.h"
#include "rdma/cq.h"
#include "rdma/rdma_event.h"

#define ARM_ANY		DQ_UCM_ROCE_CQ_ARM_CF_CMD
#define ARM_SOLICITED	DQ_UCM_ROCE_CQ_ARM_SE_CF_CMD
#define CQE_BODY	offsetof(struct rdma_cqe_common, flags)

struct late_cqe {
	union rdma_cqe cqe;
	bool solicited;
	u64 due;

	STAILQ_ENTRY(late_cqe) link;
};

static int arm_counts_announced;

struct cq *cq_get(struct adapter *a, u32 cid, const char *user)
{
	struct cq *cq = a->rdma->cqs[(u16)cid];

	if (cq)
		cq->references++;
	else
		violation(a, "cq-unknown", "%s names CQ %u, which does not exist", user, (u16)cid);
	return cq;
}

void cq_put(struct cq *cq)
{
	if (cq && !--cq->references)
		free(cq);
}

/* Whether the CQE that made @count is still worth an event. */
static bool cq_is_news(const struct cq *cq, u32 count)
{
	u32 age = cq->produced - count;

	return age < cq->produced - cq->consumed &&
	       (arm_counts_announced || age < cq->produced - cq->announced);
}

static void cq_notify_if_due(struct cq *cq)
{
	if (!(cq->armed & ARM_ANY && cq_is_news(cq, cq->produced)) &&
	    !(cq->armed & ARM_SOLICITED && cq_is_news(cq, cq->solicited)))
		return;
	cq->armed = 0;
	cq->announced = cq->produced;
	cq->notifications++;
	cnq_post(cnq_find(cq->a, cq->cnq_id), cq->handle, cq->a->rdma->cnq_delay);
}

static void cq_trace(const struct cq *cq, const union rdma_cqe *cqe)
{
	bool requester = HSI_GET(cqe->cmn.flags, RDMA_CQE_COMMON_TYPE) == RDMA_CQE_TYPE_REQUESTER;

	trace_begin(cq->a, "cqe", requester ? "requester" : "responder");
	trace_add("cq=%u", cq->icid);
	trace_struct("", requester ? LAYOUT(rdma_cqe_requester) : LAYOUT(rdma_cqe_responder), cqe);
	trace_end();
}

static void cq_write(struct cq *cq, union rdma_cqe cqe, bool solicited)
{
	/* The ring's last slot always stays free. */
	u32 capacity = chain_slots(&cq->ring) - 1;
	u64 addr;

	if (cq->overflowed)
		return;
	if (cq->produced - cq->consumed >= capacity) {
		cq->overflowed = true;
		application_error(cq->a, "cq-overflow", "CQ %u holds %u entries already", cq->icid,
				  capacity);
		rdma_event(cq->a, ROCE_ASYNC_EVENT_CQ_OVERFLOW_ERR,
			   IWARP_EVENT_TYPE_ASYNC_CQ_OVERFLOW, cq->handle);
		return;
	}
	if (trace_enabled())
		cq_trace(cq, &cqe);

	/* The toggle hands the entry over, so it goes last. */
	cqe.cmn.flags |= HSI_PUT(RDMA_CQE_COMMON_TOGGLE_BIT, !cq->odd_lap);
	if (chain_address(cq->a, &cq->ring, cq->ring.next, &addr) &&
	    dma_write(cq->a, addr, &cqe, CQE_BODY, "CQE") &&
	    dma_write(cq->a, addr + CQE_BODY + 1, &cqe.cmn.status, 1, "CQE"))
		dma_write(cq->a, addr + CQE_BODY, &cqe.cmn.flags, 1, "CQE");
	if (cq->ring.next++ == capacity) {
		cq->ring.next = 0;
		cq->odd_lap = !cq->odd_lap;
	}

	cq->a->rdma->cqes++;
	cq->produced++;
	if (solicited || cqe.cmn.status)
		cq->solicited = cq->produced;
	cq_notify_if_due(cq);
}

static void cq_write_late(struct timer *timer)
{
	struct cq *cq = container_of(timer, struct cq, delay);
	struct late_cqe *late;

	while ((late = STAILQ_FIRST(&cq->late)) && late->due <= loop_now()) {
		STAILQ_REMOVE_HEAD(&cq->late, link);
		cq_write(cq, late->cqe, late->solicited);
		free(late);
	}
	if (late)
		timer_arm(&cq->delay, late->due - loop_now());
}

bool cq_post(struct cq *cq, const union rdma_cqe *cqe, bool solicited)
{
	u64 delay = cq->a->rdma->cqe_delay;
	struct late_cqe *late;

	if (cq->destroyed)
		return false;
	if (!delay && STAILQ_EMPTY(&cq->late)) {
		cq_write(cq, *cqe, solicited);
		return !cq->overflowed;
	}
	late = xzalloc(sizeof(*late));
	*late = (struct late_cqe) { *cqe, solicited, loop_now() + delay };
	STAILQ_INSERT_TAIL(&cq->late, late, link);
	if (!timer_armed(&cq->delay))
		timer_arm(&cq->delay, delay);
	return !cq->overflowed;
}

void cq_ring(struct cq *cq, const struct doorbell *doorbell)
{
	if (doorbell->dpi != cq->dpi) {
		if (!doorbell->replay)
			violation(cq->a, "doorbell-dpi", "CQ %u of DPI %u is rung through DPI %u",
				  cq->icid, cq->dpi, doorbell->dpi);
		return;
	}
	if (doorbell->flags & ~(ARM_ANY | ARM_SOLICITED))
		violation(cq->a, "cq-arm-flags", "CQ %u is rung with flags %#x", cq->icid,
			  doorbell->flags);

	if (doorbell->value - cq->consumed <= cq->produced - cq->consumed)
		cq->consumed = doorbell->value;
	else if (!doorbell->replay)
		violation(cq->a, "cq-consumer", "CQ %u: consumer %u lies outside %u to %u",
			  cq->icid, doorbell->value, cq->consumed, cq->produced);
	cq->armed |= doorbell->flags;
	cq_notify_if_due(cq);
}

static bool cq_check_create(struct adapter *a, u32 cid,
			    const struct rdma_create_cq_ramrod_data *data)
{
	u32 slots = data->pbl_num_pages * (HSI_PAGE_SIZE / sizeof(union rdma_cqe));

	if (cid >= RDMA_IDS || a->rdma->cqs[cid])
		violation(a, "cq-id", "CREATE_CQ on CID %u, which is not free", cid);
	else if (!cnq_find(a, data->cnq_id))
		violation(a, "cnq-unknown", "CQ %u names CNQ %u", cid, data->cnq_id);
	else if (data->is_two_level_pbl || data->pbl_log_page_size)
		violation(a, "not-modelled", "CQ %u has a two-level page list", cid);
	else if (!slots || data->max_cqes != slots - 1)
		violation(a, "cq-size", "CQ %u has max_cqes %u in a ring of %u", cid,
			  data->max_cqes, slots);
	else
		return true;
	return false;
}

static int create_cq(struct adapter *a, const struct ramrod *ramrod)
{
	const struct rdma_create_cq_ramrod_data *data = ramrod->data;
	struct chain ring;
	struct cq *cq;

	if (!rdma_check_running(a, "CREATE_CQ") || !cq_check_create(a, ramrod->cid, data) ||
	    !chain_init(a, &ring, regpair_get(data->pbl_addr), data->pbl_num_pages,
			sizeof(union rdma_cqe), "CQ"))
		return RDMA_RETURN_GENERAL_ERR;

	cq = xzalloc(sizeof(*cq));
	cq->a = a;
	cq->icid = ramrod->cid;
	cq->dpi = data->dpi;
	cq->handle = regpair_get(data->cq_handle);
	cq->cnq_id = data->cnq_id;
	cq->references = 1;
	cq->ring = ring;
	STAILQ_INIT(&cq->late);
	timer_init(&cq->delay, cq_write_late);

	a->rdma->cqs[cq->icid] = cq;
	a->rdma->cq_count++;
	a->rdma->last_cq = cq->icid;
	return RDMA_RETURN_OK;
}

static void cq_forget(struct cq *cq)
{
	struct late_cqe *late;

	while ((late = STAILQ_FIRST(&cq->late))) {
		STAILQ_REMOVE_HEAD(&cq->late, link);
		free(late);
	}
	timer_cancel(&cq->delay);
	cq->destroyed = true;
	cq->a->rdma->cqs[cq->icid] = NULL;
	cq->a->rdma->cq_count--;
	cq_put(cq);
}

void cq_forget_all(struct adapter *a)
{
	for (unsigned int icid = 0; a->rdma->cq_count; icid++)
		if (a->rdma->cqs[icid])
			cq_forget(a->rdma->cqs[icid]);
}

static int destroy_cq(struct adapter *a, const struct ramrod *ramrod)
{
	const struct rdma_destroy_cq_ramrod_data *data = ramrod->data;
	struct cq *cq = ramrod->cid < RDMA_IDS ? a->rdma->cqs[ramrod->cid] : NULL;
	struct rdma_destroy_cq_output_params output = {};

	if (!cq) {
		violation(a, "cq-unknown", "DESTROY_CQ of %u, which does not exist", ramrod->cid);
		return RDMA_RETURN_GENERAL_ERR;
	}
	if (cq->references > 1)
		violation(a, "cq-in-use", "CQ %u is destroyed while %u queues complete into it",
			  cq->icid, cq->references - 1);
	output.cnq_num = cq->notifications;
	dma_write(a, regpair_get(data->output_params_addr), &output, sizeof(output),
		  "DESTROY_CQ's output");
	rdma_events_deliver(a, cq->handle);
	cq_forget(cq);
	return RDMA_RETURN_OK;
}

static const struct engine cq_engine = {
	.layer = LAYER_OBJECTS,
	.ramrods = (const struct ramrod_handler[]) {
		{ "create_cq", PROTOCOLID_RDMA, RDMA_RAMROD_CREATE_CQ,
		  LAYOUT(rdma_create_cq_ramrod_data), create_cq },
		{ "destroy_cq", PROTOCOLID_RDMA, RDMA_RAMROD_DESTROY_CQ,
		  LAYOUT(rdma_destroy_cq_ramrod_data), destroy_cq },
		{}
	},
	.behaviours = (const struct behaviour[]) {
		{ "cq-arm", "unannounced|unconsumed", &arm_counts_announced },
		{}
	},
};

ENGINE(cq_engine);
