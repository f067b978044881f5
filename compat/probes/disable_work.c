// SPDX-License-Identifier: GPL-2.0
#include <linux/workqueue.h>

const void *probe = disable_delayed_work_sync;
