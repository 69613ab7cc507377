/* The verbs. Each takes its own arguments, from the verb on, and returns the exit status. */
#pragma once

#define EXIT_USAGE 2
#define EXIT_GATE_FAILED 3
#define EXIT_GATE_UNDECIDED 4

int record_main(int argc, char **argv);
int top_main(int argc, char **argv);
int report_main(int argc, char **argv);
int diff_main(int argc, char **argv);
int check_main(int argc, char **argv);
int daemon_main(int argc, char **argv);
int ctl_main(int argc, char **argv);
int env_main(int argc, char **argv);
int schema_main(int argc, char **argv);
