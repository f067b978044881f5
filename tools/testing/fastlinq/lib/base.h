/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's vocabulary, as far as the model and the firmware headers use it. */
#ifndef FASTLINQ_BASE_H
#define FASTLINQ_BASE_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

/* Firmware structures are little-endian and the model reads them directly. */
#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "the model needs a little-endian host"
#endif

#define u8 __u8
#define u16 __u16
#define u32 __u32
#define u64 __u64
#define s8 __s8
#define s16 __s16
#define s32 __s32
#define s64 __s64

#define ATTRIBUTE(...) __attribute__((__VA_ARGS__))
#define __packed ATTRIBUTE(packed)
#define __printf(string, first) ATTRIBUTE(format(printf, string, first))
#define __noreturn ATTRIBUTE(__noreturn__)
#define __must_check ATTRIBUTE(warn_unused_result)
#define fallthrough ATTRIBUTE(__fallthrough__)

#define BIT(n) (1UL << (n))
#define BIT_ULL(n) (1ULL << (n))
#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define DIV_ROUND_UP(n, d) ({ typeof(d) _d = (d); ((n) + _d - 1) / _d; })
#define container_of(ptr, type, member) ((type *)((char *)(ptr) - offsetof(type, member)))
#define min(a, b) ({ typeof(a) _min_a = (a); typeof(b) _min_b = (b); \
		     _min_a < _min_b ? _min_a : _min_b; })
#define max(a, b) ({ typeof(a) _max_a = (a); typeof(b) _max_b = (b); \
		     _max_a > _max_b ? _max_a : _max_b; })

#define NSEC_PER_USEC 1000ULL
#define NSEC_PER_MSEC 1000000ULL
#define NSEC_PER_SEC 1000000000ULL

static inline u16 get_be16(const u8 *p)
{
	return p[0] << 8 | p[1];
}

static inline u32 get_be32(const u8 *p)
{
	return (u32)get_be16(p) << 16 | get_be16(p + 2);
}

static inline u64 get_be64(const u8 *p)
{
	return (u64)get_be32(p) << 32 | get_be32(p + 4);
}

static inline void put_be16(u8 *p, u16 value)
{
	p[0] = value >> 8;
	p[1] = value;
}

static inline void put_be32(u8 *p, u32 value)
{
	put_be16(p, value >> 16);
	put_be16(p + 2, value);
}

static inline void put_be64(u8 *p, u64 value)
{
	put_be32(p, value >> 32);
	put_be32(p + 4, value);
}

/* These end the model when memory runs out, so bound what the guest asks for. */
void *xzalloc(size_t size);
void *xrealloc(void *old, size_t size);
void *xmemdup(const void *data, size_t size);

/* Prints "fastlinq: MESSAGE" and exits with status 2. */
void die(const char *format, ...) __printf(1, 2) __noreturn;

#endif
