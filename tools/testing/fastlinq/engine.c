// SPDX-License-Identifier: GPL-2.0
#include "adapter.h"
#include "engine.h"

#define MAX_ENGINES 64

/* Sorted by layer. */
static const struct engine *engines[MAX_ENGINES];
static size_t count;

void engine_register(const struct engine *engine)
{
	size_t slot = count++;

	if (count > MAX_ENGINES)
		die("too many engines");
	for (; slot && engines[slot - 1]->layer > engine->layer; slot--)
		engines[slot] = engines[slot - 1];
	engines[slot] = engine;
}

const struct engine *engine_next(const struct adapter *a, size_t *cursor)
{
	while (*cursor < count) {
		const struct engine *engine = engines[(*cursor)++];

		if (!a || !engine->protocol || engine->protocol == a->protocol)
			return engine;
	}
	return NULL;
}

void engines_start(struct adapter *a)
{
	const struct engine *engine;

	for (size_t cursor = 0; (engine = engine_next(a, &cursor));)
		if (engine->start)
			engine->start(a);
}

void engines_stop(struct adapter *a)
{
	for (size_t i = count; i--;) {
		const struct engine *engine = engines[i];

		if (engine->stop && (!engine->protocol || engine->protocol == a->protocol))
			engine->stop(a);
	}
}
