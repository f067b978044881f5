/* SPDX-License-Identifier: GPL-2.0 */
/* The priority that firmware gives RoCE frames once PF_UPDATE has told it of DCBX's result. */
#ifndef FASTLINQ_DCB_H
#define FASTLINQ_DCB_H

#include "core/adapter.h"

/* Returns the frame's new length in @out, of FRAME_MAX bytes, or 0 if it goes as it is. */
size_t dcb_mark(const struct adapter *a, const void *data, size_t len, u8 *out);

#endif
