// SPDX-License-Identifier: GPL-2.0
/*
 * Holds <rdma/qedr-abi.h> to the numbers that released libraries were built
 * with. Needs no device.
 */
#include <stddef.h>
#include <stdio.h>
#include <rdma/qedr-abi.h>

static int mismatches;

static void compare(const char *what, size_t got, size_t want)
{
	if (got == want)
		return;
	printf("# %s is %zu, expected %zu\n", what, got, want);
	mismatches++;
}

#define VALUE(name, value)	compare(#name, name, value)
#define SIZE(object, size)	compare("size of " #object, sizeof(object), size)
/* The member belongs to the variable called abi. */
#define OFFSET(member, offset) \
	compare("offset of " #member, (char *)&(member) - (char *)&abi, offset)

static void constants(void)
{
	VALUE(QEDR_ABI_VERSION, 8);
	VALUE(QEDR_ALLOC_UCTX_EDPM_MODE, 1);
	VALUE(QEDR_ALLOC_UCTX_DB_REC, 2);
	VALUE(QEDR_SUPPORT_DPM_SIZES, 4);
	VALUE(QEDR_LDPM_MAX_SIZE, 8192);
	VALUE(QEDR_EDPM_TRANS_SIZE, 64);
	VALUE(QEDR_DPM_TYPE_NONE, 0);
	VALUE(QEDR_DPM_TYPE_ROCE_ENHANCED, 1);
	VALUE(QEDR_DPM_TYPE_ROCE_LEGACY, 2);
	VALUE(QEDR_DPM_TYPE_IWARP_LEGACY, 4);
	VALUE(QEDR_DPM_TYPE_ROCE_EDPM_MODE, 8);
	VALUE(QEDR_DPM_SIZES_SET, 16);
}

static void alloc_ucontext_req(void)
{
	struct qedr_alloc_ucontext_req abi;

	SIZE(abi, 8);
	OFFSET(abi.context_flags, 0);
	SIZE(abi.context_flags, 4);
	OFFSET(abi.reserved, 4);
	SIZE(abi.reserved, 4);
}

static void alloc_ucontext_resp(void)
{
	struct qedr_alloc_ucontext_resp abi;

	SIZE(abi, 56);
	OFFSET(abi.db_pa, 0);
	SIZE(abi.db_pa, 8);
	OFFSET(abi.db_size, 8);
	SIZE(abi.db_size, 4);
	OFFSET(abi.max_send_wr, 12);
	SIZE(abi.max_send_wr, 4);
	OFFSET(abi.max_recv_wr, 16);
	SIZE(abi.max_recv_wr, 4);
	OFFSET(abi.max_srq_wr, 20);
	SIZE(abi.max_srq_wr, 4);
	OFFSET(abi.sges_per_send_wr, 24);
	SIZE(abi.sges_per_send_wr, 4);
	OFFSET(abi.sges_per_recv_wr, 28);
	SIZE(abi.sges_per_recv_wr, 4);
	OFFSET(abi.sges_per_srq_wr, 32);
	SIZE(abi.sges_per_srq_wr, 4);
	OFFSET(abi.max_cqes, 36);
	SIZE(abi.max_cqes, 4);
	OFFSET(abi.dpm_flags, 40);
	SIZE(abi.dpm_flags, 1);
	OFFSET(abi.wids_enabled, 41);
	SIZE(abi.wids_enabled, 1);
	OFFSET(abi.wid_count, 42);
	SIZE(abi.wid_count, 2);
	OFFSET(abi.ldpm_limit_size, 44);
	SIZE(abi.ldpm_limit_size, 2);
	OFFSET(abi.edpm_trans_size, 46);
	SIZE(abi.edpm_trans_size, 1);
	OFFSET(abi.reserved, 47);
	SIZE(abi.reserved, 1);
	OFFSET(abi.edpm_limit_size, 48);
	SIZE(abi.edpm_limit_size, 2);
	OFFSET(abi.padding, 50);
	SIZE(abi.padding, 6);
}

static void alloc_pd_ureq(void)
{
	struct qedr_alloc_pd_ureq abi;

	SIZE(abi, 8);
	OFFSET(abi.rsvd1, 0);
	SIZE(abi.rsvd1, 8);
}

static void alloc_pd_uresp(void)
{
	struct qedr_alloc_pd_uresp abi;

	SIZE(abi, 8);
	OFFSET(abi.pd_id, 0);
	SIZE(abi.pd_id, 4);
	OFFSET(abi.reserved, 4);
	SIZE(abi.reserved, 4);
}

static void create_cq_ureq(void)
{
	struct qedr_create_cq_ureq abi;

	SIZE(abi, 16);
	OFFSET(abi.addr, 0);
	SIZE(abi.addr, 8);
	OFFSET(abi.len, 8);
	SIZE(abi.len, 8);
}

static void create_cq_uresp(void)
{
	struct qedr_create_cq_uresp abi;

	SIZE(abi, 16);
	OFFSET(abi.db_offset, 0);
	SIZE(abi.db_offset, 4);
	OFFSET(abi.icid, 4);
	SIZE(abi.icid, 2);
	OFFSET(abi.reserved, 6);
	SIZE(abi.reserved, 2);
	OFFSET(abi.db_rec_addr, 8);
	SIZE(abi.db_rec_addr, 8);
}

static void create_qp_ureq(void)
{
	struct qedr_create_qp_ureq abi;

	SIZE(abi, 40);
	OFFSET(abi.qp_handle_hi, 0);
	SIZE(abi.qp_handle_hi, 4);
	OFFSET(abi.qp_handle_lo, 4);
	SIZE(abi.qp_handle_lo, 4);
	OFFSET(abi.sq_addr, 8);
	SIZE(abi.sq_addr, 8);
	OFFSET(abi.sq_len, 16);
	SIZE(abi.sq_len, 8);
	OFFSET(abi.rq_addr, 24);
	SIZE(abi.rq_addr, 8);
	OFFSET(abi.rq_len, 32);
	SIZE(abi.rq_len, 8);
}

static void create_qp_uresp(void)
{
	struct qedr_create_qp_uresp abi;

	SIZE(abi, 48);
	OFFSET(abi.qp_id, 0);
	SIZE(abi.qp_id, 4);
	OFFSET(abi.atomic_supported, 4);
	SIZE(abi.atomic_supported, 4);
	OFFSET(abi.sq_db_offset, 8);
	SIZE(abi.sq_db_offset, 4);
	OFFSET(abi.sq_icid, 12);
	SIZE(abi.sq_icid, 2);
	OFFSET(abi.rq_db_offset, 16);
	SIZE(abi.rq_db_offset, 4);
	OFFSET(abi.rq_icid, 20);
	SIZE(abi.rq_icid, 2);
	OFFSET(abi.rq_db2_offset, 24);
	SIZE(abi.rq_db2_offset, 4);
	OFFSET(abi.reserved, 28);
	SIZE(abi.reserved, 4);
	OFFSET(abi.sq_db_rec_addr, 32);
	SIZE(abi.sq_db_rec_addr, 8);
	OFFSET(abi.rq_db_rec_addr, 40);
	SIZE(abi.rq_db_rec_addr, 8);
}

static void create_srq_ureq(void)
{
	struct qedr_create_srq_ureq abi;

	SIZE(abi, 24);
	OFFSET(abi.prod_pair_addr, 0);
	SIZE(abi.prod_pair_addr, 8);
	OFFSET(abi.srq_addr, 8);
	SIZE(abi.srq_addr, 8);
	OFFSET(abi.srq_len, 16);
	SIZE(abi.srq_len, 8);
}

static void create_srq_uresp(void)
{
	struct qedr_create_srq_uresp abi;

	SIZE(abi, 8);
	OFFSET(abi.srq_id, 0);
	SIZE(abi.srq_id, 2);
	OFFSET(abi.reserved0, 2);
	SIZE(abi.reserved0, 2);
	OFFSET(abi.reserved1, 4);
	SIZE(abi.reserved1, 4);
}

static void user_db_rec(void)
{
	struct qedr_user_db_rec abi;

	SIZE(abi, 8);
	OFFSET(abi.db_data, 0);
	SIZE(abi.db_data, 8);
}

static int run(int index, const char *name, void (*check)(void))
{
	mismatches = 0;
	check();
	printf("%s %d %s\n", mismatches ? "not ok" : "ok", index, name);
	return mismatches;
}

int main(void)
{
	int failed = 0;

	puts("KTAP version 1\n1..12");
	failed += run(1, "constants", constants);
	failed += run(2, "alloc_ucontext_req", alloc_ucontext_req);
	failed += run(3, "alloc_ucontext_resp", alloc_ucontext_resp);
	failed += run(4, "alloc_pd_ureq", alloc_pd_ureq);
	failed += run(5, "alloc_pd_uresp", alloc_pd_uresp);
	failed += run(6, "create_cq_ureq", create_cq_ureq);
	failed += run(7, "create_cq_uresp", create_cq_uresp);
	failed += run(8, "create_qp_ureq", create_qp_ureq);
	failed += run(9, "create_qp_uresp", create_qp_uresp);
	failed += run(10, "create_srq_ureq", create_srq_ureq);
	failed += run(11, "create_srq_uresp", create_srq_uresp);
	failed += run(12, "user_db_rec", user_db_rec);
	return !!failed;
}
