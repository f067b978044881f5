/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A spin lock that is taken without a call, so that a verb can be a leaf function. */
#ifndef QEDR_LOCK_H
#define QEDR_LOCK_H

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <util/compiler.h>

#include "compat.h"

/* After this many, the holder has probably lost its CPU. */
#define QEDR_LOCK_SPINS	1024

struct qedr_lock {
	atomic_uint held;
};

static inline bool qedr_trylock(struct qedr_lock *lock)
{
	return !atomic_exchange_explicit(&lock->held, 1, memory_order_acquire);
}

static __attribute__((cold, noinline, unused)) void qedr_lock_wait(struct qedr_lock *lock)
{
	unsigned int spins = 0;

	while (atomic_load_explicit(&lock->held, memory_order_relaxed) || !qedr_trylock(lock))
		if (!(++spins % QEDR_LOCK_SPINS))
			sched_yield();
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
