/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Watches the provider's locks in every test. It aborts if one is taken against the
 * order in qedr.h, is released but not held, or is still held when a context closes,
 * and if a doorbell is rung without its queue's lock.
 */
#ifndef LOCKS_H
#define LOCKS_H

#include <stdbool.h>
#include <stddef.h>

/* Outermost first */
enum lock_class {
	LOCK_ITERATOR,
	LOCK_SQ,
	LOCK_QP,
	LOCK_RQ,
	LOCK_SRQ,
	LOCK_CONTEXT,
	LOCK_CQ,
	LOCK_SLOT,
	LOCK_CLASSES,
};

/* Until locks_unguard(), these bytes may change only under a lock of @class. */
void locks_guard(enum lock_class class, const void *start, size_t size);
void locks_unguard(void);

/* Polls the empty rig.cq until a poll takes its lock, and returns how many did not. */
unsigned int locks_free_polls(void);

/*
 * These play another thread, at a chosen moment, and then are forgotten. The first
 * runs when this thread has spun for long enough to yield its CPU. The second runs just
 * before the @nth lock of @class from now, counted from 1, is waited for.
 */
void locks_on_yield(void (*other)(void));
void locks_before(enum lock_class class, unsigned int nth, void (*other)(void));
/* Whether one of them has yet to run */
bool locks_pending(void);

/* For shim/traced.h. @name is the provider's expression for @lock, which two of these return. */
void *locks_take(void *lock, const char *name);
bool locks_tried(const void *lock, const char *name, bool taken);
void *locks_release(void *lock, const char *name);
void locks_init(void);
void locks_destroy(const char *name);
void locks_yield(void);

#endif
