/* SPDX-License-Identifier: GPL-2.0 */
/* A queue of copied packets, each with a note of the owner's choosing. */
#ifndef FASTLINQ_FIFO_H
#define FASTLINQ_FIFO_H

#include "lib/base.h"

#define FIFO_NOTE_SIZE 32

struct fifo_entry {
	struct fifo_entry *next;
	size_t len;
	u64 note[FIFO_NOTE_SIZE / sizeof(u64)];
	u8 data[];
};

/* Empty when zeroed. */
struct fifo {
	struct fifo_entry *first, *last;
	size_t count;
	size_t bytes;
};

/* The note starts zeroed. */
struct fifo_entry *fifo_add(struct fifo *fifo, const void *data, size_t len);
void fifo_append(struct fifo *fifo, struct fifo_entry *entry);
/* The caller frees the entry. NULL if there is none. */
struct fifo_entry *fifo_take(struct fifo *fifo);
void fifo_clear(struct fifo *fifo);

#endif
