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
#define SIZE(tag, size)		compare("size of " #tag, sizeof(struct tag), size)
#define OFFSET(tag, name, at)	compare("offset of " #name, offsetof(struct tag, name), at)
#define WIDTH(tag, name, size)	compare("size of " #name, sizeof(((struct tag *)0)->name), size)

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

static void context(void)
{
	SIZE(qedr_alloc_ucontext_req, 8);
	OFFSET(qedr_alloc_ucontext_req, context_flags, 0);
	WIDTH(qedr_alloc_ucontext_req, context_flags, 4);
	OFFSET(qedr_alloc_ucontext_req, reserved, 4);
	WIDTH(qedr_alloc_ucontext_req, reserved, 4);

	SIZE(qedr_alloc_ucontext_resp, 56);
	OFFSET(qedr_alloc_ucontext_resp, db_pa, 0);
	WIDTH(qedr_alloc_ucontext_resp, db_pa, 8);
	OFFSET(qedr_alloc_ucontext_resp, db_size, 8);
	WIDTH(qedr_alloc_ucontext_resp, db_size, 4);
	OFFSET(qedr_alloc_ucontext_resp, max_send_wr, 12);
	WIDTH(qedr_alloc_ucontext_resp, max_send_wr, 4);
	OFFSET(qedr_alloc_ucontext_resp, max_recv_wr, 16);
	WIDTH(qedr_alloc_ucontext_resp, max_recv_wr, 4);
	OFFSET(qedr_alloc_ucontext_resp, max_srq_wr, 20);
	WIDTH(qedr_alloc_ucontext_resp, max_srq_wr, 4);
	OFFSET(qedr_alloc_ucontext_resp, sges_per_send_wr, 24);
	WIDTH(qedr_alloc_ucontext_resp, sges_per_send_wr, 4);
	OFFSET(qedr_alloc_ucontext_resp, sges_per_recv_wr, 28);
	WIDTH(qedr_alloc_ucontext_resp, sges_per_recv_wr, 4);
	OFFSET(qedr_alloc_ucontext_resp, sges_per_srq_wr, 32);
	WIDTH(qedr_alloc_ucontext_resp, sges_per_srq_wr, 4);
	OFFSET(qedr_alloc_ucontext_resp, max_cqes, 36);
	WIDTH(qedr_alloc_ucontext_resp, max_cqes, 4);
	OFFSET(qedr_alloc_ucontext_resp, dpm_flags, 40);
	WIDTH(qedr_alloc_ucontext_resp, dpm_flags, 1);
	OFFSET(qedr_alloc_ucontext_resp, wids_enabled, 41);
	WIDTH(qedr_alloc_ucontext_resp, wids_enabled, 1);
	OFFSET(qedr_alloc_ucontext_resp, wid_count, 42);
	WIDTH(qedr_alloc_ucontext_resp, wid_count, 2);
	OFFSET(qedr_alloc_ucontext_resp, ldpm_limit_size, 44);
	WIDTH(qedr_alloc_ucontext_resp, ldpm_limit_size, 2);
	OFFSET(qedr_alloc_ucontext_resp, edpm_trans_size, 46);
	WIDTH(qedr_alloc_ucontext_resp, edpm_trans_size, 1);
	OFFSET(qedr_alloc_ucontext_resp, reserved, 47);
	WIDTH(qedr_alloc_ucontext_resp, reserved, 1);
	OFFSET(qedr_alloc_ucontext_resp, edpm_limit_size, 48);
	WIDTH(qedr_alloc_ucontext_resp, edpm_limit_size, 2);
	OFFSET(qedr_alloc_ucontext_resp, padding, 50);
	WIDTH(qedr_alloc_ucontext_resp, padding, 6);
}

static void pd(void)
{
	SIZE(qedr_alloc_pd_ureq, 8);
	OFFSET(qedr_alloc_pd_ureq, rsvd1, 0);
	WIDTH(qedr_alloc_pd_ureq, rsvd1, 8);

	SIZE(qedr_alloc_pd_uresp, 8);
	OFFSET(qedr_alloc_pd_uresp, pd_id, 0);
	WIDTH(qedr_alloc_pd_uresp, pd_id, 4);
	OFFSET(qedr_alloc_pd_uresp, reserved, 4);
	WIDTH(qedr_alloc_pd_uresp, reserved, 4);
}

static void cq(void)
{
	SIZE(qedr_create_cq_ureq, 16);
	OFFSET(qedr_create_cq_ureq, addr, 0);
	WIDTH(qedr_create_cq_ureq, addr, 8);
	OFFSET(qedr_create_cq_ureq, len, 8);
	WIDTH(qedr_create_cq_ureq, len, 8);

	SIZE(qedr_create_cq_uresp, 16);
	OFFSET(qedr_create_cq_uresp, db_offset, 0);
	WIDTH(qedr_create_cq_uresp, db_offset, 4);
	OFFSET(qedr_create_cq_uresp, icid, 4);
	WIDTH(qedr_create_cq_uresp, icid, 2);
	OFFSET(qedr_create_cq_uresp, reserved, 6);
	WIDTH(qedr_create_cq_uresp, reserved, 2);
	OFFSET(qedr_create_cq_uresp, db_rec_addr, 8);
	WIDTH(qedr_create_cq_uresp, db_rec_addr, 8);
}

static void qp(void)
{
	SIZE(qedr_create_qp_ureq, 40);
	OFFSET(qedr_create_qp_ureq, qp_handle_hi, 0);
	WIDTH(qedr_create_qp_ureq, qp_handle_hi, 4);
	OFFSET(qedr_create_qp_ureq, qp_handle_lo, 4);
	WIDTH(qedr_create_qp_ureq, qp_handle_lo, 4);
	OFFSET(qedr_create_qp_ureq, sq_addr, 8);
	WIDTH(qedr_create_qp_ureq, sq_addr, 8);
	OFFSET(qedr_create_qp_ureq, sq_len, 16);
	WIDTH(qedr_create_qp_ureq, sq_len, 8);
	OFFSET(qedr_create_qp_ureq, rq_addr, 24);
	WIDTH(qedr_create_qp_ureq, rq_addr, 8);
	OFFSET(qedr_create_qp_ureq, rq_len, 32);
	WIDTH(qedr_create_qp_ureq, rq_len, 8);

	SIZE(qedr_create_qp_uresp, 48);
	OFFSET(qedr_create_qp_uresp, qp_id, 0);
	WIDTH(qedr_create_qp_uresp, qp_id, 4);
	OFFSET(qedr_create_qp_uresp, atomic_supported, 4);
	WIDTH(qedr_create_qp_uresp, atomic_supported, 4);
	OFFSET(qedr_create_qp_uresp, sq_db_offset, 8);
	WIDTH(qedr_create_qp_uresp, sq_db_offset, 4);
	OFFSET(qedr_create_qp_uresp, sq_icid, 12);
	WIDTH(qedr_create_qp_uresp, sq_icid, 2);
	OFFSET(qedr_create_qp_uresp, rq_db_offset, 16);
	WIDTH(qedr_create_qp_uresp, rq_db_offset, 4);
	OFFSET(qedr_create_qp_uresp, rq_icid, 20);
	WIDTH(qedr_create_qp_uresp, rq_icid, 2);
	OFFSET(qedr_create_qp_uresp, rq_db2_offset, 24);
	WIDTH(qedr_create_qp_uresp, rq_db2_offset, 4);
	OFFSET(qedr_create_qp_uresp, reserved, 28);
	WIDTH(qedr_create_qp_uresp, reserved, 4);
	OFFSET(qedr_create_qp_uresp, sq_db_rec_addr, 32);
	WIDTH(qedr_create_qp_uresp, sq_db_rec_addr, 8);
	OFFSET(qedr_create_qp_uresp, rq_db_rec_addr, 40);
	WIDTH(qedr_create_qp_uresp, rq_db_rec_addr, 8);
}

static void srq(void)
{
	SIZE(qedr_create_srq_ureq, 24);
	OFFSET(qedr_create_srq_ureq, prod_pair_addr, 0);
	WIDTH(qedr_create_srq_ureq, prod_pair_addr, 8);
	OFFSET(qedr_create_srq_ureq, srq_addr, 8);
	WIDTH(qedr_create_srq_ureq, srq_addr, 8);
	OFFSET(qedr_create_srq_ureq, srq_len, 16);
	WIDTH(qedr_create_srq_ureq, srq_len, 8);

	SIZE(qedr_create_srq_uresp, 8);
	OFFSET(qedr_create_srq_uresp, srq_id, 0);
	WIDTH(qedr_create_srq_uresp, srq_id, 2);
	OFFSET(qedr_create_srq_uresp, reserved0, 2);
	WIDTH(qedr_create_srq_uresp, reserved0, 2);
	OFFSET(qedr_create_srq_uresp, reserved1, 4);
	WIDTH(qedr_create_srq_uresp, reserved1, 4);
}

static void doorbell_record(void)
{
	SIZE(qedr_user_db_rec, 8);
	OFFSET(qedr_user_db_rec, db_data, 0);
	WIDTH(qedr_user_db_rec, db_data, 8);
}

static int run(int index, const char *name, void (*check)(void))
{
	mismatches = 0;
	check();
	printf("%s %d abi_%s\n", mismatches ? "not ok" : "ok", index, name);
	return mismatches;
}

int main(void)
{
	int failed = 0;

	puts("KTAP version 1\n1..7");
	failed += run(1, "constants", constants);
	failed += run(2, "context", context);
	failed += run(3, "pd", pd);
	failed += run(4, "cq", cq);
	failed += run(5, "qp", qp);
	failed += run(6, "srq", srq);
	failed += run(7, "doorbell_record", doorbell_record);
	return !!failed;
}
