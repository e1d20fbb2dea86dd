/* What Python sees of the other files. This one comes last. */

static PyMethodDef functions[] = {
    {"bind", bind, METH_VARARGS, NULL},
    {"switch", make_switch, METH_VARARGS, NULL},
    {"method", make_method, METH_VARARGS, NULL},
    {"run", run, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "robodyn_runtime", NULL, -1,
                                        functions};

PyMODINIT_FUNC PyInit_robodyn_runtime(void) {
  import_array();
  float64 = PyArray_DescrFromType(NPY_DOUBLE);
  if (PyType_Ready(&CallType) < 0 || PyType_Ready(&SwitchType) < 0 || PyType_Ready(&MethodType) < 0)
    return NULL;
  return PyModule_Create(&definition);
}
