/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The runner that all qedr selftests share. It supplies main(), runs each
 * TEST() in a process of its own and prints KTAP. A case therefore needs no
 * clean-up: a failed check ends its process, and the kernel frees the rest.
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

#define ARRAY_SIZE(a)	(sizeof(a) / sizeof((a)[0]))
#define BIT(n)		(1UL << (n))
#define KIB		1024UL
#define MIB		(1024 * KIB)
#define __printf(f, a)	__attribute((__format__(__printf__, f, a)))

/* A guard against hangs, far above what any step should take. */
#define WAIT_MS		10000

enum test_needs {
	ANY		= 0,
	ROCE		= BIT(0),
	IWARP		= BIT(1),
	EXCLUSIVE	= BIT(2),	/* disturbs other users of the device: needs -x */
	LONG		= BIT(3),	/* takes minutes: needs -f, or its exact name */
	INJECT		= BIT(4),	/* needs a simulated adapter: -i */
	KEEPS		= BIT(5),	/* may leave objects held until the driver reloads */
};

struct test_case {
	const char *name;
	void (*run)(void);
	unsigned int needs;
	struct test_case *next;
};

struct test_options {
	struct ibv_device *device;
	struct ibv_device *peer;	/* the device itself without -p */
	const char *peer_netns;
	const char *injector;
	const char *name;		/* of the running case */
	bool iwarp;
	bool exclusive;
	bool full;
	unsigned int seed;
	unsigned int seconds;		/* for cases that run against the clock */
};

extern struct test_options opt;

void test_register(struct test_case *test);

#define TEST(id, need)								\
	static void test_##id(void);						\
	static void __attribute__((__constructor__)) register_##id(void)	\
	{									\
		static struct test_case test = { #id, test_##id, need, NULL };	\
										\
		test_register(&test);						\
	}									\
	static void test_##id(void)

void __printf(1, 2) note(const char *format, ...);
/* Names the step that a later failure will mention, as in a loop over sizes. */
void __printf(1, 2) step(const char *format, ...);
noreturn void __printf(1, 2) skip(const char *format, ...);
noreturn void __printf(3, 4) fail_at(const char *file, int line, const char *format, ...);
void check_at(const char *file, int line, const char *text, bool good);
void check_eq_at(const char *file, int line, const char *text, long long got, long long want);
void *must_at(const char *file, int line, const char *text, void *object);

#define FAIL(...)		fail_at(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(cond)		check_at(__FILE__, __LINE__, #cond, cond)
#define CHECK_EQ(got, want)	check_eq_at(__FILE__, __LINE__, #got, got, want)
#define CHECK_OK(call)		check_eq_at(__FILE__, __LINE__, #call, call, 0)
/* For calls that return an object, or NULL with errno. */
#define MUST(call)		must_at(__FILE__, __LINE__, #call, call)
#define CHECK_REFUSED(call, err) \
	check_eq_at(__FILE__, __LINE__, "errno of " #call, (call) ? 0 : errno, err)

/* qedr_lib_system.c */
long long now_ms(void);
/* One round of a polling loop: false once WAIT_MS have passed since @start. */
bool keep_waiting(long long start);
bool wait_readable(int fd, int ms);
void *map_pages(size_t size);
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
