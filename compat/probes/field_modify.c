// SPDX-License-Identifier: GPL-2.0
#include <linux/bitfield.h>

#ifndef FIELD_MODIFY
#error
#endif
