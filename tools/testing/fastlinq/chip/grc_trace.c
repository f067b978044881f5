// SPDX-License-Identifier: GPL-2.0
#include "chip/dmae.h"
#include "chip/grc.h"
#include "chip/grc_trace.h"
#include "chip/mcp.h"
#include "core/adapter.h"
#include "core/engine.h"
#include "core/trace.h"

#define ACK_FIELD(value, name) ((u32)HSI_GET(value, IGU_PROD_CONS_UPDATE_##name))

static bool wanted;

static void add_number(u64 value)
{
	trace_add("value=%#llx", value);
}

static void add_address(u64 value)
{
	trace_add("value=" TRACE_ADDRESS, value);
}

static void add_acknowledgment(u64 value)
{
	trace_add("sb_index=%u update=%u enable_int=%u segment=%u timer_mask=%u command_type=%u",
		  ACK_FIELD(value, SB_INDEX), ACK_FIELD(value, UPDATE_FLAG),
		  ACK_FIELD(value, ENABLE_INT), ACK_FIELD(value, SEGMENT_ACCESS),
		  ACK_FIELD(value, TIMER_MASK), ACK_FIELD(value, COMMAND_TYPE));
}

/* @count registers of @width bytes, @stride apart. The first entry that matches names a write. */
static const struct register_array {
	const char *name;
	u32 addr, count, stride, width;
	void (*add_value)(u64 value);
	bool per_function;	/* so its index tells nothing */
} arrays[] = {
	{ "igu_ack", IGU_COMMANDS, MAX_SB_PER_PATH_K2, 8, 4, add_acknowledgment },
	{ "cnq_consumer", CNQ_CONSUMER(0), MAX_NUM_L2_QUEUES_K2, 8, 2, add_number },
	{ "eq_consumer", EQ_CONSUMER(0), MAX_NUM_PFS, 8, 2, add_number, .per_function = true },
	{ "prs_search_roce", PRS_REG_SEARCH_ROCE, 1, 4, 4, add_number },
	{ "prs_search_tcp", PRS_REG_SEARCH_TCP, 1, 4, 4, add_number },
	{ "prs_roce_dest_qp_max", PRS_REG_ROCE_DEST_QP_MAX_PF, 1, 4, 4, add_number },
	{ "prs_light_l2_ethertype", PRS_REG_LIGHT_L2_ETHERTYPE_EN, 1, 4, 4, add_number },
	{ "prs_use_light_l2", PRS_REG_USE_LIGHT_L2, 1, 4, 4, add_number },
	{ "dpm_enable", DORQ_REG_PF_DPM_ENABLE, 1, 4, 4, add_number },
	{ "cau_sb_address", CAU_REG_SB_ADDR_MEMORY, MAX_SB_PER_PATH_K2, 8, 8, add_address },
	{ "cau_sb", CAU_REG_SB_VAR_MEMORY, MAX_SB_PER_PATH_K2, 8, 8, add_number },
	{ "cau_pi", CAU_REG_PI_MEMORY, MAX_SB_PER_PATH_K2 * PIS_PER_SB, 4, 4, add_number },
	{ "ilt", PSWRQ2_REG_ILT_MEMORY, PXP_NUM_ILT_RECORDS_K2, 8, 8, add_address },
};

static const struct register_array *array_at(u32 addr)
{
	for (const struct register_array *array = arrays; array < arrays + ARRAY_SIZE(arrays);
	     array++) {
		u32 offset = addr - array->addr;

		if (offset / array->stride < array->count && !(offset % array->stride))
			return array;
	}
	return NULL;
}

/* These only carry what has a record of its own: a DMAE command's writes, a mailbox command. */
static bool is_vehicle(u32 addr)
{
	return addr - DMAE_REG_CMD_MEM < DMAE_CHANNELS * sizeof(struct dmae_cmd) ||
	       addr - DMAE_REG_GO_C0 < DMAE_CHANNELS * sizeof(u32) ||
	       addr - MCP_FIELD(drv_mb) < MCP_GLOB_FUNC_MAX * sizeof(struct public_drv_mb);
}

void grc_trace_write(struct adapter *a, u32 addr, const u8 *data, size_t len)
{
	if (!wanted || !trace_enabled() || is_vehicle(addr))
		return;

	for (size_t done = 0, part; done < len; done += part) {
		u32 at = addr + done;
		const struct register_array *array = array_at(at);
		u64 value = 0;

		part = min(len - done, array ? array->width : sizeof(u32));
		memcpy(&value, data + done, part);
		if (array) {
			trace_begin(a, "register", array->name);
			if (array->count > 1 && !array->per_function)
				trace_add("index=%u", (at - array->addr) / array->stride);
			array->add_value(value);
		} else {
			trace_begin(a, "register", at < TSTORM_RAM ? "other" : "storm_ram");
			trace_add("offset=%#x", at);
			add_number(value);
		}
		trace_end();
	}
}

static void trace_registers_command(struct request *req)
{
	int on = arg_choice(req, 0, "off|on");

	if (on >= 0)
		wanted = on;
}

static const struct engine grc_trace_engine = {
	.commands = (const struct command[]){
		{ "trace-registers", NULL, false, "on|off", trace_registers_command },
		{}
	},
};

ENGINE(grc_trace_engine);
