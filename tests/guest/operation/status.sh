#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# status.sh [faults]: qedr-status describes adapters 1 and 2, which are RoCE, and 3, which
# is iWARP.  With "faults" it also names each fault, and this must be the guest's last script.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

OURS=/lib/modules/$QEDR_RELEASE/updates/qedr.ko

# look [PREFIX...]: sets "report" and "verdict".
look() {
	verdict=0
	report=$("$@" qedr-status --json) || verdict=$?
	jq -c .software,.problems <<<"$report"
}

# shows FILTER WANT
shows() {
	assert_eq "$(jq -c "$1" <<<"$report")" "$2" "$1"
}

# names STATUS 'ID...' ERE: those are all the problems, and the first one's fix matches.
names() {
	assert_eq "$(jq -r '[.problems[].id] | join(" ")' <<<"$report")" "$2" problems
	assert_eq "$verdict" "$1" "exit status"
	fix=$(jq -r '.problems[0].fix' <<<"$report")
	assert_match "$fix" "$3" fix
}

is_healthy() {
	look
	shows .problems '[]'
	assert_eq "$verdict" 0 "exit status"
}

ports() {
	local gid

	gid=$(gid_index 1 v2)
	is_healthy
	shows '.software | [.driver, .qed, .provider]' "[\"new\",\"$QEDR_QED\",\"$QEDR_PROVIDER\"]"
	shows '[.ports[].protocol]' '["RoCE","RoCE","iWARP"]'
	shows '.ports[0] | [.netdev, .device, .state, .mtu, .rdma_mtu]' \
		'["eth1","qedr0","ACTIVE",1500,1024]'
	shows ".ports[0].gids[] | select(.index == $gid) | [.address, .type]" '["192.0.2.1","RoCE v2"]'
	shows '.ports[0].resources.pds | [.used, .limit]' \
		"[$(counter 1 active_pds),$(counter 1 max_pds)]"
	shows '.ports[0].board_id' "\"$(cd "/sys/bus/pci/devices/$(pcidev 1)" &&
		printf %04x:%04x "$(<subsystem_vendor)" "$(<subsystem_device)")\""
}

as_text_for_anyone() {
	local text

	cp "$(type -P qedr-status)" /tmp
	set_mtu 1 4192
	defer set_mtu 1 1500
	text=$(cd / && PATH=/usr/bin setpriv --reuid 65534 --regid 65534 --clear-groups /tmp/qedr-status)
	echo "$text"
	assert_match "$text" "qedr new, qed $QEDR_QED, provider $QEDR_PROVIDER"
	assert_match "$text" 'MTU +4192, RDMA 4096'
	assert_match "$text" "qps +[0-9]+ of $(counter 1 max_qps)"
}

pfc_is() {
	look
	[[ $(jq -c '.ports[0].pfc' <<<"$report") == "$1" ]]
}

pfc_from_the_switch() {
	assert_fails pfc_is '[3]'
	model dcbx 1 ieee pfc=8
	defer model dcbx 1 off
	wait_for 30 pfc_is '[3]'
	assert_match "$(qedr-status)" 'PFC +on for priority 3'
}

other_provider() {
	look with-provider new
	shows .software.provider '"new"'
}

stock_loaded() {
	rmmod qedr
	insmod "$(find "/lib/modules/$QEDR_RELEASE/kernel" -name qedr.ko)"
	look
	names 1 stock-loaded 'rmmod qedr'
	shows '.ports[0].protocol' '"RoCE"'
	eval "$fix"
	is_healthy
}

# As when DKMS has passed over a kernel, modprobe finds the kernel's own.
without_our_module() {
	local tree=/lib/modules/$QEDR_RELEASE stock

	stock=$(find "$tree/kernel" -name qedr.ko)
	mv "$OURS" /tmp/qedr.ko
	ln -s "$stock" "$OURS"
	defer mv /tmp/qedr.ko "$OURS"
}

never_built() {
	defer reload_driver
	without_our_module
	reload_driver
	look
	names 1 driver-not-built "dkms autoinstall -k ${QEDR_RELEASE/+/.}"
}

not_loaded() {
	rmmod qedr
	look
	names 1 driver-not-loaded modprobe
	eval "$fix"
	is_healthy
}

firmware_missing() {
	local file

	file=/lib/firmware/$(modinfo -F firmware qed)
	mv "$file" /tmp/firmware
	defer cp /tmp/firmware "$file"
	# While any port runs, the kernel has the file in memory.
	rmmod qedr qede
	modprobe qedr
	look
	names 1 'firmware-missing port-unbound port-unbound port-unbound' firmware-qlogic

	cp /tmp/firmware "$file"
	eval "$(jq -r '.problems[1:][].fix' <<<"$report")"
	adapters-up
	is_healthy
}

rdma_off_in_nvm() {
	unbind 3
	model nvm 3 rdma off
	defer rebind 3
	defer unbind 3
	defer model nvm 3 rdma on
	pcidev 3 >/sys/bus/pci/drivers/qede/bind
	look
	names 1 rdma-off 'set-up menu'
	assert_match "$(jq -r '.problems[0] | .port + .what' <<<"$report")" "^$(pcidev 3).*NVM"
}

# With stock qede, the recovery then loses the RDMA device.
command_timed_out() {
	devlink health set "pci/$(pcidev 3)" reporter fw_fatal auto_recover false auto_dump false
	model ramrod 3 create_cq drop
	assert_fails provoke qedr2 srqs 0
	look
	names 1 firmware-timed-out 'devlink health recover'
	mark_log
	eval "$fix"
	await_log 'Recovery handling is done'
	look
	names 1 rdma-off '^rmmod qedr'
	eval "${fix%%;*}"
	wait_port_active 3
	is_healthy
}

low_memlock() {
	look prlimit --memlock=$((8 << 20))
	names 0 memlock-low 'memlock unlimited'
	shows .software.memlock $((8 << 20))
}

cable_out() {
	model link 1 down
	defer wait_port_active 1
	defer model link 1 up
	wait_for 30 port_is_down 1
	look
	names 0 link-down 'ip link set eth1 up'
}

# hold WHAT...: until "release"
hold() {
	coproc holder { exec provoke qedr0 "$@"; }
	read -r <&"${holder[0]}"
}

release() {
	kill "$!"
	wait "$!" || true
}

too_many_srqs() {
	hold srqs 32
	is_healthy
	release
	hold srqs 33
	look
	names 1 erratum-srqs 'rdma resource show srq'
	assert_match "$(eval "${fix##*: }")" 'comm provoke'
	release
}

no_contexts_left() {
	hold contexts
	look
	names 1 resource-exhausted 'rdma resource show ctx'
	assert_match "$(eval "${fix##*: }")" 'comm provoke'
	release
}

storage_client_on_roce() {
	crosslink_up 2
	defer crosslink_down
	nvmeof_target_up "$FAR_ADDR"
	defer nvmeof_target_down
	nvmeof_connect "$NEAR_ADDR" "$FAR_ADDR"
	defer nvmeof_disconnect
	rdma -j resource show qp
	rdma -j resource show cm_id
	look
	names 0 erratum-read-responses iWARP
	shows '[.problems[].port]' "[\"$(pcidev 1)\"]"
}

# The guest has no EFI, so its variables are files here.  The signatures are real.
secure_boot() {
	local efivars=/sys/firmware/efi/efivars name

	for name in ours other; do
		openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj "/CN=$name" \
			-keyout "/tmp/$name.key" -outform DER -out "/tmp/$name.der"
	done
	rmmod qedr
	defer adapters-up
	mv "$OURS" /tmp/qedr.ko
	defer mv /tmp/qedr.ko "$OURS"
	cp -L /tmp/qedr.ko "$OURS"
	"/lib/modules/$QEDR_RELEASE/build/scripts/sign-file" sha256 /tmp/ours.{key,der} "$OURS"

	mount -t tmpfs efi /sys/firmware
	defer umount /sys/firmware
	mkdir -p "$efivars"
	printf '\6\0\0\0\1' >"$efivars"/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c
	cp /tmp/other.der "$efivars"/MokListRT-605dab50-e046-4300-abb6-3dd810dd8b23
	look
	names 1 'key-not-enrolled driver-not-loaded' 'mokutil --import /var/lib/dkms/mok.pub'
	cat /tmp/ours.der >>"$efivars"/MokListRT-605dab50-e046-4300-abb6-3dd810dd8b23
	look
	names 1 driver-not-loaded modprobe
}

# Secure Boot has this effect, and it cannot be undone.
signatures_enforced() {
	rmmod qedr
	echo 1 >/sys/module/module/parameters/sig_enforce
	assert_fails modprobe qedr
	look
	names 1 'module-unsigned driver-not-loaded' 'mokutil --import'
}

check "it describes each port, and finds nothing wrong" ports
if [[ ${1-} == faults ]]; then
	check "an ordinary user gets the same as text" as_text_for_anyone
	check "it tells the providers apart" other_provider
	check "it shows the PFC that the switch offers" pfc_from_the_switch
	check "a low memlock limit" low_memlock
	check "the cable is out" cable_out
	check "erratum: 33 SRQs, but not 32" too_many_srqs
	check "no context is left" no_contexts_left
	check "erratum: a storage client on RoCE" storage_client_on_roce
	check "stock is still loaded, and the fix works" stock_loaded
	check "the module was never built" never_built
	check "no driver is loaded, and the fix works" not_loaded
	check "the firmware file is missing" firmware_missing
	check "RDMA is off in NVM" rdma_off_in_nvm
	CHECK_TIMEOUT=400 check "firmware timed out, and the fixes work" command_timed_out
	check "Secure Boot without the module's key (staged)" secure_boot
	check "the kernel enforces signatures" signatures_enforced
fi
finish
