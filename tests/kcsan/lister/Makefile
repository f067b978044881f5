# SPDX-License-Identifier: GPL-2.0
CFLAGS := -O2 -Wall -Wextra

list-resources: list-resources.c
