// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* iWARP offload: next hops, and qed's connection calls. */

#include <linux/etherdevice.h>
#include <linux/if_vlan.h>
#include <linux/tcp.h>
#include <net/ip6_route.h>
#include <net/neighbour.h>
#include <net/netevent.h>
#include <net/route.h>
#include <rdma/ib_addr.h>

#include "cmd.h"
#include "iwarp.h"

/* By default ARP and neighbour discovery give up after three seconds. */
#define QEDR_NEIGH_TIMEOUT	(5 * HZ)

static bool qedr_is_link_local(const union qedr_sockaddr *addr)
{
	return addr->any.sa_family == AF_INET6 &&
	       ipv6_addr_type(&addr->v6.sin6_addr) & IPV6_ADDR_LINKLOCAL;
}

/* qed wants addresses as host-order words, with IPv4 in the first. */
static enum qed_tcp_ip_version
qedr_addr_to_qed(const union qedr_sockaddr *addr, u32 words[4], u16 *port)
{
	if (addr->any.sa_family == AF_INET) {
		words[0] = ntohl(addr->v4.sin_addr.s_addr);
		*port = ntohs(addr->v4.sin_port);
		return QED_TCP_IPV4;
	}
	be32_to_cpu_array(words, addr->v6.sin6_addr.s6_addr32, 4);
	*port = ntohs(addr->v6.sin6_port);
	return QED_TCP_IPV6;
}

static void qedr_addr_from_qed(union qedr_sockaddr *addr,
			       enum qed_tcp_ip_version version,
			       const u32 words[4], u16 port)
{
	memset(addr, 0, sizeof(*addr));
	if (version == QED_TCP_IPV4) {
		addr->v4.sin_family = AF_INET;
		addr->v4.sin_addr.s_addr = htonl(words[0]);
		addr->v4.sin_port = htons(port);
	} else {
		addr->v6.sin6_family = AF_INET6;
		cpu_to_be32_array(addr->v6.sin6_addr.s6_addr32, words, 4);
		addr->v6.sin6_port = htons(port);
	}
}

void qedr_iwarp_addresses(const struct qed_iwarp_cm_info *info,
			  union qedr_sockaddr *local,
			  union qedr_sockaddr *remote)
{
	qedr_addr_from_qed(local, info->ip_version, info->local_ip,
			   info->local_port);
	qedr_addr_from_qed(remote, info->ip_version, info->remote_ip,
			   info->remote_port);
}

/* Gives a link-local address the index of the netdev that @vlan arrives on. */
void qedr_iwarp_set_scope(struct qedr_dev *dev, u16 vlan,
			  union qedr_sockaddr *addr)
{
	struct net_device *ndev = dev->ndev;

	if (!qedr_is_link_local(addr))
		return;

	guard(rcu)();
	if (vlan)
		ndev = __vlan_find_dev_deep_rcu(ndev, htons(ETH_P_8021Q), vlan);
	if (ndev)
		addr->v6.sin6_scope_id = READ_ONCE(ndev->ifindex);
}

/* The namespace is the netdev's: iw_cm does not say whose the cm_id is. */
static struct net *qedr_get_net(struct qedr_dev *dev)
{
	guard(rcu)();
	return maybe_get_net(dev_net(dev->ndev));
}

/* Returns the port's netdev or one of its VLANs, whichever has @addr. */
static struct net_device *qedr_get_netdev(struct qedr_dev *dev, struct net *net,
					  const union qedr_sockaddr *addr)
{
	struct rdma_dev_addr owner = { .net = net };
	struct net_device *ndev;

	if (qedr_is_link_local(addr))
		owner.bound_dev_if = addr->v6.sin6_scope_id;
	if (rdma_translate_ip(&addr->any, &owner))
		return NULL;

	ndev = dev_get_by_index(net, owner.bound_dev_if);
	if (!ndev || ndev == dev->ndev)
		return ndev;
	/* Firmware adds one 802.1Q tag at most, and a VLAN's real device may be several down. */
	if (is_vlan_dev(ndev) && vlan_dev_real_dev(ndev) == dev->ndev &&
	    dev_get_iflink(ndev) == dev->ndev->ifindex &&
	    vlan_dev_vlan_proto(ndev) == htons(ETH_P_8021Q))
		return ndev;
	dev_put(ndev);
	return NULL;
}

static u16 qedr_vlan_of(const struct net_device *ndev)
{
	return ndev && is_vlan_dev(ndev) ? vlan_dev_vlan_id(ndev) : 0;
}

static struct dst_entry *qedr_route4(struct net *net, int ifindex,
				     const struct sockaddr_in *local,
				     const struct sockaddr_in *remote,
				     bool *own)
{
	struct flowi4 flow = {
		.flowi4_oif = ifindex,
		.flowi4_proto = IPPROTO_TCP,
		.saddr = local->sin_addr.s_addr,
		.daddr = remote->sin_addr.s_addr,
		.fl4_sport = local->sin_port,
		.fl4_dport = remote->sin_port,
	};
	struct rtable *route = ip_route_output_key(net, &flow);

	if (IS_ERR(route))
		return ERR_CAST(route);
	*own = route->rt_type == RTN_LOCAL;
	return &route->dst;
}

static struct dst_entry *qedr_route6(struct net *net, int ifindex,
				     const struct sockaddr_in6 *local,
				     const struct sockaddr_in6 *remote,
				     bool *own)
{
	struct flowi6 flow = {
		.flowi6_oif = ifindex,
		.flowi6_proto = IPPROTO_TCP,
		.saddr = local->sin6_addr,
		.daddr = remote->sin6_addr,
		.fl6_sport = local->sin6_port,
		.fl6_dport = remote->sin6_port,
	};
	struct dst_entry *dst;

	if (!IS_ENABLED(CONFIG_IPV6))
		return ERR_PTR(-EAFNOSUPPORT);

	dst = ip6_dst_lookup_flow(net, NULL, &flow, NULL);
	if (!IS_ERR(dst))
		*own = dst_rt6_info(dst)->rt6i_flags & RTF_LOCAL;
	return dst;
}

struct qedr_neigh_waiter {
	struct notifier_block notifier;
	struct neighbour *neigh;
	wait_queue_head_t changed;
};

static int qedr_neigh_notify(struct notifier_block *notifier,
			     unsigned long event, void *neigh)
{
	struct qedr_neigh_waiter *waiter =
		container_of(notifier, struct qedr_neigh_waiter, notifier);

	if (event == NETEVENT_NEIGH_UPDATE && neigh == waiter->neigh)
		wake_up(&waiter->changed);
	return NOTIFY_DONE;
}

static void qedr_neigh_wait(struct neighbour *neigh)
{
	struct qedr_neigh_waiter waiter = {
		.notifier.notifier_call = qedr_neigh_notify,
		.neigh = neigh,
	};

	init_waitqueue_head(&waiter.changed);
	if (register_netevent_notifier(&waiter.notifier))
		return;
	wait_event_timeout(waiter.changed,
			   READ_ONCE(neigh->nud_state) != NUD_INCOMPLETE,
			   QEDR_NEIGH_TIMEOUT);
	unregister_netevent_notifier(&waiter.notifier);
}

/* RDMA CM has resolved this neighbour, but it may have been flushed since. */
static int qedr_neigh_resolve(struct dst_entry *dst,
			      const union qedr_sockaddr *remote, u8 *mac)
{
	struct neighbour *neigh;
	int err = -EHOSTUNREACH;

	if (remote->any.sa_family == AF_INET)
		neigh = dst_neigh_lookup(dst, &remote->v4.sin_addr);
	else
		neigh = dst_neigh_lookup(dst, &remote->v6.sin6_addr);
	if (!neigh)
		return -ENOMEM;

	if (neigh_event_send(neigh, NULL))
		qedr_neigh_wait(neigh);

	read_lock_bh(&neigh->lock);
	if (neigh->nud_state & NUD_VALID) {
		memcpy(mac, neigh->ha, ETH_ALEN);
		err = 0;
	}
	read_unlock_bh(&neigh->lock);
	neigh_release(neigh);
	return err;
}

static int qedr_resolve_from(struct qedr_dev *dev, struct net *net,
			     struct net_device *ndev,
			     const union qedr_sockaddr *local,
			     const union qedr_sockaddr *remote,
			     struct qedr_next_hop *hop)
{
	struct dst_entry *dst;
	bool own = false;
	int err = 0;

	if (local->any.sa_family == AF_INET)
		dst = qedr_route4(net, ndev->ifindex, &local->v4, &remote->v4,
				  &own);
	else
		dst = qedr_route6(net, ndev->ifindex, &local->v6, &remote->v6,
				  &own);
	if (IS_ERR(dst))
		return PTR_ERR(dst);

	hop->vlan = qedr_vlan_of(ndev);
	/* qed sized its receive buffers by the MTU that it was started with. */
	hop->mtu = min3(dev->mtu, READ_ONCE(ndev->mtu), dst_mtu(dst));

	/* If firmware does not loop this back, the connect times out. */
	if (own)
		qedr_read_mac(dev, hop->mac);
	else if (READ_ONCE(dst->dev) == ndev)
		err = qedr_neigh_resolve(dst, remote, hop->mac);
	else
		err = qedr_refuse(&dev->ibdev, -ENETUNREACH, "the route to %pISc is not through %s",
				  remote, ndev->name);

	dst_release(dst);
	return err;
}

/**
 * qedr_iwarp_resolve() - find the way to a peer
 * @dev: the device
 * @local: our address, which must be on the port or one of its VLANs
 * @remote: the peer's address
 * @hop: the result
 *
 * Sleeps if the neighbour has to be asked for.
 *
 * Return: 0, -EINVAL for port 0, or the errno that a TCP socket would give.
 */
int qedr_iwarp_resolve(struct qedr_dev *dev, const union qedr_sockaddr *local,
		       const union qedr_sockaddr *remote,
		       struct qedr_next_hop *hop)
{
	struct net_device *ndev;
	struct net *net;
	int err;

	/* RDMA CM lets port 0 through; what firmware makes of it is unknown. */
	if (!local->v4.sin_port || !remote->v4.sin_port)
		return qedr_refuse(&dev->ibdev, -EINVAL, "%pISpc to %pISpc: a TCP port is 0",
				   local, remote);

	net = qedr_get_net(dev);
	if (!net)
		return -ENETDOWN;

	ndev = qedr_get_netdev(dev, net, local);
	if (ndev)
		err = qedr_resolve_from(dev, net, ndev, local, remote, hop);
	else
		err = qedr_refuse(&dev->ibdev, -EADDRNOTAVAIL,
				  "%pISc is not on the port's netdev or a VLAN of it", local);
	dev_put(ndev);
	put_net(net);
	return err;
}

/* Wildcard and loopback listeners have no netdev, and need no VLAN. */
u16 qedr_iwarp_vlan(struct qedr_dev *dev, const union qedr_sockaddr *local)
{
	struct net *net = qedr_get_net(dev);
	struct net_device *ndev;
	u16 vlan;

	if (!net)
		return 0;
	ndev = qedr_get_netdev(dev, net, local);
	vlan = qedr_vlan_of(ndev);
	dev_put(ndev);
	put_net(net);
	return vlan;
}

int qedr_iwarp_listen(struct qedr_dev *dev, const union qedr_sockaddr *local,
		      u16 vlan, int backlog, struct qedr_iwarp_callback callback,
		      void **listener)
{
	struct qed_iwarp_listen_in in = {
		.event_cb = callback.handler,
		.cb_context = callback.context,
		.max_backlog = backlog,
		.vlan = vlan,
	};
	struct qed_iwarp_listen_out out = {};
	struct qedr_cmd cmd;

	in.ip_version = qedr_addr_to_qed(local, in.ip_addr, &in.port);

	cmd = qedr_cmd_begin_local(dev, "create_listen");
	if (!cmd.err)
		cmd.err = dev->ops->iwarp_create_listen(dev->rdma_ctx, &in, &out);
	*listener = out.handle;
	return qedr_cmd_end(&cmd);
}

/* This only frees memory in qed, so it is right on a dead device too. */
void qedr_iwarp_unlisten(struct qedr_dev *dev, void *listener)
{
	dev->ops->iwarp_destroy_listen(dev->rdma_ctx, listener);
}

int qedr_iwarp_connect(struct qedr_qp *qp, const union qedr_sockaddr *local,
		       const union qedr_sockaddr *remote,
		       const struct qedr_next_hop *hop,
		       const struct iw_cm_conn_param *param,
		       struct qedr_iwarp_callback callback)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);
	struct qed_iwarp_connect_in in = {
		.event_cb = callback.handler,
		.cb_context = callback.context,
		.qp = qp->hw,
		.cm_info = {
			.vlan = hop->vlan,
			.ord = param->ord,
			.ird = param->ird,
			.private_data = param->private_data,
			.private_data_len = param->private_data_len,
		},
	};
	struct qed_iwarp_cm_info *info = &in.cm_info;
	struct qed_iwarp_connect_out out;
	struct qedr_cmd cmd;
	size_t headers;

	lockdep_assert_held(&qp->mutex);

	qedr_addr_to_qed(local, info->local_ip, &info->local_port);
	info->ip_version = qedr_addr_to_qed(remote, info->remote_ip,
					    &info->remote_port);
	headers = info->ip_version == QED_TCP_IPV4 ? sizeof(struct iphdr) :
						     sizeof(struct ipv6hdr);
	in.mss = hop->mtu - headers - sizeof(struct tcphdr);
	qedr_read_mac(dev, in.local_mac_addr);
	memcpy(in.remote_mac_addr, hop->mac, ETH_ALEN);

	cmd = qedr_cmd_begin(dev, "connect");
	if (!cmd.err)
		cmd.err = dev->ops->iwarp_connect(dev->rdma_ctx, &in, &out);
	/* The depths are valid, so this is qed running out of connection ids. */
	if (cmd.err == -EINVAL)
		cmd.err = -ENOMEM;
	return qedr_cmd_end(&cmd);
}

/*
 * qed ties the QP to the request before it can fail, and never unties it.
 * @tied says whether it got that far.
 */
int qedr_iwarp_accept(struct qedr_qp *qp, void *request,
		      const struct iw_cm_conn_param *param, void *context,
		      bool *tied)
{
	struct qedr_dev *dev = to_qedr_dev(qp->ibqp.device);
	struct qedr_cmd cmd = qedr_cmd_begin(dev, "accept");
	struct qed_iwarp_accept_in in = {
		.ep_context = request,
		.cb_context = context,
		.qp = qp->hw,
		.ord = param->ord,
		.ird = param->ird,
		.private_data = param->private_data,
		.private_data_len = param->private_data_len,
	};

	lockdep_assert_held(&qp->mutex);

	*tied = !cmd.err;
	if (!cmd.err)
		cmd.err = dev->ops->iwarp_accept(dev->rdma_ctx, &in);
	return qedr_cmd_end(&cmd);
}

int qedr_iwarp_reject(struct qedr_dev *dev, void *request, const void *data,
		      u8 length, void *context)
{
	struct qedr_cmd cmd = qedr_cmd_begin(dev, "reject");
	struct qed_iwarp_reject_in in = {
		.ep_context = request,
		.cb_context = context,
		.private_data = data,
		.private_data_len = length,
	};

	if (!cmd.err)
		cmd.err = dev->ops->iwarp_reject(dev->rdma_ctx, &in);
	return qedr_cmd_end(&cmd);
}

/* The one call here that does not sleep. */
int qedr_iwarp_send_rtr(struct qedr_dev *dev, void *connection)
{
	struct qed_iwarp_send_rtr_in in = { .ep_context = connection };
	struct qedr_cmd cmd = qedr_cmd_begin_local(dev, "send_rtr");

	if (!cmd.err)
		cmd.err = dev->ops->iwarp_send_rtr(dev->rdma_ctx, &in);
	return qedr_cmd_end(&cmd);
}

/*
 * Sends a FIN or a reset. qed drops an abort that follows a graceful close. It
 * could be talked into sending one, but no driver is known to have done that.
 */
int qedr_iwarp_close(struct qedr_qp *qp, bool graceful)
{
	int err;

	lockdep_assert_held(&qp->mutex);

	if (!qp->hw || qp->hw_errored)
		return 0;

	err = qedr_quirk_iwarp_close(to_qedr_dev(qp->ibqp.device), qp->hw, graceful);
	qp->hw_errored = !graceful && !err;
	return err;
}
