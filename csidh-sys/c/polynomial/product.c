/* Products by Karatsuba's identity over every pair of coefficients, with D_i = a_i b_i:
 *
 *     a_i b_j + a_j b_i = (a_i - a_j) (b_j - b_i) + D_i + D_j. */
#include "polynomial/polynomial.h"

typedef struct {
    const fe *a, *b;
    size_t a_length, b_length; /* a is the longer, or they are equal */
    fe *result, *diagonal;
} product;

/* Posts all but the D_i of coefficient k. Returns false if that is nothing. */
static bool post_pairs(csidh_context *ctx, const product *m, size_t k, bool post) {
    size_t first = k < m->a_length ? 0 : k - m->a_length + 1;
    if (first >= m->b_length || 2 * first >= k) return false;
    if (!post) return true;
    fp_sum(ctx, fp_at(ctx, m->result, k));
    for (size_t i = first; i < m->b_length && 2 * i < k; i++) {
        const fe *a_j = fp_at(ctx, m->a, k - i), *b_i = fp_at(ctx, m->b, i);
        if (k - i < m->b_length)
            fp_term_of_gaps(ctx, fp_at(ctx, m->a, i), a_j, fp_at(ctx, m->b, k - i), b_i);
        else
            fp_term(ctx, a_j, b_i);
    }
    return true;
}

static void post_product(csidh_context *ctx, const product *m) {
    for (size_t i = 0; i < m->b_length; i++)
        fp_mul(ctx, fp_at(ctx, m->diagonal, i), fp_at(ctx, m->a, i), fp_at(ctx, m->b, i));
    for (size_t k = 0; k + 1 < m->a_length + m->b_length; k++) post_pairs(ctx, m, k, true);
}

static void add_to_coefficient(csidh_context *ctx, const product *m, size_t k, const fe *value) {
    fe *coefficient = fp_at(ctx, m->result, k);
    if (post_pairs(ctx, m, k, false))
        fp_add(ctx, coefficient, coefficient, value);
    else
        fp_copy(ctx, coefficient, value, 1);
}

/* The low coefficients take the first D_i, and the high ones the last. */
static void finish_product(csidh_context *ctx, const product *m, fe *running) {
    size_t n = m->b_length;
    fp_copy(ctx, running, m->diagonal, 1);
    for (size_t k = 0; k < n; k++) {
        if (k > 0) fp_add(ctx, running, running, fp_at(ctx, m->diagonal, k));
        add_to_coefficient(ctx, m, k, running);
    }
    fp_copy(ctx, running, fp_at(ctx, m->diagonal, n - 1), 1);
    for (size_t i = n - 1; i > 0; i--) {
        if (i < n - 1) fp_add(ctx, running, running, fp_at(ctx, m->diagonal, i));
        add_to_coefficient(ctx, m, n - 1 + i, running);
    }
}

/* A balanced tree, one batch for each level. Node j of a level with `nodes` nodes is the product of
 * the factors from j * count / nodes on, and stands where the first of them stood. */
void csidh_polynomial_products(csidh_context *ctx, fe *factors, size_t groups, size_t count,
                               size_t degree) {
    csidh_mark mark = workspace_mark(ctx);
    size_t width = degree + 1, elements = groups * count * width, nodes = 1;
    fe *results = fp_new(ctx, elements), *diagonals = fp_new(ctx, elements);
    fe *running = fp_new(ctx, 1);
    product *level = WORKSPACE_ARRAY(ctx, product, groups * count);
    while (nodes < count) nodes *= 2;
    for (nodes /= 2; nodes > 0; nodes /= 2) {
        size_t products = 0;
        for (size_t node = 0; node < groups * nodes; node++) {
            size_t start = node * count / nodes, end = (node + 1) * count / nodes;
            size_t middle = (2 * node + 1) * count / (2 * nodes);
            size_t left = middle - start, right = end - middle;
            if (left == 0 || right == 0) continue;
            level[products] =
                (product){fp_at(ctx, factors, (left < right ? middle : start) * width),
                          fp_at(ctx, factors, (left < right ? start : middle) * width),
                          (left < right ? right : left) * degree + 1,
                          (left < right ? left : right) * degree + 1,
                          fp_at(ctx, results, start * width),
                          fp_at(ctx, diagonals, start * width)};
            post_product(ctx, &level[products++]);
        }
        fp_flush(ctx);
        for (const product *m = level; m < level + products; m++) {
            finish_product(ctx, m, running);
            fp_copy(ctx, (fe *)(m->a < m->b ? m->a : m->b), m->result,
                    m->a_length + m->b_length - 1);
        }
    }
    workspace_release(ctx, mark);
}
