// SPDX-License-Identifier: GPL-2.0
#include <linux/spinlock.h>

const void *probe = class_spinlock_bh_destructor;
