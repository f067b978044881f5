// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>

const void *probe = __free_kvfree;
