#!/usr/bin/env bats
# Whose the files are, what is never written through, and who runs the command.
# shellcheck disable=SC2016,SC2154 # jq expands the filters; helpers.bash sets the variables

load helpers

STRANGER=65533
SUDO=(env SUDO_UID=65534 SUDO_GID=65534)
# Without these capabilities root is to a folder what it is to an NFS server.
SQUASHED=(setpriv --bounding-set '-dac_override,-dac_read_search,-chown,-fowner')
# It needs no BPF, so it starts at once.
BRIEFLY=(-s host -d 10ms)
OLD=$(echo "$TESTS"/recordings/*.jsonl | cut -d ' ' -f 1)

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	unset SUDO_UID SUDO_GID
	chmod 755 .
	mkdir -m 1777 shared
	mkdir -m 700 secret
	install -d -o 65534 -g 65534 -m 700 home
	echo secret >secret/file
}

# link OWNER TARGET NAME
link() {
	ln -s "$2" "$3"
	chown -h "$1" "$3"
}

# writes PATH [PREFIX...]
writes() {
	timeout "$PATIENCE" "${@:2}" "$STEPSCOPE" record "${BRIEFLY[@]}" -o "$1" 2>writes.err ||
		fail "$(<writes.err)"
}

is_whole() {
	same "$(jq -r .kind "$1" | sed -n '1p;$p' | xargs)" 'header end'
}

# nothing_writes REGEX PATH [PREFIX...]
nothing_writes() {
	local program=("${@:3}" "$STEPSCOPE")
	refused 1 "$1" "${program[@]}" record "${BRIEFLY[@]}" -o "$2"
	refused 1 "$1" "${program[@]}" top "${BRIEFLY[@]}" -o "$2"
	refused 125 "$1" "${program[@]}" top -s ioctl --command-output "$2" -- echo ran
	refused 1 "$1|it is a link" "${program[@]}" daemon --socket control "${BRIEFLY[@]}" -o "$2"
	same "$(ls -A secret) $(<secret/file)" 'file secret'
}

# nothing_follows REGEX OWNER [PREFIX...]
nothing_follows() {
	local program=("${@:3}" "$STEPSCOPE") path
	link "$2" ../secret/file shared/last
	link "$2" ../secret/new shared/dangling
	link "$2" "$PWD/secret" shared/folder
	link 0 shared/last chained
	for path in shared/{last,dangling,folder/new} chained; do
		refused 1 "$1" "${program[@]}" report -o "$path" "$OLD"
		refused 1 "$1" "${program[@]}" ctl --socket control start -s host -o "$path"
		nothing_writes "$1" "$path" "${@:3}"
	done
	refused 1 "$1" "${program[@]}" diff -o shared/last "$OLD" "$OLD"
	refused 1 "$1" "${program[@]}" report -f csv -o shared/folder "$OLD"
	refused 1 "$1" "${program[@]}" report -f markdown -o shared/folder/new/deeper "$OLD"
	refused 1 "$1" "${program[@]}" daemon --socket shared/folder/control "${BRIEFLY[@]}"
	same "$(ls -A secret) $(<secret/file)" 'file secret'
}

@test "no verb follows another user's symbolic link, anywhere in a path" {
	nothing_follows "another user's symbolic link" $STRANGER
}

@test "without privileges, a report follows a colleague's link, but not one that anyone could plant" {
	local user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
	cp "$STEPSCOPE" program
	install -m 644 "$OLD" old.jsonl
	install -d -o $STRANGER -g 65534 -m 775 team
	link $STRANGER ../home team/results
	link $STRANGER ../home shared/results
	"${user[@]}" ./program report -o team/results/report old.jsonl
	"${user[@]}" ./program diff -o team/results/diff old.jsonl old.jsonl
	refused 1 "another user's symbolic link" "${user[@]}" ./program report -o shared/results/planted old.jsonl
	refused 1 "another user's symbolic link" "${user[@]}" ./program record "${BRIEFLY[@]}" -o team/results/recording
	refused 1 "another user's symbolic link" "${user[@]}" --inh-caps +dac_override --ambient-caps +dac_override \
		./program report -o team/results/privileged old.jsonl
	same "$(echo home/*)" 'home/diff home/report'
}

@test "under sudo, the invoker's link leads only where the invoker may write" {
	nothing_follows 'where that user cannot write' 65534 "${SUDO[@]}"
	ln secret/file home/hard
	nothing_writes 'where that user cannot write' home/hard "${SUDO[@]}"
	link 0 "$PWD/secret/file" home/renamed
	nothing_writes 'where that user cannot write' home/renamed "${SUDO[@]}"
	ln -P home/renamed home/hard_to_link
	nothing_writes 'hard link' home/hard_to_link "${SUDO[@]}"
}

@test "under sudo, a link does not win the invoker a file that they may only write" {
	install -m 666 /dev/null common
	link 65534 ../common home/soft
	ln common home/hard
	nothing_writes "another user's file" home/soft "${SUDO[@]}"
	nothing_writes "another user's file" home/hard "${SUDO[@]}"
	same "$(stat -c '%u %a %s' common)" '0 666 0'
}

@test "the daemon removes old files where only the invoker may look" {
	local daemon=("$STEPSCOPE" daemon --socket shared/control "${BRIEFLY[@]}" --keep-files 1 -o)
	for _ in 1 2; do "${SUDO[@]}" "${SQUASHED[@]}" "${daemon[@]}" home/; done
	same "$(stat -c %u home/*.jsonl)" 65534
}

@test "a planted file, FIFO or hard link is not written to" {
	install -o $STRANGER -m 666 /dev/null shared/file
	mkfifo -m 666 shared/fifo
	chown $STRANGER shared/fifo
	ln secret/file shared/hard
	nothing_writes "another user's file" shared/file
	nothing_writes "another user's file" shared/fifo
	nothing_writes 'hard link' shared/hard
	refused 1 "another user's file" "$STEPSCOPE" report -o shared/fifo "$OLD"
	same "$(stat -c %s shared/file)" 0
	"$STEPSCOPE" report -o shared/file "$OLD"
	"$STEPSCOPE" report -o shared/hard "$OLD"
	same "$(stat -c %u shared/file) $(<secret/file)" '0 secret'
}

@test "another user's list of a report's files removes none of root's" {
	"$STEPSCOPE" report -f csv -o shared "$OLD"
	chown $STRANGER shared/.stepscope-files
	"$STEPSCOPE" report -f markdown -o shared "$OLD"
	[[ -s shared/header.csv ]]
}

@test "devices, open descriptors, and one's own FIFOs and links are written to" {
	writes /dev/null
	writes /dev/stdout >redirected
	writes /dev/stdout "${SUDO[@]}" | cat >piped
	writes >(cat >substituted)
	wait $!
	mkfifo home/fifo
	chown 65534 home/fifo
	cat home/fifo >through_fifo &
	writes home/fifo "${SUDO[@]}"
	wait $!
	link 0 secret scratch
	writes scratch/by_root "${SUDO[@]}"
	link 65534 ../shared home/work
	link 65534 work/by_invoker home/latest
	writes home/latest "${SUDO[@]}"
	writes home/latest "${SUDO[@]}"
	for file in redirected piped substituted through_fifo secret/by_root shared/by_invoker; do
		is_whole $file
	done
	"${SUDO[@]}" "$STEPSCOPE" report -f csv -o home/work/new/tables "$OLD"
	same "$(stat -c %u shared/new/tables/* | sort -u)" 65534
	link 0 loop loop
	refused 1 'Too many levels' "$STEPSCOPE" record "${BRIEFLY[@]}" -o loop
}

@test "a recording is private to the invoker, also over an older file and from the daemon" {
	umask 0
	echo old >older
	writes plain
	writes older "${SUDO[@]}"
	writes secret/new "${SUDO[@]}"
	"${SUDO[@]}" "$STEPSCOPE" daemon --socket control "${BRIEFLY[@]}" -o shared/
	same "$(stat -c '%u:%g %a' plain)" '0:0 600'
	same "$(stat -c '%u:%g %a' older secret/new shared/* | uniq -c | xargs)" '3 65534:65534 600'
}

@test "under sudo, a home that admits only its user takes a recording" {
	refused 1 'Permission denied' "${SQUASHED[@]}" "$STEPSCOPE" record "${BRIEFLY[@]}" -o home/new
	for _ in new existing; do
		writes home/new "${SUDO[@]}" "${SQUASHED[@]}"
		is_whole home/new
	done
	refused 1 'absent' "${SUDO[@]}" "${SQUASHED[@]}" "$STEPSCOPE" record -o home/unused -s calls --step absent -p $BASHPID
	same "$(ls home) $(stat -c '%u %a' home/new)" 'new 65534 600'
}

@test "--as-invoker runs the command as that user, with nothing of root's" {
	local script='grep -E "^(Uid|Gid|Groups|Cap(Inh|Prm|Eff|Amb))" /proc/self/status; ls /proc/self/fd
		echo "$HOME $USER $LOGNAME ${SUDO_UID-none}"' name home
	IFS=: read -r name _ _ _ _ home _ < <(getent passwd 65534)
	HOME=$home USER=$name LOGNAME=$name setpriv --reuid 65534 --regid 65534 --init-groups \
		sh -c "$script" >expected
	sed -i '/^[0-9]*$/d' expected
	"${SUDO[@]}" setpriv --groups 0,7 --inh-caps +chown --ambient-caps +chown --securebits +no_setuid_fixup \
		"$STEPSCOPE" record -s ioctl -o trace.jsonl --as-invoker -- sh -c "$script" >got 7<secret/file
	diff expected <(sed '/^[0-9]*$/d' got)
	# The last is ls's own.
	same "$(grep -x '[0-9]*' got | xargs)" '0 1 2 3'
	check trace - 'rows("end")[0].exit_status | equals(0)'
	same "$("${SUDO[@]}" "$STEPSCOPE" record -s ioctl -- id -u)" 0
}

@test "--user takes a name or IDs, also in top and with --inject" {
	local name
	name=$(id -nu 65534)
	"$STEPSCOPE" top -s ioctl --user 65532:65531 --command-output log -- sh -c 'id -u; id -G'
	same "$(xargs <log)" '65532 65531'

	# The folders above this one are private.
	local open='mount -t tmpfs none /mnt && cp "$0" "${0%/*}"/{libstepscope.so,workloads/steps} /mnt &&
		chmod "$1" /mnt/libstepscope.so && exec /mnt/stepscope record --inject -s calls,heap "${@:2}"'
	unshare -m bash -c "$open" "$STEPSCOPE" 755 -o trace.jsonl --user "$name" \
		-- sh -c 'id -u >&2; exec /mnt/steps 5 0' </dev/null >steps.out 2>trace.err || fail "$(<trace.err)"
	contains trace.err '^65534$'
	check trace steps '(rows("heap_sizes") | length > 0), (source("heap").method | matches("library"))'
	refused 125 'cannot read /mnt/libstepscope.so' unshare -m bash -c "$open" "$STEPSCOPE" 700 --user "$name" -- echo ran
}

@test "a user that is unknown, or cannot be become, runs nothing" {
	refused 2 'needs sudo' "$STEPSCOPE" record --as-invoker -- echo ran
	for user in no-such-user 65532 -1:-1 4294967295:1 65534: ''; do
		refused 2 'no user' "$STEPSCOPE" record --user "$user" -- echo ran
	done
	refused 2 'who runs -- COMMAND' "$STEPSCOPE" record --user 65534 -p $BASHPID
	refused 125 'cannot become' setpriv --bounding-set -setuid "$STEPSCOPE" record -s ioctl --user 65534 -o precious -- echo ran
}
