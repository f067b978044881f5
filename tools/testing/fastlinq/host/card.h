/* SPDX-License-Identifier: GPL-2.0 */
/* Puts an adapter together from its parts, and takes it apart. */
#ifndef FASTLINQ_CARD_H
#define FASTLINQ_CARD_H

#include "core/adapter.h"

/* The arguments are those of adapter_alloc(). */
struct adapter *card_create(struct host *host, u8 protocol, const u8 *mac,
			    const struct shape *shape);
void card_destroy(struct adapter *card);
/* Power-on: firmware forgets everything, and the registers go too. */
void card_reset(struct adapter *card);

#endif
