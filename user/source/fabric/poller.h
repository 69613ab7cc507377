/* The child that polls the fabric. Its standard input is a socket, on which any byte wakes it. */
#pragma once

/*
 * Followed by the board's descriptor, ADAPTER[:PORT] or nothing, the queries a second, the
 * interval in nanoseconds, and any NAME=VALUE that it is to run with.
 */
#define FABRIC_POLLER_VERB "poll-fabric"

int fabric_poller_main(int argc, char **argv);
