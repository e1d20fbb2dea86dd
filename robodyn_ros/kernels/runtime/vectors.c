/* Read a user's vectors, and tell whether numbers are finite. Nothing that is read is trusted.

   native.py joins the files of this folder into one extension module, with this one first. One
   copy of that module calls every kernel. */

#define PY_SSIZE_T_CLEAN
#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <Python.h>
#include <numpy/arrayobject.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <structmember.h>

/* Kernels report a singular mass matrix as NaN, which these flags let the compiler ignore. */
#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__
#error "-ffast-math and -ffinite-math-only give wrong dynamics: remove them from CC"
#endif

#define MOST_ARGUMENTS 8

typedef double unaligned_double __attribute__((aligned(1), may_alias));
typedef void (*Kernel)(const double *constants, const double *inputs, double *outputs);

/* Adding one to a number's exponent carries into the sign bit only for infinity and NaN. */
#define CARRY(word) (((word) & 0x7ff0000000000000) + 0x0010000000000000)

typedef uint64_t Words __attribute__((vector_size(32), aligned(1), may_alias));

static __attribute__((noinline)) int all_finite(const double *values, npy_intp count) {
  uint64_t carries = 0;
  for (npy_intp i = 0; i < count; i++) {
    uint64_t word;
    memcpy(&word, values + i, sizeof word);
    carries |= CARRY(word);
  }
  return !(carries >> 63);
}

/* Joins the `CARRY` of four or more numbers to `carries`, and copies them unless `to` is NULL.
   For a robot's few joints, this is done before a general loop or memcpy has begun. */
static inline __attribute__((always_inline)) void
scan(const char *from, npy_intp count, double *to, Words *carries) {
  const npy_intp last = count - 4; /* The last block overlaps the one before. */
  for (npy_intp i = 0; i < last; i += 4) {
    const Words block = *(const Words *)(from + i * sizeof(double));
    if (to) *(Words *)(to + i) = block;
    *carries |= CARRY(block);
  }
  const Words block = *(const Words *)(from + last * sizeof(double));
  if (to) *(Words *)(to + last) = block;
  *carries |= CARRY(block);
}

static inline int has_carried(const Words *carries) {
  return ((*carries)[0] | (*carries)[1] | (*carries)[2] | (*carries)[3]) >> 63;
}

static int read_numbers(PyObject *const *items, npy_intp size, double *values) {
  for (npy_intp i = 0; i < size; i++) {
    int overflows = 0;
    if (PyFloat_Check(items[i]))
      values[i] = PyFloat_AS_DOUBLE(items[i]);
    else if (PyLong_CheckExact(items[i]))
      values[i] = PyLong_AsLongLongAndOverflow(items[i], &overflows);
    else
      return 0;
    if (overflows) return 0;
  }
  return 1;
}

/* The fields of a ROS message are such buffers. */
static int read_buffer(PyObject *object, npy_intp size, double *values) {
  Py_buffer view;
  if (PyObject_GetBuffer(object, &view, PyBUF_ND | PyBUF_FORMAT) < 0) {
    PyErr_Clear();
    return 0;
  }
  const int fits = view.ndim == 1 && view.shape[0] == size && !strcmp(view.format, "d");
  if (fits && size) memcpy(values, view.buf, size * sizeof(double));
  PyBuffer_Release(&view);
  return fits;
}

static __attribute__((noinline)) int read_any(PyObject *object, npy_intp size, double *values) {
  if (PyList_CheckExact(object) || PyTuple_CheckExact(object))
    return Py_SIZE(object) == size && read_numbers(PySequence_Fast_ITEMS(object), size, values);
  if (!PyArray_CheckExact(object))
    return PyObject_CheckBuffer(object) && read_buffer(object, size, values);
  PyArrayObject *array = (PyArrayObject *)object;
  if (PyArray_NDIM(array) != 1 || PyArray_DIM(array, 0) != size ||
      PyArray_TYPE(array) != NPY_DOUBLE || !PyArray_ISNOTSWAPPED(array))
    return 0;
  for (npy_intp i = 0; i < size; i++) values[i] = *(unaligned_double *)PyArray_GETPTR1(array, i);
  return 1;
}

static PyArray_Descr *float64;

/* Copies a vector of float64, or a list or tuple of numbers, of this size. For anything else it
   returns 0. A number that is not finite does the same, or else shows in `carries`. */
static inline __attribute__((always_inline)) int
read_vector(PyObject *object, npy_intp size, double *values, Words *carries) {
  PyArrayObject *array = (PyArrayObject *)object;
  if (__builtin_expect(PyArray_CheckExact(object) && PyArray_DESCR(array) == float64 &&
                       PyArray_NDIM(array) == 1 && PyArray_DIM(array, 0) == size && size >= 4 &&
                       PyArray_STRIDE(array, 0) == sizeof(double), 1)) {
    scan(PyArray_BYTES(array), size, values, carries);
    return 1;
  }
  return read_any(object, size, values) && all_finite(values, size);
}

static inline __attribute__((always_inline)) void
add_product(const double *vector, const double *matrix, npy_intp rows, npy_intp columns,
            double *restrict sum) {
#pragma GCC unroll 6
  for (npy_intp row = 0; row < rows; row++)
#pragma GCC unroll 6
    for (npy_intp i = 0; i < columns; i++) sum[i] += vector[row] * matrix[row * columns + i];
}

/* Sums a dictionary of vectors into `values`, by a `Placement` for each key. Else it returns 0. */
static __attribute__((noinline)) int
read_named(PyObject *object, PyObject *placements, npy_intp size, double *values) {
  if (!PyDict_CheckExact(object)) return 0;
  memset(values, 0, size * sizeof(double));
  PyObject *name, *vector;
  for (Py_ssize_t position = 0; PyDict_Next(object, &position, &name, &vector);) {
    PyObject *placement = PyUnicode_CheckExact(name) ? PyDict_GetItem(placements, name) : NULL;
    if (!placement) return 0;
    double *const to = values + PyLong_AsSsize_t(PyTuple_GET_ITEM(placement, 0));
    PyArrayObject *matrix = (PyArrayObject *)PyTuple_GET_ITEM(placement, 1);
    const npy_intp rows = PyArray_DIM(matrix, 0), columns = PyArray_DIM(matrix, 1);
    double given[rows + 1];
    Words carries = {0};
    if (!read_vector(vector, rows, given, &carries) || has_carried(&carries)) return 0;
    if (rows == 6 && columns == 6) /* With sizes that the compiler knows, it unrolls the loops. */
      add_product(given, PyArray_DATA(matrix), 6, 6, to);
    else
      add_product(given, PyArray_DATA(matrix), rows, columns, to);
  }
  return 1;
}
