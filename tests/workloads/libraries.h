/* The functions that the solver workload finds in shared libraries. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

int runtime_launch(int value);
int plugin_launch(int value);

#ifdef __cplusplus
}
#endif
