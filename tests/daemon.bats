#!/usr/bin/env bats
# The daemon's files: rotation, retention, logrotate, a full disk, and what deploy/ ships.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load helpers

DEPLOY=$TESTS/../deploy

# serve OPTION...: starts a daemon, behind the words of $wrapper.
serve() {
	spawn daemon "${wrapper[@]}" "$STEPSCOPE" daemon --socket "$PWD/control" -i 20ms "$@"
	await_line daemon 'stepscope: tracing'
}

stop() {
	kill -TERM "${pid[daemon]}"
	reap daemon
}

has() {
	grep -rqs -- "$1" "$2"
}

has_no_warning() {
	"$STEPSCOPE" report "$@" >report.out 2>report.err
	same "$(cat report.err; grep -i warning report.out)" ''
}

# One rotated trace, under no more than the unit's capabilities, of a job of another user.
setup_file() {
	local capabilities wrapper
	setup
	capabilities=$(sed -n 's/^CapabilityBoundingSet=//p' "$DEPLOY/stepscope.service" | xargs |
		sed 's/CAP_/+/g; s/ /,/g' | tr '[:upper:]' '[:lower:]')
	wrapper=(setpriv --no-new-privs --bounding-set "-all,$capabilities")
	mkdir parts
	spawn steps setpriv --reuid 65534 --regid 65534 --clear-groups /proc/self/fd/7 40 10000 7<"$WORKLOADS/steps"
	await_line steps 'waiting: ready'
	serve -o parts --rotate-size 1K -p "${pid[steps]}" --step begin_step --launch launch_kernel
	install -d -o 65534 -m 700 home
	SUDO_UID=65534 SUDO_GID=65534 "$STEPSCOPE" ctl --socket "$PWD/control" start -p "${pid[steps]}" --step begin_step \
		-o home/asked.jsonl
	play steps
	stop
	finish steps
	cat parts/* >whole.jsonl
}

enter() {
	cd "$BATS_TEST_TMPDIR" && mkdir logs
}

@test "under the unit's capabilities, rotated files hold a job's work once" {
	check whole steps 'steps_hold_their_work($truth), totals_agree($truth),
		(rows("header") | (length > 3), (map(.part) | equals([range(1; length + 1)])),
			(map(.recording) | unique | length | equals(1))),
		(rows("end") | map(.reason) | equals([range(length - 1) | "rotated"] + ["signal"])),
		(rows("site") | any(.function)), (rows("resident") | length > 0), (rows("note") | equals([]))'
	check_schema parts/*
	same "$(stat -c %a parts/* | sort -u)" 600
}

@test "under the unit's capabilities, a trace on demand reaches its user's folder" {
	check home/asked steps '(rows("ioctl") | sum(.calls) | equals($truth | sum(.ioctls))), (rows("note") | equals([]))'
	same "$(stat -c %u home/asked.jsonl)" 65534
}

@test "each file describes all that its rows refer to" {
	jq -rn '[inputs | .file_name = input_filename] | group_by(.file_name)[]
		| "\(.[0].kind) \(.[1].kind) \(.[-1].kind)",
		({key: "process", region: "region", site: "site", tid: "thread"} as $kinds | ($kinds | keys[]) as $field
			| "missing \(map(.[$field] | values) - map(select(.kind == $kinds[$field])[$field]))")' parts/* >found
	same "$(sort -u found)" $'header node end\nmissing []'
	check whole - 'map(select(.repeated).kind) | contains(["process", "thread", "node"])'
}

@test "start_ns counts from each file's own header" {
	check whole - 'def ns: (.[:19] + "Z" | fromdate % 1000000) * 1e9 + (.[20:29] | tonumber);
		[foreach .[] as $row (0; if $row.kind == "header" then $row.timestamp | ns else . end;
			. as $origin | $row | select(.kind == "step") | {step, duration_ns, at: ($origin + .start_ns)})]
		| sort_by(.step) | (length | equals(40)), (map(.at + .duration_ns)[:-1] == map(.at)[1:])'
}

@test "report adds up the folder, its files in any order, or one of them" {
	local files=(parts/*) file
	has_no_warning parts
	"$STEPSCOPE" report -f json parts >folder.jsonl
	mapfile -t reversed < <(printf '%s\n' "${files[@]}" | tac)
	"$STEPSCOPE" report -f json "${reversed[@]}" >reversed.jsonl
	for file in folder reversed; do
		check $file steps '.[0] | (.recordings | map([.complete, .reason]) | equals([[true, "signal"]])),
			(.steps[0].complete | equals(39)), (.processes | length | equals(1)),
			(.launches | sum(.calls) | equals($truth | sum(.launches))),
			(.memory.first_touch_bytes | equals($truth | sum(.first_touch_bytes)))'
		same "$(jq '.recordings[0].duration_ns' $file.jsonl)" \
			"$(jq -s 'map(select(.kind == "end").duration_ns) | add' whole.jsonl)"
	done
	has_no_warning "${files[2]}"
	has_no_warning "${files[0]}" "${files[3]}"
	cat "${files[1]}" "${files[2]}" "${files[1]}" | "$STEPSCOPE" report - >twice
	contains twice 'read more than once'
	head -n -1 "${files[1]}" | "$STEPSCOPE" report - >unfinished
	contains unfinished 'no end row'
}

@test "retention removes the daemon's own files, of earlier runs too, and no others" {
	local stem=logs/node-20200101T00000
	enter
	cp "$BATS_FILE_TMPDIR"/parts/* . && set -- stepscope-*
	cp "$1" ${stem}0.000Z.jsonl
	cp "$1" logs/node-copy.jsonl
	ln -s "$PWD/$1" ${stem}1.000Z.jsonl
	install -o 65534 "$1" ${stem}2.000Z.jsonl
	cp "$TESTS/recordings/format-1.jsonl" ${stem}3.000Z.jsonl
	serve -o logs/node.jsonl --rotate-time 20ms --keep-files 2
	eventually has '"part":\([5-9]\|[0-9][0-9]\)' logs
	stop
	same "$(echo $stem* logs/*copy*)" "$(echo "$stem"{1,2,3}.000Z.jsonl logs/node-copy.jsonl)"
	set -- logs/*
	same $# 6
}

@test "retention by age and by size" {
	enter
	for day in 1 2 3; do cp "$BATS_FILE_TMPDIR/whole.jsonl" logs/n-2020010${day}T000000.000Z.jsonl; done
	touch -d '3 days ago' logs/n-20200101*
	serve -o logs/n-%t.jsonl -i 1h --keep-time 2d
	stop
	same "$(echo logs/n-2020*)" "$(echo logs/n-2020010{2,3}T000000.000Z.jsonl)"
	serve -o logs/n-%t.jsonl -i 1h --keep-size $(($(stat -c %s logs/n-20200103*) * 3 / 2))
	stop
	same "$(echo logs/n-2020*)" logs/n-20200103T000000.000Z.jsonl
}

@test "the logrotate example moves the file, and the daemon goes on in a new one" {
	enter
	serve -o logs/node.jsonl
	sed "s|/var/log/stepscope|$PWD/logs|; s|systemctl .*|kill -HUP ${pid[daemon]}|" "$DEPLOY/stepscope.logrotate" >config
	for part in 2 3; do
		logrotate -f -s state config
		eventually has "\"part\":$part" logs/node.jsonl
	done
	stop
	zcat logs/node.2.jsonl.gz | cat - logs/node.1.jsonl logs/node.jsonl >all.jsonl
	check all - 'rows("end") | map(.reason) | equals(["rotated", "rotated", "signal"])'
	has_no_warning logs
}

@test "copytruncate leaves a valid file, and a restart appends to it" {
	enter
	serve -o logs/node.jsonl
	echo "$PWD/logs/node.jsonl {"$'\nrotate 1\ncopytruncate\nextension .jsonl\n}' >config
	logrotate -f -s state config
	eventually has '"part":2' logs/node.jsonl
	stop
	has_no_warning logs
	cp logs/node.jsonl before
	serve -o logs/node.jsonl
	stop
	cmp -n "$(stat -c %s before)" before logs/node.jsonl
	check logs/node - 'rows("header") | map(.part) | equals([2, 1])'
}

@test "a full disk gets one message and a loss row, and the daemon resumes" {
	local wrapper=(unshare -m sh -c 'mount -t tmpfs -o size=4m tmpfs logs && exec "$@"' sh) disk
	enter
	serve -o logs --rotate-size 8K --listen 0
	exec {disk}<"/proc/${pid[daemon]}/cwd/logs"
	run cp /dev/zero /dev/fd/$disk/filler
	await_line daemon 'stepscope: cannot write in logs/: No space left'
	"$STEPSCOPE" report /dev/fd/$disk/ >/dev/null
	rm /dev/fd/$disk/filler
	await_line daemon 'stepscope: writing in logs/ again'
	dropped=$(grep -oP '\d+(?= rows were)' daemon.err)
	curl -sS --noproxy '*' -m "$PATIENCE" "$(grep -o 'http://.*' daemon.err)" >page
	contains page "^stepscope_lost_total.source=\"daemon\",cause=\"disk_full\",unit=\"rows\". $dropped$"
	stop
	same "$(grep -c 'cannot write' daemon.err)" 1
	has_no_warning /dev/fd/$disk/
	cat /dev/fd/$disk/*.jsonl >all.jsonl
	check all - "(rows(\"loss\") | all(.cause == \"disk_full\")),
		(lost(\"rows\"), (rows(\"end\") | sum(.lost)) | equals($dropped))"
}

@test "no file is written through a planted link" {
	local daemon=("$STEPSCOPE" daemon --socket "$PWD/control" -d 1s)
	enter
	ln -s ../precious logs/soft
	refused 1 'it is a link' "${daemon[@]}" -o logs/soft
	ln precious logs/hard
	refused 1 'it is a link' "${daemon[@]}" -o logs/hard
	mkdir target && ln -s "$PWD/target" logs/folder && chown -h 65534 logs/folder
	refused 1 "another user's symbolic link" "${daemon[@]}" -o logs/folder/
	chown -h 0 logs/folder
	serve -o logs/folder/
	stop
	has_no_warning target
}

@test "a file that a trace or another daemon is writing is refused" {
	enter
	attach trace -s host
	serve -o logs/node.jsonl
	for file in trace.jsonl logs/node.jsonl; do
		refused 1 'another trace or daemon is writing it' "$STEPSCOPE" daemon --socket "$PWD/second" -d 1s -o $file
	done
	detach trace daemon
	has_no_warning trace.jsonl logs
}

@test "wrong options for files are refused" {
	local daemon=("$STEPSCOPE" daemon --socket "$PWD/control" -d 1s)
	refused 2 'need files' "${daemon[@]}" --keep-files 3
	refused 2 'takes a size' "${daemon[@]}" -o . --rotate-size big
	refused 2 'less than one file' "${daemon[@]}" -o . --rotate-size 2M --keep-size 1M
	refused 2 "not the folder's" "${daemon[@]}" -o %t/node.jsonl
	refused 1 'No such file' "${daemon[@]}" -o absent/
}

@test "when its target ends, the daemon goes on with the node's counters" {
	enter
	start steps 1 0
	serve -o logs -s ioctl,host -p "${pid[steps]}"
	play steps
	finish steps
	await_line daemon "stepscope: tracing the node's counters"
	stop
	cat logs/* >all.jsonl
	check all - 'rows("end") | map(.reason) | equals(["target_exited", "signal"])'
	has_no_warning logs
}

@test "without root it records the node's counters, and tells systemd that it is ready" {
	enter
	spawn manager /usr/bin/python3 -c 'if 1:
		import os, socket, sys
		manager = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
		manager.bind("notify")
		os.chmod("notify", 0o666)
		print("bound", file=sys.stderr, flush=True)
		print(manager.recv(99).decode())'
	await_line manager bound
	chown 65534 . logs
	spawn daemon env NOTIFY_SOCKET=/proc/self/cwd/notify setpriv --reuid 65534 --regid 65534 --clear-groups \
		/proc/self/fd/7 daemon --socket control -i 20ms -o logs 7<"$STEPSCOPE"
	reap manager
	same "$(<manager.out)" READY=1
	eventually has '"kind":"memory"' logs
	stop
}

@test "a folder that takes no new file costs no row" {
	local wrapper=(setpriv --bounding-set -dac_override)
	enter
	serve -o logs --rotate-time 20ms
	chmod a-w logs
	await_line daemon 'stepscope: cannot begin a new file'
	stop
	cat logs/* >all.jsonl
	check all - '(rows("loss") | equals([])), (.[-1].reason | equals("signal"))'
}

@test "runs from cron keep each other's files" {
	enter
	for _ in 1 2; do "$STEPSCOPE" record -s host -d 10ms -o logs/%h-%t.jsonl 2>/dev/null; done
	same "$(find logs -name "$(uname -n)-$(date -u +%Y)*T*Z.jsonl" | wc -l)" 2
}

@test "systemd accepts the unit, and rates it as confined" {
	enter
	sed "s|/usr/local/bin/stepscope|$(realpath "$STEPSCOPE")|" "$DEPLOY/stepscope.service" >stepscope.service
	systemd-analyze verify --man=no ./stepscope.service >verdict 2>&1
	same "$(grep stepscope verdict)" ''
	systemd-analyze security --offline=true --threshold=50 ./stepscope.service
	# It has each capability that check asks for, and no protection takes CAP_SYSLOG away again.
	same "$(grep -o 'CAP_[A-Z_]*' "$TESTS/../docs/check.md" |
		grep -vxFf <(sed -n 's/^CapabilityBoundingSet=//p' stepscope.service | xargs -n 1)
		grep ^ProtectKernelLogs stepscope.service)" ''
	# shellcheck disable=SC2046 # as systemd splits them
	serve -o logs/ $(sed -n 's/^Environment="STEPSCOPE_OPTIONS=\(.*\)"/\1/p' stepscope.service)
	stop
}

@test "Azure's rule and queries use fields that the schema has, with their types" {
	"$STEPSCOPE" schema >schema.json
	jq -r --slurpfile rule "$DEPLOY/azure-monitor-rule.json" '
		[$rule[0].properties.dataFlows[0].transformKql | scan("\u0027(\\w+)\u0027[,)]")[]] as $kinds
		| [.properties, .["$defs"][$kinds[]].properties] | add
		| to_entries[] | "\(.key) \({integer: "long", number: "real"}[.value.type] // .value.type)"' schema.json >known
	jq -r '.properties.streamDeclarations[].columns[] | "\(.name) \(.type)"' "$DEPLOY/azure-monitor-rule.json" >declared
	same "$(grep -vxFf known declared)" ''
	# What is left of a query without its strings, functions, numbers, operators and own names.
	sed -n '/^```kusto/,/^```$/{/```/d;p}' "$TESTS/../docs/azure-monitor.md" | sed "s/'[^']*'//g" |
		grep -oP '\b[a-z]\w*\b(?!\()' | grep -vxE 'where|and|summarize|by|render|timechart|order|desc' >used
	contains used utilization
	same "$(grep -vxFf <(cut -d' ' -f1 declared) used)" ''
}
