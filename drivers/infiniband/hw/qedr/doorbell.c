// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* DPIs, their user mappings, and the replay of doorbells after an overflow. */
#include <rdma/qedr-abi.h>

#include "cmd.h"

/* Either a context's DPI, or a page in which it saves a doorbell */
struct qedr_mapping {
	struct rdma_user_mmap_entry entry;
	struct qedr_dpi dpi;
	struct page *page;
};

static struct qedr_mapping *to_qedr_mapping(struct rdma_user_mmap_entry *entry)
{
	return container_of(entry, struct qedr_mapping, entry);
}

int qedr_dpi_alloc(struct qedr_dev *dev, struct qedr_dpi *dpi)
{
	int err;

	dpi->object = qedr_object_alloc(dev, QEDR_RES_DPI);
	if (IS_ERR(dpi->object))
		return PTR_ERR(dpi->object);

	err = qedr_cmd_alloc_dpi(dev, dpi);
	if (qedr_object_created(dpi->object, dpi->id, err))
		qedr_dpi_free(dpi);
	return err;
}

/* Nobody else gets the DPI while firmware has a CQ that it can ring. */
void qedr_dpi_free(struct qedr_dpi *dpi)
{
	qedr_object_release(dpi->object, NULL, NULL);
}

/*
 * The DPI is a context's first mapping and so takes offset 0, which for a
 * saved-doorbell page would mean "none". Its mapping owns it from here on.
 */
int qedr_dpi_open(struct qedr_ucontext *ucontext)
{
	struct qedr_dev *dev = to_qedr_dev(ucontext->ibucontext.device);
	struct qedr_mapping *mapping;
	int err;

	mapping = kzalloc_obj(*mapping, GFP_KERNEL_ACCOUNT);
	if (!mapping)
		return -ENOMEM;

	err = qedr_dpi_alloc(dev, &mapping->dpi);
	if (err)
		goto err_free_mapping;

	err = rdma_user_mmap_entry_insert(&ucontext->ibucontext,
					  &mapping->entry, mapping->dpi.size);
	if (err)
		goto err_free_dpi;

	ucontext->dpi = mapping->dpi;
	ucontext->dpi_entry = &mapping->entry;
	return 0;

err_free_dpi:
	qedr_dpi_free(&mapping->dpi);
err_free_mapping:
	kfree(mapping);
	return err;
}

int qedr_mmap(struct ib_ucontext *ibucontext, struct vm_area_struct *vma)
{
	struct rdma_user_mmap_entry *entry;
	struct qedr_mapping *mapping;
	int err;

	entry = rdma_user_mmap_entry_get(ibucontext, vma);
	if (!entry)
		return qedr_refuse(ibucontext->device, -EINVAL,
				   "the context has no shared mapping of %lu pages at page %#lx",
				   vma_pages(vma), vma->vm_pgoff);

	mapping = to_qedr_mapping(entry);
	if (mapping->page)
		err = vm_insert_page(vma, vma->vm_start, mapping->page);
	else
		err = rdma_user_mmap_io(ibucontext, vma,
					PHYS_PFN(mapping->dpi.phys),
					mapping->dpi.size,
					pgprot_writecombine(vma->vm_page_prot),
					entry);
	rdma_user_mmap_entry_put(entry);
	return err;
}

void qedr_mmap_free(struct rdma_user_mmap_entry *entry)
{
	struct qedr_mapping *mapping = to_qedr_mapping(entry);

	if (mapping->page)
		put_page(mapping->page);
	else
		qedr_dpi_free(&mapping->dpi);
	kfree(mapping);
}

static int qedr_doorbell_share(struct qedr_doorbell *db,
			       struct qedr_ucontext *ucontext)
{
	struct qedr_mapping *mapping;
	int err = -ENOMEM;

	mapping = kzalloc_obj(*mapping, GFP_KERNEL_ACCOUNT);
	if (!mapping)
		return -ENOMEM;

	mapping->page = alloc_page(GFP_KERNEL_ACCOUNT | __GFP_ZERO);
	if (!mapping->page)
		goto err_free_mapping;

	err = rdma_user_mmap_entry_insert(&ucontext->ibucontext,
					  &mapping->entry, PAGE_SIZE);
	if (err)
		goto err_free_page;

	db->page = &mapping->entry;
	db->replay = page_address(mapping->page);
	return 0;

err_free_page:
	put_page(mapping->page);
err_free_mapping:
	kfree(mapping);
	return err;
}

static void qedr_doorbell_unshare(struct qedr_doorbell *db)
{
	rdma_user_mmap_entry_remove(db->page);
	db->page = NULL;
	db->replay = NULL;
}

/**
 * qedr_doorbell_add() - set up a doorbell, and its replay after an overflow
 * @dev: the device
 * @db: the doorbell
 * @ucontext: the context whose DPI it is in, or NULL for the kernel's
 * @offset: its place in the DPI
 * @initial: the queue's id, and what the kernel replays until it first rings;
 *	a CQ sets that value itself, under its lock
 *
 * A value that user space saves starts as zero, and so does not name the queue.
 * libqedr saves none for a DPM burst: with the id there, an overflow would ring
 * a count of 0 on an SQ that has long moved on.
 *
 * Return: 0, or an errno with nothing left to undo.
 */
int qedr_doorbell_add(struct qedr_dev *dev, struct qedr_doorbell *db,
		      struct qedr_ucontext *ucontext, u32 offset, u32 initial)
{
	bool wide = offset == QEDR_DB_CQ;
	struct qedr_cmd cmd;
	int err;

	db->reg = (ucontext ? ucontext->dpi.base : dev->dpi.base) + offset;
	db->id = FIELD_GET(QEDR_DB_ID, initial);

	/* iWARP's flag doorbell has one value, so user space need not save it. */
	if (!ucontext || offset == QEDR_DB_IWARP_FLAGS) {
		db->replay = &db->last64;
		if (!wide)
			db->last32 = initial;
	} else if (ucontext->flags & QEDR_ALLOC_UCTX_DB_REC) {
		err = qedr_doorbell_share(db, ucontext);
		if (err)
			return err;
	} else {
		return 0;
	}

	cmd = qedr_cmd_begin_local(dev, "add_doorbell");
	if (!cmd.err)
		cmd.err = dev->ops->common->db_recovery_add(dev->cdev, db->reg,
			db->replay, wide ? DB_REC_WIDTH_64B : DB_REC_WIDTH_32B,
			ucontext ? DB_REC_USER : DB_REC_KERNEL);
	err = qedr_cmd_end(&cmd);
	if (err)
		qedr_doorbell_unshare(db);
	return err;
}

/* Must come before the queue's id is freed. Harmless if @db was never added. */
void qedr_doorbell_remove(struct qedr_dev *dev, struct qedr_doorbell *db)
{
	if (!db->replay)
		return;
	dev->ops->common->db_recovery_del(dev->cdev, db->reg, db->replay);
	qedr_doorbell_unshare(db);
}

/* For a work queue that starts again from nothing posted */
void qedr_doorbell_rewind(struct qedr_doorbell *db)
{
	if (db->replay)
		WRITE_ONCE(*(u32 *)db->replay, db->page ? 0 : db->id);
}
