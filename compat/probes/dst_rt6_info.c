// SPDX-License-Identifier: GPL-2.0
#include <net/ip6_fib.h>

#ifndef dst_rt6_info
#error
#endif
