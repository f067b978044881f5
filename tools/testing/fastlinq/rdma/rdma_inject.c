// SPDX-License-Identifier: GPL-2.0
/* Control commands that make firmware misbehave: events, CQEs and CNQ entries to order. */
#include "rdma/cnq.h"
#include "rdma/cq.h"
#include "rdma/rdma_event.h"
#include "rdma/rdma_inject.h"
#include "rdma/srq.h"

#define MAX_DELAY_MS	600000
#define MAX_COUNT	100000
#define NO_OPCODE	0xff

/* Made up when the command arrives, so that it can outlive what it names. */
struct injection {
	struct adapter *a;
	void (*fire)(const struct injection *injection);
	u64 count;
	u64 handle;
	u8 opcode;
	unsigned int cnq_id;
	u16 cq_icid;
	u64 cq_handle;
	union rdma_cqe cqe;
	struct timer delay;

	LIST_ENTRY(injection) link;
};

/* What qp=, cq= and srq= name; a QP brings its CQ and SRQ along. */
struct target {
	struct rdma_sq *sq;
	struct rdma_rq *rq;
	struct cq *cq;
	struct srq *srq;
};

enum subject { OF_QP, OF_CQ, OF_SRQ };

static const struct event_kind {
	const char *name;
	enum subject subject;
	u8 roce;
	u8 iwarp;
} event_kinds[] = {
	{ "comm-est", OF_QP, ROCE_ASYNC_EVENT_COMM_EST, NO_OPCODE },
	{ "sq-drained", OF_QP, ROCE_ASYNC_EVENT_SQ_DRAINED, NO_OPCODE },
	{ "last-wqe", OF_QP, ROCE_ASYNC_EVENT_LAST_WQE_REACHED, NO_OPCODE },
	{ "invalid-request", OF_QP, ROCE_ASYNC_EVENT_LOCAL_INVALID_REQUEST_ERR, NO_OPCODE },
	{ "access-error", OF_QP, ROCE_ASYNC_EVENT_LOCAL_ACCESS_ERR, NO_OPCODE },
	{ "qp-catastrophic", OF_QP, ROCE_ASYNC_EVENT_QP_CATASTROPHIC_ERR, NO_OPCODE },
	{ "local-catastrophic", OF_QP, ROCE_ASYNC_EVENT_LOCAL_CATASTROPHIC_ERR, NO_OPCODE },
	{ "xrc-domain", OF_QP, ROCE_ASYNC_EVENT_XRC_DOMAIN_ERR, NO_OPCODE },
	{ "invalid-xrceth", OF_QP, ROCE_ASYNC_EVENT_INVALID_XRCETH_ERR, NO_OPCODE },
	{ "cq-error", OF_CQ, ROCE_ASYNC_EVENT_CQ_ERR, NO_OPCODE },
	{ "xrc-srq-catastrophic", OF_CQ, ROCE_ASYNC_EVENT_XRC_SRQ_CATASTROPHIC_ERR, NO_OPCODE },
	{ "cq-overflow", OF_CQ, ROCE_ASYNC_EVENT_CQ_OVERFLOW_ERR,
	  IWARP_EVENT_TYPE_ASYNC_CQ_OVERFLOW },
	{ "srq-limit", OF_SRQ, ROCE_ASYNC_EVENT_SRQ_LIMIT, IWARP_EVENT_TYPE_ASYNC_SRQ_LIMIT },
	{ "srq-empty", OF_SRQ, ROCE_ASYNC_EVENT_SRQ_EMPTY, IWARP_EVENT_TYPE_ASYNC_SRQ_EMPTY },
};

/* False if the option is absent or, with the error reply given, wrong. */
static bool option_id(struct request *req, const char *key, u16 last, u16 *id)
{
	const char *text = option_text(req, key);
	u64 value = last;

	/* A RoCE QP's number has its CID in the low 16 bits. */
	if (!text || (strcmp(text, "last") && !option_number(req, key, 0xffffff, &value)))
		return false;
	*id = value;
	return true;
}

static bool find_target(struct request *req, struct target *target)
{
	struct rdma *rdma = req->adapter->rdma;
	u16 half = req->adapter->protocol == PROTOCOLID_ROCE;
	u16 id;

	*target = (struct target) {};
	if (!rdma->running)
		return reply_error(req, "the RDMA function is not running");
	if (option_id(req, "qp", rdma->last_qp, &id)) {
		target->sq = rdma->sqs[id | half];
		target->rq = rdma->rqs[id & ~half];
		if (!target->sq && !target->rq)
			return reply_error(req, "firmware has no QP %s", option_text(req, "qp"));
		target->cq = target->sq ? target->sq->wq.cq : target->rq->wq.cq;
		target->srq = target->rq ? target->rq->srq : NULL;
	}
	if (option_id(req, "cq", rdma->last_cq, &id)) {
		target->cq = rdma->cqs[id];
		if (!target->cq)
			return reply_error(req, "firmware has no CQ %u", id);
	}
	if (option_id(req, "srq", rdma->last_srq, &id)) {
		target->srq = rdma->srqs[id];
		if (!target->srq)
			return reply_error(req, "firmware has no SRQ %u", id);
	}
	return !req->failed;
}

static void injection_free(struct injection *injection)
{
	timer_cancel(&injection->delay);
	LIST_REMOVE(injection, link);
	free(injection);
}

static void injection_due(struct timer *timer)
{
	struct injection *injection = container_of(timer, struct injection, delay);

	while (injection->count--)
		injection->fire(injection);
	injection_free(injection);
}

void inject_cancel_all(struct adapter *a)
{
	while (!LIST_EMPTY(&a->rdma->injections))
		injection_free(LIST_FIRST(&a->rdma->injections));
}

/* Applies handle=, count= and delay=, and replies with the handle. */
static void inject(struct request *req, struct injection *made)
{
	struct injection *injection;
	u64 delay = 0;

	made->a = req->adapter;
	made->count = 1;
	if (!option_number(req, "handle", UINT64_MAX, &made->handle) ||
	    !option_number(req, "count", MAX_COUNT, &made->count) ||
	    !option_number(req, "delay", MAX_DELAY_MS, &delay))
		return;
	reply(req, "handle=%#llx", made->handle);

	injection = xmemdup(made, sizeof(*made));
	LIST_INSERT_HEAD(&req->adapter->rdma->injections, injection, link);
	timer_init(&injection->delay, injection_due);
	if (delay)
		timer_arm(&injection->delay, delay * NSEC_PER_MSEC);
	else
		injection_due(&injection->delay);
}

static void fire_event(const struct injection *injection)
{
	rdma_affiliated_event(injection->a, injection->opcode, injection->handle);
}

static bool subject_handle(enum subject subject, const struct target *target, u64 *handle)
{
	if (subject == OF_QP && (target->sq || target->rq))
		*handle = (target->sq ? &target->sq->wq : &target->rq->wq)->params.async_handle;
	else if (subject == OF_CQ && target->cq)
		*handle = target->cq->handle;
	else if (subject == OF_SRQ && target->srq)
		*handle = target->srq->id;
	else
		return false;
	return true;
}

static void event_command(struct request *req)
{
	static const char *const subjects[] = { "QP", "CQ", "SRQ" };
	struct injection made = { .fire = fire_event, .opcode = NO_OPCODE };
	const char *name = req->argc ? req->argv[0] : "";
	const struct event_kind *kind = NULL;
	struct target target;

	for (size_t i = 0; i < ARRAY_SIZE(event_kinds); i++)
		if (!strcmp(event_kinds[i].name, name))
			kind = &event_kinds[i];
	if (kind)
		made.opcode = req->adapter->protocol == PROTOCOLID_ROCE ? kind->roce : kind->iwarp;
	if (made.opcode == NO_OPCODE) {
		reply_error(req, "this adapter has no event '%s'", name);
		return;
	}
	if (!find_target(req, &target))
		return;
	if (subject_handle(kind->subject, &target, &made.handle) || option_text(req, "handle"))
		inject(req, &made);
	else
		reply_error(req, "%s needs a %s or a handle", name, subjects[kind->subject]);
}

static void fire_cqe(const struct injection *injection)
{
	struct cq *cq = injection->a->rdma->cqs[injection->cq_icid];
	union rdma_cqe cqe = injection->cqe;

	cqe.cmn.qp_handle = regpair_of(injection->handle);
	if (cq && cq->handle == injection->cq_handle)
		cq_post(cq, &cqe, false);
}

static bool option_status(struct request *req, bool send, u64 *status)
{
	const char *text = option_text(req, "status") ?: "ok";

	if (!strcmp(text, "ok"))
		*status = 0;
	else if (!strcmp(text, "flush"))
		*status = send ? RDMA_CQE_REQ_STS_WORK_REQUEST_FLUSHED_ERR :
				 RDMA_CQE_RESP_STS_WORK_REQUEST_FLUSHED_ERR;
	else if (!strcmp(text, "error"))
		*status = send ? RDMA_CQE_REQ_STS_LOCAL_PROTECTION_ERR :
				 RDMA_CQE_RESP_STS_LOCAL_PROTECTION_ERR;
	else
		return option_number(req, "status", 0xff, status);
	return true;
}

static bool make_cqe(struct request *req, const struct wq *wq, enum rdma_cqe_type type,
		     union rdma_cqe *cqe)
{
	bool send = type == RDMA_CQE_TYPE_REQUESTER;
	u64 index = wq->finished, wr_id = 0, key = 0, status;

	if (!option_number(req, "index", 0xffff, &index) ||
	    !option_number(req, "invalidated", UINT32_MAX, &key) ||
	    !option_number(req, "wr_id", UINT64_MAX, &wr_id) || !option_status(req, send, &status))
		return false;
	cqe->cmn.flags = HSI_PUT(RDMA_CQE_COMMON_TYPE, type);
	cqe->cmn.status = status;
	if (send) {
		cqe->req.sq_cons = index;
	} else {
		cqe->resp.rq_cons_or_srq_id = index;
		cqe->resp.srq_wr_id = regpair_of(wr_id);
		cqe->resp.imm_data_or_inv_r_Key = key;
		cqe->resp.flags |= HSI_PUT(RDMA_CQE_RESPONDER_INV_FLG, key != 0);
	}
	return true;
}

static void forge_cqe_command(struct request *req)
{
	struct injection made = { .fire = fire_cqe };
	int type = arg_choice(req, 0, "sq|rq|srq|xrc");
	const struct wq *wq = NULL;
	struct target target;
	const struct cq *cq;

	if (type < 0 || !find_target(req, &target))
		return;
	if (type == RDMA_CQE_TYPE_REQUESTER && target.sq)
		wq = &target.sq->wq;
	else if (type != RDMA_CQE_TYPE_REQUESTER && target.rq)
		wq = &target.rq->wq;
	cq = wq && !option_text(req, "cq") ? wq->cq : target.cq;
	if (!wq || !cq) {
		reply_error(req, "qp= must name a QP that has that queue and a CQ");
		return;
	}
	made.handle = wq->params.cqe_handle;
	made.cq_icid = cq->icid;
	made.cq_handle = cq->handle;
	if (make_cqe(req, wq, type, &made.cqe))
		inject(req, &made);
}

static void fire_notification(const struct injection *injection)
{
	cnq_post(cnq_find(injection->a, injection->cnq_id), injection->handle, 0);
}

static void forge_cnq_command(struct request *req)
{
	struct injection made = { .fire = fire_notification };
	struct target target;

	if (!find_target(req, &target))
		return;
	made.cnq_id = target.cq ? target.cq->cnq_id : req->adapter->rdma->first_cnq;
	if (subject_handle(OF_CQ, &target, &made.handle) || option_text(req, "handle"))
		inject(req, &made);
	else
		reply_error(req, "a notification needs a CQ or a handle");
}

static void set_delay(struct request *req, u64 *delay)
{
	u64 ms;

	if (arg_number(req, 0, MAX_DELAY_MS, &ms))
		*delay = ms * NSEC_PER_MSEC;
}

static void delay_cqes_command(struct request *req)
{
	set_delay(req, &req->adapter->rdma->cqe_delay);
}

static void delay_cnq_command(struct request *req)
{
	set_delay(req, &req->adapter->rdma->cnq_delay);
}

static void drain_command(struct request *req)
{
	u64 count = 1;

	if (option_number(req, "count", MAX_COUNT, &count))
		req->adapter->rdma->drains_wanted = count;
}

#define RECEIVE_USAGE "[wr_id=RAW] [invalidated=KEY] "
#define INJECTION_USAGE "[handle=RAW] [count=N] [delay=MS]"

static const struct engine inject_engine = {
	.layer = LAYER_OBJECTS,
	.commands = (const struct command[]) {
		{ "event", "async", true,
		  "NAME [qp=QPN] [cq=CID] [srq=ID] " INJECTION_USAGE, event_command },
		{ "cqe", "forge", true,
		  "sq|rq|srq|xrc qp=QPN [cq=CID] [index=I] [status=ok|flush|error|CODE] "
		  RECEIVE_USAGE INJECTION_USAGE, forge_cqe_command },
		{ "cqe", "delay", true, "MS", delay_cqes_command },
		{ "cnq", "forge", true, "[qp=QPN] [cq=CID] " INJECTION_USAGE, forge_cnq_command },
		{ "cnq", "delay", true, "MS", delay_cnq_command },
		{ "mr", "drain", true, "[count=N]", drain_command },
		{}
	},
};

ENGINE(inject_engine);
