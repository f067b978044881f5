/* SPDX-License-Identifier: GPL-2.0 */
/* The adapter's Ethernet port: what leaves it, and who gets what arrives. */
#ifndef FASTLINQ_PORT_H
#define FASTLINQ_PORT_H

#include "lib/frame.h"
#include "lib/loop.h"

struct adapter;

/*
 * Back-pressure. Ask before each frame of bulk data: if the answer is false,
 * @resume is scheduled when there is room again. Acknowledgments need not ask.
 */
bool port_ready(struct adapter *a, struct work *resume);

/*
 * Sends a copy of an offload engine's frame. It arrives in a later turn, never
 * inside this call. A frame for the adapter's own address is looped back, even
 * with the link down, and does not count as wire traffic.
 */
void port_send(struct adapter *a, const void *data, size_t len);
/* Sends a frame of the host's own, always to the wire. */
void port_send_raw(struct adapter *a, const void *data, size_t len);
/* Loops a frame back whatever its address. */
void port_loop_back(struct adapter *a, const void *data, size_t len);

/* Whether the permanent address, a unicast filter or an LLH filter has @mac. */
bool port_owns_mac(const struct adapter *a, const u8 *mac);

void port_create(struct adapter *a);
void port_destroy(struct adapter *a);

#endif
