/* SPDX-License-Identifier: GPL-2.0 */
/* The model's three kinds of socket. Each call ends the model on failure. */
#ifndef FASTLINQ_SERVE_H
#define FASTLINQ_SERVE_H

#include "core/shape.h"
#include "lib/base.h"

/* Creates an adapter and offers it to one vfio-user client at a time. */
struct adapter *serve_adapter(const char *path, u8 protocol, const u8 *mac,
			      const struct shape *shape);
/* Whether clients have come, and all have left again. */
bool serve_is_over(void);

void serve_control(const char *path);
void serve_wire(const char *path);
void serve_wire_connect(const char *path);

/* Closes every socket and destroys the adapters. */
void serve_end(void);

#endif
