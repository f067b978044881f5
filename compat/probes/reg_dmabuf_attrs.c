// SPDX-License-Identifier: GPL-2.0
#include <rdma/ib_verbs.h>

/* The form without a DMA handle, which is the only one that ops.c asks about. */
static_assert(__same_type(((struct ib_device *)0)->ops.reg_user_mr_dmabuf,
			  struct ib_mr *(*)(struct ib_pd *pd, u64 offset, u64 length, u64 iova,
					    int fd, int access, struct uverbs_attr_bundle *attrs)));
