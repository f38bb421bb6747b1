# Turns the output of --help into roff. With `command` set, it is the help of that command.
function roff(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    return "\\&" text
}

function end_paragraph() {
    if (paragraph == "example") print ".EE"
    paragraph = ""
}

NR == 1 {
    sub(/^[Uu]sage: /, "")
    print command ? ".SH \"ZCACHE " toupper(command) "\"" : ".SH SYNOPSIS"
    print ".B " roff($0)
    if (!command) print ".SH DESCRIPTION"
    next
}

/^$/ { end_paragraph(); next }

/^Options of every command:$/ { paragraph = "repeated" }
paragraph == "repeated" { next }

/^[A-Z].*:$/ && !paragraph {
    print ".SS " roff(substr($0, 1, length($0) - 1))
    paragraph = /^Examples/ ? "example" : "table"
    if (paragraph == "example") print ".EX"
    next
}

paragraph == "example" { print roff(substr($0, 3)); next }

# A term, then its meaning after two spaces or on the next line.
/^  [^ ]/ {
    sub(/^ +/, "")
    meaning = ""
    if (match($0, /  +/)) {
        meaning = substr($0, RSTART + RLENGTH)
        $0 = substr($0, 1, RSTART - 1)
    }
    print ".TP\n.B " roff($0)
    if (meaning) print roff(meaning)
    paragraph = "table"
    next
}

{
    if (!paragraph) print ".PP"
    sub(/^ +/, "")
    print roff($0)
    paragraph = "text"
}

END { end_paragraph() }
