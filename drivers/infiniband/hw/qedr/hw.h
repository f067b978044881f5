/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Formats that firmware reads and writes in host memory, and doorbell values.
 * rdma-core's provider uses the same rings, so none of this can change.
 */
#ifndef QEDR_HW_H
#define QEDR_HW_H

#include <linux/bits.h>
#include <linux/build_bug.h>
#include <linux/types.h>

/* Firmware sees every ring as a list of 4 KiB pages, counted in 16 bits. */
#define QEDR_HW_PAGE_SHIFT	12
#define QEDR_HW_PAGE_SIZE	BIT(QEDR_HW_PAGE_SHIFT)
#define QEDR_HW_RING_MAX_PAGES	0xffff

/* A memory region's page list is made of tables of 4 to 64 KiB. */
#define QEDR_PBL_MIN_SHIFT	12
#define QEDR_PBL_MAX_SHIFT	16
#define QEDR_PBL_ENTRY_SHIFT	3

/* A memory key is the region's id above a tag that the consumer may change. */
#define QEDR_KEY_ID_SHIFT	8

#define QEDR_MAX_SGE		4
#define QEDR_MAX_MESSAGE	BIT_ULL(31)

/* Send queue: a request is a head and up to 17 more elements. */

#define QEDR_WQE_MAX_ELEMS	18
#define QEDR_WQE_DATA_START	2
#define QEDR_WQE_ATOMIC_ELEMS	4

enum qedr_wqe_type {
	QEDR_WQE_SEND,
	QEDR_WQE_SEND_IMM,
	QEDR_WQE_SEND_INV,
	QEDR_WQE_WRITE,
	QEDR_WQE_WRITE_IMM,
	QEDR_WQE_READ,
	QEDR_WQE_CMP_SWAP,
	QEDR_WQE_FETCH_ADD,
	QEDR_WQE_LOCAL_INV,
	QEDR_WQE_REG_MR,
};

/* qedr_wqe_head.ctrl; sizes count elements */
#define QEDR_WQE_TYPE		GENMASK(7, 0)
#define QEDR_WQE_SIGNAL		BIT(8)
#define QEDR_WQE_READ_FENCE	BIT(9)
#define QEDR_WQE_SOLICITED	BIT(11)
#define QEDR_WQE_INLINE		BIT(12)
#define QEDR_WQE_READ_INV	BIT(14)
#define QEDR_WQE_SIZE		GENMASK(23, 16)
#define QEDR_WQE_PREV_SIZE	GENMASK(31, 24)

struct qedr_wqe_head {
	union {
		struct {
			__le32 imm_or_key;
			__le32 length;
		};
		__le64 iova;		/* fast registration */
	};
	union {
		__le32 xrc_srq;
		__le32 key;		/* fast registration, invalidation */
	};
	__le32 ctrl;
};

struct qedr_wqe_remote {
	__le64 addr;
	__le32 key;
	__le32 reserved;
};

struct qedr_wqe_operands {
	__le64 compare;
	__le64 swap_or_add;
};

/* qedr_wqe_region.ctrl */
#define QEDR_REG_PAGE_ORDER	GENMASK(4, 0)	/* 0 is 4 KiB */
#define QEDR_REG_REMOTE_READ	BIT(8)
#define QEDR_REG_REMOTE_WRITE	BIT(9)
#define QEDR_REG_REMOTE_ATOMIC	BIT(10)
#define QEDR_REG_LOCAL_READ	BIT(11)
#define QEDR_REG_LOCAL_WRITE	BIT(12)
#define QEDR_REG_LENGTH_HIGH	GENMASK(31, 24)
#define QEDR_REG_LENGTH_BITS	40

struct qedr_wqe_region {
	__le32 ctrl;
	__le32 length_low;
	__le64 pbl;
};

struct qedr_wqe_sge {
	__le32 length;
	__le64 addr;
	__le32 key;
} __packed __aligned(4);

union qedr_wqe {
	struct qedr_wqe_head head;
	struct qedr_wqe_remote remote;
	struct qedr_wqe_operands operands;
	struct qedr_wqe_region region;
	struct qedr_wqe_sge sge;
	u64 inline_data[2];	/* each word with its bytes reversed */
};

static_assert(sizeof(union qedr_wqe) == 16);

/* Receive queue: an element per SGE, and at least one. */

/* qedr_recv_sge.key in an RQ; an SRQ has the plain key */
#define QEDR_RQE_KEY		GENMASK(25, 0)
#define QEDR_RQE_SGE_COUNT	GENMASK(28, 26)	/* first element only */

struct qedr_recv_sge {
	__le64 addr;
	__le32 length;
	__le32 key;
};

static_assert(sizeof(struct qedr_recv_sge) == 16);

/* Shared receive queue: a head and its SGEs. There is no doorbell. */

#define QEDR_SRQ_MAX_ELEMS	(1 + QEDR_MAX_SGE)

struct qedr_srq_head {
	__le64 tag;		/* comes back in the CQE */
	__le64 sge_count;	/* low byte only */
};

static_assert(sizeof(struct qedr_srq_head) == 16);

/* An SRQ's producers: one __le64 in host memory, in place of a doorbell */
#define QEDR_SRQ_ELEMENTS	GENMASK_ULL(31, 0)
#define QEDR_SRQ_REQUESTS	GENMASK_ULL(63, 32)

/* Completion queue */

enum qedr_cqe_type {
	QEDR_CQE_SQ,
	QEDR_CQE_RQ,
	QEDR_CQE_SRQ,
	QEDR_CQE_XRC_SRQ,
};

/* qedr_cqe.flags */
#define QEDR_CQE_PHASE		BIT(0)	/* 1 on the first lap, then alternates */
#define QEDR_CQE_TYPE		GENMASK(2, 1)
#define QEDR_CQE_INVALIDATED	BIT(3)
#define QEDR_CQE_IMMEDIATE	BIT(4)
#define QEDR_CQE_RDMA_WRITE	BIT(5)

enum qedr_send_status {
	QEDR_SEND_OK,
	QEDR_SEND_BAD_RESPONSE,
	QEDR_SEND_LOCAL_LENGTH,
	QEDR_SEND_LOCAL_OPERATION,
	QEDR_SEND_LOCAL_PROTECTION,
	QEDR_SEND_MEMORY_OPERATION,
	QEDR_SEND_REMOTE_INVALID,
	QEDR_SEND_REMOTE_ACCESS,
	QEDR_SEND_REMOTE_OPERATION,
	QEDR_SEND_RNR_EXCEEDED,
	QEDR_SEND_RETRY_EXCEEDED,
	QEDR_SEND_FLUSHED,
	QEDR_SEND_XRC_VIOLATION,
};

enum qedr_recv_status {
	QEDR_RECV_OK,
	QEDR_RECV_LOCAL_ACCESS,
	QEDR_RECV_LOCAL_LENGTH,
	QEDR_RECV_LOCAL_OPERATION,
	QEDR_RECV_LOCAL_PROTECTION,
	QEDR_RECV_MEMORY_OPERATION,
	QEDR_RECV_REMOTE_INVALID,
	QEDR_RECV_FLUSHED,
};

struct qedr_cqe {
	union {
		__le16 sq_done;	/* requests finished so far, signalled or not */
		__le64 srq_tag;
	};
	__le64 handle;
	__le32 imm_or_key;
	__le32 length;
	__le32 reserved;
	union {
		__le16 rq_done;	/* known to be valid only in a flush */
		__le16 xrc_srq;
	};
	u8 flags;
	u8 status;
};

static_assert(sizeof(struct qedr_cqe) == 32);

/* Notification queue: each entry is the handle of an armed CQ that fired. */
#define QEDR_CNQ_ENTRIES	0x4000

/* Doorbells: offsets in a DPI, and the values written there */

#define QEDR_DB_SQ		0x210
#define QEDR_DB_CQ		0x260
#define QEDR_DB_ROCE_RQ		0x2c8
#define QEDR_DB_IWARP_RQ	0x2d8
#define QEDR_DB_IWARP_FLAGS	0x358

#define QEDR_DB_ID		GENMASK(15, 0)
#define QEDR_DB_POSTED		GENMASK(31, 16)	/* requests, not elements */

#define QEDR_DB_IWARP_RQ_POSTED	BIT(17)

#define QEDR_DB_CQ_ARM_SOLICITED BIT(19)
#define QEDR_DB_CQ_ARM_ANY	BIT(20)
#define QEDR_DB_CQ_ARM		(QEDR_DB_CQ_ARM_SOLICITED | QEDR_DB_CQ_ARM_ANY)
#define QEDR_DB_CQ_KEEP_HIGHEST	GENMASK(25, 24)
#define QEDR_DB_CQ_CONSUMED	GENMASK_ULL(63, 32)

#endif
