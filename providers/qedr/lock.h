/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A spin lock that is taken without a call, so that a verb can be a leaf function. */
#ifndef QEDR_LOCK_H
#define QEDR_LOCK_H

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <time.h>
#include <util/compiler.h>

#include "compat.h"

/* After this many, the holder has probably lost its CPU. */
#define QEDR_LOCK_SPINS	1024
/* After this many yields it may be in the kernel, and a real-time waiter would starve it. */
#define QEDR_LOCK_YIELDS	64
#define QEDR_LOCK_SLEEP_NS	50000

struct qedr_lock {
	atomic_uint held;
};

static inline bool qedr_trylock(struct qedr_lock *lock)
{
	return !atomic_exchange_explicit(&lock->held, 1, memory_order_acquire);
}

static __attribute__((cold, noinline, unused)) void qedr_lock_wait(struct qedr_lock *lock)
{
	static const struct timespec pause = { .tv_nsec = QEDR_LOCK_SLEEP_NS };
	unsigned int spins = 0;

	while (atomic_load_explicit(&lock->held, memory_order_relaxed) || !qedr_trylock(lock)) {
		if (++spins % QEDR_LOCK_SPINS)
			continue;
		if (spins <= QEDR_LOCK_SPINS * QEDR_LOCK_YIELDS)
			sched_yield();
		else
			clock_nanosleep(CLOCK_MONOTONIC, 0, &pause, NULL);
	}
}

static inline void qedr_lock(struct qedr_lock *lock)
{
	if (unlikely(!qedr_trylock(lock)))
		qedr_lock_wait(lock);
}

static inline void qedr_unlock(struct qedr_lock *lock)
{
	atomic_store_explicit(&lock->held, 0, memory_order_release);
}

#endif
