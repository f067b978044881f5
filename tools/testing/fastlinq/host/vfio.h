/* SPDX-License-Identifier: GPL-2.0 */
/* The server's side of the vfio-user protocol, for one adapter: bytes in, bytes out. */
#ifndef FASTLINQ_VFIO_H
#define FASTLINQ_VFIO_H

#include "core/shape.h"
#include "lib/base.h"

#define VFIO_MAX_FDS 16

enum vfio_command {
	VFIO_USER_VERSION = 1,
	VFIO_USER_DMA_MAP = 2,
	VFIO_USER_DMA_UNMAP = 3,
	VFIO_USER_DEVICE_GET_INFO = 4,
	VFIO_USER_DEVICE_GET_REGION_INFO = 5,
	VFIO_USER_DEVICE_GET_IRQ_INFO = 7,
	VFIO_USER_DEVICE_SET_IRQS = 8,
	VFIO_USER_REGION_READ = 9,
	VFIO_USER_REGION_WRITE = 10,
	VFIO_USER_DEVICE_RESET = 13,
	VFIO_USER_REGION_WRITE_MULTI = 15,
};

#define VFIO_USER_TYPE_MASK 0x0f
#define VFIO_USER_REPLY 0x01
#define VFIO_USER_NO_REPLY 0x10
#define VFIO_USER_ERROR 0x20

struct vfio_header {
	u16 id;
	u16 command;
	u32 size;	/* with this header */
	u32 flags;
	u32 error;
};

struct vfio;

/* Creates the adapter too. Replies go to @send. */
struct vfio *vfio_create(u8 protocol, const u8 *mac, const struct shape *shape,
			 void (*send)(void *context, const void *data, size_t len), void *context);
void vfio_destroy(struct vfio *v);
struct adapter *vfio_adapter(struct vfio *v);

/*
 * Takes what one read of the socket gave, and owns its descriptors from here on.
 * False, after a violation, if the stream can no longer be followed.
 */
bool vfio_feed(struct vfio *v, const void *data, size_t len, const int *fds, size_t fd_count);
/* The client has gone, and its memory with it. */
void vfio_disconnect(struct vfio *v);

#endif
