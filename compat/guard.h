/* SPDX-License-Identifier: GPL-2.0 */
/* Locks and memory that are given up at the end of a scope, for the kinds that the driver uses. */
#ifndef QEDR_COMPAT_GUARD_H
#define QEDR_COMPAT_GUARD_H

#include <linux/mutex.h>
#include <linux/rcupdate.h>
#include <linux/rwsem.h>
#include <linux/slab.h>
#include <linux/spinlock.h>

#ifndef HAVE_GUARD
struct qedr_held {
	void *lock;
	unsigned long flags;
	bool done;
};

#define QEDR_GUARD(kind, take, give)						\
static __always_inline struct qedr_held qedr_take_##kind(void *lock)		\
{										\
	unsigned long flags = 0;						\
										\
	take;									\
	return (struct qedr_held){ lock, flags };				\
}										\
										\
static __always_inline void qedr_give_##kind(struct qedr_held *held)		\
{										\
	unsigned long flags __maybe_unused = held->flags;			\
	void *lock __maybe_unused = held->lock;					\
										\
	give;									\
}

QEDR_GUARD(mutex, mutex_lock(lock), mutex_unlock(lock))
QEDR_GUARD(rwsem_read, down_read(lock), up_read(lock))
QEDR_GUARD(rwsem_write, down_write(lock), up_write(lock))
QEDR_GUARD(spinlock, spin_lock(lock), spin_unlock(lock))
QEDR_GUARD(spinlock_bh, spin_lock_bh(lock), spin_unlock_bh(lock))
QEDR_GUARD(spinlock_irq, spin_lock_irq(lock), spin_unlock_irq(lock))
QEDR_GUARD(spinlock_irqsave, spin_lock_irqsave(lock, flags), spin_unlock_irqrestore(lock, flags))
QEDR_GUARD(rcu, rcu_read_lock(), rcu_read_unlock())
#define qedr_take_rcu() qedr_take_rcu(NULL)

#define qedr_at_exit(function) __attribute__((__cleanup__(function)))
#define qedr_hold(name, kind) \
	struct qedr_held name __maybe_unused qedr_at_exit(qedr_give_##kind) = qedr_take_##kind

#define guard(kind) qedr_hold(__UNIQUE_ID(held), kind)
#define scoped_guard(kind, ...) \
	for (qedr_hold(qedr_scope, kind)(__VA_ARGS__); !qedr_scope.done; qedr_scope.done = true)
#define __free(kind) qedr_at_exit(__free_##kind)

#elif !defined(HAVE_GUARD_BH)
DEFINE_GUARD(spinlock_bh, spinlock_t *, spin_lock_bh(_T), spin_unlock_bh(_T))
#endif

#ifndef HAVE_FREE_KVFREE
static inline void __free_kvfree(void *variable)
{
	kvfree(*(void **)variable);
}
#endif

#endif
