/* SPDX-License-Identifier: GPL-2.0 */
/* The adapter as a PCI function: configuration space and BARs. */
#ifndef FASTLINQ_PCI_H
#define FASTLINQ_PCI_H

#include "lib/base.h"

/* Numbered as VFIO numbers them. */
enum pci_region {
	REGION_REGISTERS = 0,
	REGION_DOORBELLS = 2,
	REGION_MSIX = 4,
	REGION_CONFIG = 7,
};

struct adapter;

/* 0 for a region that the function lacks. */
u64 pci_region_size(const struct adapter *a, u32 region);

/* False if the access does not lie within the region. */
bool pci_read(struct adapter *a, u32 region, u64 offset, void *data, size_t len);
bool pci_write(struct adapter *a, u32 region, u64 offset, const void *data, size_t len);

void pci_create(struct adapter *a);
void pci_destroy(struct adapter *a);

#endif
