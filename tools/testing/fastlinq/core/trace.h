/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The decoded trace, one line a record: "KIND NAME adapter=N key=value ...".
 * Bus and virtual addresses are written @HEX and opaque handles #HEX, so that a
 * comparison can normalise them. Of a structure, only non-zero members appear,
 * reserved ones and bits that no field describes included.
 */
#ifndef FASTLINQ_TRACE_H
#define FASTLINQ_TRACE_H

#include "core/layout.h"

#define TRACE_ADDRESS "@%llx"
#define TRACE_HANDLE "#%llx"

struct adapter;

bool trace_enabled(void);
void trace(const struct adapter *a, const char *kind, const char *name,
	   const char *format, ...) __printf(4, 5);

/* A record in parts. Each adds its own leading space; @prefix may be "". */
void trace_begin(const struct adapter *a, const char *kind, const char *name);
void trace_add(const char *format, ...) __printf(1, 2);
void trace_struct(const char *prefix, const struct layout *layout, const void *data);
void trace_bytes(const char *key, const void *data, size_t len);
void trace_end(void);

/* NULL stops tracing. Returns 0 or a negative errno. */
int trace_open(const char *path);
void trace_flush(void);

#endif
