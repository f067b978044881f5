// SPDX-License-Identifier: GPL-2.0
/* Preloaded, this prints how many batches of ibv_wr_*() a program posted. */
#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <stdio.h>

static int (*complete)(struct ibv_qp_ex *qp);
static unsigned long batches;

static int count_and_complete(struct ibv_qp_ex *qp)
{
	int err = complete(qp);

	batches += !err;
	return err;
}

/* All of a perftest program's QPs that send are of one kind. */
struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *plain)
{
	typeof(ibv_qp_to_qp_ex) *real = dlsym(RTLD_NEXT, "ibv_qp_to_qp_ex");
	struct ibv_qp_ex *qp = real(plain);

	if (qp && qp->wr_complete != count_and_complete) {
		complete = qp->wr_complete;
		qp->wr_complete = count_and_complete;
	}
	return qp;
}

static __attribute__((destructor)) void report(void)
{
	printf("batches posted: %lu\n", batches);
}
