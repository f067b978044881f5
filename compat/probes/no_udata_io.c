// SPDX-License-Identifier: GPL-2.0
#include <rdma/uverbs_ioctl.h>

const void *probe = ib_no_udata_io;
