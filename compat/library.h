/* SPDX-License-Identifier: GPL-2.0 */
/* Small helpers that came after 6.1. Stable kernels have since taken some of them. */
#ifndef QEDR_COMPAT_LIBRARY_H
#define QEDR_COMPAT_LIBRARY_H

#include <linux/bitfield.h>
#include <linux/container_of.h>
#include <linux/minmax.h>
#include <linux/string.h>

#ifndef FIELD_MODIFY
#define FIELD_MODIFY(mask, word, value)					\
	({								\
		typeof(word) __word = (word);				\
		const u64 __ones = (mask);				\
									\
		*__word = (*__word & ~__ones) |				\
			  (((u64)(value) << __ffs64(__ones)) & __ones);	\
	})
#endif

#ifndef __counted_by
#define __counted_by(member)
#endif

#ifndef container_of_const
#define container_of_const container_of
#endif

#ifndef in_range
#define in_range(value, first, count) ((u64)(value) - (first) < (count))
#endif

#ifndef HAVE_STRSCPY_ARRAY
#define qedr_strscpy(to, from, size, ...) ((strscpy)(to, from, size))
#define strscpy(to, from, ...) \
	qedr_strscpy(to, from, ##__VA_ARGS__, sizeof(to) + __must_be_array(to))
#endif

#ifndef HAVE_DST_RT6_INFO
#define dst_rt6_info(entry) container_of(entry, struct rt6_info, dst)
#endif

#endif
