/* SPDX-License-Identifier: GPL-2.0 */
/* The link is up while the driver has the PHY enabled and the cable is plugged in. */
#ifndef FASTLINQ_PHY_H
#define FASTLINQ_PHY_H

#include "core/adapter.h"

static inline bool phy_link_up(const struct adapter *a)
{
	return a->phy.enabled && !a->phy.unplugged;
}

static inline void phy_enable(struct adapter *a, bool enabled)
{
	a->phy.enabled = enabled;
}

static inline void phy_plug(struct adapter *a, bool plugged)
{
	a->phy.unplugged = !plugged;
}

#endif
