// SPDX-License-Identifier: GPL-2.0
#ifdef QEDR_COMPAT_UDATA_H
#include <linux/uaccess.h>

/* A short request is padded with zeros; a long one may only be longer by zeros. */
int qedr_compat_request(struct ib_udata *udata, void *request, size_t size, size_t least)
{
	int err;

	if (udata->inlen < least)
		return -EINVAL;
	err = copy_struct_from_user(request, size, udata->inbuf, udata->inlen);
	return err == -E2BIG ? -EOPNOTSUPP : err;
}

/* The reply is cut, or padded with zeros, to fit the caller's buffer. */
int qedr_compat_reply(struct ib_udata *udata, const void *reply, size_t size)
{
	size_t used = min(size, udata->outlen);

	if (copy_to_user(udata->outbuf, reply, used) ||
	    clear_user(udata->outbuf + used, udata->outlen - used))
		return -EFAULT;
	return 0;
}

int qedr_compat_no_udata(struct ib_udata *udata)
{
	int zeroed;

	if (!udata)
		return 0;
	zeroed = check_zeroed_user(udata->inbuf, udata->inlen);
	if (zeroed <= 0)
		return zeroed ?: -EOPNOTSUPP;
	return clear_user(udata->outbuf, udata->outlen) ? -EFAULT : 0;
}
#endif
