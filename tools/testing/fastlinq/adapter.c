// SPDX-License-Identifier: GPL-2.0
#include "adapter.h"
#include "dmae.h"
#include "doorbell.h"
#include "engine.h"
#include "fault.h"
#include "grc.h"
#include "igu.h"
#include "mcp.h"
#include "pci.h"
#include "port.h"
#include "regs.h"
#include "unkind.h"

static struct adapter *adapters[MAX_ADAPTERS];

static void power_on(struct adapter *a)
{
	pci_create(a);
	grc_create(a);
	regs_create(a);
	igu_create(a);
	mcp_create(a);
	dmae_init(a);
	doorbell_init(a);
	engines_start(a);
}

static void power_off(struct adapter *a)
{
	engines_stop(a);
	mcp_destroy(a);
	igu_destroy(a);
	regs_destroy(a);
	grc_destroy(a);
	pci_destroy(a);
}

struct adapter *adapter_create(struct host *host, u8 protocol, const u8 *mac)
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
	adapters[number - 1] = a;

	unkind_create(a);
	port_create(a);
	power_on(a);
	return a;
}

void adapter_destroy(struct adapter *a)
{
	power_off(a);
	port_destroy(a);
	fault_clear(a);
	unkind_destroy(a);
	adapters[a->number - 1] = NULL;
	free(a);
}

struct adapter *adapter_find(unsigned int number)
{
	return number && number <= MAX_ADAPTERS ? adapters[number - 1] : NULL;
}

void adapter_reset_function(struct adapter *a)
{
	engines_stop(a);
	engines_start(a);
}

void adapter_reset(struct adapter *a)
{
	power_off(a);
	power_on(a);
}
