#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: measure.sh REGISTER_PROGRAM [PART...]
# In a guest with --icount and two adapters: write one driver's figures, a name
# and a number to a line, to $QEDR_LOGS/figures.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../guest/lib.sh"
# shellcheck source=tests/guest/crosslink.sh
. "$GUEST_TESTS/crosslink.sh"

CHECK_TIMEOUT=1200
register=$1
figures=$QEDR_LOGS/figures
tracing=/sys/kernel/tracing
batch=1024

figure() {
	echo "$*" >>"$figures"
}

step() {
	local parameter=/sys/module/qedr_bench/parameters/step

	echo "$*" >"$parameter"
	cat "$parameter" >>"$figures"
}

# counted NAME KEY PER CMD...: the rise of one of adapter 1's counters, over PER.
counted() {
	local before

	before=$(model_stat 1 "$2")
	"${@:4}"
	figure "$1" "$(($(model_stat 1 "$2") - before))/$3"
}

# traced CMD...: the enabled events, on the TSC, into $QEDR_LOGS/events.
traced() {
	echo x86-tsc >"$tracing/trace_clock"
	echo 1 >"$tracing/tracing_on"
	"$@"
	echo 0 >"$tracing/tracing_on"
	cat "$tracing/trace" >"$QEDR_LOGS/events"
	assert_eq "$(awk '$1 == "overrun:" { print $2 }' "$tracing/per_cpu/cpu0/stats")" 0 "lost events"
}

data_path() {
	local size verb

	step connect 7000
	defer step disconnect
	for size in 1 16; do
		step floor "$size"
		for verb in send recv; do
			counted "doorbells_$verb.$size" doorbells $((batch / size)) \
				step "post_$verb" "$size"
			step "poll_$verb" "$size"
		done
	done
	step poll_empty
	counted doorbells_nvme_io doorbells 128 step nvme_io 128
	counted interrupts interrupts 128 step notify 128
	step shared_lines
}

memory() {
	step footprint 256
}

scale() {
	step scale 7000
}

commands() {
	echo $(($(model_stat 1 ramrods) + $(model_stat 2 ramrods)))
}

kernel_connection() {
	step connect 7001
	step disconnect
}

user_connection() {
	rping -s -a "$FAR_ADDR" -p 7002 -C 1 &
	wait_cm_listen 1 7002
	rping -c -a "$FAR_ADDR" -I "$NEAR_ADDR" -p 7002 -C 1
	wait $!
}

# Sleeps are those below a function of qedr that are not qed's waits for firmware.
connection() {
	local kind before trigger="$tracing/events/sched/sched_switch/trigger"

	echo 'stacktrace if prev_state & 3' >"$trigger"
	defer eval "echo '!stacktrace' >$trigger"
	for kind in kernel user; do
		before=$(commands)
		traced "${kind}_connection"
		figure "commands_$kind" $(($(commands) - before))
		figure "sleeps_$kind" "$(awk '
			function finish() { sleeps += in_driver && !in_qed; in_driver = in_qed = 0 }
			/<stack trace>/ { finish() }
			$1 == "=>" && $2 ~ /^_*qedr_/ { in_driver = 1 }
			$1 == "=>" && $2 ~ /^_*qed_(spq|mcp)_/ { in_qed = 1 }
			END { finish(); print sleeps + 0 }' "$QEDR_LOGS/events")"
		mv "$QEDR_LOGS/events" "$QEDR_LOGS/sleeps-$kind"
	done
}

# The driver's share of reg_user_mr is what remains without pinning, qed and interrupts.
register_pages() {
	traced chrt -f 1 "$register" "$(rdmadev 1)" "$1"
	awk -v pages="$1" '
		{ sub(/^[^]]*\] +[^ ]+ +/, ""); now = $1 + 0 }
		$2 == "verb_entry:" { inside = 1; spent -= now; next }
		$2 == "verb_exit:" { inside = 0; spent += now; ended = 1 }
		inside && $2 ~ /_entry:$/ && !depth++ { spent += now }
		inside && $2 ~ /_exit:$/ && !--depth { spent -= now }
		inside && !depth && $2 == "dma_alloc:" { sub(/.* size=/, ""); bytes += $1 }
		END {
			if (!ended) exit 1
			printf "register_%s %.0f\npage_list_%s %.0f\n", pages, spent, pages, bytes
		}' "$QEDR_LOGS/events" >>"$figures"
}

# probe NAME FUNCTION
probe() {
	echo "p:bench/$1_entry $2" >>"$tracing/kprobe_events"
	echo "r:bench/$1_exit $2" >>"$tracing/kprobe_events"
}

forget_probes() {
	echo >"$tracing/set_event"
	echo >"$tracing/kprobe_events"
}

registration() {
	local function n=0

	probe verb qedr_reg_user_mr
	for function in ib_umem_get_attr_or_va qed_rdma_{alloc,register}_tid; do
		probe "other$((n++))" "$function"
	done
	printf '%s\n' 'bench:*' dma_alloc {local_timer,softirq,irq_handler}_{entry,exit} \
		>"$tracing/set_event"
	defer forget_probes

	echo 512 >/proc/sys/vm/nr_hugepages
	register_pages huge
	echo 0 >/proc/sys/vm/nr_hugepages
	register_pages small
}

# Each layer's own share of creating a QP: like the whole, the least of the last hundred.
creation_profile() {
	[[ $QEDR_DRIVER == new ]] || skip_case "stock has leaked the QP ids that this needs"
	probe core ib_create_qp_kernel
	probe driver qedr_create_qp
	probe qed qed_rdma_create_qp
	probe id_search qed_rdma_bmap_alloc_id
	defer forget_probes
	echo 'bench:*' >"$tracing/set_event"
	# The probes add to the step's own figures.
	figures=/dev/null traced scale
	awk '
		!/_(entry|exit):/ { next }
		{
			sub(/^[^]]*\] +[^ ]+ +/, "")
			if (depth) spent[stack[depth]] += $1 - then
			then = $1 + 0
		}
		sub(/_entry:$/, "", $2) { stack[++depth] = $2; next }
		--depth { next }
		$2 == "core_exit:" {
			crowd = ++qps <= 700 ? 700 : 7000
			for (layer in spent) {
				key = "profile_" layer "." crowd
				if (crowd - qps < 100 && (!(key in least) || spent[layer] < least[key]))
					least[key] = spent[layer]
			}
		}
		{ delete spent }
		END {
			for (key in least) printf "%s %.0f\n", key, least[key]
			exit qps != 7000
		}' "$QEDR_LOGS/events" >>"$figures"
}

: >"$figures"
echo 0 >"$tracing/tracing_on"
echo 16384 >"$tracing/buffer_size_kb"
modprobe qedr_bench || fail "the benchmark module did not load: see the kernel's log"
crosslink_up 2 || fail "cannot bring adapter 2 into the initial namespace"
wait_port_active 2
# The RDMA core sits out its time-out if an ARP reply comes before it starts to wait.
wait_for 30 busybox ping -qc1 -W1 "$FAR_ADDR" >/dev/null || fail "adapter 2 does not answer"
for part in "${@:2}"; do
	check "${part/_/ }" "$part"
done
finish
