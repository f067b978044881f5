/* SPDX-License-Identifier: GPL-2.0 */
/* What a provider writes to its DPI, as the adapter would see it. */
#ifndef BUS_H
#define BUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* @value is what a little-endian read would give. */
void bus_write(void *addr, uint64_t value, size_t bytes);
void bus_fence(void);
void bus_read_barrier(void);

void bus_attach(void *dpi);
bool bus_is_burst(size_t offset);

/* The one address outside the DPI that may be rung. The adapter sees nothing of it. */
extern void *bus_sink;
extern void (*bus_on_write)(size_t offset);

/*
 * Returns this thread's doorbells since the last call, as "OFFSET=VALUE ", with
 * "| " for a fence. A burst's payload shows as bytes, in the order of their addresses.
 */
const char *bus_take(void);

/* Bursts that were begun in a slot before another had ended, and all that ended */
extern _Atomic unsigned int bus_collisions, bus_bursts;

/* Runs in the middle of each burst. */
extern void (*bus_in_burst)(void);

#endif
