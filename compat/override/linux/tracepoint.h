/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An older __assign_str() wants the string again, which only __string() is given.
 * So let that copy it. The driver's trace.h includes this header at each stage of
 * expansion, and only the stages that fill in an event have __assign_str().
 */
#include_next <linux/tracepoint.h>

#if defined(__assign_str) && !defined(HAVE_ASSIGN_STR)
#undef __assign_str
#define __assign_str(field)

#undef __string
#define __string(field, text)							\
	{									\
		const char *qedr_text = (text);					\
		u32 qedr_place = __data_offsets.field;				\
										\
		__entry->__data_loc_##field = qedr_place;			\
		strscpy((char *)__entry + lower_16_bits(qedr_place),		\
			qedr_text ?: "(null)", upper_16_bits(qedr_place));	\
	}
#endif
