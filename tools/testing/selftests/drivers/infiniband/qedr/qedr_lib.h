/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The base of the selftests' library, which does not depend on the harness. A
 * helper whose check fails ends the process. A program without the harness
 * calls use_devices() first.
 */
#ifndef QEDR_LIB_H
#define QEDR_LIB_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <stdnoreturn.h>
#include <string.h>
#include <unistd.h>
#include <infiniband/verbs.h>
#include <netinet/in.h>

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(a)	(sizeof(a) / sizeof((a)[0]))
#endif
#ifndef __printf
#define __printf(f, a)	__attribute((__format__(__printf__, f, a)))
#endif
#define BIT(n)		(1UL << (n))
#define KIB		1024UL
#define MIB		(1024 * KIB)

enum { EXIT_USAGE = 2, EXIT_SKIP = 4 };

/* A guard against hangs, far above what any step should take. */
#define WAIT_MS		10000

struct test_options {
	struct ibv_device *device;
	struct ibv_device *peer;	/* the device itself without -p */
	const char *peer_netns;
	const char *injector;
	bool iwarp;
	bool exclusive;
	bool full;
	unsigned int seed;
	unsigned int seconds;		/* for cases that run against the clock */
	unsigned int time_limit;	/* of each case, in seconds; 0 for the default */
};

extern struct test_options opt;

#define STEP_SIZE	160

/* Told why the process is about to end. The default prints the step or the reason. */
struct reporter {
	void (*failed)(void);
	void (*skipped)(const char *reason);
	char *step;			/* STEP_SIZE bytes */
};

extern struct reporter reporter;

/* A NULL @device is the first qedr, or leaves opt.device NULL; a NULL @peer is the device. */
void use_devices(const char *device, const char *peer);
/* Ends the program for a bad argument. */
noreturn void refuse(const char *problem, const char *word);

void __printf(1, 2) note(const char *format, ...);
/* Names the step that a later failure will mention, as in a loop over sizes. */
void __printf(1, 2) step(const char *format, ...);
noreturn void __printf(1, 2) skip(const char *format, ...);
noreturn void __printf(3, 4) fail_at(const char *file, int line, const char *format, ...);
void check_at(const char *file, int line, const char *text, bool good);
void check_eq_at(const char *file, int line, const char *text, long long got, long long want);
void *must_at(const char *file, int line, const char *text, void *object);

/* For the library, and for programs without the harness. Cases use its ASSERT_*(). */
#define FAIL(...)		fail_at(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(cond)		check_at(__FILE__, __LINE__, #cond, cond)
#define CHECK_EQ(got, want)	check_eq_at(__FILE__, __LINE__, #got, got, want)
#define CHECK_OK(call)		check_eq_at(__FILE__, __LINE__, #call, call, 0)
/* The object that a call returns; the process ends if that is NULL. */
#define MUST(call)		must_at(__FILE__, __LINE__, #call, call)

/* qedr_lib_system.c */
long long now_ms(void);
/* One round of a polling loop: false once WAIT_MS have passed since @start. */
bool keep_waiting(long long start);
bool wait_readable(int fd, int ms);
void *map_pages(size_t size);
/* Puts a page there that cannot be pinned, until mprotect() allows access to it. */
void forbid_page(void *page);
long pinned_kib(void);
/* A counter from the port's hw_counters, or -1 if the driver has none such. */
long long hw_counter(const char *name);
/* One of the driver's module parameters; a switch reads as 0 or 1. Skips without it. */
long module_parameter(const char *name);
bool read_file(const char *path, char *text, size_t size);
bool write_file(const char *path, const char *text);
/* Runs the -i program with the device's name and these words; returns its first line. */
const char *__printf(1, 2) inject(const char *format, ...);
/* Kernel log lines since the previous call, debug level aside; -1 if unreadable. */
int new_log_lines(void);

struct usage {
	long long objects[6];	/* of each kind that the driver counts */
	long long held_back;
};

struct usage device_usage(void);
/* Waits for the device's use to come back to @before, and says what differs if not. */
bool usage_returns_to(const struct usage *before);

/* qedr_lib_fail.c */
/* Lets /proc/PID/fail-nth reach every allocation, quietly. Skips if the kernel cannot. */
void prepare_fail_nth(void);
/* Narrows that by who is on the stack: a pattern for functions, "[MODULE]", or NULL. */
void fail_only(const char *within, const char *outside);

#endif
