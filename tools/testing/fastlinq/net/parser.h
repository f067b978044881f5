/* SPDX-License-Identifier: GPL-2.0 */
/* What the chip's parser tells the driver about a received frame. */
#ifndef FASTLINQ_PARSER_H
#define FASTLINQ_PARSER_H

#include "core/hsi.h"
#include "lib/frame.h"

struct parsing_and_err_flags parser_flags(const struct frame *frame);

struct adapter;

/* Whether arriving frames are matched against the adapter's QPs or TCP connections. */
bool parser_searches(const struct adapter *a);

#endif
