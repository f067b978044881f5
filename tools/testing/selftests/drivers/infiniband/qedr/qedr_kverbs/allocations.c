// SPDX-License-Identifier: GPL-2.0
/*
 * Finds leaks on a kernel without kmemleak. After "FIRST LAST" is written to the
 * debugfs file qedr_allocations, reading it names the caller of each kmalloc()
 * that code in that range has made since, and that has not been freed.
 */
#include <linux/debugfs.h>
#include <linux/hash.h>
#include <linux/seq_file.h>
#include <trace/events/kmem.h>

#include "kverbs.h"

#define KV_SET_BITS	11
#define KV_WAYS		8

/* The probes run in any context, so they take no lock. A full set misses an allocation. */
static struct kv_allocation {
	const void *memory;
	unsigned long caller;
} kv_sets[BIT(KV_SET_BITS)][KV_WAYS];

static DEFINE_MUTEX(kv_watch_lock);
static unsigned long kv_first, kv_last;
static struct dentry *kv_file;
static bool kv_watching;

static struct kv_allocation *kv_replace(const void *memory, const void *old, const void *new)
{
	struct kv_allocation *set = kv_sets[hash_ptr(memory, KV_SET_BITS)];

	for (int i = 0; i < KV_WAYS; i++)
		if (READ_ONCE(set[i].memory) == old && cmpxchg(&set[i].memory, old, new) == old)
			return &set[i];
	return NULL;
}

static void kv_on_kmalloc(void *data, unsigned long caller, const void *memory, size_t asked,
			  size_t given, gfp_t gfp, int node)
{
	struct kv_allocation *allocation;

	if (ZERO_OR_NULL_PTR(memory) || caller < kv_first || caller > kv_last)
		return;
	allocation = kv_replace(memory, NULL, memory);
	if (allocation)
		WRITE_ONCE(allocation->caller, caller);
}

static void kv_on_kfree(void *data, unsigned long caller, const void *memory)
{
	if (memory)
		kv_replace(memory, memory, NULL);
}

static void kv_stop_watching(void)
{
	if (!kv_watching)
		return;
	unregister_trace_kmalloc(kv_on_kmalloc, NULL);
	unregister_trace_kfree(kv_on_kfree, NULL);
	tracepoint_synchronize_unregister();
	kv_watching = false;
}

static ssize_t kv_watch(struct file *file, const char __user *from, size_t count, loff_t *pos)
{
	char request[48] = {};
	int err;

	if (count >= sizeof(request))
		return -EINVAL;
	if (copy_from_user(request, from, count))
		return -EFAULT;

	guard(mutex)(&kv_watch_lock);
	kv_stop_watching();
	if (sscanf(request, "%lx %lx", &kv_first, &kv_last) != 2)
		return -EINVAL;
	memset(kv_sets, 0, sizeof(kv_sets));

	err = register_trace_kfree(kv_on_kfree, NULL);
	if (err)
		return err;
	err = register_trace_kmalloc(kv_on_kmalloc, NULL);
	if (err) {
		unregister_trace_kfree(kv_on_kfree, NULL);
		return err;
	}
	kv_watching = true;
	return count;
}

static int kv_show(struct seq_file *out, void *unused)
{
	for (int set = 0; set < ARRAY_SIZE(kv_sets); set++)
		for (int i = 0; i < KV_WAYS; i++)
			if (READ_ONCE(kv_sets[set][i].memory))
				seq_printf(out, "%pS\n", (void *)READ_ONCE(kv_sets[set][i].caller));
	return 0;
}

static int kv_open(struct inode *inode, struct file *file)
{
	return single_open(file, kv_show, NULL);
}

static const struct file_operations kv_fops = {
	.owner = THIS_MODULE,
	.open = kv_open,
	.read = seq_read,
	.write = kv_watch,
	.release = single_release,
};

void kv_allocations_init(void)
{
	kv_file = debugfs_create_file("qedr_allocations", 0600, NULL, NULL, &kv_fops);
}

void kv_allocations_exit(void)
{
	debugfs_remove(kv_file);
	kv_stop_watching();
}
