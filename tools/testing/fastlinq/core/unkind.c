// SPDX-License-Identifier: GPL-2.0
#include "core/adapter.h"
#include "core/engine.h"
#include "core/trace.h"
#include "core/unkind.h"

#define KIND_NAMES "stalls|late-cid|slow-close|late-events|drain|slow-flush|stuck"
#define ALL_KINDS (BIT(UNKIND_KINDS) - 1)

static const struct kind {
	const char *name, *counter;
	unsigned int odds;	/* one opportunity in so many */
	/* In milliseconds. Kinds that block their caller rest, so that long jobs still end. */
	unsigned int shortest, longest, rest;
} kinds[UNKIND_KINDS] = {
	/* qed gives a command up after 11 s at the earliest. */
	[UNKIND_STALLS] = { "stalls", "stalls", 16, 200, 9000, 15000 },
	/* The TIME-WAIT that qed gives firmware. */
	[UNKIND_LATE_CID] = { "late-cid", "late_cid", 4, 100, 4000 },
	[UNKIND_SLOW_CLOSE] = { "slow-close", "slow_close", 8 },
	[UNKIND_LATE_EVENTS] = { "late-events", "late_events", 4, 10, 2000 },
	[UNKIND_DRAIN] = { "drain", "drain", 64, .rest = 5000 },
	/* The vendor's driver waits 5 s for a flush. */
	[UNKIND_SLOW_FLUSH] = { "slow-flush", "slow_flush", 4, 200, 4000 },
	[UNKIND_STUCK] = { "stuck", "stuck", 64, .rest = 45000 },
};

struct unkind {
	unsigned int enabled;	/* a bit for each kind */
	/* Each kind draws from its own sequence, so that none disturbs another's. */
	u64 random[UNKIND_KINDS];
	u64 rests_until[UNKIND_KINDS];
	u64 strikes[UNKIND_KINDS];

	TAILQ_HEAD(, hold) holds;
};

/* SplitMix64, whose neighbouring seeds give unrelated sequences. */
static u64 draw(u64 *state)
{
	u64 bits = *state += 0x9e3779b97f4a7c15ULL;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ULL;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111ebULL;
	return bits ^ bits >> 31;
}

static bool strike(struct adapter *a, enum unkind_kind which, u64 *ns)
{
	const struct kind *kind = &kinds[which];
	struct unkind *unkind = a->unkind;
	u64 ms = kind->longest;

	if (!(unkind->enabled & BIT(which)))
		return false;
	if (unkind->enabled != BIT(which)) {
		u64 bits = draw(&unkind->random[which]);

		if (bits % kind->odds)
			return false;
		ms = kind->shortest + bits / kind->odds % (kind->longest - kind->shortest + 1);
	}
	if (loop_now() < unkind->rests_until[which])
		return false;

	if (kind->rest)
		unkind->rests_until[which] = loop_now() + (ms + kind->rest) * NSEC_PER_MSEC;
	unkind->strikes[which]++;
	trace(a, "fault", "unkind", "kind=%s ms=%llu", kind->name, ms);
	*ns = ms * NSEC_PER_MSEC;
	return true;
}

bool unkind_strikes(struct adapter *a, enum unkind_kind kind)
{
	u64 ns;

	return strike(a, kind, &ns);
}

void hold_cancel(struct hold *hold)
{
	if (!hold_active(hold))
		return;
	timer_cancel(&hold->timer);
	TAILQ_REMOVE(&hold->a->unkind->holds, hold, link);
	hold->a = NULL;
}

static void hold_over(struct timer *timer)
{
	struct hold *hold = container_of(timer, struct hold, timer);

	hold_cancel(hold);
	hold->end(hold);
}

bool unkind_holds(struct adapter *a, enum unkind_kind kind, struct hold *hold,
		  void (*end)(struct hold *hold))
{
	u64 ns;

	if (!strike(a, kind, &ns))
		return false;
	hold->a = a;
	hold->end = end;
	timer_init(&hold->timer, hold_over);
	if (ns)
		timer_arm(&hold->timer, ns);
	TAILQ_INSERT_TAIL(&a->unkind->holds, hold, link);
	return true;
}

void unkind_create(struct adapter *a)
{
	a->unkind = xzalloc(sizeof(*a->unkind));
	TAILQ_INIT(&a->unkind->holds);
}

void unkind_destroy(struct adapter *a)
{
	free(a->unkind);
}

/* Returns a bit for each kind in "KIND,...", or 0 after an error reply. */
static unsigned int parse_kinds(struct request *req, const char *list)
{
	unsigned int chosen = 0;

	do {
		size_t len = strcspn(list, ",");
		int i = 0;

		while (i < UNKIND_KINDS &&
		       (strlen(kinds[i].name) != len || strncmp(kinds[i].name, list, len)))
			i++;
		if (i == UNKIND_KINDS)
			return reply_error(req, "'%.*s' is not one of " KIND_NAMES, (int)len, list);
		chosen |= BIT(i);
		list += len;
	} while (*list++);
	return chosen;
}

static void on_command(struct request *req)
{
	const char *only = option_text(req, "only");
	unsigned int chosen = only ? parse_kinds(req, only) : ALL_KINDS;
	struct unkind *unkind = req->adapter->unkind;
	u64 seed = 0;

	for (int i = 0; i < req->argc; i++)
		if (!strchr(req->argv[i], '='))
			reply_error(req, "unexpected '%s'", req->argv[i]);
	if (!option_number(req, "seed", UINT64_MAX, &seed) || req->failed)
		return;

	reply(req, "seed=%llu", seed);
	unkind->enabled = chosen;
	for (int i = 0; i < UNKIND_KINDS; i++) {
		unkind->random[i] = draw(&seed) + req->adapter->number;
		unkind->rests_until[i] = 0;
	}
}

static unsigned int count_holds(const struct unkind *unkind)
{
	const struct hold *hold;
	unsigned int count = 0;

	TAILQ_FOREACH(hold, &unkind->holds, link)
		count++;
	return count;
}

static void off_command(struct request *req)
{
	struct unkind *unkind = req->adapter->unkind;

	unkind->enabled = 0;
	reply(req, "released=%u", count_holds(unkind));
	while (!TAILQ_EMPTY(&unkind->holds))
		hold_over(&TAILQ_FIRST(&unkind->holds)->timer);
}

static void unkind_stats(struct adapter *a, struct request *req)
{
	reply(req, "unkind=%d unkind_held=%u", !!a->unkind->enabled, count_holds(a->unkind));
	for (int i = 0; i < UNKIND_KINDS; i++)
		reply(req, "unkind_%s=%llu", kinds[i].counter, a->unkind->strikes[i]);
}

static const struct engine unkind_engine = {
	.commands = (const struct command[]){
		{ "unkind", NULL, true, "[seed=K] [only=KIND,...]", on_command },
		{ "unkind", "off", true, "", off_command },
		{}
	},
	.stats = unkind_stats,
};

ENGINE(unkind_engine);
