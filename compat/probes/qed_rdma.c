// SPDX-License-Identifier: GPL-2.0
#include <linux/build_bug.h>

static_assert(IS_ENABLED(CONFIG_QED_RDMA));
