// SPDX-License-Identifier: GPL-2.0
/*
 * Finds leaks on a kernel without kmemleak. After "FIRST LAST" is written to the
 * debugfs file qedr_allocations, reading it names the caller of each kmalloc()
 * that code in that range has made since, and that has not been freed. With
 * kprobes the same goes for what kv_resources lists.
 *
 * When qedr goes, what it has left is logged, and counted in qedr_leaks/count.
 * From then on each new qedr is watched from its start, instead of the range.
 */
#include <linux/debugfs.h>
#include <linux/hash.h>
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/seq_file.h>
#include <linux/workqueue.h>
#include <trace/events/kmem.h>

#include "kverbs.h"

#define KV_SET_BITS	11
#define KV_WAYS		8
#define KV_LEAKS_NAMED	16

/* The probes run in any context, so they take no lock. A full set misses an allocation. */
static struct kv_allocation {
	unsigned long key;
	unsigned long caller;
} kv_sets[BIT(KV_SET_BITS)][KV_WAYS];

static DEFINE_MUTEX(kv_watch_lock);
static unsigned long kv_first, kv_last;
static struct module *kv_driver;
static struct dentry *kv_file, *kv_leaks_dir;
static bool kv_watching;
static u32 kv_leaks;

static bool kv_is_watched(unsigned long caller)
{
	struct module *driver;
	bool watched;

	/* A module is freed a grace period after it has gone. */
	preempt_disable_notrace();
	driver = READ_ONCE(kv_driver);
	if (driver)
		watched = within_module(caller, driver);
	else
		watched = caller >= READ_ONCE(kv_first) && caller <= READ_ONCE(kv_last);
	preempt_enable_notrace();
	return watched;
}

static void kv_remember(unsigned long key, unsigned long caller)
{
	struct kv_allocation *set = kv_sets[hash_long(key, KV_SET_BITS)];

	if (!kv_is_watched(caller))
		return;
	for (int i = 0; i < KV_WAYS; i++) {
		if (!READ_ONCE(set[i].key) && !cmpxchg(&set[i].key, 0, key)) {
			WRITE_ONCE(set[i].caller, caller);
			return;
		}
	}
}

/* A key can be there twice, since no probe sees kfree_rcu(). */
static void kv_forget(unsigned long key)
{
	struct kv_allocation *set = kv_sets[hash_long(key, KV_SET_BITS)];

	for (int i = 0; i < KV_WAYS; i++) {
		if (READ_ONCE(set[i].key) == key) {
			WRITE_ONCE(set[i].caller, 0);
			cmpxchg(&set[i].key, key, 0);
		}
	}
}

static void kv_on_kmalloc(void *data, unsigned long caller, const void *memory, size_t asked,
			  size_t given, gfp_t gfp, int node)
{
	if (!ZERO_OR_NULL_PTR(memory))
		kv_remember((unsigned long)memory, caller);
}

static void kv_on_kfree(void *data, unsigned long caller, const void *memory)
{
	if (memory)
		kv_forget((unsigned long)memory);
}

#if defined(CONFIG_KRETPROBES) && defined(CONFIG_HAVE_FUNCTION_ARG_ACCESS_API)

/* What identifies a resource in a call, if not the argument of that number */
enum { KV_RESULT = -1, KV_XARRAY_AND_INDEX = -2 };

static struct kv_resource {
	const char *take;
	int take_key;
	const char *give;
	int give_key;
	struct kretprobe on_take;
	struct kprobe on_give;
	bool probed;
} kv_resources[] = {
	{ "dma_alloc_attrs", KV_RESULT, "dma_free_attrs", 2 },
#ifdef alloc_workqueue
	{ "alloc_workqueue_noprof", KV_RESULT, "destroy_workqueue", 0 },
#else
	{ "alloc_workqueue", KV_RESULT, "destroy_workqueue", 0 },
#endif
	{ "_ib_alloc_device", KV_RESULT, "ib_dealloc_device", 0 },
	{ "pci_dev_get", KV_RESULT, "pci_dev_put", 0 },
	{ "qed_sb_init", 1, "qed_sb_release", 1 },
	/* The driver empties a slot in either way. */
	{ "__xa_store", KV_XARRAY_AND_INDEX, "__xa_erase", KV_XARRAY_AND_INDEX },
	{ NULL, 0, "__xa_cmpxchg", KV_XARRAY_AND_INDEX },
};

/* Odd, so that freeing the memory around a resource does not count as giving it back. */
static unsigned long kv_key(struct pt_regs *regs, int which)
{
	if (which == KV_RESULT)
		return regs_return_value(regs) | 1;
	if (which == KV_XARRAY_AND_INDEX)
		return (regs_get_kernel_argument(regs, 0) +
			regs_get_kernel_argument(regs, 1) * GOLDEN_RATIO_PRIME) | 1;
	return regs_get_kernel_argument(regs, which) | 1;
}

static struct kv_resource *kv_resource_of(struct kretprobe_instance *call)
{
	struct kretprobe *probe = get_kretprobe(call);

	return probe ? container_of(probe, struct kv_resource, on_take) : NULL;
}

static int kv_before_take(struct kretprobe_instance *call, struct pt_regs *regs)
{
	struct kv_resource *resource = kv_resource_of(call);

	if (resource && resource->take_key != KV_RESULT)
		*(unsigned long *)call->data = kv_key(regs, resource->take_key);
	return 0;
}

static int kv_after_take(struct kretprobe_instance *call, struct pt_regs *regs)
{
	struct kv_resource *resource = kv_resource_of(call);
	unsigned long caller = get_kretprobe_retaddr(call);

	if (!resource)
		return 0;
	if (resource->take_key == KV_RESULT && regs_return_value(regs))
		kv_remember(kv_key(regs, KV_RESULT), caller);
	/* These return 0 if they worked, and the slot was empty. */
	if (resource->take_key != KV_RESULT && !(int)regs_return_value(regs))
		kv_remember(*(unsigned long *)call->data, caller);
	return 0;
}

static int kv_on_give(struct kprobe *probe, struct pt_regs *regs)
{
	kv_forget(kv_key(regs, container_of(probe, struct kv_resource, on_give)->give_key));
	return 0;
}

static int kv_probe(struct kv_resource *resource)
{
	int err;

	resource->on_give = (struct kprobe) {
		.symbol_name = resource->give,
		.pre_handler = kv_on_give,
	};
	resource->on_take = (struct kretprobe) {
		.kp.symbol_name = resource->take,
		.entry_handler = kv_before_take,
		.handler = kv_after_take,
		.data_size = sizeof(unsigned long),
		.maxactive = 64,
	};

	err = register_kprobe(&resource->on_give);
	if (!err && resource->take) {
		err = register_kretprobe(&resource->on_take);
		if (err)
			unregister_kprobe(&resource->on_give);
	}
	resource->probed = !err;
	return err;
}

static void kv_unprobe(struct kv_resource *resource)
{
	if (!resource->probed)
		return;
	if (resource->take)
		unregister_kretprobe(&resource->on_take);
	unregister_kprobe(&resource->on_give);
	resource->probed = false;
}

/* Also renews the probes in a qed that has been reloaded. */
static int kv_probe_resources(void)
{
	int err = 0;

	for (int i = 0; i < ARRAY_SIZE(kv_resources) && !err; i++) {
		struct kv_resource *resource = &kv_resources[i];

		if (kprobe_gone(&resource->on_give))
			kv_unprobe(resource);
		if (!resource->probed)
			err = kv_probe(resource);
	}
	return err;
}

static void kv_unprobe_resources(void)
{
	for (int i = 0; i < ARRAY_SIZE(kv_resources); i++)
		kv_unprobe(&kv_resources[i]);
}

#else

static int kv_probe_resources(void)
{
	return 0;
}

static void kv_unprobe_resources(void)
{
}

#endif

static int kv_probe_kmalloc(void)
{
	int err;

	if (kv_watching)
		return 0;
	err = register_trace_kfree(kv_on_kfree, NULL);
	if (err)
		return err;
	err = register_trace_kmalloc(kv_on_kmalloc, NULL);
	if (err)
		unregister_trace_kfree(kv_on_kfree, NULL);
	kv_watching = !err;
	return err;
}

/* Forgets everything, and watches no caller. */
static void kv_reset(void)
{
	WRITE_ONCE(kv_last, 0);
	WRITE_ONCE(kv_driver, NULL);
	for (int set = 0; set < ARRAY_SIZE(kv_sets); set++) {
		for (int i = 0; i < KV_WAYS; i++) {
			unsigned long key = READ_ONCE(kv_sets[set][i].key);

			if (key)
				kv_forget(key);
		}
	}
}

static ssize_t kv_watch(struct file *file, const char __user *from, size_t count, loff_t *pos)
{
	unsigned long first, last;
	char request[48] = {};
	int err;

	if (count >= sizeof(request))
		return -EINVAL;
	if (copy_from_user(request, from, count))
		return -EFAULT;
	if (sscanf(request, "%lx %lx", &first, &last) != 2)
		return -EINVAL;

	guard(mutex)(&kv_watch_lock);
	kv_reset();
	err = kv_probe_resources() ?: kv_probe_kmalloc();
	if (err)
		return err;
	WRITE_ONCE(kv_first, first);
	WRITE_ONCE(kv_last, last);
	return count;
}

static void kv_report_leaks(struct module *driver)
{
	unsigned int leaks = 0;

	for (int set = 0; set < ARRAY_SIZE(kv_sets); set++) {
		for (int i = 0; i < KV_WAYS; i++) {
			unsigned long caller = READ_ONCE(kv_sets[set][i].caller);

			/* within_module() alone would miss the init section, which has gone. */
			if (!caller || !(kv_driver || within_module(caller, driver)))
				continue;
			if (leaks++ < KV_LEAKS_NAMED)
				pr_info("qedr_leaks: taken at %pS\n", (void *)caller);
		}
	}
	pr_info("qedr_leaks: %u in all\n", leaks);
	kv_leaks += leaks;
}

/* A module also goes when its init function fails. */
static int kv_on_module(struct notifier_block *notifier, unsigned long state, void *data)
{
	struct module *module = data;

	if (strcmp(module->name, "qedr"))
		return NOTIFY_DONE;

	guard(mutex)(&kv_watch_lock);
	if (kv_watching && state == MODULE_STATE_COMING) {
		kv_reset();
		WARN_ON(kv_probe_resources());
		WRITE_ONCE(kv_driver, module);
	} else if (kv_watching && state == MODULE_STATE_GOING) {
		kv_report_leaks(module);
		kv_reset();
	}
	return NOTIFY_DONE;
}

static struct notifier_block kv_module_notifier = {
	.notifier_call = kv_on_module,
};

static int kv_show(struct seq_file *out, void *unused)
{
	for (int set = 0; set < ARRAY_SIZE(kv_sets); set++) {
		for (int i = 0; i < KV_WAYS; i++) {
			unsigned long caller = READ_ONCE(kv_sets[set][i].caller);

			if (caller)
				seq_printf(out, "%pS\n", (void *)caller);
		}
	}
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
	register_module_notifier(&kv_module_notifier);
	kv_leaks_dir = debugfs_create_dir("qedr_leaks", NULL);
	debugfs_create_u32("count", 0600, kv_leaks_dir, &kv_leaks);
	kv_file = debugfs_create_file("qedr_allocations", 0600, NULL, NULL, &kv_fops);
}

void kv_allocations_exit(void)
{
	debugfs_remove(kv_file);
	debugfs_remove(kv_leaks_dir);
	unregister_module_notifier(&kv_module_notifier);
	kv_unprobe_resources();
	if (!kv_watching)
		return;
	unregister_trace_kmalloc(kv_on_kmalloc, NULL);
	unregister_trace_kfree(kv_on_kfree, NULL);
	tracepoint_synchronize_unregister();
}
