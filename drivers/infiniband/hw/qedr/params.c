// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/moduleparam.h>

#include "params.h"

unsigned int qedr_max_srq = QEDR_SAFE_SRQS;
module_param_named(max_srq, qedr_max_srq, uint, 0444);
MODULE_PARM_DESC(max_srq,
		 "SRQs to advertise; firmware is known to fail with more than 32 (default: 32)");

bool qedr_unproven;
module_param_named(unproven, qedr_unproven, bool, 0444);
MODULE_PARM_DESC(unproven,
		 "Enable what no driver is known to have done on a card (default: off)");
