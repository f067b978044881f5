// SPDX-License-Identifier: GPL-2.0
#include <assert.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>

#include "bus.h"
#include "fake_kernel.h"

#define SLOT_BYTES	1024
#define BURST_BYTES	0x200

_Atomic unsigned int bus_collisions, bus_bursts;
void (*bus_in_burst)(void);
void (*bus_on_write)(size_t offset);
void *bus_sink;

static void *dpi_base;
static atomic_uint words_due[FAKE_DPI_BYTES / SLOT_BYTES];
static _Thread_local char seen[2048];
static _Thread_local size_t seen_length;

static __attribute__((format(printf, 1, 2))) void note(const char *format, ...)
{
	va_list args;

	if (seen_length > sizeof(seen) - 32)
		return;
	va_start(args, format);
	seen_length += vsprintf(seen + seen_length, format, args);
	va_end(args);
}

static void write_burst(size_t offset, uint64_t value)
{
	atomic_uint *due = &words_due[offset / SLOT_BYTES];

	if (offset % SLOT_BYTES) {
		note("%016" PRIx64 " ", __builtin_bswap64(value));
		if (atomic_fetch_sub_explicit(due, 1, memory_order_relaxed) == 1)
			atomic_fetch_add_explicit(&bus_bursts, 1, memory_order_relaxed);
		return;
	}
	note("%zx=%016" PRIx64 " ", offset, value);
	if (atomic_exchange_explicit(due, (value >> 32 & 0x3f) - 1, memory_order_relaxed))
		bus_collisions++;
	if (bus_in_burst)
		bus_in_burst();
}

bool bus_is_burst(size_t offset)
{
	return offset % SLOT_BYTES < BURST_BYTES;
}

void bus_write(void *addr, uint64_t value, size_t bytes)
{
	size_t offset = (uintptr_t)addr - (uintptr_t)dpi_base;

	if (addr && addr == bus_sink)
		return;
	assert(offset < FAKE_DPI_BYTES);
	if (bus_on_write)
		bus_on_write(offset);
	if (bus_is_burst(offset))
		write_burst(offset, value);
	else
		note("%zx=%0*" PRIx64 " ", offset, (int)bytes * 2, value);
}

void bus_fence(void)
{
	note("| ");
}

void bus_read_barrier(void)
{
	note("< ");
}

void bus_attach(void *dpi)
{
	dpi_base = dpi;
	bus_collisions = 0;
	bus_bursts = 0;
	bus_in_burst = NULL;
	bus_take();
}

const char *bus_take(void)
{
	seen[seen_length ? seen_length - 1 : 0] = 0;
	seen_length = 0;
	return seen;
}
