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

/* A ring shares its pages with nothing, since a child of fork() may lack them. */
void *qedr_ring_alloc(size_t size)
{
	void *ring = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (ring == MAP_FAILED)
		return NULL;
	if (ibv_dontfork_range(ring, size)) {
		munmap(ring, size);
		return NULL;
	}
	return ring;
}

void qedr_ring_free(void *ring, size_t size)
{
	if (!ring)
		return;
	ibv_dofork_range(ring, size);
	munmap(ring, size);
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
