// SPDX-License-Identifier: GPL-2.0
#include <rdma/ib_umem.h>

const void *probe = ib_umem_get_va;
