# report and schema, on small recordings whose answers are known by construction.
#
# also sanitized

load helpers
load made_up
bats_require_minimum_version 1.5.0

# touched CPU_NODE PAGE_NODE MIB
touched() {
	row first_touch '"pid":42,"key":1,"tid":43,"region":1,"cpu_node":'"$1"',"page_node":'"$2"',"backing":"anon","page_size":4096,"interval_ns":1000000000,"bytes":'$(($3 * MIB))
}

# job [NAME [COMM]]: 64 MiB local and 192 MiB remote; steps of 1 to 10 ms and a partial one.
job() {
	local step
	header "${1-a}"
	row node '"node":0,"cpus":"0-3","memory_bytes":1073741824'
	row node '"node":1,"cpus":"4-7","memory_bytes":1073741824'
	row process '"pid":42,"key":1,"comm":"'"${2-train}"'","origin":"attach"'
	row region '"pid":42,"key":1,"region":1,"start":"0x10000000","end":"0x30000000","backing":"anon"'
	row resident '"pid":42,"key":1,"region":1,"phase":"attach","node":0,"bytes":'$((16 * MIB))
	touched 0 0 64
	touched 0 1 192
	for step in {1..10}; do
		row step '"pid":42,"key":1,"step":'"$step"',"steps":1,"boundary":"forward","start_ns":0,"duration_ns":'"$step"'000000,"partial":false,"faults":'$((step * 2))',"launches":3'
	done
	row step '"pid":42,"key":1,"step":11,"steps":1,"boundary":"forward","start_ns":0,"duration_ns":900000000,"partial":true,"faults":5000,"launches":0'
	row mapping '"pid":42,"key":1,"op":"mmap","interval_ns":1,"calls":7,"errors":1,"bytes":'$((3 * MIB))
	row launch '"pid":42,"key":1,"name":"cuLaunchKernel","interval_ns":1,"calls":1234'
	row ioctl '"pid":42,"key":1,"device":"/dev/dri/card0","cmd":"0xc0406400","name":"DRM_IOCTL_VERSION","interval_ns":1,"calls":10,"errors":2,"total_ns":19000,"max_ns":9000,"histogram":[{"low_ns":1024,"high_ns":1152,"count":9},{"low_ns":8192,"high_ns":9216,"count":1}]'
	row resident '"pid":42,"key":1,"region":1,"phase":"end","node":0,"bytes":'$((80 * MIB))
	row resident '"pid":42,"key":1,"region":1,"phase":"end","node":1,"bytes":'$((192 * MIB))
	end_row
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	job >job.jsonl
}

fits_a_screen() {
	same "$(awk 'length > 80' out)" ""
	(($(wc -l <out) <= 40)) || fail "too long:" "$(<out)"
}

@test "the summary has every section, findings first, on one screen" {
	reports job.jsonl
	same "$(<err)" ""
	fits_a_screen
	same "$(grep -oE '^[A-Z][a-z]+' out | xargs)" \
		"Summary Finding Steps Memory Regions Mappings Launches Ioctls Lost Estimates Methods Not Off Cost"
	contains out 'pid 42 on n1, 10.0 s, 1 process$'
	contains out 'remote_memory: 192 MiB of the 256 MiB'
	contains out 'forward +10 +5.00 ms +10.0 ms +10.0 ms$'
	contains out 'per step: 11 faults, 3 launches$'
	contains out 'from CPU node 0 +64.0 MiB +192 MiB$'
	contains out 'resident at attach +16.0 MiB +-$'
	contains out 'anon 0x10000000 +42 train +256 MiB +75% +272 MiB$'
	contains out '7 mmap \(3.00 MiB, 1 failed\)'
	contains out 'cuLaunchKernel +1,234$'
	contains out 'DRM_IOCTL_VERSION card0 +10 +2 +~1.09 us +~8.70 us +9.00 us$'
	contains out '^Lost +none$'
	contains out '^Not seen +memory: hugetlb pages$'
	contains out '^Off +calls: no uprobes$'
}

@test "sections without data are left out" {
	{ header a && end_row; } >idle.jsonl
	reports idle.jsonl
	same "$(grep -oE '^[A-Z][a-z]+' out | xargs)" "Summary Findings Lost Methods Not Off Cost"
	contains out '^Findings +none$'
}

@test "JSON has the same figures, exactly" {
	reports -f json job.jsonl
	same "$(jq -c '.findings | map([.rule, (.summary, .evidence, .advice | type), .details.tid])' out)" \
		'[["remote_memory","string","string","string",43]]'
	same "$(jq -c '.steps[] | [.complete, .partial, .p50_ns, .max_ns, .mean.faults, .approximate]' out)" \
		'[10,1,5000000,10000000,11,false]'
	same "$(jq -c '.memory.matrix | map([.cpu_node, .page_node, .bytes / 1048576])' out)" '[[0,0,64],[0,1,192]]'
	same "$(jq -c '[.ioctls[0].calls, .launches[0].calls, .mappings[0].calls, .lost]' out)" '[10,1234,7,0]'
}

@test "memory by node fits the screen with 1, 2, 8 and 16 nodes" {
	for count in 1 2 8 16; do
		{
			header a
			for ((node = 0; node < count; node++)); do
				touched $node $node 900
				touched $node $(((node + 1) % count)) $((node + 1))
			done
			end_row
		} >nodes.jsonl
		reports nodes.jsonl
		fits_a_screen
		same "$(grep -cE '^  (from CPU )?node [0-9]+ ' out)" $count
	done
	contains out 'node 15 +916 MiB +2% +16.0 MiB on node 0 '
}

@test "losses, estimates and notes are shown" {
	{
		header a
		row loss '"source":"memory","cause":"ring_full","unit":"first_touch_bytes","interval_ns":1,"count":4096'
		row loss '"source":"memory","cause":"ring_full","unit":"first_touch_bytes","interval_ns":1,"count":8192'
		row resident '"pid":42,"key":1,"phase":"end","node":0,"bytes":2097152,"estimated":true'
		row note '"source":"calls","message":"libx.so never appeared"'
		end_row 12288
	} >lossy.jsonl
	reports lossy.jsonl
	contains out '^Lost +12.0 KiB of first_touch \(memory: ring_full\); raise --ring-size$'
	contains out 'resident at end +~2.00 MiB$'
	contains out '^Note +calls: libx.so never appeared$'
	grep -v '"loss"' lossy.jsonl | reports -
	contains out '^Lost +12,288 by the end row'
}

@test "files, a folder, concatenation and standard input add up alike" {
	mkdir hosts
	cp job.jsonl hosts/1.jsonl
	host=n2 job b other >hosts/2.jsonl
	echo 'not a recording' >hosts/README
	reports hosts/1.jsonl hosts/2.jsonl
	mv out expected
	contains expected '2 recordings on 2 hosts, up to 10.0 s, 2 processes'
	contains expected '42 train +256 MiB'
	contains expected '42 other +256 MiB'
	reports hosts
	cmp out expected
	cat hosts/*.jsonl | reports -
	cmp out expected
	{ head -c -1 hosts/1.jsonl && cat hosts/2.jsonl; } | reports -
	cmp out expected
	reports hosts hosts/1.jsonl
	cmp out expected
	contains err 'named more than once'
}

@test "a recording that is read twice is pointed out" {
	cat job.jsonl job.jsonl | reports -
	contains out '^Warning +the recording was read more than once'
}

@test "CRLF, a byte-order mark, blank lines, key order and nulls change nothing" {
	reports job.jsonl
	mv out expected
	sed 's/$/\r/' job.jsonl >crlf
	{ printf '\xef\xbb\xbf' && cat job.jsonl; } >bom
	sed 's/^/\n \t\n/' job.jsonl >blank
	jq -cS . job.jsonl >sorted
	head -c -1 job.jsonl >unterminated
	sed 's/"origin"/"rank":null,&/; s/"calls":7/&.0/' job.jsonl >pandas
	for file in crlf bom blank sorted unterminated pandas; do
		reports $file
		cmp out expected
		same "$(<err)" ""
	done
}

@test "a cut-off last line costs a note and only that row" {
	head -c -20 job.jsonl >cut.jsonl
	reports cut.jsonl
	same "$(<err)" "stepscope: cut.jsonl: line $(wc -l <job.jsonl): note: ignoring a last line that was cut off"
	contains out '^Warning +the recording has no end row'
	contains out '^Lost +none so far'
	contains out 'resident at end +80.0 MiB +192 MiB'
	job b | cat cut.jsonl - | reports -
	contains err 'cut off'
	contains out '^Memory +512 MiB'
}

@test "each unknown kind and field gets one note" {
	reports job.jsonl
	mv out expected
	{ sed 's/"faults"/"joules":1,&/' job.jsonl && row weather '"a":1' && row weather '"a":2'; } >new.jsonl
	reports new.jsonl
	cmp out expected
	same "$(wc -l <err)" 2
	contains err "line 9: note: ignoring unknown field 'joules'"
	contains err "note: ignoring unknown kind 'weather'"
}

@test "what is no recording is refused" {
	: >empty
	echo 'pid,bytes' >table
	tail -n +2 job.jsonl >headless
	xz <job.jsonl >packed
	jq . job.jsonl >indented
	for file in empty table headless indented "$STEPSCOPE" /dev/zero; do
		refuses 1 'line 1: not a recording.*stepscope record' report "$file"
	done
	refuses 1 'packed: line 1: .*xz.*xzcat' report packed
	refuses 1 'cannot open missing: No such file' report missing
	mkdir folder
	refuses 1 'folder holds no \*.jsonl' report folder
}

@test "a damaged recording is refused with its line and cause" {
	damaged() {
		sed "$1" job.jsonl >bad
		refuses 1 "bad: line $2" report bad
	}
	damaged '1s/"format":1/"format":2/' '1: format 2 is newer.*upgrade'
	damaged '7s/"cpu_node":0/"cpu_node":"0"/' "7: 'cpu_node' must be an integer"
	damaged '7s/"bytes":/&-/' "7: 'bytes' must be 0 or more"
	damaged '7s/"cpu_node":0,//' "7: the first_touch row lacks 'cpu_node'"
	damaged '5s/0x1/1/' "5: 'start' must be a string such as"
	damaged '3s/01-02/02-30/' "3: 'timestamp' must be"
	damaged 's/"count":9/"n":9/' "22: 'histogram' must be"
	damaged '4s/.....$//' '4: the line stops short'
	damaged '4s/,/;/' '4: not valid JSON'
	damaged '4s/.*/[]/' "4: not an object with a 'kind'"
	{ header a && head -c $((5 * MIB)) /dev/zero; } >bad
	refuses 1 'line 2: the line is longer than 4 MiB' report bad
}

@test "a job's text stays text" {
	job a '\u001b[2J\n%s\u009b' >odd.jsonl
	reports odd.jsonl
	contains out '\\x1b\[2J\\x0a%s\\xc2\\x9b'
	same "$(LC_ALL=C tr -d '\n -~' <out)" ""
	fits_a_screen
	reports -f json odd.jsonl
	same "$(jq -r '.processes[0].comm' out)" $'\e[2J\n%s\xc2\x9b'
	same "$(LC_ALL=C tr -d '\n -~' <out)" ""
}

@test "-o replaces a file whole, through a link, keeping its mode" {
	seq 10000 >old
	chmod 640 old
	ln -s old link
	reports -o link job.jsonl
	same "$(<out)" ""
	reports job.jsonl
	cmp out old
	same "$(stat -c %a old) $(readlink link)" "640 old"
}

@test "-o damages nothing when report fails" {
	mkdir kept
	echo precious >kept/old
	refuses 1 'not a recording' report -o kept/old /dev/null
	(ulimit -f 1 && refuses 1 'kept/old: File too large' report -f json -o kept/old job.jsonl)
	same "$(ls -A kept) $(<kept/old)" "old precious"
	ln job.jsonl alias
	refuses 2 'would overwrite' report -o alias job.jsonl
	refuses 2 'would overwrite' report -o alias .
	refuses 2 'would overwrite' report -o alias - <job.jsonl
	job | cmp - alias
}

@test "write errors are reported" {
	refuses 1 '/dev/full: No space left' report -o /dev/full job.jsonl
	refuses 1 'missing/out: No such file' report -o missing/out job.jsonl
	for arguments in "report job.jsonl" schema --help; do
		run -1 bash -c "\"\$0\" $arguments >/dev/full" "$STEPSCOPE"
		[[ $output == *"standard output: No space left"* ]]
	done
}

@test "wrong usage is one line and status 2" {
	refuses 2 'no verb'
	refuses 2 "'dance' is not a verb" dance
	refuses 2 'name a recording' report
	refuses 2 "'xml' is not a format; use text, json, folded" report -f xml job.jsonl
	refuses 2 "option '--loud'; see 'stepscope report --help'" report --loud job.jsonl
	refuses 2 'requires an argument' report job.jsonl -o
	refuses 2 "unexpected argument 'x'" schema x
	reports --help
	contains out '^Usage: stepscope report .*RECORDING'
}

@test "the schema accepts recordings and added fields, and rejects wrong rows" {
	check_schema job.jsonl
	sed 's/"faults"/"joules":1,&/' job.jsonl >changed
	check_schema changed
	for change in 's/"cpu_node":0/"cpu_node":"0"/' 's/"cpu_node":0,//' 's/"bytes":/&-/' 's/0x1/1/' \
		's/"count":9/"n":9/' 's/"host":"n1",//' 's/T03/ 03/' 's/"launch"/"lunch"/' 's/"format":1/&0/'; do
		sed "$change" job.jsonl >changed
		run -1 check_schema changed
		[[ $output == changed:* ]]
	done
}

@test "docs/fields.md is what tools/reference prints" {
	"$TESTS/../tools/reference" "$STEPSCOPE" | diff - "$TESTS/../docs/fields.md"
}

@test "a real recording of each format opens whole" {
	for file in "$TESTS"/recordings/format-*.jsonl; do
		"$STEPSCOPE" report -f json "$file" >report.json 2>err
		same "$(<err)" ''
		same "$(jq -c '[.memory.first_touch_bytes, (.steps | map(.complete + .partial) | add),
			(.launches, .ranges, .ioctls, .mappings | map(.calls) | add)]' report.json)" \
			"$(jq -sc 'def total($kind; f): map(select(.kind == $kind) | f) | add;
			[total("first_touch"; .bytes), total("step"; .steps),
			 total("launch", "range", "ioctl", "mapping"; .calls)]' "$file")"
		check_schema "$file"
	done
}
