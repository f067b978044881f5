/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Included ahead of every file of an out-of-tree build, to make an older kernel
 * look like the one the driver is written for. On that one it declares nothing.
 */
#ifndef QEDR_COMPAT_H
#define QEDR_COMPAT_H

#include <qedr-features.h>

#include "guard.h"
#include "library.h"

#ifndef HAVE_ALLOC_OBJ
#include "alloc.h"
#endif

#ifndef HAVE_DISABLE_WORK
#include "work.h"
#endif

#ifndef HAVE_ACCESS_FLUSH
#define IB_ACCESS_FLUSH_GLOBAL		0x100
#define IB_ACCESS_FLUSH_PERSISTENT	0x200
#endif

#ifndef HAVE_UMEM_GET_VA
#include <rdma/ib_umem.h>

#define ib_umem_get_va ib_umem_get
#endif

#ifndef HAVE_UMEM_START_DMA_ADDR
#include <rdma/ib_umem.h>

static inline dma_addr_t ib_umem_start_dma_addr(struct ib_umem *umem)
{
	struct scatterlist *first = umem->sgt_append.sgt.sgl;

	return ib_umem_offset(umem) + sg_dma_address(first);
}
#endif

#ifndef HAVE_NO_UDATA_IO
#include "udata.h"
#endif

#ifndef HAVE_REPORT_PORT_EVENT
#include "port_events.h"
#endif

#if !defined(HAVE_CREATE_USER_CQ) || !defined(HAVE_REG_MR_DMAH) || \
	!defined(HAVE_PRE_DESTROY_CQ) || !defined(HAVE_ROBUST_UDATA) || \
	!defined(HAVE_FILL_RES_SRQ) || !defined(HAVE_RESIZE_USER_CQ)
#include "ops.h"
#endif

#endif
