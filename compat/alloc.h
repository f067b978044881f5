/* SPDX-License-Identifier: GPL-2.0 */
/* Allocators that take their size from an object's type. The flags are optional. */
#ifndef QEDR_COMPAT_ALLOC_H
#define QEDR_COMPAT_ALLOC_H

#include <linux/overflow.h>
#include <linux/slab.h>

struct qedr_gfp {
	gfp_t flags;
};

/* No flags that are in use have the value 0. */
#define qedr_gfp(...) (((struct qedr_gfp){ __VA_ARGS__ }).flags ?: GFP_KERNEL)

#define kmalloc_objs(obj, n, ...) kmalloc_array(n, sizeof(obj), qedr_gfp(__VA_ARGS__))
#define kzalloc_objs(obj, n, ...) kcalloc(n, sizeof(obj), qedr_gfp(__VA_ARGS__))
#define kvmalloc_objs(obj, n, ...) kvmalloc_array(n, sizeof(obj), qedr_gfp(__VA_ARGS__))
#define kvzalloc_objs(obj, n, ...) kvcalloc(n, sizeof(obj), qedr_gfp(__VA_ARGS__))
#define kmalloc_obj(obj, ...) kmalloc_objs(obj, 1, ##__VA_ARGS__)
#define kzalloc_obj(obj, ...) kzalloc_objs(obj, 1, ##__VA_ARGS__)
#define kzalloc_flex(obj, array, n, ...) \
	kzalloc(struct_size((typeof(obj) *)NULL, array, n), qedr_gfp(__VA_ARGS__))

#endif
