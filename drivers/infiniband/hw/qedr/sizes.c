// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <kunit/visibility.h>
#include <linux/export.h>
#include <linux/log2.h>
#include <linux/minmax.h>
#include <linux/qed/iwarp_common.h>
#include <linux/qed/qed_rdma_if.h>
#include <linux/sizes.h>

#include "queue.h"

#define QEDR_ELEM_BYTES		sizeof(union qedr_wqe)
#define QEDR_TABLE_MAX_ENTRIES	BIT_ULL(QEDR_PBL_MAX_SHIFT - QEDR_PBL_ENTRY_SHIFT)
#define QEDR_MR_MAX_PAGES	(QEDR_TABLE_MAX_ENTRIES * QEDR_TABLE_MAX_ENTRIES)

/* qed advertises one byte more, which the command's 40 bits would turn to 0. */
#define QEDR_MR_MAX_BYTES	(BIT_ULL(40) - 1)

/* On iWARP, qed supplies the memory for the SQ's page list. */
#define QEDR_IWARP_SQ_BYTES \
	(IWARP_SHARED_QUEUE_PAGE_SQ_PBL_MAX_SIZE / sizeof(__le64) * QEDR_HW_PAGE_SIZE)

void qedr_derive_limits(struct qedr_limits *limits,
			const struct qed_rdma_device *caps, bool iwarp,
			u32 page)
{
	u64 ring_bytes = round_down(QEDR_HW_RING_MAX_PAGES * QEDR_HW_PAGE_SIZE,
				    page);

	limits->mr_bytes = min(caps->max_mr_size, QEDR_MR_MAX_BYTES);
	/* qed advertises every size, but only these are known to have been used. */
	limits->mr_page_sizes = caps->page_size_caps & (page | SZ_2M | SZ_1G);
	/* Nor is a fast registration with two levels known to have worked. */
	limits->fast_reg_pages = QEDR_TABLE_MAX_ENTRIES;

	/* Doorbells and CQEs count in 16 bits, so half of that is in flight. */
	limits->qp_depth = min_t(u32, caps->max_wqe, S16_MAX);
	if (iwarp)
		limits->qp_depth = min_t(u32, limits->qp_depth,
					 round_down(QEDR_IWARP_SQ_BYTES, page) /
					 (QEDR_WQE_MAX_ELEMS * QEDR_ELEM_BYTES));
	limits->srq_depth = caps->max_srq_wr;
	limits->cq_depth = min_t(u64, caps->max_cqe,
				 ring_bytes / sizeof(struct qedr_cqe) - 1);
	limits->inline_bytes = caps->max_inline;
	limits->sge = min_t(u8, caps->max_sge, QEDR_MAX_SGE);
	limits->rd_atomic =
		rounddown_pow_of_two(min(caps->max_qp_req_rd_atomic_resc,
					 caps->max_qp_resp_rd_atomic_resc));
}
EXPORT_SYMBOL_IF_KUNIT(qedr_derive_limits);

/*
 * The core allows a consumer of rdma_rw one request for each transfer, but with
 * four SGEs in a request a transfer can take many, and isert does not count
 * them. Stock leaves room for three times what is asked.
 */
u32 qedr_sq_depth(const struct qedr_limits *limits, u32 asked, bool rdma_rw)
{
	return clamp(rdma_rw ? 3 * asked : asked, 1U, limits->qp_depth);
}
EXPORT_SYMBOL_IF_KUNIT(qedr_sq_depth);

/* The elements in the largest request that these capabilities allow */
u32 qedr_wqe_elems(u32 max_sge, u32 inline_bytes)
{
	u32 data = max_t(u32, max_sge,
			 DIV_ROUND_UP(inline_bytes, QEDR_ELEM_BYTES));

	return max_t(u32, QEDR_WQE_DATA_START + data, QEDR_WQE_ATOMIC_ELEMS);
}
EXPORT_SYMBOL_IF_KUNIT(qedr_wqe_elems);

/*
 * A ring has room for @depth of its largest requests, so counting requests is
 * all that posting has to do.
 */
static u64 qedr_ring_bytes(u64 depth, u64 request_bytes, u32 page)
{
	return round_up(max(depth, 1ULL) * request_bytes, page);
}

u64 qedr_sq_bytes(u32 depth, u32 wqe_elems, u32 page)
{
	return qedr_ring_bytes(depth, wqe_elems * QEDR_ELEM_BYTES, page);
}
EXPORT_SYMBOL_IF_KUNIT(qedr_sq_bytes);

u64 qedr_rq_bytes(u32 depth, u32 max_sge, u32 page)
{
	return qedr_ring_bytes(depth, max(max_sge, 1U) * QEDR_ELEM_BYTES, page);
}
EXPORT_SYMBOL_IF_KUNIT(qedr_rq_bytes);

u64 qedr_srq_bytes(u32 depth, u32 page)
{
	return qedr_ring_bytes(depth, QEDR_SRQ_MAX_ELEMS * QEDR_ELEM_BYTES, page);
}
EXPORT_SYMBOL_IF_KUNIT(qedr_srq_bytes);

/* Firmware leaves one entry unused. */
u64 qedr_cq_bytes(u32 depth, u32 page)
{
	return qedr_ring_bytes(depth + 1ULL, sizeof(struct qedr_cqe), page);
}
EXPORT_SYMBOL_IF_KUNIT(qedr_cq_bytes);

/*
 * Firmware judges overflow by the consumer count that it was last told. A kernel
 * CQ gets a page more than it needs, so that polling may tell it that much later.
 */
u32 qedr_cq_slack(const struct qedr_limits *limits, u32 depth, u32 page)
{
	u32 entries = page / sizeof(struct qedr_cqe);

	return depth + entries <= limits->cq_depth ? entries : 0;
}
EXPORT_SYMBOL_IF_KUNIT(qedr_cq_slack);

bool qedr_user_ring_ok(u64 addr, u64 bytes, u64 least, u64 most, u32 page)
{
	return addr && IS_ALIGNED(addr | bytes, page) &&
	       bytes >= least && bytes <= most && addr + bytes > addr;
}
EXPORT_SYMBOL_IF_KUNIT(qedr_user_ring_ok);

static u8 qedr_table_shift(unsigned int entries_order)
{
	return max_t(unsigned int, entries_order + QEDR_PBL_ENTRY_SHIFT,
		     QEDR_PBL_MIN_SHIFT);
}

/* A ring's list is always one table, however long. */
struct qedr_pbl_shape qedr_ring_pbl_shape(u32 pages)
{
	return (struct qedr_pbl_shape) {
		.table_shift = qedr_table_shift(order_base_2(pages)),
	};
}
EXPORT_SYMBOL_IF_KUNIT(qedr_ring_pbl_shape);

/* One table if that can do, else two levels of the smallest tables that can. */
int qedr_mr_pbl_shape(struct qedr_pbl_shape *shape, u64 pages)
{
	if (!pages || pages > QEDR_MR_MAX_PAGES)
		return -EINVAL;

	if (pages <= QEDR_TABLE_MAX_ENTRIES) {
		*shape = qedr_ring_pbl_shape(pages);
		return 0;
	}

	shape->table_shift = qedr_table_shift((order_base_2(pages) + 1) / 2);
	shape->leaves = DIV_ROUND_UP(pages << QEDR_PBL_ENTRY_SHIFT,
				     BIT(shape->table_shift));
	return 0;
}
EXPORT_SYMBOL_IF_KUNIT(qedr_mr_pbl_shape);
