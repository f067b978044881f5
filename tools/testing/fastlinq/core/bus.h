/* SPDX-License-Identifier: GPL-2.0 */
/* What an adapter needs of the machine it sits in: host/vfio.c, or the tests' fake. */
#ifndef FASTLINQ_BUS_H
#define FASTLINQ_BUS_H

#include "lib/loop.h"

struct adapter;

struct host {
	/*
	 * Finds bus address @addr and lowers *@len to what is contiguous there.
	 * NULL if it is not mapped for this direction.
	 */
	void *(*translate)(struct host *host, u64 addr, size_t *len, bool write);
	void (*interrupt)(struct host *host, unsigned int vector);
	/* Forgets an interrupt that could not be delivered yet. */
	void (*withdraw)(struct host *host, unsigned int vector);
};

/*
 * Guest memory. Unmapped memory is the violation "dma-unmapped", which names
 * @what; the result is then false, and a read gives zeroes. Writes become
 * visible to the guest in the order of the calls.
 */
bool dma_read(struct adapter *a, u64 addr, void *buf, size_t len, const char *what);
bool dma_write(struct adapter *a, u64 addr, const void *buf, size_t len, const char *what);

#endif
