/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Time and deferred work. The model has one thread: a doorbell or a frame
 * records what is to be done, and the loop does it. The clock is injected.
 */
#ifndef FASTLINQ_LOOP_H
#define FASTLINQ_LOOP_H

#include "lib/base.h"

TAILQ_HEAD(work_list, work);

/* Embed one and use container_of(). It is on at most one list at a time. */
struct work {
	void (*run)(struct work *work);
	struct work_list *list;

	TAILQ_ENTRY(work) link;
};

struct timer {
	void (*run)(struct timer *timer);
	u64 deadline;
	size_t slot;	/* in the heap, from 1; 0 while idle */
};

void work_init(struct work *work, void (*run)(struct work *work));
/* Runs it once, next turn. Long jobs do a bounded slice and schedule again. */
void work_schedule(struct work *work);
/* Parks it on @list until work_wake_all(), unless it is already scheduled. */
void work_park(struct work *work, struct work_list *list);
void work_wake_all(struct work_list *list);
/* Takes it off any list. Call this, and timer_cancel(), before freeing. */
void work_cancel(struct work *work);

void timer_init(struct timer *timer, void (*run)(struct timer *timer));
/* Replaces any earlier deadline. */
void timer_arm(struct timer *timer, u64 delay_ns);
void timer_cancel(struct timer *timer);

static inline bool timer_armed(const struct timer *timer)
{
	return timer->slot;
}

/* Nanoseconds; constant within a turn. */
u64 loop_now(void);

/* For the owner of the clock. */
#define LOOP_IDLE UINT64_MAX
void loop_set_clock(u64 now);
/* Runs the work scheduled so far, then the timers that are due. */
void loop_turn(void);
/* Nanoseconds until there is something to do, or LOOP_IDLE. */
u64 loop_next(void);

#endif
