/* SPDX-License-Identifier: GPL-2.0 */
/* A firmware command, and how an engine declares the ones that it runs. */
#ifndef FASTLINQ_RAMROD_H
#define FASTLINQ_RAMROD_H

#include "core/hsi.h"
#include "core/layout.h"

struct adapter;

struct ramrod {
	u32 cid;		/* without the opaque function ID */
	u8 protocol;
	u8 cmd;
	u16 echo;
	bool muted;		/* an injected fault loses its completion */
	const void *data;	/* a copy of the handler's layout; gone when run() returns */
};

enum cid_parity { CID_ANY, CID_EVEN, CID_ODD };

/* From run(): the handler has called ramrod_complete(), or will. */
#define RAMROD_DEFERRED (-1)
/* A firmware return code that no protocol takes for success. */
#define RAMROD_FAILED 0xff

struct ramrod_handler {
	const char *name;	/* in the trace, and for "ramrod N NAME ..." */
	u8 protocol;		/* PROTOCOLID_RDMA: whichever the adapter runs */
	u8 cmd;
	const struct layout *layout;	/* NULL if it has no data */
	/* Returns the firmware's return code, or RAMROD_DEFERRED. */
	int (*run)(struct adapter *a, const struct ramrod *ramrod);
	enum cid_parity parity;	/* RoCE's QP ramrods have a layout for each half */
	bool unawaited;		/* an RDMA ramrod that qed may send without waiting for it */
};

#endif
