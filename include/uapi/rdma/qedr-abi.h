/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB) */
/*
 * What the qedr driver and rdma-core's qedr provider say to each other.
 * The provider insists on this exact version, so names and layout are frozen.
 */
#ifndef __QEDR_USER_H__
#define __QEDR_USER_H__

#include <linux/types.h>

#define QEDR_ABI_VERSION 8

/*
 * Contexts. "DPM" is direct packet mode, in which a work request is written
 * through the doorbell window as well as into the ring.
 */

#define QEDR_EDPM_TRANS_SIZE 64
#define QEDR_EDPM_MAX_SIZE 256
#define QEDR_LDPM_MAX_SIZE 8192

/* What the provider understands: qedr_alloc_ucontext_req.context_flags */
enum qedr_alloc_ucontext_flags {
	QEDR_ALLOC_UCTX_EDPM_MODE = 0x1,
	QEDR_ALLOC_UCTX_DB_REC = 0x2,
	QEDR_SUPPORT_DPM_SIZES = 0x4,
};

/* What the adapter offers: qedr_alloc_ucontext_resp.dpm_flags */
enum qedr_rdma_dpm_type {
	QEDR_DPM_TYPE_NONE = 0x00,
	QEDR_DPM_TYPE_ROCE_ENHANCED = 0x01,
	QEDR_DPM_TYPE_ROCE_LEGACY = 0x02,
	QEDR_DPM_TYPE_IWARP_LEGACY = 0x04,
	QEDR_DPM_TYPE_ROCE_EDPM_MODE = 0x08,
	QEDR_DPM_SIZES_SET = 0x10,
};

/* Optional: the first providers send no request. */
struct qedr_alloc_ucontext_req {
	__u32 context_flags;
	__u32 reserved;
};

struct qedr_alloc_ucontext_resp {
	__aligned_u64 db_pa;	/* mmap offset of the doorbell window */
	__u32 db_size;
	__u32 max_send_wr;
	__u32 max_recv_wr;
	__u32 max_srq_wr;
	__u32 sges_per_send_wr;	/* ring elements in the largest request */
	__u32 sges_per_recv_wr;
	__u32 sges_per_srq_wr;
	__u32 max_cqes;
	__u8 dpm_flags;
	__u8 wids_enabled;
	__u16 wid_count;
	__u16 ldpm_limit_size;	/* the three sizes need QEDR_DPM_SIZES_SET */
	__u8 edpm_trans_size;
	__u8 reserved;
	__u16 edpm_limit_size;
	__u8 padding[6];
};

/* Protection domains. The request is optional and its content ignored. */

struct qedr_alloc_pd_ureq {
	__aligned_u64 rsvd1;
};

struct qedr_alloc_pd_uresp {
	__u32 pd_id;
	__u32 reserved;
};

/*
 * Queues. A ring is whole pages of the caller's memory. Doorbell offsets count
 * from the start of the context's window, and an "icid" is the id to write
 * with a doorbell.
 *
 * Each *db_rec_addr is the mmap offset of a page that begins with a
 * struct qedr_user_db_rec, or 0 without QEDR_ALLOC_UCTX_DB_REC.
 */

/* The last value rung, to be rung again if the adapter drops doorbells. */
struct qedr_user_db_rec {
	__aligned_u64 db_data;
};

struct qedr_create_cq_ureq {
	__aligned_u64 addr;
	__aligned_u64 len;
};

struct qedr_create_cq_uresp {
	__u32 db_offset;
	__u16 icid;
	__u16 reserved;
	__aligned_u64 db_rec_addr;
};

struct qedr_create_srq_ureq {
	__aligned_u64 prod_pair_addr;	/* two __le32: elements, requests */
	__aligned_u64 srq_addr;
	__aligned_u64 srq_len;
};

struct qedr_create_srq_uresp {
	__u16 srq_id;
	__u16 reserved0;
	__u32 reserved1;
};

struct qedr_create_qp_ureq {
	__u32 qp_handle_hi;	/* comes back in every completion */
	__u32 qp_handle_lo;
	__aligned_u64 sq_addr;
	__aligned_u64 sq_len;
	__aligned_u64 rq_addr;
	__aligned_u64 rq_len;
};

/* Two bytes of padding follow each icid. */
struct qedr_create_qp_uresp {
	__u32 qp_id;
	__u32 atomic_supported;
	__u32 sq_db_offset;
	__u16 sq_icid;
	__u32 rq_db_offset;
	__u16 rq_icid;
	__u32 rq_db2_offset;	/* iWARP rings this after each RQ doorbell */
	__u32 reserved;
	__aligned_u64 sq_db_rec_addr;
	__aligned_u64 rq_db_rec_addr;
};

#endif
