// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Memory regions (DMA, user, dma-buf and fast-registration), and memory windows. */
#include <rdma/ib_umem.h>
#include <rdma/iter.h>

#include "cmd.h"
#include "verbs.h"

/* Regions and windows share firmware's ids, and so a quota. */
static struct qedr_object *qedr_key_alloc(struct ib_pd *ibpd)
{
	struct qedr_object *object;

	object = qedr_object_alloc(to_qedr_dev(ibpd->device), QEDR_RES_MR);
	if (!IS_ERR(object))
		qedr_object_refer(object, to_qedr_pd(ibpd)->object);
	return object;
}

static int qedr_key_create(struct qedr_object *object,
			   struct qed_rdma_register_tid_in_params *params)
{
	int err = qedr_cmd_create_mr(object->dev, params);

	return qedr_object_created(object, params->itid, err);
}

static u32 qedr_key(const struct qedr_object *object)
{
	return object->id << QEDR_KEY_ID_SHIFT;
}

static struct qedr_mr *qedr_mr_new(struct ib_pd *ibpd, int access, gfp_t gfp)
{
	struct qedr_object *object = qedr_key_alloc(ibpd);
	struct qedr_mr *mr;

	if (IS_ERR(object))
		return ERR_CAST(object);

	mr = kzalloc_obj(*mr, gfp);
	if (!mr) {
		qedr_object_release(object, NULL, NULL);
		return ERR_PTR(-ENOMEM);
	}
	mr->object = object;
	mr->access = access;
	return mr;
}

static void qedr_mr_free(struct qedr_mr *mr)
{
	qedr_object_release(mr->object, &mr->mem, NULL);
	kfree(mr);
}

/* The last step of every create */
static struct ib_mr *qedr_mr_finish(struct qedr_mr *mr, int err)
{
	if (err) {
		qedr_mr_free(mr);
		return ERR_PTR(err);
	}
	mr->ibmr.lkey = qedr_key(mr->object);
	mr->ibmr.rkey = mr->ibmr.lkey;
	return &mr->ibmr;
}

static bool qedr_mr_takes_windows(const struct qedr_mr *mr)
{
	return qedr_unproven && mr->access & IB_ACCESS_MW_BIND;
}

/* Adds what all kinds of region share to @params. */
static void qedr_mr_describe(struct qed_rdma_register_tid_in_params *params, struct ib_pd *ibpd,
			     const struct qedr_mr *mr, const struct qedr_pbl *pbl)
{
	params->pd = to_qedr_pd(ibpd)->id;
	params->pbl_two_level = pbl->leaves;
	params->pbl_page_size_log = pbl->shape.table_shift;
	params->local_read = true;
	params->local_write = mr->access & IB_ACCESS_LOCAL_WRITE;
	params->remote_read = mr->access & IB_ACCESS_REMOTE_READ;
	params->remote_write = mr->access & IB_ACCESS_REMOTE_WRITE;
	params->remote_atomic = mr->access & IB_ACCESS_REMOTE_ATOMIC;
}

static int qedr_mr_alloc_pbl(struct qedr_dev *dev, struct qedr_mr *mr, struct qedr_pbl *pbl,
			     u64 pages)
{
	struct qedr_pbl_shape shape;
	int err;

	err = qedr_mr_pbl_shape(&shape, pages);
	if (err)
		return qedr_refuse(&dev->ibdev, err,
				   "an MR of %llu pages does not fit a two-level list", pages);
	mr->max_pages = pages;
	return qedr_pbl_alloc(&dev->pdev->dev, pbl, shape);
}

struct ib_mr *qedr_get_dma_mr(struct ib_pd *ibpd, int access)
{
	struct qed_rdma_register_tid_in_params params = {
		.tid_type = QED_RDMA_TID_REGISTERED_MR,
		.dma_mr = true,
	};
	struct qedr_mr *mr = qedr_mr_new(ibpd, access, GFP_KERNEL);

	if (IS_ERR(mr))
		return ERR_CAST(mr);
	qedr_mr_describe(&params, ibpd, mr, &mr->mem.pbl);
	return qedr_mr_finish(mr, qedr_key_create(mr->object, &params));
}

/* Checks what user space asks for, and starts a region that has no pages yet. */
static struct qedr_mr *qedr_mr_new_user(struct ib_pd *ibpd, u64 iova, u64 length,
					int access, struct ib_dmah *dmah)
{
	struct ib_device *ibdev = ibpd->device;
	struct qedr_mr *mr;
	int err;

	if (dmah)
		err = qedr_refuse(ibdev, -EOPNOTSUPP, "an MR cannot have a DMA handle");
	/* A region whose iova is 0 is zero-based without firmware knowing. */
	else if (access & IB_ZERO_BASED && iova)
		err = qedr_refuse(ibdev, -EOPNOTSUPP,
				  "iova is %#llx, and must be 0 in a zero-based MR", iova);
	else
		err = qedr_check_range(ibdev, "MR length", length, 1,
				       to_qedr_dev(ibdev)->limits.mr_bytes);
	if (err)
		return ERR_PTR(err);

	mr = qedr_mr_new(ibpd, access, GFP_KERNEL_ACCOUNT);
	if (IS_ERR(mr))
		return mr;

	/* The core fills these in only after a plain registration. */
	mr->ibmr.iova = iova;
	mr->ibmr.length = length;
	return mr;
}

/* Lists the pinned memory in the largest of our page sizes that it allows. */
static int qedr_mr_list_pages(struct qedr_dev *dev, struct qedr_mr *mr, struct qedr_mem *mem)
{
	struct ib_umem *umem = mem->umem;
	struct ib_block_iter iter;
	unsigned long page_size;
	int err;

	page_size = ib_umem_find_best_pgsz(umem, dev->limits.mr_page_sizes, mr->ibmr.iova);
	if (!page_size)
		return qedr_refuse(&dev->ibdev, -EINVAL,
				   "iova %#llx and the memory suit none of the page sizes %#x",
				   mr->ibmr.iova, dev->limits.mr_page_sizes);
	mr->page_shift = ilog2(page_size);

	err = qedr_mr_alloc_pbl(dev, mr, &mem->pbl, ib_umem_num_dma_blocks(umem, page_size));
	if (err)
		return err;

	mr->pages = 0;
	rdma_umem_for_each_dma_block(umem, &iter, page_size)
		qedr_pbl_set(&mem->pbl, mr->pages++, rdma_block_iter_dma_address(&iter));
	return 0;
}

static struct qed_rdma_register_tid_in_params
qedr_mr_describe_user(struct ib_pd *ibpd, const struct qedr_mr *mr, const struct qedr_pbl *pbl)
{
	struct qed_rdma_register_tid_in_params params = {
		.tid_type = QED_RDMA_TID_REGISTERED_MR,
		.vaddr = mr->ibmr.iova,
		.length = mr->ibmr.length,
		.pbl_ptr = pbl->root.bus,
		.page_size_log = mr->page_shift,
		.mw_bind = qedr_mr_takes_windows(mr),
	};

	qedr_mr_describe(&params, ibpd, mr, pbl);
	return params;
}

static int qedr_mr_register_user(struct ib_pd *ibpd, struct qedr_mr *mr)
{
	struct qed_rdma_register_tid_in_params params;
	int err;

	err = qedr_mr_list_pages(to_qedr_dev(ibpd->device), mr, &mr->mem);
	if (err)
		return err;
	params = qedr_mr_describe_user(ibpd, mr, &mr->mem.pbl);
	return qedr_key_create(mr->object, &params);
}

struct ib_mr *qedr_reg_user_mr(struct ib_pd *ibpd, u64 addr, u64 length,
			       u64 iova, int access, struct ib_dmah *dmah,
			       struct ib_udata *udata)
{
	struct qedr_dev *dev = to_qedr_dev(ibpd->device);
	struct qedr_mr *mr;
	int err;

	err = ib_no_udata_io(udata);
	if (err)
		return ERR_PTR(err);

	mr = qedr_mr_new_user(ibpd, iova, length, access, dmah);
	if (IS_ERR(mr))
		return ERR_CAST(mr);

	err = qedr_mem_pin(dev, &mr->mem, addr, length, access) ?: qedr_mr_register_user(ibpd, mr);
	return qedr_mr_finish(mr, err);
}

/* Firmware cannot follow pages that move, so the exporter must pin them. */
struct ib_mr *qedr_reg_user_mr_dmabuf(struct ib_pd *ibpd, u64 offset, u64 length,
				      u64 iova, int fd, int access, struct ib_dmah *dmah,
				      struct uverbs_attr_bundle *attrs)
{
	struct qedr_dev *dev = to_qedr_dev(ibpd->device);
	struct ib_umem_dmabuf *pinned;
	struct qedr_mr *mr;
	int err;

	mr = qedr_mr_new_user(ibpd, iova, length, access, dmah);
	if (IS_ERR(mr))
		return ERR_CAST(mr);

	pinned = ib_umem_dmabuf_get_pinned(&dev->ibdev, offset, length, fd, access);
	if (IS_ERR(pinned)) {
		err = qedr_refuse(&dev->ibdev, PTR_ERR(pinned),
				  "cannot pin %llu bytes at offset %llu of dma-buf fd %d: %pe",
				  length, offset, fd, pinned);
		return qedr_mr_finish(mr, err);
	}

	mr->mem.umem = &pinned->umem;
	return qedr_mr_finish(mr, qedr_mr_register_user(ibpd, mr));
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
		err = qedr_refuse(&dev->ibdev, -EOPNOTSUPP, "mr_type is %d, and only %d works",
				  type, IB_MR_TYPE_MEM_REG);
	else
		err = qedr_check_range(&dev->ibdev, "max_num_sg", max_pages, 0,
				       dev->limits.fast_reg_pages);
	if (err)
		return ERR_PTR(err);

	mr = qedr_mr_new(ibpd, 0, GFP_KERNEL);
	if (IS_ERR(mr))
		return ERR_CAST(mr);

	err = qedr_mr_alloc_pbl(dev, mr, &mr->mem.pbl, max_pages);
	if (err)
		return qedr_mr_finish(mr, err);
	qedr_mr_describe(&params, ibpd, mr, &mr->mem.pbl);
	return qedr_mr_finish(mr, qedr_key_create(mr->object, &params));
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

/* The kernel never sees a bind, so only firmware's refusal can tell of one. */
static bool qedr_mr_may_be_bound(const struct qedr_mr *mr)
{
	struct qedr_pd *pd = to_qedr_pd(mr->ibmr.pd);

	lockdep_assert_held(&pd->windows_sem);
	return qedr_mr_takes_windows(mr) && pd->windows;
}

/* Ends the region's keys. After an error they go on working. */
static int qedr_mr_revoke(struct qedr_mr *mr)
{
	int err = qedr_object_revoke_mr(mr->object, qedr_mr_may_be_bound(mr));

	if (err == -EBUSY)
		return qedr_refuse(mr->ibmr.device, err,
				   "MR %u is in use, and its PD has %u windows",
				   mr->ibmr.res.id, to_qedr_pd(mr->ibmr.pd)->windows);
	return err;
}

/*
 * Ends @old, and gives its keys to @mr. That takes a second registration of @mr,
 * and no driver is known to have given firmware two on one page list.
 */
static int qedr_mr_take_over(struct ib_pd *ibpd, struct qedr_mr *mr, struct qedr_mr *old)
{
	struct qedr_dev *dev = to_qedr_dev(ibpd->device);
	struct qedr_mem second = { .umem = mr->mem.umem };
	struct qed_rdma_register_tid_in_params params;
	int err;

	err = qedr_mr_list_pages(dev, mr, &second);
	if (err)
		return err;
	second.umem = NULL;

	scoped_guard(rwsem_read, &to_qedr_pd(old->ibmr.pd)->windows_sem)
		err = qedr_mr_revoke(old);
	if (err) {
		qedr_mem_free(dev, &second);
		return err;
	}

	/* Each list goes with the id that it was registered under. */
	params = qedr_mr_describe_user(ibpd, mr, &second.pbl);
	if (qedr_object_inherit_mr_id(mr->object, old->object, &params))
		swap(mr->mem.pbl, second.pbl);
	old->object->mem[1] = second;

	/* The core frees it next, and that must not be refused. */
	old->access = 0;
	return 0;
}

/* A window can be bound to the new region already. Its end must then find that held. */
static struct ib_mr *qedr_mr_finish_rereg(struct ib_pd *ibpd, struct qedr_mr *mr, int err)
{
	guard(rwsem_read)(&to_qedr_pd(ibpd)->windows_sem);
	return qedr_mr_finish(mr, err);
}

/* The program may have unmapped or replaced the pages, so they are not looked up again. */
static struct ib_mr *qedr_mr_reuse_pages(struct qedr_mr *old, struct ib_pd *ibpd, int access)
{
	struct qedr_mr *mr;
	int err;

	if (refcount_read(&old->object->refs) > 1)
		return ERR_PTR(qedr_refuse(ibpd->device, -EBUSY,
					   "firmware has kept an earlier copy of MR %u",
					   old->ibmr.res.id));

	mr = qedr_mr_new_user(ibpd, old->ibmr.iova, old->ibmr.length, access, NULL);
	if (IS_ERR(mr))
		return ERR_CAST(mr);

	mr->mem.umem = old->mem.umem;
	err = qedr_mr_register_user(ibpd, mr) ?: qedr_mr_take_over(ibpd, mr, old);
	if (err) {
		mr->mem.umem = NULL;
		/* If firmware keeps the new region, that must keep the pages. */
		qedr_object_refer(mr->object, old->object);
	} else {
		old->mem.umem = NULL;
	}
	return qedr_mr_finish_rereg(ibpd, mr, err);
}

/*
 * Firmware cannot change a region. A second one is made before the first is
 * given up, so that a failure leaves that as it was. Programs count on the keys
 * staying, so the second then moves to the first one's id if it can.
 */
struct ib_mr *qedr_rereg_user_mr(struct ib_mr *ibmr, int flags, u64 addr, u64 length,
				 u64 iova, int access, struct ib_pd *ibpd,
				 struct ib_udata *udata)
{
	struct qedr_mr *old = to_qedr_mr(ibmr);
	struct ib_umem *umem = old->mem.umem;
	struct qedr_mr *mr;
	struct ib_mr *new;
	int err;

	err = ib_no_udata_io(udata);
	if (!err && umem->is_dmabuf)
		err = qedr_refuse(ibmr->device, -EOPNOTSUPP,
				  "an MR of a dma-buf cannot be registered again");
	if (err)
		return ERR_PTR(err);

	if (!(flags & IB_MR_REREG_ACCESS))
		access = old->access;
	if (!(flags & IB_MR_REREG_TRANS)) {
		if (umem->writable || !ib_access_writable(access))
			return qedr_mr_reuse_pages(old, ibpd, access);

		/* Pages that were pinned for reading may be shared, or a file's. */
		if (umem->owning_mm != current->mm)
			return ERR_PTR(qedr_refuse(ibmr->device, -EACCES,
						   "access %#x would write to another process's read-only MR",
						   access));
		addr = umem->address;
		length = ibmr->length;
		iova = ibmr->iova;
	}

	new = qedr_reg_user_mr(ibpd, addr, length, iova, access, NULL, NULL);
	if (IS_ERR(new))
		return new;
	mr = to_qedr_mr(new);
	return qedr_mr_finish_rereg(ibpd, mr, qedr_mr_take_over(ibpd, mr, old));
}

/*
 * This can fail only while the PD has a window. When a context ends, the core
 * comes back for such a region after it has freed the windows.
 */
int qedr_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct qedr_mr *mr = to_qedr_mr(ibmr);
	int err = ib_no_udata_io(udata);

	if (err)
		return err;
	if (!qedr_mr_takes_windows(mr)) {
		qedr_mr_free(mr);
		return 0;
	}

	guard(rwsem_read)(&to_qedr_pd(ibmr->pd)->windows_sem);
	if (qedr_mr_may_be_bound(mr))
		err = qedr_mr_revoke(mr);
	if (err && !qedr_is_dead(to_qedr_dev(ibmr->device)))
		return err;
	qedr_mr_free(mr);
	return 0;
}

static void qedr_pd_count_window(struct ib_pd *ibpd, int change)
{
	struct qedr_pd *pd = to_qedr_pd(ibpd);

	guard(rwsem_write)(&pd->windows_sem);
	pd->windows += change;
}

/* Firmware has one kind of window, which a work request binds: type 2B. */
int qedr_alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata)
{
	struct qed_rdma_register_tid_in_params params = {
		.tid_type = QED_RDMA_TID_MW,
		.pd = to_qedr_pd(ibmw->pd)->id,
		/* qed would let anything less spill into other flags. */
		.page_size_log = QEDR_HW_PAGE_SHIFT,
		.pbl_page_size_log = QEDR_HW_PAGE_SHIFT,
	};
	struct qedr_mw *mw = to_qedr_mw(ibmw);
	int err;

	err = ib_no_udata_io(udata);
	if (err)
		return err;
	if (ibmw->type != IB_MW_TYPE_2)
		return qedr_refuse(ibmw->device, -EOPNOTSUPP, "mw_type is %d, and only %d works",
				   ibmw->type, IB_MW_TYPE_2);

	mw->object = qedr_key_alloc(ibmw->pd);
	if (IS_ERR(mw->object))
		return PTR_ERR(mw->object);

	/* First, since another thread can guess the key and bind it. */
	qedr_pd_count_window(ibmw->pd, 1);
	err = qedr_key_create(mw->object, &params);
	if (err) {
		qedr_dealloc_mw(ibmw);
		return err;
	}
	ibmw->rkey = qedr_key(mw->object);
	return 0;
}

int qedr_dealloc_mw(struct ib_mw *ibmw)
{
	qedr_object_release(to_qedr_mw(ibmw)->object, NULL, NULL);
	qedr_pd_count_window(ibmw->pd, -1);
	qedr_objects_retry_mrs(to_qedr_pd(ibmw->pd)->object);
	return 0;
}
