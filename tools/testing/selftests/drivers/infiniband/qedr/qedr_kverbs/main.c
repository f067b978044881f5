// SPDX-License-Identifier: GPL-2.0
/*
 * Runs one case for each open of the debugfs file qedr_kverbs.
 *
 * The first write is "CASE IFINDEX IPV4-ADDRESS GID-INDEX FULL". Reads then
 * give lines that start with note, step or inject, and last with pass, fail or
 * skip. Any later write says that an inject line has been carried out.
 */
#include <linux/debugfs.h>
#include <linux/inet.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/netdevice.h>
#include <linux/nsproxy.h>

#include "kverbs.h"

typedef void kv_case(struct kv_target *target);

struct kv_undo {
	struct list_head link;
	void (*undo)(void *data);
	void *data;
};

struct kv_run {
	struct kref ref;		/* the file's and the thread's */
	struct mutex file_lock;		/* serialises reads and writes */
	kv_case *test;
	struct kv_target target;
	struct list_head undo;
	struct completion injected;
	wait_queue_head_t wait;
	bool closed;
	DECLARE_KFIFO(output, char, 4096);
};

static struct dentry *kv_file;

static void kv_run_free(struct kref *ref)
{
	kfree(container_of(ref, struct kv_run, ref));
}

static __printf(2, 0) void kv_vsay(const char *word, const char *format, va_list args)
{
	struct kv_run *run = kthread_data(current);
	char line[256];
	int length;

	length = scnprintf(line, sizeof(line), "%s ", word);
	length += vscnprintf(line + length, sizeof(line) - length, format, args);
	line[length++] = '\n';
	wait_event(run->wait, kfifo_avail(&run->output) >= length || READ_ONCE(run->closed));
	kfifo_in(&run->output, line, length);
	wake_up(&run->wait);
}

void kv_say(const char *word, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	kv_vsay(word, format, args);
	va_end(args);
}

static void __noreturn kv_finish(const char *result, const char *reason)
{
	struct kv_run *run = kthread_data(current);
	struct kv_undo *step, *next;

	list_for_each_entry_safe(step, next, &run->undo, link) {
		step->undo(step->data);
		kfree(step);
	}
	ib_device_put(run->target.device);
	put_net(run->target.net);
	kv_say(result, "%s", reason);
	kref_put(&run->ref, kv_run_free);
	module_put_and_kthread_exit(0);
}

void kv_require(bool good, const char *file, int line, const char *format, ...)
{
	char place[48];
	va_list args;

	if (good)
		return;
	snprintf(place, sizeof(place), "note %s:%d:", kbasename(file), line);
	va_start(args, format);
	kv_vsay(place, format, args);
	va_end(args);
	kv_finish("fail", "");
}

void kv_check_eq(const char *file, int line, const char *text, s64 got, s64 want)
{
	kv_require(got == want, file, line, "%s is %lld (%#llx), expected %lld (%#llx)",
		   text, got, got, want, want);
}

void *kv_must(const char *file, int line, const char *text, void *object)
{
	kv_require(!IS_ERR_OR_NULL(object), file, line, "%s: %pe", text, object);
	return object;
}

void kv_skip_if(bool condition, const char *reason)
{
	if (condition)
		kv_finish("skip", reason);
}

static void kv_await_user(void)
{
	struct kv_run *run = kthread_data(current);

	wait_for_completion(&run->injected);
	KV_REQUIRE(!READ_ONCE(run->closed), "user space failed");
}

void kv_inject(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	kv_vsay("inject", format, args);
	va_end(args);
	kv_await_user();
}

void kv_try_displaced_qp(void)
{
	kv_say("displaced", "QP");
	kv_await_user();
}

void kv_defer(void (*undo)(void *data), void *data)
{
	struct kv_undo *step = kmalloc(sizeof(*step), GFP_KERNEL | __GFP_NOFAIL);
	struct kv_run *run = kthread_data(current);

	step->undo = undo;
	step->data = data;
	list_add(&step->link, &run->undo);
}

static void kv_free(void *memory)
{
	kvfree(memory);
}

void *kv_alloc(size_t size)
{
	void *memory = KV_MUST(kvzalloc(size, GFP_KERNEL));

	kv_defer(kv_free, memory);
	return memory;
}

static int kv_thread(void *data)
{
	struct kv_run *run = data;

	run->test(&run->target);
	kv_finish("pass", "");
}

#undef KV_LISTED
#define KV_LISTED(name, ...) (found = strcmp(wanted, #name) ? found : kv_case_##name)

static kv_case *kv_find(const char *wanted)
{
	kv_case *found = NULL;

#include "cases.h"
	return found;
}

static int kv_start(struct kv_run *run, const char *request)
{
	struct kv_target *target = &run->target;
	struct net *net = current->nsproxy->net_ns;
	struct task_struct *thread;
	char name[48], address[16];
	struct net_device *netdev;
	int ifindex, full;

	if (sscanf(request, "%47s %d %15s %u %d", name, &ifindex, address, &target->gid_index,
		   &full) != 5)
		return -EINVAL;
	if (!kv_find(name))
		return -ENOENT;
	netdev = dev_get_by_index(net, ifindex);
	if (!netdev)
		return -ENODEV;
	target->device = ib_device_get_by_netdev(netdev, RDMA_DRIVER_UNKNOWN);
	memcpy(target->mac, netdev->dev_addr, ETH_ALEN);
	dev_put(netdev);
	if (!target->device)
		return -ENODEV;

	thread = kthread_create(kv_thread, run, "qedr_kverbs");
	if (IS_ERR(thread)) {
		ib_device_put(target->device);
		return PTR_ERR(thread);
	}
	target->net = get_net(net);
	target->address.sin_family = AF_INET;
	target->address.sin_addr.s_addr = in_aton(address);
	target->iwarp = rdma_protocol_iwarp(target->device, 1);
	target->full = full;
	run->test = kv_find(name);
	kref_get(&run->ref);
	__module_get(THIS_MODULE);
	wake_up_process(thread);
	return 0;
}

static ssize_t kv_write(struct file *file, const char __user *from, size_t count, loff_t *pos)
{
	struct kv_run *run = file->private_data;
	char request[128] = {};

	if (count >= sizeof(request))
		return -EINVAL;
	if (copy_from_user(request, from, count))
		return -EFAULT;

	guard(mutex)(&run->file_lock);
	if (!run->test)
		return kv_start(run, request) ?: count;
	complete(&run->injected);
	return count;
}

static ssize_t kv_read(struct file *file, char __user *to, size_t count, loff_t *pos)
{
	struct kv_run *run = file->private_data;
	unsigned int copied;
	int err;

	err = wait_event_interruptible(run->wait, !kfifo_is_empty(&run->output));
	if (err)
		return err;

	guard(mutex)(&run->file_lock);
	err = kfifo_to_user(&run->output, to, count, &copied);
	wake_up(&run->wait);
	return err ? err : (ssize_t)copied;
}

static int kv_open(struct inode *inode, struct file *file)
{
	struct kv_run *run = kzalloc(sizeof(*run), GFP_KERNEL);

	if (!run)
		return -ENOMEM;
	kref_init(&run->ref);
	mutex_init(&run->file_lock);
	INIT_LIST_HEAD(&run->undo);
	init_completion(&run->injected);
	init_waitqueue_head(&run->wait);
	INIT_KFIFO(run->output);
	file->private_data = run;
	return stream_open(inode, file);
}

static int kv_release(struct inode *inode, struct file *file)
{
	struct kv_run *run = file->private_data;

	WRITE_ONCE(run->closed, true);
	complete_all(&run->injected);
	wake_up(&run->wait);
	kref_put(&run->ref, kv_run_free);
	return 0;
}

static const struct file_operations kv_fops = {
	.owner = THIS_MODULE,
	.open = kv_open,
	.read = kv_read,
	.write = kv_write,
	.release = kv_release,
};

static int __init kv_init(void)
{
	kv_file = debugfs_create_file("qedr_kverbs", 0600, NULL, NULL, &kv_fops);
	if (IS_ERR(kv_file))
		return PTR_ERR(kv_file);
	kv_allocations_init();
	return 0;
}
module_init(kv_init);

static void __exit kv_exit(void)
{
	kv_allocations_exit();
	debugfs_remove(kv_file);
}
module_exit(kv_exit);

MODULE_DESCRIPTION("Tests of the qedr driver's kernel verbs");
MODULE_LICENSE("GPL");
