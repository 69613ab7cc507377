# Runs the commands that the manual shows.
# shellcheck disable=SC2016,SC2154 # sh expands its scripts; helpers.bash sets the variables

# recipe NAME [PAGE]: prints the block that follows the mark of that name, by default in launching.
recipe() {
	awk -v mark="<!-- recipe: $1 -->" '$0 == mark { getline; found = 1; next }
		found && /^```/ { exit } found; END { exit !found }' "$TESTS/../docs/${2-launching}.md"
}

# stand_in NAME SCRIPT: a command for the recipes.
stand_in() {
	printf '#!/bin/sh\n%s\n' "$2" >"commands/$1"
	chmod +x "commands/$1"
}

# prepare_commands: puts "commands" on the PATH.
prepare_commands() {
	mkdir -p commands
	ln -sf "$STEPSCOPE" commands/stepscope
	stand_in sudo 'exec "$@"'
	PATH=$PWD/commands:$PATH
}

# prepare_recipes: also sets RUN and OPTIONS as launching.md does.
prepare_recipes() {
	rm -rf run1
	prepare_commands
	eval "$(recipe variables)"
	export RUN OPTIONS
}

# follow_recipe NAME [PREFIX...]: spawns it under that name.
follow_recipe() {
	recipe "$1" >"$1.sh"
	spawn "$1" "${@:2}" sh -e "$1.sh"
}
