# Completion of stepscope for bash, with or without the package bash-completion.

# Sets below (commands), operands, and known: "NAME nothing|value|optional KIND VALUE..." for each option.
_stepscope_describe() {
	case $1 in
	# @COMMANDS@
	*) return 1 ;;
	esac
}

# Sets takes, kind and values.
_stepscope_find() {
	local option name
	for option in "${known[@]}"; do
		read -r name takes kind values <<<"$option"
		[[ $name != "$1" ]] || return 0
	done
	takes=nothing kind=none
}

_stepscope_offer() {
	mapfile -t COMPREPLY < <(compgen "$@")
}

_stepscope_value() {
	local head=${1%"${1##*,}"} pids
	case $kind in
	file) compopt -o default; return ;;
	none) return ;;
	pid) pids=(/proc/[0-9]*) && values=${pids[*]#/proc/} ;;
	signed) [[ ${1#"$head"} != [+-]* ]] || head=${1::${#head}+1} ;;
	esac
	_stepscope_offer -P "$head" -W "$values" -- "${1#"$head"}"
}

_stepscope() {
	local command='' pending='' below operands known takes kind values typed word i IFS=$' \t\n'
	local line=${COMP_LINE::COMP_POINT}
	# COMP_WORDS is also split at = and :.
	read -ra typed <<<"$line"
	[[ $line != *[[:space:]] ]] || typed+=('')
	COMPREPLY=()

	_stepscope_describe ''
	for ((i = 1; i < ${#typed[@]} - 1; i++)); do
		word=${typed[i]}
		if [[ $pending ]]; then
			pending=
		elif [[ $word == -- ]]; then
			compopt -o default
			[[ $operands == command ]] || return 0
			if declare -F _command_offset >/dev/null; then
				while ((i < COMP_CWORD)) && [[ ${COMP_WORDS[i]} != -- ]]; do ((i++)); done
				_command_offset $((i + 1))
			elif ((i == ${#typed[@]} - 2)) && [[ ${typed[-1]} != */* ]]; then
				_stepscope_offer -c -- "${typed[-1]}"
			fi
			return
		elif [[ $word == -* ]]; then
			_stepscope_find "$word"
			[[ $takes != value ]] || pending=$word
		elif ((${#below[@]})); then
			command+=${command:+ }$word
			_stepscope_describe "$command" || return 0
		fi
	done

	word=${typed[-1]}
	if [[ $pending ]]; then
		_stepscope_value "$word"
	elif [[ $word == --*=* ]]; then
		_stepscope_find "${word%%=*}"
		_stepscope_value "${word#*=}"
		[[ $COMP_WORDBREAKS == *=* ]] || COMPREPLY=("${COMPREPLY[@]/#/${word%%=*}=}")
	elif [[ $word != -* && ${#below[@]} -gt 0 ]]; then
		_stepscope_offer -W "${below[*]}" -- "$word"
	elif [[ $word != -* && $operands == file ]]; then
		compopt -o default
	else
		_stepscope_offer -W "${known[*]%% *}" -- "$word"
	fi
}

complete -F _stepscope stepscope
