// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <time.h>

#include "core/engine.h"
#include "net/pcap.h"

#define PCAP_MAGIC_NANOSECONDS 0xa1b23c4d
#define PCAP_VERSION_2_4 0x00040002
#define PCAP_LINK_ETHERNET 1

static FILE *file;

int pcap_open(const char *path)
{
	static const u32 header[] = {
		PCAP_MAGIC_NANOSECONDS, PCAP_VERSION_2_4, 0, 0, FRAME_MAX, PCAP_LINK_ETHERNET
	};
	FILE *next = NULL;

	pcap_flush();
	if (path) {
		next = fopen(path, "we");
		if (!next)
			return -errno;
		fwrite(header, sizeof(header), 1, next);
	}
	if (file)
		fclose(file);
	file = next;
	return 0;
}

void pcap_add(const void *data, size_t len)
{
	struct timespec now;

	if (!file)
		return;
	clock_gettime(CLOCK_REALTIME, &now);
	fwrite((u32[]){ now.tv_sec, now.tv_nsec, len, len }, sizeof(u32), 4, file);
	fwrite(data, len, 1, file);
}

void pcap_flush(void)
{
	if (file && (fflush(file) || ferror(file)))
		die("cannot write the capture: %m");
}

static void pcap_command(struct request *req)
{
	arg_output(req, pcap_open);
}

static const struct engine pcap_engine = {
	.commands = (const struct command[]){
		{ "pcap", NULL, false, "FILE|off", pcap_command },
		{}
	},
};

ENGINE(pcap_engine);
