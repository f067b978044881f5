# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# An owner's machine within the guest: systemd and udev, in PID, mount and cgroup
# namespaces of their own, and the blocks of docs/recipes.md to run there.

RECIPES=$GUEST_TESTS/../../docs/recipes.md
MACHINE_PID=/run/machine.pid

# block HEADING N: print the Nth block of that section.
block() {
	awk -v heading="## $1" -v want="$2" '
		/^```$/ { inside = 0 }
		inside { if (n == want) { print; found = 1 }; next }
		/^## / { here = $0 == heading }
		here && /^```sh$/ { inside = 1; n++ }
		END { exit !found }' "$RECIPES"
}

# recipe HEADING N
recipe() {
	local commands

	commands=$(block "$@")
	in_machine bash -exo pipefail -c "$commands"
}

in_machine() {
	nsenter --target "$(<$MACHINE_PID)" --pid --mount "$@"
}

# The name from outside of a path in the machine.
machine_path() {
	echo "/proc/$(<$MACHINE_PID)/root$1"
}

# Leave out what the build environment's packages enabled, and slow jobs of a first boot.
install_machine() {
	local unit

	rm -rf /etc/systemd/system/*.wants
	for unit in ldconfig systemd-{hwdb-update,journal-catalog-update,sysusers,logind,firstboot} \
		    console-getty getty-static; do
		ln -sf /dev/null "/etc/systemd/system/$unit.service"
	done
	printf '%032x\n' 1 >/etc/machine-id
	mount -t cgroup2 cgroup /sys/fs/cgroup
}

# It outlives the case that starts it.
boot_machine() {
	local group

	group=$(mktemp -d /sys/fs/cgroup/machine.XXX)
	(
		echo "$BASHPID" >"$group/cgroup.procs"
		exec setsid unshare --fork --pid --mount-proc --cgroup sh -ec '
			umount /sys/fs/cgroup
			mount -t tmpfs run /run
			mount -t tmpfs tmp /tmp
			exec env -i container=test /usr/lib/systemd/systemd --unit=multi-user.target \
				--show-status=no'
	) &>/dev/null &
	wait_for 200 pgrep -P $!
	wait_for 200 test -S "/proc/$(pgrep -P $!)/root/run/systemd/private"
	pgrep -P $! >$MACHINE_PID
	in_machine systemctl start multi-user.target
	in_machine udevadm settle
}

save_journal() {
	in_machine journalctl --no-pager _TRANSPORT=journal _TRANSPORT=stdout _TRANSPORT=syslog \
		>"$QEDR_LOGS/journal.log"
}

stop_machine() {
	kill -KILL "$(<$MACHINE_PID)"
	wait_for 60 test ! -e "/proc/$(<$MACHINE_PID)/root"
}
