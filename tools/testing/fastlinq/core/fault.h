/* SPDX-License-Identifier: GPL-2.0 */
/* Rules that make chosen ramrods go wrong. They outlive every reset. */
#ifndef FASTLINQ_FAULT_H
#define FASTLINQ_FAULT_H

#include "core/control.h"

#define FAULT_KINDS "fail|stall|drop|mute"

enum fault_kind {
	FAULT_FAIL,	/* completes with an error, without running */
	FAULT_STALL,	/* runs late */
	FAULT_DROP,	/* neither runs nor completes */
	FAULT_MUTE,	/* runs, but its completion is lost */
};

struct fault {
	enum fault_kind kind;
	u8 code;
	u64 stall_ns;	/* 0: until released */
	bool until_drain;
};

struct adapter;

/* Adds the rule in "NAME KIND [key=value...]". NAME may be "any". */
void fault_add(struct adapter *a, struct request *req);
/* Whether a rule strikes this ramrod; if so, how. */
bool fault_strikes(struct adapter *a, const char *name, struct fault *fault);
unsigned int fault_rules(const struct adapter *a);
void fault_clear(struct adapter *a);

#endif
