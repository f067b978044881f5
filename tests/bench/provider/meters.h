/* SPDX-License-Identifier: GPL-2.0 */
/* Running counts of what a verb costs, in a guest with --icount. */
#ifndef METERS_H
#define METERS_H

#include <stdbool.h>

/* Each reading only means something as a difference from an earlier one. */
long long instructions(void);
/* Adapter 1's, as the model counts them. A DPM burst is one. */
long long doorbells(void);

struct barriers {
	long long fences;
	long long locked;	/* atomic read-modify-writes, which are fences too */
};

/* Between these two the thread is single-stepped, and each instruction is looked at. */
void barriers_start(void);
struct barriers barriers_stop(void);

/* Ends the program unless known instructions give the right readings. */
void meters_check(void);

#endif
