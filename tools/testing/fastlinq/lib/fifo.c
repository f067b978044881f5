// SPDX-License-Identifier: GPL-2.0
#include "lib/fifo.h"

void fifo_append(struct fifo *fifo, struct fifo_entry *entry)
{
	entry->next = NULL;
	if (fifo->first)
		fifo->last->next = entry;
	else
		fifo->first = entry;
	fifo->last = entry;
	fifo->count++;
	fifo->bytes += entry->len;
}

struct fifo_entry *fifo_add(struct fifo *fifo, const void *data, size_t len)
{
	struct fifo_entry *entry = xrealloc(NULL, sizeof(*entry) + len);

	*entry = (struct fifo_entry){ .len = len };
	if (len)
		memcpy(entry->data, data, len);
	fifo_append(fifo, entry);
	return entry;
}

struct fifo_entry *fifo_take(struct fifo *fifo)
{
	struct fifo_entry *entry = fifo->first;

	if (entry) {
		fifo->first = entry->next;
		fifo->count--;
		fifo->bytes -= entry->len;
	}
	return entry;
}

void fifo_clear(struct fifo *fifo)
{
	while (fifo->first)
		free(fifo_take(fifo));
}
