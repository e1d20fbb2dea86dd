/* `run` computes many rows. Its arrays are trusted: kernel.py has converted and sized them. */

/* Longer rows would push the kernel's own values out of the cache. */
#define PREFETCHED_UP_TO 64

typedef double Quad __attribute__((vector_size(32), aligned(1), may_alias));

/* Picks four of two quads' numbers. If that is written by element, GCC loads each on its own. */
#ifdef __clang__
#define SHUFFLE __builtin_shufflevector
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (Words){__VA_ARGS__})
#endif

static inline npy_intp row_length(PyArrayObject *array) {
  return PyArray_DIM(array, PyArray_NDIM(array) - 1);
}

/* Some rows that lie side by side in a kernel's lanes. Spare lanes repeat the last row. */
typedef struct {
  npy_intp first;
  int count, width;
} Lanes;

/* The address of a lane's row, from `offset` bytes into it. */
static inline char *lane_row(PyArrayObject *array, npy_intp offset, Lanes lanes, int lane) {
  const npy_intp row = lanes.first + (lane < lanes.count ? lane : lanes.count - 1);
  return (char *)PyArray_GETPTR1(array, row) + offset;
}

/* Moves a block of 4 by 4 numbers from four rows to four others, transposed. */
static inline __attribute__((always_inline)) void
transpose(const char *from, npy_intp from_stride, char *to, npy_intp to_stride) {
  const Quad a = *(const Quad *)from, b = *(const Quad *)(from + from_stride);
  const Quad c = *(const Quad *)(from + 2 * from_stride);
  const Quad d = *(const Quad *)(from + 3 * from_stride);
  const Quad ab_even = SHUFFLE(a, b, 0, 4, 2, 6), ab_odd = SHUFFLE(a, b, 1, 5, 3, 7);
  const Quad cd_even = SHUFFLE(c, d, 0, 4, 2, 6), cd_odd = SHUFFLE(c, d, 1, 5, 3, 7);
  *(Quad *)to = SHUFFLE(ab_even, cd_even, 0, 1, 4, 5);
  *(Quad *)(to + to_stride) = SHUFFLE(ab_odd, cd_odd, 0, 1, 4, 5);
  *(Quad *)(to + 2 * to_stride) = SHUFFLE(ab_even, cd_even, 2, 3, 6, 7);
  *(Quad *)(to + 3 * to_stride) = SHUFFLE(ab_odd, cd_odd, 2, 3, 6, 7);
}

/* Copies between the last axis of `array` and a kernel's lanes, in which the rows alternate. */
static inline __attribute__((always_inline)) void
exchange(PyArrayObject *array, npy_intp offset, Lanes lanes, double *values, int is_output) {
  const npy_intp size = row_length(array), stride = PyArray_STRIDE(array, PyArray_NDIM(array) - 1);
  const npy_intp row_stride = PyArray_STRIDE(array, 0), lane_stride = lanes.width * sizeof(double);
  int lane = 0;
  for (; stride == sizeof(double) && size >= 4 && lane + 4 <= lanes.count; lane += 4) {
    char *const rows = lane_row(array, offset, lanes, lane);
    for (npy_intp i = 0; i < size; i += 4) {
      const npy_intp start = i + 4 < size ? i : size - 4; /* The last block overlaps. */
      char *const block = (char *)(values + start * lanes.width + lane);
      if (is_output)
        transpose(block, lane_stride, rows + start * stride, row_stride);
      else
        transpose(rows + start * stride, row_stride, block, lane_stride);
    }
  }
  for (; lane < (is_output ? lanes.count : lanes.width); lane++) {
    char *const row = lane_row(array, offset, lanes, lane);
    for (npy_intp i = 0; i < size; i++) {
      unaligned_double *const entry = (unaligned_double *)(row + i * stride);
      if (is_output)
        *entry = values[i * lanes.width + lane];
      else
        values[i * lanes.width + lane] = *entry;
    }
  }
  /* The next rows then arrive while the kernel runs. An address past the end does no harm. */
  if (PyArray_NDIM(array) == 2 && row_stride == size * stride && size <= PREFETCHED_UP_TO) {
    const uintptr_t next = (uintptr_t)lane_row(array, 0, lanes, 0) + 2 * lanes.width * row_stride;
    for (npy_intp ahead = 0; ahead < lanes.width * row_stride; ahead += 64)
      __builtin_prefetch((const void *)(next + ahead));
  }
}

/* Returns the end of what it filled. */
static double *gather(PyArrayObject *array, npy_intp offset, Lanes lanes, double *to) {
  exchange(array, offset, lanes, to, 0);
  return to + row_length(array) * lanes.width;
}

static void scatter(PyArrayObject *array, npy_intp offset, Lanes lanes, double *from) {
  exchange(array, offset, lanes, from, 1);
}

static inline PyArrayObject *item(PyObject *arrays, int index) {
  return (PyArrayObject *)PyTuple_GET_ITEM(arrays, index);
}

/* run(address, width, constants, outputs, (inputs, ...)) computes `width` rows at a time.

   If `outputs` has two axes, outputs[n] = kernel(inputs[n], ...), and the result tells whether all
   those numbers were finite. If it has three, each result is fed back, and nothing is checked:
   outputs[n, k] = kernel(outputs[n, k - 1], inputs[n, k], ...), starting from the first input. */
static PyObject *run(PyObject *module, PyObject *arguments) {
  unsigned long long address;
  int width, finite = 1;
  PyArrayObject *constants, *outputs;
  PyObject *inputs;
  if (!PyArg_ParseTuple(arguments, "KiO!O!O!", &address, &width, &PyArray_Type, &constants,
                        &PyArray_Type, &outputs, &PyTuple_Type, &inputs))
    return NULL;
  const Kernel kernel = (Kernel)(uintptr_t)address;
  const int is_repeated = PyArray_NDIM(outputs) == 3, count = PyTuple_GET_SIZE(inputs);
  const npy_intp total = PyArray_DIM(outputs, 0), size = row_length(outputs) * width;
  npy_intp length = size;
  for (int i = 0; i < count; i++) length += row_length(item(inputs, i)) * width;
  double *x;
  if (posix_memalign((void **)&x, 64, (length + 1) * sizeof(double))) return PyErr_NoMemory();
  double *const y = x + length - size;

  Py_BEGIN_ALLOW_THREADS
  for (npy_intp first = 0; first < total; first += width) {
    const Lanes lanes = {first, total - first < width ? (int)(total - first) : width, width};
    double *const rest = gather(item(inputs, 0), 0, lanes, x);
    for (npy_intp k = 0; k < (is_repeated ? PyArray_DIM(outputs, 1) : 1); k++) {
      double *next = rest;
      for (int i = 1; i < count; i++)
        next = gather(item(inputs, i), k * PyArray_STRIDE(item(inputs, i), 1), lanes, next);
      kernel(PyArray_DATA(constants), x, y);
      if (is_repeated) memcpy(x, y, size * sizeof(double));
      else finite &= all_finite(x, length);
      scatter(outputs, k * PyArray_STRIDE(outputs, 1), lanes, y);
    }
  }
  Py_END_ALLOW_THREADS
  free(x);
  return PyBool_FromLong(finite);
}
