/* SPDX-License-Identifier: GPL-2.0 */
/* The slow-path queue, on which the driver posts firmware commands (ramrods). */
#ifndef FASTLINQ_SPQ_H
#define FASTLINQ_SPQ_H

#include "core/ramrod.h"

/* @ramrod may be a copy kept from run(). */
void ramrod_complete(struct adapter *a, const struct ramrod *ramrod, u8 return_code);

/* Management firmware has drained the NIG, which frees the ramrods that were stuck on it. */
void spq_drained(struct adapter *a);

#endif
