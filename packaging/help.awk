# Turns one command's --help, printed without wrapping, into records with tabs between their fields:
#
#   command NAME SUMMARY
#   usage   ARGUMENTS
#   word    WORD                        a command below this one, as in "ctl start"
#   before  LINE                        text above the options
#   group   TITLE
#   option  LONG ARGUMENT SHORT TEXT    ARGUMENT is =NAME, [=NAME] or -; SHORT is a letter or -
#   after   LINE                        text below them
#   term    NAME TEXT                   a line of a table there

BEGIN {
	OFS = "\t"
	place = "before"
	print "command", command, summary
}

/^(Usage|  or): / {
	sub(/^[^:]*: +stepscope /, "")
	$0 = substr($0, length(command) + 2)
	print "usage", $0
	if ($2 ~ /^[a-z]+$/)
		print "word", $2
	next
}

/^(  -., |      )--[a-z]/ {
	place = "after"
	short = /^  -/ ? substr($0, 4, 1) : "-"
	$0 = substr($0, 9)
	match($1, /^[a-z0-9-]+/)
	long = substr($1, 1, RLENGTH)
	argument = substr($1, RLENGTH + 1)
	sub(/^[^ ]+ */, "")
	if ($0 == "")
		getline
	sub(/^ +/, "")
	print "option", long, argument == "" ? "-" : argument, short, $0
	next
}

/^ [^ ].*:$/ {
	print "group", substr($0, 2, length($0) - 2)
	next
}

/^  [a-z]/ {
	name = $1
	sub(/^ +[^ ]+ +/, "")
	print "term", name, $0
	next
}

/^ / {
	print "help.awk: cannot place this line of 'stepscope " command " --help': " $0 >"/dev/stderr"
	exit 1
}

/./ { print place, $0 }
