// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>

#include "lib/base.h"

void die(const char *format, ...)
{
	va_list args;

	fputs("fastlinq: ", stderr);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
	exit(2);
}

static void *checked(void *memory, size_t size)
{
	if (!memory)
		die("out of memory for %zu bytes", size);
	return memory;
}

void *xzalloc(size_t size)
{
	return checked(calloc(1, size ?: 1), size);
}

void *xrealloc(void *old, size_t size)
{
	return checked(realloc(old, size ?: 1), size);
}

void *xmemdup(const void *data, size_t size)
{
	void *copy = xrealloc(NULL, size);

	return size ? memcpy(copy, data, size) : copy;
}
