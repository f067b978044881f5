/* SPDX-License-Identifier: GPL-2.0 */
/* Status blocks and the interrupt generation unit. */
#ifndef FASTLINQ_IGU_H
#define FASTLINQ_IGU_H

#include "core/shape.h"
#include "lib/loop.h"

/* The most that a path, and an adapter, can have. Each block has an MSI-X vector. */
#define IGU_BLOCKS (1 + 2 * SHAPE_MAX_CNQS)
#define IGU_VECTORS (IGU_BLOCKS * SHAPE_MAX_PATHS)

struct adapter;

/* Whether a ramrod may name this block and index; reports the violation if not. */
bool sb_check(struct adapter *a, unsigned int sb, unsigned int index);
/* Stores a protocol index. The interrupt follows, once for the whole turn. */
void sb_update(struct adapter *a, unsigned int sb, unsigned int index, u16 value);
/* The MSI-X vector of a block that has passed sb_check(). */
unsigned int sb_vector(const struct adapter *a, unsigned int sb);

/* Attention lines, which interrupt through the slow path's block. */
#define ATTENTION_HARDWARE 0x001
#define ATTENTION_MANAGEMENT 0x100

/* False while the driver is busy with the line, or deaf: @retry then runs later. */
bool igu_raise(struct adapter *a, u16 line, struct work *retry);
void igu_lower(struct adapter *a, u16 line);

void igu_create(struct adapter *a);
void igu_destroy(struct adapter *a);

#endif
