// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "host/iomap.h"

/* Behind an IOMMU each buffer is a range of the same file, which is mapped only once. */
struct iomap_file {
	struct iomap_file *next;
	struct stat stat;
	bool writable;
	u8 *memory;
};

struct iomap_range {
	u64 first, last;
	u8 *memory;
	bool readable, writable;
};

static struct iomap_file *map_file(struct iomap *map, int fd, bool writable)
{
	struct iomap_file *file;
	struct stat stat;
	void *memory;

	if (fstat(fd, &stat))
		return NULL;
	for (file = map->files; file; file = file->next)
		if (file->stat.st_dev == stat.st_dev && file->stat.st_ino == stat.st_ino &&
		    file->stat.st_size == stat.st_size && file->writable >= writable)
			return file;

	memory = mmap(NULL, stat.st_size, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, fd,
		      0);
	if (memory == MAP_FAILED)
		return NULL;
	map->files = xmemdup(&(struct iomap_file){ map->files, stat, writable, memory },
			     sizeof(*file));
	return map->files;
}

/* The first range that ends at or after @addr. */
static size_t search(const struct iomap *map, u64 addr)
{
	size_t low = 0, high = map->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (map->ranges[middle].last < addr)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

int iomap_add(struct iomap *map, const struct iomap_request *request)
{
	u64 last = request->addr + request->size - 1;
	size_t slot = search(map, request->addr);
	struct iomap_file *file;

	if (!request->size || last < request->addr)
		return -EINVAL;
	if (slot < map->count && map->ranges[slot].first <= last)
		return -EEXIST;

	file = map_file(map, request->fd, request->writable);
	if (!file)
		return -errno;
	if (request->offset > file->stat.st_size ||
	    request->size > file->stat.st_size - request->offset)
		return -EINVAL;

	if (map->count == map->room) {
		map->room = 2 * map->room + 16;
		map->ranges = xrealloc(map->ranges, map->room * sizeof(*map->ranges));
	}
	memmove(map->ranges + slot + 1, map->ranges + slot,
		(map->count++ - slot) * sizeof(*map->ranges));
	map->ranges[slot] = (struct iomap_range){
		request->addr, last, file->memory + request->offset, request->readable,
		request->writable
	};
	return 0;
}

int iomap_remove(struct iomap *map, u64 addr, u64 size)
{
	size_t from = search(map, addr), to = from;
	u64 last = addr + size - 1;

	if (!size || last < addr)
		return -EINVAL;
	while (to < map->count && map->ranges[to].first <= last)
		to++;
	if (to == from)
		return 0;
	if (map->ranges[from].first < addr || map->ranges[to - 1].last > last)
		return -EINVAL;

	memmove(map->ranges + from, map->ranges + to, (map->count - to) * sizeof(*map->ranges));
	map->count -= to - from;
	return 0;
}

void iomap_clear(struct iomap *map)
{
	while (map->files) {
		struct iomap_file *file = map->files;

		map->files = file->next;
		munmap(file->memory, file->stat.st_size);
		free(file);
	}
	free(map->ranges);
	*map = (struct iomap){};
}

void *iomap_translate(const struct iomap *map, u64 addr, size_t *len, bool write)
{
	size_t slot = search(map, addr);
	const struct iomap_range *range;

	if (slot == map->count)
		return NULL;
	range = &map->ranges[slot];
	if (range->first > addr || !(write ? range->writable : range->readable))
		return NULL;
	*len = min(*len, range->last - addr + 1);
	return range->memory + (addr - range->first);
}
