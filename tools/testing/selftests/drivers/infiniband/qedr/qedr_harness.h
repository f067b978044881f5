/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The fixture of every case that uses a device, and the programs' main().
 * The harness gives each case a process, so a case needs no clean-up: when that
 * ends, the kernel frees the rest.
 */
#ifndef QEDR_HARNESS_H
#define QEDR_HARNESS_H

#include <limits.h>

/* Keeps the reason for a failure in order with the results. */
#define TH_LOG_STREAM stdout
#include "kselftest_harness.h"

#include "qedr_lib_options.h"

#define CASE_SECONDS		120
#define LONG_CASE_SECONDS	(4 * 3600)

/* For calls that return an object, or NULL with errno. */
#define ERRNO_OF(call)		((call) ? 0 : errno)

/* The core refuses on-demand paging before the driver is asked; that of 6.1 with EINVAL. */
static inline bool refuses_paging(int err)
{
	return err == EOPNOTSUPP || err == EINVAL;
}

/* A TEST_F() that applies only if each of @flags, from enum test_needs, is met. */
#define TEST_F_NEEDS(fixture, name, flags)					\
	static void __attribute__((__constructor__)) needs_of_##name(void)	\
	{									\
		record_of(#name)->needs = flags;				\
	}									\
	TEST_F(fixture, name)

struct case_record {
	const char *name;
	unsigned int needs;
	char step[STEP_SIZE];
	struct case_record *next;
};

/* The running case, for assertions in functions and threads that are not passed it. */
static struct __test_metadata *_metadata;

/* Records are shared memory, so that a step outlives a case that crashes or hangs. */
static struct case_record *record_of(const char *name)
{
	static struct case_record *records;
	struct case_record *record;

	for (record = records; record; record = record->next)
		if (!strcmp(record->name, name))
			return record;
	record = mmap(NULL, sizeof(*record), PROT_READ | PROT_WRITE,
		      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (record == MAP_FAILED)
		ksft_exit_fail_perror("mmap");
	*record = (struct case_record){ .name = name, .next = records };
	records = record;
	return record;
}

static void report_step(const struct __test_metadata *test)
{
	char *step = record_of(test->name)->step;

	if (test->exit_code == KSFT_FAIL && step[0]) {
		ksft_print_msg("%s failed while at: %s\n", test->name, step);
		step[0] = '\0';
	}
}

static void pass_on_failure(void)
{
	_metadata->exit_code = KSFT_FAIL;
}

static void pass_on_skip(const char *reason)
{
	SKIP(return, "%s", reason);
}

static void become_running_case(struct __test_metadata *test)
{
	_metadata = test;
	reporter = (struct reporter){ pass_on_failure, pass_on_skip, record_of(test->name)->step };
}

FIXTURE(qedr) {
	bool counts_usage;
	struct usage before;
};

FIXTURE_SETUP(qedr)
{
	unsigned int needs = record_of(_metadata->name)->needs;
	const char *unmet = unmet_need(needs & ~LONG);

	if (unmet)
		SKIP(return, "%s", unmet);
	become_running_case(_metadata);
	self->counts_usage = opt.exclusive && !(needs & KEEPS);
	if (self->counts_usage)
		self->before = device_usage();
}

/* In the parent, because only the end of the case's process gives its objects back. */
FIXTURE_TEARDOWN_PARENT(qedr)
{
	report_step(_metadata);
	if (self->counts_usage && _metadata->exit_code == KSFT_PASS) {
		EXPECT_TRUE(usage_returns_to(&self->before))
			TH_LOG("the case leaks");
	}
}

#define FIRST_CASE (_qedr_fixture_object.tests)

/* The teardown cannot tell a crash from success, and does not run after a time-out. */
static void report_remaining_steps(void)
{
	struct __test_metadata *test;

	for (test = FIRST_CASE; test; test = test->next)
		report_step(test);
}

static void require_matches(char **patterns)
{
	for (; *patterns; patterns++) {
		struct __test_metadata *test;

		for (test = FIRST_CASE; test; test = test->next)
			if (pattern_matches(*patterns, test->name))
				break;
		if (!test)
			refuse("no such case (-l lists them)", *patterns + (**patterns == '^'));
	}
}

static int time_limit(unsigned int needs)
{
	unsigned int usual = opt.full || (needs & LONG) ? LONG_CASE_SECONDS : CASE_SECONDS;
	unsigned int seconds = opt.time_limit ?: usual + opt.seconds;

	/* The harness counts milliseconds in an int. */
	return seconds < INT_MAX / 1000 ? seconds : INT_MAX / 1000;
}

/* Our options use the harness's letters for other things, so it gets only "-t CASE"s. */
static int run_selected(char *program, char **patterns)
{
	struct __test_metadata *test;
	char **argv = NULL;
	int argc = 1;

	for (test = FIRST_CASE; test; test = test->next) {
		unsigned int needs = record_of(test->name)->needs;

		if (!case_is_selected(test->name, needs, patterns))
			continue;
		test->timeout = time_limit(needs);
		argv = MUST(reallocarray(argv, argc + 3, sizeof(*argv)));
		argv[argc++] = "-t";
		argv[argc++] = (char *)test->name;
	}
	if (!argv) {
		ksft_print_header();
		ksft_exit_skip("no case applies\n");
	}
	argv[0] = program;
	argv[argc] = NULL;
	optind = 0;
	atexit(report_remaining_steps);
	return test_harness_run(argc, argv);
}

int main(int argc, char **argv)
{
	struct __test_metadata *test;

	if (parse_options(argc, argv)) {
		for (test = FIRST_CASE; test; test = test->next)
			puts(test->name);
		return KSFT_PASS;
	}
	if (!opt.device) {
		ksft_print_header();
		ksft_exit_skip("no qedr device\n");
	}
	require_matches(argv + optind);
	return run_selected(argv[0], argv + optind);
}

#endif
