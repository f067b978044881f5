/* SPDX-License-Identifier: GPL-2.0 */
/* One QL41000 function, alone on its chip. */
#ifndef FASTLINQ_ADAPTER_H
#define FASTLINQ_ADAPTER_H

#include "core/bus.h"
#include "core/hsi.h"
#include "core/report.h"
#include "lib/frame.h"

#define MAX_ADAPTERS 16

struct adapter {
	unsigned int number;	/* from 1 */
	u8 protocol;		/* PROTOCOLID_ROCE or PROTOCOLID_IWARP */
	u8 mac[ETH_ALEN];	/* the permanent address */
	struct host *host;

	/* These outlive a function reset. */
	struct pci *pci;
	struct grc *grc;
	struct regs *regs;
	struct mcp *mcp;
	struct igu *igu;
	struct phy {
		bool enabled;
		bool unplugged;
	} phy;
	struct port *port;
	struct fault_rule *faults;
	struct unkind *unkind;

	/* Each belongs to an engine, from its start() to its stop(). */
	struct doorbells *doorbells;
	struct bursts *bursts;
	struct spq *spq;
	struct eq *eq;
	struct eth *eth;
	struct ll2 *ll2;
	struct rdma *rdma;
	struct roce *roce;
	struct iwarp *iwarp;
};

/* Takes the lowest free number. @mac may be NULL, for 02:00:00:00:00:NUMBER. */
struct adapter *adapter_alloc(struct host *host, u8 protocol, const u8 *mac);
void adapter_free(struct adapter *a);
struct adapter *adapter_find(unsigned int number);

/* Firmware forgets every queue and object. */
void adapter_reset_function(struct adapter *a);

#endif
