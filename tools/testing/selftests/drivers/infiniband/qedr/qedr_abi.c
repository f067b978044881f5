// SPDX-License-Identifier: GPL-2.0
/*
 * Holds <rdma/qedr-abi.h> to the numbers that released libraries were built
 * with. Needs no device.
 */
#include <rdma/qedr-abi.h>

#include "kselftest_harness.h"

/* The member belongs to the variable called abi. */
#define OFFSET(member) ((char *)&(member) - (char *)&abi)

TEST(constants)
{
	EXPECT_EQ(8, QEDR_ABI_VERSION);
	EXPECT_EQ(1, QEDR_ALLOC_UCTX_EDPM_MODE);
	EXPECT_EQ(2, QEDR_ALLOC_UCTX_DB_REC);
	EXPECT_EQ(4, QEDR_SUPPORT_DPM_SIZES);
	EXPECT_EQ(8192, QEDR_LDPM_MAX_SIZE);
	EXPECT_EQ(64, QEDR_EDPM_TRANS_SIZE);
	EXPECT_EQ(0, QEDR_DPM_TYPE_NONE);
	EXPECT_EQ(1, QEDR_DPM_TYPE_ROCE_ENHANCED);
	EXPECT_EQ(2, QEDR_DPM_TYPE_ROCE_LEGACY);
	EXPECT_EQ(4, QEDR_DPM_TYPE_IWARP_LEGACY);
	EXPECT_EQ(8, QEDR_DPM_TYPE_ROCE_EDPM_MODE);
	EXPECT_EQ(16, QEDR_DPM_SIZES_SET);
}

TEST(alloc_ucontext_req)
{
	struct qedr_alloc_ucontext_req abi;

	EXPECT_EQ(8, sizeof(abi));
	EXPECT_EQ(0, OFFSET(abi.context_flags));
	EXPECT_EQ(4, sizeof(abi.context_flags));
	EXPECT_EQ(4, OFFSET(abi.reserved));
	EXPECT_EQ(4, sizeof(abi.reserved));
}

TEST(alloc_ucontext_resp)
{
	struct qedr_alloc_ucontext_resp abi;

	EXPECT_EQ(56, sizeof(abi));
	EXPECT_EQ(0, OFFSET(abi.db_pa));
	EXPECT_EQ(8, sizeof(abi.db_pa));
	EXPECT_EQ(8, OFFSET(abi.db_size));
	EXPECT_EQ(4, sizeof(abi.db_size));
	EXPECT_EQ(12, OFFSET(abi.max_send_wr));
	EXPECT_EQ(4, sizeof(abi.max_send_wr));
	EXPECT_EQ(16, OFFSET(abi.max_recv_wr));
	EXPECT_EQ(4, sizeof(abi.max_recv_wr));
	EXPECT_EQ(20, OFFSET(abi.max_srq_wr));
	EXPECT_EQ(4, sizeof(abi.max_srq_wr));
	EXPECT_EQ(24, OFFSET(abi.sges_per_send_wr));
	EXPECT_EQ(4, sizeof(abi.sges_per_send_wr));
	EXPECT_EQ(28, OFFSET(abi.sges_per_recv_wr));
	EXPECT_EQ(4, sizeof(abi.sges_per_recv_wr));
	EXPECT_EQ(32, OFFSET(abi.sges_per_srq_wr));
	EXPECT_EQ(4, sizeof(abi.sges_per_srq_wr));
	EXPECT_EQ(36, OFFSET(abi.max_cqes));
	EXPECT_EQ(4, sizeof(abi.max_cqes));
	EXPECT_EQ(40, OFFSET(abi.dpm_flags));
	EXPECT_EQ(1, sizeof(abi.dpm_flags));
	EXPECT_EQ(41, OFFSET(abi.wids_enabled));
	EXPECT_EQ(1, sizeof(abi.wids_enabled));
	EXPECT_EQ(42, OFFSET(abi.wid_count));
	EXPECT_EQ(2, sizeof(abi.wid_count));
	EXPECT_EQ(44, OFFSET(abi.ldpm_limit_size));
	EXPECT_EQ(2, sizeof(abi.ldpm_limit_size));
	EXPECT_EQ(46, OFFSET(abi.edpm_trans_size));
	EXPECT_EQ(1, sizeof(abi.edpm_trans_size));
	EXPECT_EQ(47, OFFSET(abi.reserved));
	EXPECT_EQ(1, sizeof(abi.reserved));
	EXPECT_EQ(48, OFFSET(abi.edpm_limit_size));
	EXPECT_EQ(2, sizeof(abi.edpm_limit_size));
	EXPECT_EQ(50, OFFSET(abi.padding));
	EXPECT_EQ(6, sizeof(abi.padding));
}

TEST(alloc_pd_ureq)
{
	struct qedr_alloc_pd_ureq abi;

	EXPECT_EQ(8, sizeof(abi));
	EXPECT_EQ(0, OFFSET(abi.rsvd1));
	EXPECT_EQ(8, sizeof(abi.rsvd1));
}

TEST(alloc_pd_uresp)
{
	struct qedr_alloc_pd_uresp abi;

	EXPECT_EQ(8, sizeof(abi));
	EXPECT_EQ(0, OFFSET(abi.pd_id));
	EXPECT_EQ(4, sizeof(abi.pd_id));
	EXPECT_EQ(4, OFFSET(abi.reserved));
	EXPECT_EQ(4, sizeof(abi.reserved));
}

TEST(create_cq_ureq)
{
	struct qedr_create_cq_ureq abi;

	EXPECT_EQ(16, sizeof(abi));
	EXPECT_EQ(0, OFFSET(abi.addr));
	EXPECT_EQ(8, sizeof(abi.addr));
	EXPECT_EQ(8, OFFSET(abi.len));
	EXPECT_EQ(8, sizeof(abi.len));
}

TEST(create_cq_uresp)
{
	struct qedr_create_cq_uresp abi;

	EXPECT_EQ(16, sizeof(abi));
	EXPECT_EQ(0, OFFSET(abi.db_offset));
	EXPECT_EQ(4, sizeof(abi.db_offset));
	EXPECT_EQ(4, OFFSET(abi.icid));
	EXPECT_EQ(2, sizeof(abi.icid));
	EXPECT_EQ(6, OFFSET(abi.reserved));
	EXPECT_EQ(2, sizeof(abi.reserved));
	EXPECT_EQ(8, OFFSET(abi.db_rec_addr));
	EXPECT_EQ(8, sizeof(abi.db_rec_addr));
}

TEST(create_qp_ureq)
{
	struct qedr_create_qp_ureq abi;

	EXPECT_EQ(40, sizeof(abi));
	EXPECT_EQ(0, OFFSET(abi.qp_handle_hi));
	EXPECT_EQ(4, sizeof(abi.qp_handle_hi));
	EXPECT_EQ(4, OFFSET(abi.qp_handle_lo));
	EXPECT_EQ(4, sizeof(abi.qp_handle_lo));
	EXPECT_EQ(8, OFFSET(abi.sq_addr));
	EXPECT_EQ(8, sizeof(abi.sq_addr));
	EXPECT_EQ(16, OFFSET(abi.sq_len));
	EXPECT_EQ(8, sizeof(abi.sq_len));
	EXPECT_EQ(24, OFFSET(abi.rq_addr));
	EXPECT_EQ(8, sizeof(abi.rq_addr));
	EXPECT_EQ(32, OFFSET(abi.rq_len));
	EXPECT_EQ(8, sizeof(abi.rq_len));
}

TEST(create_qp_uresp)
{
	struct qedr_create_qp_uresp abi;

	EXPECT_EQ(48, sizeof(abi));
	EXPECT_EQ(0, OFFSET(abi.qp_id));
	EXPECT_EQ(4, sizeof(abi.qp_id));
	EXPECT_EQ(4, OFFSET(abi.atomic_supported));
	EXPECT_EQ(4, sizeof(abi.atomic_supported));
	EXPECT_EQ(8, OFFSET(abi.sq_db_offset));
	EXPECT_EQ(4, sizeof(abi.sq_db_offset));
	EXPECT_EQ(12, OFFSET(abi.sq_icid));
	EXPECT_EQ(2, sizeof(abi.sq_icid));
	EXPECT_EQ(16, OFFSET(abi.rq_db_offset));
	EXPECT_EQ(4, sizeof(abi.rq_db_offset));
	EXPECT_EQ(20, OFFSET(abi.rq_icid));
	EXPECT_EQ(2, sizeof(abi.rq_icid));
	EXPECT_EQ(24, OFFSET(abi.rq_db2_offset));
	EXPECT_EQ(4, sizeof(abi.rq_db2_offset));
	EXPECT_EQ(28, OFFSET(abi.reserved));
	EXPECT_EQ(4, sizeof(abi.reserved));
	EXPECT_EQ(32, OFFSET(abi.sq_db_rec_addr));
	EXPECT_EQ(8, sizeof(abi.sq_db_rec_addr));
	EXPECT_EQ(40, OFFSET(abi.rq_db_rec_addr));
	EXPECT_EQ(8, sizeof(abi.rq_db_rec_addr));
}

TEST(create_srq_ureq)
{
	struct qedr_create_srq_ureq abi;

	EXPECT_EQ(24, sizeof(abi));
	EXPECT_EQ(0, OFFSET(abi.prod_pair_addr));
	EXPECT_EQ(8, sizeof(abi.prod_pair_addr));
	EXPECT_EQ(8, OFFSET(abi.srq_addr));
	EXPECT_EQ(8, sizeof(abi.srq_addr));
	EXPECT_EQ(16, OFFSET(abi.srq_len));
	EXPECT_EQ(8, sizeof(abi.srq_len));
}

TEST(create_srq_uresp)
{
	struct qedr_create_srq_uresp abi;

	EXPECT_EQ(8, sizeof(abi));
	EXPECT_EQ(0, OFFSET(abi.srq_id));
	EXPECT_EQ(2, sizeof(abi.srq_id));
	EXPECT_EQ(2, OFFSET(abi.reserved0));
	EXPECT_EQ(2, sizeof(abi.reserved0));
	EXPECT_EQ(4, OFFSET(abi.reserved1));
	EXPECT_EQ(4, sizeof(abi.reserved1));
}

TEST(user_db_rec)
{
	struct qedr_user_db_rec abi;

	EXPECT_EQ(8, sizeof(abi));
	EXPECT_EQ(0, OFFSET(abi.db_data));
	EXPECT_EQ(8, sizeof(abi.db_data));
}

TEST_HARNESS_MAIN
