/* SPDX-License-Identifier: GPL-2.0 */
/* DPM slots, which gather the words of a burst: an SQ doorbell and a copy of its request. */
#ifndef FASTLINQ_BURST_H
#define FASTLINQ_BURST_H

#include "core/engine.h"
#include "core/hsi.h"

/* Sourced: qed gives a DPI this much for each CPU, and the vendor's driver bursts at its start. */
#define BURST_SLOT_SIZE	1024
#define BURST_MAX	DQ_DPM_WQE_BUFF_SIZE

/* @ring gets each burst as it ends. */
void bursts_start(struct adapter *a, void (*ring)(struct adapter *a, struct doorbell *doorbell));
void bursts_stop(struct adapter *a);

/* @offset is within the DPI. A word that is @dropped only spoils its burst. */
void burst_write(struct adapter *a, u16 dpi, u32 offset, u64 word, bool dropped);
/* Delivers each burst that has begun and not ended, as a plain doorbell. */
void bursts_end(struct adapter *a);
/* The SQ is gone, so the rest of its burst will never come. */
void bursts_forget(struct adapter *a, u16 icid);

/* A use of DPM that a working driver may make. The switch dpm-misuse makes it a violation. */
void burst_misuse(struct adapter *a, const char *name, u16 icid, const char *detail);

#endif
