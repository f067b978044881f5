// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Memory regions: DMA, user and fast-registration. */
#include <rdma/ib_umem.h>
#include <rdma/iter.h>

#include "cmd.h"
#include "verbs.h"

static struct qedr_mr *qedr_mr_new(struct ib_pd *ibpd, gfp_t gfp)
{
	struct qedr_object *object;
	struct qedr_mr *mr;

	object = qedr_object_alloc(to_qedr_dev(ibpd->device), QEDR_RES_MR);
	if (IS_ERR(object))
		return ERR_CAST(object);

	mr = kzalloc_obj(*mr, gfp);
	if (!mr) {
		qedr_object_release(object, NULL, NULL);
		return ERR_PTR(-ENOMEM);
	}
	mr->object = object;
	qedr_object_refer(object, to_qedr_pd(ibpd)->object);
	return mr;
}

static void qedr_mr_free(struct qedr_mr *mr)
{
	qedr_object_release(mr->object, &mr->mem, NULL);
	kfree(mr);
}

static struct ib_mr *qedr_mr_fail(struct qedr_mr *mr, int err)
{
	qedr_mr_free(mr);
	return ERR_PTR(err);
}

/* Adds what all kinds of region share to @params, and creates the region. */
static struct ib_mr *
qedr_mr_register(struct ib_pd *ibpd, struct qedr_mr *mr, int access,
		 struct qed_rdma_register_tid_in_params *params)
{
	int err;

	params->pd = to_qedr_pd(ibpd)->id;
	params->pbl_two_level = mr->mem.pbl.leaves;
	params->pbl_page_size_log = mr->mem.pbl.shape.table_shift;
	params->local_read = true;
	params->local_write = access & IB_ACCESS_LOCAL_WRITE;
	params->remote_read = access & IB_ACCESS_REMOTE_READ;
	params->remote_write = access & IB_ACCESS_REMOTE_WRITE;
	params->remote_atomic = access & IB_ACCESS_REMOTE_ATOMIC;

	err = qedr_cmd_create_mr(to_qedr_dev(ibpd->device), params);
	if (qedr_object_created(mr->object, params->itid, err))
		return qedr_mr_fail(mr, err);

	mr->ibmr.lkey = params->itid << QEDR_KEY_ID_SHIFT;
	mr->ibmr.rkey = mr->ibmr.lkey;
	return &mr->ibmr;
}

static int qedr_mr_alloc_pbl(struct qedr_dev *dev, struct qedr_mr *mr, u64 pages)
{
	struct qedr_pbl_shape shape;
	int err;

	err = qedr_mr_pbl_shape(&shape, pages);
	if (err)
		return err;
	mr->max_pages = pages;
	return qedr_pbl_alloc(&dev->pdev->dev, &mr->mem.pbl, shape);
}

struct ib_mr *qedr_get_dma_mr(struct ib_pd *ibpd, int access)
{
	struct qed_rdma_register_tid_in_params params = {
		.tid_type = QED_RDMA_TID_REGISTERED_MR,
		.dma_mr = true,
	};
	struct qedr_mr *mr = qedr_mr_new(ibpd, GFP_KERNEL);

	if (IS_ERR(mr))
		return ERR_CAST(mr);
	return qedr_mr_register(ibpd, mr, access, &params);
}

/* Lists the pinned memory in the largest of our page sizes that it allows. */
static int qedr_mr_list_pages(struct qedr_dev *dev, struct qedr_mr *mr, u64 iova)
{
	struct ib_umem *umem = mr->mem.umem;
	struct ib_block_iter iter;
	unsigned long page_size;
	int err;

	page_size = ib_umem_find_best_pgsz(umem, dev->limits.mr_page_sizes, iova);
	if (!page_size)
		return -EINVAL;
	mr->page_shift = ilog2(page_size);

	err = qedr_mr_alloc_pbl(dev, mr, ib_umem_num_dma_blocks(umem, page_size));
	if (err)
		return err;

	rdma_umem_for_each_dma_block(umem, &iter, page_size)
		qedr_pbl_set(&mr->mem.pbl, mr->pages++,
			     rdma_block_iter_dma_address(&iter));
	return 0;
}

struct ib_mr *qedr_reg_user_mr(struct ib_pd *ibpd, u64 addr, u64 length,
			       u64 iova, int access, struct ib_dmah *dmah,
			       struct ib_udata *udata)
{
	struct qed_rdma_register_tid_in_params params = {
		.tid_type = QED_RDMA_TID_REGISTERED_MR,
		.vaddr = iova,
		.length = length,
	};
	struct qedr_dev *dev = to_qedr_dev(ibpd->device);
	struct qedr_mr *mr;
	int err;

	err = ib_no_udata_io(udata);
	if (err)
		return ERR_PTR(err);
	/* A region whose iova is 0 is zero-based without firmware knowing. */
	if (dmah || (access & IB_ZERO_BASED && iova))
		return ERR_PTR(-EOPNOTSUPP);
	if (!length || length > dev->limits.mr_bytes)
		return ERR_PTR(-EINVAL);

	mr = qedr_mr_new(ibpd, GFP_KERNEL_ACCOUNT);
	if (IS_ERR(mr))
		return ERR_CAST(mr);

	err = qedr_mem_pin(dev, &mr->mem, addr, length, access);
	if (!err)
		err = qedr_mr_list_pages(dev, mr, iova);
	if (err)
		return qedr_mr_fail(mr, err);

	params.pbl_ptr = mr->mem.pbl.root.bus;
	params.page_size_log = mr->page_shift;
	return qedr_mr_register(ibpd, mr, access, &params);
}

/* Firmware learns the list's shape now, and its address with each request. */
struct ib_mr *qedr_alloc_mr(struct ib_pd *ibpd, enum ib_mr_type type,
			    u32 max_pages)
{
	struct qed_rdma_register_tid_in_params params = {
		.tid_type = QED_RDMA_TID_FMR,
		.phy_mr = true,
	};
	struct qedr_dev *dev = to_qedr_dev(ibpd->device);
	struct qedr_mr *mr;
	int err;

	if (type != IB_MR_TYPE_MEM_REG)
		return ERR_PTR(-EOPNOTSUPP);
	if (max_pages > dev->limits.fast_reg_pages)
		return ERR_PTR(-EINVAL);

	mr = qedr_mr_new(ibpd, GFP_KERNEL);
	if (IS_ERR(mr))
		return ERR_CAST(mr);

	err = qedr_mr_alloc_pbl(dev, mr, max_pages);
	if (err)
		return qedr_mr_fail(mr, err);
	return qedr_mr_register(ibpd, mr, 0, &params);
}

static int qedr_mr_add_page(struct ib_mr *ibmr, u64 addr)
{
	struct qedr_mr *mr = to_qedr_mr(ibmr);

	if (unlikely(mr->pages == mr->max_pages))
		return -ENOMEM;
	qedr_pbl_set(&mr->mem.pbl, mr->pages++, addr);
	return 0;
}

int qedr_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int count,
		   unsigned int *offset)
{
	to_qedr_mr(ibmr)->pages = 0;
	return ib_sg_to_pages(ibmr, sg, count, offset, qedr_mr_add_page);
}

int qedr_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	int err = ib_no_udata_io(udata);

	if (!err)
		qedr_mr_free(to_qedr_mr(ibmr));
	return err;
}
