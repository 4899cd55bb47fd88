/* Contracts that execute in the checking build, which `cargo test` uses. It is not constant-time.
 */
#ifndef CSIDH_CHECK_H
#define CSIDH_CHECK_H

#ifdef CSIDH_CHECKED
#include <assert.h>
#define CHECKED 1
#define CHECK(condition) assert(condition)
#else
#define CHECKED 0
#define CHECK(condition) ((void)sizeof(condition))
#endif

#endif
