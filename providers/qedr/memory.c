// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Memory that is shared with the adapter or the kernel. */
#include <stdlib.h>
#include <sys/mman.h>
#include <util/util.h>

#include "qedr.h"

void *qedr_zalloc(size_t size)
{
	void *object;
	int err;

	err = posix_memalign(&object, QEDR_CACHE_LINE, align(size, QEDR_CACHE_LINE));
	return err ? qedr_fail(err) : memset(object, 0, size);
}

size_t qedr_whole_pages(const struct qedr_context *ctx, size_t size)
{
	return align(size, ctx->page_size);
}

static uint64_t qedr_resource_type(const struct qedr_pages *pages)
{
	return (uint64_t)RDMA_DRIVER_QEDR << 32 | pages->resource;
}

/* A ring shares its pages with nothing, since a child of fork() may lack them. */
static int qedr_ring_map(struct qedr_pages *pages)
{
	void *base = mmap(NULL, pages->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);

	if (base == MAP_FAILED)
		return ENOMEM;
	if (ibv_dontfork_range(base, pages->size)) {
		munmap(base, pages->size);
		return ENOMEM;
	}
	pages->base = base;
	return 0;
}

/* Gives zeroed pages, from the allocator of @domain if it has one. @domain may be NULL. */
int qedr_ring_alloc(struct qedr_pages *pages, struct qedr_pd *domain, enum qedr_resource resource,
		    size_t size)
{
	size_t page_size;
	void *base;

	*pages = (struct qedr_pages) { .size = size, .resource = resource };
	if (!domain || !domain->alloc)
		return qedr_ring_map(pages);

	page_size = to_qedr_context(domain->ibpd.context)->page_size;
	base = domain->alloc(&domain->ibpd, domain->context, size, page_size,
			     qedr_resource_type(pages));
	if (base == IBV_ALLOCATOR_USE_DEFAULT)
		return qedr_ring_map(pages);
	if (!base)
		return ENOMEM;
	if ((uintptr_t)base % page_size) {
		domain->free(&domain->ibpd, domain->context, base, qedr_resource_type(pages));
		return EINVAL;
	}

	/* The allocator should have done this, but old bytes would pass for CQEs. */
	pages->base = memset(base, 0, size);
	pages->allocator = domain;
	return 0;
}

void qedr_ring_free(const struct qedr_pages *pages)
{
	struct qedr_pd *domain = pages->allocator;

	if (domain) {
		domain->free(&domain->ibpd, domain->context, pages->base,
			     qedr_resource_type(pages));
	} else if (pages->base) {
		ibv_dofork_range(pages->base, pages->size);
		munmap(pages->base, pages->size);
	}
}

/* @record_key is 0 if the kernel has no doorbell recovery. */
int qedr_doorbell_map(struct qedr_context *ctx, struct qedr_doorbell *db, uint32_t offset,
		      uint64_t record_key)
{
	void *record = &ctx->no_record;

	if (record_key)
		record = mmap(NULL, ctx->page_size, PROT_WRITE, MAP_SHARED,
			      ctx->ibctx.context.cmd_fd, record_key);
	if (record == MAP_FAILED)
		return errno;

	db->reg = ctx->dpi + offset;
	db->record = record;
	return 0;
}

void qedr_doorbell_unmap(struct qedr_context *ctx, struct qedr_doorbell *db)
{
	if (db->record && db->record != &ctx->no_record)
		munmap(db->record, ctx->page_size);
}
