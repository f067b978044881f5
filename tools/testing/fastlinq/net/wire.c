// SPDX-License-Identifier: GPL-2.0
#include "core/engine.h"
#include "lib/fifo.h"
#include "net/pcap.h"
#include "net/wire.h"

/* Bytes in flight at which senders are held back, and at which frames are lost. */
#define WIRE_WINDOW (256 << 10)
#define WIRE_LIMIT (64 << 20)
#define WIRE_ADDRESSES 256
#define MAX_DELAY_MS 10000
/* How long a frame waits for another to overtake it. */
#define REORDER_PATIENCE (2 * NSEC_PER_MSEC)

#define ROCE_GRH_SIZE 40
#define ROCE_BTH_AND_ICRC 16

struct transit {
	struct station *from;
	u64 due;
	bool offloaded;
};

struct impairments {
	double loss, reorder, duplicate, delay_ms;
	u64 seed;
};

static void deliver_due(struct work *work);
static void delay_over(struct timer *timer);
static void release_held(struct timer *timer);

static LIST_HEAD(, station) stations;
static struct work_list senders = TAILQ_HEAD_INITIALIZER(senders);
static struct work delivery = { .run = deliver_due };
static struct timer delay_timer = { .run = delay_over };
static struct timer reorder_timer = { .run = release_held };
static struct fifo in_flight, held;
static unsigned int paused_stations;
static struct impairments impair;
static u64 random_state;

static struct address {
	u8 mac[ETH_ALEN];
	struct station *station;
} addresses[WIRE_ADDRESSES];
static unsigned int addresses_learned;

static struct {
	u64 frames, bytes, roce_payload, iwarp_payload;
	u64 lost, reordered, duplicated, overruns;
} stats;

static struct transit *transit_of(struct fifo_entry *entry)
{
	return (struct transit *)entry->note;
}

/* A 64-bit linear congruential generator, whose high bits are the good ones. */
static bool happens(double probability)
{
	if (!probability)
		return false;
	random_state = random_state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (random_state >> 32) < probability * 0x1p32;
}

static struct address *find_address(const u8 *mac)
{
	for (unsigned int i = 0; i < min(addresses_learned, WIRE_ADDRESSES); i++)
		if (!memcmp(addresses[i].mac, mac, ETH_ALEN))
			return &addresses[i];
	return NULL;
}

static void learn(const u8 *mac, struct station *station)
{
	struct address *address = find_address(mac);

	if (mac[0] & 1)
		return;
	if (!address)
		address = &addresses[addresses_learned++ % WIRE_ADDRESSES];
	memcpy(address->mac, mac, ETH_ALEN);
	address->station = station;
}

static void count(const struct frame *frame, bool offloaded)
{
	stats.frames++;
	stats.bytes += frame->len;
	if (frame_is_roce(frame)) {
		size_t bth = frame->protocol ? frame->payload : frame->l3 + ROCE_GRH_SIZE;

		if (frame->end > bth + ROCE_BTH_AND_ICRC)
			stats.roce_payload += frame->end - bth - ROCE_BTH_AND_ICRC;
	} else if (offloaded && frame->protocol == IPPROTO_TCP) {
		stats.iwarp_payload += frame->end - frame->payload;
	}
}

static void deliver(struct fifo_entry *entry)
{
	const struct address *known = find_address(entry->data);
	const struct station *only = known ? known->station : NULL;
	const struct transit *transit = transit_of(entry);
	bool offloaded = transit->offloaded;
	struct frame frame;

	frame_parse(&frame, entry->data, entry->len);
	for (struct station *to = LIST_FIRST(&stations); to; to = LIST_NEXT(to, link))
		if (to != transit->from && (!only || to == only || to->monitor))
			offloaded |= to->receive(to, &frame);
	count(&frame, offloaded);
}

static bool congested(void)
{
	return paused_stations || in_flight.bytes >= WIRE_WINDOW;
}

static void wake_senders(void)
{
	if (!congested())
		work_wake_all(&senders);
}

static void deliver_due(struct work *work)
{
	/* What the receivers send in answer waits for the next turn. */
	for (size_t left = in_flight.count; left; left--) {
		u64 due = transit_of(in_flight.first)->due;
		struct fifo_entry *entry;

		if (due > loop_now()) {
			timer_arm(&delay_timer, due - loop_now());
			break;
		}
		entry = fifo_take(&in_flight);
		deliver(entry);
		free(entry);
	}
	wake_senders();
}

static void delay_over(struct timer *timer)
{
	work_schedule(&delivery);
}

static void release_held(struct timer *timer)
{
	timer_cancel(&reorder_timer);
	while (held.first)
		fifo_append(&in_flight, fifo_take(&held));
	work_schedule(&delivery);
}

static void enqueue(struct fifo *fifo, const struct transit *transit, const void *data, size_t len)
{
	*transit_of(fifo_add(fifo, data, len)) = *transit;
}

void wire_send(struct station *from, const void *data, size_t len, bool offloaded)
{
	struct transit transit = { from, loop_now() + (u64)(impair.delay_ms * NSEC_PER_MSEC),
				   offloaded };

	if (len < ETH_HLEN || len > FRAME_MAX || in_flight.bytes > WIRE_LIMIT) {
		stats.overruns++;
		return;
	}
	pcap_add(data, len);
	learn((const u8 *)data + ETH_ALEN, from);

	if (happens(impair.loss)) {
		stats.lost++;
		return;
	}
	if (!held.first && happens(impair.reorder)) {
		enqueue(&held, &transit, data, len);
		timer_arm(&reorder_timer, REORDER_PATIENCE);
		return;
	}

	enqueue(&in_flight, &transit, data, len);
	if (happens(impair.duplicate)) {
		stats.duplicated++;
		enqueue(&in_flight, &transit, data, len);
	}
	stats.reordered += held.count;
	release_held(NULL);
}

bool wire_ready(struct work *resume)
{
	if (!congested())
		return true;
	work_park(resume, &senders);
	return false;
}

void wire_pause(struct station *station, bool paused)
{
	paused_stations += paused - station->paused;
	station->paused = paused;
	wake_senders();
}

void wire_count_overrun(void)
{
	stats.overruns++;
}

void wire_attach(struct station *station)
{
	LIST_INSERT_HEAD(&stations, station, link);
}

static void disown(struct fifo *fifo, const struct station *station)
{
	for (struct fifo_entry *entry = fifo->first; entry; entry = entry->next)
		if (transit_of(entry)->from == station)
			transit_of(entry)->from = NULL;
}

void wire_detach(struct station *station)
{
	wire_pause(station, false);
	LIST_REMOVE(station, link);
	disown(&in_flight, station);
	disown(&held, station);
	for (unsigned int i = 0; i < WIRE_ADDRESSES; i++)
		if (addresses[i].station == station)
			addresses[i].station = NULL;
}

void wire_reset(void)
{
	work_cancel(&delivery);
	timer_cancel(&delay_timer);
	timer_cancel(&reorder_timer);
	fifo_clear(&in_flight);
	fifo_clear(&held);
	memset(&impair, 0, sizeof(impair));
	memset(&stats, 0, sizeof(stats));
	addresses_learned = 0;
	random_state = 0;
}

static void wire_command(struct request *req)
{
	struct impairments next = impair;

	for (int i = 0; i < req->argc; i++)
		if (!strchr(req->argv[i], '='))
			reply_error(req, "'%s' is not key=value", req->argv[i]);
	if (req->failed ||
	    !option_real(req, "loss", 1, &next.loss) ||
	    !option_real(req, "reorder", 1, &next.reorder) ||
	    !option_real(req, "duplicate", 1, &next.duplicate) ||
	    !option_real(req, "delay", MAX_DELAY_MS, &next.delay_ms) ||
	    !option_number(req, "seed", UINT64_MAX, &next.seed))
		return;

	impair = next;
	if (option_text(req, "seed"))
		random_state = impair.seed;
	reply(req, "loss=%g reorder=%g duplicate=%g delay=%g seed=%llu", impair.loss,
	      impair.reorder, impair.duplicate, impair.delay_ms, impair.seed);
}

static void stats_command(struct request *req)
{
	reply(req, "frames=%llu bytes=%llu roce_payload=%llu iwarp_payload=%llu", stats.frames,
	      stats.bytes, stats.roce_payload, stats.iwarp_payload);
	reply(req, "lost=%llu reordered=%llu duplicated=%llu overruns=%llu", stats.lost,
	      stats.reordered, stats.duplicated, stats.overruns);
}

static const struct engine wire_engine = {
	.commands = (const struct command[]){
		{ "wire", NULL, false, "[loss=P] [reorder=P] [duplicate=P] [delay=MS] [seed=K]",
		  wire_command },
		{ "stats", "wire", false, "", stats_command },
		{}
	},
};

ENGINE(wire_engine);
