#!/usr/bin/env bats
# The daemon's /metrics, with a real Prometheus and promtool, and what deploy/ has for them.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load helpers
load gpus

PATH=$PATH:~root/.cache/stepscope/guest-packages/usr/bin
DEPLOY=$TESTS/../deploy

needs_prometheus() {
	command -v promtool >/dev/null || skip 'Prometheus is missing; tools/setup test unpacks it'
}

# serve NAME OPTION...: starts a daemon, and sets $address.
serve() {
	spawn "$1" "$STEPSCOPE" daemon --socket "$PWD/$1.socket" -i 50ms --listen 0 "${@:2}"
	await_line "$1" 'stepscope: tracing'
	address=$(sed -n 's|^stepscope: serving http://\(.*\)/metrics$|\1|p' "$1.err")
}

fetch() {
	curl -sSg --noproxy '*' -m "$PATIENCE" "$@"
}

# scraped REGEX: leaves the page in the file "page".
scraped() {
	fetch "http://$address/metrics" >page && grep -qE -- "$1" page
}

status_of() {
	fetch -o /dev/null -w '%{http_code}' "$@"
}

# query EXPRESSION [TIME]: prints Prometheus's result, and fails if it is empty.
query() {
	fetch "http://$prometheus/api/v1/query" --data-urlencode "query=$1" ${2+-d "time=$2"} |
		jq -e '.data.result[0]'
}

value() {
	query "$@" | jq -r '.value[1]'
}

# A sample for each metric that has none here, so that promtool looks at all of them.
complete_page() {
	awk '$2 == "HELP" { print } $2 == "TYPE" { print
		if ($4 == "histogram") print $3 "_bucket{le=\"+Inf\"} 0\n" $3 "_sum 0\n" $3 "_count 0"
		else print $3, 0 }' page
}

dashboard_queries() {
	jq -r '.panels[].targets[]?.expr' "$DEPLOY/grafana-dashboard.json" |
		sed 's/$__rate_interval/1m/g; s/$instance/.*/g'
}

@test "Prometheus scrapes the daemon, and its queries give the workload's step rate" {
	needs_prometheus
	start steps 200 4000
	serve daemon -p "${pid[steps]}" --step begin_step --launch launch_kernel
	cat >prometheus.yml <<-EOF
		global: {scrape_interval: 250ms}
		scrape_configs: [{job_name: stepscope, static_configs: [{targets: ['$address']}]}]
	EOF
	spawn prometheus sh -c 'exec prometheus --config.file=prometheus.yml --storage.tsdb.path=data \
		--web.listen-address=127.0.0.1:0 2>prometheus.log'
	eventually grep -q 'Listening on' prometheus.log
	prometheus=$(sed -n 's/.*Listening on.* address=//p' prometheus.log)
	eventually query 'up == 1'

	# Prometheus is to see at least one count on the way, however slow the machine is.
	open_gate steps
	eventually scraped '^stepscope_steps_total'
	kill -STOP "${pid[steps]}"
	eventually query stepscope_steps_total
	kill -CONT "${pid[steps]}"
	await_line steps 'waiting: done'
	eventually query 'stepscope_steps_total == 199'
	finish steps

	: >nothing.jsonl
	# The window holds just the samples, so that nothing is extrapolated.
	read -r first window end < <(query 'stepscope_steps_total[10m]' | jq -r '.values
		| [.[0][1], ((.[-1][0] - .[0][0]) * 1000 + 1 | round), .[-1][0]] | @tsv')
	counted=$(value "increase(stepscope_steps_total{comm=\"steps\"}[${window}ms])" "$end")
	rate=$(value "rate(stepscope_steps_total[${window}ms])
		/ rate(stepscope_step_duration_seconds_sum[${window}ms])" "$end")
	check nothing steps "(199 - $first) as \$steps | \$truth[$first] as \$from | \$truth[199] as \$to
		| ($counted | between(\$steps - 0.5; \$steps + 0.5)),
		  ($rate | between(0.99e9 * \$steps / (\$to.after_ns - \$from.before_ns);
				   1.01e9 * \$steps / (\$to.before_ns - \$from.after_ns)))"
}

@test "counters equal the workload's own counts, and a hostile name stays a label's text" {
	needs_prometheus
	name=$'a"} 1\n\\\xff'
	cp "$WORKLOADS/steps" "$name"
	spawn steps "./$name" 20 0
	await_line steps 'waiting: ready'
	serve daemon -p "${pid[steps]}" --step begin_step --launch launch_kernel
	play steps
	eventually scraped '^stepscope_steps_total.* 19$'
	later=$(awk '$1 == "stepscope_intervals_total" { print $2 + 3 }' page)
	has_passed() { scraped . && (($(awk '$1 == "stepscope_intervals_total" { print $2 }' page) >= later)); }
	eventually has_passed
	finish steps
	for pair in launches:launches ioctl_calls:ioctls first_touch_bytes:first_touch_bytes mapping_calls:mappings; do
		same "$pair $(awk "/^stepscope_${pair%:*}_total/ { sum += \$NF } END { print sum }" page)" \
			"$pair $(jq -s "map(.${pair#*:}) | add" steps.out)"
	done
	grep -qF 'stepscope_steps_total{comm="a\"} 1\\x0a\\\\xff",pid=' page
	contains page '^stepscope_source_up\{source="ioctl",method=".*"\} 1$'
	grep -vE '^(DCGM|stepscope_gpu|node_memory)_' page | promtool check metrics
}

@test "GPUs have dcgm-exporter's names, labels and units, and a lost one has no values" {
	needs_prometheus
	use_nvml_stand_in
	cd "$BATS_TEST_TMPDIR"
	serve daemon -s gpu
	h100='\{gpu="0",UUID="GPU-[^"]+",pci_bus_id="00000001:3A:00.0",device="nvidia2",'
	h100+="modelName=\"[^\"]*H100[^\"]*\",Hostname=\"$HOSTNAME\",hostname=\"$HOSTNAME\"\\}"
	for metric in 'POWER_USAGE 312.5' 'GPU_UTIL 75' 'MEM_COPY_UTIL 25' 'FB_USED 20000' 'FB_FREE 60000'; do
		eventually scraped "^DCGM_FI_DEV_${metric% *}$h100 ${metric#* }$"
	done
	contains page '^stepscope_gpu_sampled_info\{gpu="0",.*,fields="utilization,'
	same "$(promtool check metrics <page 2>&1 | cut -d ' ' -f 2- | sort -u)" \
		"counter metrics should have \"_total\" suffix
label names should be written in 'snake_case' not 'camelCase'"
	echo 79 >event && mv event xid.0
	eventually scraped "^DCGM_FI_DEV_XID_ERRORS$h100 79$"
	touch lost.0
	eventually scraped "^stepscope_gpu_up$h100 0$"
	same "$(grep -E "$h100" page | grep -o '^DCGM\w*')" DCGM_FI_DEV_XID_ERRORS
	eventually scraped '^DCGM_FI_DEV_GPU_UTIL\{gpu="1",.* 75$'
}

@test "host metrics agree with the kernel's own figures" {
	serve daemon -s host
	eventually scraped '^node_memory_MemTotal_bytes'
	contains page "^node_memory_MemTotal_bytes $(($(awk '/^MemTotal/ { print $2 }' /proc/meminfo) * 1024))$"
	eventually scraped '^stepscope_numa_cpu_seconds_total\{numa_node="0",mode="idle"\} '
	contains page '^process_resident_memory_bytes [1-9][0-9]{5,8}$'
}

@test "promtool objects only to the other exporters' own names, and the docs list every metric" {
	needs_prometheus
	serve daemon -s host
	scraped .
	"$TESTS/../tools/metric-list" <page | diff - "$TESTS/../docs/metric-list.md"
	run promtool check metrics < <(complete_page)
	same "$output" "$(printf '%s counter metrics should have "_total" suffix\n' \
		DCGM_FI_DEV_ECC_{D,S}BE_VOL_TOTAL
		printf "%s metric names should be written in 'snake_case' not 'camelCase'\n" \
			node_memory_Mem{Available,Free,Total}_bytes)"
}

@test "promtool accepts the rules, and each alert fires and stays silent when it should" {
	needs_prometheus
	promtool check rules "$DEPLOY/prometheus-alerts.yml"
	promtool test rules "$TESTS/alerts.yml"
	same "$(sed -n 's/.*- alertname: //p' "$TESTS/alerts.yml")" \
		"$(sed -n 's/.*- alert: //p' "$DEPLOY/prometheus-alerts.yml")"
}

@test "the dashboard's queries parse, and they and the rules name only metrics that exist" {
	needs_prometheus
	dashboard_queries | jq -Rn '{groups: [{name: "dashboard",
		rules: [inputs | {record: "query\(input_line_number)", expr: .}]}]}' >queries.yml
	promtool check rules queries.yml >checked
	contains checked 'SUCCESS: [1-9][0-9] rules'
	serve daemon -s host
	scraped .
	complete_page | grep -oE '^\w+' | sort -u >served
	{ dashboard_queries | grep -oP '\w+(?=\{)'
	  cat "$DEPLOY"/{grafana-dashboard.json,prometheus-alerts.yml} | grep -oE '\b(stepscope|node|DCGM|process)_\w+'
	} | sort -u >named
	contains named '^stepscope_steps_total$'
	same "$(comm -23 named served)" ''
}

@test "only GET and HEAD of /metrics are served" {
	serve daemon -s host
	fetch -I "http://$address/metrics?x=1" >headers
	contains headers '^Content-Type: text/plain; version=0.0.4'
	same "$(status_of "http://$address/") $(status_of "http://$address/metrics/x")" '404 404'
	for method in POST PUT DELETE; do
		same "$(status_of -X $method "http://$address/metrics")" 405
	done
}

@test "garbage, slow scrapers and 300 connections keep out nobody, and the daemon goes on" {
	serve daemon -s host
	/usr/bin/python3 "$TESTS/scrapers.py" "${address#*:}"
	detach daemon
}

@test "it listens on loopback unless an address is given" {
	for pair in 0=127.0.0.1 :0=127.0.0.1 localhost:0=127.0.0.1 127.0.0.2:0=127.0.0.2; do
		serve daemon -s host --listen "${pair%=*}"
		same "$(ss -Hltn "sport = :${address#*:}" | awk '{ print $4 }')" "${pair#*=}:${address#*:}"
		detach daemon
	done
}

@test "it listens on an IPv6 address" {
	grep -qs ' lo$' /proc/net/if_inet6 || skip 'loopback has no IPv6 address here'
	serve daemon -s host --listen '[::1]:0'
	same "${address%:*} $(status_of "http://$address/metrics")" '[::1] 200'
}

@test "a bad address and a port in use are refused, and a restart gets its port again" {
	for text in '' 65536 http 127.0.0.1 ::1:9400 '[::1]' '[]:9400' node1:9400 9400x; do
		refused 2 '--listen takes a port' "$STEPSCOPE" daemon --listen "$text"
	done
	serve daemon -s host
	scraped .
	refused 1 "cannot listen on $address: Address already in use; stop" \
		"$STEPSCOPE" daemon --socket "$PWD/second.socket" -s host --listen "$address" -o precious
	detach daemon
	serve daemon -s host --listen "$address"
	scraped .
}
