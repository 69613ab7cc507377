#!/usr/bin/env bats
# The HTML report's NUMA matrices, memory charts, flame graphs and embedded source.

load helpers
load made_up
load html

HOSTILE='</script><img src=x onerror=alert(1)>'

# frame FUNCTION FILE LINE [MODULE]
frame() {
	printf '{"function":"%s","file":"%s","line":%d,"module":"%s"}' "$1" "$2" "$3" "${4-/home/u/job}"
}

# site NUMBER OWN FRAME...: innermost first.
site() {
	local IFS=,
	row site "\"site\":$1,\"frame\":$2,\"frames\":[${*:3}]"
}

# at SECONDS KIND FIELDS: a row of process 1, that long after the header.
at() {
	row "$2" '"pid":42,"key":1,"interval_ns":1000000000,'"$3" | sed "s/04:05Z/04:$(printf %02d $((5 + $1)))Z/"
}

# first_touch SECONDS TID CPU_NODE PAGE_NODE MIB SITE [FIELDS]
first_touch() {
	at "$1" first_touch "\"tid\":$2,\"cpu_node\":$3,\"page_node\":$4,\"bytes\":$(($5 * MIB)),\"site\":$6,\"region\":1,\"backing\":\"anon\",\"page_size\":4096${7-}"
}

job() {
	local main
	main=$(frame main /build/app/main.c 20)
	header job
	site 1 1 "$(frame dgemm /usr/include/blas.h 7 /usr/lib/libblas.so)" "$(frame fill /build/app/main.c 10)" "$main"
	site 2 0 "$(frame "$HOSTILE" /build/app/main.c 12)" "$main"
	row region '"pid":42,"key":1,"region":1,"start":"0x1000","end":"0x4001000","backing":"anon","site":2'
	first_touch 1 42 0 0 48 1
	first_touch 2 43 1 0 16 2 ',"site_estimated":true'
	row resident '"pid":42,"key":1,"region":1,"phase":"end","node":0,"bytes":'$((56 * MIB))
	row resident '"pid":42,"key":1,"region":1,"phase":"end","node":1,"bytes":'$((8 * MIB))
	at 3 migration '"from_node":0,"to_node":1,"cause":"balancing","bytes":'$((6 * MIB))
	at 3 migration '"from_node":0,"to_node":1,"cause":"request","bytes":'$((2 * MIB))
	at 3 migration '"to_node":1,"cause":"request","bytes":'"$MIB"
	at 3 access '"tid":43,"method":"pmu","cpu_node":1,"page_node":0,"samples":700'
	at 1 heap '"tid":42,"site":1,"allocations":30,"bytes":1920,"frees":30,"freed_bytes":1920,"temporaries":0,"histogram":[{"low_ns":1024,"high_ns":1152,"count":25},{"low_ns":1920,"high_ns":2048,"count":5}]'
	at 1 heap_sizes '"size_class_bytes":64,"allocations":30,"bytes":1920'
	at 1 footprint "\"requested_bytes\":$MIB,\"peak_requested_bytes\":$((40 * MIB)),\"resident_bytes\":$((64 * MIB)),\"virtual_bytes\":$((80 * MIB))"
	end_row
}

# hot FILE...: a recording in which line 1 of each file is hot.
hot() {
	local file number=0
	header hot
	for file; do
		site $((++number)) 0 "$(frame f "$file" 1)"
		first_touch 1 42 0 0 1 $number
	done
	end_row
}

setup_file() {
	browser_start
	mkdir -p tree/app
	seq -f 'line_%g();' 30 | sed "12s|.*|\t$HOSTILE \xff\x1b[2J|" >tree/app/main.c
	touch -d 2025-01-01 tree/app/main.c
	job >job.jsonl
	reports -f html --embed-source=tree -o job.html job.jsonl
	same "$(<err)" 'stepscope: embedded 11 lines of app/main.c'
}

teardown_file() {
	browser_stop
}

@test "the matrices and charts have the recording's amounts" {
	in_browser job.html <<'PY'
same(page.texts("#first-touch-matrix td[class]"), ["48.0 MiB75%", "–", "16.0 MiB25%", "–"])
same(page.texts("#first-touch-matrix .remote"), ["16.0 MiB25%"])
same(page.texts("#pmu-matrix .remote"), ["700100%"])
same(page.text("#migration-matrix .moved"), "8.00 MiB100%")
same(page.count("#hinting-matrix"), 0)
tips = page.texts("#numa path title, #placement path title, #memory path title, #heap path title")
for tip in ("node 1, at the end: 8 MiB", "thread 43, on node 0: 16 MiB",
            "main.c:12 anon 0x1000, on node 0: 56 MiB", "requested from the heap: peak 40 MiB",
            "virtual: peak 80 MiB", "all: peak 64 MiB", "remote: peak 16 MiB", "64 B: 30", "1.02 us: 30"):
    assert tip in tips or tip.replace(" MiB", ".0 MiB") in tips, (tip, tips)
same(page.texts("#region-table tbody td")[2:6], ["main.c:10 fill", "75%, thread 42", "64.0 MiB", "25%"])

# The peak passed within a second; after it, 1 MiB stayed requested and 64 MiB resident to the end.
requested, resident = page.eval("""["s0", "s1"].map((series) => {
    const line = document.querySelector(`#memory .line.${series}`);
    const [start, end] = [0, line.getTotalLength()].map((at) => line.getPointAtLength(at));
    return [start.y, end.y, end.x] })""")
pixels_per_mib = (requested[0] - resident[0]) / 24
same(round((requested[1] - resident[1]) / pixels_per_mib), 63)
assert resident[2] > 840
PY
}

@test "the time that a filter left out has no line" {
	reports -f html --since 1s -o late.html job.jsonl
	in_browser late.html <<'PY'
line, axis = page.eval("""[".line.s0", ".axis"].map((part) => {
    const box = document.querySelector(`#memory figure:last-child ${part}`).getBBox();
    return [box.x, box.width] })""")
same(round((line[0] - axis[0]) / axis[1], 1), 0.5)
PY
}

@test "a flame graph zooms by a click, goes back, searches and folds" {
	in_browser job.html <<PY
panel = ".flame-panel[data-measure=first_touch_bytes] "
share = lambda selector: round(page.box(panel + selector)["width"] / page.box(panel + ".flame")["width"], 2)
same(page.texts("#flame .flame-tabs button"), ["Heap bytes", "Allocations", "First touch", "Remote touch", "Mapped"])
page.click("button[data-measure=first_touch_bytes]")
same(page.texts(panel + ".flame .own"),
     ["main main.c:20 · ~64.0 MiB", "fill main.c:10 · 48.0 MiB", "$HOSTILE main.c:12 · ~16.0 MiB"])
same(share(".flame .library"), 0.75)
same(page.texts(panel + "tbody td")[:3], ["main.c:10 fill", "48.0 MiB", "75%"])

page.click(panel + ".flame .inferred")
same((share(".flame .inferred"), page.count(panel + ".flame .library")), (1, 0))
box = page.box(panel + ".flame .inferred")
page.call("Input.dispatchMouseEvent", type="mouseMoved", x=box["x"] + 9, y=box["y"] + 9)
same(page.texts(panel + ".flame-tip > *"), ["$HOSTILE", "main.c:12 · your code",
     "~16.0 MiB, 25% of all", "~ the stack of 100% of it was inferred"])
page.click(panel + ".flame-back")
same(share(".flame .inferred"), 0.25)

page.type(panel + ".flame-search", "DGEMM")
same(page.text(panel + ".flame-found"), "48.0 MiB matches, 75% of all")
same(page.count(panel + ".match"), 1)
same(page.count("img"), 0)
PY
}

@test "many deep stacks make a small graph that keeps every byte, with its libraries folded" {
	{
		header many
		# shellcheck disable=SC2016 # for jq
		jq -nc '{timestamp: "2026-01-02T03:04:05Z", host: "n1"} as $row | range(1; 1501) as $site |
			($row + {kind: "site", $site, frame: (if $site == 1 then 30 else 3 end), frames: [
				(range(if $site == 1 then 30 else 3 end) | {function: "f\(.)_\($site)", module: "/usr/lib/libx.so"}),
				{function: "main", file: "/m.c", line: 1, module: "/m"}]}),
			($row + {kind: "heap", pid: 1, key: 1, $site, interval_ns: 1, bytes: 0, frees: 0, freed_bytes: 0, temporaries: 0,
				allocations: (if $site == 1 then 8501 else 1 end)})'
		end_row
	} >many.jsonl
	reports -f html -o many.html many.jsonl
	in_browser many.html <<'PY'
same(page.texts(".flame button"), ["all 10,000", "main m.c:1 · 10,000", "f29_1 8,501", "f0_1 8,501", "[smaller frames] 1,499"])
page.click(".flame-fold")
same(page.count(".flame .library"), 30)
same(page.count("#numa, #placement, #memory, #source"), 0)
PY
}

@test "embedded source has figures in its margin, stays text, and is a click from the top lines" {
	in_browser job.html <<PY
same(page.texts(".listing tbody th"), [str(line) for line in range(6, 17)])
same(page.texts("#line-0-10 td:not([hidden])"), ["1.88 KiB", "30", "48.0 MiB", "", "line_10();"])
same(page.texts("#line-0-12 td:not([hidden])"),
     ["", "", "~16.0 MiB", "~16.0 MiB", "\t$HOSTILE " + r"\xff\x1b[2J"])
page.click("#source-columns button:last-child")
assert "64.0 MiB" in page.texts("#line-0-12 td:not([hidden])")
page.click("#top-heap_bytes a")
same(page.text("tr:target .text"), "line_10();")
same(page.count(".doubt, img"), 0)
PY
}

@test "a finding's line is embedded though it is not among the top ones, and its name links to it" {
	local second freed='"temporaries":0,"histogram":[{"low_ns":64,"high_ns":72,"count":1000000}]'
	{
		header churn
		site 1 0 "$(frame "$HOSTILE" /build/app/main.c 25)"
		site 2 0 "$(frame fill /build/app/main.c 3)"
		for second in 1 2 3 4; do
			at $second heap '"tid":42,"site":1,"allocations":1000000,"bytes":32000000,"frees":1000000,"freed_bytes":32000000,'"$freed"
			at $second heap '"tid":42,"site":2,"allocations":2000000,"bytes":8192000000,"frees":2000000,"freed_bytes":8192000000,"temporaries":0'
		done
		end_row
	} >churn.jsonl
	reports -f html --top 1 --embed-source=tree -o churn.html churn.jsonl
	in_browser churn.html <<PY
same(page.texts(".finding dt"), ["Evidence", "Line", "Advice"])
same(page.text(".finding dd code"), "/build/app/main.c:25 in $HOSTILE")
same(page.texts(".listing tbody th"), [str(line) for line in (*range(1, 8), *range(21, 30))])
page.click(".finding dd a")
same(page.texts("tr:target td:not([hidden])")[-2:], ["4,000,000", "line_25();"])
same(page.count("img"), 0)
PY
	reports -f html churn.jsonl
	contains out '<dt>Line</dt><dd><code>/build/app/main.c:25 in &'
}

@test "without the option no source is read; with it, the folder is the working one" {
	(cd tree && reports -f html ../job.jsonl && ! grep -q line_10 out && same "$(<err)" '')
	(cd tree && reports -f html --embed-source ../job.jsonl && grep -q line_10 out)
	refuses 1 'cannot use nowhere for --embed-source' report -f html --embed-source=nowhere job.jsonl
}

@test "only source text below the folder is embedded" {
	mkdir -p root/.hidden root/folder.c root-2
	echo SECRET | tee root-2/outside.c root/.hidden/keys.py root/passwords.txt >root/large.c
	truncate -s 5M root/large.c
	printf 'SECRET\0' >root/binary.c
	echo welcome >root/inside.c
	ln -s ../root-2/outside.c root/link.c
	ln -s ../root-2 root/linked
	ln -s passwords.txt root/disguised.c
	ln -s inside.c root/alias.c
	mkfifo root/fifo.c
	hot "$PWD/root-2/outside.c" ../root-2/outside.c link.c linked/outside.c .hidden/keys.py \
		passwords.txt disguised.c large.c binary.c fifo.c folder.c alias.c >guards.jsonl
	reports -f html --embed-source=root guards.jsonl
	same "$(grep -c SECRET out) $(grep -c welcome out)" '0 1'
	same "$(LC_ALL=C sort err | cut -d ' ' -f 2-)" "\
2 source files were not found below $(realpath root); name the sources' folder with --embed-source=FOLDER
did not embed .hidden/keys.py: it is hidden, or in a hidden folder
did not embed binary.c: it is not text
did not embed disguised.c: its name is not that of a source file
did not embed fifo.c: it is not a regular file that can be read
did not embed folder.c: it is not a regular file that can be read
did not embed large.c: it is larger than 4 MiB
did not embed link.c: it leads out of the folder
did not embed linked/outside.c: it leads out of the folder
did not embed passwords.txt: its name is not that of a source file
embedded 1 line of inside.c, which may have changed since the recording"
}

@test "the longest suffix wins, a library's file needs its folder, and changes are told" {
	mkdir -p match/b
	echo right >match/b/x.c
	echo WRONG | tee match/x.c >match/util.h
	touch -d 2026-06-01 match/b/x.c
	touch -d 2025-01-01 match/empty.c
	hot /a/b/x.c /usr/include/z/util.h /a/empty.c >match.jsonl
	reports -f html --embed-source=match match.jsonl
	same "$(grep -c WRONG out)" 0
	contains out '<summary>b/x.c <span class="doubt">changed or copied after'
	contains out 'embedded: not the file that ran'
}

@test "a host with one node gets its totals, and no matrix" {
	hot /a.c /b.c >one.jsonl
	reports -f html one.jsonl
	contains out 'First touched</dt><dd>2.00 MiB'
	same "$(grep -c 'first-touch-matrix' out)" 0
}
