/* SPDX-License-Identifier: GPL-2.0 */
/* What every unit test includes. */
#ifndef FASTLINQ_TEST_H
#define FASTLINQ_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "core/control.h"
#include "fake.h"

/* A case whose *state is a loaded RoCE fake. It fails on any violation left unclaimed. */
#define FAKE_TEST(function) cmocka_unit_test_setup_teardown(function, fake_setup, fake_teardown)

int fake_setup(void **state);
int fake_teardown(void **state);

/* @statement causes exactly one violation, called @name. */
#define assert_causes(name, statement) ({ \
	const char *_name = (name); \
	unsigned int _before = report_count(_name); \
	report_expect(_name, true); \
	statement; \
	report_expect(_name, false); \
	assert_int_equal(report_count(_name), _before + 1); \
})

/* The number after "key=" in the reply to a control line. */
u64 control_value(const char *line, const char *key);

#endif
