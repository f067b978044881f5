/* SPDX-License-Identifier: GPL-2.0 */
/* A capture of every frame that is offered to the wire. */
#ifndef FASTLINQ_PCAP_H
#define FASTLINQ_PCAP_H

#include "lib/base.h"

/* NULL stops capturing. Returns 0 or a negative errno. */
int pcap_open(const char *path);
void pcap_add(const void *data, size_t len);
void pcap_flush(void);

#endif
