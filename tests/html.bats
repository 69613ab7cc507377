#!/usr/bin/env bats
# report -f html in headless Chromium: the frame, findings and steps. Every in_browser also asserts
# that there was no console error and no request.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load helpers
load made_up
load html

# steps COUNT SLOW: a process whose steps take 100 ms, but for one that loads data for 200 ms more.
steps() {
	header one
	row process '"key":1,"pid":42,"comm":"trainer","origin":"attach"'
	jq -nc --argjson count "$1" --argjson slow "$2" 'range($count) as $step
		| (if $step == $slow then 200e6 else 0 end) as $extra
		| {kind: "step", timestamp: "2026-01-02T03:04:05Z", host: "n1", key: 1, pid: 42, $step,
			steps: 1, boundary: "train", partial: false, duration_ns: (100e6 + $extra),
			start_ns: ($step * 100e6 + if $step > $slow then 200e6 else 0 end),
			faults: (if $step == $slow then 75 else 5 end), data_loading_ns: (10e6 + $extra),
			forward_ns: 30e6, backward_ns: 60e6, other_ns: 0}'
	end_row
}

setup_file() {
	browser_start
	steps 30 17 >steps.jsonl
	reports -f html -o steps.html steps.jsonl
	"$WORKLOADS/made_up_cluster" cluster hosts=2 ranks=16 steps=40 late=5 >/dev/null
	reports -f html -o cluster.html cluster
}

teardown_file() {
	browser_stop
}

@test "the slowest step is open, with its causes, phases and counters; clicks and keys open others" {
	in_browser steps.html <<-'EOF'
		same(page.text("h1"), "trainer")
		same(page.texts("header dd:not(.note)")[2:4], ["100 ms", "300 ms"])
		same(page.text("#step h3"), "Step 17")
		same(page.texts("#step-causes td"), ["loading data", "200 ms", "100%"])
		same(page.texts("#step-phases tr:last-child td"), ["data loading", "210 ms", "10.0 ms", "+200 ms"])
		same(page.texts("#step-counters td"), ["Page faults", "75", "5", "+70"])

		page.click('#step-times [data-key="4"]')
		same((page.text("#step h3"), page.count("#step-causes")), ("Step 4", 0))
		page.key("ArrowRight")
		same(page.text("#step h3"), "Step 5")
		page.click("#step-earlier")
		page.key("Enter")
		same(page.text("#step h3"), "Step 3")
		page.click('#step-times [data-key="9"]', down=-1)
		same(page.text("#step h3"), "Step 9")
		page.click('.finding a[href="#step=17"]')
		same(page.text("#step h3"), "Step 17")
		page.follow("#step=21")
		same(page.text("#step h3"), "Step 21")
	EOF
}

@test "findings come first, as in the JSON report, and sections without data are left out" {
	reports -f json cluster
	in_browser cluster.html <<-'EOF'
		import json
		findings = json.load(open("out"))["findings"]
		assert "rank 5" in findings[0]["summary"].lower()
		same(page.text("section h2"), "Findings")
		same(page.texts(".finding h3"), [finding["summary"] for finding in findings])
		for part in ("evidence", "advice"):
		    assert findings[0][part] in page.texts(".finding dd")
		same(page.texts("nav a:not(.brand)"), page.texts("section > h2"))
		same(page.count("#numa, #heap, #gpus, #fabric"), 0)
		page.click('.finding a[href="#steps"]')
		assert 0 <= page.box("#steps", scroll=False)["top"] < 100
	EOF
}

@test "a click on the heat map opens that step of that rank, and its table sorts and filters" {
	in_browser cluster.html <<-'EOF'
		def ranks():
		    names = page.texts("#step-ranks tbody tr:not([hidden]) button")
		    return [int(name.split()[1]) for name in names]

		assert "for rank 5 on" in page.text("#step p")
		peaks = page.texts("#rank-steps figure:not([hidden]) [data-key] title")
		same({peak.split()[1] for peak in peaks}, {"5"})
		assert all(36 <= float(peak.split()[5]) <= 44 for peak in peaks), "40 ms were planted"
		page.click('#rank-steps figure:not([hidden]) [data-key="12"]', down=9.5 / 16)
		same(page.text("#step h3"), "Step 12")
		assert "for rank 9 on" in page.text("#step p")

		same((ranks()[0], len(ranks())), (5, 12))
		page.click("#step-ranks-more")
		page.click("#step-ranks th:first-child")
		same(ranks(), list(range(16)))
		# Its wait has the fewest milliseconds, though not the first digits.
		page.click("#step-ranks th:nth-child(3)")
		same(ranks()[-1], 5)
		page.type("#step-ranks-filter", "RANK node1")
		same(sorted(ranks()), list(range(8, 16)))
		page.click("#step-rank-11")
		assert "for rank 11 on" in page.text("#step p")

		page.click("#rank-steps .buttons button:last-child")
		same(page.texts("#rank-steps figure:not([hidden]) .title"), ["Step time, by rank"])
	EOF
}

@test "of many steps, the slowest is kept in full" {
	steps 4500 4321 >long.jsonl
	reports -f html -o long.html long.jsonl
	in_browser long.html <<-'EOF'
		assert page.count("#step-times [data-key]") <= 200
		page.click("#step-earlier")
		page.click('#step-times [data-key="4321"]')
		same(page.text("#step h3"), "Step 4321")
		same(page.texts("#step-causes td"), ["loading data", "200 ms", "100%"])
		page.follow("#step=4499")
		assert "Step 4499 is not kept in full" in page.text("#step p")
	EOF
}

@test "of many ranks, a step keeps the one that the others waited for" {
	"$WORKLOADS/made_up_cluster" wide hosts=4 ranks=200 steps=8 late=177 >/dev/null
	reports -f html -o wide.html wide
	in_browser wide.html <<-'EOF'
		same(page.count("#step-ranks tbody tr"), 64)
		assert "Of 200 ranks" in page.text("#step") and "for rank 177 on" in page.text("#step p")
	EOF
}

@test "it follows the dark scheme, fits a narrow window, and prints without its controls" {
	in_browser cluster.html <<-'EOF'
		def lightness(name):
		    color = page.eval(f"getComputedStyle(document.body).{name}")
		    return sum(map(int, color[4:-1].split(","))) / 3

		assert lightness("color") < 64 and lightness("backgroundColor") > 192
		page.emulate(dark=True)
		assert lightness("color") > 192 and lightness("backgroundColor") < 64
		page.resize(380)
		same(page.eval("document.documentElement.scrollWidth"), 380)
		page.emulate(media="print")
		same(page.box("nav")["height"], 0)
	EOF
}

@test "the policy stops a script and a request that got into the page, and the tests would see it" {
	sed 's|<main>|&<script>document.title = "ran"</script><img src="picture.png">|' steps.html >forged.html
	! in_browser forged.html 2>err <<<'print(page.eval("document.title"))' >out || fail 'it passed'
	same "$(<out)" 'trainer · stepscope'
	contains err 'log: .*inline script'
	contains err 'log: .*picture.png.*img-src'
}

@test "the names of a traced process, range and kernel stay text" {
	local rest=$'</script><img src=x onerror=alert(1)>"\'&lt;<!--\e[31m\xff'
	start markup_names $'</script><i>"\e\xff' "=1+1 range$rest" "@SUM(1) kernel$rest"
	trace markup_names -s +calls --step advance
	reports -f html -o names.html trace.jsonl
	iconv -f utf-8 -t utf-8 names.html >/dev/null
	! grep -q $'\e' names.html || fail 'the page holds an escape'
	in_browser names.html <<-'EOF'
		process = r'</script><i>"\x1b\xff'
		rest = r"""</script><img src=x onerror=alert(1)>"'&lt;<!--\x1b[31m\xff"""
		same(page.text("h1"), process)
		same(page.eval("document.title"), process + " · stepscope")
		assert process in page.text("#step p")
		for name in ("=1+1 range", "@SUM(1) kernel"):
		    assert name + rest in page.texts("td"), name
		same(page.count("img, [onerror]"), 0)
		same(page.count("script:not([type])"), 1)
	EOF
}

@test "summarised, missing and absurd steps, and a recording without any, give a working page" {
	local step='"key":1,"pid":42,"boundary":"f","partial":false,"start_ns":0'
	{
		header odd
		row step "$step"',"step":0,"steps":1000,"duration_ns":2000000000,"faults":3000'
		row step "$step"',"step":5000,"steps":1,"duration_ns":5,"forward_ns":9223372036854775807'
		row step "$step"',"step":4000000000000,"steps":9223372036854775807,"duration_ns":0'
	} >odd.jsonl
	reports -f html -o odd.html odd.jsonl
	in_browser odd.html <<-'EOF'
		assert "one of 1,000 steps" in page.text("#step p") and "2.00 ms" in page.text("#step p")
		same(page.texts("#step-counters td"), ["Page faults", "3", "–", ""])
	EOF
	{ header empty && end_row; } | reports -f html -
	cp out empty.html
	in_browser empty.html <<<'same((page.count("#steps, .finding"), page.count("#findings")), (0, 1))'
}
