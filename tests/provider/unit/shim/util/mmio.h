/* SPDX-License-Identifier: GPL-2.0 */
/* Takes the place of rdma-core's header, so that the tests see every doorbell. */
#include "../../bus.h"

#define mmio_write32_le(addr, value)	bus_write(addr, le32toh(value), 4)
#define mmio_write64_le(addr, value)	bus_write(addr, le64toh(value), 8)
#define mmio_write64_be(addr, value)	bus_write(addr, le64toh(value), 8)
