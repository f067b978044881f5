// SPDX-License-Identifier: GPL-2.0
#include "chip/eq.h"
#include "core/unkind.h"
#include "iwarp/iwarp_event.h"
#include "rdma/rdma_event.h"

struct iwarp_event {
	TAILQ_ENTRY(iwarp_event) link;
	struct iwarp_events *events;
	u64 stream;
	struct iwarp_event *follower;	/* the next of its stream */
	bool follows;
	bool cancelled;
	enum iwarp_event_kind kind;
	u8 code;
	u64 data;
	u64 raised;
	struct hold late;
};

static const u8 opcodes[EVENT_KINDS] = {
	[EVENT_CONNECT] = IWARP_EVENT_TYPE_ASYNC_CONNECT_COMPLETE,
	[EVENT_REQUEST] = IWARP_EVENT_TYPE_ASYNC_CONNECT_COMPLETE,
	[EVENT_REPLY] = IWARP_EVENT_TYPE_ASYNC_ENHANCED_MPA_REPLY_ARRIVED,
	[EVENT_ESTABLISHED] = IWARP_EVENT_TYPE_ASYNC_MPA_HANDSHAKE_COMPLETE,
	[EVENT_REJECT] = IWARP_EVENT_TYPE_ASYNC_MPA_HANDSHAKE_COMPLETE,
	[EVENT_DISCONNECT] = IWARP_EVENT_TYPE_ASYNC_EXCEPTION_DETECTED,
	[EVENT_EXCEPTION] = IWARP_EVENT_TYPE_ASYNC_EXCEPTION_DETECTED,
	[EVENT_CLOSE] = IWARP_EVENT_TYPE_ASYNC_QP_IN_ERROR_STATE,
};

static void retire(struct iwarp_events *events, struct iwarp_event *event)
{
	if (event->follower)
		event->follower->follows = false;
	hold_cancel(&event->late);
	TAILQ_REMOVE(&events->pending, event, link);
	events->count--;
	free(event);
}

static u64 due_time(const struct iwarp_events *events, const struct iwarp_event *event)
{
	if (event->follows)
		return LOOP_IDLE;
	if (event->cancelled)
		return 0;
	if (events->rules[event->kind].hold || hold_active(&event->late))
		return LOOP_IDLE;
	return event->raised + events->rules[event->kind].delay;
}

static void deliver(struct work *work)
{
	struct iwarp_events *events = container_of(work, struct iwarp_events, work);
	struct iwarp_event *event, *next;
	u64 earliest = LOOP_IDLE;

	for (event = TAILQ_FIRST(&events->pending); event; event = next) {
		u64 due = due_time(events, event);

		next = TAILQ_NEXT(event, link);
		if (due > loop_now()) {
			earliest = min(earliest, due);
			continue;
		}
		if (event->kind == EVENT_CID_CLEANED)
			rdma_cid_cleaned(events->a, event->data);
		else if (!event->cancelled)
			eq_async(events->a, PROTOCOLID_IWARP, opcodes[event->kind], event->code,
				 event->data);
		retire(events, event);
	}
	if (earliest != LOOP_IDLE)
		timer_arm(&events->timer, earliest - loop_now());
}

static void delay_passed(struct timer *timer)
{
	deliver(&container_of(timer, struct iwarp_events, timer)->work);
}

void iwarp_events_init(struct iwarp_events *events, struct adapter *a)
{
	events->a = a;
	TAILQ_INIT(&events->pending);
	work_init(&events->work, deliver);
	timer_init(&events->timer, delay_passed);
}

void iwarp_events_drop_all(struct iwarp_events *events)
{
	work_cancel(&events->work);
	timer_cancel(&events->timer);
	while (!TAILQ_EMPTY(&events->pending))
		retire(events, TAILQ_FIRST(&events->pending));
}

static struct iwarp_event *last_of_stream(struct iwarp_events *events, u64 stream)
{
	struct iwarp_event *event;

	if (stream == NO_STREAM)
		return NULL;
	TAILQ_FOREACH_REVERSE(event, &events->pending, iwarp_event_list, link)
		if (event->stream == stream)
			break;
	return event;
}

static void hold_over(struct hold *hold)
{
	work_schedule(&container_of(hold, struct iwarp_event, late)->events->work);
}

void iwarp_event_raise(struct iwarp_events *events, u64 stream, enum iwarp_event_kind kind,
		       u8 code, u64 data)
{
	struct iwarp_event *before = last_of_stream(events, stream);
	struct iwarp_event *event = xzalloc(sizeof(*event));

	event->events = events;
	event->stream = stream;
	event->kind = kind;
	event->code = code;
	event->data = data;
	event->raised = loop_now();
	if (kind != EVENT_CID_CLEANED)
		unkind_holds(events->a, UNKIND_LATE_EVENTS, &event->late, hold_over);
	if (before) {
		before->follower = event;
		event->follows = true;
	}
	TAILQ_INSERT_TAIL(&events->pending, event, link);
	events->count++;
	work_schedule(&events->work);
}

void iwarp_events_cancel(struct iwarp_events *events, u64 stream)
{
	struct iwarp_event *event;

	TAILQ_FOREACH(event, &events->pending, link)
		if (event->stream == stream && event->kind != EVENT_CID_CLEANED)
			event->cancelled = true;
	work_schedule(&events->work);
}

void iwarp_events_rules_changed(struct iwarp_events *events)
{
	work_schedule(&events->work);
}
