/* SPDX-License-Identifier: GPL-2.0 */
/* A part of the firmware. Each declares itself with ENGINE(); any hook may be NULL. */
#ifndef FASTLINQ_ENGINE_H
#define FASTLINQ_ENGINE_H

#include "core/control.h"
#include "core/ramrod.h"
#include "lib/frame.h"

enum doorbell_kind { DOORBELL_SQ, DOORBELL_RQ, DOORBELL_CQ };

/* A write to a DPI, already checked for size and traced. */
struct doorbell {
	enum doorbell_kind kind;
	u16 dpi;
	u16 icid;
	u32 value;		/* SQ, RQ: 16-bit producer; CQ: consumer */
	u8 flags;		/* CQ: agg_flags */
	bool replay;		/* there was an overflow, so it may be old or all zero */
	/* An SQ doorbell that came as a whole DPM burst, header included; else NULL. */
	const u8 *burst;
	size_t burst_len;
};

/*
 * Engines start in this order, see frames and doorbells in it, and stop in
 * reverse. Within a layer they go by the names of their files.
 */
enum engine_layer { LAYER_CHIP, LAYER_QUEUES, LAYER_OBJECTS, LAYER_TRANSPORT, LAYERS };

struct engine {
	enum engine_layer layer;
	u8 protocol;	/* PROTOCOLID_ROCE or _IWARP: on such adapters only; 0: on all */

	/* Each table ends with an empty entry. */
	const struct ramrod_handler *ramrods;
	const struct command *commands;
	const struct behaviour *behaviours;

	/*
	 * A function reset is stop() and then start(). stop() frees everything,
	 * cancels its work and timers, and touches neither guest nor wire.
	 */
	void (*start)(struct adapter *a);
	void (*stop)(struct adapter *a);

	void (*doorbell)(struct adapter *a, const struct doorbell *doorbell);
	/* A write to a CID's own doorbell. False passes it on to the next engine. */
	bool (*cid_doorbell)(struct adapter *a, u32 cid, u16 producer);
	/* The producer of an LL2 receive queue, which comes through a DPI. */
	void (*ll2_doorbell)(struct adapter *a, u32 cid, u16 producer);
	/* A frame for one of the port's addresses. True keeps it from Ethernet. */
	bool (*receive)(struct adapter *a, const struct frame *frame);
	/*
	 * Sends QP 1's packet: @len bytes up to the end of the MAD, with the VLAN
	 * tag and IPv4 checksum in place and room behind for the ICRC.
	 */
	void (*gsi_transmit)(struct adapter *a, u8 *data, size_t len, bool loop_back);
	/* Adds key=value words to "stats N". */
	void (*stats)(struct adapter *a, struct request *req);
};

/* Usage: ENGINE(roce_engine); after that struct engine, once in a file. */
#define ENGINE(definition) \
	static ATTRIBUTE(constructor) void enlist(void) \
	{ \
		engine_register(&(definition), __FILE__); \
	} \
	struct engine

void engine_register(const struct engine *engine, const char *path);

/* The engines of adapter @a, or all of them for NULL. */
const struct engine *engine_next(const struct adapter *a, size_t *cursor);
void engines_start(struct adapter *a);
void engines_stop(struct adapter *a);

#endif
