/* SPDX-License-Identifier: GPL-2.0 */
/* What every fuzzer defines. */
#ifndef FASTLINQ_FUZZ_H
#define FASTLINQ_FUZZ_H

#include "lib/base.h"

int fuzz_one(const u8 *data, size_t size) __asm__("LLVMFuzzerTestOneInput");

#endif
