/* SPDX-License-Identifier: GPL-2.0 */
/* The driver's register writes as trace records, after "trace-registers on". */
#ifndef FASTLINQ_GRC_TRACE_H
#define FASTLINQ_GRC_TRACE_H

#include "lib/base.h"

struct adapter;

void grc_trace_write(struct adapter *a, u32 addr, const u8 *data, size_t len);

#endif
