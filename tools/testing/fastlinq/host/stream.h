/* SPDX-License-Identifier: GPL-2.0 */
/* Buffered, non-blocking Unix stream sockets, and the wait for all of them. */
#ifndef FASTLINQ_STREAM_H
#define FASTLINQ_STREAM_H

#include <signal.h>

#include "lib/base.h"

struct stream;

struct stream_ops {
	/* Returns the connection's context, or NULL to turn it away. */
	void *(*open)(struct stream *stream, void *listener);
	/* Returns how much it has used, or -1 to close. The rest comes again with more. */
	ssize_t (*input)(void *context, const u8 *data, size_t len);
	/* In place of input(), for protocols with descriptors. False closes. */
	bool (*input_fds)(void *context, const u8 *data, size_t len, const int *fds, size_t count);
	/* Some output has left. May be NULL. */
	void (*progress)(void *context);
	void (*close)(void *context);
};

/* These end the model on failure. A stale socket at @path is replaced. */
void stream_listen(const char *path, const struct stream_ops *ops, void *listener);
void stream_connect(const char *path, const struct stream_ops *ops, void *listener);

void stream_write(struct stream *stream, const void *data, size_t len);
size_t stream_backlog(const struct stream *stream);

/* Sends as much as the sockets take. */
void streams_flush(void);
/* Waits, with @mask as the signal mask, until a socket is ready or the time is up. */
void streams_wait(u64 timeout_ns, const sigset_t *mask);
/* Handles what streams_wait() found. */
void streams_serve(void);
/* Closes everything and removes the listeners' paths. */
void streams_close(void);

#endif
