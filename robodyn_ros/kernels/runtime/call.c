/* `Call` runs one kernel on plain vectors. forms.py says in Python what it does. */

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
    if (self->kernel)
      self->kernel(PyArray_DATA(self->constants), inputs, outputs);
    else
      read_strided(PyArray_BYTES(self->constants), sizeof(double), self->output_count, outputs);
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
   two are the fields of a `CallForm`. `general` must not refer to the result. With an address of
   zero, a call gives a copy of the constants. */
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
