/* Gives the terminal back when stepscope ends without closing its screen. */
#pragma once

#include <stdbool.h>

/* Saves the modes of the terminal `fd`, and catches each signal that would end the program. */
void rescue_prepare(int fd);

/* What leaves the screen. It is added to what was given before. */
void rescue_add_sequence(const char *sequence);

/* Whether the screen is open. */
void rescue_arm(bool is_armed);

/* Restores the terminal if the screen is open. Never blocks, and is safe in a signal handler. */
void rescue_now(void);
