// SPDX-License-Identifier: GPL-2.0
#include "core/adapter.h"
#include "core/engine.h"

#define MAX_ENGINES 64

/* Sorted, so that neither folders nor the linker decide the order. */
static struct entry {
	const struct engine *engine;
	const char *file;
} engines[MAX_ENGINES];
static size_t count;

static bool follows(const struct entry *one, const struct entry *other)
{
	if (one->engine->layer != other->engine->layer)
		return one->engine->layer > other->engine->layer;
	return strcmp(one->file, other->file) > 0;
}

void engine_register(const struct engine *engine, const char *path)
{
	const char *slash = strrchr(path, '/');
	struct entry entry = { engine, slash ? slash + 1 : path };
	size_t slot = count++;

	if (count > MAX_ENGINES)
		die("too many engines");
	for (; slot && follows(&engines[slot - 1], &entry); slot--)
		engines[slot] = engines[slot - 1];
	engines[slot] = entry;
}

const struct engine *engine_next(const struct adapter *a, size_t *cursor)
{
	while (*cursor < count) {
		const struct engine *engine = engines[(*cursor)++].engine;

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
		const struct engine *engine = engines[i].engine;

		if (engine->stop && (!engine->protocol || engine->protocol == a->protocol))
			engine->stop(a);
	}
}
