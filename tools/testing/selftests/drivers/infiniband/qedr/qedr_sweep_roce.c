// SPDX-License-Identifier: GPL-2.0
/* RoCE's verbs when calls into qed go on failing, for longer than the driver repeats them. */
#include <fcntl.h>

#include "qedr_harness.h"
#include "qedr_sweep.h"

#define FAIL_COMMAND "/sys/kernel/debug/qedr/fail_command/"

/* Of this thread only, so the driver's workers are spared. */
static void refuse_commands(bool refuse)
{
	if (!write_file(FAIL_COMMAND "task-filter", refuse ? "Y" : "N"))
		skip("needs root, debugfs and CONFIG_FAULT_INJECTION_DEBUG_FS");
	ASSERT_TRUE(write_file(FAIL_COMMAND "verbose", "0"));
	ASSERT_TRUE(write_file(FAIL_COMMAND "times", refuse ? "1000000" : "1"));
	ASSERT_TRUE(write_file(FAIL_COMMAND "probability", refuse ? "100" : "0"));
	ASSERT_TRUE(write_file("/proc/thread-self/make-it-fail", refuse ? "1" : "0"));
}

static struct ibv_xrcd *open_private_xrcd(void)
{
	struct ibv_xrcd_init_attr attr = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = -1,
		.oflags = O_CREAT,
	};

	return ibv_open_xrcd(context_of(opt.device), &attr);
}

TEST_F_NEEDS(qedr, refused_stop_is_repeated, EXCLUSIVE | ROCE)
{
	struct pair p;

	pair_open(&p, NULL);
	post_recv(&p.a, 1, 0, 8);
	refuse_commands(true);
	ASSERT_EQ(0, qp_move(p.a.qp, IBV_QPS_ERR, NULL));
	refuse_commands(false);
	expect_status(&p.a, 1, IBV_WC_WR_FLUSH_ERR);
}

TEST_F_NEEDS(qedr, refused_query_harms_nothing, EXCLUSIVE | ROCE)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;
	struct end unused;
	struct pair p;

	pair_open(&p, NULL);
	end_open(&unused, opt.device, NULL);
	refuse_commands(true);
	ASSERT_EQ(ENOMEM, ibv_query_qp(p.a.qp, &attr, IBV_QP_STATE, &init));
	/* Firmware has nothing to tell of this one. */
	ASSERT_EQ(IBV_QPS_RESET, qp_state(unused.qp));
	refuse_commands(false);
	ASSERT_EQ(IBV_QPS_RTS, qp_state(p.a.qp));
	exchange(&p.a, &p.b, 100);
}

/* Firmware first hears of an initiator at RTS. */
TEST_F_NEEDS(qedr, refused_xrc_initiator_fails, EXCLUSIVE | ROCE | KEEPS)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_XRC_SEND,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.cap = { .max_send_wr = 1, .max_send_sge = 1 },
	};
	struct ibv_qp *qp;
	struct end end;

	end_open(&end, opt.device, NULL);
	attr.pd = end.pd;
	attr.send_cq = end.cq;
	qp = MUST(ibv_create_qp_ex(end.context, &attr));
	refuse_commands(true);
	qp_bring_to(qp, IBV_QPS_RTR, end.qp);
	ASSERT_NE(0, qp_move(qp, IBV_QPS_RTS, end.qp));
	refuse_commands(false);
	ASSERT_EQ(IBV_QPS_ERR, qp_state(qp));
	ASSERT_EQ(0, ibv_destroy_qp(qp));
}

static int count_free_xrcds(void)
{
	static struct ibv_xrcd *xrcds[1 << 16];
	int count = 0;

	while ((xrcds[count] = open_private_xrcd()))
		ASSERT_NE(ARRAY_SIZE(xrcds), ++count);
	ASSERT_EQ(ENOMEM, errno);
	for (int i = 0; i < count; i++)
		ASSERT_EQ(0, ibv_close_xrcd(xrcds[i]));
	return count;
}

TEST_F_NEEDS(qedr, refused_xrcd_is_not_charged, EXCLUSIVE | ROCE)
{
	int before = count_free_xrcds();

	ASSERT_GT(before, 0);
	refuse_commands(true);
	ASSERT_EQ(ENOMEM, ERRNO_OF(open_private_xrcd()));
	refuse_commands(false);
	ASSERT_EQ(before, count_free_xrcds());
}
