/* callgate's whole gate, for C. Link with -lcallgate_c. docs/embedding.md has the JSON of each function.
 *
 * Text is UTF-8 and ends in a zero. Every function that has `out` sets it, unless `out` is NULL, to text that
 * the caller frees with callgate_free: JSON after success, and otherwise a message that names the cause.
 * A NULL where none is allowed is such a failure. No panic leaves the library.
 *
 * Any number of threads can use one gate. A reducer is for one thread at a time.
 */
#ifndef CALLGATE_H
#define CALLGATE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct callgate_gate callgate_gate;
typedef struct callgate_reducer callgate_reducer;

/* Zero denies, and so does every failure. Compare with CALLGATE_ALLOW: an ask is not zero either. */
typedef enum { CALLGATE_DENY = 0, CALLGATE_ASK = 1, CALLGATE_PASS = 2, CALLGATE_ALLOW = 3 } callgate_verdict;

void callgate_free(char *text);

/* `options` is NULL, or has any of "home", "user_folder", "tilde", "policies", "policy_text" and "prices", which are
 * those of Rust's Builder. NULL on failure. */
callgate_gate *callgate_open(const char *options, char **out);
void callgate_close(callgate_gate *gate);

/* `out` is always a decision, whose rule is "error" after a failure. */
callgate_verdict callgate_check(const callgate_gate *gate, const char *call, char **out);  /* records nothing */
callgate_verdict callgate_decide(const callgate_gate *gate, const char *call, char **out); /* records it */
callgate_verdict callgate_submit(const callgate_gate *gate, const char *call, char **out); /* and queues an ask */

/* The rest return true on success. */
bool callgate_requests(const callgate_gate *gate, char **out);
/* `answer` is "approve", "approve-session", "approve-lease", "skip" or "deny". `note` can be NULL. */
bool callgate_answer(const callgate_gate *gate, const char *id, const char *answer, const char *by, const char *note,
                     char **out);
bool callgate_ledger(const callgate_gate *gate, uint64_t after, size_t limit, char **out);

bool callgate_modules(const callgate_gate *gate, char **out);
/* `signature` is the text of the module's .sig file, or NULL. */
bool callgate_module_add(const callgate_gate *gate, const char *name, const uint8_t *wasm, size_t size,
                         const char *signature, char **out);
bool callgate_module_rollback(const callgate_gate *gate, const char *name, char **out);
bool callgate_module_remove(const callgate_gate *gate, const char *name, char **out);

/* `options` and `snapshot` can be NULL. NULL on failure. The reducer can outlive its gate. */
callgate_reducer *callgate_reducer_open(const callgate_gate *gate, const char *options, const char *snapshot,
                                        char **out);
void callgate_reducer_close(callgate_reducer *reducer);
/* `now` is the time of events that state none, in milliseconds since 1970. */
bool callgate_reducer_feed(callgate_reducer *reducer, const uint8_t *bytes, size_t size, uint64_t now, char **out);
bool callgate_reducer_flush(callgate_reducer *reducer, char **out);
bool callgate_reducer_mark_persisted(callgate_reducer *reducer, char **out);
bool callgate_reducer_summary(callgate_reducer *reducer, char **out);
/* `out` is what callgate_reducer_open takes as `snapshot`. */
bool callgate_reducer_snapshot(callgate_reducer *reducer, char **out);

#ifdef __cplusplus
}
#endif

#endif
