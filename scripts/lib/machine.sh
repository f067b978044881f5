# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# Runs one guest and its adapter model, as the options of scripts/vm describe them.

# Prefix of a command that must end with this script, even if that is killed.
TIED=(setpriv --pdeathsig KILL)

# In QEMU's options a comma is written twice.
qemu_path() {
	printf %s "${1//,/,,}"
}

start_model() {
	local args=(--control "$RUN/control" --wire "$RUN/wire") n kind

	for n in "${!adapters[@]}"; do
		kind=${adapters[n]%%,*}
		args+=(--adapter "$kind,socket=$RUN/adapter$((n + 1))${adapters[n]#"$kind"}")
	done
	mkfifo "$RUN/ready"
	"${TIED[@]}" "$MODEL" "${args[@]}" "${model_args[@]}" --ready-fd 3 \
		3>"$RUN/ready" >"$logs/model.log" 2>&1 &
	model_pid=$!
	read -rn1 <"$RUN/ready" || [[ ! -s $logs/model.log ]] ||
		die "the model did not start: $(head -n 1 "$logs/model.log")"
}

# add_port NAME CHARDEV: a port that is /dev/qedr-NAME in the guest.
add_port() {
	qemu+=(-chardev "$2,id=$1" -device "virtserialport,chardev=$1,name=$1")
}

# Adapter N is 0000:0N:00.0.  QEMU's root port completes no atomic operations, and
# a kernel that sees none believes the adapter, so the default is a plain bridge.
add_adapters() {
	local n socket synchronous=true

	# qed gives a DMA 20 ms.  Only if the guest waits for each write to be served
	# does that hold however busy the host is.
	[[ -z $posted_writes ]] || synchronous=false
	for ((n = 1; n <= ${#adapters[@]}; n++)); do
		if [[ $root_port ]]; then
			qemu+=(-device "pcie-root-port,id=bus$n,chassis=$n")
		else
			qemu+=(-device "pci-bridge,id=bus$n,chassis_nr=$n,shpc=off")
		fi
		socket="{\"type\":\"unix\",\"path\":\"$RUN/adapter$n\"}"
		qemu+=(-device "{\"driver\":\"vfio-user-pci\",\"bus\":\"bus$n\",\"addr\":\"0.0\",
			\"x-no-posted-writes\":$synchronous,\"x-msg-timeout\":600000,\"socket\":$socket}")
	done
	[[ -z $peer ]] ||
		qemu+=(-netdev "stream,id=wire,server=off,addr.type=unix,addr.path=$RUN/wire"
		       -device "virtio-net-pci,netdev=wire,romfile=,mac=02:00:00:00:00:64")
	add_port control "socket,path=$RUN/control"
}

# gdb runs in another sandbox, which shares /tmp.  The logs' path may be too long for a socket.
add_gdb() {
	gdb_dir=$(mktemp -d /tmp/qedr-gdb.XXXXXX)
	qemu+=(-chardev "socket,id=gdb,path=$gdb_dir/socket,server=on,wait=off" -gdb chardev:gdb)
	rm -f "$logs/attached"
	{
		echo "set confirm off"
		[[ $kernel != @(debug|kcsan|own) ]] || echo "file \"$KDIR/vmlinux\""
		echo "target remote $gdb_dir/socket"
		echo "source $logs/symbols.gdb"
		echo "shell touch ${logs@Q}/attached"
	} >"$logs/attach.gdb"
}

describe_machine() {
	local tag board=pc line="console=ttyS0 loglevel=7 printk.devkmsg=on panic=-1 nokaslr"

	line+=" mitigations=off tsc=reliable no_timer_check audit=0 cryptomgr.notests lsm=capability QEDR_RUN=$RUN"
	# Reading /proc/net/tcp visits every bucket.
	line+=" thash_entries=2048"
	[[ -z $kmemleak ]] || line+=" kmemleak=on"
	# On q35, QEMU hides the PCIe capability of a device behind a plain bridge.
	[[ -z $root_port ]] || board=q35,sata=off

	qemu=(qemu-system-x86_64 -nodefaults -no-user-config -display none -no-reboot
	      -machine "$board,memory-backend=ram,smbus=off,i8042=off,vmport=off"
	      -object "memory-backend-memfd,id=ram,size=${memory}M,share=on" -m "$memory"
	      -smp "$cpus" -chardev "file,id=console,path=$(qemu_path "$logs")/console.log"
	      -serial chardev:console)
	if [[ $kvm ]]; then
		qemu+=(-accel kvm -cpu host)
	else
		# Later processors offer vector and string instructions that emulate slowly.
		qemu+=(-accel tcg -cpu "Westmere,+rdrand,+rdtscp,+smap,+smep")
	fi
	[[ -z $icount ]] || qemu+=(-icount shift=0)
	if [[ $iommu ]]; then
		qemu+=(-device "intel-iommu,caching-mode=on,intremap=off")
		line+=" intel_iommu=on iommu.strict=1"
	fi
	for tag in root host; do
		qemu+=(-virtfs "local,path=/,mount_tag=$tag,security_model=none,multidevs=remap")
	done
	qemu+=(-device virtio-serial-pci)
	add_port stdout "file,path=$(qemu_path "$logs")/stdout"
	add_port stderr "file,path=$(qemu_path "$logs")/stderr"
	((${#command[@]})) || qemu+=(-chardev "stdio,id=shell,signal=off" -device "virtconsole,chardev=shell")
	((${#adapters[@]} == 0)) || add_adapters
	[[ -z $gdb ]] || add_gdb
	qemu+=(-kernel "$KIMAGE" -initrd "$INITRAMFS" -append "$line$append")
}

# Run the guest until it, the model or the time ends; set "ended" to which.
run_guest() {
	local first qemu_pid timer_pid relays=()

	: >"$logs/stdout" 2>"$logs/stderr"
	"${TIED[@]}" "${qemu[@]}" <&0 2>"$logs/qemu.log" &
	qemu_pid=$!
	"${TIED[@]}" tail -c +1 -s 0.1 -f --pid="$qemu_pid" "$logs/stdout" &
	relays+=($!)
	"${TIED[@]}" tail -c +1 -s 0.1 -f --pid="$qemu_pid" "$logs/stderr" >&2 &
	relays+=($!)
	"${TIED[@]}" sleep "${timeout/#0/infinity}" &
	timer_pid=$!

	wait -n -p first "$qemu_pid" "$timer_pid" ${model_pid:+"$model_pid"} && status=0 || status=$?
	case $first in
	"$qemu_pid") ended=guest ;;
	"$timer_pid") ended=timer ;;
	*) ended=model model_status=$status model_pid= ;;
	esac
	{
		kill -KILL "$qemu_pid" "$timer_pid" || true
		wait "$qemu_pid" "$timer_pid" "${relays[@]}" || true
	} 2>/dev/null
}

stop_model() {
	[[ $model_pid ]] || return 0
	kill "$model_pid" 2>/dev/null || true
	wait "$model_pid" || model_status=$?
}

# Print what went wrong, other than the command itself.
troubles() {
	[[ ! -e $logs/console.log ]] ||
		"$TOP/scripts/guest/splats" "$logs/console.log" | sed -n '1,5s/^/kernel: /p' || true
	if ((model_status)); then
		echo "the model ended with status $model_status"
		grep -m 5 '^violation' "$logs/model.log" || tail -n 5 "$logs/model.log"
	fi
	if [[ $ended == timer ]]; then
		echo "timed out after $timeout s"
	elif [[ ! -s $logs/status ]]; then
		echo "the guest stopped before its command ended"
		grep -v 'error recovery' "$logs/qemu.log" | tail -n 3 || true
	fi
}

# Boot, and exit with the verdict.
run_machine() {
	local model_pid='' model_status=0 ended status qemu problems terminal

	rm -f "$logs"/{status,console.log,model.log}
	((${#adapters[@]} == 0)) || start_model
	describe_machine
	# QEMU makes a shell's terminal raw, and may be killed before it restores that.
	((${#command[@]})) || terminal=$(stty -g 2>/dev/null) || true
	run_guest
	[[ -z ${terminal-} ]] || stty "$terminal"
	stop_model

	status=0
	[[ ! -s $logs/status ]] || status=$(<"$logs/status")
	problems=$(troubles)
	if [[ $problems ]]; then
		say "vm: ${problems//$'\n'/$'\n'vm: }"
		((status)) || status=125
	fi
	((status == 0)) || say "vm: logs are in ${logs#"$PWD"/}"
	exit "$status"
}
