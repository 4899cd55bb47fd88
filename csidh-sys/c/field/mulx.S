/* The limb kernels of scalar.h with MULX and ADX, for the System V calling convention.
 *
 * Products keep a window of eight limbs in r8 .. r15. A row adds rdx times the eight limbs at rsi,
 * and shifts the window down a limb as it goes, so that one short loop serves every length. */
#if defined(__x86_64__) && !defined(_WIN32)

#ifdef __APPLE__
#define NAME(name) _csidh_mulx_##name
#else
#define NAME(name) csidh_mulx_##name
#endif

.macro FUNCTION name
    .p2align 5
    .globl \name
#ifdef __ELF__
    .hidden \name
    .type \name, @function
#endif
\name:
.endm

.macro SAVE
    .irp register, rbx, rbp, r12, r13, r14, r15
    push %\register
    .endr
.endm

.macro RESTORE
    .irp register, r15, r14, r13, r12, rbp, rbx
    pop %\register
    .endr
.endm

/* Applies `op memory, register` or `op register, memory` across the window. */
.macro FROM_MEMORY op, base
    .set offset, 0
    .irp register, r8, r9, r10, r11, r12, r13, r14, r15
    \op offset(\base), %\register
    .set offset, offset + 8
    .endr
.endm

.macro STORE_WINDOW base
    .set offset, 0
    .irp register, r8, r9, r10, r11, r12, r13, r14, r15
    mov %\register, offset(\base)
    .set offset, offset + 8
    .endr
.endm

.macro CLEAR_WINDOW
    .irp register, r8d, r9d, r10d, r11d, r12d, r13d, r14d, r15d
    xor %\register, %\register
    .endr
.endm

.macro COLUMN index, first, below, here, above
    .if \index >= \first
    mulx 8 * \index(%rsi), %rax, \here
    adcx %rax, \below
    adox \above, \here
    .else
    mov \above, \here
    .endif
.endm

/* Takes the limbs at rsi from `first` on. Needs rbp = 0 and clear flags, and r8 copied to rbx,
 * where the limb that leaves the window ends up. */
.macro ROW first
    COLUMN 0, \first, %rbx, %r8, %r9
    COLUMN 1, \first, %r8, %r9, %r10
    COLUMN 2, \first, %r9, %r10, %r11
    COLUMN 3, \first, %r10, %r11, %r12
    COLUMN 4, \first, %r11, %r12, %r13
    COLUMN 5, \first, %r12, %r13, %r14
    COLUMN 6, \first, %r13, %r14, %r15
    COLUMN 7, \first, %r14, %r15, %rbp
    adcx %rbp, %r15
.endm

/* One row for each limb from rcx up to the address on top of the stack, storing at rdi. */
.macro ROWS accumulate
    .p2align 4
1:  mov (%rcx), %rdx
    mov %r8, %rbx
    xor %ebp, %ebp
    .if \accumulate
    adox (%rdi), %rbx
    .endif
    ROW 0
    mov %rbx, (%rdi)
    add $8, %rdi
    add $8, %rcx
    cmp (%rsp), %rcx
    jne 1b
.endm

.macro PRODUCT accumulate
    SAVE
    lea (%rdx, %rcx, 8), %rax
    push %rax
    mov %rdx, %rcx
    CLEAR_WINDOW
    ROWS \accumulate
    STORE_WINDOW %rdi
    pop %rax
    RESTORE
    ret
.endm

    .text

FUNCTION NAME(multiply_rows)
    PRODUCT 0

FUNCTION NAME(add_rows)
    PRODUCT 1

/* Doubles two limbs of the triangle and adds the square of a[index]. */
.macro DIAGONAL index, low, high
    mov 8 * \index(%rsi), %rdx
    mulx %rdx, %rax, %rdx
    adcx \low, \low
    adox %rax, \low
    adcx \high, \high
    adox %rdx, \high
.endm

FUNCTION NAME(square_block)
    SAVE
    CLEAR_WINDOW
    .irp index, 0, 1, 2, 3, 4, 5, 6, 7
    mov 8 * \index(%rsi), %rdx
    mov %r8, 8 * \index(%rdi)
    xor %ebp, %ebp
    ROW (\index + 1)
    .endr
    xor %ebp, %ebp
    .irp index, 0, 1, 2, 3
    mov 16 * \index(%rdi), %rbx
    mov 16 * \index + 8(%rdi), %rcx
    DIAGONAL \index, %rbx, %rcx
    mov %rbx, 16 * \index(%rdi)
    mov %rcx, 16 * \index + 8(%rdi)
    .endr
    DIAGONAL 4, %r8, %r9
    DIAGONAL 5, %r10, %r11
    DIAGONAL 6, %r12, %r13
    DIAGONAL 7, %r14, %r15
    lea 64(%rdi), %rdi
    STORE_WINDOW %rdi
    RESTORE
    ret

/* Finds the eight quotient limbs, stores them at rdi, and adds their product with modulus[0 .. 8). */
.macro QUOTIENTS zeros
    cmp $(\zeros), %rdx
    jne 3f
    xor %ecx, %ecx
    .p2align 4
2:  mov %r8, %rdx
    .if \zeros == 0
    imul -8(%rdi), %rdx
    mov %r8, %rbx
    .endif
    mov %rdx, (%rdi, %rcx, 8)
    xor %ebp, %ebp
    ROW \zeros
    inc %ecx
    cmp $8, %ecx
    jne 2b
    mov $8, %edx
    jmp 4f
3:
.endm

FUNCTION NAME(reduce_block)
    SAVE
    push %r8
    lea (%rsi, %rcx, 8), %rax
    push %rax
    FROM_MEMORY mov, %rdi
    .irp zeros, 0, 1, 2, 3, 4, 5, 6, 7
    QUOTIENTS \zeros
    .endr
    CLEAR_WINDOW
    /* The quotients times the rest of the modulus, from limb rdx on. */
4:  lea (%rsi, %rdx, 8), %rcx
    mov %rdi, %rsi
    lea (%rdi, %rdx, 8), %rdi
    cmp (%rsp), %rcx
    je 5f
    ROWS 1
5:  pop %rax
    pop %rax
    neg %rax
    FROM_MEMORY adc, %rdi
    STORE_WINDOW %rdi
    mov $0, %eax
    adc $0, %eax
    RESTORE
    ret

/* Four limbs of r = a + op(b, mask), with the carry kept as 0 or -1 in rax. */
.macro ADD_FOUR op, offset, r, a, b, mask
    mov \offset(\b), %r9
    mov \offset + 8(\b), %r10
    mov \offset + 16(\b), %r11
    mov \offset + 24(\b), %rbx
    .irp register, r9, r10, r11, rbx
    \op \mask, %\register
    .endr
    add %eax, %eax
    adc \offset(\a), %r9
    adc \offset + 8(\a), %r10
    adc \offset + 16(\a), %r11
    adc \offset + 24(\a), %rbx
    sbb %eax, %eax
    mov %r9, \offset(\r)
    mov %r10, \offset + 8(\r)
    mov %r11, \offset + 16(\r)
    mov %rbx, \offset + 24(\r)
.endm

FUNCTION NAME(add)
    push %rbx
    mov %r9d, %eax
    neg %eax
1:  ADD_FOUR xor, 0, %rdi, %rsi, %rdx, %r8
    ADD_FOUR xor, 32, %rdi, %rsi, %rdx, %r8
    add $64, %rdi
    add $64, %rsi
    add $64, %rdx
    sub $8, %rcx
    jne 1b
    neg %eax
    pop %rbx
    ret

FUNCTION NAME(sub_modulo)
    push %rbx
    mov %rdi, %r10
    mov %rcx, %r11
    shr $3, %r11
    xor %eax, %eax
1:  .irp offset, 0, 8, 16, 24, 32, 40, 48, 56
    mov \offset(%rsi), %r9
    sbb \offset(%rdx), %r9
    mov %r9, \offset(%r10)
    .endr
    lea 64(%rsi), %rsi
    lea 64(%rdx), %rdx
    lea 64(%r10), %r10
    dec %r11
    jne 1b
    sbb %rdx, %rdx
2:  ADD_FOUR and, 0, %rdi, %rdi, %r8, %rdx
    ADD_FOUR and, 32, %rdi, %rdi, %r8, %rdx
    add $64, %rdi
    add $64, %r8
    sub $8, %rcx
    jne 2b
    pop %rbx
    ret

#endif

#ifdef __ELF__
    .section .note.GNU-stack, "", %progbits
#endif
