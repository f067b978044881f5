// SPDX-License-Identifier: GPL-2.0
/* Completion queues: the ring, arming, overflow and resizing. */
#include "core/share.h"
#include "core/trace.h"
#include "rdma/cnq.h"
#include "rdma/cq.h"
#include "rdma/rdma_event.h"

#define ARM_ANY		DQ_UCM_ROCE_CQ_ARM_CF_CMD
#define ARM_SOLICITED	DQ_UCM_ROCE_CQ_ARM_SE_CF_CMD
#define CQE_BODY	offsetof(struct rdma_cqe_common, flags)
#define RESIZE_FLAG(data, name)	HSI_GET((data)->flags, RDMA_RESIZE_CQ_RAMROD_DATA_##name)

struct late_cqe {
	union rdma_cqe cqe;
	bool solicited;
	u64 due;

	STAILQ_ENTRY(late_cqe) link;
};

static int arm_counts_announced;
static int resize_continues_index;
static int resize_continues_count;
static int resize_keeps_arm;
static int resize_replies_indices;
static int refusal_spends_toggle;

struct cq *cq_get(struct adapter *a, u32 cid, const char *user)
{
	struct cq *cq = a->rdma->cqs[(u16)cid];

	if (!share_check_cid(a, cid))
		return NULL;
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

static bool cq_check_ring(struct adapter *a, u32 cid, bool two_level, u32 pages, u32 max_cqes)
{
	u32 slots = pages * (HSI_PAGE_SIZE / sizeof(union rdma_cqe));

	if (two_level)
		violation(a, "not-modelled", "CQ %u has a two-level page list", cid);
	else if (!slots || max_cqes != slots - 1)
		violation(a, "cq-size", "CQ %u has max_cqes %u in a ring of %u", cid, max_cqes,
			  slots);
	else
		return true;
	return false;
}

static bool cq_check_create(struct adapter *a, u32 cid,
			    const struct rdma_create_cq_ramrod_data *data)
{
	if (cid >= RDMA_IDS || a->rdma->cqs[cid])
		violation(a, "cq-id", "CREATE_CQ on CID %u, which is not free", cid);
	else if (!share_check(a, SHARE_CNQS, data->cnq_id))
		return false;
	else if (!cnq_find(a, data->cnq_id))
		violation(a, "cnq-unknown", "CQ %u names CNQ %u", cid, data->cnq_id);
	else
		return cq_check_ring(a, cid, data->is_two_level_pbl || data->pbl_log_page_size,
				     data->pbl_num_pages, data->max_cqes);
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
	cq->ring_toggle = data->toggle_bit;
	STAILQ_INIT(&cq->late);
	timer_init(&cq->delay, cq_write_late);

	a->rdma->cqs[cq->icid] = cq;
	a->rdma->cq_count++;
	a->rdma->last_cq = cq->icid;
	return RDMA_RETURN_OK;
}

/* Reads both page lists, so that one that is missing or freed too soon shows now. */
static bool cq_check_new_pages(struct cq *cq, const struct chain *ring)
{
	u64 in_use, page;

	if (!chain_address(cq->a, &cq->ring, cq->ring.next, &in_use))
		return false;
	for (u32 slot = 0; slot < chain_slots(ring); slot += ring->page_size / ring->elem_size) {
		if (!chain_address(cq->a, ring, slot, &page))
			return false;
		if (in_use - page < ring->page_size) {
			violation(cq->a, "cq-ring-reused", "CQ %u is given its own page %#llx",
				  cq->icid, page);
			return false;
		}
	}
	return true;
}

static bool cq_check_resize(struct cq *cq, const struct rdma_resize_cq_ramrod_data *data,
			    struct chain *ring)
{
	bool two_level = RESIZE_FLAG(data, IS_TWO_LEVEL_PBL) || data->pbl_log_page_size;

	if (RESIZE_FLAG(data, TOGGLE_BIT) == cq->ring_toggle) {
		violation(cq->a, "cq-toggle", "RESIZE_CQ of %u leaves the toggle at %d", cq->icid,
			  cq->ring_toggle);
		return false;
	}
	return cq_check_ring(cq->a, cq->icid, two_level, data->pbl_num_pages, data->max_cqes) &&
	       chain_init(cq->a, ring, regpair_get(data->pbl_addr), data->pbl_num_pages,
			  sizeof(union rdma_cqe), "CQ") && cq_check_new_pages(cq, ring);
}

static bool cq_report_old_ring(struct cq *cq, u64 addr)
{
	struct rdma_resize_cq_output_params output = { cq->consumed, cq->produced };
	u32 slots = chain_slots(&cq->ring);

	if (resize_replies_indices) {
		u32 waiting = cq->produced - cq->consumed;

		output.old_cq_prod = cq->ring.next;
		output.old_cq_cons = (cq->ring.next + slots - waiting) % slots;
	}
	return dma_write(cq->a, addr, &output, sizeof(output), "RESIZE_CQ's output");
}

/* Nothing is copied: what the old ring holds is for software to take from there. */
static void cq_change_ring(struct cq *cq, const struct chain *ring)
{
	u32 start = resize_continues_index ? cq->produced : 0;

	cq->ring = *ring;
	cq->ring.next = start % chain_slots(ring);
	cq->odd_lap = start / chain_slots(ring) % 2;
	cq->ring_toggle = !cq->ring_toggle;
	if (!resize_keeps_arm)
		cq->armed = 0;
	if (!resize_continues_count) {
		cq->produced = 0;
		cq->consumed = 0;
		cq->announced = 0;
		cq->solicited = 0;
	}
}

static int resize_cq(struct adapter *a, const struct ramrod *ramrod)
{
	const struct rdma_resize_cq_ramrod_data *data = ramrod->data;
	struct cq *cq = ramrod->cid < RDMA_IDS ? a->rdma->cqs[ramrod->cid] : NULL;
	struct chain ring;

	if (!cq) {
		violation(a, "cq-unknown", "RESIZE_CQ of %u, which does not exist", ramrod->cid);
		return RDMA_RETURN_RESIZE_CQ_ERR;
	}
	if (!cq_check_resize(cq, data, &ring))
		return RDMA_RETURN_RESIZE_CQ_ERR;
	/* Under traffic no driver can rule these out. */
	if (cq->overflowed || cq->produced - cq->consumed > data->max_cqes) {
		cq->ring_toggle ^= refusal_spends_toggle;
		a->rdma->refused_resizes++;
		return RDMA_RETURN_RESIZE_CQ_ERR;
	}
	if (!cq_report_old_ring(cq, regpair_get(data->output_params_addr)))
		return RDMA_RETURN_RESIZE_CQ_ERR;
	cq_change_ring(cq, &ring);
	a->rdma->resizes++;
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
		{ "resize_cq", PROTOCOLID_RDMA, RDMA_RAMROD_RESIZE_CQ,
		  LAYOUT(rdma_resize_cq_ramrod_data), resize_cq },
		{ "destroy_cq", PROTOCOLID_RDMA, RDMA_RAMROD_DESTROY_CQ,
		  LAYOUT(rdma_destroy_cq_ramrod_data), destroy_cq },
		{}
	},
	.behaviours = (const struct behaviour[]) {
		{ "cq-arm", "unannounced|unconsumed", &arm_counts_announced },
		{ "resize-index", "zero|continue", &resize_continues_index },
		{ "resize-doorbell", "restart|continue", &resize_continues_count },
		{ "resize-arm", "lost|kept", &resize_keeps_arm },
		{ "resize-reply", "counts|indices", &resize_replies_indices },
		{ "resize-refusal", "keeps-toggle|spends-toggle", &refusal_spends_toggle },
		{}
	},
};

ENGINE(cq_engine);
