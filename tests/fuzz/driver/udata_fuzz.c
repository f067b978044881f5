// SPDX-License-Identifier: GPL-2.0
/* Every verb that takes a request of the driver's own, on RoCE and iWARP. */
#include <infiniband/core/uverbs.h>
#include <rdma/qedr-abi.h>
#include <rdma/qedr-abi-ext.h>

#include "rig.h"

#define ELEMENT		16
#define CQE		32
/* What the compiler puts in a local variable that nothing has set */
#define UNSET		0xaa

static struct uverbs_attr_bundle bundle;
static struct ib_udata *const udata = &bundle.driver_udata;

static struct ib_ucontext *context;
static struct ib_xrcd *xrcd;
static struct ib_cq *cq;
static struct ib_srq *srq;
static struct qed_rdma_cq_ring resized;

static int resize_cq(void *rdma_ctx, const struct qed_rdma_cq_ring *ring, u16 id, dma_addr_t counts)
{
	resized = *ring;
	return 0;
}

/* Sends @request cut short or with more bytes, and leaves in it what the driver should see. */
static void begin(void *request, size_t size, size_t reply_size)
{
	size_t length = (u8)input_near(size, 1);
	void *in = rig_zalloc(length);

	memcpy(in, request, min(size, length));
	if (length > size)
		input_bytes(in + size, input_below(2) ? length - size : 0);
	else
		memset(request + length, 0, size - length);

	udata->inbuf = in;
	udata->inlen = length;
	udata->outlen = (u8)input_near(reply_size, 1);
	udata->outbuf = rig_zalloc(udata->outlen);
	kernel.allocation_fails_in = input_near(0, 1);
	kernel.copy_faults_in = input_near(0, 1);
}

/* Returns whether the verb succeeded. */
static bool end(int err)
{
	const u8 *reply = udata->outbuf;

	expect(err <= 0 && err >= -MAX_ERRNO);
	for (size_t i = 0; i < udata->outlen; i++)
		expect(reply[i] != UNSET);
	kernel.allocation_fails_in = 0;
	kernel.copy_faults_in = 0;
	kfree(udata->inbuf);
	kfree(udata->outbuf);
	return !err;
}

/* Mostly whole pages, and few, since a long ring is slow to list */
static void read_ring(__u64 *addr, __u64 *bytes)
{
	u8 pages = input_number(1);

	*addr = input_near(input_near(1 + input_number(1), 8) * SZ_4K, 8);
	*bytes = input_near(input_near(1 + pages % 16, 3) * SZ_4K, 8);
}

/* Firmware is given exactly the pages that user space named. */
static void check_ring(u64 pbl, u16 pages, u64 addr, u64 bytes)
{
	const __le64 *entries = (const __le64 *)pbl;

	expect(bytes == (u64)pages * SZ_4K && IS_ALIGNED(addr, SZ_4K));
	for (u32 i = 0; i < pages; i++)
		expect(le64_to_cpu(entries[i]) == addr + i * (u64)SZ_4K);
}

static void close_context(void)
{
	expect(xa_empty(&context->mmap_xa));
	kfree(context);
}

static bool open_context(void)
{
	static struct ib_uverbs_device device;
	static struct ib_uverbs_file file = { .device = &device };
	struct qedr_alloc_ucontext_req req;

	context = rig_new(ucontext);
	context->ufile = &file;
	xa_init_flags(&context->mmap_xa, XA_FLAGS_ALLOC);
	bundle.ufile = &file;
	bundle.context = context;

	req.context_flags = input_near(input_below(8), 4);
	req.reserved = input_near(input_below(8), 4);
	begin(&req, sizeof(req), sizeof(struct qedr_alloc_ucontext_resp));
	return end(qedr_alloc_ucontext(context, udata));
}

static void try_pd(void)
{
	struct qedr_alloc_pd_ureq req = { input_near(0, 8) };
	struct ib_pd *pd = rig_new(pd);

	begin(&req, sizeof(req), sizeof(struct qedr_alloc_pd_uresp));
	if (end(qedr_alloc_pd(pd, udata)))
		qedr_dealloc_pd(pd, NULL);
	kfree(pd);
}

/* A new CQ replaces the last, whose XRC SRQ must go first. */
static void try_cq(void)
{
	struct ib_cq *new = rig_new(cq);
	struct ib_cq_init_attr init = {};
	struct qedr_create_cq_ureq req;

	read_ring(&req.addr, &req.len);
	init.cqe = input_near(req.len / CQE - 1, 4);
	init.comp_vector = input_near(0, 4);
	init.flags = input_near(0, 4);
	begin(&req, sizeof(req), sizeof(struct qedr_create_cq_uresp));
	if (!end(qedr_create_user_cq(new, &init, &bundle))) {
		kfree(new);
		return;
	}
	check_ring(rig.cq.pbl_ptr, rig.cq.pbl_num_pages, req.addr, req.len);
	expect(rig.cq.cq_size >= init.cqe && rig.cq.cq_size < req.len / CQE);

	rig_destroy_srq(srq);
	srq = NULL;
	rig_destroy_cq(cq);
	cq = new;
}

static void try_resize(void)
{
	struct qedr_resize_cq_ureq req;
	unsigned int cqe;

	read_ring(&req.addr, &req.len);
	req.flags = input_near(0, 4);
	req.reserved = input_near(0, 4);
	cqe = input_near(req.len / CQE - 1, 4);
	resized.pages = 0;
	begin(&req, sizeof(req), sizeof(struct qedr_resize_cq_uresp));
	if (end(qedr_resize_user_cq(cq, cqe, udata)) && !req.flags)
		expect(cq->cqe >= cqe);
	if (resized.pages) {
		check_ring(resized.pbl, resized.pages, req.addr, req.len);
		expect(resized.max_cqes < req.len / CQE);
	}
	kernel_run_work();
}

static void try_srq(void)
{
	struct ib_srq_init_attr init = { .ext = { .cq = cq, .xrc.xrcd = xrcd } };
	struct qedr_create_srq_ureq req;
	struct ib_srq *new;

	read_ring(&req.srq_addr, &req.srq_len);
	req.prod_pair_addr = input_near(SZ_4K - sizeof(u64), 8);
	init.srq_type = input_below(IB_SRQT_TM + 1);
	init.attr.max_wr = input_near(req.srq_len / (5 * ELEMENT), 4);
	init.attr.max_sge = input_near(1, 4);
	new = rig_new_srq(&init);
	begin(&req, sizeof(req), sizeof(struct qedr_create_srq_uresp));
	if (!end(qedr_create_srq(new, &init, udata))) {
		kfree(new);
		return;
	}
	check_ring(rig.srq.pbl_base_addr, rig.srq.num_pages, req.srq_addr, req.srq_len);
	expect(init.attr.max_wr * (1ULL + init.attr.max_sge) * ELEMENT <= req.srq_len);
	/* Firmware reads both producers from one page. */
	expect(rig.srq.prod_pair_addr == req.prod_pair_addr);
	expect(req.prod_pair_addr % SZ_4K + sizeof(u64) <= SZ_4K);

	rig_destroy_srq(srq);
	srq = new;
}

/* Each ring has room for what was granted, and that is no less than was asked. */
static void check_qp(const struct ib_qp_init_attr *init, const struct ib_qp_cap *asked,
		     const struct qedr_create_qp_ureq *req)
{
	const struct ib_qp_cap *cap = &init->cap;
	u64 data = max(cap->max_send_sge, DIV_ROUND_UP(cap->max_inline_data, ELEMENT));

	expect(rig.qp.qp_handle_hi == req->qp_handle_hi);
	expect(rig.qp.qp_handle_lo == req->qp_handle_lo);
	check_ring(rig.qp.sq_pbl_ptr, rig.qp.sq_num_pages, req->sq_addr, req->sq_len);
	expect(cap->max_send_wr >= asked->max_send_wr && cap->max_send_sge >= asked->max_send_sge);
	expect(cap->max_inline_data >= asked->max_inline_data);
	expect(cap->max_send_wr * (2 + data) * ELEMENT <= req->sq_len);

	if (init->qp_type != IB_QPT_RC || init->srq) {
		expect(!rig.qp.rq_num_pages);
		return;
	}
	check_ring(rig.qp.rq_pbl_ptr, rig.qp.rq_num_pages, req->rq_addr, req->rq_len);
	expect(cap->max_recv_wr >= asked->max_recv_wr && cap->max_recv_sge >= asked->max_recv_sge);
	expect((u64)cap->max_recv_wr * cap->max_recv_sge * ELEMENT <= req->rq_len);
}

static void try_qp(void)
{
	static const enum ib_qp_type types[] = {
		IB_QPT_RC, IB_QPT_XRC_INI, IB_QPT_XRC_TGT, IB_QPT_GSI,
	};
	struct ib_qp_init_attr init = { .send_cq = cq, .recv_cq = cq, .xrcd = xrcd };
	struct qedr_create_qp_ureq req;
	struct ib_qp_cap asked = {};
	struct ib_qp *qp;

	req.qp_handle_hi = input_near(0, 4);
	req.qp_handle_lo = input_near(1, 4);
	read_ring(&req.sq_addr, &req.sq_len);
	read_ring(&req.rq_addr, &req.rq_len);
	asked.max_send_wr = input_near(req.sq_len / (18 * ELEMENT), 4);
	asked.max_recv_wr = input_near(req.rq_len / (4 * ELEMENT), 4);
	asked.max_send_sge = input_near(1, 4);
	asked.max_recv_sge = input_near(1, 4);
	asked.max_inline_data = input_near(input_number(1), 4);
	init.cap = asked;
	init.qp_type = types[input_below(ARRAY_SIZE(types))];
	init.create_flags = input_near(0, 4);
	init.srq = input_below(2) ? srq : NULL;

	qp = rig_new_qp(&init);
	begin(&req, sizeof(req), sizeof(struct qedr_create_qp_uresp));
	if (!end(qedr_create_qp(qp, &init, udata))) {
		kfree(qp);
		return;
	}
	if (init.qp_type != IB_QPT_XRC_TGT)
		check_qp(&init, &asked, &req);

	/* A verb with no request of its own may refuse one, and has then done nothing. */
	begin(&req, 0, 0);
	if (end(qedr_destroy_qp(qp, udata)))
		kfree(qp);
	else
		rig_destroy_qp(qp);
}

void fuzz(void)
{
	static void (*const verbs[])(void) = { try_qp, try_srq, try_resize, try_cq, try_pd };

	rig_qed.rdma_resize_cq = resize_cq;
	qedr_unproven = !input_below(2);
	rig_open(input_below(2));
	rig.dev->info.user_dpm_enabled = input_below(2);
	SET_FIELD(rig.dev->caps.dev_caps, QED_RDMA_DEV_CAP_RESIZE_CQ_OP, 1);
	xrcd = rig_create_xrcd();
	cq = NULL;
	srq = NULL;

	if (open_context()) {
		while (input_left())
			(cq ? verbs[input_below(ARRAY_SIZE(verbs))] : try_cq)();
		rig_destroy_srq(srq);
		rig_destroy_cq(cq);
		qedr_dealloc_ucontext(context);
	}
	close_context();
	rig_destroy_xrcd(xrcd);
	rig_close();
}
