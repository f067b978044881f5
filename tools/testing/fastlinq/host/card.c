// SPDX-License-Identifier: GPL-2.0
#include "chip/dmae.h"
#include "chip/doorbell.h"
#include "chip/grc.h"
#include "chip/igu.h"
#include "chip/mcp.h"
#include "chip/pci.h"
#include "chip/regs.h"
#include "core/engine.h"
#include "core/fault.h"
#include "core/unkind.h"
#include "host/card.h"
#include "net/port.h"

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

struct adapter *card_create(struct host *host, u8 protocol, const u8 *mac)
{
	struct adapter *a = adapter_alloc(host, protocol, mac);

	unkind_create(a);
	port_create(a);
	power_on(a);
	return a;
}

void card_destroy(struct adapter *a)
{
	power_off(a);
	port_destroy(a);
	fault_clear(a);
	unkind_destroy(a);
	adapter_free(a);
}

void card_reset(struct adapter *a)
{
	power_off(a);
	power_on(a);
}
