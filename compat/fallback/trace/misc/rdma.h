/* SPDX-License-Identifier: GPL-2.0 */
/* Found only where the kernel has this header under its older name. */
#include <trace/events/rdma.h>
