// SPDX-License-Identifier: GPL-2.0
#include <linux/qed/common_hsi.h>
#include <rdma/ib_verbs.h>

/* The oldest RDMA core that the rest of compat/ can make up for, and firmware's layouts. */
static_assert(sizeof_field(struct ib_device_attr, kernel_cap_flags));
static_assert(FW_MAJOR_VERSION > 8 || FW_MINOR_VERSION >= 59);
