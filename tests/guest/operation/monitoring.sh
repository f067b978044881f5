#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What the manual says of Prometheus's node exporter.

# shellcheck source=tests/guest/lib.sh
. "$(dirname "$0")/../lib.sh"

node_exporter() {
	local metrics labels

	rping_between 1 2
	spawn 1 prometheus-node-exporter --web.listen-address 127.0.0.1:9100 \
		--collector.disable-defaults --collector.infiniband
	wait_for 60 busybox wget -qO /dev/null http://127.0.0.1:9100/
	metrics=$(busybox wget -qO- http://127.0.0.1:9100/metrics | grep '^node_')
	echo "$metrics"
	labels="\\{device=\"$(rdmadev 1)\",port=\"1\"\\}"
	assert_match "$metrics" 'node_scrape_collector_success\{collector="infiniband"\} 1'
	assert_match "$metrics" "port_packets_transmitted_total$labels $(counter 1 tx_pkts)"$'\n'
	assert_match "$metrics" \
		"port_data_received_bytes_total$labels $(($(counter 1 rx_bytes) / 4 * 4))"$'\n'
}

check "the node exporter reports the port counters" node_exporter
finish
