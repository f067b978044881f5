// SPDX-License-Identifier: GPL-2.0
#include "chip/burst.h"
#include "chip/doorbell.h"
#include "chip/grc.h"
#include "chip/igu.h"
#include "core/adapter.h"
#include "core/engine.h"
#include "core/trace.h"

/* The headers count a DPI in 8-byte units. */
#define DPI_OFFSET(unit) (8 * (unit))
#define MAX_DPI_SHIFT 11

struct doorbells {
	struct adapter *a;
	bool enabled;
	bool dpm_off;

	u64 to_drop;	/* before the overflow is announced */
	struct work overflow_work;

	u64 rung, dropped, overflows;
	u64 sq, rq, rq_flags, cq, demoted;
};

static void dispatch(struct adapter *a, struct doorbell *doorbell)
{
	const struct engine *engine;

	doorbell->replay = a->doorbells->overflows;
	/* Assumed: qed turns DPM off under contexts that go on using it, so a burst still rings. */
	if (doorbell->burst && a->doorbells->dpm_off) {
		doorbell->burst = NULL;
		doorbell->burst_len = 0;
		a->doorbells->demoted++;
	}
	for (size_t cursor = 0; (engine = engine_next(a, &cursor));)
		if (engine->doorbell)
			engine->doorbell(a, doorbell);
}

static void ring_work_queue(struct adapter *a, enum doorbell_kind kind, u16 dpi, const void *data)
{
	const struct rdma_pwm_val16_data *db = data;

	dispatch(a, &(struct doorbell){ kind, dpi, db->icid, db->value });
}

static void ring_sq(struct adapter *a, u16 dpi, const void *data)
{
	a->doorbells->sq++;
	ring_work_queue(a, DOORBELL_SQ, dpi, data);
}

static void ring_rq(struct adapter *a, u16 dpi, const void *data)
{
	a->doorbells->rq++;
	ring_work_queue(a, DOORBELL_RQ, dpi, data);
}

/* Assumed to ask for a flush of an errored RQ, which the RQ doorbell already does here. */
static void ring_rq_flags(struct adapter *a, u16 dpi, const void *data)
{
	const struct rdma_pwm_val16_data *db = data;

	a->doorbells->rq_flags++;
	/* Sourced: every driver writes this one value. A replay may be of an unused record. */
	if (db->value != DQ_TCM_IWARP_POST_RQ_CF_CMD && (db->value || !a->doorbells->overflows))
		violation(a, "doorbell-flags", "CID %#x is given the flags %#x", db->icid,
			  db->value);
}

static void ring_cq(struct adapter *a, u16 dpi, const void *data)
{
	const struct rdma_pwm_val32_data *db = data;

	a->doorbells->cq++;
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
	u16 dpi = (offset - first_dpi) / dpi_size;
	u32 in_dpi = (offset - first_dpi) % dpi_size;
	bool dropped = dropping(a);
	u64 value = 0;

	a->doorbells->dropped += dropped;
	a->doorbells->rung += !dropped;

	memcpy(&value, data, len);
	if (offset >= first_dpi && len == sizeof(value) && in_dpi % BURST_SLOT_SIZE < BURST_MAX)
		burst_write(a, dpi, in_dpi, value, dropped);
	else if (!dropped && offset >= first_dpi)
		write_dpi(a, dpi, in_dpi, &value, len);
	else if (!dropped)
		write_cid(a, offset / sizeof(struct core_db_data), (void *)&value, len);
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

static void dpm_enable_written(struct adapter *a, u32 index, u32 value)
{
	a->doorbells->dpm_off = !value;
}

void doorbell_init(struct adapter *a)
{
	static const struct grc_watch watches[] = {
		{ DORQ_REG_INT_STS_WR, 1, status_cleared },
		{ DORQ_REG_PF_DPM_ENABLE, 1, dpm_enable_written },
		{}
	};

	grc_watch(a, watches);
}

static void doorbell_start(struct adapter *a)
{
	a->doorbells = xzalloc(sizeof(*a->doorbells));
	a->doorbells->a = a;
	bursts_start(a, dispatch);
	work_init(&a->doorbells->overflow_work, announce_overflow);
	grc_set(a, DORQ_REG_PF_OVFL_STICKY, 0);
	grc_set(a, DORQ_REG_INT_STS, 0);
}

static void doorbell_stop(struct adapter *a)
{
	work_cancel(&a->doorbells->overflow_work);
	bursts_stop(a);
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
	reply(req, "sq_doorbells=%llu rq_doorbells=%llu rq_flags_doorbells=%llu cq_doorbells=%llu",
	      a->doorbells->sq, a->doorbells->rq, a->doorbells->rq_flags, a->doorbells->cq);
	reply(req, "dpm_off=%d dpm_demoted=%llu", a->doorbells->dpm_off, a->doorbells->demoted);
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
