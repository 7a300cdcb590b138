"""PySide6 made to behave as PythonQt does, and to refuse what PythonQt refuses.

The rules are those of PythonQtInstanceWrapper.cpp (attributes) and PythonQtSignalReceiver.cpp (slots). Where
PythonQt only prints a complaint or converts a value silently, this raises.
"""

import enum
import inspect
import sys
import threading
import types

import shiboken6
from PySide6 import QtCore, QtGui, QtWidgets

QT_CLASSES = {
    QtCore: "QTimer Qt",
    QtGui: "QColor QCursor QIcon QKeySequence QPixmap QShortcut",
    QtWidgets: "QAbstractItemView QApplication QCheckBox QComboBox QFileDialog QFormLayout QGridLayout "
    "QHBoxLayout QHeaderView QLabel QLineEdit QMessageBox QProgressBar QPushButton QSlider QSpinBox "
    "QTableWidget QTableWidgetItem QVBoxLayout QWidget",
}
"""Classes that Slicer's `qt` has under both Qt 5 and Qt 6."""

PYSIDE_ONLY = {"exec", "findChild", "findChildren", "staticMetaObject"}
PROPERTY_TYPES = {"bool": bool, "int": int, "double": float | int, "QString": str, "QStringList": list | tuple}


def wrap(value):
    if isinstance(value, list | tuple):
        return tuple(wrap(item) for item in value)
    if isinstance(value, shiboken6.Shiboken.Object):
        return Wrapper(value)
    return value


def unwrap(value):
    if isinstance(value, list | tuple):
        return [unwrap(item) for item in value]
    if isinstance(value, Wrapper):
        return value._target
    return value


def guarded(function, *args):
    """Call Python as Slicer's C++ does: an exception is reported and never reaches the caller."""
    try:
        return function(*args)
    except Exception:
        sys.excepthook(*sys.exc_info())


def _require_main_thread():
    if threading.current_thread() is not threading.main_thread():
        raise RuntimeError("Qt was used from a worker thread")


def _member(owner, name):
    """A method or flat enum value."""
    if name.startswith("_") or name in PYSIDE_ONLY:
        raise AttributeError(f"PythonQt has no {name!r}")
    member = getattr(owner, name)
    if isinstance(member, enum.EnumMeta):
        raise AttributeError(f"Write the values of {name} flat: Slicer's Qt 5 has no scoped enums")
    if not callable(member):
        return wrap(member)

    def call(*args):  # PythonQt takes no keyword arguments.
        _require_main_thread()
        return wrap(member(*unwrap(args)))

    return call


def _slot(function):
    """A slot gets as many of the signal's arguments as it declares, defaulted ones included."""
    plain = getattr(function, "__func__", function)
    count = None
    if isinstance(plain, types.FunctionType) and not plain.__code__.co_flags & inspect.CO_VARARGS:
        count = plain.__code__.co_argcount - inspect.ismethod(function)
    return lambda *args: guarded(function, *wrap(args)[:count])


class Wrapper:
    """An instance of a C++ class."""

    __slots__ = ("_target",)

    def __init__(self, target):
        object.__setattr__(self, "_target", target)

    def __eq__(self, other):
        return self._target is unwrap(other)

    def __hash__(self):
        return id(self._target)

    def _property(self, name):
        if isinstance(self._target, QtCore.QObject):
            meta = self._target.metaObject()
            if (index := meta.indexOfProperty(name)) >= 0:
                return meta.property(index)
        return None

    def __getattr__(self, name):
        _require_main_thread()
        if self._property(name) is not None:
            return wrap(self._target.property(name))
        if isinstance(getattr(self._target, name, None), QtCore.SignalInstance):
            raise AttributeError(f"Connect {name} by its full signature: PythonQt's choice of overload is not modelled")
        return _member(self._target, name)

    def __setattr__(self, name, value):
        _require_main_thread()
        found, owner = self._property(name), type(self._target).__name__
        if found is None:
            raise AttributeError(f"{name!r} does not exist on {owner}, and C++ objects take no new attributes")
        if not found.isWritable():
            raise AttributeError(f"Property {name!r} of {owner} is not writable")
        fits = isinstance(value, PROPERTY_TYPES.get(found.typeName(), object))
        if not fits or not self._target.setProperty(name, unwrap(value)):
            raise AttributeError(f"Property {name!r} of type {found.typeName()} does not accept {value!r}")

    def className(self):
        return self._target.metaObject().className()

    def _signal(self, signature):
        """A model lists its C++ signatures in `_signals`, since PySide cannot declare a VTK pointer."""
        signature = getattr(self._target, "_signals", {}).get(signature, signature)
        if self._target.metaObject().indexOfSignal(signature) < 0:
            raise AttributeError(f"{self.className()} has no signal {signature}")
        return QtCore.SIGNAL(signature)

    def connect(self, signature, function):
        connection = QtCore.QObject.connect(self._target, self._signal(signature), _slot(function))
        vars(self._target).setdefault("_connections", []).append((signature, function, connection))
        return True

    def disconnect(self, signature, function):
        connections = vars(self._target).get("_connections", [])
        matches = [entry for entry in connections if entry[:2] == (signature, function)]
        for entry in matches:
            QtCore.QObject.disconnect(entry[2])
            connections.remove(entry)
        return bool(matches)


class ClassWrapper:
    """A C++ class: its constructor, static methods and enum values."""

    def __init__(self, target):
        self._target = target

    def __call__(self, *args):
        _require_main_thread()
        return wrap(self._target(*unwrap(args)))

    def __getattr__(self, name):
        return _member(self._target, name)

    def __instancecheck__(self, instance):
        return isinstance(unwrap(instance), self._target)


def module_of(name, *classes):
    module = types.ModuleType(name)
    vars(module).update({cls.__name__: ClassWrapper(cls) for cls in classes})
    return module


def qt_classes():
    return [getattr(module, name) for module, names in QT_CLASSES.items() for name in names.split()]


def stored(kind, name, default, changed=None):
    """A Q_PROPERTY of a model, kept in the attribute `_name`."""

    def write(self, value):
        setattr(self, f"_{name}", value)
        if changed:
            changed(self)

    return QtCore.Property(kind, lambda self: getattr(self, f"_{name}", default), write)
