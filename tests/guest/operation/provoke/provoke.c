// SPDX-License-Identifier: GPL-2.0
/*
 * provoke DEVICE refusals: makes requests that the driver must refuse, and prints
 * the reason that it must log for each.
 * provoke DEVICE srqs N|contexts: takes N SRQs or all contexts, says "ready" and waits.
 */
#include <err.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define __printf(f, a)	__attribute((__format__(__printf__, f, a)))

static struct ibv_device_attr limits;
static struct ibv_pd *pd;
static struct ibv_cq *cq;
static int iwarp;

static void *need(void *object, const char *what)
{
	if (!object)
		err(1, "%s", what);
	return object;
}

static void __printf(3, 4) refused(int got, int want, const char *why, ...)
{
	va_list args;

	va_start(args, why);
	if (got != want) {
		errno = got;
		verr(1, why, args);
	}
	vprintf(why, args);
	putchar('\n');
	va_end(args);
}

static struct ibv_qp *create_qp(enum ibv_qp_type type, struct ibv_qp_cap cap)
{
	struct ibv_qp_init_attr init = { .qp_type = type, .send_cq = cq, .recv_cq = cq };

	init.cap = cap;
	init.cap.max_send_wr = 1;
	init.cap.max_recv_wr = 1;
	return ibv_create_qp(pd, &init);
}

static int create_qp_error(enum ibv_qp_type type, struct ibv_qp_cap cap)
{
	return create_qp(type, cap) ? 0 : errno;
}

static struct ibv_srq *create_srq(void)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = 8, .max_sge = 1 } };

	return need(ibv_create_srq(pd, &init), "create_srq");
}

static void new_qps(void)
{
	int most = iwarp ? 128 : 256;

	refused(create_qp_error(IBV_QPT_RC, (struct ibv_qp_cap){ .max_send_sge = 5 }), EINVAL,
		"max_send_sge is 5; the range is 0 to 4");
	refused(create_qp_error(IBV_QPT_RC, (struct ibv_qp_cap){ .max_recv_sge = 6 }), EINVAL,
		"max_recv_sge is 6; the range is 0 to 4");
	refused(create_qp_error(IBV_QPT_RC, (struct ibv_qp_cap){ .max_inline_data = most + 1 }),
		EINVAL, "max_inline_data is %d; the range is 0 to %d", most + 1, most);
	refused(create_qp_error(IBV_QPT_UD, (struct ibv_qp_cap){}), EOPNOTSUPP,
		"qp_type is 4; the port has only RC%s", iwarp ? "" : " and XRC");
}

#define TOO_HIGH(qp, mask, member, most) ({ \
	int top = (most); \
	refused(ibv_modify_qp(qp, &(struct ibv_qp_attr){ .member = top + 1 }, mask), EINVAL, \
		#member " is %d; the range is 0 to %d", top + 1, top); \
})

static void qp_attributes(void)
{
	struct ibv_qp *qp = need(create_qp(IBV_QPT_RC, (struct ibv_qp_cap){}), "create_qp");
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_SQD };

	TOO_HIGH(qp, IBV_QP_TIMEOUT, timeout, 31);
	TOO_HIGH(qp, IBV_QP_MIN_RNR_TIMER, min_rnr_timer, 31);
	TOO_HIGH(qp, IBV_QP_RETRY_CNT, retry_cnt, 7);
	TOO_HIGH(qp, IBV_QP_RNR_RETRY, rnr_retry, 7);
	TOO_HIGH(qp, IBV_QP_MAX_QP_RD_ATOMIC, max_rd_atomic, limits.max_qp_init_rd_atom);
	TOO_HIGH(qp, IBV_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic, limits.max_qp_rd_atom);
	refused(ibv_modify_qp(qp, &attr, IBV_QP_STATE), EINVAL,
		"QP %u cannot go from state 0 to 4%s", qp->qp_num,
		iwarp ? "" : " with attr_mask 0x1");
	refused(ibv_modify_qp(qp, &attr, IBV_QP_CAP), EOPNOTSUPP,
		"attr_mask is 0x80000; the supported bits are 0x17bfff");

	attr.path_mtu = IBV_MTU_1024;
	if (iwarp)
		refused(ibv_modify_qp(qp, &attr, IBV_QP_PATH_MTU), EINVAL,
			"attr_mask 0x100 sets a path; iWARP connects only through RDMA CM");
}

static void srq_attributes(void)
{
	struct ibv_srq_attr attr = { .max_wr = 16, .srq_limit = 8 };
	struct ibv_srq *srq = create_srq();

	refused(ibv_modify_srq(srq, &attr, IBV_SRQ_LIMIT), EINVAL,
		"srq_limit is 8; the range is 0 to 7");
	refused(ibv_modify_srq(srq, &attr, IBV_SRQ_MAX_WR), EINVAL,
		"max_wr is 16; the SRQ stays at 8");
}

/* Without CAP_IPC_LOCK */
static void locked_memory(void)
{
	static char buffer[8 << 20];

	if (setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 4 << 20, 4 << 20 }))
		err(1, "setrlimit");
	refused(ibv_reg_mr(pd, buffer, sizeof(buffer), 0) ? 0 : errno, ENOMEM,
		"cannot pin 8388608 bytes: -ENOMEM; the memlock limit is 4194304");
}

static void contexts(struct ibv_device *device)
{
	int windows = 2;	/* the kernel's, and main()'s */

	while (ibv_open_device(device))
		windows++;
	printf("all %d doorbell windows are in use\n", windows);
}

int main(int argc, char **argv)
{
	struct ibv_device **device = need(ibv_get_device_list(NULL), "get_device_list");
	struct ibv_context *context;

	if (argc < 3)
		errx(2, "usage: provoke DEVICE refusals|srqs N|contexts");
	while (*device && strcmp(ibv_get_device_name(*device), argv[1]))
		device++;
	context = need(ibv_open_device(need(*device, argv[1])), "open_device");
	iwarp = (*device)->transport_type == IBV_TRANSPORT_IWARP;
	if (ibv_query_device(context, &limits))
		errx(1, "query_device");
	pd = need(ibv_alloc_pd(context), "alloc_pd");
	cq = need(ibv_create_cq(context, 4, NULL, NULL, 0), "create_cq");

	if (!strcmp(argv[2], "refusals")) {
		new_qps();
		qp_attributes();
		srq_attributes();
		locked_memory();
		contexts(*device);
		return 0;
	}

	for (int srqs = argc > 3 ? atoi(argv[3]) : 0; srqs; srqs--)
		create_srq();
	while (!strcmp(argv[2], "contexts") && ibv_open_device(*device))
		;
	puts("ready");
	fflush(stdout);
	pause();
}
