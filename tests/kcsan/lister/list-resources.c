// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: list-resources DEVICE_INDEX...
 * Asks for what "rdma resource show" does, without end, and reads none of it.
 * Under emulation, rdma spends so long on printing that it seldom meets a watchpoint.
 */
#include <err.h>
#include <stdlib.h>
#include <unistd.h>
#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>
#include <sys/socket.h>

#define ARRAY_SIZE(a)	(sizeof(a) / sizeof((a)[0]))
#define PAUSE_US	2000

/* Each QP costs a firmware command, and MRs are many. */
static const struct {
	int command;
	unsigned int every;
} lists[] = {
	{ RDMA_NLDEV_CMD_RES_CQ_GET, 1 },
	{ RDMA_NLDEV_CMD_RES_SRQ_GET, 1 },
	{ RDMA_NLDEV_CMD_RES_QP_GET, 16 },
	{ RDMA_NLDEV_CMD_RES_MR_GET, 32 },
};

/* An object may go while it is listed, so an error only ends the list. */
static void list(int fd, int command, __u32 device)
{
	static struct nlmsghdr reply[2048];
	struct {
		struct nlmsghdr header;
		struct nlattr attribute;
		__u32 device;
	} request = {
		.header.nlmsg_len = sizeof(request),
		.header.nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command),
		.header.nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP,
		.attribute = { NLA_HDRLEN + sizeof(device), RDMA_NLDEV_ATTR_DEV_INDEX },
		.device = device,
	};

	if (send(fd, &request, sizeof(request), 0) < 0)
		err(1, "send");
	for (;;) {
		ssize_t left = recv(fd, reply, sizeof(reply), 0);

		if (left < 0)
			err(1, "recv");
		for (struct nlmsghdr *at = reply; NLMSG_OK(at, left); at = NLMSG_NEXT(at, left))
			if (at->nlmsg_type == NLMSG_DONE || at->nlmsg_type == NLMSG_ERROR)
				return;
	}
}

int main(int argc, char **argv)
{
	int fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_RDMA);

	if (fd < 0)
		err(1, "socket");
	for (unsigned int round = 0;; round++) {
		for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
			for (int arg = 1; arg < argc && round % lists[i].every == 0; arg++)
				list(fd, lists[i].command, atoi(argv[arg]));
		usleep(PAUSE_US);
	}
}
