// SPDX-License-Identifier: GPL-2.0
/* qed here grants every request, and hands out the lowest free id. */
#include <linux/qed/iwarp_common.h>
#include <linux/qed/roce_common.h>

#include "iwarp.h"
#include "rig.h"

#define RIG_IDS	64

struct rig rig;

static u64 ids_in_use;
static int doorbells;

static int take_id(void *context, u16 *id)
{
	expect(ids_in_use != U64_MAX);
	*id = __ffs64(~ids_in_use);
	ids_in_use |= BIT_ULL(*id);
	return 0;
}

static void free_id(void *context, u16 id)
{
	expect(ids_in_use & BIT_ULL(id));
	ids_in_use &= ~BIT_ULL(id);
}

static int add_user(void *context, struct qed_rdma_add_user_out_params *out)
{
	static u64 dpi[SZ_4K / sizeof(u64)];

	out->dpi_addr = dpi;
	out->dpi_size = sizeof(dpi);
	return take_id(context, &out->dpi);
}

static int create_cq(void *context, struct qed_rdma_create_cq_in_params *in, u16 *id)
{
	rig.cq = *in;
	return take_id(context, id);
}

static int destroy_cq(void *context, struct qed_rdma_destroy_cq_in_params *in,
		      struct qed_rdma_destroy_cq_out_params *out)
{
	free_id(context, in->icid);
	return 0;
}

static int create_srq(void *context, struct qed_rdma_create_srq_in_params *in,
		      struct qed_rdma_create_srq_out_params *out)
{
	rig.srq = *in;
	return take_id(context, &out->srq_id);
}

static int destroy_srq(void *context, struct qed_rdma_destroy_srq_in_params *in)
{
	free_id(context, in->srq_id);
	return 0;
}

struct qed_rdma_qp {
	u16 id;
	void *sq_pbl, *rq_pbl;
};

static struct qed_rdma_qp *create_qp(void *context, struct qed_rdma_create_qp_in_params *in,
				     struct qed_rdma_create_qp_out_params *out)
{
	struct qed_rdma_qp *qp = rig_zalloc(sizeof(*qp));

	rig.qp = *in;
	take_id(context, &qp->id);
	if (rig.dev->iwarp) {
		qp->sq_pbl = rig_zalloc(IWARP_SHARED_QUEUE_PAGE_SQ_PBL_MAX_SIZE);
		qp->rq_pbl = rig_zalloc(IWARP_SHARED_QUEUE_PAGE_RQ_PBL_MAX_SIZE);
		rig.qp.sq_pbl_ptr = (uintptr_t)qp->sq_pbl;
		rig.qp.rq_pbl_ptr = (uintptr_t)qp->rq_pbl;
	}
	*out = (struct qed_rdma_create_qp_out_params) {
		.icid = 2 * qp->id, .qp_id = 0xff0000 | 2 * qp->id,
		.sq_pbl_virt = qp->sq_pbl, .rq_pbl_virt = qp->rq_pbl,
	};
	return qp;
}

static int modify_qp(void *context, struct qed_rdma_qp *qp, struct qed_rdma_modify_qp_in_params *in)
{
	return 0;
}

static int destroy_qp(void *context, struct qed_rdma_qp *qp)
{
	free_id(context, qp->id);
	kfree(qp->sq_pbl);
	kfree(qp->rq_pbl);
	kfree(qp);
	return 0;
}

static int set_mac_filter(struct qed_dev *cdev, u8 *old, const u8 *new)
{
	return 0;
}

static int add_doorbell(struct qed_dev *cdev, void __iomem *reg, void *value,
			enum qed_db_rec_width width, enum qed_db_rec_space space)
{
	doorbells++;
	return 0;
}

static int remove_doorbell(struct qed_dev *cdev, void __iomem *reg, void *value)
{
	doorbells--;
	return 0;
}

struct qed_rdma_ops rig_qed = {
	.common = &(struct qed_common_ops) {
		.db_recovery_add = add_doorbell,
		.db_recovery_del = remove_doorbell,
	},
	.rdma_add_user = add_user,
	.rdma_remove_user = free_id,
	.rdma_alloc_pd = take_id,
	.rdma_dealloc_pd = free_id,
	.rdma_dealloc_xrcd = free_id,
	.rdma_create_cq = create_cq,
	.rdma_destroy_cq = destroy_cq,
	.rdma_create_srq = create_srq,
	.rdma_destroy_srq = destroy_srq,
	.rdma_create_qp = create_qp,
	.rdma_modify_qp = modify_qp,
	.rdma_destroy_qp = destroy_qp,
	.ll2_set_mac_filter = set_mac_filter,
};

/* No iWARP QP here ever connects, so the connection manager is left out. */
void qedr_cm_release_qp(struct qedr_qp *qp)
{
}

/* Never fails, whatever kernel.allocation_fails_in says. */
void *rig_zalloc(size_t size)
{
	kernel.allocations++;
	return __builtin_calloc(1, size);
}

/* Those of a card that bear on a ring's size */
static void read_limits(struct qedr_dev *dev)
{
	dev->caps = (struct qed_rdma_device) {
		.max_wqe = S16_MAX,
		.max_srq_wr = S16_MAX,
		.max_cqe = S32_MAX - 1,
		.max_sge = QEDR_MAX_SGE,
		.max_inline = dev->iwarp ? IWARP_REQ_MAX_INLINE_DATA_SIZE :
					   ROCE_REQ_MAX_INLINE_DATA_SIZE,
		.max_qp_req_rd_atomic_resc = 32,
		.max_qp_resp_rd_atomic_resc = 32,
	};
	qedr_derive_limits(&dev->limits, &dev->caps, dev->iwarp, PAGE_SIZE);
	for (int kind = 0; kind < QEDR_RES_COUNT; kind++)
		dev->quota[kind].limit = RIG_IDS;
}

void rig_open(bool iwarp)
{
	static struct net_device ndev = { .mtu = ETH_DATA_LEN, .dev_addr = "\2\0\0\0\0\1" };
	static struct pci_dev pdev;
	static struct qedr_dev device;
	struct qedr_dev *dev = memset(&device, 0, sizeof(device));

	rig.dev = dev;
	dev->pdev = &pdev;
	dev->ndev = &ndev;
	dev->ops = &rig_qed;
	dev->iwarp = iwarp;
	dev->transport = iwarp ? &qedr_iwarp_transport : &qedr_roce_transport;
	INIT_LIST_HEAD(&dev->held_objects);
	xa_init_flags(&dev->qp_numbers, XA_FLAGS_LOCK_IRQ);
	qedr_event_init(dev);
	read_limits(dev);

	dev->ibdev.ops.mmap_free = qedr_mmap_free;
	dev->ibdev.num_comp_vectors = 1;
	dev->cnqs = rig_zalloc(sizeof(*dev->cnqs));
	dev->cnqs->dev = dev;
	xa_init_flags(&dev->cnqs->cqs, XA_FLAGS_ALLOC | XA_FLAGS_LOCK_IRQ);

	rig.pd = rig_new(pd);
	expect(!qedr_dpi_alloc(dev, &dev->dpi));
	expect(!qedr_alloc_pd(rig.pd, NULL));
	expect(iwarp || !qedr_gsi_init(dev));
}

void rig_close(void)
{
	struct qedr_dev *dev = rig.dev;

	if (!dev->iwarp)
		qedr_gsi_cleanup(dev);
	qedr_dealloc_pd(rig.pd, NULL);
	kfree(rig.pd);
	qedr_dpi_free(&dev->dpi);

	expect(xa_empty(&dev->cnqs->cqs) && xa_empty(&dev->srqs));
	expect(xa_empty(&dev->qp_numbers) && xa_empty(&dev->qp_handles));
	kfree(dev->cnqs);
	synchronize_rcu();

	for (int kind = 0; kind < QEDR_RES_COUNT; kind++)
		expect(!atomic_read(&dev->quota[kind].used));
	expect(!kernel_run_work());
	expect(!kernel.allocations);
	expect(!kernel.locks);
	expect(!ids_in_use);
	expect(!doorbells);
}

struct ib_xrcd *rig_create_xrcd(void)
{
	struct ib_xrcd *ibxrcd = rig_new(xrcd);
	struct qedr_xrcd *xrcd = to_qedr_xrcd(ibxrcd);

	xrcd->object = qedr_object_alloc(rig.dev, QEDR_RES_XRCD);
	take_id(NULL, &xrcd->id);
	qedr_object_created(xrcd->object, xrcd->id, 0);
	return ibxrcd;
}

void rig_destroy_xrcd(struct ib_xrcd *xrcd)
{
	qedr_dealloc_xrcd(xrcd, NULL);
	kfree(xrcd);
}

struct ib_cq *rig_create_cq(unsigned int entries)
{
	struct ib_cq *cq = rig_new(cq);

	expect(!qedr_create_cq(cq, &(struct ib_cq_init_attr) { .cqe = entries }, NULL));
	return cq;
}

void rig_destroy_cq(struct ib_cq *cq)
{
	if (cq)
		expect(!qedr_destroy_cq(cq, NULL));
	kfree(cq);
}

struct ib_qp *rig_new_qp(const struct ib_qp_init_attr *init)
{
	struct ib_qp *qp = rig_new(qp);

	qp->pd = rig.pd;
	qp->qp_type = init->qp_type;
	qp->srq = init->srq;
	return qp;
}

void rig_destroy_qp(struct ib_qp *qp)
{
	if (qp)
		expect(!qedr_destroy_qp(qp, NULL));
	kfree(qp);
}

int rig_move(struct ib_qp *qp, enum ib_qp_state state)
{
	return qedr_modify_qp(qp, &(struct ib_qp_attr) { .qp_state = state }, IB_QP_STATE, NULL);
}

struct ib_srq *rig_new_srq(const struct ib_srq_init_attr *init)
{
	struct ib_srq *srq = rig_new(srq);

	srq->pd = rig.pd;
	srq->srq_type = init->srq_type;
	srq->ext.cq = init->ext.cq;
	srq->ext.xrc.xrcd = init->ext.xrc.xrcd;
	return srq;
}

void rig_destroy_srq(struct ib_srq *srq)
{
	if (srq)
		expect(!qedr_destroy_srq(srq, NULL));
	kfree(srq);
}

int rig_poll(struct ib_cq *cq, int budget, void (*take)(const struct ib_wc *wc))
{
	/* On the heap, for ASan to see a completion too many */
	struct ib_wc *wc = rig_zalloc(budget * sizeof(*wc));
	int count = qedr_poll_cq(cq, budget, wc);

	expect(count >= 0 && count <= budget);
	for (int i = 0; i < count; i++)
		take(&wc[i]);
	kfree(wc);
	return count;
}
