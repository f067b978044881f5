// SPDX-License-Identifier: GPL-2.0
#include <rdma/ib_umem.h>

static_assert(sizeof(&ib_umem_start_dma_addr));
