/* SPDX-License-Identifier: GPL-2.0 */
/* Found only where the kernel has no such header: its iterators are then here. */
#include <rdma/ib_umem.h>
