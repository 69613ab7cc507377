# Runs diff, and checks its JSON.
# shellcheck disable=SC2016 # jq expands the filters

# diffs STATUS ARGUMENT...: leaves the streams in out and err.
diffs() {
	local status=0
	"$STEPSCOPE" diff "${@:2}" >out 2>err || status=$?
	((status == $1)) || fail "status $status, not $1:" "$(<err)" "$(<out)"
}

# holds FILTER: each result of FILTER on out is true, and there is one.
holds() {
	jq -e 'def measure($name): [.measures[] | select(.name == $name)][0];
		def near($value; $error): (. - $value | fabs) <= $error;
		['"$1"'] | length > 0 and all(. == true)' out >/dev/null || fail "not all of: $1" "$(<out)"
}
