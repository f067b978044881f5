/* SPDX-License-Identifier: GPL-2.0 */
#ifndef QEDR_SWEEP_H
#define QEDR_SWEEP_H

#include "qedr_lib_rc.h"

/* Points still to pass before the failure; 0 once it has happened. */
extern unsigned int countdown;

void prepare_sweep(void);
/* The count runs between these two. */
void start_failing(void);
void stop_failing(void);

#endif
