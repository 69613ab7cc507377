/* Finds cgroups' folders. */
#pragma once

/*
 * Opens a cgroup by its folder, or by its path as /proc/PID/cgroup shows it. Prints why not and
 * returns -1 otherwise.
 */
int cgroup_open(const char *path);
