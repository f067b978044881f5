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

static void power_on(struct adapter *card)
{
	pci_create(card);
	for (struct adapter *a = adapter_path(card, 0); a; a = next_path(a)) {
		a->pci = card->pci;
		grc_create(a);
		regs_create(a);
		igu_create(a);
		mcp_create(a);
		dmae_init(a);
		doorbell_init(a);
		engines_start(a);
	}
}

static void power_off(struct adapter *card)
{
	for (struct adapter *a = adapter_path(card, 0); a; a = next_path(a)) {
		engines_stop(a);
		mcp_destroy(a);
		igu_destroy(a);
		regs_destroy(a);
		grc_destroy(a);
	}
	pci_destroy(card);
}

struct adapter *card_create(struct host *host, u8 protocol, const u8 *mac,
			    const struct shape *shape)
{
	struct adapter *card = adapter_alloc(host, protocol, mac, shape);

	port_create(card);
	for (struct adapter *a = adapter_path(card, 0); a; a = next_path(a)) {
		a->port = card->port;
		unkind_create(a);
	}
	power_on(card);
	return card;
}

void card_destroy(struct adapter *card)
{
	power_off(card);
	port_destroy(card);
	for (struct adapter *a = adapter_path(card, 0); a; a = next_path(a)) {
		fault_clear(a);
		unkind_destroy(a);
	}
	adapter_free(card);
}

void card_reset(struct adapter *card)
{
	power_off(card);
	power_on(card);
}
