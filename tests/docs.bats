#!/usr/bin/env bats
# The manual is true: its links lead somewhere, its options exist, and its recipes work.
# shellcheck disable=SC2016,SC2154 # jq and sh expand their scripts; the helpers set the variables

load helpers
load recipes

TOP=$TESTS/..

# anchors PAGE: those that GitHub gives its headings.
anchors() {
	awk '/^```/ { code = !code } !code && sub(/^#+ /, "") {
		$0 = tolower($0); gsub(/[^a-z0-9 _-]/, ""); gsub(/ /, "-"); print }' "$1"
}

@test "each link leads to a file and a heading, and the README leads to each page" {
	local page link target status=0
	for page in "$TOP"/README.md "$TOP"/docs/*.md; do
		while read -r link; do
			target=${link%%#*}
			target=${page%/*}/${target:-${page##*/}}
			[[ -e $target && ($link != *#* || $'\n'$(anchors "$target")$'\n' == *$'\n'"${link#*#}"$'\n'*) ]] ||
				fail "${page##*/} links to $link" || status=1
		done < <(grep -oP '\]\(\K(?!https?:)[^)]+' "$page")
		[[ $page == */README.md ]] || grep -qF "(docs/${page##*/}" "$TOP/README.md" ||
			fail "the README has no link to ${page##*/}" || status=1
	done
	((status == 0))
}

@test "the manual has each option, and its commands use no other" {
	local verb words option status=0
	for verb in record top report diff check daemon ctl 'ctl start' env; do
		read -ra words <<<"$verb"
		"$STEPSCOPE" "${words[@]}" --help | grep -P '^ {2,6}-' >"$verb.help"
		while read -r option; do
			grep -qwE -- "$option" "$TOP"/docs/*.md || fail "no page has $verb $option" || status=1
		done < <(sed -nE '/--(help|usage)/d; s/^ +(-\w), (--[a-z-]+).*/(\1|\2)/p; s/^ +(--[a-z-]+).*/\1/p' "$verb.help")
		while read -r option; do
			grep -qwe "$option" "$verb.help" || [[ $verb == ctl ]] ||
				fail "the manual uses $verb $option" || status=1
		done < <(grep -ohP "stepscope $verb \\K[^|#\`>]*" "$TOP"/README.md "$TOP"/docs/*.md |
			sed 's/ -- .*//; s/"[^"]*"//g' | grep -oP '(^| )\K--[a-z-]+' | sort -u | grep -vx -e --help)
	done
	((status == 0))
}

@test "the recipes work on a running solver" {
	local name
	prepare_commands
	ln -s "$WORKLOADS/simulation" solver
	start simulation
	export PID=${pid[simulation]}
	for name in check steps numa cpu heap timeline diff top query; do
		recipe $name recipes | sed 's/-d 30s/-d 1s -i 500ms/' >$name.sh
		timeout "$PATIENCE" sh -e $name.sh </dev/null >$name.out 2>$name.err || fail "$name:" "$(<$name.err)"
	done
	finish simulation
	contains check.out time_step
	contains steps.html time_step
	contains numa.out 'simulation\.c:'
	contains cpu.err '^On a CPU'
	gzip -t cpu.pb.gz
	contains heap.folded 'main \(.*simulation\.c'
	grep -qa 'step 19' window.pftrace
	contains diff.out 'Step time'
	contains top.out "^ *$PID .*simulation"
	same "$(wc -l <query.out)" "$(($(wc -l <tables/step.csv) - 1))"
}
