/* SPDX-License-Identifier: GPL-2.0 */
/* Descriptions of the firmware's structures, generated from its headers. */
#ifndef FASTLINQ_LAYOUT_H
#define FASTLINQ_LAYOUT_H

#include "lib/base.h"

enum member_kind {
	MEMBER_NUMBER,
	MEMBER_ADDRESS,
	MEMBER_HANDLE,
	MEMBER_NESTED,
};

struct layout_bits {
	const char *name;
	u64 mask;
	unsigned int shift;
};

struct layout_member {
	const char *name;
	enum member_kind kind;
	size_t offset;
	size_t size;		/* of one element */
	size_t total;		/* of the whole array */
	const struct layout *nested;
	const struct layout_bits *bits;	/* ends with an empty entry; may be NULL */
};

struct layout {
	size_t size;
	const struct layout_member *members;	/* ends with an empty entry */
};

/* LAYOUT(rdma_cqe_requester) describes struct rdma_cqe_requester. */
#define LAYOUT(tag) (&layout_##tag)

#include "layouts.h"

#endif
