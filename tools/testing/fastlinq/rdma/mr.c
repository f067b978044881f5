// SPDX-License-Identifier: GPL-2.0
/* Memory regions and windows: registration, checks and address translation. */
#include "core/engine.h"
#include "core/unkind.h"
#include "rdma/mr.h"

#define MAX_PAGE_SHIFT	31
#define MAX_TABLE_SHIFT	16
#define KEY_TID(key)	((key) >> 8)
#define REMOTE_ACCESS	(MR_REMOTE_READ | MR_REMOTE_WRITE | MR_REMOTE_ATOMIC)
#define LOCAL_ACCESS	(MR_LOCAL_READ | MR_LOCAL_WRITE)
#define WRITE_ACCESS	(MR_LOCAL_WRITE | MR_REMOTE_WRITE | MR_REMOTE_ATOMIC)
#define TID_FLAG(word, name)	HSI_GET(word, RDMA_REGISTER_TID_RAMROD_DATA_##name)

struct mr {
	struct mr_mapping map;
	u16 pd;
	bool valid;
	bool fast;		/* mapped and invalidated by work requests */
	bool dma;		/* addresses are bus addresses */
	bool two_level;
	bool drain_asked;	/* by the unkind profile, which does so once */
	unsigned int table_shift;	/* of each table of the page list, in bytes */
	unsigned int windows;	/* that are bound to it */

	bool window;
	/* While a window is valid. */
	struct mr *parent;
	u16 qp;

	LIST_ENTRY(mr) link;
};

static int bind_names_current_key;
static int empty_bind_accepted;
static int window_serves_pd;
static int window_is_lkey;
static int any_qp_invalidates;
static int window_ends_with_qp;
static int deregistration_unbinds;

static const struct mr reserved_mr = {
	.map.access = MR_LOCAL_READ | MR_LOCAL_WRITE,
	.valid = true,
	.dma = true,
};

static const char *const fault_texts[] = {
	[MR_BAD_KEY] = "names no valid region",
	[MR_BAD_PD] = "belongs to another PD",
	[MR_BAD_QP] = "is bound through another QP",
	[MR_BAD_ACCESS] = "does not allow that",
	[MR_BAD_BOUNDS] = "does not reach that far",
	[MR_BAD_STATE] = "names a region of the wrong kind or state",
};

static struct mr *mr_find(struct adapter *a, u32 tid)
{
	return tid < RDMA_TIDS ? a->rdma->mrs[tid] : NULL;
}

static u64 mr_base(const struct mr *mr)
{
	return mr->map.zero_based ? 0 : mr->map.va;
}

static bool mr_spans(const struct mr *mr, u64 va, u64 len)
{
	if (len && va + len - 1 < va)
		return false;
	return mr->dma || (va >= mr_base(mr) && len <= mr->map.length &&
			   va - mr_base(mr) <= mr->map.length - len);
}

static bool bound_elsewhere(const struct mr_user *user, const struct mr *mr)
{
	return mr->parent && mr->qp != user->qp && !window_serves_pd;
}

static enum mr_fault mr_judge(const struct mr_user *user, const struct mr *mr, u32 key, u64 va,
			      u64 len, enum mr_access access)
{
	if (!mr || !mr->valid || mr->map.key != key)
		return MR_BAD_KEY;
	if (mr != &reserved_mr && mr->pd != user->pd)
		return MR_BAD_PD;
	if (bound_elsewhere(user, mr))
		return MR_BAD_QP;
	if (!(mr->map.access & access))
		return MR_BAD_ACCESS;
	return mr_spans(mr, va, len) ? MR_OK : MR_BAD_BOUNDS;
}

static const struct mr *mr_for_key(const struct mr_user *user, u32 key)
{
	if (key == RDMA_RESERVED_LKEY && user->privileged)
		return &reserved_mr;
	return mr_find(user->a, KEY_TID(key));
}

bool mr_allows(const struct mr_user *user, u32 key, u64 va, u64 len, enum mr_access access)
{
	return !len || !mr_judge(user, mr_for_key(user, key), key, va, len, access);
}

static enum mr_fault mr_resolve(const struct mr_user *user, u32 key, u64 va, u64 len,
				enum mr_access access, const struct mr **mr)
{
	enum mr_fault fault;

	if (!len)
		return MR_OK;
	*mr = mr_for_key(user, key);
	fault = mr_judge(user, *mr, key, va, len, access);
	if (fault)
		application_error(user->a, access & REMOTE_ACCESS ? "remote-key" : "local-key",
				  "%s of %llu bytes at %#llx in PD %u: key %#x %s",
				  access & (MR_LOCAL_READ | MR_REMOTE_READ) ? "read" : "write",
				  len, va, user->pd, key, fault_texts[fault]);
	return fault;
}

enum mr_fault mr_check(const struct mr_user *user, u32 key, u64 va, u64 len, enum mr_access access)
{
	const struct mr *mr;

	return mr_resolve(user, key, va, len, access, &mr);
}

static bool pbl_read(struct adapter *a, const struct mr *mr, u64 table, u64 index, u64 *entry)
{
	if (!dma_read(a, table + index * sizeof(*entry), entry, sizeof(*entry), "MR page list"))
		return false;
	if (*entry && !(*entry % HSI_PAGE_SIZE))
		return true;
	violation(a, "mr-page", "key %#x: entry %llu of table %#llx is %#llx", mr->map.key, index,
		  table, *entry);
	return false;
}

/* Finds the bus address of @va, and lowers *@len to what is contiguous there. */
static bool mr_translate(struct adapter *a, const struct mr *mr, u64 va, u64 *addr, size_t *len)
{
	u64 page_size = BIT_ULL(mr->map.page_shift);
	u64 per_table = BIT_ULL(mr->table_shift) / sizeof(u64);
	u64 offset = va - mr_base(mr) + mr->map.va % page_size;
	u64 page = offset / page_size;
	u64 table = mr->map.pbl;

	if (mr->dma) {
		*addr = va;
		return true;
	}
	if (mr->two_level) {
		if (!pbl_read(a, mr, table, page / per_table, &table))
			return false;
		page %= per_table;
	}
	if (!pbl_read(a, mr, table, page, addr))
		return false;
	if (*addr % page_size) {
		violation(a, "mr-page", "key %#x: page %#llx is not aligned to its size, %#llx",
			  mr->map.key, *addr, page_size);
		return false;
	}
	*addr += offset % page_size;
	*len = min(*len, page_size - offset % page_size);
	return true;
}

static enum mr_fault mr_copy(const struct mr_user *user, u32 key, u64 va, u8 *buf, size_t len,
			     enum mr_access access, bool write)
{
	const struct mr *mr;
	enum mr_fault fault = mr_resolve(user, key, va, len, access, &mr);

	if (!fault && len && mr->parent) {
		va += mr->map.va - mr_base(mr);
		mr = mr->parent;
	}
	while (!fault && len) {
		size_t part = len;
		u64 addr;

		if (!mr_translate(user->a, mr, va, &addr, &part))
			return MR_BAD_DMA;
		if (write ? !dma_write(user->a, addr, buf, part, "an MR's page") :
			    !dma_read(user->a, addr, buf, part, "an MR's page"))
			return MR_BAD_DMA;
		va += part;
		buf += part;
		len -= part;
	}
	return fault;
}

enum mr_fault mr_read(const struct mr_user *user, u32 key, u64 va, void *buf, size_t len,
		      enum mr_access access)
{
	return mr_copy(user, key, va, buf, len, access, false);
}

enum mr_fault mr_write(const struct mr_user *user, u32 key, u64 va, const void *buf, size_t len,
		       enum mr_access access)
{
	return mr_copy(user, key, va, (u8 *)buf, len, access, true);
}

/* Whether the page list's tables can describe the whole mapping. */
static bool mr_check_mapping(struct adapter *a, const struct mr *mr, const struct mr_mapping *map)
{
	u64 per_table = BIT_ULL(mr->table_shift) / sizeof(u64);
	u64 capacity = mr->two_level ? per_table * per_table : per_table;
	u64 page_size = BIT_ULL(map->page_shift);
	u64 pages = DIV_ROUND_UP(map->va % page_size + map->length, page_size);

	if (map->page_shift > MAX_PAGE_SHIFT)
		violation(a, "mr-page-size", "key %#x has pages of 2^%u bytes", map->key,
			  map->page_shift);
	else if (map->length && (!map->pbl || map->pbl % sizeof(u64)))
		violation(a, "mr-page-list", "key %#x has its page list at %#llx", map->key,
			  map->pbl);
	else if (pages > capacity)
		violation(a, "mr-page-list", "key %#x has %llu pages, and its tables hold %llu",
			  map->key, pages, capacity);
	else
		return true;
	return false;
}

enum mr_fault mr_fast_register(const struct mr_user *user, const struct mr_mapping *mapping)
{
	struct mr *mr = mr_find(user->a, KEY_TID(mapping->key));
	enum mr_fault fault = MR_OK;

	if (!mr)
		fault = MR_BAD_KEY;
	else if (!user->privileged)
		fault = MR_BAD_ACCESS;
	else if (mr->pd != user->pd)
		fault = MR_BAD_PD;
	else if (!mr->fast || mr->valid)
		fault = MR_BAD_STATE;
	if (fault) {
		application_error(user->a, "local-key", "fast registration in PD %u: key %#x %s",
				  user->pd, mapping->key, fault_texts[fault]);
		return fault;
	}
	if (!mr_check_mapping(user->a, mr, mapping))
		return MR_BAD_BOUNDS;
	mr->map = *mapping;
	mr->valid = true;
	return MR_OK;
}

static enum mr_fault judge_window(const struct mr_user *user, const struct mr *window, u32 key)
{
	if (!window || (bind_names_current_key && window->map.key != key))
		return MR_BAD_KEY;
	if (window->pd != user->pd)
		return MR_BAD_PD;
	return window->window && !window->valid ? MR_OK : MR_BAD_STATE;
}

static enum mr_fault judge_parent(const struct mr_user *user, const struct mr *parent,
				  const struct mr_mapping *map)
{
	enum mr_fault fault = mr_judge(user, parent, map->parent_key, map->va, map->length,
				       MR_BIND);

	if (fault)
		return fault;
	if (parent->map.zero_based)
		return MR_BAD_STATE;
	if (map->access & WRITE_ACCESS && !(parent->map.access & MR_LOCAL_WRITE))
		return MR_BAD_ACCESS;
	return map->length || empty_bind_accepted ? MR_OK : MR_BAD_BOUNDS;
}

enum mr_fault mr_bind(const struct mr_user *user, const struct mr_mapping *mapping)
{
	struct mr *parent = mr_find(user->a, KEY_TID(mapping->parent_key));
	struct mr *window = mr_find(user->a, KEY_TID(mapping->key));
	enum mr_fault of_window = judge_window(user, window, mapping->key);
	struct rdma *rdma = user->a->rdma;
	struct mr_mapping map = *mapping;
	enum mr_fault fault;

	if (!window_is_lkey)
		map.access &= ~LOCAL_ACCESS;
	fault = of_window ?: judge_parent(user, parent, &map);
	if (fault) {
		application_error(user->a, "local-key",
				  "bind of %llu bytes at %#llx in PD %u: the %s's key %#x %s",
				  map.length, map.va, user->pd, of_window ? "window" : "parent",
				  of_window ? map.key : map.parent_key, fault_texts[fault]);
		return fault;
	}

	if (bind_names_current_key)
		map.key = KEY_TID(map.key) << 8 | (u8)(map.key + 1);
	window->map = map;
	window->valid = true;
	window->parent = parent;
	window->qp = user->qp;
	parent->windows++;
	LIST_INSERT_HEAD(&rdma->bound_windows, window, link);
	rdma->bound_count++;
	rdma->binds++;
	return MR_OK;
}

static void make_invalid(struct adapter *a, struct mr *mr)
{
	mr->valid = false;
	if (!mr->parent)
		return;
	mr->parent->windows--;
	mr->parent = NULL;
	LIST_REMOVE(mr, link);
	a->rdma->bound_count--;
}

void mr_lose_qp(const struct mr_user *user)
{
	struct mr *window, *next;

	if (!window_ends_with_qp)
		return;
	for (window = LIST_FIRST(&user->a->rdma->bound_windows); window; window = next) {
		next = LIST_NEXT(window, link);
		if (window->qp == user->qp)
			make_invalid(user->a, window);
	}
}

enum mr_fault mr_invalidate(const struct mr_user *user, u32 key, bool remote)
{
	struct mr *mr = mr_find(user->a, KEY_TID(key));
	enum mr_fault fault = MR_OK;

	if (!mr || (mr->valid && mr->map.key != key))
		fault = MR_BAD_KEY;
	else if (mr->pd != user->pd)
		fault = MR_BAD_PD;
	else if (bound_elsewhere(user, mr) && (remote || !any_qp_invalidates))
		fault = MR_BAD_QP;
	else if (!(mr->fast || mr->window) || mr->windows)
		fault = MR_BAD_STATE;
	if (fault)
		application_error(user->a, remote ? "remote-key" : "local-key",
				  "invalidation in PD %u: key %#x %s", user->pd, key,
				  fault_texts[fault]);
	else
		make_invalid(user->a, mr);
	return fault;
}

static struct mr mr_decode(const struct rdma_register_tid_ramrod_data *data)
{
	bool fast = TID_FLAG(data->flags1, TID_TYPE) == RDMA_TID_FMR;
	u32 key = data->itid << 8 | data->key;

	/* The vendor's driver leaves a window's page size undefined. */
	if (TID_FLAG(data->flags1, TID_TYPE) == RDMA_TID_MW)
		return (struct mr) { .map.key = key, .pd = data->pd, .window = true };
	return (struct mr) {
		.map = {
			.key = key,
			.access = TID_FLAG(data->flags, LOCAL_READ) * MR_LOCAL_READ |
				  TID_FLAG(data->flags, LOCAL_WRITE) * MR_LOCAL_WRITE |
				  TID_FLAG(data->flags, REMOTE_READ) * MR_REMOTE_READ |
				  TID_FLAG(data->flags, REMOTE_WRITE) * MR_REMOTE_WRITE |
				  TID_FLAG(data->flags, REMOTE_ATOMIC) * MR_REMOTE_ATOMIC |
				  TID_FLAG(data->flags, ENABLE_MW_BIND) * MR_BIND,
			.page_shift = MR_MIN_PAGE_SHIFT + TID_FLAG(data->flags, PAGE_SIZE_LOG),
			.zero_based = TID_FLAG(data->flags, ZERO_BASED),
			.va = regpair_get(data->va),
			.length = (u64)data->length_hi << 32 | data->length_lo,
			.pbl = regpair_get(data->pbl_base),
		},
		.pd = data->pd,
		.valid = !fast,
		.fast = fast,
		.dma = TID_FLAG(data->flags2, DMA_MR),
		.two_level = TID_FLAG(data->flags, TWO_LEVEL_PBL),
		.table_shift = MR_MIN_PAGE_SHIFT + TID_FLAG(data->flags1, PBL_PAGE_SIZE_LOG),
	};
}

static bool mr_check_register(struct adapter *a, const struct rdma_register_tid_ramrod_data *data,
			      const struct mr *mr)
{
	if (data->itid == RDMA_RESERVED_LKEY || data->itid >= RDMA_TIDS || mr_find(a, data->itid))
		violation(a, "mr-id", "REGISTER_MR of TID %u, which is not free", data->itid);
	else if (TID_FLAG(data->flags1, TID_TYPE) > RDMA_TID_MW ||
		 TID_FLAG(data->flags2, DIF_ON_HOST_FLG))
		violation(a, "not-modelled", "TID %u has an unknown type or DIF", data->itid);
	else if (!mr->dma && mr->table_shift > MAX_TABLE_SHIFT)
		violation(a, "mr-page-list", "TID %u has tables of 2^%u bytes", data->itid,
			  mr->table_shift);
	else
		return mr->dma || !mr->valid || mr_check_mapping(a, mr, &mr->map);
	return false;
}

static int register_mr(struct adapter *a, const struct ramrod *ramrod)
{
	const struct rdma_register_tid_ramrod_data *data = ramrod->data;
	struct mr mr = mr_decode(data);

	if (!rdma_check_running(a, "REGISTER_MR") || !mr_check_register(a, data, &mr))
		return RDMA_RETURN_REGISTER_MR_BAD_STATE_ERR;
	a->rdma->mrs[data->itid] = xmemdup(&mr, sizeof(mr));
	a->rdma->mr_count++;
	a->rdma->window_count += mr.window;
	return RDMA_RETURN_OK;
}

static void mr_forget(struct adapter *a, u32 tid)
{
	struct mr *window = LIST_FIRST(&a->rdma->bound_windows);
	struct mr *mr = a->rdma->mrs[tid];

	for (struct mr *next; mr->windows; window = next) {
		next = LIST_NEXT(window, link);
		if (window->parent == mr)
			make_invalid(a, window);
	}
	make_invalid(a, mr);
	a->rdma->window_count -= mr->window;
	a->rdma->mrs_draining -= mr->drain_asked;
	free(mr);
	a->rdma->mrs[tid] = NULL;
	a->rdma->mr_count--;
}

void mr_forget_all(struct adapter *a)
{
	for (u32 tid = 0; a->rdma->mr_count; tid++)
		if (a->rdma->mrs[tid])
			mr_forget(a, tid);
}

static int deregister_mr(struct adapter *a, const struct ramrod *ramrod)
{
	const struct rdma_deregister_tid_ramrod_data *data = ramrod->data;
	struct mr *mr = mr_find(a, data->itid);

	/* Stock qed's retry names no TID. No RDMA driver can help that, so it is only counted. */
	if (!data->itid && a->rdma->mrs_draining) {
		a->rdma->blind_retries++;
		return RDMA_RETURN_DEREGISTER_MR_BAD_STATE_ERR;
	}
	/* After such a retry, asking once more is the only way to learn the outcome. */
	if (!mr && data->itid < RDMA_TIDS && a->rdma->just_deregistered[data->itid]) {
		a->rdma->just_deregistered[data->itid] = false;
		a->rdma->repeated_deregistrations++;
		return RDMA_RETURN_DEREGISTER_MR_BAD_STATE_ERR;
	}
	if (!mr) {
		violation(a, "mr-unknown", "DEREGISTER_MR of TID %u, which is not registered",
			  data->itid);
		return RDMA_RETURN_DEREGISTER_MR_BAD_STATE_ERR;
	}
	/* The kernel never sees a bind, so trying is not a mistake. */
	if (mr->windows && !deregistration_unbinds) {
		a->rdma->refused_deregistrations++;
		return RDMA_RETURN_DEREGISTER_MR_BAD_STATE_ERR;
	}
	if (a->rdma->drains_wanted) {
		a->rdma->drains_wanted--;
		return RDMA_RETURN_NIG_DRAIN_REQ;
	}
	if (!mr->drain_asked && unkind_strikes(a, UNKIND_DRAIN)) {
		mr->drain_asked = true;
		a->rdma->mrs_draining++;
		return RDMA_RETURN_NIG_DRAIN_REQ;
	}
	mr_forget(a, data->itid);
	a->rdma->just_deregistered[data->itid] = true;
	return RDMA_RETURN_OK;
}

static const struct engine mr_engine = {
	.layer = LAYER_OBJECTS,
	.ramrods = (const struct ramrod_handler[]) {
		{ "register_mr", PROTOCOLID_RDMA, RDMA_RAMROD_REGISTER_MR,
		  LAYOUT(rdma_register_tid_ramrod_data), register_mr },
		{ "deregister_mr", PROTOCOLID_RDMA, RDMA_RAMROD_DEREGISTER_MR,
		  LAYOUT(rdma_deregister_tid_ramrod_data), deregister_mr },
		{}
	},
	.behaviours = (const struct behaviour[]) {
		{ "bind-key", "new|current", &bind_names_current_key },
		{ "bind-empty", "refused|accepted", &empty_bind_accepted },
		{ "window-scope", "qp|pd", &window_serves_pd },
		{ "window-lkey", "refused|granted", &window_is_lkey },
		{ "window-invalidator", "own-qp|any-qp", &any_qp_invalidates },
		{ "window-after-qp", "bound|unbound", &window_ends_with_qp },
		{ "parent-deregistration", "refused|unbinds", &deregistration_unbinds },
		{}
	},
};

ENGINE(mr_engine);
