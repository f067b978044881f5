/* SPDX-License-Identifier: GPL-2.0 */
/* Is read before each of the provider's sources, so that locks.c and cpu.c see what it does. */
#include <pthread.h>
#include <sched.h>

#include "../cpu.h"
#include "../locks.h"

#define sched_yield()	locks_yield()

#include "qedr.h"

static inline bool traced_trylock(struct qedr_lock *lock, const char *name)
{
	return locks_tried(lock, name, qedr_trylock(lock));
}

#define qedr_trylock(lock)		traced_trylock(lock, #lock)
#define qedr_lock(lock)			qedr_lock(locks_take(lock, #lock))
#define qedr_unlock(lock)		qedr_unlock(locks_release(lock, #lock))
#define pthread_mutex_lock(lock)	pthread_mutex_lock(locks_take(lock, #lock))
#define pthread_mutex_unlock(lock)	pthread_mutex_unlock(locks_release(lock, #lock))
#define pthread_mutex_init(lock, attr)	(locks_init(), pthread_mutex_init(lock, attr))
#define pthread_mutex_destroy(lock)	(locks_destroy(#lock), pthread_mutex_destroy(lock))

#undef QEDR_X86
#define QEDR_X86	(!cpu_reorders())

#undef qedr_acquire
#define qedr_acquire(p)	atomic_load_explicit((typeof(p))cpu_load(p), memory_order_acquire)

#undef udma_from_device_barrier
#define udma_from_device_barrier()	cpu_read_barrier()
#undef udma_to_device_barrier
#define udma_to_device_barrier()	cpu_write_barrier()
