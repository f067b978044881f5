// SPDX-License-Identifier: GPL-2.0
/* Arbitrary vfio-user messages, and through them arbitrary register and doorbell writes. */
#include <sys/mman.h>
#include <unistd.h>

#include "host/vfio.h"
#include "fake.h"
#include "fuzz.h"

#define GUEST_SIZE (64 << 10)

static void check_reply(void *context, const void *data, size_t len)
{
	const struct vfio_header *header = data;

	if (header->size != len || (header->flags & VFIO_USER_TYPE_MASK) != VFIO_USER_REPLY)
		abort();
}

static void feed_header(struct vfio *v, u16 command, size_t len, int fd)
{
	struct vfio_header header = { .command = command, .size = sizeof(header) + len };

	vfio_feed(v, &header, sizeof(header), &fd, fd >= 0);
}

/* Records of a command, a length and a body. Command 0 feeds the rest unframed. */
int fuzz_one(const u8 *data, size_t size)
{
	struct vfio *v = vfio_create(PROTOCOLID_ROCE, NULL, NULL, check_reply, NULL);
	int guest = memfd_create("guest", 0);

	if (guest < 0 || ftruncate(guest, GUEST_SIZE))
		abort();
	feed_header(v, VFIO_USER_VERSION, 4, -1);
	vfio_feed(v, &(u32){ 0 }, 4, NULL, 0);

	while (size >= 2 && data[0]) {
		size_t len = min(data[1], size - 2);

		feed_header(v, data[0] & 0x1f, len, data[0] & 0x80 ? dup(guest) : -1);
		vfio_feed(v, data + 2, len, NULL, 0);
		loop_turn();
		data += 2 + len;
		size -= 2 + len;
	}
	if (size)
		vfio_feed(v, data + 1, size - 1, NULL, 0);

	vfio_destroy(v);
	close(guest);
	report_reset();
	return 0;
}
