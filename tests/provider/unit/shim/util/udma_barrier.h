/* SPDX-License-Identifier: GPL-2.0 */
/* Takes the place of rdma-core's header, so that the tests see every fence. */
#include <stdatomic.h>

#include "../../bus.h"

#define mmio_wc_start()			bus_fence()
#define mmio_flush_writes()		bus_fence()
#define udma_to_device_barrier()	atomic_signal_fence(memory_order_seq_cst)
#define udma_from_device_barrier()	atomic_signal_fence(memory_order_seq_cst)
