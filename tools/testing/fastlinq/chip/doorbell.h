/* SPDX-License-Identifier: GPL-2.0 */
/* BAR2: a doorbell for each CID, and above those the DPIs, which user space maps. */
#ifndef FASTLINQ_DOORBELL_H
#define FASTLINQ_DOORBELL_H

#include "lib/base.h"

#define DOORBELL_BAR_SIZE (8U << 20)

struct adapter;

/* The access is naturally aligned and within the BAR. */
void doorbell_write(struct adapter *a, u32 offset, const void *data, size_t len);
/* From a function reset until this call, doorbells are dropped. */
void doorbell_enable(struct adapter *a);

/* After an overflow qed rings again, unlocked, and may be overtaken by a newer producer. */
bool doorbell_is_stale(const struct adapter *a, u16 rung, u16 current);

/* Sets up the overflow registers, at power-on. */
void doorbell_init(struct adapter *a);

#endif
