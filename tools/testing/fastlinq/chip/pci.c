// SPDX-License-Identifier: GPL-2.0
#include <linux/pci_regs.h>

#include "chip/doorbell.h"
#include "chip/igu.h"
#include "chip/pci.h"
#include "chip/regs.h"
#include "core/adapter.h"

#define VENDOR_QLOGIC 0x1077
#define DEVICE_QL41000 0x8070
#define DEVICE_QL45000_100G 0x1644
#define CLASS_ETHERNET 0x020000
#define REVISION 2

#define MSIX_BAR_SIZE (64U << 10)
#define MSIX_PBA_OFFSET 0x1000

#define CAP_PM 0x40
#define CAP_EXPRESS 0x70
#define CAP_MSIX 0xb0

#define BAR(region) (PCI_BASE_ADDRESS_0 + 4 * (region))
#define BAR_FLAGS (PCI_BASE_ADDRESS_MEM_TYPE_64 | PCI_BASE_ADDRESS_MEM_PREFETCH)
#define LINK_8GT_X8 (PCI_EXP_LNKSTA_CLS_8_0GB | PCI_EXP_LNKSTA_NLW_X8)

struct pci {
	u8 config[PCI_CFG_SPACE_EXP_SIZE];
	u8 writable[PCI_CFG_SPACE_EXP_SIZE];
};

static const struct config_field {
	u16 offset;
	u8 size;
	u64 value;
	u64 writable;
} config_fields[] = {
	{ PCI_VENDOR_ID, 2, VENDOR_QLOGIC },
	{ PCI_COMMAND, 2, 0, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER | PCI_COMMAND_PARITY |
			     PCI_COMMAND_SERR | PCI_COMMAND_INTX_DISABLE },
	{ PCI_STATUS, 2, PCI_STATUS_CAP_LIST },
	{ PCI_CLASS_REVISION, 4, CLASS_ETHERNET << 8 | REVISION },
	{ PCI_CACHE_LINE_SIZE, 1, 0, 0xff },
	{ BAR(REGION_MSIX), 8, BAR_FLAGS, -(u64)MSIX_BAR_SIZE },
	{ PCI_SUBSYSTEM_VENDOR_ID, 2, VENDOR_QLOGIC },
	{ PCI_CAPABILITY_LIST, 1, CAP_PM },
	{ PCI_INTERRUPT_LINE, 1, 0, 0xff },

	{ CAP_PM, 2, CAP_EXPRESS << 8 | PCI_CAP_ID_PM },
	{ CAP_PM + PCI_PM_PMC, 2, 3 },
	{ CAP_PM + PCI_PM_CTRL, 2, PCI_PM_CTRL_NO_SOFT_RESET, PCI_PM_CTRL_STATE_MASK },

	{ CAP_EXPRESS, 2, CAP_MSIX << 8 | PCI_CAP_ID_EXP },
	{ CAP_EXPRESS + PCI_EXP_FLAGS, 2, PCI_EXP_TYPE_ENDPOINT << 4 | 2 },
	{ CAP_EXPRESS + PCI_EXP_DEVCAP, 4, PCI_EXP_DEVCAP_RBER },
	{ CAP_EXPRESS + PCI_EXP_DEVCTL, 2, PCI_EXP_DEVCTL_READRQ_512B, 0x7fff },
	{ CAP_EXPRESS + PCI_EXP_LNKCAP, 4, LINK_8GT_X8 },
	{ CAP_EXPRESS + PCI_EXP_LNKCTL, 2, 0, PCI_EXP_LNKCTL_CCC | PCI_EXP_LNKCTL_RCB },
	{ CAP_EXPRESS + PCI_EXP_LNKSTA, 2, LINK_8GT_X8 },
	/* Linux trusts a preset AtomicOp requester bit where it sees no root port to ask. */
	{ CAP_EXPRESS + PCI_EXP_DEVCTL2, 2, PCI_EXP_DEVCTL2_ATOMIC_REQ, 0xffff },

	{ CAP_MSIX, 2, PCI_CAP_ID_MSIX },
	{ CAP_MSIX + PCI_MSIX_TABLE, 4, REGION_MSIX },
	{ CAP_MSIX + PCI_MSIX_PBA, 4, MSIX_PBA_OFFSET | REGION_MSIX },
};

static void fill(struct pci *pci, const struct config_field *fields, size_t count)
{
	for (const struct config_field *field = fields; field < fields + count; field++) {
		memcpy(pci->config + field->offset, &field->value, field->size);
		memcpy(pci->writable + field->offset, &field->writable, field->size);
	}
}

void pci_create(struct adapter *a)
{
	const struct config_field by_shape[] = {
		{ PCI_DEVICE_ID, 2, a->twin ? DEVICE_QL45000_100G : DEVICE_QL41000 },
		{ BAR(REGION_REGISTERS), 8, BAR_FLAGS, -pci_region_size(a, REGION_REGISTERS) },
		{ BAR(REGION_DOORBELLS), 8, BAR_FLAGS, -pci_region_size(a, REGION_DOORBELLS) },
		{ CAP_MSIX + PCI_MSIX_FLAGS, 2, shape_vectors(&a->shape) - 1,
		  PCI_MSIX_FLAGS_ENABLE | PCI_MSIX_FLAGS_MASKALL },
	};

	a->pci = xzalloc(sizeof(*a->pci));
	fill(a->pci, config_fields, ARRAY_SIZE(config_fields));
	fill(a->pci, by_shape, ARRAY_SIZE(by_shape));
}

void pci_destroy(struct adapter *a)
{
	free(a->pci);
}

static bool pci_is_bus_master(const struct adapter *a)
{
	return a->pci->config[PCI_COMMAND] & PCI_COMMAND_MASTER;
}

/* Sourced: each path has one half of the first two BARs. */
u64 pci_region_size(const struct adapter *a, u32 region)
{
	switch (region) {
	case REGION_REGISTERS:
		return REGS_BAR_SIZE * shape_paths(&a->shape);
	case REGION_DOORBELLS:
		return DOORBELL_BAR_SIZE * shape_paths(&a->shape);
	case REGION_MSIX:
		return MSIX_BAR_SIZE;
	case REGION_CONFIG:
		return PCI_CFG_SPACE_EXP_SIZE;
	default:
		return 0;
	}
}

static bool within(const struct adapter *a, u32 region, u64 offset, size_t len)
{
	u64 size = pci_region_size(a, region);

	return offset < size && len <= size - offset;
}

static bool well_formed(struct adapter *a, u32 region, u64 offset, size_t len)
{
	if ((len == 1 || len == 2 || len == 4 || len == 8) && !(offset % len))
		return true;
	violation(a, "bar-access", "%zu bytes at %#llx of BAR %u", len, offset, region);
	return false;
}

bool pci_read(struct adapter *a, u32 region, u64 offset, void *data, size_t len)
{
	if (!within(a, region, offset, len))
		return false;

	/* Doorbells read as zero, and the MSI-X table is the client's to emulate. */
	memset(data, 0, len);
	if (region == REGION_CONFIG)
		memcpy(data, a->pci->config + offset, len);
	else if (region == REGION_REGISTERS && well_formed(a, region, offset, len))
		regs_read(adapter_path(a, offset / REGS_BAR_SIZE), offset % REGS_BAR_SIZE, data,
			  len);
	return true;
}

static void write_config(struct adapter *a, u32 offset, const u8 *data, size_t len)
{
	bool was_master = pci_is_bus_master(a);
	struct pci *pci = a->pci;

	for (size_t i = 0; i < len; i++)
		pci->config[offset + i] ^= (pci->config[offset + i] ^ data[i]) &
					   pci->writable[offset + i];

	/* Assumed: firmware does not survive the loss of its host's memory. */
	if (was_master && !pci_is_bus_master(a))
		adapter_reset_function(a);
}

bool pci_write(struct adapter *a, u32 region, u64 offset, const void *data, size_t len)
{
	if (!within(a, region, offset, len))
		return false;

	if (region == REGION_CONFIG)
		write_config(a, offset, data, len);
	else if (region == REGION_REGISTERS && well_formed(a, region, offset, len))
		regs_write(adapter_path(a, offset / REGS_BAR_SIZE), offset % REGS_BAR_SIZE, data,
			   len);
	else if (region == REGION_DOORBELLS && well_formed(a, region, offset, len))
		doorbell_write(adapter_path(a, offset / DOORBELL_BAR_SIZE),
			       offset % DOORBELL_BAR_SIZE, data, len);
	return true;
}
