#ifndef SERVER_BASE_SYSTEMD_H
#define SERVER_BASE_SYSTEMD_H

/* Sends a state such as READY=1 to the service manager, if there is one: see sd_notify(3). */
void systemd_notify(const char *state);

#endif
