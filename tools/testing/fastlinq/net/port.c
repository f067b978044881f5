// SPDX-License-Identifier: GPL-2.0
#include "chip/grc.h"
#include "chip/phy.h"
#include "core/adapter.h"
#include "core/engine.h"
#include "lib/fifo.h"
#include "net/dcb.h"
#include "net/eth.h"
#include "net/port.h"
#include "net/steering.h"
#include "net/wire.h"

#define LOOP_WINDOW (256 << 10)

struct port {
	struct adapter *a;
	struct station station;

	struct fifo looped;
	struct work loop_work;
	struct work_list loop_senders;

	u64 tx_frames, tx_bytes, rx_frames, rx_bytes, looped_frames, link_down_drops;
};

/* Sourced: only path 0's filters are in use. */
static bool llh_has_mac(const struct adapter *a, const u8 *mac)
{
	u64 value = (u64)get_be16(mac) << 32 | get_be32(mac + 2);

	for (u32 i = 0; i < NIG_REG_LLH_FUNC_FILTER_EN_SIZE; i++)
		if (grc_get(a, NIG_REG_LLH_FUNC_FILTER_EN + 4 * i) &&
		    !grc_get(a, NIG_REG_LLH_FUNC_FILTER_MODE + 4 * i) &&
		    grc_get64(a, NIG_REG_LLH_FUNC_FILTER_VALUE + 8 * i) == value)
			return true;
	return false;
}

bool port_owns_mac(const struct adapter *a, const u8 *mac)
{
	return !memcmp(mac, a->mac, ETH_ALEN) || eth_has_mac(a, mac) ||
	       llh_has_mac(adapter_path(a, 0), mac);
}

/* Assumed: what an offload engine takes does not also reach Ethernet. */
static bool sort(struct adapter *card, const struct frame *frame)
{
	struct adapter *a = steer_frame(card, frame);
	const struct engine *engine;

	if (port_owns_mac(a, frame->data))
		for (size_t cursor = 0; (engine = engine_next(a, &cursor));)
			if (engine->receive && engine->receive(a, frame))
				return true;
	eth_receive(a, frame);
	return false;
}

static bool receive(struct station *station, const struct frame *frame)
{
	struct port *port = container_of(station, struct port, station);

	if (!phy_link_up(port->a)) {
		port->link_down_drops++;
		return false;
	}
	port->rx_frames++;
	port->rx_bytes += frame->len;
	return sort(port->a, frame);
}

static void deliver_looped(struct work *work)
{
	struct port *port = container_of(work, struct port, loop_work);

	for (size_t left = port->looped.count; left; left--) {
		struct fifo_entry *entry = fifo_take(&port->looped);
		struct frame frame;

		if (frame_parse(&frame, entry->data, entry->len))
			sort(port->a, &frame);
		free(entry);
	}
	work_wake_all(&port->loop_senders);
}

void port_loop_back(struct adapter *a, const void *data, size_t len)
{
	a->port->looped_frames++;
	fifo_add(&a->port->looped, data, len);
	work_schedule(&a->port->loop_work);
}

bool port_ready(struct adapter *a, struct work *resume)
{
	if (a->port->looped.bytes < LOOP_WINDOW)
		return wire_ready(resume);
	work_park(resume, &a->port->loop_senders);
	return false;
}

static void transmit(struct adapter *a, const void *data, size_t len, bool offloaded)
{
	struct port *port = a->port;

	if (!phy_link_up(a)) {
		port->link_down_drops++;
		return;
	}
	port->tx_frames++;
	port->tx_bytes += len;
	wire_send(&port->station, data, len, offloaded);
}

void port_send(struct adapter *a, const void *data, size_t len)
{
	u8 marked[FRAME_MAX];
	size_t marked_len;

	if (len >= ETH_HLEN && port_owns_mac(a, data)) {
		port_loop_back(a, data, len);
		return;
	}
	marked_len = dcb_mark(a, data, len, marked);
	transmit(a, marked_len ? marked : data, marked_len ?: len, true);
}

void port_send_raw(struct adapter *a, const void *data, size_t len)
{
	transmit(a, data, len, false);
}

void port_create(struct adapter *a)
{
	struct port *port = xzalloc(sizeof(*port));

	port->a = a;
	port->station.receive = receive;
	work_init(&port->loop_work, deliver_looped);
	TAILQ_INIT(&port->loop_senders);
	wire_attach(&port->station);
	a->port = port;
}

void port_destroy(struct adapter *a)
{
	wire_detach(&a->port->station);
	free(a->port);
}

static void port_stop(struct adapter *a)
{
	work_cancel(&a->port->loop_work);
	fifo_clear(&a->port->looped);
}

static void port_stats(struct adapter *a, struct request *req)
{
	const struct port *port = a->port;

	reply(req, "link=%d tx_frames=%llu tx_bytes=%llu rx_frames=%llu rx_bytes=%llu",
	      phy_link_up(a), port->tx_frames, port->tx_bytes, port->rx_frames, port->rx_bytes);
	reply(req, "looped_frames=%llu link_down_drops=%llu", port->looped_frames,
	      port->link_down_drops);
}

static const struct engine port_engine = { .stop = port_stop, .stats = port_stats };

ENGINE(port_engine);
