/* SPDX-License-Identifier: GPL-2.0 */
/* Rings in guest memory. */
#ifndef FASTLINQ_CHAIN_H
#define FASTLINQ_CHAIN_H

#include "lib/base.h"

struct adapter;

/* A ring that fills each page of a page list, which is read at every access. */
struct chain {
	u64 pbl;
	u32 pages;
	u32 page_size;
	u32 elem_size;
	u32 next;		/* the cursor: a slot below chain_slots() */
	const char *what;	/* for violations */
};

/* 4 KiB pages. False, after a violation, if there is no list or no page. */
bool chain_init(struct adapter *a, struct chain *chain, u64 pbl, u32 pages, u32 elem_size,
		const char *what);

static inline u32 chain_slots(const struct chain *chain)
{
	return chain->pages * (chain->page_size / chain->elem_size);
}

/* @slot is taken modulo chain_slots(). All return false after a violation. */
bool chain_address(struct adapter *a, const struct chain *chain, u32 slot, u64 *addr);
bool chain_read(struct adapter *a, const struct chain *chain, u32 slot, void *elem);
bool chain_write(struct adapter *a, const struct chain *chain, u32 slot, const void *elem);
/* At the cursor, which advances even on failure. */
bool chain_pop(struct adapter *a, struct chain *chain, void *elem);
bool chain_push(struct adapter *a, struct chain *chain, const void *elem);

/* Whether a free-running 16-bit producer is at most one ring ahead. */
bool chain_check_producer(struct adapter *a, const struct chain *chain, u16 producer,
			  u16 consumer);

/* A ring whose pages end in a link. The link's slots count in the index. */
struct linked_chain {
	u64 page;
	u32 elem_size;
	u16 index;
	const char *what;
};

bool linked_chain_has(const struct linked_chain *chain, u16 producer, unsigned int count);
bool linked_chain_pop(struct adapter *a, struct linked_chain *chain, void *elem);

#endif
