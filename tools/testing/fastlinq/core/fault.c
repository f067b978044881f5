// SPDX-License-Identifier: GPL-2.0
#include <strings.h>

#include "chip/spq.h"
#include "core/adapter.h"
#include "core/fault.h"

#define MAX_STALL_MS 3600000

struct fault_rule {
	struct fault_rule *next;
	struct fault fault;
	u64 skip;
	u64 count;
	char name[];
};

void fault_add(struct adapter *a, struct request *req)
{
	u64 code = RAMROD_FAILED, skip = 0, count = 1, ms = 0;
	int kind = arg_choice(req, 1, FAULT_KINDS);
	struct fault_rule *rule, **link = &a->faults;
	const char *until = option_text(req, "until");

	if (kind < 0 ||
	    !option_number(req, "code", UINT8_MAX, &code) ||
	    !option_number(req, "skip", UINT32_MAX, &skip) ||
	    !option_number(req, "count", UINT32_MAX, &count) ||
	    !option_number(req, "ms", MAX_STALL_MS, &ms))
		return;
	if (!count) {
		reply_error(req, "count must be at least 1");
		return;
	}
	if (until && (kind != FAULT_STALL || strcmp(until, "drain"))) {
		reply_error(req, "only a stall takes until, and only until=drain");
		return;
	}

	rule = xzalloc(sizeof(*rule) + strlen(req->argv[0]) + 1);
	rule->fault = (struct fault){ kind, code, ms * NSEC_PER_MSEC, until };
	rule->skip = skip;
	rule->count = count;
	memcpy(rule->name, req->argv[0], strlen(req->argv[0]));
	while (*link)
		link = &(*link)->next;
	*link = rule;
}

bool fault_strikes(struct adapter *a, const char *name, struct fault *fault)
{
	for (struct fault_rule **link = &a->faults; *link; link = &(*link)->next) {
		struct fault_rule *rule = *link;

		if (strcasecmp(rule->name, name) && strcmp(rule->name, "any"))
			continue;
		if (rule->skip) {
			rule->skip--;
			continue;
		}
		*fault = rule->fault;
		if (!--rule->count) {
			*link = rule->next;
			free(rule);
		}
		return true;
	}
	return false;
}

unsigned int fault_rules(const struct adapter *a)
{
	unsigned int count = 0;

	for (const struct fault_rule *rule = a->faults; rule; rule = rule->next)
		count++;
	return count;
}

void fault_clear(struct adapter *a)
{
	while (a->faults) {
		struct fault_rule *rule = a->faults;

		a->faults = rule->next;
		free(rule);
	}
}
