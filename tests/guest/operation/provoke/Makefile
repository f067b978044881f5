# SPDX-License-Identifier: GPL-2.0

provoke: provoke.c
	$(CC) -O2 -Wall -Wextra -Werror -o $@ $< -libverbs
