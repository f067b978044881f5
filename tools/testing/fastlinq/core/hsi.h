/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The firmware's host-software interface, from the kernel source's own headers.
 * The Makefile stands an empty file in for each other header that they include.
 */
#ifndef FASTLINQ_HSI_H
#define FASTLINQ_HSI_H

#include "lib/base.h"

#define dma_addr_t u64

#include <qed/qed_hsi.h>
#include <qed/qed_mfw_hsi.h>
#include <qed/qed_reg_addr.h>
#include <qedr/qedr_hsi_rdma.h>

/* A field that the headers describe by NAME_MASK (unshifted) and NAME_SHIFT. */
#define HSI_GET(word, name) (((word) >> name##_SHIFT) & name##_MASK)
#define HSI_PUT(name, value) (((u64)(value) & name##_MASK) << name##_SHIFT)

#define HSI_PAGE_SIZE 4096U

static inline u64 regpair_get(struct regpair pair)
{
	return (u64)pair.hi << 32 | pair.lo;
}

static inline struct regpair regpair_of(u64 value)
{
	return (struct regpair){ .lo = value, .hi = value >> 32 };
}

#endif
