# Checks the output of list_sites (the file named by `sites`) against objdump's (standard input).
# Prints a line for each disagreement.

function complain(text) {
	print text ": " $0
}

BEGIN {
	FS = "\t"
	EMULATED = "^(push +%r|(bnd )?j[a-z]+ +[0-9a-f]+|nop *$)"
	SKIPPED = "^(endbr64|(data16 |cs )*nop|xchg +%ax,%ax|(cmp|test) +[^(:]*$|sub +[$]0x[0-9a-f]+,%rsp$|" \
		"(mov[a-z]*|add|sub|and) +[^(:]*,%r1[01][dwb]?$|lea .*,%r1[01]d?( |$))"
	expected["moved"] = EMULATED
	expected["return"] = "^(repz |bnd )?ret"
	expected["leave"] = "^(bnd )?j"
	expected["reenter"] = "^(bnd )?jmp +[0-9a-f]+"
	while ((getline line <sites) > 0) {
		split(line, word, " ")
		if (word[1] == "function") {
			start = word[2]
			complete = word[3] == "proved" || word[3] == "no_exit"
			continue
		}
		if (word[1] == "size") {
			if (complete)
				size[start] = word[3]
			continue
		}
		if (!index(kinds[word[2]] " ", " " word[1] " "))
			kinds[word[2]] = kinds[word[2]] " " word[1]
		if (word[1] == "moved") {
			moved_to[start] = word[2]
			stack_bytes[start] = word[3]
		}
	}
}

function from_hex(text,    i, value) {
	for (i = 1; i <= length(text); i++)
		value = value * 16 + index("0123456789abcdef", substr(text, i, 1)) - 1
	return value
}

function check_site(    count, kind, i) {
	count = split(kinds[address], kind, " ")
	for (i = 1; i <= count; i++) {
		if (kind[i] in expected && $2 !~ expected[kind[i]])
			complain("not fit for " kind[i])
		if (kind[i] == "return_site" && previous !~ /^(addr32 |bnd )?call +[0-9a-f]+/)
			complain("follows no call")
	}
	delete kinds[address]
}

function check_return() {
	if (from_hex(address) >= function_end)
		function_end = 0
	else if (!(address in kinds) || (kinds[address] " ") !~ / return /)
		complain("a ret is missed")
}

function check_prologue() {
	if (address == moved_to[prologue]) {
		if (lowered != stack_bytes[prologue])
			complain("the stack is " lowered " bytes lower")
		prologue = ""
	} else if ($2 !~ SKIPPED) {
		complain("skipped")
		prologue = ""
	} else if ($2 ~ /^sub .*,%rsp$/) {
		lowered += from_hex(substr($2, index($2, "x") + 1, index($2, ",") - index($2, "x") - 1))
	}
}

{
	address = $1
	if (address in size)
		function_end = from_hex(address) + size[address]
	if (function_end && $2 ~ expected["return"])
		check_return()
	if (address in kinds)
		check_site()
	if (address in moved_to) {
		prologue = address
		lowered = 0
	}
	if (prologue != "")
		check_prologue()
	previous = $2
}

END {
	for (address in kinds)
		print "no instruction starts at " address ":" kinds[address]
}
