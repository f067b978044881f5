// SPDX-License-Identifier: GPL-2.0
#include "chip/doorbell.h"
#include "chip/eq.h"
#include "chip/grc.h"
#include "chip/regs.h"
#include "core/adapter.h"
#include "core/share.h"

#define WINDOW_SIZE 0x1000
#define FIRST_GLOBAL_WINDOW (1 + PXP_NUM_PF_WINDOWS)
#define FINAL_CLEANUP_ACK(function) (USTORM_RAM + 0xa80 + 8 * (function))
#define BAR_SIZE_CODE(size) (__builtin_ctz(size) - 15)
#define CHIP_REV_B0 1
#define ILT_VALID_HIGH BIT(20)

/* BAR0's first page, which positions the windows. */
struct regs {
	u32 admin[WINDOW_SIZE / sizeof(u32)];
};

struct preset {
	u32 addr;
	u32 value;
};

static const u32 global_windows[] = {
	0, 0, IGU_COMMANDS, TSTORM_RAM,
	MSTORM_RAM, MSTORM_RAM + 0x1000, MSTORM_RAM + 0x2000,
	USTORM_RAM, USTORM_RAM + 0x1000, USTORM_RAM + 0x2000,
	XSTORM_RAM, XSTORM_RAM + 0x1000, YSTORM_RAM, PSTORM_RAM, 0x1c08000,
};

/* Sourced: the status values that the firmware file's init script waits for. */
static const struct preset statuses[] = {
	{ 0x1f0008, 1 }, { 0x29d004, 1 }, { 0x2a0004, 1 }, { 0x2c0010, 1 }, { 0x2d0004, 1 },
	{ 0x2d0008, 1 }, { 0x2d000c, 1 }, { 0x2d0010, 1 }, { 0x2e0004, 1 }, { 0x2e0008, 1 },
	{ 0x2e000c, 1 }, { 0x2e0010, 1 }, { 0x2f5d80, 1 }, { 0x560004, 1 }, { 0x560084, 1 },
	{ 0x1000008, 1 }, { 0x1000ac0, 1 }, { 0x1080ab8, 1 }, { 0x1100ab0, 1 }, { 0x1180ab8, 1 },
	{ 0x1200abc, 1 }, { 0x1280acc, 1 },
	{ 0x340008, 3 }, { 0xdb0008, 3 }, { 0x2a8004, 3 }, { 0x2a8014, 3 },
	{ 0x164a03c, 7 }, { 0x174a03c, 7 },
	{ 0x180000, 0 }, { 0x1c0410, 0 }, { 0x238804, 0 }, { 0x144065c, 0 }, { 0x154065c, 0 },
	{ 0x164065c, 0 }, { 0x174065c, 0 }, { 0x184065c, 0 }, { 0x194065c, 0 },
};

static u64 resolve(const struct regs *regs, u32 offset)
{
	u32 window = offset / WINDOW_SIZE;
	u64 base;

	if (window < FIRST_GLOBAL_WINDOW)
		base = 4 * (u64)HSI_GET(regs->admin[2 * (window - 1)], PXP_PTT_ENTRY_OFFSET);
	else
		base = (u64)WINDOW_SIZE * regs->admin[PXP_PF_WINDOW_ADMIN_GLOBAL_START / 4 +
						      window - FIRST_GLOBAL_WINDOW];
	return base + offset % WINDOW_SIZE;
}

void regs_read(struct adapter *a, u32 offset, void *data, size_t len)
{
	u64 addr;

	if (offset < WINDOW_SIZE) {
		memcpy(data, (u8 *)a->regs->admin + offset, len);
		return;
	}

	addr = resolve(a->regs, offset);
	if (!grc_check(a, addr, len)) {
		memset(data, 0xff, len);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(statuses); i++)
		if (statuses[i].addr == addr)
			grc_set(a, addr, statuses[i].value);
	memcpy(data, grc_at(a, addr), len);
}

void regs_write(struct adapter *a, u32 offset, const void *data, size_t len)
{
	if (offset < WINDOW_SIZE)
		memcpy((u8 *)a->regs->admin + offset, data, len);
	else
		grc_write(a, resolve(a->regs, offset), data, len);
}

static void final_cleanup(struct adapter *a, u32 index, u32 value)
{
	grc_set(a, FINAL_CLEANUP_ACK(a->shape.function), 1);
}

/* Sourced: this ends every unload and starts every recovery. No DMA follows it. */
static void master_enable_written(struct adapter *a, u32 index, u32 value)
{
	if (!value)
		adapter_reset_function(a);
}

static void ilt_written(struct adapter *a, u32 index, u32 value)
{
	if (index % 2 && value & ILT_VALID_HIGH)
		share_check(a, SHARE_ILT_LINES, index / 2);
}

/* Before PF_START, an engine load fills all of this RAM. */
static void zone_written(struct adapter *a, u32 index, u32 value)
{
	if (eq_running(a))
		share_check(a, SHARE_QUEUE_ZONES, index / 2);
}

static const struct grc_watch watches[] = {
	{ PSWRQ2_REG_ILT_MEMORY, 2 * PXP_NUM_ILT_RECORDS_K2, ilt_written },
	{ QUEUE_ZONE(0), 2 * MAX_NUM_L2_QUEUES_K2, zone_written },
	{ XSDM_REG_OPERATION_GEN, 1, final_cleanup },
	{ PGLUE_B_REG_INTERNAL_PFID_ENABLE_MASTER, 1, master_enable_written },
	{}
};

/* What management firmware and an earlier engine load leave behind. */
static void apply_presets(struct adapter *a)
{
	const struct shape *shape = &a->shape;
	const struct preset presets[] = {
		/* Bit 0 makes the others valid, each of which hides a function. */
		{ MISCS_REG_FUNCTION_HIDE, (u16)(0xffff << shape_functions(shape)) | 1 },
		{ MISC_REG_PORT_MODE, shape_ports(shape) - 1 },
		{ MISCS_REG_CMT_ENABLED_FOR_PAIR, shape->two_paths },
		{ MISCS_REG_CHIP_REV, shape->two_paths ? CHIP_REV_B0 : 0 },
		{ PGLUE_B_REG_PF_BAR0_SIZE, BAR_SIZE_CODE(REGS_BAR_SIZE * shape_paths(shape)) },
		{ PGLUE_B_REG_PF_BAR1_SIZE, BAR_SIZE_CODE(DOORBELL_BAR_SIZE * shape_paths(shape)) },
		/* 51 contexts of 1280 bytes to an ILT line. */
		{ CDU_REG_CID_ADDR_PARAMS, 0x33100500 },
		/* The queue manager stops and starts its queues at once. */
		{ QM_REG_SDMCMDREADY, 1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(presets); i++)
		grc_set(a, presets[i].addr, presets[i].value);
}

void regs_create(struct adapter *a)
{
	struct regs *regs = xzalloc(sizeof(*regs));
	u32 *global = &regs->admin[PXP_PF_WINDOW_ADMIN_GLOBAL_START / 4];

	a->regs = regs;
	for (size_t i = 0; i < ARRAY_SIZE(global_windows); i++)
		global[i] = global_windows[i] / WINDOW_SIZE;
	regs->admin[PXP_PF_ME_OPAQUE_ADDR / 4] = share_fid(a);
	/* Sourced: the upper half numbers the functions of both paths in turn. */
	regs->admin[PXP_PF_ME_CONCRETE_ADDR / 4] = (a->shape.function + a->path) << 16 |
						   share_fid(a);
	apply_presets(a);
	grc_watch(a, watches);
}

void regs_destroy(struct adapter *a)
{
	free(a->regs);
}
