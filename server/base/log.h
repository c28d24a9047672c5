/* One line on standard error for each message, from any thread. */
#ifndef SERVER_BASE_LOG_H
#define SERVER_BASE_LOG_H

enum log_level { LOG_INFO, LOG_WARNING, LOG_ERROR };

/* Call before any thread starts. */
void log_at_least(enum log_level level);

/* Control characters come out as spaces, so no text can start a line of its own. */
void log_line(enum log_level level, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
