# Prints a shell's template, with the arms of its `case` in the place of the line "# @COMMANDS@".
# It reads the records of help.awk. The command '' is stepscope itself.

function quoted(text) {
	gsub(/'/, "'\"'\"'", text)
	return "'" text "'"
}

function for_zsh(text, result) {
	for (result = ""; match(text, /[][\\:]/); text = substr(text, RSTART + 1))
		result = result substr(text, 1, RSTART - 1) "\\" substr(text, RSTART, 1)
	return result text
}

function add_word(parent, word, text) {
	words[parent] = words[parent] " " quoted(shell == "zsh" && text != "" ? word ":" text : word)
}

function add_option(command, name, takes, kind, values, text, argument, action) {
	if (shell == "bash") {
		options[command] = options[command] "\n\t\t\t" quoted(name " " takes " " kind " " values)
		return
	}
	action = kind == "file" ? "_files" : kind == "pid" ? "_sequence _pids" : kind == "one" ? "(" values ")" : \
		kind == "none" ? " " : "_stepscope_list " kind " " values
	if (takes != "nothing")
		name = name (takes == "optional" ? "=-" : name ~ /^--/ ? "=" : "+")
	options[command] = options[command] "\n\t\t\t" \
		quoted("*" name "[" for_zsh(text) "]" (takes == "nothing" ? "" : ":" for_zsh(argument) ":" action))
}

BEGIN {
	commands[count = 1] = ""
	add_option("", "--help", "nothing", "none", "", "List the verbs")
	add_option("", "--version", "nothing", "none", "", "Print the version")
}

$1 == "command" {
	commands[++count] = command = $2
	if (command !~ / /)
		add_word("", command, $3)
}

$1 == "word" { add_word(command, $2, "") }
$1 == "usage" && $2 ~ /RECORDING|BEFORE/ { operands[command] = "file" }
$1 == "usage" && $2 ~ /-- COMMAND/ { operands[command] = "command" }

$1 == "option" {
	takes = $3 == "-" ? "nothing" : $3 ~ /^\[/ ? "optional" : "value"
	argument = takes == "optional" ? substr($3, 3, length($3) - 3) : substr($3, 2)
	kind = $6 != "" ? ($2 == "sources" ? "signed" : argument == "LIST" ? "many" : "one") : \
		argument ~ /^(PATH|FILE|FOLDER)$/ ? "file" : argument ~ /^PID/ ? "pid" : "none"
	add_option(command, "--" $2, takes, kind, $6, $5, argument)
	if ($4 ~ /[a-zA-Z]/)
		add_option(command, "-" $4, takes, kind, $6, $5, argument)
}

END {
	while ((getline line <template) > 0) {
		if (line !~ /# @COMMANDS@/) {
			print line
			continue
		}
		for (i = 1; i <= count; i++) {
			command = commands[i]
			printf "\t%s)\n\t\tbelow=(%s) operands=%s\n\t\tknown=(%s\n\t\t) ;;\n", quoted(command),
				substr(words[command], 2), operands[command], options[command]
		}
	}
}
