/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Limits, and the geometry of rings and page lists. Pure. */
#ifndef QEDR_SIZES_H
#define QEDR_SIZES_H

#include "hw.h"

struct qed_rdma_device;

/*
 * Each of these works, and one more is refused. A region of over 256 GiB needs
 * pages larger than 4 KiB, or its list does not fit.
 */
struct qedr_limits {
	u64 mr_bytes;
	u32 mr_page_sizes;
	u32 fast_reg_pages;
	u32 qp_depth;
	u32 srq_depth;
	u32 cq_depth;
	u32 inline_bytes;
	u8 sge;
	u8 rd_atomic;
	bool atomics;
};

/* Without leaves, the root table lists the pages itself. */
struct qedr_pbl_shape {
	u32 leaves;
	u8 table_shift;
};

/* @page is the system's page size, to which every ring is rounded up. */
void qedr_derive_limits(struct qedr_limits *limits,
			const struct qed_rdma_device *caps, bool iwarp,
			u32 page);

u32 qedr_sq_depth(const struct qedr_limits *limits, u32 asked, bool rdma_rw);
u32 qedr_wqe_elems(u32 max_sge, u32 inline_bytes);
u64 qedr_sq_bytes(u32 depth, u32 wqe_elems, u32 page);
u64 qedr_rq_bytes(u32 depth, u32 max_sge, u32 page);
u64 qedr_srq_bytes(u32 depth, u32 page);
u64 qedr_cq_bytes(u32 depth, u32 page);
bool qedr_user_ring_ok(u64 addr, u64 bytes, u64 least, u64 most, u32 page);

struct qedr_pbl_shape qedr_ring_pbl_shape(u32 pages);
int qedr_mr_pbl_shape(struct qedr_pbl_shape *shape, u64 pages);

#endif
