/* The thread that sweeps pending commands while a tracer listens, and once more at exit. */
#pragma once

#include <stdbool.h>

/* To be called after a command has become pending. False if no sweep will come. */
bool watcher_ensure(void);
