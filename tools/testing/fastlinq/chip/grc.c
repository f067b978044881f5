// SPDX-License-Identifier: GPL-2.0
#include <sys/mman.h>

#include "chip/grc.h"
#include "chip/grc_trace.h"
#include "core/adapter.h"

#define MAX_WATCHES 24

struct grc {
	u8 *memory;
	struct work_list waiters;
	const struct grc_watch *watches[MAX_WATCHES];
	unsigned int watch_count;
};

void grc_create(struct adapter *a)
{
	struct grc *grc = xzalloc(sizeof(*grc));

	/* Mostly untouched, so it costs only the pages in use. */
	grc->memory = mmap(NULL, GRC_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);
	if (grc->memory == MAP_FAILED)
		die("cannot allocate the register space: %m");
	TAILQ_INIT(&grc->waiters);
	a->grc = grc;
}

void grc_destroy(struct adapter *a)
{
	munmap(a->grc->memory, GRC_SIZE);
	free(a->grc);
}

void *grc_at(const struct adapter *a, u32 addr)
{
	return a->grc->memory + addr;
}

static u64 load(const struct adapter *a, u32 addr, size_t len)
{
	u64 value = 0;

	memcpy(&value, grc_at(a, addr), len);
	return value;
}

u16 grc_get16(const struct adapter *a, u32 addr)
{
	return load(a, addr, sizeof(u16));
}

u32 grc_get(const struct adapter *a, u32 addr)
{
	return load(a, addr, sizeof(u32));
}

u64 grc_get64(const struct adapter *a, u32 addr)
{
	return load(a, addr, sizeof(u64));
}

void grc_set(struct adapter *a, u32 addr, u32 value)
{
	memcpy(grc_at(a, addr), &value, sizeof(value));
}

void grc_count(struct adapter *a, u32 addr, u64 amount)
{
	amount += grc_get64(a, addr);
	memcpy(grc_at(a, addr), &amount, sizeof(amount));
}

void grc_wait(struct adapter *a, struct work *work)
{
	work_park(work, &a->grc->waiters);
}

void grc_clear_storms(struct adapter *a)
{
	madvise(grc_at(a, TSTORM_RAM), GRC_SIZE - TSTORM_RAM, MADV_DONTNEED);
}

void grc_watch(struct adapter *a, const struct grc_watch *table)
{
	for (; table->written; table++) {
		if (a->grc->watch_count == MAX_WATCHES)
			die("too many watched registers");
		a->grc->watches[a->grc->watch_count++] = table;
	}
}

bool grc_check(struct adapter *a, u64 addr, size_t len)
{
	if (addr <= GRC_SIZE && len <= GRC_SIZE - addr)
		return true;
	violation(a, "register-range", "%zu bytes at %#llx lie outside the chip", len, addr);
	return false;
}

void grc_write(struct adapter *a, u64 addr, const void *data, size_t len)
{
	struct grc *grc = a->grc;

	if (!grc_check(a, addr, len))
		return;
	grc_trace_write(a, addr, data, len);
	memcpy(grc_at(a, addr), data, len);
	if (addr + len > TSTORM_RAM)
		work_wake_all(&grc->waiters);

	for (unsigned int i = 0; i < grc->watch_count; i++) {
		const struct grc_watch *watch = grc->watches[i];
		u64 end = min(addr + len, watch->addr + 4ULL * watch->dwords);

		for (u64 at = max(addr & ~3ULL, watch->addr); at < end; at += 4)
			watch->written(a, (at - watch->addr) / 4, grc_get(a, at));
	}
}
