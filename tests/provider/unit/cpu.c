// SPDX-License-Identifier: GPL-2.0
#include <assert.h>

#include "cpu.h"
#include "rig.h"

#define BODY_BYTES	30

void (*cpu_at_write_barrier)(void);
unsigned int cpu_watched_loads;

static const void *watched;

static struct hidden {
	uint8_t *cqe;
	uint8_t body[BODY_BYTES];
	bool phase_loaded;
} hidden[1024];
static size_t hidden_count;

static void hide(uint8_t *cqe)
{
	assert(hidden_count < ARRAY_SIZE(hidden));
	hidden[hidden_count] = (struct hidden) { .cqe = cqe };
	memcpy(hidden[hidden_count++].body, cqe, BODY_BYTES);
	memset(cqe, 0x5a, BODY_BYTES);
	/* A receive's handle may well be that of the lap before, which makes it look good. */
	if (cqe[BODY_BYTES] & 6)
		memcpy(cqe + 8, hidden[hidden_count - 1].body + 8, 8);
}

void cpu_start_reordering(void)
{
	hidden_count = 0;
	fake.after_cqe = hide;
}

bool cpu_reorders(void)
{
	return fake.after_cqe == hide;
}

void cpu_watch(const void *addr)
{
	watched = addr;
	cpu_watched_loads = 0;
}

const void *cpu_load(const void *addr)
{
	if (addr == watched)
		cpu_watched_loads++;
	for (size_t i = 0; cpu_reorders() && i < hidden_count; i++)
		hidden[i].phase_loaded |= addr == hidden[i].cqe + BODY_BYTES;
	return addr;
}

void cpu_read_barrier(void)
{
	bus_read_barrier();
	for (size_t i = hidden_count; i--;) {
		if (!hidden[i].phase_loaded)
			continue;
		memcpy(hidden[i].cqe, hidden[i].body, BODY_BYTES);
		hidden[i] = hidden[--hidden_count];
	}
}

void cpu_write_barrier(void)
{
	if (cpu_at_write_barrier)
		cpu_at_write_barrier();
}
