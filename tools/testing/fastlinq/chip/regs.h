/* SPDX-License-Identifier: GPL-2.0 */
/* BAR0: movable and fixed windows onto the register space. */
#ifndef FASTLINQ_REGS_H
#define FASTLINQ_REGS_H

#include "lib/base.h"

#define REGS_BAR_SIZE (128U << 10)

struct adapter;

/* The access is naturally aligned and within the BAR. */
void regs_read(struct adapter *a, u32 offset, void *data, size_t len);
void regs_write(struct adapter *a, u32 offset, const void *data, size_t len);

void regs_create(struct adapter *a);
void regs_destroy(struct adapter *a);

#endif
