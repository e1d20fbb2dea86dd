/* What a kernel with strips needs, after prelude.h. */

/* The pieces that a loop takes at a time. A short strip needs short ones. */
#define PIECE(most) \
  __attribute__((vector_size(8 * (LANES < most ? LANES : most)), aligned(8), may_alias))
typedef double piece2 PIECE(2);
typedef double piece4 PIECE(4);
typedef double piece8 PIECE(8);
#define LENGTH(piece) ((long)(sizeof(piece) / sizeof(double)))

/* Calls a function for the pieces of one tile, but not for those before the entry `first`. The
   last piece overlaps the one before, so that no strip needs padding. */
#define EACH_PIECE(function, first)                                   \
  for (long k = 0; k < TILE && tile + k < WIDTH; k += STEP) {         \
    const long j = tile + k < WIDTH - STEP ? tile + k : WIDTH - STEP; \
    if (j + STEP > first) function(c, x, y, s, j, k);                 \
  }

typedef double four __attribute__((vector_size(32), aligned(8), may_alias));

/* Copies the upper triangle of a square matrix onto its lower one, in blocks where they fit. */
INLINE void mirror(double *y, long size) {
  const long whole = size - size % 4;
  for (long row = 4; row < whole; row += 4)
    for (long column = 0; column < row; column += 4) {
      const double *from = y + column * size + row;
      double *to = y + row * size + column;
      const four a = *(four *)from, b = *(four *)(from + size);
      const four c = *(four *)(from + 2 * size), d = *(four *)(from + 3 * size);
      const four even = {a[0], b[0], a[2], b[2]}, odd = {a[1], b[1], a[3], b[3]};
      const four next_even = {c[0], d[0], c[2], d[2]}, next_odd = {c[1], d[1], c[3], d[3]};
      *(four *)to = (four){even[0], even[1], next_even[0], next_even[1]};
      *(four *)(to + size) = (four){odd[0], odd[1], next_odd[0], next_odd[1]};
      *(four *)(to + 2 * size) = (four){even[2], even[3], next_even[2], next_even[3]};
      *(four *)(to + 3 * size) = (four){odd[2], odd[3], next_odd[2], next_odd[3]};
    }
  for (long row = 1; row < size; row++)
    for (long column = row < whole ? row & ~3L : 0; column < row; column++)
      y[row * size + column] = y[column * size + row];
}
