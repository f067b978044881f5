/* SPDX-License-Identifier: GPL-2.0 */
/* The calls that the compiler makes, which no header of the kernel declares, and ours. */
#ifndef KCSAN_FOCUS_H
#define KCSAN_FOCUS_H

#include <linux/types.h>

typedef void tsan_fn(void *address);

tsan_fn __tsan_read1, __tsan_read2, __tsan_read4, __tsan_read8, __tsan_read16;
tsan_fn __tsan_write1, __tsan_write2, __tsan_write4, __tsan_write8, __tsan_write16;
tsan_fn focus_tsan_read1, focus_tsan_read2, focus_tsan_read4, focus_tsan_read8, focus_tsan_read16;
tsan_fn focus_tsan_write1, focus_tsan_write2, focus_tsan_write4, focus_tsan_write8;
tsan_fn focus_tsan_write16;

void focus_tsan_read_range(void *address, size_t bytes);
void focus_tsan_write_range(void *address, size_t bytes);
void *focus_tsan_memcpy(void *to, const void *from, size_t bytes);
void *focus_tsan_memset(void *to, int value, size_t bytes);

#endif
