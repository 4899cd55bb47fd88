/* Valgrind lets a secret into a division, whose time can depend on it. Included before each source
 * file, this makes GNU as follow every division with a branch on its result, which Valgrind
 * reports. Division leaves the flags undefined, so the branch changes nothing. */
#ifndef __ASSEMBLER__
/* The idle prefix keeps the assembler from taking the instruction for the macro again. */
#define WATCH(name)                                                                                \
    __asm__(".macro " #name " divisor:vararg\n cs " #name " \\divisor\n"                           \
            "test %al, %al\n js .Lwatched\\@\n nop\n .Lwatched\\@:\n.endm");
WATCH(divb)
WATCH(divw)
WATCH(divl)
WATCH(divq)
WATCH(idivb)
WATCH(idivw)
WATCH(idivl)
WATCH(idivq)
#undef WATCH
#endif
