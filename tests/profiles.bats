# report's sites and exports, mostly on made-up recordings. jq, pprof and callgrind_annotate are the judges.

load helpers
load made_up
load touch_sites

# frame FUNCTION FILE LINE [MEMBERS]
frame() {
	printf '{"function":"%s","file":"/src/%s","line":%s,"module":"/opt/app","offset":"0x%x"%s}' "$1" "$2" "$3" "$3" "${4:+,$4}"
}

# site NUMBER OWN FRAME...
site() {
	local IFS=,
	row site '"site":'"$1"',"frame":'"$2"',"frames":['"${*:3}"']'
}

# of KIND FIELDS
of() {
	row "$1" '"pid":42,"key":1,"interval_ns":1,'"$2"
}

# heap SITE COUNT BYTES [FIELDS]
heap() {
	of heap '"tid":42,"site":'"$1"',"allocations":'"$2"',"bytes":'"$3"',"frees":'"$2"',"freed_bytes":'"$3"',"temporaries":'$(($2 / 2))"${4:+,$4}"
}

# job NAME RANK BASE: its sites are numbered from BASE and come last; BASE + 9 never comes.
job() {
	local base=$3 malloc='{"function":"malloc","module":"/lib/libc.so.6","offset":"0x98a00"}'
	local page='"region":1,"backing":"anon","page_size":4096,"cpu_node":0'
	header "$1"
	row node '"node":0,"cpus":"0","memory_bytes":1073741824'
	row node '"node":1,"cpus":"1","memory_bytes":1073741824'
	row process '"pid":42,"key":1,"comm":"app","origin":"attach","rank":'"$2"
	row region '"pid":42,"key":1,"region":1,"start":"0x10000000","end":"0x14000000","backing":"anon","site":'"$base"
	row region '"pid":42,"key":1,"region":1,"start":"0x10000000","end":"0x18000000","backing":"anon","site":'"$base"
	of first_touch "$page"',"tid":42,"page_node":1,"site":'$((base + 1))',"bytes":'$((60 * MIB))
	of first_touch "$page"',"tid":43,"page_node":0,"site":'$((base + 1))',"site_estimated":true,"bytes":'$((20 * MIB))
	of first_touch "$page"',"tid":42,"page_node":0,"bytes":'$((15 * MIB))
	of first_touch "$page"',"tid":42,"page_node":0,"site":'$((base + 9))',"bytes":'$((5 * MIB))
	of access '"region":1,"cpu_node":0,"page_node":1,"method":"pmu","samples":7,"site":'$((base + 4))
	of access '"region":1,"cpu_node":1,"page_node":1,"method":"pmu","samples":4,"site":'$((base + 4))
	heap "$base" 1 $((128 * MIB))
	heap $((base + 2)) 300 1200 '"min_bytes":1,"max_bytes":6,"lifetime_ns":600000,"reallocs":40,"realloc_chains":4,"longest_chain":12'
	heap $((base + 3)) 100 700 '"min_bytes":4,"max_bytes":8,"lifetime_ns":200000'
	of heap_sizes '"size_class_bytes":4,"allocations":400,"bytes":1900'
	of heap_sizes '"size_class_bytes":134217728,"allocations":1,"bytes":134217728'
	row heap_live '"pid":42,"key":1,"phase":"peak","blocks":1,"bytes":134217728,"site":'"$base"
	row heap_live '"pid":42,"key":1,"phase":"end","blocks":2,"bytes":9,"site":'$((base + 2))
	of footprint '"requested_bytes":9,"peak_requested_bytes":134217728,"resident_bytes":209715200'
	of cpu_sample '"tid":42,"step":0,"samples":1,"cpu_ns":10000000,"site":'$((base + 1))
	of cpu_sample '"tid":42,"step":1,"samples":3,"cpu_ns":30000000,"site":'$((base + 4))
	of cpu_sample '"tid":43,"step":2,"samples":5,"cpu_ns":50000000,"site":'$((base + 4))
	of blocked '"tid":43,"step":2,"waits":2,"blocked_ns":7000000,"site":'$((base + 3))
	row resident '"pid":42,"key":1,"region":1,"phase":"end","node":0,"bytes":'$((40 * MIB))
	row resident '"pid":42,"key":1,"region":1,"phase":"end","node":1,"bytes":'$((60 * MIB))
	site "$base" 1 "$malloc" "$(frame main app.c 10)"
	site $((base + 1)) 0 "$(frame fill app.c 21 '"inlined":true')" "$(frame main app.c 11)"
	site $((base + 2)) 1 "$malloc" "$(frame grow list.c 5)" "$(frame main app.c 12)"
	site $((base + 3)) 1 "$malloc" "$(frame grow list.c 5)" "$(frame main app.c 13)"
	site $((base + 4)) 0 "$(frame even tree.c 3)" "$(frame odd tree.c 9)" "$(frame even tree.c 4)" \
		"$(frame odd tree.c 9)" "$(frame main app.c 14)"
	of loss '"source":"heap","cause":"ring_full","unit":"allocations","count":17' | jq -c 'del(.pid, .key)'
	end_row 17
}

# Each measure, and the rows that jq sums for it.
declare -gA SUMS=(
	[first_touch_bytes]='select(.kind == "first_touch").bytes'
	[remote_bytes]='select(.kind == "first_touch" and .cpu_node != .page_node).bytes'
	[mapped_bytes]='select(.kind == "region" and .end == "0x18000000") | 134217728'
	[accesses]='select(.kind == "access").samples'
	[remote_accesses]='select(.kind == "access" and .cpu_node != .page_node).samples'
	[allocations]='select(.kind == "heap").allocations'
	[heap_bytes]='select(.kind == "heap").bytes'
	[temporaries]='select(.kind == "heap").temporaries'
	[peak_bytes]='select(.kind == "heap_live" and .phase == "peak").bytes'
	[live_bytes]='select(.kind == "heap_live" and .phase == "end").bytes'
	[cpu_ns]='select(.kind == "cpu_sample").cpu_ns'
	[blocked_ns]='select(.kind == "blocked").blocked_ns'
)

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	mkdir ranks
	job a 0 1 >ranks/a.jsonl
	host=n2 job b 1 62 >ranks/b.jsonl
	PPROF=$(go tool -n pprof 2>/dev/null) || true
	export PPROF
}

needs_readers() {
	[[ -x ${PPROF-} && $(command -v callgrind_annotate) ]] ||
		skip "needs go and valgrind: run tools/setup test"
}

# pprof ARGUMENT...: reads the file out, and leaves what it shows in the file shown.
pprof() {
	"$PPROF" -nodefraction=0 "$@" out >shown 2>&1 || fail "pprof failed:" "$(<shown)"
}

# annotate ARGUMENT...: likewise, without commas, margins and percentages. It must have nothing to warn of.
annotate() {
	callgrind_annotate --auto=no --threshold=100 --show-percs=no "$@" out 2>warnings | sed 's/,//g; s/^ *//' >shown
	same "$(<warnings)" ""
}

@test "an idle pool's sleeps are listed apart, unless the whole process hangs" {
	pool() {
		header a
		of cpu_sample '"tid":43,"site":1,"cpu_ns":1000000000,"samples":'"$1"
		of blocked '"tid":42,"site":1,"waits":1,"blocked_ns":3000000000'
		of blocked '"tid":43,"site":1,"waits":1,"blocked_ns":1000000000'
		for tid in {50..59}; do
			of blocked '"site":2,"waits":1,"blocked_ns":5000000000,"tid":'"$tid"
		done
		site 1 0 "$(frame load app.c 7)"
		site 2 0 "$(frame park pool.c 3)"
		end_row
	}
	pool 100 | reports -
	same "$(grep -A1 -E '^(Blocked|Idle)' out | tr -s ' ')" "Blocked 4.00 s, by line time share waits threads
 app.c:7 load 4.00 s 100% 2 2
--
Idle threads 50.0 s, by line time share waits threads
 pool.c:3 park 50.0 s 100% 10 10"
	pool 1 | reports -
	contains out '^Blocked 54.0 s'
}

@test "the summary names the lines of touches, regions, the heap and time" {
	reports ranks/a.jsonl
	same "$(awk 'length > 80' out)" ""
	contains out '^    allocated  app.c:10 main$'
	contains out '^    touched    ~app.c:21 fill \(80%, 2 threads\)$'
	contains out '^    lies on    node 0 \(40%\), node 1 \(60%\)$'
	contains out '^  app.c:21 fill +~80.0 MiB +80% +75% +2$'
	contains out '^  20% has an estimated site, and 20% has none$'
	contains out '^Heap +401 allocations of 128 MiB; 200 temporary; 40 reallocs; peak 128 MiB;'
	contains out '^  app.c:10 main +1 +128 MiB +100% +0 B$'
	contains out '^  list.c:5 grow +400 +1.86 KiB +0% +9 B$'
	contains out '^    1 B to 8 B; mean life 2.00 us; 50% temporary; 40 reallocs in 4 chains,'
	contains out '^    from app.c:12 main 75%, app.c:13 main 25%$'
	contains out '^Sizes from +4 B +128 MiB$'
	contains out '^  requested +128 MiB$'
	contains out '^  virtual +-$'
	contains out '^  tree.c:3 even +~80.0 ms +89% +8 +2$'
	contains out '^  list.c:5 grow +7.00 ms +100% +2 +1$'
	contains out '^    in malloc \(libc.so.6\) 100%$'
}

@test "the finding names the allocating line, the initialising line and the remote share" {
	reports -f json ranks/a.jsonl
	jq -r '.findings[].evidence' out >evidence
	contains evidence 'Allocated at app.c:10 main\. First touched at ~app.c:21 fill by 2 threads \(75% remote\)\.$'
	same "$(jq -c '.findings[0].details | [.allocated_at.line, .touched_at.line]' out)" '[10,21]'
	same "$(jq -c '.memory.regions[0] | [.allocated_at.line, .touched_at[0].tids, .accessed_at[0].remote_accesses, .nodes[].node]' out)" \
		'[10,[42,43],7,0,1]'
}

@test "equal lines merge across ranks whose sites are numbered differently" {
	reports -f json ranks
	same "$(jq -c '.sites.allocations | [.lines, (.top[0] | .line, .allocations, .stacks, .threads, .min_bytes, .longest_chain)]' out)" \
		'[2,5,800,2,2,1,12]'
	reports -f folded --measure first_touch_bytes ranks
	same "$(<out)" "main (app.c:11);fill (app.c:21) $((120 * MIB))
main (app.c:11);fill (app.c:21);[estimated] $((40 * MIB))
[unknown] $((40 * MIB))"
	contains err 'note: lost: 34 allocations \(heap: ring_full\)$'
}

@test "stacks that differ only in an address are one folded line" {
	{
		header a
		site 1 0 '{"function":"f","module":"/a","offset":"0x10"}'
		site 2 0 '{"function":"f","module":"/a","offset":"0x20"}'
		heap 1 1 10
		heap 2 1 5
	} >twice.jsonl
	reports -f folded twice.jsonl
	same "$(<out)" "f 15"
	contains err 'note: the recording has no end row'
}

@test "--top sets the length of the lists" {
	reports --top 1 ranks
	contains out '^On a CPU ~180 ms, by line \(top 1 of 2\)'
	contains out '^Regions \(top 1 of 2\)'
	reports --top 1 -f json ranks
	same "$(jq -c '[.sites.cpu_ns.top, .memory.regions, .footprints | length]' out)" '[1,1,1]'
}

@test "every measure's total is jq's, in JSON and in each export" {
	local measure sum
	needs_readers
	reports -f json -o all.json ranks
	same "$(jq '.sites | length' all.json)" "${#SUMS[@]}"
	for measure in "${!SUMS[@]}"; do
		sum=$(jq -s "map(${SUMS[$measure]}) | add" ranks/*)
		same "$measure $(jq ".sites.$measure.total" all.json)" "$measure $sum"
		reports -f folded --measure "$measure" ranks
		same "$measure $(awk '{ sum += $NF } END { print sum }' out)" "$measure $sum"
		reports -f callgrind --measure "$measure" ranks
		annotate --show="$measure"
		same "$measure $(awk '/ PROGRAM TOTALS/ { print $1 } /^ *[0-9]+ .*:/ { sum += $1 } END { print sum }' shown | xargs)" \
			"$measure $sum $sum"
		reports -f pprof --measure "$measure" ranks
		pprof -top -unit="$([[ $measure == *_ns ]] && echo ns || echo B)"
		contains shown "^Type: $measure$"
		contains shown "100% of $sum(B|ns)? total"
	done
}

@test "pprof sees lines, inlined frames, labels and caveats" {
	needs_readers
	reports -f pprof ranks
	pprof -top -lines -sample_index=first_touch_bytes
	contains shown '^ +160MB .* fill /src/app.c:21 \(inline\)$'
	contains shown '^ +40MB .* \[unknown\]'
	pprof -top -tagfocus=rank=0
	contains shown 'accounting for 90ms, 50.00% of 180ms total'
	pprof -top -tagfocus=step=0
	contains shown 'accounting for 20ms,'
	pprof -top -tagfocus=thread=43 -tagignore=host=n2
	contains shown 'accounting for 50ms,'
	pprof -top -sample_index=first_touch_bytes -tagfocus=site=estimated
	contains shown 'accounting for 40MB,'
	pprof -comments
	contains shown '^lost: 34 allocations'
	contains shown '^cpu_ns is sampled$'
}

@test "callgrind's inclusive costs count a recursive stack once" {
	needs_readers
	reports -f callgrind ranks
	annotate --inclusive=yes
	contains shown '^180000000 +/src/app.c:main '
	contains shown '^160000000 +/src/tree.c:even '
	contains shown '^160000000 +/src/tree.c:odd '
	contains shown '^Note: lost: 34 allocations'
	annotate --tree=caller
	contains shown '^ *20000000 +< /src/app.c:main '
}

@test "callgrind_annotate puts costs on the lines of a source file" {
	needs_readers
	seq -f 'line %g' 30 >app.c
	sed "s|/src/|$PWD/|g" ranks/a.jsonl >here.jsonl
	reports -f callgrind --measure first_touch_bytes here.jsonl
	annotate --auto=yes
	contains shown "^$((80 * MIB)) +$((20 * MIB)) +line 21$"
}

@test "steps can be chosen" {
	reports -f folded --start-step 1 --steps 1 ranks
	same "$(awk '{ print $NF }' out)" 60000000
	reports -f json --steps 2 ranks
	same "$(jq -c '.sites | [.cpu_ns.total, .cpu_ns.last_step, .blocked_ns, .allocations.total]' out)" '[80000000,1,null,802]'
	reports --start-step 2 ranks
	contains out '^On a CPU ~100 ms, steps from 2 '
	refuses 2 'heap_bytes is not kept by step' report -f folded --measure heap_bytes --steps 1 ranks
	refuses 1 'nothing to export in steps from 3; .*choose other steps' report -f pprof --start-step 3 ranks
}

@test "a wrong or empty measure is refused, with those that are there" {
	grep -v '"kind":"\(heap\|cpu\|blocked\|access\)' ranks/a.jsonl >plain.jsonl
	refuses 2 "'cycles' is not a measure; .*: first_touch_bytes, remote_bytes, mapped_bytes$" \
		report -f folded --measure cycles plain.jsonl
	refuses 1 'has no cpu_ns; .*: first_touch_bytes,' report -f pprof --measure cpu_ns -o never plain.jsonl
	[[ ! -e never ]]
	reports -f folded plain.jsonl
	contains err 'the measure is first_touch_bytes'
	header a >idle.jsonl
	refuses 1 'nothing to export; record .*-s \+heap' report -f callgrind idle.jsonl
	refuses 2 '--measure is for' report --measure cpu_ns ranks
	refuses 2 '--top is for' report -f folded --top 3 ranks
	refuses 2 '--top takes a whole number' report --top 0 ranks
}

@test "pprof is not written to a terminal" {
	local arguments status
	for arguments in '' '-o /dev/tty'; do
		status=0
		script -qec "'$STEPSCOPE' report -f pprof $arguments ranks" /dev/null </dev/null >out || status=$?
		same "$status" 2
		contains out 'binary and not for a terminal; name a file with -o'
	done
}

@test "odd names stay text in every format" {
	local name number=0
	needs_readers
	{
		header a
		for name in 'a;b' 'x\nfn=y\n1 99' '(7)' ' ' 'pass 12' '\u001b[2J\\xff é'; do
			site $((++number)) 0 '{"function":"'"$name"'"}' "$(frame main "$name" 1)"
			heap $number 1 10
		done
		end_row
	} >odd.jsonl
	reports -f folded odd.jsonl
	same "$(cut -d ';' -f 2- out | LC_ALL=C sort)" '(7) 10
\x1b[2J\xff é 10
\x20 10
a\x3bb 10
pass\x2012 10
x\x0afn=y\x0a1\x2099 10'
	reports -f callgrind odd.jsonl
	annotate
	same "$(grep -c '^10 *???:' shown)" 6
	contains shown '^10 +\?\?\?:\(7\) '
	reports -f pprof odd.jsonl
	pprof -top
	same "$(grep -c '^ *10B ' shown)" 6
	reports --top 6 odd.jsonl
	same "$(grep -c '[[:cntrl:]]' out shown | xargs)" "out:0 shown:0"
}

@test "hostile frames cost no byte of a total" {
	local number
	needs_readers
	{
		header a
		site 1 0
		site 2 99 1 null '"f"' '[[{}]]' '{}'
		site 3 0 '{"function":7,"file":{},"line":-4,"module":[],"offset":"0xfffffffffffffffff","inlined":"yes"}'
		site 4 0 '{"function":"","line":1e300,"offset":-1,"inlined":true}'
		site 5 4000 "$(jq -nc '[range(5000) | {function: "f\(.)", inlined: true}]' | tr -d '[]')"
		site 6 0 "$(jq -nc '{function: ("a" + "é" * 9000), file: ("/" * 9000), line: 1}')"
		site 6 0 "$(frame again app.c 1)"
		site 7 0 "$(jq -nc '[range(5000) | {function: "deep", inlined: true}]' | tr -d '[]')"
		site 9223372036854775807 0 "$(frame last app.c 1)"
		for number in {1..7} 9223372036854775807; do heap "$number" 1 10; done
		end_row
	} >hostile.jsonl
	reports --top 9 hostile.jsonl
	same "$(jq -R 'select(length > 80)' out)" ""
	reports -f json hostile.jsonl
	same "$(jq -c '.sites.heap_bytes | [.without_site, ([.top[].heap_bytes] | add)]' out)" '[10,70]'
	reports -f folded hostile.jsonl
	same "$(awk '{ sum += $NF } END { print sum }' out)" 80
	contains out '^\[truncated\];f4000 10$'
	reports -f callgrind hostile.jsonl
	annotate --inclusive=yes
	contains shown '^80 +\?\?\?:\[all\]'
	reports -f pprof hostile.jsonl
	pprof -top
	contains shown 'of 80B total'
}

@test "a real recording's exports have jq's totals, and record's summary is report's" {
	local sum
	needs_readers
	"$STEPSCOPE" record -s memory,stacks -o real.jsonl -- "$WORKLOADS/triad" serial 24 1 <<<'' >/dev/null 2>live
	reports real.jsonl
	same "$(<out)" "$(sed -n '/^Summary/,$p' live)"
	contains out "^  triad.c:$(marked triad.c initialises) "
	sum=$(jq -s "map(${SUMS[first_touch_bytes]}) | add" real.jsonl)
	reports -f pprof real.jsonl
	pprof -top -unit=B
	contains shown "100% of ${sum}B total"
	reports -f callgrind real.jsonl
	annotate --inclusive=yes
	contains shown "^$sum .*:\[all\]"
}
