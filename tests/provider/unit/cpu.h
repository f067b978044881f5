/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A CPU that reorders loads, as x86 does not. A new CQE's body reads as rubbish,
 * until a barrier has followed a load of its last two bytes.
 */
#ifndef CPU_H
#define CPU_H

#include <stdbool.h>

/* Until the rig's context is closed. For tests of one thread. */
void cpu_start_reordering(void);
bool cpu_reorders(void);

/* Counts the provider's acquiring loads of @addr, each of which may miss the cache. */
void cpu_watch(const void *addr);
extern unsigned int cpu_watched_loads;

/* Runs at each barrier that puts stores before what a device may read next. */
extern void (*cpu_at_write_barrier)(void);

/* For shim/traced.h. A read barrier shows on the bus as "<". */
const void *cpu_load(const void *addr);
void cpu_read_barrier(void);
void cpu_write_barrier(void);

#endif
