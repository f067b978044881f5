// SPDX-License-Identifier: GPL-2.0
/* Linked last, to end the list that save.c begins. */
static void *const qedr_gcov_end __used __section("qedr_gcov");
