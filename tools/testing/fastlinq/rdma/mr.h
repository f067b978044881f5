/* SPDX-License-Identifier: GPL-2.0 */
/* Memory regions and windows: registration, checks and address translation. */
#ifndef FASTLINQ_MR_H
#define FASTLINQ_MR_H

#include "rdma/rdma.h"

/* Firmware counts page sizes from here. */
#define MR_MIN_PAGE_SHIFT 12

enum mr_access {
	MR_LOCAL_READ = 1 << 0,
	MR_LOCAL_WRITE = 1 << 1,
	MR_REMOTE_READ = 1 << 2,
	MR_REMOTE_WRITE = 1 << 3,
	MR_REMOTE_ATOMIC = 1 << 4,
	MR_BIND = 1 << 5,
};

/* Whoever returns one of these has reported it already. */
enum mr_fault {
	MR_OK,
	MR_BAD_KEY,
	MR_BAD_PD,
	MR_BAD_QP,
	MR_BAD_ACCESS,
	MR_BAD_BOUNDS,
	MR_BAD_STATE,		/* cannot be invalidated, bound or fast-registered now */
	MR_BAD_DMA,
};

/* On whose behalf memory is used. */
struct mr_user {
	struct adapter *a;
	u16 pd;
	bool privileged;	/* may use the reserved key and register by WQE */
	u16 qp;			/* on RoCE, the even CID of its pair */
};

/* What a ramrod or a WQE makes of a region or a window. */
struct mr_mapping {
	u32 key;
	unsigned int access;
	unsigned int page_shift;
	bool zero_based;
	u64 va;
	u64 length;
	u64 pbl;
	u32 parent_key;		/* of a window, which has no pages of its own */
};

/* An empty range passes whatever its key. */
enum mr_fault mr_check(const struct mr_user *user, u32 key, u64 va, u64 len, enum mr_access access);
/* The same check, with no report. */
bool mr_allows(const struct mr_user *user, u32 key, u64 va, u64 len, enum mr_access access);
/* These check first. */
enum mr_fault mr_read(const struct mr_user *user, u32 key, u64 va, void *buf, size_t len,
		      enum mr_access access);
enum mr_fault mr_write(const struct mr_user *user, u32 key, u64 va, const void *buf, size_t len,
		       enum mr_access access);

enum mr_fault mr_fast_register(const struct mr_user *user, const struct mr_mapping *mapping);
enum mr_fault mr_bind(const struct mr_user *user, const struct mr_mapping *mapping);
enum mr_fault mr_invalidate(const struct mr_user *user, u32 key, bool remote);

/* The QP through which @user binds windows is being destroyed. */
void mr_lose_qp(const struct mr_user *user);
void mr_forget_all(struct adapter *a);

#endif
