/* SPDX-License-Identifier: GPL-2.0 */
/* The wire: one learning switch between all adapters and sockets. */
#ifndef FASTLINQ_WIRE_H
#define FASTLINQ_WIRE_H

#include "lib/frame.h"
#include "lib/loop.h"

struct station {
	/* Returns whether an offload engine took the frame. */
	bool (*receive)(struct station *station, const struct frame *frame);
	bool monitor;	/* sees frames for others too */
	bool paused;

	LIST_ENTRY(station) link;
};

void wire_attach(struct station *station);
void wire_detach(struct station *station);
/* A station that cannot keep up holds back every sender of bulk data. */
void wire_pause(struct station *station, bool paused);
/* Counts a frame that a station had no room for. */
void wire_count_overrun(void);

/* As port_ready(). */
bool wire_ready(struct work *resume);
/* @offloaded: it comes from an RDMA engine, not from a host's network stack. */
void wire_send(struct station *from, const void *data, size_t len, bool offloaded);

/* Forgets frames in flight, impairments and statistics. */
void wire_reset(void);

#endif
