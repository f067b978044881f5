// SPDX-License-Identifier: GPL-2.0
#include <rdma/uverbs_ioctl.h>

static_assert(sizeof(&ib_no_udata_io));
