/* SPDX-License-Identifier: GPL-2.0 */
/* Violations: what a driver must never do to the adapter. */
#ifndef FASTLINQ_REPORT_H
#define FASTLINQ_REPORT_H

#include "lib/base.h"

struct adapter;

/*
 * Prints "violation NAME: adapter N: DETAIL" and fails the run, unless the name
 * was expected. @name is a lower-case literal such as "cq-unknown". The caller
 * carries on as best it can. @a may be NULL.
 */
void violation(const struct adapter *a, const char *name, const char *format, ...) __printf(3, 4);

/* An expected violation is counted and logged, and does not fail the run. */
void report_expect(const char *name, bool expected);
unsigned int report_count(const char *name);
unsigned int report_unexpected(void);
void report_reset(void);

#endif
