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

#endif
