// SPDX-License-Identifier: GPL-2.0
#include "lib/loop.h"

static struct work_list scheduled = TAILQ_HEAD_INITIALIZER(scheduled);
static struct work_list running = TAILQ_HEAD_INITIALIZER(running);
static u64 clock_now;

/* A binary heap by deadline, in slots 1 to heap_count. */
static struct timer **heap;
static size_t heap_count, heap_room;

void work_init(struct work *work, void (*run)(struct work *work))
{
	*work = (struct work){ .run = run };
}

void work_cancel(struct work *work)
{
	if (work->list)
		TAILQ_REMOVE(work->list, work, link);
	work->list = NULL;
}

static void work_move(struct work *work, struct work_list *list)
{
	work_cancel(work);
	TAILQ_INSERT_TAIL(list, work, link);
	work->list = list;
}

void work_park(struct work *work, struct work_list *list)
{
	if (work->list != &scheduled && work->list != &running)
		work_move(work, list);
}

void work_schedule(struct work *work)
{
	work_park(work, &scheduled);
}

void work_wake_all(struct work_list *list)
{
	while (!TAILQ_EMPTY(list))
		work_move(TAILQ_FIRST(list), &scheduled);
}

static void heap_put(size_t slot, struct timer *timer)
{
	heap[slot] = timer;
	timer->slot = slot;
}

/* Puts @timer into the hole at @slot, which moves up or down as needed. */
static void heap_settle(size_t slot, struct timer *timer)
{
	while (slot > 1 && heap[slot / 2]->deadline > timer->deadline) {
		heap_put(slot, heap[slot / 2]);
		slot /= 2;
	}
	while (2 * slot <= heap_count) {
		size_t child = 2 * slot;

		if (child < heap_count && heap[child + 1]->deadline < heap[child]->deadline)
			child++;
		if (heap[child]->deadline >= timer->deadline)
			break;
		heap_put(slot, heap[child]);
		slot = child;
	}
	heap_put(slot, timer);
}

void timer_init(struct timer *timer, void (*run)(struct timer *timer))
{
	*timer = (struct timer){ .run = run };
}

void timer_cancel(struct timer *timer)
{
	struct timer *last;

	if (!timer->slot)
		return;
	last = heap[heap_count--];
	if (last != timer)
		heap_settle(timer->slot, last);
	timer->slot = 0;
}

void timer_arm(struct timer *timer, u64 delay_ns)
{
	/* Never due in the turn that arms it, or a handler could run for ever. */
	timer->deadline = clock_now + (delay_ns ?: 1);
	if (!timer->slot) {
		if (heap_count + 1 >= heap_room) {
			heap_room = 2 * heap_room + 16;
			heap = xrealloc(heap, heap_room * sizeof(*heap));
		}
		timer->slot = ++heap_count;
	}
	heap_settle(timer->slot, timer);
}

u64 loop_now(void)
{
	return clock_now;
}

void loop_set_clock(u64 now)
{
	clock_now = now;
}

void loop_turn(void)
{
	while (!TAILQ_EMPTY(&scheduled))
		work_move(TAILQ_FIRST(&scheduled), &running);

	while (!TAILQ_EMPTY(&running)) {
		struct work *work = TAILQ_FIRST(&running);

		work_cancel(work);
		work->run(work);
	}

	while (heap_count && heap[1]->deadline <= clock_now) {
		struct timer *timer = heap[1];

		timer_cancel(timer);
		timer->run(timer);
	}
}

u64 loop_next(void)
{
	if (!TAILQ_EMPTY(&scheduled))
		return 0;
	if (!heap_count)
		return LOOP_IDLE;
	return heap[1]->deadline > clock_now ? heap[1]->deadline - clock_now : 0;
}
