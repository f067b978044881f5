/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB) */
/* Additions to qedr-abi.h that keep its layouts and its version. */
#ifndef __QEDR_ABI_EXT_H__
#define __QEDR_ABI_EXT_H__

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
