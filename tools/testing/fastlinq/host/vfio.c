// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/vfio.h>
#include <unistd.h>

#include "chip/igu.h"
#include "chip/pci.h"
#include "host/card.h"
#include "host/iomap.h"
#include "host/vfio.h"

#define MAX_TRANSFER 4096
#define MAX_BODY 65536

/* The bodies that differ from their ioctl's. */
struct version_body {
	u16 major, minor;
};

struct map_body {
	u32 argsz, flags;
	u64 offset, addr, size;
};

struct unmap_body {
	u32 argsz, flags;
	u64 addr, size;
};

struct device_body {
	u32 argsz, flags, regions, irqs;
};

struct access_body {
	u64 offset;
	u32 region, count;
};

struct small_write {
	struct access_body access;
	u8 data[8];
};

struct vfio {
	struct host host;
	struct adapter *a;
	void (*send)(void *context, const void *data, size_t len);
	void *context;
	bool negotiated;
	struct iomap map;

	/* QEMU takes all eventfds away while it adds one. Interrupts wait meanwhile. */
	int eventfds[IGU_VECTORS];
	bool pending[IGU_VECTORS];

	/* The message being received. */
	size_t received;
	int fds[VFIO_MAX_FDS];
	size_t fd_count;
	struct {
		struct vfio_header header;
		u8 body[MAX_BODY];
	} in;
	struct {
		struct vfio_header header;
		u8 body[sizeof(struct access_body) + MAX_TRANSFER];
	} out;
};

static void *translate(struct host *host, u64 addr, size_t *len, bool write)
{
	return iomap_translate(&container_of(host, struct vfio, host)->map, addr, len, write);
}

static void interrupt(struct host *host, unsigned int vector)
{
	struct vfio *v = container_of(host, struct vfio, host);
	int fd = v->eventfds[vector];
	u64 one = 1;

	v->pending[vector] = fd < 0 || write(fd, &one, sizeof(one)) < 0;
}

static void withdraw(struct host *host, unsigned int vector)
{
	container_of(host, struct vfio, host)->pending[vector] = false;
}

static void set_eventfd(struct vfio *v, unsigned int vector, int fd)
{
	if (v->eventfds[vector] >= 0)
		close(v->eventfds[vector]);
	v->eventfds[vector] = fd;
	if (v->pending[vector])
		interrupt(&v->host, vector);
}

/* Each handler returns the length of its reply's body, or a negative errno. */
static int answer(struct vfio *v, const void *body, size_t len)
{
	memcpy(v->out.body, body, len);
	return len;
}

static int on_version(struct vfio *v, const void *body, size_t len)
{
	const struct version_body *version = body;
	int head;

	if (version->major)
		return -ENOTSUP;
	v->negotiated = true;
	head = answer(v, &(struct version_body){}, sizeof(*version));
	return head + 1 + sprintf((char *)v->out.body + head,
				  "{\"capabilities\":{\"max_msg_fds\":%d,\"write_multiple\":true}}",
				  VFIO_MAX_FDS);
}

static int on_map(struct vfio *v, const void *body, size_t len)
{
	const struct map_body *map = body;

	/* ROM and video memory come without a descriptor. DMA there is a violation. */
	if (!v->fd_count)
		return 0;
	return iomap_add(&v->map, &(struct iomap_request){
		.addr = map->addr,
		.size = map->size,
		.fd = v->fds[0],
		.offset = map->offset,
		.readable = map->flags & VFIO_DMA_MAP_FLAG_READ,
		.writable = map->flags & VFIO_DMA_MAP_FLAG_WRITE,
	});
}

static int on_unmap(struct vfio *v, const void *body, size_t len)
{
	const struct unmap_body *unmap = body;
	int err = 0;

	if (unmap->flags == VFIO_DMA_UNMAP_FLAG_ALL)
		iomap_clear(&v->map);
	else
		err = unmap->flags ? -ENOTSUP : iomap_remove(&v->map, unmap->addr, unmap->size);
	return err ?: answer(v, unmap, sizeof(*unmap));
}

static int on_device_info(struct vfio *v, const void *body, size_t len)
{
	struct device_body info = {
		.argsz = sizeof(info),
		.flags = VFIO_DEVICE_FLAGS_PCI | VFIO_DEVICE_FLAGS_RESET,
		.regions = VFIO_PCI_NUM_REGIONS,
		.irqs = VFIO_PCI_NUM_IRQS,
	};

	return answer(v, &info, sizeof(info));
}

static int on_region_info(struct vfio *v, const void *body, size_t len)
{
	u32 index = ((const struct vfio_region_info *)body)->index;
	struct vfio_region_info info = {
		.argsz = sizeof(info),
		.index = index,
		.size = pci_region_size(v->a, index),
	};

	if (index >= VFIO_PCI_NUM_REGIONS)
		return -EINVAL;
	if (info.size)
		info.flags = VFIO_REGION_INFO_FLAG_READ | VFIO_REGION_INFO_FLAG_WRITE;
	return answer(v, &info, sizeof(info));
}

static int on_irq_info(struct vfio *v, const void *body, size_t len)
{
	u32 index = ((const struct vfio_irq_info *)body)->index;
	struct vfio_irq_info info = { .argsz = sizeof(info), .index = index };

	if (index >= VFIO_PCI_NUM_IRQS)
		return -EINVAL;
	if (index == VFIO_PCI_MSIX_IRQ_INDEX) {
		info.flags = VFIO_IRQ_INFO_EVENTFD | VFIO_IRQ_INFO_NORESIZE;
		info.count = shape_vectors(&v->a->shape);
	}
	return answer(v, &info, sizeof(info));
}

static int on_set_irqs(struct vfio *v, const void *body, size_t len)
{
	const struct vfio_irq_set *set = body;

	if (set->flags == (VFIO_IRQ_SET_DATA_NONE | VFIO_IRQ_SET_ACTION_TRIGGER) && !set->count) {
		for (u32 vector = 0; set->index == VFIO_PCI_MSIX_IRQ_INDEX && vector < IGU_VECTORS;)
			set_eventfd(v, vector++, -1);
		return 0;
	}

	if (set->flags != (VFIO_IRQ_SET_DATA_EVENTFD | VFIO_IRQ_SET_ACTION_TRIGGER) ||
	    set->index != VFIO_PCI_MSIX_IRQ_INDEX ||
	    (u64)set->start + set->count > shape_vectors(&v->a->shape) ||
	    (v->fd_count && v->fd_count != set->count))
		return -EINVAL;
	for (u32 i = 0; i < set->count; i++)
		set_eventfd(v, set->start + i, v->fd_count ? v->fds[i] : -1);
	v->fd_count = 0;
	return 0;
}

static int on_read(struct vfio *v, const void *body, size_t len)
{
	const struct access_body *access = body;

	if (access->count > MAX_TRANSFER ||
	    !pci_read(v->a, access->region, access->offset, v->out.body + sizeof(*access),
		      access->count))
		return -EINVAL;
	return answer(v, access, sizeof(*access)) + access->count;
}

static int on_write(struct vfio *v, const void *body, size_t len)
{
	const struct access_body *access = body;

	if (access->count > len - sizeof(*access) ||
	    !pci_write(v->a, access->region, access->offset, access + 1, access->count))
		return -EINVAL;
	return answer(v, access, sizeof(*access));
}

static int on_write_multi(struct vfio *v, const void *body, size_t len)
{
	const u64 *count = body;
	const struct small_write *writes = (const void *)(count + 1);

	if (*count > (len - sizeof(*count)) / sizeof(*writes))
		return -EINVAL;
	for (u64 i = 0; i < *count; i++)
		if (on_write(v, &writes[i], sizeof(*writes)) < 0)
			return -EINVAL;
	return answer(v, count, sizeof(*count));
}

static int on_reset(struct vfio *v, const void *body, size_t len)
{
	card_reset(v->a);
	memset(v->pending, 0, sizeof(v->pending));
	return 0;
}

static const struct handler {
	int (*run)(struct vfio *v, const void *body, size_t len);
	size_t least;
} handlers[] = {
	[VFIO_USER_VERSION] = { on_version, sizeof(struct version_body) },
	[VFIO_USER_DMA_MAP] = { on_map, sizeof(struct map_body) },
	[VFIO_USER_DMA_UNMAP] = { on_unmap, sizeof(struct unmap_body) },
	[VFIO_USER_DEVICE_GET_INFO] = { on_device_info, sizeof(struct device_body) },
	[VFIO_USER_DEVICE_GET_REGION_INFO] = { on_region_info, sizeof(struct vfio_region_info) },
	[VFIO_USER_DEVICE_GET_IRQ_INFO] = { on_irq_info, sizeof(struct vfio_irq_info) },
	[VFIO_USER_DEVICE_SET_IRQS] = { on_set_irqs, sizeof(struct vfio_irq_set) },
	[VFIO_USER_REGION_READ] = { on_read, sizeof(struct access_body) },
	[VFIO_USER_REGION_WRITE] = { on_write, sizeof(struct access_body) },
	[VFIO_USER_DEVICE_RESET] = { on_reset, 0 },
	[VFIO_USER_REGION_WRITE_MULTI] = { on_write_multi, sizeof(u64) },
};

static int execute(struct vfio *v)
{
	const struct vfio_header *header = &v->in.header;
	bool greeting = header->command == VFIO_USER_VERSION;
	size_t len = header->size - sizeof(*header);

	if (header->command >= ARRAY_SIZE(handlers) || !handlers[header->command].run)
		return -ENOTSUP;
	if (len < handlers[header->command].least || v->negotiated == greeting)
		return -EINVAL;
	return handlers[header->command].run(v, v->in.body, len);
}

static void forget_message(struct vfio *v)
{
	while (v->fd_count)
		close(v->fds[--v->fd_count]);
	v->received = 0;
}

static void handle_message(struct vfio *v)
{
	const struct vfio_header *header = &v->in.header;
	int result = execute(v);

	v->out.header = (struct vfio_header){
		.id = header->id,
		.command = header->command,
		.size = sizeof(*header) + max(result, 0),
		.flags = VFIO_USER_REPLY | (result < 0 ? VFIO_USER_ERROR : 0),
		.error = max(-result, 0),
	};
	if (!(header->flags & VFIO_USER_NO_REPLY))
		v->send(v->context, &v->out, v->out.header.size);
	else if (result < 0)
		violation(v->a, "vfio-message", "posted command %u failed: %s", header->command,
			  strerror(-result));
	forget_message(v);
}

static void adopt_fds(struct vfio *v, const int *fds, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (v->fd_count < VFIO_MAX_FDS)
			v->fds[v->fd_count++] = fds[i];
		else
			close(fds[i]);
	}
}

bool vfio_feed(struct vfio *v, const void *data, size_t len, const int *fds, size_t fd_count)
{
	const struct vfio_header *header = &v->in.header;
	const u8 *next = data;

	while (len) {
		size_t goal = v->received < sizeof(*header) ? sizeof(*header) : header->size;
		size_t part = min(len, goal - v->received);

		memcpy((u8 *)&v->in + v->received, next, part);
		v->received += part;
		next += part;
		len -= part;
		/* A read never goes past the message that brought descriptors. */
		if (!len)
			adopt_fds(v, fds, fd_count);
		if (v->received < sizeof(*header))
			break;

		if (header->size < sizeof(*header) || header->size > sizeof(v->in) ||
		    header->flags & VFIO_USER_TYPE_MASK) {
			violation(v->a, "vfio-message", "a message of %u bytes with flags %#x",
				  header->size, header->flags);
			adopt_fds(v, fds, len ? fd_count : 0);
			forget_message(v);
			return false;
		}
		if (v->received == header->size)
			handle_message(v);
	}
	return true;
}

struct vfio *vfio_create(u8 protocol, const u8 *mac, const struct shape *shape,
			 void (*send)(void *context, const void *data, size_t len), void *context)
{
	struct vfio *v = xzalloc(sizeof(*v));

	v->host = (struct host){ translate, interrupt, withdraw };
	v->send = send;
	v->context = context;
	memset(v->eventfds, -1, sizeof(v->eventfds));
	v->a = card_create(&v->host, protocol, mac, shape);
	return v;
}

struct adapter *vfio_adapter(struct vfio *v)
{
	return v->a;
}

void vfio_disconnect(struct vfio *v)
{
	on_reset(v, NULL, 0);
	forget_message(v);
	iomap_clear(&v->map);
	for (unsigned int vector = 0; vector < IGU_VECTORS; vector++)
		set_eventfd(v, vector, -1);
	v->negotiated = false;
}

void vfio_destroy(struct vfio *v)
{
	vfio_disconnect(v);
	card_destroy(v->a);
	free(v);
}
