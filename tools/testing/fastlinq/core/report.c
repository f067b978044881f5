// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>

#include "core/adapter.h"
#include "core/engine.h"
#include "core/trace.h"

/* Of each name. One mistake in a ring tends to repeat for every entry. */
#define MAX_PRINTED 20

struct tally {
	SLIST_ENTRY(tally) link;
	unsigned int count;
	unsigned int printed[2];	/* unexpected, expected */
	bool expected;
	char name[];
};

static SLIST_HEAD(, tally) tallies;
static unsigned int unexpected;

static struct tally *tally_of(const char *name)
{
	struct tally *tally;

	for (tally = SLIST_FIRST(&tallies); tally; tally = SLIST_NEXT(tally, link))
		if (!strcmp(tally->name, name))
			return tally;

	tally = xzalloc(sizeof(*tally) + strlen(name) + 1);
	memcpy(tally->name, name, strlen(name));
	SLIST_INSERT_HEAD(&tallies, tally, link);
	return tally;
}

void violation(const struct adapter *a, const char *name, const char *format, ...)
{
	struct tally *tally = tally_of(name);
	char detail[512], where[32] = "";
	va_list args;

	tally->count++;
	unexpected += !tally->expected;
	trace(a, "violation", name, "expected=%d", tally->expected);
	if (tally->printed[tally->expected] == MAX_PRINTED)
		return;

	va_start(args, format);
	vsnprintf(detail, sizeof(detail), format, args);
	va_end(args);
	if (a)
		snprintf(where, sizeof(where), "adapter %u: ", a->number);
	fprintf(stderr, "%s %s: %s%s%s\n", tally->expected ? "expected" : "violation", name,
		where, detail,
		++tally->printed[tally->expected] == MAX_PRINTED ? " (no more are printed)" : "");
}

void report_expect(const char *name, bool expected)
{
	tally_of(name)->expected = expected;
}

unsigned int report_count(const char *name)
{
	return tally_of(name)->count;
}

unsigned int report_unexpected(void)
{
	return unexpected;
}

void report_reset(void)
{
	while (!SLIST_EMPTY(&tallies)) {
		struct tally *tally = SLIST_FIRST(&tallies);

		SLIST_REMOVE_HEAD(&tallies, link);
		free(tally);
	}
	unexpected = 0;
}

static void expect_command(struct request *req)
{
	int off = req->argc > 1 ? arg_choice(req, 1, "on|off") : 0;

	if (!req->argc)
		reply_error(req, "name a violation");
	else if (off >= 0)
		report_expect(req->argv[0], !off);
}

static void violations_command(struct request *req)
{
	reply(req, "unexpected=%u", unexpected);
	for (struct tally *tally = SLIST_FIRST(&tallies); tally; tally = SLIST_NEXT(tally, link))
		reply(req, "%s=%u", tally->name, tally->count);
}

static const struct engine report_engine = {
	.commands = (const struct command[]){
		{ "expect", NULL, false, "VIOLATION [on|off]", expect_command },
		{ "violations", NULL, false, "", violations_command },
		{}
	},
};

ENGINE(report_engine);
