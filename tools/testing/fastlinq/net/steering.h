/* SPDX-License-Identifier: GPL-2.0 */
/* Which path of a two-engine adapter gets a frame. */
#ifndef FASTLINQ_STEERING_H
#define FASTLINQ_STEERING_H

#include "core/adapter.h"

struct adapter *steer_frame(struct adapter *a, const struct frame *frame);
/* Whether all frames of the RDMA protocol go to @a's path. */
bool steering_favours(struct adapter *a);

#endif
