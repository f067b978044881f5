// SPDX-License-Identifier: GPL-2.0
#include "core/adapter.h"
#include "core/chain.h"

/* The address of the next page, and the driver's own pointer to it. */
#define LINK_SIZE 16

bool chain_init(struct adapter *a, struct chain *chain, u64 pbl, u32 pages, u32 elem_size,
		const char *what)
{
	if (!pbl || !pages) {
		violation(a, "ring-empty", "%s has %u pages, listed at %#llx", what, pages, pbl);
		return false;
	}
	*chain = (struct chain){
		.pbl = pbl,
		.pages = pages,
		.page_size = HSI_PAGE_SIZE,
		.elem_size = elem_size,
		.what = what,
	};
	return true;
}

bool chain_address(struct adapter *a, const struct chain *chain, u32 slot, u64 *addr)
{
	u32 per_page = chain->page_size / chain->elem_size;
	u32 page = slot / per_page % chain->pages;

	if (!dma_read(a, chain->pbl + (u64)page * sizeof(*addr), addr, sizeof(*addr), chain->what))
		return false;
	if (!*addr || *addr % HSI_PAGE_SIZE) {
		violation(a, "ring-page", "page %u of %s is at %#llx", page, chain->what, *addr);
		return false;
	}
	*addr += slot % per_page * chain->elem_size;
	return true;
}

bool chain_read(struct adapter *a, const struct chain *chain, u32 slot, void *elem)
{
	u64 addr;

	if (chain_address(a, chain, slot, &addr))
		return dma_read(a, addr, elem, chain->elem_size, chain->what);
	memset(elem, 0, chain->elem_size);
	return false;
}

bool chain_write(struct adapter *a, const struct chain *chain, u32 slot, const void *elem)
{
	u64 addr;

	return chain_address(a, chain, slot, &addr) &&
	       dma_write(a, addr, elem, chain->elem_size, chain->what);
}

static u32 advance(struct chain *chain)
{
	u32 slot = chain->next;

	chain->next = (slot + 1) % chain_slots(chain);
	return slot;
}

bool chain_pop(struct adapter *a, struct chain *chain, void *elem)
{
	return chain_read(a, chain, advance(chain), elem);
}

bool chain_push(struct adapter *a, struct chain *chain, const void *elem)
{
	return chain_write(a, chain, advance(chain), elem);
}

bool chain_check_producer(struct adapter *a, const struct chain *chain, u16 producer,
			  u16 consumer)
{
	if ((u16)(producer - consumer) <= chain_slots(chain))
		return true;
	violation(a, "ring-overrun", "%s has producer %u and consumer %u", chain->what, producer,
		  consumer);
	return false;
}

/* Sourced: like qed's producer, the index steps over a link only when it must. */
static u32 link_slots_ahead(const struct linked_chain *chain)
{
	u32 per_page = HSI_PAGE_SIZE / chain->elem_size;
	u32 link_slots = DIV_ROUND_UP(LINK_SIZE, chain->elem_size);

	return chain->index % per_page == per_page - link_slots ? link_slots : 0;
}

bool linked_chain_has(const struct linked_chain *chain, u16 producer, unsigned int count)
{
	struct linked_chain probe = *chain;

	for (; count; count--) {
		if (probe.index == producer)
			return false;
		probe.index += link_slots_ahead(&probe) + 1;
	}
	return true;
}

bool linked_chain_pop(struct adapter *a, struct linked_chain *chain, void *elem)
{
	u32 skip = link_slots_ahead(chain);
	u32 offset = chain->index * chain->elem_size % HSI_PAGE_SIZE;

	chain->index += skip + 1;
	if (skip) {
		dma_read(a, chain->page + offset, &chain->page, sizeof(chain->page), chain->what);
		offset = 0;
	}
	return dma_read(a, chain->page + offset, elem, chain->elem_size, chain->what);
}
