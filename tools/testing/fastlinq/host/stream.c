// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "host/stream.h"
#include "lib/loop.h"

#define MAX_STREAMS 128
#define MAX_FDS 64
#define INPUT_SIZE (128 << 10)
/* A peer that sends requests and reads no replies is not listened to beyond this. */
#define OUTPUT_LIMIT (32 << 20)

struct stream {
	const struct stream_ops *ops;
	void *context;
	char *path;	/* of a listener */
	u8 *input;
	size_t input_len;
	u8 *output;
	size_t output_start, output_end, output_room;
};

/* Side by side. A free slot has no stream and a negative descriptor. */
static struct stream *streams[MAX_STREAMS];
static struct pollfd polls[MAX_STREAMS];
static size_t slots_used;

static int add(int fd, const struct stream_ops *ops, void *context)
{
	size_t slot = 0;

	while (slot < slots_used && streams[slot])
		slot++;
	if (slot == MAX_STREAMS) {
		fputs("fastlinq: too many sockets\n", stderr);
		close(fd);
		return -1;
	}
	slots_used = max(slots_used, slot + 1);
	streams[slot] = xmemdup(&(struct stream){ ops, context }, sizeof(struct stream));
	polls[slot] = (struct pollfd){ .fd = fd };
	return slot;
}

static void drop(size_t slot)
{
	struct stream *stream = streams[slot];

	if (stream->path)
		unlink(stream->path);
	else if (stream->context)
		stream->ops->close(stream->context);
	close(polls[slot].fd);
	free(stream->path);
	free(stream->input);
	free(stream->output);
	free(stream);
	streams[slot] = NULL;
	polls[slot] = (struct pollfd){ .fd = -1 };
}

static void open_connection(int fd, const struct stream_ops *ops, void *listener)
{
	int slot = add(fd, ops, NULL);

	if (slot < 0)
		return;
	streams[slot]->input = xrealloc(NULL, INPUT_SIZE);
	streams[slot]->context = ops->open(streams[slot], listener);
	if (!streams[slot]->context)
		drop(slot);
}

static int new_socket(const char *path, struct sockaddr_un *addr, int type)
{
	int fd = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);

	if (fd < 0)
		die("cannot create a socket: %m");
	*addr = (struct sockaddr_un){ .sun_family = AF_UNIX };
	if (!*path || strlen(path) >= sizeof(addr->sun_path))
		die("a socket's path needs 1 to %zu bytes: '%s'", sizeof(addr->sun_path) - 1, path);
	memcpy(addr->sun_path, path, strlen(path));
	return fd;
}

/* A datagram probe tells a live socket from a dead one without becoming its client. */
static void remove_if_stale(const char *path)
{
	struct sockaddr_un addr;
	int fd = new_socket(path, &addr, SOCK_DGRAM);
	struct stat stat;

	if (!lstat(path, &stat) && S_ISSOCK(stat.st_mode) &&
	    connect(fd, (void *)&addr, sizeof(addr)) && errno == ECONNREFUSED)
		unlink(path);
	close(fd);
}

void stream_listen(const char *path, const struct stream_ops *ops, void *listener)
{
	struct sockaddr_un addr;
	int fd = new_socket(path, &addr, SOCK_STREAM | SOCK_NONBLOCK), slot;

	remove_if_stale(path);
	if (bind(fd, (void *)&addr, sizeof(addr)) || listen(fd, SOMAXCONN))
		die("cannot listen on %s: %m", path);
	slot = add(fd, ops, listener);
	if (slot < 0)
		die("cannot listen on %s", path);
	streams[slot]->path = xmemdup(path, strlen(path) + 1);
}

void stream_connect(const char *path, const struct stream_ops *ops, void *listener)
{
	struct sockaddr_un addr;
	int fd = new_socket(path, &addr, SOCK_STREAM);

	if (connect(fd, (void *)&addr, sizeof(addr)))
		die("cannot connect to %s: %m", path);
	open_connection(fd, ops, listener);
}

size_t stream_backlog(const struct stream *stream)
{
	return stream->output_end - stream->output_start;
}

void stream_write(struct stream *stream, const void *data, size_t len)
{
	size_t backlog = stream_backlog(stream);

	if (!len)
		return;
	if (len > stream->output_room - stream->output_end) {
		stream->output_room = max(stream->output_room, 2 * (backlog + len));
		stream->output = xrealloc(stream->output, stream->output_room);
		memmove(stream->output, stream->output + stream->output_start, backlog);
		stream->output_start = 0;
		stream->output_end = backlog;
	}
	memcpy(stream->output + stream->output_end, data, len);
	stream->output_end += len;
}

void streams_flush(void)
{
	for (size_t slot = 0; slot < slots_used; slot++) {
		struct stream *stream = streams[slot];
		ssize_t sent;

		if (!stream || !stream_backlog(stream))
			continue;
		sent = send(polls[slot].fd, stream->output + stream->output_start,
			    stream_backlog(stream), MSG_DONTWAIT | MSG_NOSIGNAL);
		if (sent < 0 && errno == EAGAIN)
			continue;

		/* If the peer has gone, what it sent is still read, up to the end. */
		stream->output_start = sent < 0 ? stream->output_end : stream->output_start + sent;
		if (stream->ops->progress)
			stream->ops->progress(stream->context);
	}
}

void streams_wait(u64 timeout_ns, const sigset_t *mask)
{
	struct timespec timeout = { timeout_ns / NSEC_PER_SEC, timeout_ns % NSEC_PER_SEC };

	for (size_t slot = 0; slot < slots_used; slot++) {
		size_t backlog = streams[slot] ? stream_backlog(streams[slot]) : 0;

		polls[slot].events = (backlog < OUTPUT_LIMIT ? POLLIN : 0) |
				     (backlog ? POLLOUT : 0);
		polls[slot].revents = 0;
	}
	if (ppoll(polls, slots_used, timeout_ns == LOOP_IDLE ? NULL : &timeout, mask) < 0 &&
	    errno != EINTR)
		die("cannot wait for the sockets: %m");
}

/* False once the connection is over. */
static bool read_input(struct stream *stream, int fd)
{
	union {
		struct cmsghdr header;
		u8 space[CMSG_SPACE(MAX_FDS * sizeof(int))];
	} control;
	struct iovec iov = { stream->input + stream->input_len, INPUT_SIZE - stream->input_len };
	struct msghdr message = { .msg_iov = &iov, .msg_iovlen = 1 };
	ssize_t len, used;

	if (stream->ops->input_fds) {
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}
	len = recvmsg(fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
	if (len <= 0)
		return len < 0 && errno == EAGAIN;

	if (stream->ops->input_fds) {
		size_t count = 0;

		if (message.msg_controllen && control.header.cmsg_type == SCM_RIGHTS)
			count = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
		return stream->ops->input_fds(stream->context, stream->input, len,
					      (int *)CMSG_DATA(&control.header), count);
	}

	stream->input_len += len;
	used = stream->ops->input(stream->context, stream->input, stream->input_len);
	if (used < 0)
		return false;
	stream->input_len -= used;
	memmove(stream->input, stream->input + used, stream->input_len);
	return true;
}

void streams_serve(void)
{
	for (size_t slot = 0; slot < slots_used; slot++) {
		struct stream *stream = streams[slot];
		int fd = polls[slot].fd;

		if (!(polls[slot].revents & ~POLLOUT))
			continue;
		if (stream->path) {
			fd = accept4(fd, NULL, NULL, SOCK_CLOEXEC);
			if (fd >= 0)
				open_connection(fd, stream->ops, stream->context);
			else if (errno == EMFILE || errno == ENFILE)
				die("cannot accept on %s: %m", stream->path);
		} else if (!read_input(stream, fd)) {
			streams_flush();
			drop(slot);
		}
	}
}

void streams_close(void)
{
	for (size_t slot = 0; slot < slots_used; slot++)
		if (streams[slot])
			drop(slot);
	slots_used = 0;
}
