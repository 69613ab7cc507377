/* stepscope's own lines on standard error. */
#pragma once

/* Prints "stepscope: ", the text made safe for a terminal, and a newline, in one write. */
void message(const char *format, ...) __attribute__((format(printf, 1, 2)));
