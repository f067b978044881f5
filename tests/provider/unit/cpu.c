// SPDX-License-Identifier: GPL-2.0
#include <assert.h>

#include "cpu.h"
#include "rig.h"

#define BODY_BYTES	30

void (*cpu_at_write_barrier)(void);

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

void cpu_load(const void *addr)
{
	for (size_t i = 0; cpu_reorders() && i < hidden_count; i++)
		hidden[i].phase_loaded |= addr == hidden[i].cqe + BODY_BYTES;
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
