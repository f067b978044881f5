// SPDX-License-Identifier: GPL-2.0
/*
 * Stands in for the kernel's functions that the fuzzers reach. There is one
 * thread, so whatever would wait for another would wait for ever, and fails.
 */
#include <rdma/ib_mad.h>
#include <rdma/ib_umem.h>

#include "rig.h"

struct kernel kernel;

typeof(jiffies) jiffies;
unsigned long USER_PTR_MAX = BIT(47), page_offset_base, vmemmap_base;
kmem_buckets kmalloc_caches[NR_KMALLOC_TYPES];
struct kmem_cache *radix_tree_node_cachep;
struct static_key_true init_on_alloc;

static struct signal_struct signal;
static struct task_struct task = { .signal = &signal };
/* A program's %gs is 0, so a per-CPU variable is where it is linked. */
DEFINE_PER_CPU_CACHE_HOT(struct task_struct *, current_task) = &task;
DEFINE_PER_CPU_CACHE_HOT(unsigned long, __preempt_count);

/* Memory */

static void *allocate(size_t size, gfp_t flags)
{
	if (kernel.allocation_fails_in && !--kernel.allocation_fails_in)
		return NULL;
	kernel.allocations++;
	return flags & __GFP_ZERO ? __builtin_calloc(1, size) : __builtin_malloc(size);
}

void kfree(const void *memory)
{
	kernel.allocations -= !!memory;
	__builtin_free((void *)memory);
}

void kvfree(const void *memory)
{
	kfree(memory);
}

void *__kmalloc_noprof(DECL_TOKEN_PARAMS(size, token), gfp_t flags)
{
	return allocate(size, flags);
}

void *__kmalloc_cache_noprof(struct kmem_cache *cache, gfp_t flags, size_t size)
{
	return allocate(size, flags);
}

void *__kvmalloc_node_noprof(DECL_KMALLOC_PARAMS(size, buckets, token), unsigned long align,
			     gfp_t flags, int node)
{
	return allocate(size, flags);
}

/* A bus address is the pointer. */
void *dma_alloc_attrs(struct device *dev, size_t size, dma_addr_t *bus, gfp_t flags,
		      unsigned long attrs)
{
	void *cpu = allocate(size, __GFP_ZERO);

	*bus = (uintptr_t)cpu;
	return cpu;
}

void dma_free_attrs(struct device *dev, size_t size, void *cpu, dma_addr_t bus, unsigned long attrs)
{
	kfree(cpu);
}

/* The page has no contents: only user space writes a doorbell's record. */
struct page *alloc_pages_noprof(gfp_t flags, unsigned int order)
{
	struct page *page = allocate(sizeof(struct folio), __GFP_ZERO);

	if (page)
		atomic_set(&page->_refcount, 1);
	return page;
}

void __folio_put(struct folio *folio)
{
	kfree(folio);
}

/* Only the XArray has a cache. */
void *kmem_cache_alloc_lru_noprof(struct kmem_cache *cache, struct list_lru *lru, gfp_t flags)
{
	struct xa_node *node = allocate(sizeof(*node), __GFP_ZERO);

	if (node)
		INIT_LIST_HEAD(&node->private_list);
	return node;
}

void radix_tree_node_rcu_free(struct rcu_head *head)
{
	kfree(container_of(head, struct xa_node, rcu_head));
}

/* Under a sanitizer that is not KASAN's generic mode, the fortified functions call these. */
asm(".globl __hwasan_memcpy\n__hwasan_memcpy: jmp __asan_memcpy");
asm(".globl __hwasan_memmove\n__hwasan_memmove: jmp __asan_memmove");
asm(".globl __hwasan_memset\n__hwasan_memset: jmp __asan_memset");

/* User memory */

unsigned long _copy_from_user(void *to, const void __user *from, unsigned long size)
{
	if (kernel.copy_faults_in && !--kernel.copy_faults_in)
		return size;
	__builtin_memcpy(to, from, size);
	return 0;
}

unsigned long _copy_to_user(void __user *to, const void *from, unsigned long size)
{
	return _copy_from_user(to, from, size);
}

int check_zeroed_user(const void __user *from, size_t size)
{
	return !memchr_inv(from, 0, size);
}

void *memchr_inv(const void *start, int value, size_t size)
{
	for (const u8 *byte = start; size--; byte++)
		if (*byte != value)
			return (void *)byte;
	return NULL;
}

struct pinned {
	struct ib_umem umem;
	struct scatterlist sg;
};

/* Every user address is mapped, and is its own bus address. */
struct ib_umem *ib_umem_get_attr_or_va(struct ib_device *ibdev,
				       const struct uverbs_attr_bundle *attrs, u16 attr_id,
				       u64 addr, size_t size, int access)
{
	struct pinned *pinned;

	/* No ring is empty, or has more pages than firmware can count. */
	expect(size && size <= U16_MAX * SZ_4K);
	if (addr >= USER_PTR_MAX - size)
		return ERR_PTR(-EFAULT);
	pinned = kzalloc_obj(*pinned);
	if (!pinned)
		return ERR_PTR(-ENOMEM);

	sg_init_marker(&pinned->sg, 1);
	sg_dma_address(&pinned->sg) = addr & PAGE_MASK;
	sg_dma_len(&pinned->sg) = PAGE_ALIGN(offset_in_page(addr) + size);
	pinned->umem = (struct ib_umem) {
		.ibdev = ibdev, .iova = addr, .address = addr, .length = size,
		.sgt_append.sgt = { .sgl = &pinned->sg, .nents = 1 },
	};
	return &pinned->umem;
}

void ib_umem_release(struct ib_umem *umem)
{
	kfree(umem);
}

/* Lists */

bool __list_add_valid_or_report(struct list_head *new, struct list_head *prev,
				struct list_head *next)
{
	expect(prev->next == next && next->prev == prev && new != prev && new != next);
	return true;
}

bool __list_del_entry_valid_or_report(struct list_head *entry)
{
	expect(entry->prev->next == entry && entry->next->prev == entry);
	return true;
}

/* Locks */

static void take(atomic_t *held)
{
	expect(!held->counter);
	held->counter = 1;
	kernel.locks++;
}

static void give(atomic_t *held)
{
	expect(held->counter);
	held->counter = 0;
	kernel.locks--;
}

void _raw_spin_lock(raw_spinlock_t *lock)
{
	take(&lock->raw_lock.val);
}

void _raw_spin_unlock(raw_spinlock_t *lock)
{
	give(&lock->raw_lock.val);
}

void _raw_spin_lock_irq(raw_spinlock_t *lock) __alias(_raw_spin_lock);
void _raw_spin_unlock_irq(raw_spinlock_t *lock) __alias(_raw_spin_unlock);

unsigned long _raw_spin_lock_irqsave(raw_spinlock_t *lock)
{
	_raw_spin_lock(lock);
	return 0;
}

void _raw_spin_unlock_irqrestore(raw_spinlock_t *lock, unsigned long flags)
{
	_raw_spin_unlock(lock);
}

void mutex_lock(struct mutex *mutex)
{
	take((atomic_t *)&mutex->owner);
}

void mutex_unlock(struct mutex *mutex)
{
	give((atomic_t *)&mutex->owner);
}

int __SCT__might_resched(void)
{
	return 0;
}

void complete(struct completion *completion)
{
	completion->done = 1;
}

void wait_for_completion(struct completion *completion)
{
	expect(completion->done);
}

/* Deferred work. A work item without a function is disabled. */

static LIST_HEAD(pending_work);
static struct rcu_head *pending_rcu;

bool queue_work_on(int cpu, struct workqueue_struct *wq, struct work_struct *work)
{
	if (!work->func || !list_empty(&work->entry))
		return false;
	list_add_tail(&work->entry, &pending_work);
	return true;
}

bool queue_delayed_work_on(int cpu, struct workqueue_struct *wq, struct delayed_work *work,
			   unsigned long delay)
{
	return queue_work_on(cpu, wq, &work->work);
}

bool mod_delayed_work_on(int cpu, struct workqueue_struct *wq, struct delayed_work *work,
			 unsigned long delay) __alias(queue_delayed_work_on);

bool cancel_delayed_work_sync(struct delayed_work *work)
{
	list_del_init(&work->work.entry);
	return true;
}

bool disable_work_sync(struct work_struct *work)
{
	list_del_init(&work->entry);
	work->func = NULL;
	return true;
}

bool disable_delayed_work_sync(struct delayed_work *work)
{
	return disable_work_sync(&work->work);
}

void call_rcu(struct rcu_head *head, rcu_callback_t function)
{
	head->func = function;
	head->next = pending_rcu;
	pending_rcu = head;
}

void synchronize_rcu(void)
{
	while (pending_rcu) {
		struct rcu_head *head = pending_rcu;

		pending_rcu = head->next;
		head->func(head);
	}
}

bool kernel_run_work(void)
{
	struct work_struct *work = list_first_entry_or_null(&pending_work, typeof(*work), entry);

	if (work) {
		list_del_init(&work->entry);
		work->func(work);
	}
	return work;
}

/* The RDMA core. The fuzzers ask for no state but the next, RESET and ERR. */

bool ib_modify_qp_is_ok(enum ib_qp_state from, enum ib_qp_state to, enum ib_qp_type type,
			enum ib_qp_attr_mask mask)
{
	return to == IB_QPS_RESET || to == IB_QPS_ERR || (to == from + 1 && to <= IB_QPS_RTS);
}

int ib_response_mad(const struct ib_mad_hdr *hdr)
{
	return hdr->method >= IB_MGMT_METHOD_RESP || hdr->method == IB_MGMT_METHOD_TRAP_REPRESS;
}

/* The clock stands still, no message gets past its rate limit, and the rest has nothing to do. */

long nothing(void)
{
	return 0;
}

#define DOES_NOTHING(name) asm(".globl " #name "\n.set " #name ", nothing")

DOES_NOTHING(ktime_get);
DOES_NOTHING(___ratelimit);
DOES_NOTHING(ibdev_warn);
DOES_NOTHING(__local_bh_enable_ip);
DOES_NOTHING(__rcu_read_lock);
DOES_NOTHING(__rcu_read_unlock);
DOES_NOTHING(__init_rwsem);
DOES_NOTHING(__init_swait_queue_head);
DOES_NOTHING(mutex_init_generic);
DOES_NOTHING(timer_init_key);
DOES_NOTHING(down);
DOES_NOTHING(up);
DOES_NOTHING(down_read);
DOES_NOTHING(up_read);
