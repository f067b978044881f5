/* SPDX-License-Identifier: GPL-2.0 */
/* The DMA engine, with which the driver copies between host memory and registers. */
#ifndef FASTLINQ_DMAE_H
#define FASTLINQ_DMAE_H

#define DMAE_CHANNELS 32

struct adapter;

void dmae_init(struct adapter *a);

#endif
