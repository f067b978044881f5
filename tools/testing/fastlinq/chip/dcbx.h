/* SPDX-License-Identifier: GPL-2.0 */
/* Management firmware's side of DCBX: what comes of its own settings and the switch's. */
#ifndef FASTLINQ_DCBX_H
#define FASTLINQ_DCBX_H

#include "core/control.h"
#include "core/hsi.h"

#define DCBX_USAGE "off|ieee|cee [pfc=BITS] [roce=PRIORITY]"

/* Reads what the switch is to offer. False after an error reply. */
bool dcbx_parse_offer(struct request *req, struct dcbx_mib *offer);
/* The settings of a new card: either dialect, and willing. */
void dcbx_default_settings(struct dcbx_local_params *settings);
/* Updates the port's remote and operational MIBs. @offer is NULL without a link. */
void dcbx_negotiate(struct public_port *port, const struct dcbx_local_params *settings,
		    const struct dcbx_mib *offer);

#endif
