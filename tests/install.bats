#!/usr/bin/env bats
# make install, the package, the tarball, the manual pages and the completions. The packages are
# made of the tests' own build; tools/fresh tries the hardened one, and installs it.
# shellcheck disable=SC2016,SC2154 # inner shells and jq expand them; helpers.bash sets the variables

load helpers
load gpus

TOP=$(realpath "$TESTS/..")
TREE=$BATS_FILE_TMPDIR/staged/opt/tools

# Never rebuilds what other tests may be running.
run_make() {
	local folder
	folder=$(realpath --relative-base="$TOP" "$BUILD")
	make -s -C "$TOP" -o all -o "$folder/libinternal.a" -o "$folder/user/main.o" BUILD="$folder" \
		DIST="$BATS_FILE_TMPDIR" "$@"
}

main_job() {
	"$TESTS/fresh/job.sh" "$WORKLOADS/simulation" "$@"
}

# Each command, and after a colon its long options, from argp's --usage. The pages come from --help.
list_options() {
	local command
	{
		sed -nE 's/^\t\{ "([a-z]+)", [a-z_]+_main,.*/\1/p' "$TOP/user/main.c"
		printf 'ctl %s\n' start stop status
	} | while read -r command; do
		# shellcheck disable=SC2086 # it may be two words
		echo "$command:$(ARGP_HELP_FMT=rmargin=4000 "$STEPSCOPE" $command --usage |
			grep -oP '(?<!start )\[\K--[a-z][a-z0-9-]*' | sort -u | xargs)"
	done
}

setup() {
	unsanitized 'the binary needs libraries that no package may need'
	cd "$BATS_FILE_TMPDIR" || return
}

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	! is_sanitized || return 0
	(umask 077 && run_make install DESTDIR="$PWD/staged" PREFIX=/opt/tools)
	list_options >options.txt
	contains options.txt '^record:.* --pid '
}

@test "install puts everything below DESTDIR, readable by all, and enables nothing" {
	local file
	same "$(find staged ! -type d ! -path 'staged/opt/tools/*' -o ! -perm -o=r -o -perm /go=w -o -type l)" ''
	cmp "$STEPSCOPE" "$TREE/bin/stepscope"
	diff -r "$TOP/docs" "$TREE/share/doc/stepscope/docs"
	for file in "$TOP"/{LICENSE,deploy/*}; do [[ -s $TREE/share/doc/stepscope/${file#"$TOP"/} ]]; done
	contains "$TREE/lib/systemd/system/stepscope.service" '^ExecStart=/opt/tools/bin/stepscope daemon '
	same "$(grep -rlF "$PWD" staged)" ''
	cc -fsyntax-only -I "$TREE/include" -x c - <<<'#include <stepscope.h>'
	PYTHONPATH=$TREE/share/stepscope/python /usr/bin/python3 -Bc 'import stepscope'
}

@test "a moved tree finds its library, also through a link" {
	ln -s "$TREE/bin/stepscope" linked
	same "$(./linked env -f plain | head -n 1)" "LD_PRELOAD=$(realpath "$TREE")/lib/stepscope/libstepscope.so"
}

@test "uninstall removes its own files and no others" {
	cp -a staged again
	echo other | tee again/opt/tools/{bin/other,share/man/man1/stepscope-other.1}
	run_make uninstall DESTDIR="$PWD/again" PREFIX=/opt/tools
	same "$(find again -name '*stepscope*' -o -type f | sort | xargs)" \
		'again/opt/tools/bin/other again/opt/tools/share/man/man1/stepscope-other.1'
}

@test "a bad PREFIX, and a binary that cannot run here, are refused before anything is installed" {
	local setting
	for setting in PREFIX=relative 'PREFIX=/a b' STEPSCOPE_FOR_BUILD=/dev/null; do
		run make_fails "$setting"
		[[ $status == 0 && $output == *"${setting%%=*}"* && ! -e refused ]] || fail "$output"
	done
}

make_fails() {
	! run_make install DESTDIR="$PWD/refused/" "$1"
}

@test "each verb has a page with all its options, and groff has no warning" {
	local command options option page
	for page in "$TREE"/share/man/man1/*; do
		MANWIDTH=80 LC_ALL=C.UTF-8 man --warnings=w -l "$page" 2>warnings >"${page##*/}.txt"
		same "$(<warnings)" ''
	done
	while IFS=: read -r command options; do
		contains stepscope.1.txt "^ +stepscope-${command% *}\\(1\\)"
		page=$(<"stepscope-${command% *}.1.txt")
		for option in $options; do
			[[ $page =~ $'\n'\ {7}(-.,\ )?${option}[^a-z-] ]] || fail "the page of $command lacks $option"
		done
	done <options.txt
	contains stepscope-record.1.txt '^ {7}-p, --pid=PID\[,PID\]$'
	contains stepscope-record.1.txt '^ {14}These processes, their threads and their descendants$'
}

# completes SHELL_COMMAND SETUP ALL_KEYS: types lines into that shell on a terminal, where a tab
# completes and ALL_KEYS insert every match, and compares the arguments that stepscope then gets.
completes() {
	local command options typed completed
	cd "$BATS_TEST_TMPDIR" || return
	touch job.jsonl
	printf '%s\n' "$2" 'stepscope() { echo "$*" >>got; }' >setup
	while IFS='|' read -r typed completed; do
		printf 'stepscope %b\n' "$typed" >&4
		echo "$completed"
	done 4>keys >expected <<-END
		rec\\t--dur\\t|record --duration
		report -f perf\\t|report -f perfetto
		report --format=mark\\tjo\\t|report --format=markdown job.jsonl
		report --measure blo\\t|report --measure blocked_ns
		record --step=lib.so:f --output=jo\\t|record --step=lib.so:f --output=job.jsonl
		record -s memory,+hea\\t|record -s memory,+heap
		record -d jo\\t|record -d jo
		record -i 1s -- sha256s\\t|record -i 1s -- sha256sum
		ctl --socket stop star\\t--wai\\t|ctl --socket stop start --wait
		ctl stop --wai\\t|ctl stop --wai
		nonsense --he\\t|nonsense --he
	END
	while IFS=: read -r command options; do
		printf 'stepscope %s --%b\n' "$command" "$3" >>keys
		echo "$command $options" >>expected
	done <"$BATS_FILE_TMPDIR/options.txt"
	{ echo '. ./setup' && cat keys && echo exit; } |
		env -i PATH=/usr/bin HOME="$PWD" TERM=dumb timeout "$PATIENCE" script -qec "$1" /dev/null >screen
	# zsh leaves an = after an option that takes a value, and the order of matches is the shell's.
	diff <(sorted_words expected) <(sorted_words got)
}

sorted_words() {
	jq -Rr '[splits(" +") | rtrimstr("=")] | sort | join(" ")' "$1"
}

@test "bash completes verbs, options, values, files and commands" {
	completes 'bash --norc' ". $TREE/share/bash-completion/completions/stepscope" '\e*'
}

@test "bash-completion finds the file by itself" {
	completes 'bash --norc' "XDG_DATA_DIRS=$TREE/share; . /usr/share/bash-completion/bash_completion" '\e*'
}

@test "zsh completes the same" {
	completes 'zsh -f' "fpath+=($TREE/share/zsh/site-functions); autoload compinit; compinit -uD
		zle -C all complete-word _generic; bindkey -e '^T' all
		zstyle ':completion:all:*' completer _all_matches _complete; zstyle ':completion:all:*' insert true" '\024'
}

@test "the package is clean under lintian, names what it loads, and traces a job" {
	local library package
	run_make pack-deb
	lintian --allow-root --no-cfg --no-override --fail-on error,warning stepscope_*.deb
	dpkg-deb -f stepscope_*.deb Depends Recommends >needs
	# The GPU vendors' libraries are not Debian's.
	grep -rhoP --exclude-dir={gpu,inject} '(dlopen\(|define LIBRARY )"\Klib[^"]+' "$TOP/user" >loaded
	contains loaded libmicrohttpd
	while read -r library; do
		package=$(dpkg-query -S "*/$library" | head -n 1)
		contains needs " ${package%%:*}(,| |\$)"
	done <loaded

	dpkg-deb -x stepscope_*.deb unpacked
	contains unpacked/lib/systemd/system/stepscope.service '^ExecStart=/usr/bin/stepscope '
	same "$(grep -c 'contains libperf' unpacked/usr/share/doc/stepscope/copyright)" \
		"$(nm "$STEPSCOPE" | grep -c ' perf_evsel__open$')"
	main_job "$PWD/unpacked/usr/bin/stepscope"
}

# with_glibc_alone: writes the script "bare", which runs the tarball's stepscope in a root that has
# only glibc, and bash and its terminal library as a job.
with_glibc_alone() {
	[[ ! -x bare ]] || return 0
	rm -f "$BUILD/stepscope-static" # run_make would take an old one as new
	run_make pack-tarball
	mkdir -p root/{opt,proc,sys,dev,tmp,bin,job}
	tar -xf stepscope-*.tar.gz -C root/opt --strip-components=1
	ldd /bin/bash "$WORKLOADS/simulation" root/opt/bin/stepscope | grep -oE '/\S*/(ld-|lib[cm]\.so|libtinfo)\S*' |
		sort -u | xargs cp -L --parents -t root
	cp /bin/bash root/bin
	cat >bare <<-END
		#!/bin/sh
		exec unshare --mount sh -ec 'for folder in proc sys dev; do mount --rbind /\$folder "\$0/\$folder"; done
			exec chroot "\$0" /opt/bin/stepscope "\$@"' "$PWD/root" "\$@"
	END
	chmod +x bare
}

@test "the tarball traces a job in a root with glibc alone, and holds its libraries' licences" {
	local name
	with_glibc_alone
	same "$(readelf -d root/opt/{bin/stepscope,lib/stepscope/libstepscope.so} |
		grep -oP 'NEEDED.*\[\K[^]]+' | grep -v ^ld- | sort -u | xargs)" 'libc.so.6 libm.so.6'
	same "$({ echo 2.34 && readelf -V root/opt/{bin/stepscope,lib/stepscope/libstepscope.so} |
		grep -oP 'GLIBC_\K[0-9.]+'; } | sort -V | tail -n 1)" 2.34
	for name in stepscope GPL-2 lib{bpf,dw,elf,capstone,jansson,protobuf-c,z,zstd,iberty}; do
		contains "root/opt/share/doc/stepscope/licenses/$name" Copyright
	done
	main_job "$PWD/bare"
}

@test "the tarball loads a vendor's library there" {
	with_glibc_alone
	use_nvml_stand_in
	cp "$LD_LIBRARY_PATH/libnvidia-ml.so.1" root/job
	LD_LIBRARY_PATH=/job ./bare record -s gpu -d 200ms -i 100ms -o - >trace.jsonl
	check trace - 'rows("gpu") | map(.gpu) | unique | equals([0, 1])'
}
