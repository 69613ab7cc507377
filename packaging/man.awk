# Writes stepscope.1 and a page for each verb into $FOLDER, from the records of help.awk.

function escaped(text) {
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	gsub(/'/, "\\(aq", text)
	gsub(/"/, "\\(dq", text)
	return text ~ /^\./ ? "\\&" text : text
}

function put(line) { print line >page }

function begin_page(name) {
	page = ENVIRON["FOLDER"] "/" name ".1"
	put(".\\\" Made from stepscope --help.")
	put(".TH " toupper(name) " 1 " date " \"" version "\" \"User Commands\"\n.nh\n.ad l")
}

function section(title) {
	if (title != current)
		put(".SH " title)
	current = title
}

function end_verb(manual, line) {
	manual = docs "/" verb ".md"
	section("SEE ALSO")
	put(".BR stepscope (1)\n.PP")
	manual = (getline line <manual) > 0 ? verb ".md" : ""
	put("\\fI" escaped(prefix "/share/doc/stepscope/docs/" manual) "\\fP")
}

$1 == "command" {
	command = $2
	is_below = command ~ / /
	is_first_usage = 1
	if (is_below) {
		section(toupper(command))
		next
	}
	if (verb)
		end_verb()
	verb = command
	verbs = verbs ".TP\n.BR stepscope\\-" verb " (1)\n" escaped($3) "\n"
	begin_page("stepscope-" verb)
	section("NAME")
	put("stepscope\\-" verb " \\- " escaped(tolower(substr($3, 1, 1)) substr($3, 2)))
	section("SYNOPSIS")
}

$1 == "usage" {
	put((is_first_usage ? "" : ".br\n") "\\fBstepscope " command "\\fP " escaped($2))
	is_first_usage = 0
}

!is_below && $1 == "before" { section("DESCRIPTION") }
!is_below && ($1 == "group" || $1 == "option") { section("OPTIONS") }
!is_below && $1 == "after" { section("NOTES") }

$1 == "before" || $1 == "after" { put(".PP\n" escaped($2)) }
$1 == "group" { put(".SS " escaped($2)) }
$1 == "term" { put(".TP\n\\fB" escaped($2) "\\fP\n" escaped($3)) }

$1 == "option" {
	argument = $3 == "-" ? "" : escaped($3)
	gsub(/[A-Z][A-Z_]*/, "\\fI&\\fP", argument)
	put(".TP\n" ($4 == "-" ? "" : "\\fB\\-" $4 "\\fP, ") "\\fB" escaped("--" $2) "\\fP" argument "\n" escaped($5))
	values = $6
	# Unless the text lists them already.
	if (gsub(/ /, ", ", values) && $5 !~ /see below/ && !index($5, substr($6, 1, index($6, " ") - 1)))
		put(".IP\nValues: " escaped(values))
}

END {
	end_verb()
	begin_page("stepscope")
	while ((getline line <template) > 0) {
		if (line == "@VERBS@")
			printf "%s", verbs >page
		else if (at = index(line, "@PREFIX@"))
			put(substr(line, 1, at - 1) escaped(prefix) substr(line, at + length("@PREFIX@")))
		else
			put(line)
	}
}
