// SPDX-License-Identifier: GPL-2.0
#include "core/adapter.h"
#include "core/engine.h"

static struct adapter *adapters[MAX_ADAPTERS];

struct adapter *adapter_alloc(struct host *host, u8 protocol, const u8 *mac,
			      const struct shape *shape)
{
	unsigned int number = 1;
	struct adapter *a;

	while (adapter_find(number))
		number++;
	if (number > MAX_ADAPTERS)
		die("at most %d adapters fit in one model", MAX_ADAPTERS);

	a = xzalloc(sizeof(*a));
	a->number = number;
	a->protocol = protocol;
	a->host = host;
	memcpy(a->mac, mac ?: (const u8[]){ 2, 0, 0, 0, 0, number }, ETH_ALEN);
	if (shape)
		a->shape = *shape;
	a->path = a->shape.rdma_path;
	if (a->shape.two_paths) {
		a->twin = xmemdup(a, sizeof(*a));
		a->twin->path = !a->path;
		a->twin->twin = a;
	}
	adapters[number - 1] = a;
	return a;
}

void adapter_free(struct adapter *a)
{
	adapters[a->number - 1] = NULL;
	free(a->twin);
	free(a);
}

struct adapter *adapter_find(unsigned int number)
{
	return number && number <= MAX_ADAPTERS ? adapters[number - 1] : NULL;
}

void adapter_reset_path(struct adapter *a)
{
	engines_stop(a);
	engines_start(a);
}

void adapter_reset_function(struct adapter *a)
{
	for (struct adapter *each = adapter_path(a, 0); each; each = next_path(each))
		adapter_reset_path(each);
}
