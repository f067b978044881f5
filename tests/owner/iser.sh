#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: iser.sh up|down
# An iSER session that allows many large reads, to a disk that answers at once: /dev/sda.
set -e

name=iqn.2014-08.org.example:owner
disk=/sys/kernel/config/target/core/rd_mcp_0/null
group=/sys/kernel/config/target/iscsi/$name/tpgt_1
portal=$FAR_ADDR:3260
node=(iscsiadm --mode node --targetname "$name" --portal "$portal" --interface iser)

if [[ $1 == down ]]; then
	"${node[@]}" --logout
	exit
fi

modprobe ib_iser max_sectors=4096
modprobe -a ib_isert sd_mod
mkdir -p $disk $group/lun/lun_0 "$group/np/$portal"
echo rd_nullio=1,rd_pages=65536 >$disk/control
echo 1 >$disk/enable
ln -s $disk $group/lun/lun_0
echo 0 >$group/attrib/authentication
for setting in attrib/generate_node_acls "np/$portal/iser" enable; do
	echo 1 >"$group/$setting"
done

echo "InitiatorName=$name-host" >/etc/iscsi/initiatorname.iscsi
iscsid
"${node[@]}" --op new
"${node[@]}" --op update --name node.session.queue_depth --value 64 \
	--name 'node.conn[0].timeo.noop_out_interval' --value 0
"${node[@]}" --login
until [[ -e /sys/block/sda/bdi ]]; do
	sleep 0.2
done
