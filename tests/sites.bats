#!/usr/bin/env bats
# The places of probes in real libraries, checked against objdump.
#
# needs no quiet
# shellcheck disable=SC2016,SC2154 # awk expands its programs; helpers.bash sets the variables

load helpers

setup() {
	[[ $(uname -m) == x86_64 ]] || skip 'only x86-64 code is decoded'
	cd "$BATS_FILE_TMPDIR" || return
}

# library NAME: the path of an installed library whose name starts so.
library() {
	PATH=$PATH:/sbin:/usr/sbin ldconfig -p | awk -v name="$1" 'index($1, name) == 1 && /x86-64/ { print $NF; exit }'
}

# A library is compared up to this address, since objdump takes a minute for all of PyTorch.
LAST_MIB=${SITES_MIB-32}

# disassemble FILE: a line "ADDRESS<tab>INSTRUCTION" for each instruction. Symbols slow objdump
# down, and are removed first.
disassemble() (
	set -o pipefail
	objcopy -j .text -j '__libc*' -j '.plt*' -j .init -j .fini --strip-all "$1" code 2>/dev/null
	objdump -d --no-show-raw-insn --stop-address=$(((LAST_MIB + 1) << 20)) code |
		awk -F ':\t' 'NF == 2 { print substr($1, match($1, /[^ ]/)) "\t" $2 }'
)

# disassembly FILE: the same, kept between runs, since a large library takes long.
disassembly() {
	local folder=${XDG_CACHE_HOME:-$HOME/.cache}/stepscope id
	id=$(readelf -n "$1" | awk '/Build ID/ { print $3 }')
	[[ $id ]] || id=$(sha1sum <"$1" | cut -d ' ' -f 1)
	id+=-$LAST_MIB
	if [[ ! -f $folder/$id.objdump.gz ]]; then
		mkdir -p "$folder"
		disassemble "$1" | gzip -1 >"$folder/$id.$$"
		same "${PIPESTATUS[*]}" '0 0'
		mv "$folder/$id.$$" "$folder/$id.objdump.gz"
	fi
	gzip -dc "$folder/$id.objdump.gz"
}

# agrees_with_objdump FILE: leaves the sites in the file "sites".
agrees_with_objdump() {
	"$WORKLOADS/list_sites" "$1" >sites
	awk -v last="$(printf %16x $((LAST_MIB << 20)))" '
		$1 == "function" { is_compared = sprintf("%16s", $2) < last "" } is_compared' sites >compared
	disassembly "$1" | awk -v sites=compared -f "$TESTS/sites.awk" >complaints
	same "$(grep -v '^a ret is missed' complaints | head)" ''
	# A ret is dead after a call that never returns, which a compiler does not always know.
	(($(wc -l <complaints) <= 3)) || fail "$(head complaints)"
}

# mostly_proved LEAST_FUNCTIONS: of the functions that return, at most 1% are refused.
mostly_proved() {
	awk -v least="$1" '
		$1 == "function" && $3 != "no_exit" { total++; refused += $3 != "proved" }
		END { print refused " of " total " refused"; exit total < least || refused * 100 > total }' sites
}

@test "each site in libc is an instruction of the right kind" {
	agrees_with_objdump "$(library libc.so.6)"
	mostly_proved 2000
	contains sites '^function \w+ no_exit abort$'
	contains sites '^function \w+ proved malloc$'
	contains sites '^moved '
}

@test "each site in libstdc++ is an instruction of the right kind" {
	agrees_with_objdump "$(library libstdc++.so.6)"
	mostly_proved 3000
}

@test "each site in libtorch_cpu is an instruction of the right kind" {
	file=$(library libtorch_cpu.so)
	[[ $file ]] || skip 'libtorch_cpu is not installed'
	agrees_with_objdump "$file"
	mostly_proved 10000
	(($(grep -c '^function' compared) > 10000))
	contains sites '^function \w+ proved _ZN5torch8autograd6Engine7executeE'
}

@test "the tables and landing pads of gcc and clang are followed" {
	for compiler in "${CXX:-g++}" "${CLANG:-clang} --driver-mode=g++"; do
		for flags in {-O0,-O1,-O2,-Os}' '{'-fPIC -shared','-fno-PIE -no-pie','-fPIC -shared -s -fno-plt -fcf-protection'}; do
			echo "$compiler $flags"
			# shellcheck disable=SC2086 # both are lists of words
			$compiler $flags -o switches "$TESTS/workloads/switches.cpp"
			"$WORKLOADS/list_sites" switches >sites
			disassemble switches | awk -v sites=sites -f "$TESTS/sites.awk" >complaints
			same "$(<complaints)" ''
			same "$(awk '$1 == "function" && $4 ~ /^flow_[a-z_]+$/ { print $3, $4 }' sites | sort -u | grep -c ^proved)" 6
		done
	done
}

@test "the check notices a site inside an instruction, one of the wrong kind, and a missed ret" {
	printf '%s\n' 'function 10 proved f' 'size 10 9 f' 'moved 14 8 f' 'return 15 - f' 'return 17 - f' >sites
	printf '%s\t%s\n' 10 endbr64 14 'push   %rbx' 15 'mov    %rdi,%rax' 18 ret |
		awk -v sites=sites -f "$TESTS/sites.awk" >complaints
	contains complaints '^the stack is 0 bytes lower: 14'
	contains complaints '^not fit for return: 15'
	contains complaints '^no instruction starts at 17'
	contains complaints '^a ret is missed: 18'
}
