# Runs jobs with libstepscope.so. Load it after helpers. For a whole command, use
# `record --inject -- COMMAND`; to attach later, start_injected and then attach or trace.

LIBRARY=$(realpath -m "$BUILD/libstepscope.so")

# injected_words: sets $INJECTED to the words that, before a command, give it the library.
injected_words() {
	local variables
	variables=$("$STEPSCOPE" env -f plain --library "$LIBRARY")
	mapfile -t INJECTED <<<"env"$'\n'"$variables"
}

# injected COMMAND...: runs it as a job script would, with no tracer.
injected() {
	(eval "$("$STEPSCOPE" env)" && exec "$@")
}

# spawn_injected NAME COMMAND...
spawn_injected() {
	injected_words
	spawn "$1" "${INJECTED[@]}" "${@:2}"
}

# start_injected WORKLOAD ARGUMENT...: as start.
start_injected() {
	spawn_injected "$1" "$WORKLOADS/$1" "${@:2}"
	await_line "$1" 'waiting: ready'
}
