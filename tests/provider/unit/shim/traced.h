/* SPDX-License-Identifier: GPL-2.0 */
/* Is read before each of the provider's sources, so that locks.c and cpu.c see what it does. */
#include <pthread.h>
#include <sched.h>

#include "../cpu.h"
#include "../locks.h"

#define sched_yield()	locks_yield()

#include "qedr.h"

#define qedr_trylock(lock)		locks_tried(lock, #lock, qedr_trylock(lock))
#define qedr_lock(lock)			(locks_take(lock, #lock), qedr_lock(lock))
#define qedr_unlock(lock)		(locks_release(lock, #lock), qedr_unlock(lock))
#define pthread_mutex_lock(lock)	(locks_take(lock, #lock), pthread_mutex_lock(lock))
#define pthread_mutex_unlock(lock)	(locks_release(lock, #lock), pthread_mutex_unlock(lock))
#define pthread_mutex_init(lock, attr)	(locks_init(), pthread_mutex_init(lock, attr))
#define pthread_mutex_destroy(lock)	(locks_destroy(#lock), pthread_mutex_destroy(lock))

#undef QEDR_X86
#define QEDR_X86	(!cpu_reorders())

#undef qedr_acquire
#define qedr_acquire(p)	(cpu_load(p), atomic_load_explicit(p, memory_order_acquire))

#undef udma_from_device_barrier
#define udma_from_device_barrier()	cpu_read_barrier()
#undef udma_to_device_barrier
#define udma_to_device_barrier()	cpu_write_barrier()
