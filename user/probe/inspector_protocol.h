/* What the inspector and its child say to each other, in packets on the child's standard input. */
#pragma once

/* The first number of a request. All but the last come with the file's descriptor. */
enum request {
	/* count, (symbol, with_exits)... -> SONAME, per query: indirect, (1, match)..., 0 */
	REQUEST_FIND,
	REQUEST_NEAR,	   /* name -> count, (name, distance)... */
	REQUEST_NAME_AT,   /* offset -> name */
	REQUEST_DATA,	   /* name -> found, address, size, first segment's address and offset */
	REQUEST_RETURN,	   /* offset -> allowed */
	REQUEST_RULES,	   /* module's number, offset -> as rules_reader_put() */
	REQUEST_SOURCE,	   /* module's number, offset -> count, (function, file, line)... */
	REQUEST_CONTENTS,  /* module's number, 0 -> has symbols, has lines, build ID in hex */
	REQUEST_VARIABLES, /* least size -> count, (position, size, name)... */
	REQUEST_DEMANGLE,  /* name -> name */
};

/*
 * The first number of a reply. The parent answers each one from REPLY_WANT_SHARED on with an
 * empty packet and the next file that may be the debug file, or with no file when there is none
 * left.
 */
enum reply {
	REPLY_DONE, /* whether all symbols were at hand, and the request's results */
	REPLY_NOT_NATIVE,
	REPLY_CORRUPT,
	REPLY_WANT_SHARED, /* build ID in hex and path of the file that dwz has split off */
	REPLY_WANT_DEBUG,  /* build ID in hex, debug link */
	REPLY_DEBUG_EMPTY,
	REPLY_DEBUG_MISMATCH,
	REPLY_DEBUG_CORRUPT,
	REPLY_COUNT
};

/* The child's exit status when it cannot give up its privileges. */
#define EXIT_UNCONFINED 3
