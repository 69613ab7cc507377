# report -f markdown, on made-up recordings. Its files are read back with other people's parsers.
#
# also sanitized

load helpers
load made_up

# fabric LEAVES ADAPTERS SPINES SECONDS
fabric() {
	header a
	jq -nc --argjson leaves "$1" --argjson adapters "$2" --argjson spines "$3" \
		--argjson seconds "$4" --argjson noise 0 -f "$TESTS/jq/made_up_fabric.jq"
	end_row
}

# rank NUMBER: four steps of 100 ms. In each, 8 MB are reduced in 4 ms.
rank() {
	# shellcheck disable=SC2034 # for row
	local host=n$1 step own='"pid":42,"key":1'
	header "r$1"
	row process "$own"',"comm":"train","origin":"attach","world_size":2,"rank":'"$1"
	row group "$own"',"group":1,"runtime":"mpi","identity":"world","size":2,"own_rank":'"$1"
	for step in 0 1 2 3; do
		row step "$own"',"boundary":"train","partial":false,"steps":1,"duration_ns":100000000,"step":'$step',"start_ns":'$((step * 100000000))
		row collective "$own"',"op":"allreduce","group":1,"size_class_bytes":4194304,"interval_ns":1000000000,"calls":1,"returns":1,"bytes":8000000,"host_total_ns":4000000,"host_max_ns":4000000,"sequence_origin":"runtime","step":'$step',"first_sequence":'$step',"sequence":'$step',"start_ns":'$((step * 100000000 + 90000000))
	done
	end_row
}

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	fabric 2 4 1 6 >fabric.jsonl
	rank 0 >rank0.jsonl
	rank 1 >rank1.jsonl
	reports -f markdown -o made/here fabric.jsonl
}

# page FOLDER XPATH: of the page as GitHub's parser renders it.
page() {
	cmark-gfm --unsafe -e table -e autolink -e strikethrough "$1/report.md" |
		sed '1i <page>' | sed '$a </page>' | xmllint --xpath "$2" -
}

tooltips() {
	xmllint --xpath '//*[local-name()="title"]/text()' "$1"
}

# cell FILE KEY_COLUMN KEY COLUMN
cell() {
	python3 -c 'import csv, sys
_, path, key, value, column = sys.argv
print(*(row[column] for row in csv.DictReader(open(path), strict=True) if row[key] == value))' "$@"
}

@test "the congestion report opens with findings, and has every file that it names" {
	same "$(page made/here '//h2/text()' | paste -sd,)" \
		Findings,Configuration,Method,Utilisation,'Hot spots',Recommendations,Figures,Data
	same "$(page made/here '//@src | //@href' | cut -d'"' -f2 | sort)" \
		"$(find made/here -name '[a-z]*.*' ! -name report.md -printf '%f\n' | sort)"
	xmllint --noout made/here/{heat-map,time-series,transmit-wait,topology}.svg
}

@test "its tables hold the planted figures" {
	contains made/here/report.md '^\| Switches \| 3 in 2 tiers '
	contains made/here/report.md '^\| Link rates \| 12 at 100 Gb/s '
	# Ten links at 40%, one at 96% and one at 10%.
	contains made/here/report.md 'Mean utilisation of the links: \*\*42\.2%'
	contains made/here/report.md '^\| port_congestion \| leaf1/5 \| → spine1/1 \|'
	contains made/here/report.md '^\| port_errors \| node1 mlx5_4/1 \| ↔ leaf2/1 \|.*42'
	contains made/here/report.md '^\| leaf1/5 \| spine1/1 \| 96.0% \| 96.0% \| 12 GB/s \| 6 GB/s \| 5M/s \| 0 \|'
}

@test "its figures show the hot link, and a gap as unknown" {
	tooltips made/here/heat-map.svg >tips
	contains tips '^leaf1/5 – spine1/1: peak 96% at'
	same "$(grep unknown tips)" 'node1 mlx5_5/1 – leaf2/2: unknown at 2 s'
	tooltips made/here/topology.svg >tips
	same "$(grep -c ' – .*: 40%$' tips) $(grep -c '^leaf1/5 – spine1/1: 96%$' tips)" '10 1'
}

@test "its data is CSV and DOT" {
	same "$(cell made/here/ports.csv name leaf1/5 xmit_bytes)" 72000000000
	same "$(cell made/here/ports.csv name leaf1/5 rcv_errors)" ''
	same "$(cell made/here/port-series.csv name leaf2/2 start_s)" '0 1 4 5'
	same "$(cell made/here/port-series.csv name leaf2/2 rcv_utilization)" '0.4 0.4 0.4 0.4'
	same "$(cell made/here/hot-spots.csv rule port_congestion value)" 5000000
	dot -Tplain made/here/topology.dot >plain
	same "$(grep -c ^node plain) $(grep -c ^edge plain) $(grep -c dashed plain)" '11 12 1'
}

@test "a counter that is stuck is named, though it passes no threshold" {
	jq -c 'if .device == "leaf2" and .port == 5 then del(.xmit_wait) | .saturated = "xmit_wait" else . end' \
		"$BATS_FILE_TMPDIR/fabric.jsonl" >stuck.jsonl
	reports -f markdown -o stuck stuck.jsonl
	contains stuck/report.md 'stuck at their maximum .*: leaf2/5 \(xmit_wait\)\.$'
	same "$(cell stuck/ports.csv saturated xmit_wait name)" leaf2/5
}

@test "the mean of all links is not drawn from the few that were read last" {
	jq -c 'select(.kind != "port" or .timestamp < "2026-01-02T03:04:11Z" or .utilization == 0.96)' \
		"$BATS_FILE_TMPDIR/fabric.jsonl" >ragged.jsonl
	reports -f markdown -o ragged ragged.jsonl
	tooltips ragged/time-series.svg >tips
	contains tips '^mean of all links: peak 42'
}

@test "a threshold that is set is the one in force" {
	reports -f markdown -o lenient --threshold hot_port=99% fabric.jsonl
	contains lenient/report.md '^\| hot_port \(set\) \| 99% '
	contains lenient/time-series.svg '>hot: 99%<'
}

@test "without ports, it reports steps, ranks and bandwidth" {
	reports -f markdown -o job rank0.jsonl rank1.jsonl
	same "$(page job '//h2/text()' | paste -sd,)" \
		Findings,Configuration,Method,Steps,Ranks,Bandwidth,'Other measurements',Data
	contains job/report.md '^\| Ranks \| 2 of 2 '
	same "$(cell job/steps.csv rank_steps 2 mean_ns)" '100000000 100000000 100000000 100000000'
	same "$(cell job/ranks.csv host n1 rank)" 1
	same "$(cell job/bandwidth.csv op allreduce bus_bytes_per_s)" 2000000000
	xmllint --noout job/{step-times,rank-steps,bandwidth}.svg
}

@test "a recording from the first release, and an empty one, have a report" {
	reports -f markdown -o old "$TESTS/recordings/format-1.jsonl"
	contains old/report.md '^## Steps'
	header a >empty.jsonl
	reports -f markdown -o empty empty.jsonl
	same "$(ls empty) $(page empty '//h2/text()' | paste -sd,)" 'report.md Findings,Configuration,Method'
}

@test "a name stays text in every file" {
	# shellcheck disable=SC2016 # Markdown, not shell
	local name='=1+1 <b>&amp;"|[a](b) *c* `d` \N http://e.f ![g](h)'
	jq -c --arg name "$name" '(.. | select(. == "leaf1" or . == "train" or . == "n1")) |= $name + "\u001b\n\uffff"' \
		fabric.jsonl rank0.jsonl rank1.jsonl >named.jsonl
	reports -f markdown -o named named.jsonl
	xmllint --noout named/*.svg
	# U+FFFF may stand in Markdown, but not in the XML that it is read back as.
	LC_ALL=C sed -i 's/\xef\xbf\xbf//g' named/report.md
	same "$(page named 'count(//b | //em | //code[not(parent::pre)] | //a[@href != .] | //img[@src = "h"])')" 0
	same "$(page named 'string(//tr[td[1] = "port_congestion"][count(td) = 7]/td[2])')" "$name\\x1b\\x0a/5"
	same "$(cell named/hot-spots.csv rule port_congestion port | cut -c1-9)" "'=1+1 <b>"
	dot -Tjson named/topology.dot | jq -r '.objects[]._ldraw_[].text // empty' >labels
	grep -qF -- "$name" labels
}

@test "a new report replaces the old one, and none of the user's files" {
	cp -r made/here again
	echo mine >again/notes.txt
	echo '// mine now' >>again/topology.dot
	reports -f markdown -o again rank0.jsonl
	same "$(cd again && echo *)" 'notes.txt report.md step-times.svg steps.csv topology.dot'
	cp again/report.md kept
	refuses 1 'again/topology.dot .* would be overwritten' report -f markdown -o again fabric.jsonl
	cmp kept again/report.md
}

@test "it writes through no link, and over no recording" {
	mkdir linked own
	ln -s ../target linked/report.md
	refuses 1 'linked/report.md .* would be overwritten' report -f markdown -o linked rank0.jsonl
	rm linked/report.md
	ln -s ../target linked/.stepscope-files
	reports -f markdown -o linked rank0.jsonl
	[[ ! -e target ]]
	cp rank0.jsonl own/steps.csv
	refuses 1 'own/steps.csv .* would be overwritten' report -f markdown -o own own/steps.csv
}

@test "it needs a folder" {
	refuses 2 'name a folder with -o' report -f markdown fabric.jsonl
	refuses 1 'rank0.jsonl is not a folder' report -f markdown -o rank0.jsonl fabric.jsonl
	refuses 1 'cannot write to /proc/none' report -f markdown -o /proc/none fabric.jsonl
}
