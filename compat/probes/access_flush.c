// SPDX-License-Identifier: GPL-2.0
#include <rdma/ib_verbs.h>

static_assert(IB_ACCESS_FLUSH_GLOBAL);
