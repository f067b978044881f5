/* SPDX-License-Identifier: GPL-2.0 */
/* Verbs that a provider or a driver may lack, and what a key lets a peer reach. */
#ifndef QEDR_LIB_MEMORY_H
#define QEDR_LIB_MEMORY_H

#include "qedr_lib_rc.h"

#define ACCESS_REMOTE	(IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ)
#define ACCESS_PARENT	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND)

enum optional_verb { VERB_AH, VERB_REREG, VERB_DMABUF, VERB_IMPORT, VERB_WINDOW, OPTIONAL_VERBS };

extern const char * const verb_names[OPTIONAL_VERBS];

/* The first call tries them all, and fails unless each works or says EOPNOTSUPP. */
bool has_verb(enum optional_verb verb);
void need_verb(enum optional_verb verb);

/* From the port's GID of best_gid() to the same GID */
struct ibv_ah_attr path_to_self(struct ibv_context *context);
/* Returns 0 or an errno. */
int rereg(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length, int access);
struct ibv_context *import_context(struct ibv_context *context);

bool has_udmabuf(void);
/* Returns a dma-buf of untouched bytes, which @buf then maps. Skips without udmabuf. */
int open_dmabuf(size_t size, uint8_t **buf);
/* The references to a dma-buf, of which each MR has some */
long dmabuf_users(int fd);

/* Posts a bind with @rkey as its key, and returns how it completes. */
enum ibv_wc_status try_bind(struct end *end, struct ibv_mw *mw, uint32_t rkey,
			    struct ibv_mw_bind_info info);
/* Gives the window its next key. */
void bind_window(struct end *end, struct ibv_mw *mw, struct ibv_mw_bind_info info);
enum ibv_wc_status try_invalidate(struct end *end, uint32_t rkey);
/* @from sends to @to, which must report that this invalidated @rkey. */
void invalidate_remotely(struct end *from, struct end *to, uint32_t rkey);

/* Another connection between the same PDs and buffers. Either end may post first. */
struct pair pair_sibling(const struct pair *pair);

/* Bytes as a peer names them */
struct remote {
	uint32_t rkey;
	uint64_t addr;
	size_t length;
};

/* These three have @b of the pair use memory of @a. A refusal ends the connection. */
bool is_reachable(struct pair *pair, enum ibv_wr_opcode opcode, struct remote target);
void expect_refused(struct pair *pair, enum ibv_wr_opcode opcode, struct remote target);
/* Writes, finds the data at @memory, reads other data from there, and leaves it untouched. */
void expect_reached(struct pair *pair, struct remote target, uint8_t *memory);

#endif
