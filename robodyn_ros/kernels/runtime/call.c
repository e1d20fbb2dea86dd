/* `Call` runs one kernel on plain vectors. forms.py says in Python what it does. */

/* Up to this many outputs, `scan` checks them sooner than `all_finite`. */
#define SCANNED_UP_TO 256

/* An array for a kernel to fill, and what the caller gets: that array, or a tuple of its parts.
   Each is a reference of its own. */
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

static int are_parts_unused(const Call *self, Result result) {
  if (Py_REFCNT(result.value) != 1 || !Py_IS_TYPE(result.value, self->parts)) return 0;
  const npy_intp views = has_views(self) ? self->shape[0] : 0;
  for (npy_intp i = 0; i < views; i++) {
    PyArrayObject *view = (PyArrayObject *)PyTuple_GET_ITEM(result.value, i);
    if (!is_as_new(view, 1, 0, self->dimensions - 1, self->shape + 1) ||
        PyArray_BASE(view) != (PyObject *)result.array)
      return 0;
  }
  return is_as_new(result.array, 1 + views, NPY_ARRAY_OWNDATA, self->dimensions, self->shape);
}

static inline int is_unused(const Call *self, Result result) {
  if (!result.array) return 0;
  if (self->parts) return are_parts_unused(self, result);
  return is_as_new(result.array, 2, NPY_ARRAY_OWNDATA, self->dimensions, self->shape);
}

/* Fills a tuple with an array's first axis, as views or as floats. Returns 0 on an error. */
static int split(const Call *self, Result result) {
#if PY_VERSION_HEX >= 0x030E0000
  ((PyTupleObject *)result.value)->ob_hash = -1;
#endif
  for (npy_intp i = 0; i < self->shape[0]; i++) {
    PyObject *part = has_views(self)
                         ? PySequence_GetItem((PyObject *)result.array, i)
                         : PyFloat_FromDouble(((double *)PyArray_DATA(result.array))[i]);
    if (!part) return 0;
    Py_XSETREF(((PyTupleObject *)result.value)->ob_item[i], part);
  }
  return 1;
}

static void release(Result result) {
  Py_XDECREF(result.value);
  Py_XDECREF(result.array);
}

static __attribute__((noinline)) const Result *new_result(Call *self) {
  PyObject *array = PyArray_SimpleNew(self->dimensions, self->shape, NPY_DOUBLE);
  if (!array) return NULL;
  const Result result = {(PyArrayObject *)array, self->parts
                             ? self->parts->tp_alloc(self->parts, self->shape[0])
                             : Py_NewRef(array)};
  if (!result.value || (self->parts && !split(self, result))) {
    release(result);
    return NULL;
  }
  /* The old one goes first: freeing it may run any Python, even this call. */
  while (self->kept[self->oldest].array) {
    const Result dropped = self->kept[self->oldest];
    self->kept[self->oldest] = (Result){NULL, NULL};
    release(dropped);
  }
  Result *place = self->kept + self->oldest;
  self->oldest = 1 - self->oldest;
  *place = result;
  return place;
}

/* Returns a kept result that nobody else can see, or NULL on an error. */
static inline const Result *blank_result(Call *self) {
  if (is_unused(self, self->kept[0])) return self->kept;
  return is_unused(self, self->kept[1]) ? self->kept + 1 : new_result(self);
}

/* Turns a filled result into what the caller gets. */
static inline PyObject *finish(const Call *self, const Result *result) {
  if (self->dimensions == 0) return PyArray_Scalar(PyArray_DATA(result->array), float64, NULL);
  if (self->parts && !has_views(self) && !split(self, *result)) return NULL;
  return Py_NewRef(result->value);
}

/* The common case: finite vectors in, a finite result out. `general` converts or explains the
   rest. */
static PyObject *call(PyObject *object, PyObject *const *arguments, size_t count, PyObject *names) {
  Call *self = (Call *)object;
  double inputs[self->input_count + 1], *next = inputs;
  Words carries = {0};
  const int vectors = self->argument_count - (self->placements ? 1 : 0);
  if (names || PyVectorcall_NARGS(count) != self->argument_count) goto general;
  for (int i = 0; i < vectors; next += self->sizes[i++])
    if (!read_vector(arguments[i], self->sizes[i], next, &carries)) goto general;
  if (self->placements &&
      !read_named(arguments[vectors], self->placements, self->sizes[vectors], next))
    goto general;

  /* No Python runs from here to the return, so no other call can take the same result. */
  const Result *result = blank_result(self);
  if (!result) return NULL;
  double *outputs = PyArray_DATA(result->array);
  const npy_intp size = self->output_count;
  if (self->kernel)
    self->kernel(PyArray_DATA(self->constants), inputs, outputs);
  else
    memcpy(outputs, PyArray_DATA(self->constants), size * sizeof(double));
  const int is_short = size >= 4 && size <= SCANNED_UP_TO;
  if (is_short) scan((const char *)outputs, size, NULL, &carries);
  const int is_finite = !has_carried(&carries) && (is_short || all_finite(outputs, size));
  if (is_finite) return finish(self, result);
general:
  return PyObject_Vectorcall(self->general, arguments, count, names);
}

static void call_free(PyObject *object) {
  Call *self = (Call *)object;
  Py_XDECREF(self->constants);
  Py_XDECREF(self->general);
  Py_XDECREF(self->placements);
  Py_XDECREF(self->parts);
  release(self->kept[0]);
  release(self->kept[1]);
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
