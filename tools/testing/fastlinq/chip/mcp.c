// SPDX-License-Identifier: GPL-2.0
#include <assert.h>

#include "chip/dcbx.h"
#include "chip/doorbell.h"
#include "chip/grc.h"
#include "chip/igu.h"
#include "chip/mcp.h"
#include "chip/phy.h"
#include "chip/spq.h"
#include "core/adapter.h"
#include "core/engine.h"
#include "core/trace.h"

#define GRC_MCP_BASE 0xe00000
#define NVM_DIRECTORY (MCP_REG_SCRATCH + 0x100)
#define NVM_IMAGE 0x8000
#define MFW_VERSION 0x08390000

#define PARAM_RDMA_NONE 0
#define PARAM_RDMA_ROCE 1
#define PARAM_RDMA_IWARP 2

#define LINK_UP (LINK_STATUS_LINK_UP | LINK_STATUS_AUTO_NEGOTIATE_ENABLED | \
		 LINK_STATUS_AUTO_NEGOTIATE_COMPLETE)
#define LINK_25G (LINK_STATUS_SPEED_AND_DUPLEX_25G | LINK_STATUS_LINK_PARTNER_25G_CAPABLE)
#define LINK_100G (LINK_STATUS_SPEED_AND_DUPLEX_100G | LINK_STATUS_LINK_PARTNER_100G_CAPABLE)

static_assert(MCP_PUBLIC + sizeof(struct mcp_public_data) <= MCP_REG_SCRATCH + NVM_IMAGE,
	      "the public data runs into the NVM image");

/* A card has one for both paths. Here each has its own, and the port is kept alike in both. */
struct mcp {
	struct adapter *a;
	struct grc_watch watches[4];
	struct dcbx_local_params dcbx_settings;	/* path 0's count */
	bool loaded;
	bool rdma_off;	/* in NVM */
	u32 pending;	/* a bit for each MFW_DRV_MSG_* not yet announced */
	struct work announce_work;
	u64 loads, recoveries, drains;
};

enum { LOAD_FUNCTION, LOAD_ENGINE };
static int load_type;

static struct mcp_public_data *public_data(const struct adapter *a)
{
	return grc_at(a, MCP_PUBLIC);
}

unsigned int mcp_function(const struct adapter *a)
{
	return a->shape.function + a->path * MAX_NUM_PFS_BB;
}

static struct public_port *public_port(const struct adapter *a)
{
	return &public_data(a)->port[shape_port(&a->shape)];
}

static struct public_drv_mb *driver_mailbox(const struct adapter *a)
{
	return &public_data(a)->drv_mb[mcp_function(a)];
}

/* One batch at a time: qed complains of an attention that brings no new message. */
static void announce(struct work *work)
{
	struct mcp *mcp = container_of(work, struct mcp, announce_work);
	u8 *counters = (u8 *)public_data(mcp->a)->mfw_mb[mcp_function(mcp->a)].msg;

	if (!mcp->loaded || !mcp->pending || !igu_raise(mcp->a, ATTENTION_MANAGEMENT, work))
		return;
	/* The processor is big-endian. */
	for (unsigned int message = 0; message < MFW_DRV_MSG_MAX; message++)
		counters[message ^ 3] += mcp->pending >> message & 1;
	mcp->pending = 0;
}

static void notify(struct adapter *a, unsigned int message)
{
	a->mcp->pending |= BIT(message);
	work_schedule(&a->mcp->announce_work);
}

/* Without DCBX before or after, there is nothing to tell. */
static void renegotiate(struct adapter *card)
{
	const struct dcbx_mib *offer = phy_link_up(card) ? &phy_of(card)->dcbx_offer : NULL;

	for (struct adapter *a = adapter_path(card, 0); a; a = next_path(a)) {
		struct public_port *port = public_port(a);
		u32 before = port->operational_dcbx_mib.flags;

		dcbx_negotiate(port, &adapter_path(a, 0)->mcp->dcbx_settings, offer);
		if (port->remote_dcbx_mib.flags)
			notify(a, MFW_DRV_MSG_DCBX_REMOTE_MIB_UPDATED);
		if (before || port->operational_dcbx_mib.flags)
			notify(a, MFW_DRV_MSG_DCBX_OPERATIONAL_MIB_UPDATED);
	}
}

static void set_dcbx(struct adapter *a, u32 param)
{
	if (param & DRV_MB_PARAM_LLDP_SEND_MASK) {
		adapter_path(a, 0)->mcp->dcbx_settings = public_port(a)->local_admin_dcbx_mib;
		renegotiate(a);
	}
	if (param & DRV_MB_PARAM_DCBX_NOTIFY_MASK && public_port(a)->operational_dcbx_mib.flags)
		notify(a, MFW_DRV_MSG_DCBX_OPERATIONAL_MIB_UPDATED);
}

static void publish_link(struct adapter *card)
{
	u32 status = phy_link_up(card) ? LINK_UP | (card->twin ? LINK_100G : LINK_25G) : 0;

	if (public_port(card)->link_status == status)
		return;
	for (struct adapter *a = adapter_path(card, 0); a; a = next_path(a)) {
		public_port(a)->link_change_count++;
		public_port(a)->link_status = status;
	}
	renegotiate(card);
}

static void set_phy(struct adapter *a, bool on)
{
	phy_enable(a, on);
	publish_link(a);
}

static u32 load_request(struct adapter *a)
{
	struct public_drv_mb *mailbox = driver_mailbox(a);

	adapter_reset_path(a);
	grc_clear_storms(a);
	doorbell_enable(a);
	set_phy(a, false);
	a->mcp->loaded = false;
	a->mcp->pending = 0;

	/* The response overlays the request. Zeroes say that no other driver is loaded. */
	memset(&mailbox->union_data, 0, sizeof(mailbox->union_data));
	return load_type == LOAD_ENGINE ? FW_MSG_CODE_DRV_LOAD_ENGINE :
					  FW_MSG_CODE_DRV_LOAD_FUNCTION;
}

static u32 execute(struct adapter *a, u32 command, u32 *param)
{
	switch (command) {
	case DRV_MSG_CODE_GET_PF_RDMA_PROTOCOL:
		*param = a->protocol == PROTOCOLID_ROCE ? PARAM_RDMA_ROCE : PARAM_RDMA_IWARP;
		if (adapter_path(a, 0)->mcp->rdma_off)
			*param = PARAM_RDMA_NONE;
		return FW_MSG_CODE_OK;
	case DRV_MSG_CODE_LOAD_REQ:
		return load_request(a);
	case DRV_MSG_CODE_LOAD_DONE:
		a->mcp->loaded = true;
		a->mcp->loads++;
		return FW_MSG_CODE_DRV_LOAD_DONE;
	case DRV_MSG_CODE_UNLOAD_REQ:
		a->mcp->loaded = false;
		return FW_MSG_CODE_DRV_UNLOAD_ENGINE;
	case DRV_MSG_CODE_UNLOAD_DONE:
		set_phy(a, false);
		return FW_MSG_CODE_DRV_UNLOAD_DONE;
	case DRV_MSG_CODE_INIT_PHY:
	case DRV_MSG_CODE_LINK_RESET:
		set_phy(a, command == DRV_MSG_CODE_INIT_PHY);
		return FW_MSG_CODE_OK;
	case DRV_MSG_CODE_NIG_DRAIN:
		for (struct adapter *each = adapter_path(a, 0); each; each = next_path(each)) {
			each->mcp->drains++;
			spq_drained(each);
		}
		return FW_MSG_CODE_OK;
	case DRV_MSG_CODE_SET_DCBX:
		set_dcbx(a, driver_mailbox(a)->drv_mb_param);
		return FW_MSG_CODE_OK;
	case DRV_MSG_CODE_GET_ENGINE_CONFIG:
		*param = FW_MB_PARAM_ENG_CFG_FIR_AFFIN_VALID_MASK |
			 FW_MB_PARAM_ENG_CFG_L2_AFFIN_VALID_MASK |
			 a->shape.rdma_path << FW_MB_PARAM_ENG_CFG_FIR_AFFIN_VALUE_SHIFT |
			 a->shape.rdma_path << FW_MB_PARAM_ENG_CFG_L2_AFFIN_VALUE_SHIFT;
		return FW_MSG_CODE_OK;
	default:
		/* Sourced: qed has a fallback for each, for the sake of older firmware. */
		return FW_MSG_CODE_UNSUPPORTED;
	}
}

static void mailbox_written(struct adapter *a, u32 index, u32 header)
{
	struct public_drv_mb *mailbox = driver_mailbox(a);
	u32 command = header & DRV_MSG_CODE_MASK, param = 0;
	u32 response = execute(a, command, &param);

	trace(a, "mailbox", "command", "code=%#x param=%#x response=%#x", command >> 16,
	      mailbox->drv_mb_param, response >> 16);
	mailbox->fw_mb_param = param;
	mailbox->fw_mb_header = response | (header & DRV_MSG_SEQ_NUMBER_MASK);
}

static void attention_written(struct adapter *a, u32 index, u32 value)
{
	if (!value)
		igu_lower(a, ATTENTION_MANAGEMENT);
}

static void start_recovery(struct adapter *card)
{
	trace(card, "fault", "recovery", "count=%llu", card->mcp->recoveries + 1);
	for (struct adapter *a = adapter_path(card, 0); a; a = next_path(a)) {
		public_data(a)->path[a->path].process_kill =
			++a->mcp->recoveries & PROCESS_KILL_COUNTER_MASK;
		notify(a, MFW_DRV_MSG_ERROR_RECOVERY);
	}
}

/* Sourced: this is how qed asks for a recovery, for devlink or after a stuck ramrod. */
static void recovery_requested(struct adapter *a, u32 index, u32 value)
{
	if (value)
		start_recovery(a);
}

static void watch_registers(struct adapter *a)
{
	const struct grc_watch watches[ARRAY_SIZE(a->mcp->watches)] = {
		{ MCP_FIELD(drv_mb[mcp_function(a)].drv_mb_header), 1, mailbox_written },
		{ MISC_REG_AEU_GENERAL_ATTN_0 + 8 * a->shape.function, 1, attention_written },
		{ MISC_REG_AEU_GENERAL_ATTN_35, 1, recovery_requested },
	};

	grc_watch(a, memcpy(a->mcp->watches, watches, sizeof(watches)));
}

static u32 section(u32 addr, size_t element_size)
{
	return (addr - MCP_REG_SCRATCH) / 4 | element_size / 4 << OFFSIZE_SIZE_SHIFT;
}

static void fill_public_data(struct adapter *a)
{
	struct mcp_public_data *data = public_data(a);
	struct public_func *func = &data->func[mcp_function(a)];
	struct public_port *port = public_port(a);
	u32 *sections = data->sections;

	grc_set(a, MISC_REG_SHARED_MEM_ADDR, MCP_PUBLIC - GRC_MCP_BASE);
	data->num_sections = PUBLIC_MAX_SECTIONS;
	sections[PUBLIC_DRV_MB] = section(MCP_FIELD(drv_mb), sizeof(*data->drv_mb));
	sections[PUBLIC_MFW_MB] = section(MCP_FIELD(mfw_mb), sizeof(*data->mfw_mb));
	sections[PUBLIC_GLOBAL] = section(MCP_FIELD(global), sizeof(data->global));
	sections[PUBLIC_PATH] = section(MCP_FIELD(path), sizeof(*data->path));
	sections[PUBLIC_PORT] = section(MCP_FIELD(port), sizeof(*data->port));
	sections[PUBLIC_FUNC] = section(MCP_FIELD(func), sizeof(*data->func));

	data->mfw_mb[mcp_function(a)].sup_msgs = MFW_DRV_MSG_MAX;
	data->global.max_path = shape_paths(&a->shape);
	data->global.max_ports = shape_ports(&a->shape);
	data->global.mfw_ver = MFW_VERSION;
	port->media_type = MEDIA_DA_TWINAX;
	port->transceiver_data = ETH_TRANSCEIVER_STATE_PRESENT |
		(a->twin ? ETH_TRANSCEIVER_TYPE_100G_CR4 : ETH_TRANSCEIVER_TYPE_25G_CA_N)
			<< ETH_TRANSCEIVER_TYPE_OFFSET;
	port->local_admin_dcbx_mib = a->mcp->dcbx_settings;

	func->config = FUNC_MF_CFG_PROTOCOL_ETHERNET | 1 << FUNC_MF_CFG_MIN_BW_SHIFT |
		       100 << FUNC_MF_CFG_MAX_BW_SHIFT;
	func->mac_upper = get_be16(a->mac);
	func->mac_lower = get_be32(a->mac + 2);
	func->mtu_size = ETH_DATA_LEN;
	func->ovlan_stag = FUNC_MF_CFG_OV_STAG_DEFAULT;
}

static void fill_nvm(struct adapter *a)
{
	struct nvm_cfg1 *nvm = grc_at(a, MCP_REG_SCRATCH + NVM_IMAGE);
	struct nvm_cfg1_port *port = &nvm->port[shape_port(&a->shape)];
	u32 mode = a->shape.npar ? NVM_CFG1_GLOB_MF_MODE_NPAR1_0 : NVM_CFG1_GLOB_MF_MODE_DEFAULT;

	grc_set(a, MISC_REG_GEN_PURP_CR0, NVM_DIRECTORY);
	grc_set(a, NVM_DIRECTORY + 4, NVM_IMAGE);
	nvm->glob.generic_cont0 = mode << NVM_CFG1_GLOB_MF_MODE_OFFSET;
	if (a->twin)
		nvm->glob.core_cfg = NVM_CFG1_GLOB_NETWORK_PORT_MODE_BB_1X100G;
	else if (shape_ports(&a->shape) == 2)
		nvm->glob.core_cfg = NVM_CFG1_GLOB_NETWORK_PORT_MODE_2X25G;
	else
		nvm->glob.core_cfg = NVM_CFG1_GLOB_NETWORK_PORT_MODE_1X25G;
	nvm->glob.device_capabilities = NVM_CFG1_GLOB_DEVICE_CAPABILITIES_ETHERNET |
					NVM_CFG1_GLOB_DEVICE_CAPABILITIES_ROCE;
	port->speed_cap_mask = a->twin ? NVM_CFG1_PORT_DRV_SPEED_CAPABILITY_MASK_BB_100G :
					 NVM_CFG1_PORT_DRV_SPEED_CAPABILITY_MASK_25G;
	port->board_cfg = NVM_CFG1_PORT_PORT_TYPE_MODULE;
}

void mcp_create(struct adapter *a)
{
	a->mcp = xzalloc(sizeof(*a->mcp));
	a->mcp->a = a;
	work_init(&a->mcp->announce_work, announce);
	dcbx_default_settings(&a->mcp->dcbx_settings);
	fill_public_data(a);
	fill_nvm(a);
	phy_enable(a, false);
	watch_registers(a);
}

void mcp_destroy(struct adapter *a)
{
	work_cancel(&a->mcp->announce_work);
	free(a->mcp);
}

static void link_command(struct request *req)
{
	int up = arg_choice(req, 0, "down|up");
	struct adapter *a = req->adapter;
	bool was_up = phy_link_up(a);

	if (up < 0)
		return;
	trace(a, "fault", "link", "up=%d", up);
	phy_plug(a, up);
	publish_link(a);
	if (phy_link_up(a) != was_up)
		notify(adapter_path(a, 0), MFW_DRV_MSG_LINK_CHANGE);
}

static void dcbx_command(struct request *req)
{
	if (dcbx_parse_offer(req, &phy_of(req->adapter)->dcbx_offer))
		renegotiate(req->adapter);
}

static void nvm_rdma_command(struct request *req)
{
	int off = arg_choice(req, 0, "on|off");

	if (off >= 0)
		adapter_path(req->adapter, 0)->mcp->rdma_off = off;
}

/* Whether firmware still runs while the driver learns of a recovery is unknown. */
static void recover_command(struct request *req)
{
	int abrupt = req->argc ? arg_choice(req, 0, "orderly|abrupt") : 0;
	struct adapter *a = req->adapter;

	if (abrupt < 0)
		return;
	if (!a->mcp->loaded) {
		reply_error(req, "no driver is loaded");
		return;
	}
	if (abrupt)
		adapter_reset_function(a);
	start_recovery(a);
}

static void mcp_stats(struct adapter *a, struct request *req)
{
	reply(req, "loaded=%d loads=%llu recoveries=%llu nig_drains=%llu", a->mcp->loaded,
	      a->mcp->loads, a->mcp->recoveries, a->mcp->drains);
	reply(req, "functions=%u", shape_functions(&a->shape));
}

static const struct engine mcp_engine = {
	.commands = (const struct command[]){
		{ "link", NULL, true, "up|down", link_command },
		{ "dcbx", NULL, true, DCBX_USAGE, dcbx_command },
		{ "nvm", "rdma", true, "on|off", nvm_rdma_command },
		{ "recover", NULL, true, "[orderly|abrupt]", recover_command },
		{}
	},
	.behaviours = (const struct behaviour[]){
		{ "load", "function|engine", &load_type },
		{}
	},
	.stats = mcp_stats,
};

ENGINE(mcp_engine);
