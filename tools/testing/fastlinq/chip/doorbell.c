// SPDX-License-Identifier: GPL-2.0
#include "chip/doorbell.h"
#include "chip/grc.h"
#include "chip/igu.h"
#include "core/adapter.h"
#include "core/engine.h"
#include "core/trace.h"

/* The headers count a DPI in 8-byte units. */
#define DPI_OFFSET(unit) (8 * (unit))
#define MAX_DPIS (DOORBELL_BAR_SIZE / HSI_PAGE_SIZE)
#define MAX_DPI_SHIFT 11
#define BURST_MAX DPI_OFFSET(DQ_PWM_OFFSET_DPM_END + 1)

/* A DPM burst: an SQ doorbell followed by a copy of the work request or its payload. */
struct burst {
	size_t expected;	/* 0 between bursts */
	size_t len;
	union {
		struct db_rdma_dpm_data header;
		u8 bytes[BURST_MAX];
	};
};

struct doorbells {
	struct adapter *a;
	bool enabled;
	struct burst *bursts[MAX_DPIS];
	u32 bursts_end;	/* above every DPI that has begun a burst since the last sweep */

	u64 to_drop;	/* before the overflow is announced */
	struct work overflow_work;

	u64 rung, dropped, overflows;
};

static void dispatch(struct adapter *a, struct doorbell *doorbell)
{
	const struct engine *engine;

	doorbell->replay = a->doorbells->overflows;
	for (size_t cursor = 0; (engine = engine_next(a, &cursor));)
		if (engine->doorbell)
			engine->doorbell(a, doorbell);
}

/* Assumed: a burst that another write interrupts still counts as a plain doorbell. */
static void end_burst(struct adapter *a, u16 dpi, struct burst *burst)
{
	bool whole = burst->len == burst->expected;

	burst->expected = 0;
	trace_begin(a, "doorbell", "dpm");
	trace_add("dpi=%u whole=%d", dpi, whole);
	trace_struct("", LAYOUT(db_rdma_dpm_data), &burst->header);
	trace_end();
	dispatch(a, &(struct doorbell){
		.kind = DOORBELL_SQ,
		.dpi = dpi,
		.icid = burst->header.icid,
		.value = burst->header.prod_val,
		.burst = whole ? burst->bytes : NULL,
		.burst_len = whole ? burst->len : 0,
	});
}

/* Threads that share a DPI interleave their bursts, so no order is a violation. */
static void write_burst(struct adapter *a, u16 dpi, u32 offset, const void *data)
{
	struct burst *burst = a->doorbells->bursts[dpi];

	if (!burst) {
		burst = xzalloc(sizeof(*burst));
		a->doorbells->bursts[dpi] = burst;
	}
	a->doorbells->bursts_end = max(a->doorbells->bursts_end, dpi + 1U);
	if (burst->expected && offset != burst->len)
		end_burst(a, dpi, burst);
	if (offset && !burst->expected)
		return;

	memcpy(burst->bytes + offset, data, sizeof(u64));
	burst->len = offset + sizeof(u64);
	if (!offset) {
		burst->expected = 8 * HSI_GET(burst->header.params.params, DB_RDMA_DPM_PARAMS_SIZE);
		if (!burst->expected || burst->expected > BURST_MAX) {
			violation(a, "doorbell-size", "a burst of %zu bytes on DPI %u",
				  burst->expected, dpi);
			burst->expected = 0;
			return;
		}
	}
	if (burst->len == burst->expected)
		end_burst(a, dpi, burst);
}

void doorbell_end_bursts(struct adapter *a)
{
	struct doorbells *doorbells = a->doorbells;

	for (u32 dpi = 0; dpi < doorbells->bursts_end; dpi++)
		if (doorbells->bursts[dpi] && doorbells->bursts[dpi]->expected)
			end_burst(a, dpi, doorbells->bursts[dpi]);
	doorbells->bursts_end = 0;
}

static void ring_work_queue(struct adapter *a, enum doorbell_kind kind, u16 dpi, const void *data)
{
	const struct rdma_pwm_val16_data *db = data;

	dispatch(a, &(struct doorbell){ kind, dpi, db->icid, db->value });
}

static void ring_sq(struct adapter *a, u16 dpi, const void *data)
{
	ring_work_queue(a, DOORBELL_SQ, dpi, data);
}

static void ring_rq(struct adapter *a, u16 dpi, const void *data)
{
	ring_work_queue(a, DOORBELL_RQ, dpi, data);
}

/* Assumed to ask for a flush of an errored RQ, which the RQ doorbell already does here. */
static void ring_rq_flags(struct adapter *a, u16 dpi, const void *data)
{
	const struct rdma_pwm_val16_data *db = data;

	/* Sourced: every driver writes this one value. A replay may be of an unused record. */
	if (db->value != DQ_TCM_IWARP_POST_RQ_CF_CMD && (db->value || !a->doorbells->overflows))
		violation(a, "doorbell-flags", "CID %#x is given the flags %#x", db->icid,
			  db->value);
}

static void ring_cq(struct adapter *a, u16 dpi, const void *data)
{
	const struct rdma_pwm_val32_data *db = data;

	dispatch(a, &(struct doorbell){ DOORBELL_CQ, dpi, db->icid, db->value, db->agg_flags });
}

static void ring_ll2(struct adapter *a, u16 dpi, const void *data)
{
	const struct core_pwm_prod_update_data *db = data;
	const struct engine *engine;

	for (size_t cursor = 0; (engine = engine_next(a, &cursor));)
		if (engine->ll2_doorbell)
			engine->ll2_doorbell(a, db->icid, db->prod.bd_prod);
}

static const struct dpi_register {
	const char *name;
	u32 unit;
	u8 protocol;	/* 0: both */
	const struct layout *layout;
	void (*ring)(struct adapter *a, u16 dpi, const void *data);
} dpi_registers[] = {
	{ "sq", DQ_PWM_OFFSET_XCM_RDMA_SQ_PROD, 0, LAYOUT(rdma_pwm_val16_data), ring_sq },
	{ "cq", DQ_PWM_OFFSET_UCM_RDMA_CQ_CONS_32BIT, 0, LAYOUT(rdma_pwm_val32_data), ring_cq },
	{ "rq", DQ_PWM_OFFSET_TCM_ROCE_RQ_PROD, PROTOCOLID_ROCE, LAYOUT(rdma_pwm_val16_data),
	  ring_rq },
	{ "rq", DQ_PWM_OFFSET_TCM_IWARP_RQ_PROD, PROTOCOLID_IWARP, LAYOUT(rdma_pwm_val16_data),
	  ring_rq },
	{ "rq-flags", DQ_PWM_OFFSET_TCM_FLAGS, PROTOCOLID_IWARP, LAYOUT(rdma_pwm_val16_data),
	  ring_rq_flags },
	{ "ll2-rx", DQ_PWM_OFFSET_TCM_LL2_PROD_UPDATE, 0, LAYOUT(core_pwm_prod_update_data),
	  ring_ll2 },
};

static void write_dpi(struct adapter *a, u16 dpi, u32 offset, const void *data, size_t len)
{
	if (offset < BURST_MAX && len == sizeof(u64)) {
		write_burst(a, dpi, offset, data);
		return;
	}

	for (size_t i = 0; i < ARRAY_SIZE(dpi_registers); i++) {
		const struct dpi_register *reg = &dpi_registers[i];

		if (offset != DPI_OFFSET(reg->unit) ||
		    (reg->protocol && reg->protocol != a->protocol))
			continue;
		/* Sourced: qed clears an LL2 producer as if it were in RAM, wherever it is. */
		if (reg->ring == ring_ll2 && len == sizeof(u32) && !*(const u32 *)data)
			return;
		if (len != reg->layout->size) {
			violation(a, "doorbell-size", "%zu bytes for the %s doorbell", len,
				  reg->name);
			return;
		}
		trace_begin(a, "doorbell", reg->name);
		trace_add("dpi=%u", dpi);
		trace_struct("", reg->layout, data);
		trace_end();
		reg->ring(a, dpi, data);
		return;
	}
	violation(a, "doorbell-offset", "%zu bytes at %#x of DPI %u", len, offset, dpi);
}

static void write_cid(struct adapter *a, u32 cid, const struct core_db_data *db, size_t len)
{
	const struct engine *engine;

	if (len != sizeof(*db)) {
		violation(a, "doorbell-size", "%zu bytes for CID %#x", len, cid);
		return;
	}
	for (size_t cursor = 0; (engine = engine_next(a, &cursor));)
		if (engine->cid_doorbell && engine->cid_doorbell(a, cid, db->spq_prod))
			return;
	violation(a, "doorbell-cid", "CID %#x has no queue", cid);
}

static void announce_overflow(struct work *work)
{
	struct doorbells *doorbells = container_of(work, struct doorbells, overflow_work);

	igu_raise(doorbells->a, ATTENTION_HARDWARE, work);
}

/* Sourced: every doorbell is dropped until qed clears the sticky bit; it then rings all again. */
static void overflow(struct adapter *a)
{
	trace(a, "fault", "doorbell-overflow", "count=%llu", ++a->doorbells->overflows);
	grc_set(a, DORQ_REG_PF_OVFL_STICKY, 1);
	grc_set(a, DORQ_REG_INT_STS, DORQ_REG_INT_STS_DB_DROP);
	work_schedule(&a->doorbells->overflow_work);
}

static bool dropping(struct adapter *a)
{
	struct doorbells *doorbells = a->doorbells;

	if (!doorbells->to_drop)
		return !doorbells->enabled || grc_get(a, DORQ_REG_PF_OVFL_STICKY);
	if (!--doorbells->to_drop)
		overflow(a);
	return true;
}

void doorbell_write(struct adapter *a, u32 offset, const void *data, size_t len)
{
	u64 first_dpi = (u64)HSI_PAGE_SIZE * grc_get(a, DORQ_REG_PF_MIN_ADDR_REG1);
	u32 dpi_size = HSI_PAGE_SIZE << min(grc_get(a, DORQ_REG_PF_DPI_BIT_SHIFT), MAX_DPI_SHIFT);
	u64 value = 0;

	if (dropping(a)) {
		a->doorbells->dropped++;
		return;
	}
	a->doorbells->rung++;

	memcpy(&value, data, len);
	if (offset < first_dpi)
		write_cid(a, offset / sizeof(struct core_db_data), (void *)&value, len);
	else
		write_dpi(a, (offset - first_dpi) / dpi_size, (offset - first_dpi) % dpi_size,
			  &value, len);
}

void doorbell_enable(struct adapter *a)
{
	a->doorbells->enabled = true;
}

bool doorbell_is_stale(const struct adapter *a, u16 rung, u16 current)
{
	return a->doorbells->overflows && (s16)(rung - current) < 0;
}

static void status_cleared(struct adapter *a, u32 index, u32 value)
{
	grc_set(a, DORQ_REG_INT_STS, grc_get(a, DORQ_REG_INT_STS) & ~value);
}

void doorbell_init(struct adapter *a)
{
	static const struct grc_watch watches[] = {
		{ DORQ_REG_INT_STS_WR, 1, status_cleared },
		{}
	};

	grc_watch(a, watches);
}

static void doorbell_start(struct adapter *a)
{
	a->doorbells = xzalloc(sizeof(*a->doorbells));
	a->doorbells->a = a;
	work_init(&a->doorbells->overflow_work, announce_overflow);
	grc_set(a, DORQ_REG_PF_OVFL_STICKY, 0);
	grc_set(a, DORQ_REG_INT_STS, 0);
}

static void doorbell_stop(struct adapter *a)
{
	work_cancel(&a->doorbells->overflow_work);
	for (size_t dpi = 0; dpi < MAX_DPIS; dpi++)
		free(a->doorbells->bursts[dpi]);
	free(a->doorbells);
}

static void overflow_command(struct request *req)
{
	struct adapter *a = req->adapter;
	u64 drop = 1;

	if (!option_number(req, "drop", UINT32_MAX, &drop))
		return;
	if (!a->doorbells->enabled) {
		reply_error(req, "no driver is loaded");
		return;
	}
	a->doorbells->to_drop = drop;
	if (!drop)
		overflow(a);
}

static void doorbell_stats(struct adapter *a, struct request *req)
{
	reply(req, "doorbells=%llu doorbells_dropped=%llu doorbell_overflows=%llu",
	      a->doorbells->rung, a->doorbells->dropped, a->doorbells->overflows);
}

static const struct engine doorbell_engine = {
	.commands = (const struct command[]){
		{ "doorbell-overflow", NULL, true, "[drop=K]", overflow_command },
		{}
	},
	.start = doorbell_start,
	.stop = doorbell_stop,
	.stats = doorbell_stats,
};

ENGINE(doorbell_engine);
