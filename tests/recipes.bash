# Runs the commands that docs/launching.md shows.
# shellcheck disable=SC2016,SC2154 # sh expands its scripts; helpers.bash sets the variables

# recipe NAME: prints the block that follows the page's mark of that name.
recipe() {
	awk -v mark="<!-- recipe: $1 -->" '$0 == mark { getline; found = 1; next }
		found && /^```/ { exit } found; END { exit !found }' "$TESTS/../docs/launching.md"
}

# stand_in NAME SCRIPT: a command for the recipes.
stand_in() {
	printf '#!/bin/sh\n%s\n' "$2" >"commands/$1"
	chmod +x "commands/$1"
}

# prepare_recipes: sets RUN and OPTIONS as the page does, and puts "commands" on the PATH.
prepare_recipes() {
	rm -rf run1
	mkdir -p commands
	ln -sf "$STEPSCOPE" commands/stepscope
	stand_in sudo 'exec "$@"'
	PATH=$PWD/commands:$PATH
	eval "$(recipe variables)"
	export RUN OPTIONS
}

# follow_recipe NAME [PREFIX...]: spawns it under that name.
follow_recipe() {
	recipe "$1" >"$1.sh"
	spawn "$1" "${@:2}" sh -e "$1.sh"
}
