/* SPDX-License-Identifier: GPL-2.0 */
/* The core's rules for requests and replies whose size differs from the kernel's. */
#ifndef QEDR_COMPAT_UDATA_H
#define QEDR_COMPAT_UDATA_H

#include <rdma/uverbs_ioctl.h>

int qedr_compat_request(struct ib_udata *udata, void *request, size_t size, size_t least);
int qedr_compat_reply(struct ib_udata *udata, const void *reply, size_t size);
int qedr_compat_no_udata(struct ib_udata *udata);

/* A kernel that lacks the last of these may still have the others. */
#ifndef ib_copy_validate_udata_in
#define ib_copy_validate_udata_in(udata, request, last)		\
	qedr_compat_request(udata, &(request), sizeof(request),	\
			    offsetofend(typeof(request), last))
#endif

#ifndef ib_respond_udata
#define ib_respond_udata(udata, reply) qedr_compat_reply(udata, &(reply), sizeof(reply))
#endif

#define ib_no_udata_io qedr_compat_no_udata

#endif
