/* SPDX-License-Identifier: GPL-2.0 */
/* What every unit test includes. */
#ifndef FASTLINQ_TEST_H
#define FASTLINQ_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "control.h"
#include "fake.h"

#endif
