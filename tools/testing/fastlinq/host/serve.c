// SPDX-License-Identifier: GPL-2.0
#include "core/adapter.h"
#include "core/control.h"
#include "core/trace.h"
#include "host/serve.h"
#include "host/stream.h"
#include "host/vfio.h"
#include "net/pcap.h"
#include "net/wire.h"

#define LENGTH_SIZE sizeof(u32)
/* QEMU's largest frame. Those beyond FRAME_MAX are counted and dropped. */
#define LENGTH_MAX (68 << 10)
#define PEER_WINDOW (256 << 10)
#define PEER_LIMIT (16 << 20)
/* A peer that has stopped reading, as one whose link is down does, must not stop the others. */
#define PEER_PATIENCE (2 * NSEC_PER_SEC)

struct slot {
	struct vfio *vfio;
	struct stream *client;
};

struct peer {
	struct station station;
	struct stream *stream;
	struct timer patience_timer;
	bool stuck;
};

static struct slot slots[MAX_ADAPTERS + 1];
static unsigned int slot_count, clients;
static bool client_left;

static void *client_open(struct stream *stream, void *listener)
{
	struct slot *slot = listener;

	if (slot->client) {
		fprintf(stderr, "fastlinq: adapter %u already has a client\n",
			vfio_adapter(slot->vfio)->number);
		return NULL;
	}
	slot->client = stream;
	clients++;
	return slot;
}

static bool client_input(void *context, const u8 *data, size_t len, const int *fds, size_t count)
{
	struct slot *slot = context;

	return vfio_feed(slot->vfio, data, len, fds, count);
}

static void client_send(void *context, const void *data, size_t len)
{
	struct slot *slot = context;

	stream_write(slot->client, data, len);
}

static void client_close(void *context)
{
	struct slot *slot = context;

	vfio_disconnect(slot->vfio);
	slot->client = NULL;
	client_left = true;
	clients--;
}

struct adapter *serve_adapter(const char *path, u8 protocol, const u8 *mac,
			      const struct shape *shape)
{
	static const struct stream_ops ops = {
		.open = client_open,
		.input_fds = client_input,
		.close = client_close,
	};
	struct slot *slot = &slots[slot_count];

	slot->vfio = vfio_create(protocol, mac, shape, client_send, slot);
	slot_count++;
	stream_listen(path, &ops, slot);
	return vfio_adapter(slot->vfio);
}

bool serve_is_over(void)
{
	return client_left && !clients;
}

static void *control_open(struct stream *stream, void *listener)
{
	return stream;
}

static ssize_t control_input(void *stream, const u8 *data, size_t len)
{
	static const char too_long[] = "error the line is too long\n";
	const u8 *end;
	size_t used = 0;

	while ((end = memchr(data + used, '\n', min(len - used, CONTROL_MAX_LINE)))) {
		char line[CONTROL_MAX_LINE] = "";
		const char *answer;

		memcpy(line, data + used, end - data - used);
		used = end + 1 - data;
		answer = control_run(line);
		stream_write(stream, answer, strlen(answer));
		stream_write(stream, "\n", 1);
	}

	/* Whoever has had an answer can read both files up to that point. */
	trace_flush();
	pcap_flush();
	if (len - used < CONTROL_MAX_LINE)
		return used;
	stream_write(stream, too_long, strlen(too_long));
	return -1;
}

static void control_close(void *stream)
{
}

void serve_control(const char *path)
{
	static const struct stream_ops ops = {
		.open = control_open,
		.input = control_input,
		.close = control_close,
	};

	stream_listen(path, &ops, NULL);
}

static void peer_pace(struct peer *peer)
{
	bool pause = !peer->stuck && stream_backlog(peer->stream) > PEER_WINDOW;

	if (!pause)
		timer_cancel(&peer->patience_timer);
	else if (!timer_armed(&peer->patience_timer))
		timer_arm(&peer->patience_timer, PEER_PATIENCE);
	wire_pause(&peer->station, pause);
}

static void peer_stuck(struct timer *timer)
{
	struct peer *peer = container_of(timer, struct peer, patience_timer);

	peer->stuck = true;
	peer_pace(peer);
}

static void peer_progress(void *context)
{
	struct peer *peer = context;

	peer->stuck = false;
	timer_cancel(&peer->patience_timer);
	peer_pace(peer);
}

static bool peer_receive(struct station *station, const struct frame *frame)
{
	struct peer *peer = container_of(station, struct peer, station);
	u8 length[LENGTH_SIZE];

	if (stream_backlog(peer->stream) > PEER_LIMIT) {
		wire_count_overrun();
		return false;
	}
	put_be32(length, frame->len);
	stream_write(peer->stream, length, sizeof(length));
	stream_write(peer->stream, frame->data, frame->len);
	peer_pace(peer);
	return false;
}

static ssize_t peer_input(void *context, const u8 *data, size_t len)
{
	struct peer *peer = context;
	size_t used = 0;

	while (len - used >= LENGTH_SIZE) {
		u32 length = get_be32(data + used);

		if (length > LENGTH_MAX) {
			violation(NULL, "wire-framing", "a peer announced %u bytes", length);
			return -1;
		}
		if (len - used - LENGTH_SIZE < length)
			break;
		wire_send(&peer->station, data + used + LENGTH_SIZE, length, false);
		used += LENGTH_SIZE + length;
	}
	return used;
}

static void *peer_open(struct stream *stream, void *listener)
{
	struct peer *peer = xzalloc(sizeof(*peer));

	peer->stream = stream;
	peer->station.receive = peer_receive;
	timer_init(&peer->patience_timer, peer_stuck);
	wire_attach(&peer->station);
	return peer;
}

static void peer_close(void *context)
{
	struct peer *peer = context;

	timer_cancel(&peer->patience_timer);
	wire_detach(&peer->station);
	free(peer);
}

static const struct stream_ops peer_ops = {
	.open = peer_open,
	.input = peer_input,
	.progress = peer_progress,
	.close = peer_close,
};

void serve_wire(const char *path)
{
	stream_listen(path, &peer_ops, NULL);
}

void serve_wire_connect(const char *path)
{
	stream_connect(path, &peer_ops, NULL);
}

void serve_end(void)
{
	streams_close();
	while (slot_count)
		vfio_destroy(slots[--slot_count].vfio);
	client_left = false;
	wire_reset();
}
