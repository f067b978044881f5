// SPDX-License-Identifier: GPL-2.0
#include <strings.h>

#include "chip/burst.h"
#include "chip/doorbell.h"
#include "chip/eq.h"
#include "chip/grc.h"
#include "chip/spq.h"
#include "core/adapter.h"
#include "core/engine.h"
#include "core/fault.h"
#include "core/share.h"
#include "core/trace.h"
#include "core/unkind.h"

#define SPQ_SLOTS (HSI_PAGE_SIZE / sizeof(struct slow_path_element))
#define CID_MASK 0xffff

#define ILT_VALID BIT_ULL(52)
#define ILT_PAGE_SHIFT 12

/* What ends a stall, besides its timer and "ramrod N release". */
enum stall_end { UNTIL_RELEASED, UNTIL_DRAIN, UNTIL_BURST_ENDS };

/* A ramrod between its fetch and its execution. */
struct job {
	TAILQ_ENTRY(job) link;
	struct adapter *a;
	const struct ramrod_handler *handler;
	struct ramrod ramrod;
	enum stall_end until;
	struct timer stall_timer;
	struct hold stuck;
	u64 data[];
};

struct spq {
	struct adapter *a;
	bool found;
	u32 cid;
	u64 ring;
	u16 producer, consumer;
	struct work fetch_work;

	TAILQ_HEAD(, job) stalled;
	struct hold burst;
	u64 ramrods, faulted, stalled_count;
};

void ramrod_complete(struct adapter *a, const struct ramrod *ramrod, u8 return_code)
{
	if (ramrod->muted)
		return;
	if (return_code)
		trace(a, "completion", "error", "cid=%#x code=%#x", ramrod->cid, return_code);
	/* Sourced: qed matches on the echo alone. */
	eq_post(a, &(struct event_ring_entry){
		.protocol_id = ramrod->protocol,
		.opcode = ramrod->cmd,
		.echo = ramrod->echo,
		.fw_return_code = return_code,
	});
}

static bool handles(const struct adapter *a, const struct ramrod_handler *handler,
		    const struct ramrod *ramrod)
{
	u8 protocol = handler->protocol == PROTOCOLID_RDMA ? a->protocol : handler->protocol;

	return protocol == ramrod->protocol && handler->cmd == ramrod->cmd &&
	       handler->parity != (ramrod->cid % 2 ? CID_EVEN : CID_ODD);
}

/* By @ramrod, or else by @name. */
static const struct ramrod_handler *find_handler(const struct adapter *a,
						 const struct ramrod *ramrod, const char *name)
{
	const struct ramrod_handler *handler;
	const struct engine *engine;

	for (size_t cursor = 0; (engine = engine_next(a, &cursor));)
		for (handler = engine->ramrods; handler && handler->name; handler++)
			if (ramrod ? handles(a, handler, ramrod) : !strcasecmp(handler->name, name))
				return handler;
	return NULL;
}

static void run(struct job *job)
{
	int code = job->handler->run(job->a, &job->ramrod);

	if (code != RAMROD_DEFERRED)
		ramrod_complete(job->a, &job->ramrod, code);
	free(job);
}

static void unstall(struct job *job)
{
	timer_cancel(&job->stall_timer);
	hold_cancel(&job->stuck);
	TAILQ_REMOVE(&job->a->spq->stalled, job, link);
	job->a->spq->stalled_count--;
}

static void stall_over(struct timer *timer)
{
	struct job *job = container_of(timer, struct job, stall_timer);

	unstall(job);
	run(job);
}

static void stall(struct job *job, enum stall_end until)
{
	job->until = until;
	timer_init(&job->stall_timer, stall_over);
	TAILQ_INSERT_TAIL(&job->a->spq->stalled, job, link);
	job->a->spq->stalled_count++;
}

static void end_stalls(struct spq *spq, enum stall_end until)
{
	for (struct job *job = TAILQ_FIRST(&spq->stalled), *next; job; job = next) {
		next = TAILQ_NEXT(job, link);
		if (job->until == until)
			stall_over(&job->stall_timer);
	}
}

void spq_drained(struct adapter *a)
{
	end_stalls(a->spq, UNTIL_DRAIN);
}

static void burst_over(struct hold *hold)
{
	end_stalls(container_of(hold, struct spq, burst), UNTIL_BURST_ENDS);
}

static void stuck_over(struct hold *hold)
{
	stall_over(&container_of(hold, struct job, stuck)->stall_timer);
}

/* Only a ramrod that qed waits for can be stuck: for no other would it ask for a drain. */
static void run_unless_held(struct job *job)
{
	struct adapter *a = job->a;
	bool rdma = job->ramrod.protocol == a->protocol;

	if (hold_active(&a->spq->burst) ||
	    (rdma && unkind_holds(a, UNKIND_STALLS, &a->spq->burst, burst_over)))
		stall(job, UNTIL_BURST_ENDS);
	else if (rdma && !job->handler->unawaited &&
		 unkind_holds(a, UNKIND_STUCK, &job->stuck, stuck_over))
		stall(job, UNTIL_DRAIN);
	else
		run(job);
}

static void run_with_fault(struct job *job, const struct fault *fault)
{
	static const char *const names[] = { "fail", "stall", "drop", "mute" };
	struct spq *spq = job->a->spq;

	spq->faulted++;
	trace(job->a, "fault", names[fault->kind], "ramrod=%s", job->handler->name);
	switch (fault->kind) {
	case FAULT_FAIL:
		ramrod_complete(job->a, &job->ramrod, fault->code);
		fallthrough;
	case FAULT_DROP:
		free(job);
		break;
	case FAULT_STALL:
		stall(job, fault->until_drain ? UNTIL_DRAIN : UNTIL_RELEASED);
		if (fault->stall_ns)
			timer_arm(&job->stall_timer, fault->stall_ns);
		break;
	case FAULT_MUTE:
		job->ramrod.muted = true;
		run(job);
		break;
	}
}

static struct job *fetch_job(struct adapter *a, const struct ramrod *ramrod, u64 data_addr)
{
	const struct ramrod_handler *handler = find_handler(a, ramrod, NULL);
	struct job *job;
	size_t size;

	if (!handler) {
		violation(a, "ramrod-unknown", "command %u of protocol %u", ramrod->cmd,
			  ramrod->protocol);
		return NULL;
	}

	size = handler->layout ? handler->layout->size : 0;
	job = xzalloc(sizeof(*job) + size);
	job->a = a;
	job->handler = handler;
	job->ramrod = *ramrod;
	job->ramrod.data = job->data;
	if (!dma_read(a, data_addr, job->data, size, "a ramrod's data")) {
		free(job);
		return NULL;
	}

	trace_begin(a, "ramrod", handler->name);
	trace_add("cid=%#x", ramrod->cid);
	if (handler->layout)
		trace_struct("", handler->layout, job->data);
	trace_end();
	return job;
}

static void admit(struct adapter *a, const struct slow_path_element *elem)
{
	struct ramrod ramrod = {
		.cid = elem->hdr.cid & CID_MASK,
		.protocol = elem->hdr.protocol_id,
		.cmd = elem->hdr.cmd_id,
		.echo = elem->hdr.echo,
	};
	bool starts = ramrod.protocol == PROTOCOLID_COMMON && ramrod.cmd == COMMON_RAMROD_PF_START;
	struct job *job = NULL;
	struct fault fault;

	a->spq->ramrods++;
	if (starts == eq_running(a))
		violation(a, "ramrod-order", "command %u of protocol %u %s PF_START", ramrod.cmd,
			  ramrod.protocol, starts ? "repeats" : "precedes");
	else if (share_check_cid(a, elem->hdr.cid))
		job = fetch_job(a, &ramrod, regpair_get(elem->data_ptr));

	if (!job)
		ramrod_complete(a, &ramrod, RAMROD_FAILED);
	else if (fault_strikes(a, job->handler->name, &fault))
		run_with_fault(job, &fault);
	else
		run_unless_held(job);
}

static void fetch(struct work *work)
{
	struct spq *spq = container_of(work, struct spq, fetch_work);

	while (spq->consumer != spq->producer) {
		struct slow_path_element elem;

		if (dma_read(spq->a, spq->ring + spq->consumer++ % SPQ_SLOTS * sizeof(elem), &elem,
			     sizeof(elem), "the slow-path queue"))
			admit(spq->a, &elem);
	}
}

/* The ILT maps the lines of connection contexts, a function's first, to host memory. */
static bool find_context(struct adapter *a, u32 cid, u64 *addr)
{
	u32 params = grc_get(a, CDU_REG_CID_ADDR_PARAMS);
	u32 per_line = params >> CDU_REG_CID_ADDR_PARAMS_NCIB_SHIFT;
	u64 index = share_first(a, SHARE_ILT_LINES) + (per_line ? cid / per_line : 0);
	u64 line = 0;

	if (per_line && index < PXP_NUM_ILT_RECORDS_K2)
		line = grc_get64(a, PSWRQ2_REG_ILT_MEMORY + sizeof(line) * index);
	if (!(line & ILT_VALID)) {
		violation(a, "ilt-invalid", "CID %#x has no context", cid);
		return false;
	}
	*addr = ((line & (ILT_VALID - 1)) << ILT_PAGE_SHIFT) +
		cid % per_line * (params & CDU_REG_CID_ADDR_PARAMS_CONTEXT_SIZE);
	return true;
}

/* False if @cid is not the slow path's. */
static bool take_producer(struct adapter *a, u32 cid, u16 producer)
{
	size_t base = offsetof(struct core_conn_context, xstorm_st_context.spq_base_addr);
	struct spq *spq = a->spq;
	u64 context;

	/* The slow path's CID depends on the protocol. Its doorbell is the first after a load. */
	if (!spq->found) {
		spq->cid = cid;
		spq->found = find_context(a, cid, &context) &&
			     dma_read(a, context + base, &spq->ring, sizeof(spq->ring),
				      "the slow path's context");
		if (!spq->found)
			return true;
	}
	if (cid != spq->cid)
		return false;
	if (doorbell_is_stale(a, producer, spq->producer))
		return true;

	if ((u16)(producer - spq->consumer) > SPQ_SLOTS) {
		violation(a, "ring-overrun", "the slow path's producer is %u and its consumer %u",
			  producer, spq->consumer);
		return true;
	}
	spq->producer = producer;
	work_schedule(&spq->fetch_work);
	return true;
}

static bool spq_doorbell(struct adapter *a, u32 cid, u16 producer)
{
	if (!take_producer(a, cid, producer))
		return false;
	/* A process killed within a burst never ends it. It must not outlive the next ramrod. */
	bursts_end(a);
	return true;
}

static int pf_start(struct adapter *a, const struct ramrod *ramrod)
{
	return eq_start(a, ramrod->data) ? 0 : RAMROD_FAILED;
}

static int pf_stop(struct adapter *a, const struct ramrod *ramrod)
{
	ramrod_complete(a, ramrod, 0);
	eq_stop(a);
	return RAMROD_DEFERRED;
}

static int no_effect(struct adapter *a, const struct ramrod *ramrod)
{
	return 0;
}

static const struct ramrod_handler ramrods[] = {
	{ "PF_START", PROTOCOLID_COMMON, COMMON_RAMROD_PF_START, LAYOUT(pf_start_ramrod_data),
	  pf_start },
	{ "PF_STOP", PROTOCOLID_COMMON, COMMON_RAMROD_PF_STOP, NULL, pf_stop },
	{ "EMPTY", PROTOCOLID_COMMON, COMMON_RAMROD_EMPTY, NULL, no_effect },
	{}
};

static void spq_start(struct adapter *a)
{
	a->spq = xzalloc(sizeof(*a->spq));
	a->spq->a = a;
	work_init(&a->spq->fetch_work, fetch);
	TAILQ_INIT(&a->spq->stalled);
}

static void spq_stop(struct adapter *a)
{
	while (!TAILQ_EMPTY(&a->spq->stalled)) {
		struct job *job = TAILQ_FIRST(&a->spq->stalled);

		unstall(job);
		free(job);
	}
	hold_cancel(&a->spq->burst);
	work_cancel(&a->spq->fetch_work);
	free(a->spq);
}

static void fault_command(struct request *req)
{
	const char *name = req->argc ? req->argv[0] : "";

	if (!strcmp(name, "any") || find_handler(req->adapter, NULL, name))
		fault_add(req->adapter, req);
	else
		reply_error(req, "no ramrod '%s': 'ramrod N list' names them", name);
}

static void release_command(struct request *req)
{
	struct spq *spq = req->adapter->spq;

	reply(req, "released=%llu", spq->stalled_count);
	while (!TAILQ_EMPTY(&spq->stalled))
		stall_over(&TAILQ_FIRST(&spq->stalled)->stall_timer);
}

static void clear_command(struct request *req)
{
	reply(req, "cleared=%u", fault_rules(req->adapter));
	fault_clear(req->adapter);
}

static void list_command(struct request *req)
{
	const struct ramrod_handler *handler;
	const struct engine *engine;

	for (size_t cursor = 0; (engine = engine_next(req->adapter, &cursor));)
		for (handler = engine->ramrods; handler && handler->name; handler++)
			if (handler == find_handler(req->adapter, NULL, handler->name))
				reply(req, "%s", handler->name);
}

static void spq_stats(struct adapter *a, struct request *req)
{
	reply(req, "ramrods=%llu ramrods_faulted=%llu ramrods_stalled=%llu ramrod_rules=%u",
	      a->spq->ramrods, a->spq->faulted, a->spq->stalled_count, fault_rules(a));
}

static const struct engine spq_engine = {
	.ramrods = ramrods,
	.commands = (const struct command[]){
		{ "ramrod", NULL, true,
		  "NAME|any " FAULT_KINDS " [skip=K] [count=K] [code=K] [ms=K] [until=drain]",
		  fault_command },
		{ "ramrod", "release", true, "", release_command },
		{ "ramrod", "clear", true, "", clear_command },
		{ "ramrod", "list", true, "", list_command },
		{}
	},
	.start = spq_start,
	.stop = spq_stop,
	.cid_doorbell = spq_doorbell,
	.stats = spq_stats,
};

ENGINE(spq_engine);
