// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Address handles. No QP here sends with one, but making one tells whether a path works. */
#include "qedr.h"

struct ibv_ah *qedr_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	struct ibv_ah *ah = calloc(1, sizeof(*ah));
	struct ib_uverbs_create_ah_resp resp;
	int err;

	if (!ah)
		return NULL;
	err = ibv_cmd_create_ah(pd, ah, attr, &resp, sizeof(resp));
	return err ? qedr_abandon(ah, err) : ah;
}

int qedr_destroy_ah(struct ibv_ah *ah)
{
	return qedr_retire(ah, ibv_cmd_destroy_ah(ah));
}
