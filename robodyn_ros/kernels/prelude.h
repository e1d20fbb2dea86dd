/* What a printed kernel needs. ROWS is given: how many rows lie side by side in a `real`. */

#include <math.h>

/* A trace has no repeats, dead code or branches. The passes that look for those find nothing, and
   take much of GCC's time. Those that find repeated loads stay on: they make a kernel a tenth
   faster. This follows math.h, because GCC reads it again for every declaration. */
#ifndef __clang__
#pragma GCC optimize("no-tree-pre,no-code-hoisting,no-tree-dse,no-tree-vrp")
#pragma GCC optimize("no-tree-dominator-opts,no-tree-ccp,no-tree-bit-ccp,no-tree-copy-prop")
#pragma GCC optimize("no-tree-sink,no-tree-reassoc,no-tree-slsr,no-store-merging")
#pragma GCC optimize("no-ipa-modref,no-ipa-icf,no-ipa-sra,no-ipa-cp,no-ipa-pure-const")
#pragma GCC optimize("no-dse,no-gcse,no-rerun-cse-after-loop,no-forward-propagate")
#pragma GCC optimize("no-cprop-registers,no-if-conversion2,no-shrink-wrap,no-split-wide-types")
#endif

#define RESTRICT __restrict__
#define NOINLINE __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))

#if defined(__AVX512F__)
#define LANES 8
#elif defined(__AVX__)
#define LANES 4
#else
#define LANES 2
#endif

typedef double lanes __attribute__((vector_size(8 * LANES), aligned(8), may_alias));
typedef long long bits __attribute__((vector_size(8 * LANES), aligned(8), may_alias));

static const long long SIGN = -0x7fffffffffffffffLL - 1;

/* For vectors of any width. */
#define BITS(like, x) ((__typeof__((like) < (like)))(x))
#define magnitude(x) ((__typeof__(x))(BITS(x, x) & ~SIGN))
#define choose(mask, yes, no) \
  ((__typeof__(no))((BITS(no, mask) & BITS(no, yes)) | (~BITS(no, mask) & BITS(no, no))))

INLINE int any(bits mask) {
  long long joined = 0;
#pragma GCC unroll 8
  for (int lane = 0; lane < LANES; lane++) joined |= mask[lane];
  return joined != 0;
}

#if ROWS > 1
#define SPREAD(value) ((value) - (real){0})
typedef double real __attribute__((vector_size(8 * ROWS), aligned(8), may_alias));
#else
#define SPREAD(value) (value)
typedef double real;
#endif

/* Adding this rounds a double to a whole number, which then stands in its lowest bits. */
static const double ROUNDER = 0x1.8p52;

/* x = k pi/2 + r with |r| <= pi/4, then the Taylor series, cut where its terms drop below 1e-17.
   pi/2 is split in three so that k times each part is exact while |x| < 1e5. */
static NOINLINE void sines_and_cosines(int count, const real *angles, real *sines, real *cosines) {
  bits are_large = {0};
  for (int i = 0; i * LANES < count * ROWS; i++) {
    const lanes x = ((const lanes *)angles)[i];
    are_large |= (bits)(magnitude(x) > 1e5);
    const lanes rounded = x * 0x1.45f306dc9c883p-1 + ROUNDER, k = rounded - ROUNDER;
    ((lanes *)cosines)[i] = rounded;
    ((lanes *)sines)[i] =
        x - k * 0x1.921fb544p0 - k * 0x1.0b4611a6p-34 - k * 0x1.3198a2e037073p-69;
  }
  /* A processor overlaps more turns of two short loops than of one long one. */
  for (int i = 0; i * LANES < count * ROWS; i++) {
    const lanes r = ((lanes *)sines)[i], rounded = ((lanes *)cosines)[i];
    const lanes r2 = r * r, r4 = r2 * r2, r8 = r4 * r4;
    const lanes sine = r + r * r2 * (
        (-1 / 6. + r2 * (1 / 120.)) + r4 * (-1 / 5040. + r2 * (1 / 362880.))
        + r8 * ((-1 / 39916800. + r2 * (1 / 6227020800.))
                + r4 * (-1 / 1307674368000. + r2 * (1 / 355687428096000.))));
    const lanes cosine = 1.0 + r2 * (
        (-1 / 2. + r2 * (1 / 24.)) + r4 * (-1 / 720. + r2 * (1 / 40320.))
        + r8 * ((-1 / 3628800. + r2 * (1 / 479001600.))
                + r4 * (-1 / 87178291200. + r2 * (1 / 20922789888000.))));
    const bits quadrant = (bits)rounded, odd = -(quadrant & 1);
    const bits swap = ((bits)sine ^ (bits)cosine) & odd;
    ((bits *)sines)[i] = (bits)sine ^ (quadrant << 62 & SIGN) ^ swap;
    ((bits *)cosines)[i] = (bits)cosine ^ ((quadrant + 1) << 62 & SIGN) ^ swap;
  }
  if (!any(are_large)) return;
  for (int i = 0; i < count * ROWS; i++) {
    const double x = ((const double *)angles)[i];
    if (fabs(x) > 1e5) {
      ((double *)sines)[i] = sin(x);
      ((double *)cosines)[i] = cos(x);
    }
  }
}

/* tanh |x| = e / (e + 2) with e = exp(2 |x|) - 1 = 2^k exp(r) - 1 and |r| <= ln(2) / 2. */
static NOINLINE void hyperbolic_tangents(int count, const real *values, real *tangents) {
  bits nonzero = {0};
  for (int i = 0; i * LANES < count * ROWS; i++) {
    nonzero |= (bits)magnitude(((const lanes *)values)[i]);
    ((lanes *)tangents)[i] = ((const lanes *)values)[i];
  }
  if (!any(nonzero)) return; /* Zero is its own tangent. */

  for (int i = 0; i * LANES < count * ROWS; i++) {
    const lanes x = ((const lanes *)values)[i], saturated = 40.0 - (lanes){0};
    const lanes twice = 2.0 * magnitude(x), y = choose(twice > saturated, saturated, twice);
    const lanes rounded = y * 0x1.71547652b82fep0 + ROUNDER, k = rounded - ROUNDER;
    const lanes r = y - k * 0x1.62e42feep-1 - k * 0x1.a39ef35793c76p-33;
    const lanes r2 = r * r, r4 = r2 * r2, r8 = r4 * r4;
    const lanes series = r + r2 * (
        (1 / 2. + r * (1 / 6.)) + r2 * (1 / 24. + r * (1 / 120.))
        + r4 * ((1 / 720. + r * (1 / 5040.)) + r2 * (1 / 40320. + r * (1 / 362880.)))
        + r8 * ((1 / 3628800. + r * (1 / 39916800.))
                + r2 * (1 / 479001600. + r * (1 / 6227020800.))));
    const lanes power = (lanes)((((bits)rounded & 63) + 1023) << 52);
    const lanes e = power * series + (power - 1.0);
    ((lanes *)tangents)[i] = (lanes)((bits)(e / (e + 2.0)) | ((bits)x & SIGN));
  }
}
