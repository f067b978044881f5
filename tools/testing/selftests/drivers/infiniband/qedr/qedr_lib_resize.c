// SPDX-License-Identifier: GPL-2.0
#include <rdma/ib_user_verbs.h>

#include "qedr_lib_resize.h"

int resize_raw(struct ibv_cq *cq, uint32_t cqe, struct resize_request request,
	       struct resize_reply *reply)
{
	struct {
		struct ib_uverbs_cmd_hdr header;
		uint64_t reply;
		uint32_t handle, cqe;
		struct resize_request request;
	} message = {
		{ IB_USER_VERBS_CMD_RESIZE_CQ, sizeof(message) / 4, sizeof(*reply) / 4 },
		(uintptr_t)reply, cq->handle, cqe, request,
	};

	return write(cq->context->cmd_fd, &message, sizeof(message)) < 0 ? errno : 0;
}

void need_kernel_resize(void)
{
	struct ibv_cq *cq = MUST(ibv_create_cq(context_of(opt.device), 1, NULL, NULL, 0));
	struct resize_reply reply;
	int error = resize_raw(cq, 1, (struct resize_request){}, &reply);

	CHECK_OK(ibv_destroy_cq(cq));
	if (error == EOPNOTSUPP)
		skip("needs qedr loaded with unproven=1, and a qed that can resize a CQ");
	CHECK_EQ(error, EINVAL);
}

bool cqs_grow(void)
{
	struct ibv_cq *cq = MUST(ibv_create_cq(context_of(opt.device), 1, NULL, NULL, 0));
	int error = ibv_resize_cq(cq, cq->cqe + 1);

	CHECK_OK(ibv_destroy_cq(cq));
	if (error)
		CHECK_EQ(error, EOPNOTSUPP);
	return !error;
}

void grow_cq(struct ibv_cq *cq)
{
	int wanted = cq->cqe + 1;

	CHECK_OK(ibv_resize_cq(cq, wanted));
	CHECK(cq->cqe >= wanted);
}
