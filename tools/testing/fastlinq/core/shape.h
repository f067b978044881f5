/* SPDX-License-Identifier: GPL-2.0 */
/* Which kind of card an adapter is, and which of the card's functions. */
#ifndef FASTLINQ_SHAPE_H
#define FASTLINQ_SHAPE_H

#include "lib/base.h"

#define SHAPE_MAX_CNQS 4
/* qed calls the two engines of a 45000 its paths, and so does the model's code. */
#define SHAPE_MAX_PATHS 2

/* Zeroed, it is a 41000 that has one function. */
struct shape {
	unsigned int function;
	unsigned int npar;	/* how many functions a partitioned card has */
	unsigned int cnqs;	/* 0: as many as usual */
	bool two_paths;
	unsigned int rdma_path;	/* the one that management firmware recommends */
};

/* Takes the "NAME=NUMBER" words of --adapter. Returns NULL, or what is wrong with them. */
const char *shape_parse(struct shape *shape, char *const *words, size_t count);

unsigned int shape_functions(const struct shape *shape);
unsigned int shape_ports(const struct shape *shape);
unsigned int shape_port(const struct shape *shape);
unsigned int shape_paths(const struct shape *shape);
/* Status blocks on each path: the slow path's, then as many for Ethernet as for CNQs. */
unsigned int shape_blocks(const struct shape *shape);
unsigned int shape_vectors(const struct shape *shape);

#endif
