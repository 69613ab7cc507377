#compdef stepscope
# Completion of stepscope for zsh.

# Sets below (commands), operands, and known: the options, as _arguments takes them.
_stepscope_describe() {
	case $1 in
	# @COMMANDS@
	*) return 1 ;;
	esac
}

# usage: _stepscope_list [COMPADD_OPTION...] many|signed VALUE...
_stepscope_list() {
	local at=$argv[(I)(many|signed)] expl
	compset -P '*,'
	[[ $argv[at] == signed ]] && compset -P '[+-]'
	_wanted values expl value compadd -qS , -- $argv[at+1,-1]
}

_stepscope_command() {
	local -a below known
	local operands state state_descr line context curcontext=$curcontext
	local -A opt_args
	local -i dashes=$words[(i)--]

	_stepscope_describe "$1" || return
	if (($#below)); then
		_arguments : $known ': :->word' '*:: :->below' && return
		case $state in
		word) _describe command below ;;
		below) _stepscope_command "${1:+$1 }$words[1]" ;;
		esac
	elif [[ $operands == command ]] && ((dashes < CURRENT)); then
		shift $dashes words
		((CURRENT -= dashes))
		_normal
	elif [[ $operands == file ]]; then
		_arguments -s -S : $known '*:recording:_files'
	else
		_arguments -s : $known
	fi
}

_stepscope_command ''
