/* SPDX-License-Identifier: GPL-2.0 */
/* iWARP's asynchronous events on their way to the EQ, where a test can hold them up. */
#ifndef FASTLINQ_IWARP_EVENT_H
#define FASTLINQ_IWARP_EVENT_H

#include "lib/loop.h"

struct adapter;

enum iwarp_event_kind {
	EVENT_CONNECT,
	EVENT_REQUEST,
	EVENT_REPLY,
	EVENT_ESTABLISHED,
	EVENT_REJECT,
	EVENT_DISCONNECT,
	EVENT_EXCEPTION,
	EVENT_CLOSE,
	EVENT_CID_CLEANED,
	EVENT_KINDS
};

#define IWARP_EVENT_NAMES \
	"connect|request|reply|established|reject|disconnect|exception|close|cid-cleaned"

/* Events of one stream keep their order. This is for an event that stands alone. */
#define NO_STREAM 0

struct iwarp_events {
	TAILQ_HEAD(iwarp_event_list, iwarp_event) pending;
	struct adapter *a;
	unsigned int count;
	struct work work;
	struct timer timer;
	struct {
		bool hold;
		u64 delay;
	} rules[EVENT_KINDS];
};

void iwarp_events_init(struct iwarp_events *events, struct adapter *a);
void iwarp_events_drop_all(struct iwarp_events *events);
/* The event follows the completion of a ramrod that is running. */
void iwarp_event_raise(struct iwarp_events *events, u64 stream, enum iwarp_event_kind kind,
		       u8 code, u64 data);
/* Drops those that carry the stream's handle, which the driver has freed. */
void iwarp_events_cancel(struct iwarp_events *events, u64 stream);
void iwarp_events_rules_changed(struct iwarp_events *events);

#endif
