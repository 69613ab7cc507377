#!/usr/bin/env bats
# Sites name the marked lines of C, C++, Fortran and Rust programs, at -O3 and with LTO.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load helpers

# marked SOURCE MARK: the file and line, as JSON.
marked() {
	local file
	file=$(realpath "$TESTS/workloads/$1")
	jq -nc --arg file "$file" --argjson line "$(grep -nE "(/\*|//|!) .*\b$2\b" "$file" |
		tail -n 1 | cut -d: -f1)" '{$file, $line}'
}

# names_its_lines LANGUAGE SOURCE ALLOCATING_FUNCTION TOUCHING_FUNCTION MAIN
names_its_lines() {
	local build program
	for build in O3 lto; do
		program=lines-$1-$build
		start "$program"
		attach trace -p "${pid[$program]}" -i 50ms
		play "$program"
		detach trace
		finish "$program"
		check trace - '
			(rows("site") | INDEX(.site)) as $sites
			| def place: {file: .file, line};
			  def largest(key): group_by(key) | max_by(sum(.bytes));
			  (rows("first_touch") | largest(.region)) as $touches
			| $sites["\($touches | largest(.site)[0].site)"] as $touching
			| $sites["\(rows("region") | map(select(.region == $touches[0].region))[0].site)"]
			| (place | equals('"$(marked "$2" allocates)"')),
			  (.function | equals("'"$3"'")),
			  (.frames[.frame + 1] | (place | equals('"$(marked "$2" calls)"')),
				(.function | equals("'"$5"'"))),
			  ($touching | (place | equals('"$(marked "$2" touches)"')),
				(.function | equals("'"$4"'"))),
			  (., $touching | (.truncated | not), (.frames[-1].function | equals("_start")))'
	done
}

@test "C: the lines of malloc and memset, in inlined functions" {
	names_its_lines c lines.c obtain fill main
}

@test "C++: the user's lines, not those of std::vector or operator new" {
	names_its_lines cpp lines.cpp solver::grid::obtain solver::grid::fill main
}

@test "Fortran: the line of a hidden temporary" {
	names_its_lines fortran lines.f90 solver::fill solver::fill lines
}

@test "Rust: the user's lines, not those of Vec or the allocator" {
	names_its_lines rust lines.rs lines::obtain lines::fill lines::main
}

# site_of_region BYTES: a filter for the site of the region in which so many were touched.
site_of_region() {
	echo '(rows("site") | INDEX(.site)) as $sites
		| (rows("first_touch") | group_by(.region)
		   | map(select(sum(.bytes) == '"$1"'))[0][0].region) as $region
		| rows("region") | map(select(.region == $region))[-1]
		| $sites["\(.site)"] + {site_estimated}'
}

@test "a library that was closed does not get the names of the next at its address" {
	start swapper
	attach trace -p "${pid[swapper]}" -s memory -i 50ms
	kill -STOP "${pid[trace]}"
	play swapper
	kill -CONT "${pid[trace]}"
	detach trace
	finish swapper
	check trace - "($(site_of_region 1048576)"' | .module | matches("swapped-second")),'"
		($(site_of_region 524288)"' | .frames | length > 1, all(.module // "" | test("second") | not))'
}

@test "a large mapping has its line though small ones have used up the cap" {
	start swapper
	attach trace -p "${pid[swapper]}" -s memory --max-stacks 1
	play swapper
	detach trace
	finish swapper
	check trace - "$(site_of_region 8388608)"'
		| ({file, line} | equals('"$(marked swapper.c large)"')), (.site_estimated | not)'
}
