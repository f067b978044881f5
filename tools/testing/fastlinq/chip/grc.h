/* SPDX-License-Identifier: GPL-2.0 */
/* The chip's register space, GRC, which includes the storm processors' RAM. */
#ifndef FASTLINQ_GRC_H
#define FASTLINQ_GRC_H

#include "lib/loop.h"

#define GRC_SIZE (32U << 20)
#define IGU_COMMANDS 0x1c02000

/* Where each storm's RAM lies. The offsets within come from qed's IRO table. */
#define TSTORM_RAM 0x1c80000
#define MSTORM_RAM 0x1d00000
#define USTORM_RAM 0x1d80000
#define XSTORM_RAM 0x1e00000
#define YSTORM_RAM 0x1e80000
#define PSTORM_RAM 0x1f00000

/* USTORM_EQE_CONS and USTORM_COMMON_QUEUE_CONS. */
#define EQ_CONSUMER(function) (USTORM_RAM + 8 * (function))
#define QUEUE_ZONE(zone) (USTORM_RAM + 0x80 + 8 * (zone))
#define CNQ_CONSUMER(zone) (QUEUE_ZONE(zone) + 4)

struct adapter;

/* Plain storage, without side effects. The range must lie within GRC_SIZE. */
void *grc_at(const struct adapter *a, u32 addr);
u16 grc_get16(const struct adapter *a, u32 addr);
u32 grc_get(const struct adapter *a, u32 addr);
u64 grc_get64(const struct adapter *a, u32 addr);
void grc_set(struct adapter *a, u32 addr, u32 value);
/* Adds to one of the 64-bit statistics that drivers read from storm RAM. */
void grc_count(struct adapter *a, u32 addr, u64 amount);

/* Schedules @work at the driver's next write to storm RAM, where it keeps ring indices. */
void grc_wait(struct adapter *a, struct work *work);

/* Registers with a side effect. @index counts dwords from @addr. */
struct grc_watch {
	u32 addr;
	u32 dwords;
	void (*written)(struct adapter *a, u32 index, u32 value);
};

/* @table ends with an empty entry, and is watched until power-off. */
void grc_watch(struct adapter *a, const struct grc_watch *table);
/* A write by the driver, with side effects. A bad range is a violation for both. */
void grc_write(struct adapter *a, u64 addr, const void *data, size_t len);
bool grc_check(struct adapter *a, u64 addr, size_t len);

void grc_clear_storms(struct adapter *a);
void grc_create(struct adapter *a);
void grc_destroy(struct adapter *a);

#endif
