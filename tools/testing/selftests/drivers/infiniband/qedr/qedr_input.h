/* SPDX-License-Identifier: GPL-2.0 */
/* Commands written straight to the device's uverbs file, as any library might send them. */
#ifndef QEDR_INPUT_H
#define QEDR_INPUT_H

#include <rdma/ib_user_verbs.h>
#include <rdma/qedr-abi.h>

#include "qedr_lib_rc.h"

/* What a reply buffer holds where the kernel has not written. */
#define UNWRITTEN	0xa5

enum kind { CONTEXT, PD, CQ, QP, SRQ, KINDS };

/* A command that succeeds as raw_prepare() leaves it. Tests spoil one part and send it. */
struct raw_command {
	enum kind kind;
	int fd;
	union {
		struct ib_uverbs_get_context context;
		struct ib_uverbs_alloc_pd pd;
		struct ib_uverbs_create_cq cq;
		struct ib_uverbs_create_qp qp;
		struct ib_uverbs_create_srq srq;
	} core;
	union {
		struct qedr_alloc_ucontext_req context;
		struct qedr_create_cq_ureq cq;
		struct qedr_create_qp_ureq qp;
		struct qedr_create_srq_ureq srq;
		uint8_t bytes[128];
	} request;
	size_t request_size;
	union {
		struct qedr_alloc_ucontext_resp context;
		struct qedr_alloc_pd_uresp pd;
		struct qedr_create_cq_uresp cq;
		struct qedr_create_qp_uresp qp;
		struct qedr_create_srq_uresp srq;
		uint8_t bytes[128];
	} reply;
	size_t reply_size;
	bool reply_unwritable;		/* the driver's part of it only */
	bool core_reply_unwritable;
	uint32_t handle;		/* of the object made */
};

/* A context with a PD and a CQ. */
struct raw {
	int fd;
	uint32_t pd, cq;
	struct qedr_alloc_ucontext_resp context;
};

extern const char * const kind_names[KINDS];

/* Sends one command, and returns 0 or an errno. */
int transact(int fd, uint32_t code, const void *body, size_t size, size_t reply_size);
void raw_open_with(struct raw *raw, struct qedr_alloc_ucontext_req request);
void raw_open(struct raw *raw, uint32_t context_flags);
/* @depth is that of the object's queues; the rings are as long as libqedr would make them. */
struct raw_command raw_prepare(const struct raw *raw, enum kind kind, uint32_t depth);
/* Returns 0 or an errno. */
int raw_send(struct raw_command *command);
void raw_destroy(const struct raw_command *command);
/* The command gives @error, pins nothing and logs nothing. */
void raw_expect_refusal(struct raw_command *command, int error);

#endif
