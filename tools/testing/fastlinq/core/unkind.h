/* SPDX-License-Identifier: GPL-2.0 */
/* The unkind profile: decides when firmware is slow, late or stuck. It outlives every reset. */
#ifndef FASTLINQ_UNKIND_H
#define FASTLINQ_UNKIND_H

#include "lib/loop.h"

struct adapter;

enum unkind_kind {
	UNKIND_STALLS,
	UNKIND_LATE_CID,
	UNKIND_SLOW_CLOSE,
	UNKIND_LATE_EVENTS,
	UNKIND_DRAIN,
	UNKIND_SLOW_FLUSH,
	UNKIND_STUCK,
	UNKIND_KINDS
};

/* Embedded in what the profile keeps back. Idle when zeroed; cancel it before freeing. */
struct hold {
	struct adapter *a;
	void (*end)(struct hold *hold);
	struct timer timer;

	TAILQ_ENTRY(hold) link;
};

/* Call these once for each opportunity. */
bool unkind_strikes(struct adapter *a, enum unkind_kind kind);
/* After a strike, @end runs when the kind's time is up, if it has one, or at "unkind N off". */
bool unkind_holds(struct adapter *a, enum unkind_kind kind, struct hold *hold,
		  void (*end)(struct hold *hold));
void hold_cancel(struct hold *hold);

static inline bool hold_active(const struct hold *hold)
{
	return hold->a;
}

void unkind_create(struct adapter *a);
void unkind_destroy(struct adapter *a);

#endif
