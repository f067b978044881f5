/* SPDX-License-Identifier: GPL-2.0 */
#ifndef QEDR_PROBE_H
#define QEDR_PROBE_H

/* How long something must stay away to count as absent. */
#define PATIENCE_MS 2000

void conclude(const char *name, const char *value);

#endif
