/* SPDX-License-Identifier: GPL-2.0 */
/* The chip's register space, GRC, which includes the storm processors' RAM. */
#ifndef FASTLINQ_GRC_H
#define FASTLINQ_GRC_H

#include "loop.h"

#define GRC_SIZE (32U << 20)

/* Where each storm's RAM lies. The offsets within come from qed's IRO table. */
#define TSTORM_RAM 0x1c80000
#define MSTORM_RAM 0x1d00000
#define USTORM_RAM 0x1d80000
#define XSTORM_RAM 0x1e00000
#define YSTORM_RAM 0x1e80000
#define PSTORM_RAM 0x1f00000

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

void grc_wake(struct adapter *a);
void grc_create(struct adapter *a);
void grc_destroy(struct adapter *a);

#endif
