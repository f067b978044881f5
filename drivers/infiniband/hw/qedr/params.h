/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The module's parameters. None changes while it is loaded. */
#ifndef QEDR_PARAMS_H
#define QEDR_PARAMS_H

#include <linux/types.h>

/* With more SRQs in use, firmware before 8.70.1 can stop traffic or crash the host. */
#define QEDR_SAFE_SRQS	32U

extern unsigned int qedr_max_srq;

/* Firmware may be given what no driver is known to have given it on a card. */
extern bool qedr_unproven;

#endif
