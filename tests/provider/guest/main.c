// SPDX-License-Identifier: GPL-2.0
/*
 * Tests of whichever provider is loaded, through the verbs and the model's counters.
 * libqedr-faults.sh says how libqedr fails the cases that it cannot pass.
 */
#include "completions.c"
#include "concurrency.c"
#include "doorbells.c"
#include "lifecycle.c"
#include "requests.c"
#include "resize.c"
/* This uses helpers of the others. */
#include "extended.c"
