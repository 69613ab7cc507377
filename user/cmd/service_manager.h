/* Tells systemd how the daemon is doing, by the protocol of sd_notify(3). */
#pragma once

/* Sends a state such as "READY=1". Does nothing without NOTIFY_SOCKET. */
void service_manager_notify(const char *state);
