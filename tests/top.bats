#!/usr/bin/env bats
# top in tmux and into pipes, on processes whose rates are known by construction.
# shellcheck disable=SC2016,SC2154 # inner shells expand; helpers.bash sets the variables

load helpers
load gpus

PROBES=(--step begin_step --launch launch_kernel -i 200ms)

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	terminal kill-server 2>/dev/null || true
	((${#pid[@]})) || return 0
	kill -KILL "${pid[@]}" 2>/dev/null || true
	wait "${pid[@]}" 2>/dev/null || true
}

terminal() {
	tmux -u -f /dev/null -S tmux.socket "$@" 3>&-
}

# open_terminal WIDTH HEIGHT: with a shell that has job control, and no line editing of its own.
open_terminal() {
	STEPSCOPE=$STEPSCOPE LC_ALL=C.UTF-8 terminal new-session -d -x "$1" -y "$2" 'PS1="$ " exec dash -i'
	enter 'stty -g >before'
}

enter() {
	terminal send-keys -l "$*"
	terminal send-keys Enter
}

# shows REGEX, or lacks REGEX: about the screen, whose lines end in ; here.
on_screen() {
	terminal capture-pane -p >screen
	tr '\n' ';' <screen | LC_ALL=C grep -qE -- "$1" || fail "no '$1' in:" "$(<screen)"
}

shows() {
	eventually on_screen "$1"
}

off_screen() {
	! on_screen "$1" 2>/dev/null || fail "'$1' in:" "$(<screen)"
}

lacks() {
	eventually off_screen "$1"
}

screen_is() {
	same "$(terminal display-message -p '#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}')" "$1"
}

# restored STATUS: the shell has its screen and its modes back, from a program that ended so.
restored() {
	eventually screen_is '0 1 0'
	rm -f status
	enter 'code=$?; stty -g >after; echo $code >status'
	eventually test -s status
	same "$(<after) $(<status)" "$(<before) $1"
}

top_pid() {
	pgrep -P "$(terminal display-message -p '#{pane_pid}')"
}

@test "the screen has the known rates in 80 columns, and sorts, scrolls, pauses and resizes" {
	start paced fast 50 slow 10 idle 0
	open_terminal 80 24
	enter "\$STEPSCOPE top -p ${pid[paced]} ${PROBES[*]} --range absent.so:f -o trace.jsonl"
	shows 'Note: [a-z]'
	shows 'PID [^;]*NAME +STEP +STEP/S +TIME [^;]*TOUCH/S +REMOTE +LAUNCH/S +IOCTL/S;'
	shows 'fast +[0-9]+ +(49\.[5-9]|50\.[0-4]) +(19\.9|20\.[01])ms [^;]* 1[23]M +[0-9<>]+% +1(49|5[01]) +(99\.[0-9]|10[01]);'
	shows 'slow +[0-9]+ +(9\.9[0-9]|10\.0) +(99\.[0-9]|10[01])ms [^;]* 2\.5M +[0-9<>]+% +(29\.[89]|30\.[0-2]) +(19\.9|20\.[01]);'
	shows 'idle( +-)+ +0 +- +- +0;'
	shows 'fast.*slow.*paced.*idle.*processes 1-4 of 4 by rate'
	terminal send-keys r
	shows 'slow.*fast.*paced.*idle.*by -rate'
	terminal send-keys N
	shows 'fast.*idle.*paced.*slow.*by name'
	terminal send-keys Left Left
	shows 'paced.*fast.*slow.*idle.*by pid'
	terminal send-keys h
	shows 'reverse the order'
	terminal send-keys h Space
	shows PAUSED
	cp screen paused
	await_row trace ".timestamp > \"$(date -u -d '+0.4 seconds' +%FT%T.%NZ)\""
	shows PAUSED
	same "$(<screen)" "$(<paused)"
	terminal send-keys Space

	terminal resize-window -x 1 -y 1
	shows '^\.?;$'
	terminal resize-window -x 80 -y 8
	terminal send-keys End
	shows 'idle[^;]*;processes [34]-4 of 4'
	terminal resize-window -x 160 -y 24
	shows 'RANK .* FAULT/S .* COLL/S .* PENDING .*processes 1-4 of 4'

	kill "$(pgrep -P "${pid[paced]}" idle)"
	lacks idle
	kill -STOP "$(pgrep -P "${pid[paced]}" fast)"
	shows 'fast +[0-9]+ +<[0-9.]+ +>[0-9.]+m?s'
	terminal send-keys q
	restored 0
	shows 'stepscope: absent.so:f never matched'
	check trace - 'rows("end") | length | equals(1)'
}

@test "names stay text, and Ctrl-Z and signals give the terminal back" {
	start paced $'\e]2;owned\a\e[2J' 0 $'bad\xff\n' 0 日本語 0
	open_terminal 120 24
	enter "\$STEPSCOPE top -p ${pid[paced]} -s ioctl -i 100ms"
	shows '\\x1b]2;owned\\x07\\x1b\[2J .*bad\\xff\\x0a .*日本語 '
	same "$(sed -n 's/日本語/wwwwww/; 5,8p' screen | awk '{ print length }' | uniq | wc -l)" 1
	[[ $(terminal display-message -p '#{pane_title}') != owned ]]
	terminal send-keys C-z
	restored 148
	enter fg
	shows 'processes 1-4'
	terminal send-keys N
	shows 'by name'
	terminal send-keys C-c
	restored 0

	enter "LC_ALL=C \$STEPSCOPE top -p ${pid[paced]} -s ioctl -i 100ms"
	shows ' \?{6} '
	kill -USR1 "$(top_pid)"
	restored 138
}

@test "a command keeps its streams, unless its output is sent to a file" {
	open_terminal 80 50
	enter '$STEPSCOPE top -s ioctl -i 100ms -- sh -c "read line; echo got \$line >got; exit 7"'
	shows 'PID .* sh '
	enter 'q'
	eventually test -s got
	restored 7
	same "$(<got)" 'got q'

	mkfifo gate
	enter '$STEPSCOPE top -s ioctl -i 100ms --command-output log --' \
		'sh -c "echo out; echo err >&2; cat; read line <gate; exit 3"'
	shows 'processes 1-1 of 1'
	terminal send-keys q
	shows 'detached; waiting for the command'
	echo >gate
	restored 3
	same "$(<log)" $'out\nerr'
}

@test "a terminal that is stalled holds up neither the trace nor its end" {
	start paced fast 50
	open_terminal 80 24
	enter "\$STEPSCOPE top -p ${pid[paced]} -s ioctl -i 50ms -o trace.jsonl"
	shows fast
	terminal send-keys C-s
	await_row trace ".timestamp > \"$(date -u -d '+0.3 seconds' +%FT%T.%NZ)\""
	kill "$(top_pid)"
	await_row trace '.kind == "end"'
	terminal send-keys C-q
	restored 0
}

@test "a pipe gets plain blocks, and its closing ends top" {
	start paced $'\e[31mred' 50 slow 10
	timeout "$PATIENCE" "$STEPSCOPE" top -p "${pid[paced]}" "${PROBES[@]}" --sort -rate 2>err |
		sed -uE '/ slow +[0-9]+ +(9\.9[0-9]|10\.0) /{ N; /red +[0-9]+ +(49\.[5-9]|50\.[0-4]) /q; }' >out
	same "${PIPESTATUS[0]}" 0
	contains out '^stepscope top '
	contains out '\\x1b\[31mred'
	same "$(tr -d '[:print:]\n' <out)" ''
}

@test "GPUs and ports need no target, and a dumb terminal gets plain text" {
	local port=class/infiniband/mlx5_0/ports/1
	use_nvml_stand_in
	mkdir -p $port/counters
	echo '4: ACTIVE' >$port/state
	echo InfiniBand >$port/link_layer
	echo '200 Gb/sec (4X HDR)' >$port/rate
	tee $port/counters/{port_{xmit,rcv}_data,symbol_error} <<<1000 >/dev/null
	open_terminal 80 24
	enter "unshare -m sh -c 'mount --bind class /sys/class &&" \
		"exec \$STEPSCOPE top -s gpu,rdma,host -i 100ms'"
	shows 'Host: CPU [0-9]+%, memory [0-9.]+[MGT] of'
	shows 'nvidia2 +75% +20G +80G +312W +61C +1980MHz .*nvidia3 +75% .* 62C '
	shows 'mlx5_0/1 +0% +0 +0 +200Gb/s +- +0 +active'
	echo 1003 >new
	mv new $port/counters/symbol_error
	shows 'mlx5_0/1 [^;]* 3 +active'
	terminal send-keys Tab
	shows 'ports 1-1 of 1'
	terminal send-keys q
	restored 0

	enter 'TERM=dumb $STEPSCOPE top -s host -i 50ms'
	shows 'Host: .*Host: '
	screen_is '0 1 0'
}

@test "wrong usage gets one line" {
	refused 2 'not a column; --sort takes pid, rank' "$STEPSCOPE" top -s host --sort size
	refused 2 'give -o a file' "$STEPSCOPE" top -s host -o -
	refused 2 'needs -- COMMAND' "$STEPSCOPE" top -s host --command-output precious
	refused 2 'no target' "$STEPSCOPE" top
	refused 125 'cannot write no/log' "$STEPSCOPE" top --command-output no/log -- true
}
