/* SPDX-License-Identifier: GPL-2.0 */

/* The driver's own entry points, as gcov.mk renames them */
int qedr_counted_init(void);
void qedr_counted_exit(void);

void __gcov_merge_add(gcov_type *counters, unsigned int n);
