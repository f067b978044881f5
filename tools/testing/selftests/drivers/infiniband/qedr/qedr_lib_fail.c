// SPDX-License-Identifier: GPL-2.0
/* Sets up the kernel's fault injection, and chooses which allocations it may fail. */
#include <fnmatch.h>
#include <limits.h>

#include "qedr_lib.h"

#define DEBUGFS "/sys/kernel/debug/"

struct range {
	unsigned long start, end;
};

struct symbol {
	unsigned long address;
	char *name, *module;
};

/* The kernel's functions, up to one without a name. Reading them is slow, so it is done once. */
static const struct symbol *functions(void)
{
	static struct symbol *all;
	size_t count = 0, room = 0;
	char line[1024];
	FILE *file;

	if (all)
		return all;
	file = MUST(fopen("/proc/kallsyms", "r"));
	while (fgets(line, sizeof(line), file)) {
		char *rest;
		unsigned long address = strtoul(line, &rest, 16);

		/* The cold parts of a function lie far from the rest. */
		if ((rest[1] != 't' && rest[1] != 'T') || strchr(rest, '.'))
			continue;
		if (count + 1 >= room) {
			room += 50000;
			all = MUST(reallocarray(all, room, sizeof(*all)));
		}
		rest = MUST(strndup(rest + 3, strcspn(rest + 3, "\n")));
		all[count].address = address;
		all[count].name = strsep(&rest, "\t");
		all[count++].module = rest;
	}
	fclose(file);
	CHECK(count);
	all[count].name = NULL;
	return all;
}

/* The code of "[MODULE]", or of the functions that match a pattern. Empty if there is none. */
static struct range text_of(const char *what)
{
	unsigned long first = ULONG_MAX, last = 0, next = ULONG_MAX;
	bool module = what[0] == '[';
	const struct symbol *s;

	for (s = functions(); s->name; s++) {
		if (module ? !s->module || strcmp(what, s->module) : fnmatch(what, s->name, 0))
			continue;
		first = s->address < first ? s->address : first;
		last = s->address > last ? s->address : last;
	}
	if (!last)
		return (struct range){ 1, 1 };
	for (s = functions(); s->name; s++)
		if (s->address > last && s->address < next)
			next = s->address;
	/* What follows a module may be a gap that the next one will fill. */
	return (struct range){ first, module ? last : next };
}

static void set_knob(const char *knob, unsigned long value)
{
	static const char * const kinds[] = { "failslab", "fail_page_alloc", "fail_usercopy" };
	char path[128], text[32];

	snprintf(text, sizeof(text), "%#lx", value);
	for (int i = 0; i < ARRAY_SIZE(kinds); i++) {
		snprintf(path, sizeof(path), DEBUGFS "%s/%s", kinds[i], knob);
		write_file(path, text);
	}
}

static unsigned long get_knob(const char *path)
{
	char text[32];

	if (!read_file(path, text, sizeof(text)))
		skip("needs CONFIG_FAULT_INJECTION_STACKTRACE_FILTER");
	return strtoul(text, NULL, 0);
}

void fail_only(const char *within, const char *outside)
{
	struct range wanted = within ? text_of(within) : (struct range){ 0, ULONG_MAX };
	/* The DMA checker turns itself off for good when it gets no memory. */
	struct range spared = text_of(outside ?: "debug_dma_*");

	set_knob("require-start", wanted.start);
	set_knob("require-end", wanted.end);
	set_knob("reject-start", spared.start);
	set_knob("reject-end", spared.end);
}

void prepare_fail_nth(void)
{
	if (!write_file(DEBUGFS "failslab/ignore-gfp-wait", "N"))
		skip("needs root, debugfs and CONFIG_FAILSLAB");
	write_file(DEBUGFS "fail_page_alloc/ignore-gfp-wait", "N");
	write_file(DEBUGFS "fail_page_alloc/min-order", "0");
	write_file(DEBUGFS "qedr/fail_command/verbose", "0");
	set_knob("verbose", 0);
	/* An earlier case may have left just this filter. */
	if (get_knob(DEBUGFS "failslab/require-start") ||
	    !get_knob(DEBUGFS "failslab/reject-start"))
		fail_only(NULL, NULL);
}
