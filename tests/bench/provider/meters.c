// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <x86intrin.h>

#include "meters.h"
#include "qedr_lib.h"

#define TRAP_FLAG	0x100

static struct barriers seen;

long long instructions(void)
{
	return __rdtsc();
}

long long doorbells(void)
{
	static const char * const keys[] = {
		" sq_doorbells=", " rq_doorbells=", " rq_flags_doorbells=", " cq_doorbells=",
		" dpm_bursts=",
	};
	const char *stats = inject("stats");
	long long sum = 0;

	for (int i = 0; i < ARRAY_SIZE(keys); i++)
		sum += atoll((char *)MUST(strstr(stats, keys[i])) + strlen(keys[i]));
	return sum;
}

/* Operand size, and REX */
static bool is_prefix(unsigned char byte)
{
	return byte == 0x66 || (byte & 0xf0) == 0x40;
}

static void look_at_next(int signal, siginfo_t *info, void *context)
{
	const ucontext_t *stopped = context;
	const unsigned char *code = (void *)stopped->uc_mcontext.gregs[REG_RIP];

	while (is_prefix(*code))
		code++;
	/* LFENCE, MFENCE and SFENCE; the LOCK prefix, and XCHG with memory */
	if (code[0] == 0x0f && code[1] == 0xae && code[2] >= 0xe8)
		seen.fences++;
	else if (code[0] == 0xf0 || ((code[0] & ~1) == 0x86 && code[1] < 0xc0))
		seen.locked++;
}

void barriers_start(void)
{
	struct sigaction action = { .sa_sigaction = look_at_next, .sa_flags = SA_SIGINFO };

	CHECK_OK(sigaction(SIGTRAP, &action, NULL));
	seen = (struct barriers){};
	__writeeflags(__readeflags() | TRAP_FLAG);
}

struct barriers barriers_stop(void)
{
	__writeeflags(__readeflags() & ~TRAP_FLAG);
	/* The handler has written to it. */
	asm volatile("" ::: "memory");
	return seen;
}

void meters_check(void)
{
	long long least = 1L << 40;
	struct barriers found;
	int word = 0;

	/* An interrupt may add to one try. */
	for (int try = 0; try < 3; try++) {
		long long start = instructions(), count;

		asm volatile(".rept 1000; nop; .endr");
		count = instructions() - start;
		least = count < least ? count : least;
	}
	if (least < 1000 || least > 1010)
		FAIL("1000 instructions read as %lld: use scripts/vm --icount", least);

	barriers_start();
	asm volatile("nop; sfence; lfence; mfence; lock incl %0; xchg %0, %%eax"
		     : "+m"(word) :: "eax");
	found = barriers_stop();
	CHECK_EQ(found.fences, 3);
	CHECK_EQ(found.locked, 2);
}
