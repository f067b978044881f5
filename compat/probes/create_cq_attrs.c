// SPDX-License-Identifier: GPL-2.0
#include <rdma/ib_verbs.h>

static_assert(__same_type(((struct ib_device *)0)->ops.create_cq,
			  int (*)(struct ib_cq *cq, const struct ib_cq_init_attr *init,
				  struct uverbs_attr_bundle *attrs)));
