// SPDX-License-Identifier: GPL-2.0
#include <sched.h>
#include <stdio.h>

#include "locks.h"
#include "qedr.h"
#include "rig.h"

static const char *const class_names[] = {
	"iterator", "SQ", "QP", "RQ", "SRQ", "context", "CQ", "DPM slot",
};

static _Thread_local struct thread {
	unsigned int held[LOCK_CLASSES];
	void (*on_yield)(void);
	void (*before)(void);
	enum lock_class before_class;
	unsigned int before_nth;
} self;

static atomic_int mutexes;

static struct guarded {
	enum lock_class class;
	const void *start;
	size_t size;
	uint8_t copy[512];
} guarded[32];
static size_t guarded_count;

static void require(bool good, enum lock_class class, const char *fault)
{
	if (good)
		return;
	fprintf(stderr, "# the %s's lock %s\n", class_names[class], fault);
	abort();
}

static enum lock_class class_of(const void *lock, const char *name)
{
	if (strstr(name, "mutex"))
		return strstr(name, "ctx") ? LOCK_CONTEXT : LOCK_QP;
	if (strstr(name, "iterator"))
		return LOCK_ITERATOR;
	if (strstr(name, "slot"))
		return LOCK_SLOT;
	if (strstr(name, "srq->lock"))
		return LOCK_SRQ;
	if (strstr(name, "cq->lock"))
		return LOCK_CQ;
	return container_of(lock, struct qedr_wq, lock)->is_send ? LOCK_SQ : LOCK_RQ;
}

void locks_guard(enum lock_class class, const void *start, size_t size)
{
	assert(guarded_count < ARRAY_SIZE(guarded) && size <= sizeof(guarded->copy));
	guarded[guarded_count] = (struct guarded) { class, start, size };
	memcpy(guarded[guarded_count++].copy, start, size);
}

static void expect_unchanged(enum lock_class class)
{
	for (struct guarded *each = guarded; each != guarded + guarded_count; each++)
		require(each->class != class || !memcmp(each->copy, each->start, each->size), class,
			"is not held for a change");
}

static void accept_changes(enum lock_class class)
{
	for (struct guarded *each = guarded; each != guarded + guarded_count; each++)
		if (each->class == class)
			memcpy(each->copy, each->start, each->size);
}

void locks_unguard(void)
{
	for (enum lock_class class = 0; class < LOCK_CLASSES; class++)
		expect_unchanged(class);
	guarded_count = 0;
}

/* The other thread holds none of this one's locks. */
static void play(void (**hook)(void))
{
	void (*other)(void) = *hook;
	struct thread saved;

	*hook = NULL;
	saved = self;
	self = (struct thread) {};
	other();
	self = saved;
}

void locks_on_yield(void (*other)(void))
{
	self.on_yield = other;
}

void locks_before(enum lock_class class, unsigned int nth, void (*other)(void))
{
	self.before = other;
	self.before_class = class;
	self.before_nth = nth;
}

bool locks_pending(void)
{
	return self.on_yield || self.before;
}

static void idle(void)
{
}

unsigned int locks_free_polls(void)
{
	unsigned int polls = 0;

	locks_before(LOCK_CQ, 1, idle);
	for (; locks_pending(); polls++) {
		require(polls < 100000, LOCK_CQ, "is never taken by an empty poll");
		assert_int_equal(rig_poll_cq(rig.cq, 1, rig.wc), 0);
	}
	return polls - 1;
}

void locks_yield(void)
{
	if (self.on_yield)
		play(&self.on_yield);
	else
		sched_yield();
}

void *locks_take(void *lock, const char *name)
{
	enum lock_class class = class_of(lock, name);

	if (self.before && class == self.before_class && !--self.before_nth)
		play(&self.before);
	/* A thread domain keeps its slot's lock. A batch may iterate a CQ that is its thread's. */
	for (enum lock_class inner = class; inner < LOCK_SLOT; inner++)
		require(!self.held[inner] || (class == LOCK_ITERATOR && inner == LOCK_SQ), inner,
			"is held while an outer one is taken");
	expect_unchanged(class);
	self.held[class]++;
	return lock;
}

bool locks_tried(const void *lock, const char *name, bool taken)
{
	enum lock_class class = class_of(lock, name);

	if (taken)
		expect_unchanged(class);
	self.held[class] += taken;
	return taken;
}

/* Posts and iterations of an unlocked object end by releasing a lock that guards nothing. */
static bool is_unused(const void *lock, enum lock_class class)
{
	if (class == LOCK_ITERATOR)
		return container_of(lock, struct qedr_cq, iterator)->unlocked;
	return (class == LOCK_SQ || class == LOCK_RQ) &&
	       container_of(lock, struct qedr_wq, lock)->unlocked;
}

static bool is_set(struct qedr_lock *lock, enum lock_class class)
{
	return class == LOCK_QP || class == LOCK_CONTEXT || qedr_load(&lock->held);
}

void *locks_release(void *lock, const char *name)
{
	enum lock_class class = class_of(lock, name);

	accept_changes(class);
	require(is_unused(lock, class) || (self.held[class] && is_set(lock, class)), class,
		"is released but not held");
	if (self.held[class])
		self.held[class]--;
	return lock;
}

void locks_init(void)
{
	atomic_fetch_add_explicit(&mutexes, 1, memory_order_relaxed);
}

void locks_destroy(const char *name)
{
	atomic_fetch_sub_explicit(&mutexes, 1, memory_order_relaxed);
	if (class_of(NULL, name) != LOCK_CONTEXT)
		return;
	for (enum lock_class class = 0; class < LOCK_CLASSES; class++)
		require(!self.held[class], class, "is still held");
}

static void check_doorbell(size_t offset)
{
	enum lock_class class = LOCK_RQ;

	if (to_qedr_context(rig.context)->has_unlocked)
		return;
	if (offset == FAKE_DB_CQ) {
		class = LOCK_CQ;
	} else if (offset == FAKE_DB_SQ) {
		class = LOCK_SQ;
	} else if (bus_is_burst(offset)) {
		require(self.held[LOCK_SLOT], LOCK_SLOT, "is not held for a burst");
		class = LOCK_SQ;
	}
	require(self.held[class], class, "is not held for its doorbell");
}

static __attribute__((constructor)) void start(void)
{
	bus_on_write = check_doorbell;
}

static __attribute__((destructor)) void finish(void)
{
	require(!mutexes, LOCK_QP, "or the context's is not made and destroyed once");
}
