/* The extension module that calls compiled kernels on NumPy arrays. One copy serves them all.

   `Call` and `Switch` are given whatever a user passes, and trust none of it. forms.py and
   switch.py say in Python what they do. `run` is given arrays that kernel.py has already converted
   and sized. */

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

static inline void read_strided(const char *data, npy_intp stride, npy_intp size, double *values) {
  if (stride == sizeof(double))
    memcpy(values, data, size * sizeof(double));
  else
    for (npy_intp i = 0; i < size; i++) memcpy(values + i, data + i * stride, sizeof(double));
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
  if (fits) read_strided(view.buf, sizeof(double), size, values);
  PyBuffer_Release(&view);
  return fits;
}

/* Copies a vector of float64, or a list or tuple of numbers, of this size. Else it returns 0. */
static inline int read_vector(PyObject *object, npy_intp size, double *values) {
  if (PyArray_CheckExact(object)) {
    PyArrayObject *array = (PyArrayObject *)object;
    if (PyArray_NDIM(array) != 1 || PyArray_DIM(array, 0) != size ||
        PyArray_TYPE(array) != NPY_DOUBLE || !PyArray_ISNOTSWAPPED(array))
      return 0;
    read_strided(PyArray_BYTES(array), PyArray_STRIDE(array, 0), size, values);
    return 1;
  }
  if (PyList_CheckExact(object) || PyTuple_CheckExact(object))
    return Py_SIZE(object) == size && read_numbers(PySequence_Fast_ITEMS(object), size, values);
  return PyObject_CheckBuffer(object) && read_buffer(object, size, values);
}

/* Sums a dictionary of vectors into `values`, by a `Placement` for each key. Else it returns 0. */
static int read_named(PyObject *object, PyObject *placements, npy_intp size, double *values) {
  if (!PyDict_CheckExact(object)) return 0;
  memset(values, 0, size * sizeof(double));
  PyObject *name, *vector;
  for (Py_ssize_t position = 0; PyDict_Next(object, &position, &name, &vector);) {
    PyObject *placement = PyUnicode_CheckExact(name) ? PyDict_GetItem(placements, name) : NULL;
    if (!placement) return 0;
    double *const to = values + PyLong_AsSsize_t(PyTuple_GET_ITEM(placement, 0));
    PyArrayObject *matrix = (PyArrayObject *)PyTuple_GET_ITEM(placement, 1);
    const npy_intp rows = PyArray_DIM(matrix, 0), columns = PyArray_DIM(matrix, 1);
    double given[columns + 1];
    if (!read_vector(vector, columns, given)) return 0;
    for (npy_intp row = 0; row < rows; row++) {
      double sum = to[row];
      for (npy_intp i = 0; i < columns; i++)
        sum += *(double *)PyArray_GETPTR2(matrix, row, i) * given[i];
      to[row] = sum;
    }
  }
  return 1;
}

/* An array for a kernel to fill, and what the caller gets: that array, or a tuple of its parts. */
typedef struct {
  PyArrayObject *array;
  PyObject *value;
} Result;

typedef struct {
  PyObject_HEAD
  vectorcallfunc vectorcall;
  Kernel kernel;
  PyArrayObject *constants;
  PyObject *general, *placements;
  PyTypeObject *parts;
  /* Making and freeing an array takes longer than a small kernel runs. So the last two results are
     kept, and one is filled again once the caller has let go of it, as `zip` does with its tuple.
     Two, because in `x = f()` the last one is still held during the call. */
  Result kept[2];
  int oldest, argument_count, dimensions;
  npy_intp input_count, output_count, sizes[MOST_ARGUMENTS], shape[MOST_ARGUMENTS];
} Call;

static PyArray_Descr *float64;

/* Whether an array is as it was made, and has no references but this many of ours. */
static inline int is_as_new(PyArrayObject *array, Py_ssize_t references, int flags, int dimensions,
                            const npy_intp *shape) {
  if (Py_REFCNT(array) != references || !PyArray_CHKFLAGS(array, NPY_ARRAY_CARRAY | flags) ||
      PyArray_DESCR(array) != float64 || PyArray_NDIM(array) != dimensions ||
      ((PyArrayObject_fields *)array)->weakreflist)
    return 0;
  for (int i = 0; i < dimensions; i++)
    if (PyArray_DIM(array, i) != shape[i]) return 0;
  return 1;
}

static inline int has_views(const Call *self) { return self->parts && self->dimensions > 1; }

static inline int is_unused(const Call *self, Result result) {
  if (!result.array) return 0;
  const npy_intp views = has_views(self) ? self->shape[0] : 0;
  if (views && Py_REFCNT(result.value) != 1) return 0;
  for (npy_intp i = 0; i < views; i++) {
    PyArrayObject *view = (PyArrayObject *)PyTuple_GET_ITEM(result.value, i);
    if (!is_as_new(view, 1, 0, self->dimensions - 1, self->shape + 1) ||
        PyArray_BASE(view) != (PyObject *)result.array)
      return 0;
  }
  return is_as_new(result.array, views ? views : 1, NPY_ARRAY_OWNDATA, self->dimensions,
                   self->shape);
}

/* Splits the first axis, into views or into floats. */
static PyObject *split(const Call *self, PyArrayObject *array) {
  PyObject *parts = self->parts->tp_alloc(self->parts, self->shape[0]);
  for (npy_intp i = 0; parts && i < self->shape[0]; i++) {
    PyObject *part = has_views(self) ? PySequence_GetItem((PyObject *)array, i)
                                     : PyFloat_FromDouble(((double *)PyArray_DATA(array))[i]);
    if (part)
      PyTuple_SET_ITEM(parts, i, part);
    else
      Py_CLEAR(parts);
  }
  return parts;
}

/* Returns a result that nobody else can see. Its `value` is a new reference, or NULL on an error.
   That keeps its `array` alive. */
static inline Result blank_result(Call *self) {
  for (int i = 0; i < 2; i++)
    if (is_unused(self, self->kept[i])) {
      Py_INCREF(self->kept[i].value);
      return self->kept[i];
    }
  PyObject *array = PyArray_SimpleNew(self->dimensions, self->shape, NPY_DOUBLE);
  Result result = {(PyArrayObject *)array, array};
  if (array && has_views(self)) {
    result.value = split(self, result.array);
    Py_DECREF(array);
  }
  if (result.value) {
    PyObject *dropped = self->kept[self->oldest].value;
    self->kept[self->oldest] = result;
    self->oldest = 1 - self->oldest;
    Py_INCREF(result.value);
    Py_XDECREF(dropped);
  }
  return result;
}

/* The common case: finite vectors in, a finite result out. `general` converts or explains the
   rest. */
static PyObject *call(PyObject *object, PyObject *const *arguments, size_t count, PyObject *names) {
  Call *self = (Call *)object;
  double inputs[self->input_count + 1], *next = inputs;
  int is_plain = !names && PyVectorcall_NARGS(count) == self->argument_count;
  const int vectors = self->argument_count - (self->placements ? 1 : 0);
  for (int i = 0; is_plain && i < vectors; next += self->sizes[i++])
    is_plain = read_vector(arguments[i], self->sizes[i], next);
  if (is_plain && self->placements)
    is_plain = read_named(arguments[vectors], self->placements, self->sizes[vectors], next);
  if (is_plain) {
    const Result result = blank_result(self);
    if (!result.value) return NULL;
    double *outputs = PyArray_DATA(result.array);
    self->kernel(PyArray_DATA(self->constants), inputs, outputs);
    if (all_finite(inputs, self->input_count) && all_finite(outputs, self->output_count)) {
      if (self->dimensions > (self->parts ? 1 : 0)) return result.value;
      PyObject *numbers = self->parts ? split(self, result.array)
                                      : PyArray_Scalar(outputs, float64, NULL);
      Py_DECREF(result.value);
      return numbers;
    }
    Py_DECREF(result.value);
  }
  return PyObject_Vectorcall(self->general, arguments, count, names);
}

static void call_free(PyObject *object) {
  Call *self = (Call *)object;
  Py_XDECREF(self->constants);
  Py_XDECREF(self->general);
  Py_XDECREF(self->placements);
  Py_XDECREF(self->parts);
  Py_XDECREF(self->kept[0].value);
  Py_XDECREF(self->kept[1].value);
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

/* bind(address, constants, sizes, shape, general, placements=None, parts=None) -> Call. The last
   two are the fields of a `CallForm`. `general` must not refer to the result. */
static PyObject *bind(PyObject *module, PyObject *arguments) {
  unsigned long long address;
  PyObject *constants, *sizes, *shape, *general, *placements = Py_None, *parts = Py_None;
  if (!PyArg_ParseTuple(arguments, "KO!OOO|OO", &address, &PyArray_Type, &constants, &sizes, &shape,
                        &general, &placements, &parts))
    return NULL;
  Call *self = (Call *)PyType_GenericAlloc(&CallType, 0);
  if (!self) return NULL;
  self->vectorcall = call;
  self->kernel = (Kernel)(uintptr_t)address;
  self->constants = (PyArrayObject *)Py_NewRef(constants);
  self->general = Py_NewRef(general);
  if (placements != Py_None) self->placements = Py_NewRef(placements);
  if (parts != Py_None) self->parts = (PyTypeObject *)Py_NewRef(parts);
  self->argument_count = PyArray_IntpFromSequence(sizes, self->sizes, MOST_ARGUMENTS);
  self->dimensions = PyArray_IntpFromSequence(shape, self->shape, MOST_ARGUMENTS);
  if (PyErr_Occurred() || self->argument_count > MOST_ARGUMENTS ||
      self->dimensions > MOST_ARGUMENTS) {
    Py_DECREF(self);
    return PyErr_Format(PyExc_ValueError, "bad kernel signature");
  }
  for (int i = 0; i < self->argument_count; i++) self->input_count += self->sizes[i];
  self->output_count = PyArray_MultiplyList(self->shape, self->dimensions);
  return (PyObject *)self;
}

typedef struct {
  PyObject_HEAD
  vectorcallfunc vectorcall;
  PyObject *cases, *general;
} Switch;

/* Returns the function that is known for a name or a list of names, or NULL. */
static inline PyObject *find_case(PyObject *cases, PyObject *name) {
  if (PyUnicode_CheckExact(name)) return PyDict_GetItemWithError(cases, name);
  if (!PyList_CheckExact(name) && !PyTuple_CheckExact(name)) return NULL;
  for (Py_ssize_t i = 0; i < Py_SIZE(name); i++)
    if (!PyUnicode_CheckExact(PySequence_Fast_GET_ITEM(name, i))) return NULL;
  PyObject *key = PySequence_Tuple(name);
  PyObject *found = key ? PyDict_GetItemWithError(cases, key) : NULL;
  Py_XDECREF(key);
  return found;
}

static PyObject *dispatch(PyObject *object, PyObject *const *arguments, size_t flagged_count,
                          PyObject *names) {
  Switch *self = (Switch *)object;
  const Py_ssize_t count = PyVectorcall_NARGS(flagged_count);
  /* The reference is borrowed: a case is never removed or replaced. */
  PyObject *found = count ? find_case(self->cases, arguments[0]) : NULL;
  if (!found)
    return PyErr_Occurred() ? NULL : PyObject_Vectorcall(self->general, arguments, count, names);
  if (Py_IS_TYPE(found, &CallType)) return call(found, arguments + 1, count - 1, names);
  if (Py_IS_TYPE(found, Py_TYPE(object))) return dispatch(found, arguments + 1, count - 1, names);
  return PyObject_Vectorcall(found, arguments + 1, count - 1, names);
}

static void switch_free(PyObject *object) {
  Py_XDECREF(((Switch *)object)->cases);
  Py_XDECREF(((Switch *)object)->general);
  PyObject_Free(object);
}

static PyTypeObject SwitchType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "robodyn_runtime.Switch",
    .tp_basicsize = sizeof(Switch),
    .tp_dealloc = switch_free,
    .tp_vectorcall_offset = offsetof(Switch, vectorcall),
    .tp_call = PyVectorcall_Call,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL,
};

/* switch(cases, general) -> Switch, which calls cases[name](*rest), or else general(name, *rest).
   Neither may refer to the result. */
static PyObject *make_switch(PyObject *module, PyObject *arguments) {
  PyObject *cases, *general;
  if (!PyArg_ParseTuple(arguments, "O!O", &PyDict_Type, &cases, &general)) return NULL;
  Switch *self = PyObject_New(Switch, &SwitchType);
  if (!self) return NULL;
  self->vectorcall = dispatch;
  self->cases = Py_NewRef(cases);
  self->general = Py_NewRef(general);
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
    {"switch", make_switch, METH_VARARGS, NULL},
    {"run", run, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "robodyn_runtime", NULL, -1,
                                        functions};

PyMODINIT_FUNC PyInit_robodyn_runtime(void) {
  import_array();
  float64 = PyArray_DescrFromType(NPY_DOUBLE);
  if (PyType_Ready(&CallType) < 0 || PyType_Ready(&SwitchType) < 0) return NULL;
  return PyModule_Create(&definition);
}
