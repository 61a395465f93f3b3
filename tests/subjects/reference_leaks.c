/* A CPython extension with one correct function, one that leaks only once, and several faulty ones. */
#include <Python.h>

static PyObject *correct(PyObject *self, PyObject *unused)
{
	Py_DECREF(PyUnicode_FromFormat("key-%p", self));
	Py_RETURN_NONE;
}

static PyObject *warm_up(PyObject *self, PyObject *unused)
{
	static int calls;

	for (; calls < 10; calls++)
		PyUnicode_FromFormat("table-%d", calls);
	Py_RETURN_NONE;
}

static PyObject *forget_string(PyObject *self, PyObject *unused)
{
	PyUnicode_FromFormat("key-%p", self);
	Py_RETURN_NONE;
}

static PyObject *forget_list(PyObject *self, PyObject *unused)
{
	PyList_Append(PyList_New(0), Py_None);
	Py_RETURN_NONE;
}

static PyObject *forget_tuple(PyObject *self, PyObject *unused)
{
	PyTuple_Pack(2, Py_None, Py_True);
	Py_RETURN_NONE;
}

static PyObject *forget_dict(PyObject *self, PyObject *unused)
{
	PyDict_New();
	Py_RETURN_NONE;
}

static PyObject *keep_argument(PyObject *self, PyObject *argument)
{
	Py_INCREF(argument);
	Py_RETURN_NONE;
}

static PyObject *keep_result(PyObject *self, PyObject *unused)
{
	return Py_NewRef(PyList_New(0));
}

static PyObject *forget_block(PyObject *self, PyObject *unused)
{
	char *volatile block = malloc(1000);

	block = NULL;
	Py_RETURN_NONE;
}

static PyMethodDef methods[] = { { "correct", correct, METH_NOARGS },
				 { "warm_up", warm_up, METH_NOARGS },
				 { "forget_string", forget_string, METH_NOARGS },
				 { "forget_list", forget_list, METH_NOARGS },
				 { "forget_tuple", forget_tuple, METH_NOARGS },
				 { "forget_dict", forget_dict, METH_NOARGS },
				 { "keep_argument", keep_argument, METH_O },
				 { "keep_result", keep_result, METH_NOARGS },
				 { "forget_block", forget_block, METH_NOARGS },
				 { NULL } };
static PyModuleDef definition = { PyModuleDef_HEAD_INIT, "extension", NULL, -1, methods };

/* Like many real modules, it keeps a reference to a constant. */
PyMODINIT_FUNC PyInit_extension(void)
{
	PyObject *module = PyModule_Create(&definition);

	PyModule_AddObjectRef(module, "version", Py_BuildValue("[ii]", 1, 2));
	return module;
}
