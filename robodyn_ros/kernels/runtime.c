/* The extension module that calls compiled kernels on NumPy arrays. One copy serves them all.

   `Call` is given whatever a user passes, and trusts none of it. `run` is given arrays that
   kernel.py has already converted and sized. */

#define PY_SSIZE_T_CLEAN
#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <Python.h>
#include <numpy/arrayobject.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Kernels report a singular mass matrix as NaN, which these flags let the compiler ignore. */
#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__
#error "-ffast-math and -ffinite-math-only give wrong dynamics: remove them from CC"
#endif

#define MOST_ARGUMENTS 8
#define MOST_LANES 8

typedef double unaligned_double __attribute__((aligned(1), may_alias));
typedef void (*Kernel)(const double *constants, const double *inputs, double *outputs);

static inline int all_finite(const double *values, npy_intp count) {
  /* Adding one to the exponent carries into the sign bit only for infinity and NaN. */
  uint64_t carries = 0;
  for (npy_intp i = 0; i < count; i++) {
    uint64_t word;
    memcpy(&word, values + i, sizeof word);
    carries |= (word & 0x7ff0000000000000) + 0x0010000000000000;
  }
  return !(carries >> 63);
}

/* Copies a float64 vector or a list of floats of this size. Returns 0 for anything else. */
static inline int read_vector(PyObject *object, npy_intp size, double *values) {
  if (PyArray_CheckExact(object)) {
    PyArrayObject *array = (PyArrayObject *)object;
    if (PyArray_NDIM(array) != 1 || PyArray_DIM(array, 0) != size ||
        PyArray_TYPE(array) != NPY_DOUBLE || !PyArray_ISNOTSWAPPED(array))
      return 0;
    const char *data = PyArray_BYTES(array);
    const npy_intp stride = PyArray_STRIDE(array, 0);
    if (stride == sizeof(double))
      memcpy(values, data, size * sizeof(double));
    else
      for (npy_intp i = 0; i < size; i++) memcpy(values + i, data + i * stride, sizeof(double));
    return 1;
  }
  if (!PyList_CheckExact(object) || PyList_GET_SIZE(object) != size) return 0;
  for (npy_intp i = 0; i < size; i++) {
    PyObject *item = PyList_GET_ITEM(object, i);
    if (!PyFloat_Check(item)) return 0;
    values[i] = PyFloat_AS_DOUBLE(item);
  }
  return 1;
}

typedef struct {
  PyObject_HEAD
  vectorcallfunc vectorcall;
  Kernel kernel;
  PyArrayObject *constants;
  PyObject *general;
  int argument_count, dimensions;
  npy_intp input_count, output_count, sizes[MOST_ARGUMENTS], shape[MOST_ARGUMENTS];
} Call;

/* The common case: finite vectors in, a finite result out. `general` converts or explains the
   rest. */
static PyObject *call(PyObject *object, PyObject *const *arguments, size_t count, PyObject *names) {
  Call *self = (Call *)object;
  double inputs[self->input_count + 1], *next = inputs;
  int is_plain = !names && PyVectorcall_NARGS(count) == self->argument_count;
  for (int i = 0; is_plain && i < self->argument_count; next += self->sizes[i++])
    is_plain = read_vector(arguments[i], self->sizes[i], next);
  if (is_plain) {
    PyObject *result = PyArray_SimpleNew(self->dimensions, self->shape, NPY_DOUBLE);
    if (!result) return NULL;
    double *outputs = PyArray_DATA((PyArrayObject *)result);
    self->kernel(PyArray_DATA(self->constants), inputs, outputs);
    if (all_finite(inputs, self->input_count) && all_finite(outputs, self->output_count))
      return result;
    Py_DECREF(result);
  }
  return PyObject_Vectorcall(self->general, arguments, count, names);
}

static void call_free(PyObject *object) {
  Py_XDECREF(((Call *)object)->constants);
  Py_XDECREF(((Call *)object)->general);
  PyObject_Free(object);
}

static PyTypeObject CallType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "robodyn_runtime.Call",
    .tp_basicsize = sizeof(Call),
    .tp_dealloc = call_free,
    .tp_vectorcall_offset = offsetof(Call, vectorcall),
    .tp_call = PyVectorcall_Call,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL,
};

/* bind(address, constants, sizes, shape, general) -> Call. `general` must not refer to it. */
static PyObject *bind(PyObject *module, PyObject *arguments) {
  unsigned long long address;
  PyObject *constants, *sizes, *shape, *general;
  if (!PyArg_ParseTuple(arguments, "KO!OOO", &address, &PyArray_Type, &constants, &sizes, &shape,
                        &general))
    return NULL;
  Call *self = PyObject_New(Call, &CallType);
  if (!self) return NULL;
  self->vectorcall = call;
  self->kernel = (Kernel)(uintptr_t)address;
  self->constants = (PyArrayObject *)Py_NewRef(constants);
  self->general = Py_NewRef(general);
  self->argument_count = PyArray_IntpFromSequence(sizes, self->sizes, MOST_ARGUMENTS);
  self->dimensions = PyArray_IntpFromSequence(shape, self->shape, MOST_ARGUMENTS);
  if (PyErr_Occurred() || self->argument_count > MOST_ARGUMENTS ||
      self->dimensions > MOST_ARGUMENTS) {
    Py_DECREF(self);
    return PyErr_Format(PyExc_ValueError, "bad kernel signature");
  }
  self->input_count = 0;
  for (int i = 0; i < self->argument_count; i++) self->input_count += self->sizes[i];
  self->output_count = PyArray_MultiplyList(self->shape, self->dimensions);
  return (PyObject *)self;
}

static inline npy_intp row_length(PyArrayObject *array) {
  return PyArray_DIM(array, PyArray_NDIM(array) - 1);
}

/* Some rows that lie side by side in a kernel's lanes. Spare lanes repeat the last row. */
typedef struct {
  npy_intp first;
  int count, width;
} Lanes;

/* Both copy along the last axis of `array`, from `offset` bytes into each row. */
static inline __attribute__((always_inline)) double *
gather_lanes(PyArrayObject *array, npy_intp offset, Lanes lanes, int width, double *to) {
  const npy_intp size = row_length(array), stride = PyArray_STRIDE(array, PyArray_NDIM(array) - 1);
  const char *from[MOST_LANES];
  for (int lane = 0; lane < width; lane++) {
    const npy_intp row = lanes.first + (lane < lanes.count ? lane : lanes.count - 1);
    from[lane] = (char *)PyArray_GETPTR1(array, row) + offset;
  }
  for (npy_intp i = 0; i < size; i++, to += width) {
    double values[MOST_LANES];
#pragma GCC unroll 8
    for (int lane = 0; lane < width; lane++)
      values[lane] = *(const unaligned_double *)(from[lane] + i * stride);
#pragma GCC unroll 8
    for (int lane = 0; lane < width; lane++) to[lane] = values[lane];
  }
  return to;
}

/* With a width that the compiler knows, each vector is stored whole, as the kernel loads it. */
static double *gather(PyArrayObject *array, npy_intp offset, Lanes lanes, double *to) {
  switch (lanes.width) {
    case 1: return gather_lanes(array, offset, lanes, 1, to);
    case 2: return gather_lanes(array, offset, lanes, 2, to);
    case 4: return gather_lanes(array, offset, lanes, 4, to);
    default: return gather_lanes(array, offset, lanes, MOST_LANES, to);
  }
}

static void scatter(PyArrayObject *array, npy_intp offset, Lanes lanes, const double *from) {
  const npy_intp size = row_length(array);
  for (int lane = 0; lane < lanes.count; lane++) {
    double *to = (double *)((char *)PyArray_GETPTR1(array, lanes.first + lane) + offset);
    for (npy_intp i = 0; i < size; i++) to[i] = from[i * lanes.width + lane];
  }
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

static PyMethodDef functions[] = {
    {"bind", bind, METH_VARARGS, NULL},
    {"run", run, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "robodyn_runtime", NULL, -1,
                                        functions};

PyMODINIT_FUNC PyInit_robodyn_runtime(void) {
  import_array();
  return PyType_Ready(&CallType) < 0 ? NULL : PyModule_Create(&definition);
}
