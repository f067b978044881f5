/* SPDX-License-Identifier: GPL-2.0 */
/* An in-memory host, clock and wire tap, for unit tests and fuzzers. */
#ifndef FASTLINQ_FAKE_H
#define FASTLINQ_FAKE_H

#include "chip/igu.h"
#include "core/adapter.h"
#include "lib/fifo.h"

#define FAKE_RAM_BASE 0x10000000ULL
#define FAKE_RAM_SIZE (64U << 20)
#define FAKE_SPQ_CID 0x42f0

/* Offsets within a DPI. */
#define FAKE_DB_SQ 0x210
#define FAKE_DB_CQ 0x260
#define FAKE_DB_ROCE_RQ 0x2c8
#define FAKE_DB_IWARP_RQ 0x2d8
#define FAKE_DB_LL2_RX 0x2f8

struct fake {
	struct host host;
	struct adapter *a;
	u8 *ram;
	size_t used;
	unsigned int interrupts[IGU_VECTORS];
	u64 blocks[IGU_BLOCKS];
	u64 spq;
	u16 spq_producer;
	u64 eq_pbl;
	u16 eq_seen;
	u64 attention;
	u64 ramrod_data;
	struct fifo events, completions;
	struct fake *twin;	/* drives the other path, in the upper half of the same memory */
};

/*
 * An adapter as qed leaves it after PF_START: bus master, link up, status blocks
 * set. All fakes share one wire. Destroying the last resets the wire, the
 * switches and the violations.
 */
struct fake *fake_create(u8 protocol);
struct fake *fake_create_shaped(u8 protocol, const struct shape *shape);
void fake_destroy(struct fake *f);
/* Loads the function again, as after a recovery. */
void fake_load(struct fake *f);

/* Zeroed, page-aligned guest memory, by bus address. */
u64 fake_alloc(struct fake *f, size_t size);
void *fake_ptr(struct fake *f, u64 addr);
/* A page list of @pages contiguous pages; *@first gets the first one's address. */
u64 fake_ring(struct fake *f, unsigned int pages, u64 *first);

/* Runs until no work is left; time stands still. */
void fake_run(void);
/* Moves the clock on, running timers and work in order. */
void fake_advance(u64 ns);

/*
 * Posts a ramrod and runs. Returns its return code, or -1 if it did not complete.
 * The function's ID is XORed into @cid.
 */
int fake_ramrod(struct fake *f, u8 protocol, u8 cmd, u32 cid, const void *data, size_t len);
/* Takes the next asynchronous event. */
bool fake_event(struct fake *f, struct event_ring_entry *entry);
/* Takes the next completion that came after its fake_ramrod() returned. */
bool fake_completion(struct fake *f, struct event_ring_entry *entry);
/* @sb counts from the function's first. */
u16 fake_index(struct fake *f, unsigned int sb, unsigned int index);

/* Writes 4 or 8 bytes at @offset of a DPI, and runs. */
void fake_doorbell(struct fake *f, unsigned int dpi, u32 offset, u64 value, size_t len);
/* Rings a CID's own doorbell, and runs. */
void fake_cid_doorbell(struct fake *f, u32 cid, u16 producer);
/* Register access as the driver's, through a BAR0 window. */
void fake_write(struct fake *f, u32 addr, u32 value);
u32 fake_read(struct fake *f, u32 addr);
/* A management firmware command. Returns the response code; *@param goes both ways. */
u32 fake_mailbox(struct fake *f, u32 command, u32 *param);

/* The tap is a station on the wire that also sees all that others send. */
void fake_inject(const void *data, size_t len);
/* Takes the oldest frame seen, into FRAME_MAX bytes. Returns its length, or 0. */
size_t fake_capture(u8 *data);

#endif
