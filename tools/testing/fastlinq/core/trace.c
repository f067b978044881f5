// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdarg.h>

#include "core/adapter.h"
#include "core/engine.h"
#include "core/trace.h"

#define MAX_KEY 256

static FILE *file;

bool trace_enabled(void)
{
	return file;
}

int trace_open(const char *path)
{
	FILE *next = NULL;

	trace_flush();
	if (path) {
		next = fopen(path, "we");
		if (!next)
			return -errno;
	}
	if (file)
		fclose(file);
	file = next;
	return 0;
}

void trace_flush(void)
{
	if (file && (fflush(file) || ferror(file)))
		die("cannot write the trace: %m");
}

void trace_begin(const struct adapter *a, const char *kind, const char *name)
{
	if (file)
		fprintf(file, "%s %s", kind, name);
	if (a)
		trace_add("adapter=%u", a->number);
	if (a && a->twin)
		trace_add("engine=%u", a->path);
}

static __printf(1, 0) void add(const char *format, va_list args)
{
	if (!file)
		return;
	fputc(' ', file);
	vfprintf(file, format, args);
}

void trace_add(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	add(format, args);
	va_end(args);
}

void trace_end(void)
{
	if (file)
		fputc('\n', file);
}

void trace(const struct adapter *a, const char *kind, const char *name, const char *format, ...)
{
	va_list args;

	trace_begin(a, kind, name);
	va_start(args, format);
	add(format, args);
	va_end(args);
	trace_end();
}

void trace_bytes(const char *key, const void *data, size_t len)
{
	if (!file)
		return;
	trace_add("%s=", key);
	for (size_t i = 0; i < len; i++)
		fprintf(file, "%02x", ((const u8 *)data)[i]);
}

static bool all_zero(const u8 *data, size_t len)
{
	return !len || (!data[0] && !memcmp(data, data + 1, len - 1));
}

static void add_bits(const char *key, const struct layout_bits *bits, u64 value)
{
	for (; bits->name; bits++) {
		u64 field = value >> bits->shift & bits->mask;

		if (field)
			trace_add("%s.%s=%#llx", key, bits->name, field);
		value &= ~(bits->mask << bits->shift);
	}
	if (value)
		trace_add("%s.undecoded=%#llx", key, value);
}

static void add_element(const char *key, const struct layout_member *member, const u8 *data)
{
	u64 value = 0;

	if (member->kind == MEMBER_NESTED) {
		trace_struct(key, member->nested, data);
		return;
	}
	if (member->size > sizeof(value)) {
		trace_bytes(key, data, member->size);
		return;
	}

	memcpy(&value, data, member->size);
	if (member->kind == MEMBER_ADDRESS)
		trace_add("%s=" TRACE_ADDRESS, key, value);
	else if (member->kind == MEMBER_HANDLE)
		trace_add("%s=" TRACE_HANDLE, key, value);
	else if (member->bits)
		add_bits(key, member->bits, value);
	else
		trace_add("%s=%#llx", key, value);
}

static void add_padding(const char *prefix, const u8 *data, size_t from, size_t to)
{
	char key[MAX_KEY];

	if (from >= to || all_zero(data + from, to - from))
		return;
	snprintf(key, sizeof(key), "%s%sundecoded[%zu]", prefix, *prefix ? "." : "", from);
	trace_bytes(key, data + from, to - from);
}

void trace_struct(const char *prefix, const struct layout *layout, const void *data)
{
	size_t covered = 0;

	if (!file)
		return;

	for (const struct layout_member *member = layout->members; member->name; member++) {
		const u8 *first = (const u8 *)data + member->offset;

		add_padding(prefix, data, covered, member->offset);
		covered = max(covered, member->offset + member->total);

		for (size_t at = 0; at < member->total; at += member->size) {
			char key[MAX_KEY], index[24] = "";

			if (all_zero(first + at, member->size))
				continue;
			if (member->total != member->size)
				snprintf(index, sizeof(index), "[%zu]", at / member->size);
			snprintf(key, sizeof(key), "%s%s%s%s", prefix, *prefix ? "." : "",
				 member->name, index);
			add_element(key, member, first + at);
		}
	}
	add_padding(prefix, data, covered, layout->size);
}

static void trace_command(struct request *req)
{
	arg_output(req, trace_open);
}

static void mark_command(struct request *req)
{
	if (!req->argc) {
		reply_error(req, "give the mark a text");
		return;
	}
	trace_begin(NULL, "mark", req->argv[0]);
	for (int i = 1; i < req->argc; i++)
		trace_add("%s", req->argv[i]);
	trace_end();
}

static const struct engine trace_engine = {
	.commands = (const struct command[]){
		{ "trace", NULL, false, "FILE|off", trace_command },
		{ "mark", NULL, false, "TEXT...", mark_command },
		{}
	},
};

ENGINE(trace_engine);
