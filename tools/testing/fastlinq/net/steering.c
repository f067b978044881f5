// SPDX-License-Identifier: GPL-2.0
#include "chip/grc.h"
#include "net/steering.h"

/* Sourced: two bits for RoCE and two for the rest, each a path's number or 2 for both. */
static unsigned int chosen_path(struct adapter *a, bool roce)
{
	return grc_get(adapter_path(a, 0), NIG_REG_PPF_TO_ENGINE_SEL) >> (roce ? 0 : 2) & 3;
}

struct adapter *steer_frame(struct adapter *a, const struct frame *frame)
{
	unsigned int path;

	if (!a->twin)
		return a;
	path = chosen_path(a, frame_is_roce(frame));
	/* Assumed: what may go to both is spread by its ports. */
	if (path >= SHAPE_MAX_PATHS)
		path = frame->protocol &&
		       (frame->data[frame->l4 + 1] ^ frame->data[frame->l4 + 3]) & 1;
	return adapter_path(a, path);
}

bool steering_favours(struct adapter *a)
{
	return !a->twin || chosen_path(a, a->protocol == PROTOCOLID_ROCE) == a->path;
}
