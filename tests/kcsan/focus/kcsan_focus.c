// SPDX-License-Identifier: GPL-2.0
/*
 * Makes KCSAN spend its watchpoints on qedr. By itself it samples all accesses
 * alike, so that the driver gets few, and its rare paths none.
 *
 * tests/kcsan/watch.sh points the driver's calls of __tsan_X() at focus_tsan_X().
 * KCSAN leaves frames with "tsan_" in their names out of its reports.
 */
#include <linux/debugfs.h>
#include <linux/hash.h>
#include <linux/kcsan-checks.h>
#include <linux/module.h>
#include <linux/sched/task_stack.h>
#include <linux/seq_file.h>
#include <linux/sizes.h>

#include "kcsan_focus.h"

/* A place in the code is watched this many times in a row, then ever less often. */
#define EAGER_READS	4
#define EAGER_WRITES	32
/* The odds stop falling after this many times as many accesses. */
#define LONGEST_ODDS	32

/* No two calls are closer than this. */
#define SITE_BYTES	4
#define MAX_TEXT	SZ_1M

static unsigned long countdown;
module_param(countdown, ulong, 0);
MODULE_PARM_DESC(countdown, "The address of kcsan_skip");

/* Processors may lose each other's counts, which only shifts the odds. */
static struct site {
	u32 accesses;
	u32 watches;
} sites[MAX_TEXT / SITE_BYTES];

static unsigned long text, text_bytes;
static struct dentry *listing;

/* May make KCSAN watch this processor's next access. */
static void consider(unsigned long caller, const void *address, bool write)
{
	u32 eager = write ? EAGER_WRITES : EAGER_READS;
	unsigned long offset = caller - text;
	struct site *site;

	if (offset >= text_bytes || object_is_on_stack(address))
		return;

	site = &sites[offset / SITE_BYTES];
	site->accesses = min(site->accesses + 1, EAGER_WRITES * LONGEST_ODDS);
	if (reciprocal_scale(hash_64(rdtsc(), 32), site->accesses) >= eager)
		return;

	site->watches++;
	this_cpu_write(*(long __percpu *)countdown, 0);
}

#define FOCUS(access, write)						\
	void focus_tsan_##access(void *address)				\
	{								\
		consider(_RET_IP_, address, write);			\
		__tsan_##access(address);				\
	}								\
	EXPORT_SYMBOL(focus_tsan_##access)

FOCUS(read1, false);
FOCUS(read2, false);
FOCUS(read4, false);
FOCUS(read8, false);
FOCUS(read16, false);
FOCUS(write1, true);
FOCUS(write2, true);
FOCUS(write4, true);
FOCUS(write8, true);
FOCUS(write16, true);

static __always_inline void check(unsigned long caller, const void *address, size_t bytes,
				  bool write)
{
	consider(caller, address, write);
	__kcsan_check_access(address, bytes, write ? KCSAN_ACCESS_WRITE : 0);
}

void focus_tsan_read_range(void *address, size_t bytes)
{
	check(_RET_IP_, address, bytes, false);
}
EXPORT_SYMBOL(focus_tsan_read_range);

void focus_tsan_write_range(void *address, size_t bytes)
{
	check(_RET_IP_, address, bytes, true);
}
EXPORT_SYMBOL(focus_tsan_write_range);

/* Built by gcc, KCSAN does not see into these two. */
void *focus_tsan_memcpy(void *to, const void *from, size_t bytes)
{
	check(_RET_IP_, from, bytes, false);
	check(_RET_IP_, to, bytes, true);
	return memcpy(to, from, bytes);
}
EXPORT_SYMBOL(focus_tsan_memcpy);

void *focus_tsan_memset(void *to, int value, size_t bytes)
{
	check(_RET_IP_, to, bytes, true);
	return memset(to, value, bytes);
}
EXPORT_SYMBOL(focus_tsan_memset);

/* A line for each place that was watched: its function, and how often. */
static int watched_show(struct seq_file *file, void *unused)
{
	for (size_t i = 0; i < ARRAY_SIZE(sites); i++)
		if (sites[i].watches)
			seq_printf(file, "%ps %u\n", (void *)text + i * SITE_BYTES,
				   sites[i].watches);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(watched);

/* Counts are kept by offset, and so outlast a reload of the driver. */
static int follow_driver(struct notifier_block *notifier, unsigned long state, void *data)
{
	struct module *module = data;

	if (state != MODULE_STATE_COMING || strcmp(module->name, "qedr"))
		return NOTIFY_DONE;
	if (module->mem[MOD_TEXT].size > MAX_TEXT)
		return notifier_from_errno(-E2BIG);
	text = (unsigned long)module->mem[MOD_TEXT].base;
	text_bytes = module->mem[MOD_TEXT].size;
	return NOTIFY_OK;
}

static struct notifier_block driver_notifier = {
	.notifier_call = follow_driver,
};

static int __init focus_init(void)
{
	int err = countdown ? register_module_notifier(&driver_notifier) : -EINVAL;

	if (!err)
		listing = debugfs_create_file("kcsan_focus", 0444, NULL, NULL, &watched_fops);
	return err;
}

static void __exit focus_exit(void)
{
	debugfs_remove(listing);
	unregister_module_notifier(&driver_notifier);
}

module_init(focus_init);
module_exit(focus_exit);

MODULE_DESCRIPTION("Aims KCSAN's watchpoints at qedr");
MODULE_LICENSE("GPL");
