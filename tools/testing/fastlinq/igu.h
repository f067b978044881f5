/* SPDX-License-Identifier: GPL-2.0 */
/* Status blocks and the interrupt generation unit. */
#ifndef FASTLINQ_IGU_H
#define FASTLINQ_IGU_H

#include "base.h"

/* The slow path's, then as many for Ethernet as for CNQs. One MSI-X vector each. */
#define IGU_BLOCKS 9

struct adapter;

/* Whether a ramrod may name this block and index; reports the violation if not. */
bool sb_check(struct adapter *a, unsigned int sb, unsigned int index);
/* Stores a protocol index. The interrupt follows, once for the whole turn. */
void sb_update(struct adapter *a, unsigned int sb, unsigned int index, u16 value);

/* Raises the management firmware's attention line. */
void igu_attention(struct adapter *a);

#endif
