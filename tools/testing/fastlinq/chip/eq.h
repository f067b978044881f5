/* SPDX-License-Identifier: GPL-2.0 */
/* The event queue: ramrod completions and asynchronous events. */
#ifndef FASTLINQ_EQ_H
#define FASTLINQ_EQ_H

#include "core/hsi.h"

struct adapter;

/*
 * Raises an asynchronous event; @data is a handle or a CID. Entries keep their
 * order, and wait inside the adapter while the ring is full.
 */
void eq_async(struct adapter *a, u8 protocol, u8 opcode, u8 return_code, u64 data);
void eq_post(struct adapter *a, const struct event_ring_entry *entry);

bool eq_start(struct adapter *a, const struct pf_start_ramrod_data *data);
void eq_stop(struct adapter *a);
bool eq_running(const struct adapter *a);

#endif
