/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB) */
/* Additions to qedr-abi.h that keep its layouts and its version. */
#ifndef __QEDR_ABI_EXT_H__
#define __QEDR_ABI_EXT_H__

#include <linux/types.h>

/*
 * A library asks for extensions in qedr_alloc_ucontext_req.reserved, and gets
 * those that the kernel has in qedr_alloc_ucontext_resp.reserved. An older
 * kernel ignores the request and answers 0.
 */
enum qedr_ucontext_extensions {
	/* A QP's rings need room only for the SGEs and inline data of its caps. */
	QEDR_EXT_COMPACT_RINGS	= 1 << 0,
	/*
	 * An iWARP QP that has been in ERR starts again with empty queues when it
	 * leaves RESET. The library rewinds its rings and doorbell records.
	 */
	QEDR_EXT_IWARP_RENEWAL	= 1 << 1,
	/* IB_USER_VERBS_CMD_RESIZE_CQ works. */
	QEDR_EXT_RESIZE_CQ	= 1 << 2,
};

enum qedr_resize_cq_flags {
	/*
	 * Keep the ring, and raise a completion event. That is for entries on an
	 * earlier ring, which firmware has forgotten.
	 */
	QEDR_RESIZE_CQ_ONLY_NOTIFY = 1 << 0,
};

struct qedr_resize_cq_ureq {
	/*
	 * The ring that firmware is to go on to, in whole pages. Naming the
	 * present one only repeats the last reply.
	 */
	__aligned_u64 addr;
	__aligned_u64 len;
	__u32 flags;
	__u32 reserved;
};

struct qedr_resize_cq_uresp {
	/* How far firmware says that the CQ had got on the old ring */
	__u32 consumed;
	__u32 produced;
};

/*
 * For importing. The ids are in the drivers' part of each ioctl namespace.
 *
 * UVERBS_METHOD_QUERY_CONTEXT fills in a struct qedr_alloc_ucontext_resp, with the
 * extensions that the opener got. It offers no DPM, whose slots are the opener's.
 */
enum qedr_query_context_attrs {
	QEDR_ATTR_QUERY_CONTEXT_RESP = 1 << 12,
};

/* Succeeds if the handle names a PD of this context. */
enum qedr_pd_methods {
	QEDR_METHOD_CHECK_PD = 1 << 12,
};

enum qedr_check_pd_attrs {
	QEDR_ATTR_CHECK_PD_HANDLE = 1 << 12,
};

#endif
