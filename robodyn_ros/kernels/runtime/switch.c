/* `Switch` chooses a function by one of its arguments, and `Method` leads from an object's method
   to its switch. switch.py says in Python what they do. */

#define RECENT 64

typedef struct {
  PyObject *name, *function;
} Case;

typedef struct {
  PyObject_HEAD
  vectorcallfunc vectorcall;
  PyObject *cases, *general;
  int place, is_optional;
  /* Callers pass the very same text again and again. Its address finds it sooner than its hash.
     `recent` owns its names, so that no other text gets their address. `last` is one of them. */
  Case last, recent[RECENT];
} Switch;

static PyTypeObject SwitchType;

static PyObject *find_list(PyObject *cases, PyObject *names) {
  if (!PyList_CheckExact(names) && !PyTuple_CheckExact(names)) return NULL;
  for (Py_ssize_t i = 0; i < Py_SIZE(names); i++)
    if (!PyUnicode_CheckExact(PySequence_Fast_GET_ITEM(names, i))) return NULL;
  PyObject *key = PySequence_Tuple(names);
  PyObject *found = key ? PyDict_GetItem(cases, key) : NULL;
  Py_XDECREF(key);
  PyErr_Clear();
  return found;
}

/* Returns the function that is known for an argument, or NULL. The reference is borrowed: a case
   is never removed or replaced. */
static inline PyObject *find_case(Switch *self, PyObject *name) {
  if (self->is_optional) name = name == Py_None ? Py_False : Py_True;
  if (self->last.name == name) return self->last.function;
  Case *slot = self->recent + ((uintptr_t)name >> 4 ^ (uintptr_t)name >> 10) % RECENT;
  if (slot->name != name) {
    if (!self->is_optional && !PyUnicode_CheckExact(name)) return find_list(self->cases, name);
    PyObject *found = PyDict_GetItem(self->cases, name);
    if (!found) return NULL;
    Py_XSETREF(slot->name, Py_NewRef(name));
    slot->function = found;
  }
  self->last = *slot;
  return slot->function;
}

/* Calls a function, and takes the way through any switches at once. It overwrites `arguments`. */
static inline __attribute__((always_inline)) PyObject *
follow(PyObject *function, PyObject **arguments, Py_ssize_t count) {
  while (Py_IS_TYPE(function, &SwitchType)) {
    Switch *self = (Switch *)function;
    const int place = self->place;
    function = place < count ? find_case(self, arguments[place]) : NULL;
    if (!function) return PyObject_Vectorcall(self->general, arguments, count, NULL);
    if (self->is_optional && arguments[place] != Py_None) continue;
    count--;
    if (place == 0)
      arguments++;
    else
      for (int i = place; i < count && i < MOST_ARGUMENTS; i++) arguments[i] = arguments[i + 1];
  }
  return Py_IS_TYPE(function, &CallType) ? call(function, arguments, count, NULL)
                                         : PyObject_Vectorcall(function, arguments, count, NULL);
}

static PyObject *dispatch(PyObject *object, PyObject *const *given, size_t flagged_count,
                          PyObject *names) {
  const Py_ssize_t count = PyVectorcall_NARGS(flagged_count);
  if (names || count > MOST_ARGUMENTS)
    return PyObject_Vectorcall(((Switch *)object)->general, given, count, names);
  PyObject *arguments[MOST_ARGUMENTS];
  for (int i = 0; i < count; i++) arguments[i] = given[i];
  return follow(object, arguments, count);
}

static void switch_free(PyObject *object) {
  Switch *self = (Switch *)object;
  for (int i = 0; i < RECENT; i++) Py_XDECREF(self->recent[i].name);
  Py_DECREF(self->cases);
  Py_DECREF(self->general);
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

/* switch(cases, general, place, is_optional) -> Switch. `general` takes whatever has no case yet.
   Neither it nor a case may refer to the result. */
static PyObject *make_switch(PyObject *module, PyObject *arguments) {
  PyObject *cases, *general;
  int place, is_optional;
  if (!PyArg_ParseTuple(arguments, "O!Oip", &PyDict_Type, &cases, &general, &place, &is_optional))
    return NULL;
  Switch *self = (Switch *)PyType_GenericAlloc(&SwitchType, 0);
  if (!self) return NULL;
  self->vectorcall = dispatch;
  self->cases = Py_NewRef(cases);
  self->general = Py_NewRef(general);
  self->place = place;
  self->is_optional = is_optional;
  return (PyObject *)self;
}

typedef struct {
  PyObject_HEAD
  vectorcallfunc vectorcall;
  PyObject *function, *name, *defaults;
  PyMemberDescrObject *slot;
  int count; /* Of the function's parameters, `self` among them. */
} Method;

/* Does what `function` does: slot(name, *arguments). It leaves keywords and mistakes to that. */
static PyObject *call_method(PyObject *object, PyObject *const *given, size_t flagged_count,
                             PyObject *names) {
  const Method *self = (Method *)object;
  const Py_ssize_t count = PyVectorcall_NARGS(flagged_count);
  const Py_ssize_t least = self->count - PyTuple_GET_SIZE(self->defaults);
  PyObject *target = NULL;
  if (!names && count >= least && count <= self->count &&
      PyObject_TypeCheck(given[0], PyDescr_TYPE(self->slot)))
    target = *(PyObject **)((char *)given[0] + self->slot->d_member->offset);
  if (!target) return PyObject_Vectorcall(self->function, given, flagged_count, names);
  PyObject *arguments[MOST_ARGUMENTS];
  arguments[0] = self->name;
  for (int i = 1; i < self->count; i++)
    arguments[i] = i < count ? given[i] : PyTuple_GET_ITEM(self->defaults, i - least);
  Py_INCREF(target);
  PyObject *result = follow(target, arguments, self->count);
  Py_DECREF(target);
  return result;
}

/* With these two, `help`, `inspect` and `pickle` see the function that was written in Python. */
static PyObject *bind_method(PyObject *object, PyObject *instance, PyObject *type) {
  return instance ? PyMethod_New(object, instance) : Py_NewRef(((Method *)object)->function);
}

static PyObject *method_attribute(PyObject *object, PyObject *name) {
  return PyObject_GetAttr(((Method *)object)->function, name);
}

static void method_free(PyObject *object) {
  Method *self = (Method *)object;
  Py_DECREF(self->function);
  Py_DECREF(self->name);
  Py_DECREF(self->defaults);
  Py_DECREF(self->slot);
  PyObject_Free(object);
}

static PyTypeObject MethodType = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "robodyn_runtime.Method",
    .tp_basicsize = sizeof(Method),
    .tp_dealloc = method_free,
    .tp_vectorcall_offset = offsetof(Method, vectorcall),
    .tp_call = PyVectorcall_Call,
    .tp_getattro = method_attribute,
    .tp_descr_get = bind_method,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR,
};

/* method(function, name, count, defaults, slot) -> Method. `slot` is one of the __slots__. */
static PyObject *make_method(PyObject *module, PyObject *arguments) {
  PyObject *function, *name, *defaults, *slot;
  int count;
  if (!PyArg_ParseTuple(arguments, "OUiO!O!", &function, &name, &count, &PyTuple_Type, &defaults,
                        &PyMemberDescr_Type, &slot))
    return NULL;
  if (count > MOST_ARGUMENTS || count <= PyTuple_GET_SIZE(defaults))
    return PyErr_Format(PyExc_ValueError, "bad method signature");
  Method *self = PyObject_New(Method, &MethodType);
  if (!self) return NULL;
  self->vectorcall = call_method;
  self->function = Py_NewRef(function);
  self->name = Py_NewRef(name);
  self->defaults = Py_NewRef(defaults);
  self->slot = (PyMemberDescrObject *)Py_NewRef(slot);
  self->count = count;
  return (PyObject *)self;
}
