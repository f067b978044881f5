/* SPDX-License-Identifier: GPL-2.0 */
/* The bus addresses at which a client has mapped its memory for one adapter. */
#ifndef FASTLINQ_IOMAP_H
#define FASTLINQ_IOMAP_H

#include "lib/base.h"

/* Empty when zeroed. */
struct iomap {
	struct iomap_range *ranges;	/* sorted, and disjoint */
	size_t count, room;
	struct iomap_file *files;
};

struct iomap_request {
	u64 addr;
	u64 size;
	int fd;		/* stays the caller's */
	u64 offset;
	bool readable, writable;
};

/* Both return 0 or a negative errno. Only whole ranges can be removed. */
int iomap_add(struct iomap *map, const struct iomap_request *request);
int iomap_remove(struct iomap *map, u64 addr, u64 size);
void iomap_clear(struct iomap *map);

/* As struct host's translate(). */
void *iomap_translate(const struct iomap *map, u64 addr, size_t *len, bool write);

#endif
