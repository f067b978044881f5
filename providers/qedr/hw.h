/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Formats that firmware reads and writes in host memory, and doorbell values. */
#ifndef QEDR_HW_H
#define QEDR_HW_H

#include <assert.h>
#include <linux/types.h>

#define QEDR_MAX_SGE		4
#define QEDR_MAX_MESSAGE	0x80000000U
#define QEDR_ROCE_MAX_INLINE	256
#define QEDR_IWARP_MAX_INLINE	128

/* Every work queue is a ring of elements of this size. */
#define QEDR_ELEM_BYTES		16

/* Send queue: a request is a head and up to 17 more elements. */

#define QEDR_WQE_MAX_ELEMS	18
#define QEDR_WQE_DATA_START	2
#define QEDR_WQE_PLAIN_ELEMS	3	/* with one SGE */
#define QEDR_WQE_ATOMIC_ELEMS	4
#define QEDR_WQE_BIND_ELEMS	3	/* the last is for DIF, and firmware may not want it */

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
	QEDR_WQE_BIND = 10,
};

/* qedr_wqe_head.ctrl; sizes count elements */
#define QEDR_WQE_TYPE		0x00ff
#define QEDR_WQE_LOCAL		0x0008	/* in each type that puts nothing on the wire */
#define QEDR_WQE_SIGNAL		0x0100
#define QEDR_WQE_READ_FENCE	0x0200
#define QEDR_WQE_SOLICITED	0x0800
#define QEDR_WQE_INLINE		0x1000
#define QEDR_WQE_SIZE_SHIFT	16
#define QEDR_WQE_PREV_SHIFT	24

struct qedr_wqe_head {
	__le32 imm_or_key;
	__le32 length;
	__le32 xrc_srq;
	__le32 ctrl;
};

/* The head of a bind, and without an address that of a local invalidation */
struct qedr_wqe_local {
	__le64 addr;
	__le32 key;		/* assumed to be a bind's new one */
	__le32 ctrl;
};

/* qedr_wqe_window.ctrl */
#define QEDR_BIND_ZERO_BASED	0x0001
#define QEDR_BIND_REMOTE_READ	0x0100
#define QEDR_BIND_REMOTE_WRITE	0x0200
#define QEDR_BIND_ATOMIC	0x0400
#define QEDR_BIND_LENGTH_SHIFT	24	/* bits 32 to 39 of the length */

#define QEDR_BIND_MAX_LENGTH	((1ULL << 40) - 1)

/* The bits of a key that a bind may change */
#define QEDR_KEY_TAG		0xffU

struct qedr_wqe_window {
	__le32 ctrl;
	__le32 length;
	__le32 parent_key;
	__le32 reserved;
};

struct qedr_wqe_remote {
	__le64 addr;
	__le64 key;		/* low half only */
};

struct qedr_wqe_operands {
	__le64 compare;
	__le64 swap_or_add;
};

struct qedr_wqe_sge {
	__le32 length;
	__le64 addr;
	__le32 key;
} __attribute__((packed, aligned(4)));

union qedr_wqe {
	struct qedr_wqe_head head;
	struct qedr_wqe_local local;
	struct qedr_wqe_window window;
	struct qedr_wqe_remote remote;
	struct qedr_wqe_operands operands;
	struct qedr_wqe_sge sge;
	__le64 words[2];	/* inline data has its first byte at the top */
};

static_assert(sizeof(union qedr_wqe) == QEDR_ELEM_BYTES, "SQ element");

/* Receive queue: an element per SGE, and at least one. */

/* qedr_recv_sge.key in an RQ; an SRQ has the plain key */
#define QEDR_RQE_KEY		0x03ffffff
#define QEDR_RQE_COUNT_SHIFT	26	/* first element only */

struct qedr_recv_sge {
	__le64 addr;
	__le32 length;
	__le32 key;
};

static_assert(sizeof(struct qedr_recv_sge) == QEDR_ELEM_BYTES, "RQ element");

/* Shared receive queue: a head and its SGEs. There is no doorbell. */

#define QEDR_SRQ_MAX_ELEMS	(1 + QEDR_MAX_SGE)

union qedr_srq_elem {
	struct {
		__le64 tag;		/* comes back in the CQE */
		__le64 sge_count;	/* low byte only */
	} head;
	struct qedr_recv_sge sge;
};

/* An SRQ's producers are one word: requests above elements. */
#define QEDR_SRQ_REQUESTS_SHIFT	32

/* Completion queue */

/* qedr_cqe.info */
#define QEDR_CQE_PHASE		0x0001	/* 1 on the first lap, then alternates */
#define QEDR_CQE_TYPE		0x0006
#define QEDR_CQE_SQ		0x0000
#define QEDR_CQE_RQ		0x0002
#define QEDR_CQE_SRQ		0x0004
#define QEDR_CQE_XRC_SRQ	0x0006
#define QEDR_CQE_INVALIDATED	0x0008
#define QEDR_CQE_IMMEDIATE	0x0010
#define QEDR_CQE_RDMA_WRITE	0x0020
#define QEDR_CQE_STATUS		0xff00
#define QEDR_CQE_STATUS_SHIFT	8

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
	__le16 info;
};

static_assert(sizeof(struct qedr_cqe) == 32, "CQ entry");

/* Doorbells. Each has its queue's id in the low 16 bits. */

#define QEDR_DB_POSTED_SHIFT	16	/* requests, not elements */
#define QEDR_DB_IWARP_RQ_POSTED	0x00020000

#define QEDR_DB_CQ_ARM_SOLICITED 0x00080000
#define QEDR_DB_CQ_ARM_ANY	0x00100000
#define QEDR_DB_CQ_KEEP_HIGHEST	0x03000000
#define QEDR_DB_CQ_CONSUMED_SHIFT 32

/* A DPM burst starts with an SQ doorbell, and these parameters above it. */

#define QEDR_DPM_SLOT_BYTES	1024
#define QEDR_DPM_FENCE_BYTES	64

#define QEDR_DPM_PARAMS_SHIFT	32	/* the lowest six bits count its words */
#define QEDR_DPM_ROCE		0x00000040
#define QEDR_DPM_OPCODE_SHIFT	8
#define QEDR_DPM_BYTES_SHIFT	16
#define QEDR_DPM_ACK_REQUEST	0x10000000
#define QEDR_DPM_SOLICITED	0x20000000
#define QEDR_DPM_SIGNAL		0x40000000

#endif
