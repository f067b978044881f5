/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One PCI function. With two engines it has one of these for each path, and they share
 * the number, the configuration space and the port.
 */
#ifndef FASTLINQ_ADAPTER_H
#define FASTLINQ_ADAPTER_H

#include "core/bus.h"
#include "core/hsi.h"
#include "core/report.h"
#include "core/shape.h"
#include "lib/frame.h"

#define MAX_ADAPTERS 16

struct adapter {
	unsigned int number;	/* from 1 */
	u8 protocol;		/* PROTOCOLID_ROCE or PROTOCOLID_IWARP */
	u8 mac[ETH_ALEN];	/* the permanent address */
	struct host *host;
	struct shape shape;
	unsigned int path;
	struct adapter *twin;	/* the other path, if any */

	/* These outlive a function reset. */
	struct pci *pci;
	struct grc *grc;
	struct regs *regs;
	struct mcp *mcp;
	struct igu *igu;
	struct phy {
		bool enabled;
		bool unplugged;
		struct dcbx_mib dcbx_offer;	/* from the switch */
	} phy;			/* path 0's counts */
	struct port *port;
	struct fault_rule *faults;
	struct unkind *unkind;

	/* Each belongs to an engine, from its start() to its stop(). */
	struct doorbells *doorbells;
	struct bursts *bursts;
	struct spq *spq;
	struct eq *eq;
	struct dcb *dcb;
	struct eth *eth;
	struct ll2 *ll2;
	struct rdma *rdma;
	struct roce *roce;
	struct iwarp *iwarp;
};

/*
 * Takes the lowest free number. @mac may be NULL, for 02:00:00:00:00:NUMBER, and so may
 * @shape. Like adapter_find(), it returns the path that is meant for RDMA.
 */
struct adapter *adapter_alloc(struct host *host, u8 protocol, const u8 *mac,
			      const struct shape *shape);
void adapter_free(struct adapter *a);
struct adapter *adapter_find(unsigned int number);

static inline struct adapter *adapter_path(const struct adapter *a, unsigned int path)
{
	return path == a->path ? (struct adapter *)a : a->twin;
}

/* For a walk from path 0 on. NULL after the last. */
static inline struct adapter *next_path(const struct adapter *a)
{
	return a->path ? NULL : a->twin;
}

/* Firmware forgets every queue and object, of one path or of all. */
void adapter_reset_path(struct adapter *a);
void adapter_reset_function(struct adapter *a);

#endif
