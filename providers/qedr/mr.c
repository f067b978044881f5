// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Memory regions and windows. A window is bound by a work request; see wqe.c. */
#include "qedr.h"

#define QEDR_DMABUF_ACCESS	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | \
				 IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)
#define QEDR_MR_ACCESS		(QEDR_DMABUF_ACCESS | IBV_ACCESS_MW_BIND | \
				 IBV_ACCESS_ZERO_BASED | IBV_ACCESS_HUGETLB)

struct ibv_mr *qedr_reg_mr(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, int access)
{
	struct verbs_mr *mr = calloc(1, sizeof(*mr));
	struct ib_uverbs_reg_mr_resp resp;
	struct ibv_reg_mr cmd;
	int err;

	if (!mr)
		return NULL;
	err = ibv_cmd_reg_mr(pd, addr, length, iova, access, mr, &cmd, sizeof(cmd), &resp,
			     sizeof(resp));
	return err ? qedr_abandon(mr, err) : &mr->ibv_mr;
}

struct ibv_mr *qedr_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length,
				  uint64_t iova, int fd, int access)
{
	struct verbs_mr *mr;
	int err;

	access &= ~IBV_ACCESS_OPTIONAL_RANGE;
	if (access & ~QEDR_DMABUF_ACCESS)
		return qedr_fail(EOPNOTSUPP);

	mr = calloc(1, sizeof(*mr));
	if (!mr)
		return NULL;
	err = ibv_cmd_reg_dmabuf_mr(pd, offset, length, iova, fd, access, mr, NULL);
	return err ? qedr_abandon(mr, qedr_ioctl_error(err)) : &mr->ibv_mr;
}

/* libibverbs passes on only that this failed, so the reason goes in errno. */
int qedr_rereg_mr(struct verbs_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
		  int access)
{
	struct ib_uverbs_rereg_mr_resp resp;
	struct ibv_rereg_mr cmd;
	int err = EOPNOTSUPP;

	access &= ~IBV_ACCESS_OPTIONAL_RANGE;
	if (flags & IBV_REREG_MR_CHANGE_PD && (!pd || pd->context != mr->ibv_mr.context))
		err = EINVAL;
	else if (!(access & ~QEDR_MR_ACCESS))
		err = ibv_cmd_rereg_mr(mr, flags, addr, length, (uintptr_t)addr, access, pd, &cmd,
				       sizeof(cmd), &resp, sizeof(resp));
	if (err)
		errno = err;
	else if (flags & IBV_REREG_MR_CHANGE_ACCESS)
		mr->access = access;
	return err;
}

int qedr_dereg_mr(struct verbs_mr *mr)
{
	return qedr_retire(mr, ibv_cmd_dereg_mr(mr));
}

struct ibv_mw *qedr_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	struct ibv_mw *mw = calloc(1, sizeof(*mw));
	struct ib_uverbs_alloc_mw_resp resp;
	struct ibv_alloc_mw cmd;
	int err;

	if (!mw)
		return NULL;
	err = ibv_cmd_alloc_mw(pd, type, mw, &cmd, sizeof(cmd), &resp, sizeof(resp));
	return err ? qedr_abandon(mw, err) : mw;
}

int qedr_dealloc_mw(struct ibv_mw *mw)
{
	return qedr_retire(mw, ibv_cmd_dealloc_mw(mw));
}
