// SPDX-License-Identifier: GPL-2.0
#include <linux/build_bug.h>
#include <linux/string.h>

char name[1];
static_assert(sizeof(strscpy(name, "")));
