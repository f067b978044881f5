/* SPDX-License-Identifier: GPL-2.0 */
/* The link is up while the driver has the PHY enabled and the cable is plugged in. */
#ifndef FASTLINQ_PHY_H
#define FASTLINQ_PHY_H

#include "core/adapter.h"

static inline struct phy *phy_of(const struct adapter *a)
{
	return &adapter_path(a, 0)->phy;
}

static inline bool phy_link_up(const struct adapter *a)
{
	return phy_of(a)->enabled && !phy_of(a)->unplugged;
}

static inline void phy_enable(struct adapter *a, bool enabled)
{
	phy_of(a)->enabled = enabled;
}

static inline void phy_plug(struct adapter *a, bool plugged)
{
	phy_of(a)->unplugged = !plugged;
}

#endif
