/* Valgrind reports any branch or address that depends on undefined memory, so secrets are marked
 * so. */
#include "base/secret.h"
#include "csidh.h"

#ifdef CSIDH_VALGRIND

bool csidh_mark_secret(const void *bytes, size_t length) {
    VALGRIND_MAKE_MEM_UNDEFINED(bytes, length);
    return RUNNING_ON_VALGRIND;
}

bool csidh_mark_public(const void *bytes, size_t length) {
    VALGRIND_MAKE_MEM_DEFINED(bytes, length);
    return RUNNING_ON_VALGRIND;
}

#else

bool csidh_mark_secret(const void *bytes, size_t length) {
    (void)bytes, (void)length;
    return false;
}

bool csidh_mark_public(const void *bytes, size_t length) {
    (void)bytes, (void)length;
    return false;
}

#endif
