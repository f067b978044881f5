// SPDX-License-Identifier: GPL-2.0
#include <stdatomic.h>

#include "core/adapter.h"

/* The guest polls indices while they change, so an aligned word moves in one piece. */
static void copy(void *to, const void *from, size_t len, const void *guest)
{
	union { u16 half; u32 word; u64 quad; } value;

	if ((len != 2 && len != 4 && len != 8) || (uintptr_t)guest % len) {
		memcpy(to, from, len);
	} else if (guest == to) {
		memcpy(&value, from, len);
		if (len == 2)
			__atomic_store_n((u16 *)to, value.half, __ATOMIC_RELEASE);
		else if (len == 4)
			__atomic_store_n((u32 *)to, value.word, __ATOMIC_RELEASE);
		else
			__atomic_store_n((u64 *)to, value.quad, __ATOMIC_RELEASE);
	} else {
		if (len == 2)
			value.half = __atomic_load_n((const u16 *)from, __ATOMIC_ACQUIRE);
		else if (len == 4)
			value.word = __atomic_load_n((const u32 *)from, __ATOMIC_ACQUIRE);
		else
			value.quad = __atomic_load_n((const u64 *)from, __ATOMIC_ACQUIRE);
		memcpy(to, &value, len);
	}
}

static bool transfer(struct adapter *a, u64 addr, u8 *buf, size_t len, bool write,
		     const char *what)
{
	atomic_thread_fence(memory_order_acq_rel);
	for (size_t done = 0, part; done < len; done += part) {
		u8 *guest;

		part = len - done;
		guest = a->host->translate(a->host, addr + done, &part, write);
		if (!guest) {
			violation(a, "dma-unmapped", "%s %s at %#llx (%zu bytes from %#llx)",
				  write ? "writing" : "reading", what, addr + done, len, addr);
			return false;
		}
		if (write)
			copy(guest, buf + done, part, guest);
		else
			copy(buf + done, guest, part, guest);
	}
	return true;
}

bool dma_read(struct adapter *a, u64 addr, void *buf, size_t len, const char *what)
{
	if (transfer(a, addr, buf, len, false, what))
		return true;
	memset(buf, 0, len);
	return false;
}

bool dma_write(struct adapter *a, u64 addr, const void *buf, size_t len, const char *what)
{
	return transfer(a, addr, (u8 *)buf, len, true, what);
}
