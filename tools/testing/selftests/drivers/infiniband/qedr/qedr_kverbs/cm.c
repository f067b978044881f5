// SPDX-License-Identifier: GPL-2.0
#include "cm.h"

/* The RDMA core can miss a very quick ARP reply, and then takes all of this. */
#define KV_RESOLVE_MS 5000

void kv_cm_init(struct kv_cm *cm, struct net *net, long patience)
{
	*cm = (struct kv_cm){ .net = net, .patience = patience };
	init_waitqueue_head(&cm->wait);
}

void kv_cm_close(struct kv_cm *cm)
{
	if (cm->id)
		rdma_destroy_id(cm->id);
	cm->id = NULL;
	cm->events = 0;
}

static int kv_cm_on_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct kv_cm *cm = id->context;

	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST) {
		if (cm->id)
			return -EBUSY;
		cm->id = id;
	}
	/* Orders cm->id before the bit. */
	smp_mb__before_atomic();
	set_bit(event->event, &cm->events);
	wake_up(&cm->wait);
	return 0;
}

int kv_cm_await(struct kv_cm *cm, enum rdma_cm_event_type type)
{
	if (wait_event_timeout(cm->wait, test_bit_acquire(type, &cm->events), cm->patience))
		return 0;
	pr_err(KBUILD_MODNAME ": no '%s' event; seen: %#lx\n", rdma_event_msg(type), cm->events);
	return -ETIMEDOUT;
}

static struct rdma_cm_id *kv_cm_bound_id(struct kv_cm *cm, struct sockaddr_in *address)
{
	struct rdma_cm_id *id;
	int err;

	id = rdma_create_id(cm->net, kv_cm_on_event, cm, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return id;
	err = rdma_bind_addr(id, (struct sockaddr *)address);
	if (err) {
		rdma_destroy_id(id);
		return ERR_PTR(err);
	}
	return id;
}

int kv_cm_bind(struct kv_cm *cm, struct sockaddr_in address)
{
	struct rdma_cm_id *id = kv_cm_bound_id(cm, &address);

	if (IS_ERR(id))
		return PTR_ERR(id);
	cm->id = id;
	return 0;
}

struct rdma_cm_id *kv_cm_listen(struct kv_cm *passive, struct sockaddr_in address)
{
	struct rdma_cm_id *id = kv_cm_bound_id(passive, &address);
	int err;

	if (IS_ERR(id))
		return id;
	err = rdma_listen(id, 1);
	if (err) {
		rdma_destroy_id(id);
		return ERR_PTR(err);
	}
	return id;
}

int kv_cm_resolve(struct kv_cm *active, struct rdma_cm_id *listener)
{
	struct sockaddr *to = (struct sockaddr *)&listener->route.addr.src_addr;

	return rdma_resolve_addr(active->id, NULL, to, KV_RESOLVE_MS) ?:
	       kv_cm_await(active, RDMA_CM_EVENT_ADDR_RESOLVED) ?:
	       rdma_resolve_route(active->id, KV_RESOLVE_MS) ?:
	       kv_cm_await(active, RDMA_CM_EVENT_ROUTE_RESOLVED);
}

int kv_cm_request(struct kv_cm *active, struct kv_cm *passive, struct rdma_conn_param *param)
{
	return rdma_connect(active->id, param) ?:
	       kv_cm_await(passive, RDMA_CM_EVENT_CONNECT_REQUEST);
}

int kv_cm_accept(struct kv_cm *active, struct kv_cm *passive, struct rdma_conn_param *param)
{
	int err;

	rdma_lock_handler(passive->id);
	err = rdma_accept(passive->id, param);
	rdma_unlock_handler(passive->id);
	return err ?: kv_cm_await(active, RDMA_CM_EVENT_ESTABLISHED) ?:
	       kv_cm_await(passive, RDMA_CM_EVENT_ESTABLISHED);
}
