"""Run a program as compiled C."""

import ctypes
import os
import sysconfig
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from pathlib import Path
from types import ModuleType

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import BackendError
from robodyn_ros.kernels.c_source import c_functions, c_source, paired_c_sources
from robodyn_ros.kernels.forms import CallForm
from robodyn_ros.kernels.pairing import pair_calls
from robodyn_ros.kernels.program import Program
from robodyn_ros.kernels.toolchain import build, warn_once
from robodyn_ros.kernels.twin import EntryPoints, find_fault
from robodyn_ros.kernels.unrolling import SHORT_ENOUGH, unrolled

# Straight-line code is limited by fetching instructions, so it is optimized for size.
_KERNEL_FLAGS = ('-Os', '-w', '-ffp-contract=fast', '-fno-tree-slp-vectorize')
# From this many calls on, a second build that takes several rows at once repays its compile time.
_WIDE_FROM = 1024
# With more operations than this, that build takes too long, or its rows overflow the cache.
_WIDE_UP_TO = 200_000
# Fewer operations than this do not repay starting a thread.
_OPERATIONS_PER_THREAD = 20_000_000
_SPANS_PER_THREAD = 8
# A guess at how often a loop's steps run, to judge whether threads pay.
_USUAL_REPEATS = 20

_PRELUDE = Path(__file__).with_name('prelude.h').read_text(encoding='ascii')
_RUNTIME = ''.join(
    Path(__file__).with_name('runtime').joinpath(f'{part}.c').read_text(encoding='ascii')
    for part in ('vectors', 'call', 'switch', 'batch', 'module')
)
_RUNTIME += f'/* NumPy {np.__version__} */\n'
_INCLUDES = (sysconfig.get_paths()['include'], np.get_include())
_RUNTIME_FLAGS = ('-O2', '-ftree-vectorize', *(f'-I{path}' for path in _INCLUDES))
# The runtime is checked together with each kernel, so another runtime needs new kernels.
_RUNTIME_STAMP = f'/* {zlib.crc32(_RUNTIME.encode())} */\n'


def runtime() -> ModuleType:
    """Return the extension module whose sources are in runtime/, compiling it on first use.

    Raises:
        BackendError: It cannot be built or loaded.
    """
    built = _runtime_for(os.environ.get('CC'), os.environ.get('PATH'))
    if isinstance(built, str):
        raise BackendError(built)
    return built


@cache
def _runtime_for(*_compiler_search: str | None) -> ModuleType | str:
    """The module or the cause of failure, so that a broken compiler is tried only once."""
    try:
        return build([_RUNTIME], _RUNTIME_FLAGS, _load_runtime)
    except BackendError as error:
        return str(error)


def _load_runtime(path: Path) -> ModuleType:
    loader = ExtensionFileLoader('robodyn_runtime', str(path))
    return loader.create_module(ModuleSpec(loader.name, loader, origin=loader.path))


def _load_kernel(module: ModuleType, path: Path) -> EntryPoints:
    # ctypes never unloads a library, so the address stays valid.
    library = ctypes.CDLL(str(path))
    try:
        address = ctypes.cast(library.kernel, ctypes.c_void_p).value
        lanes = ctypes.c_int.in_dll(library, 'kernel_rows').value
    except (AttributeError, ValueError) as error:
        raise ImportError(error) from error
    return EntryPoints(partial(module.run, address, lanes), partial(module.bind, address), lanes)


def c_files(program: Program, is_wide: bool) -> list[str]:
    """Return the C files of a kernel that takes one row, or if `is_wide` a row in each lane."""
    if is_wide:
        program = unrolled(program)
    pairing = None if is_wide else pair_calls(program)
    main, *early = paired_c_sources(program, pairing) if pairing else [c_source(program)]
    main += '\nconst int kernel_rows = ROWS;\n' + _RUNTIME_STAMP
    files = [('LANES' if is_wide else 1, main), *((2, text) for text in early)]
    return [
        f'#define ROWS {rows}\n{_PRELUDE}{c_functions(rows != 1)}{text}' for rows, text in files
    ]


class NativeCode:
    """A compiled and checked program, with the methods of `PythonCode`.

    Batches release the GIL, and use vector lanes and threads where those pay.

    Raises:
        BackendError: The program cannot be compiled, or disagrees with its Python twin.
    """

    def __init__(self, program: Program) -> None:
        self._program = program
        self._runtime = runtime()
        self._single = self._build(is_wide=False)
        is_long = program.operation_count > (SHORT_ENOUGH if program.widths else _WIDE_UP_TO)
        self._wide = self._single if program.has_loop or is_long else None
        self._operations = program.operation_count * (_USUAL_REPEATS if program.has_loop else 1)

    def bind(
        self, constants: Array, general: Callable[..., Array], form: CallForm
    ) -> Callable[..., Array]:
        """Return a fast function of plain, finite vectors, which leaves all else to `general`."""
        sizes = tuple(self._program.inputs.values())
        shape = self._program.shape
        return self._single.bind(constants, sizes, shape, general, form.placements, form.parts)

    def _build(self, is_wide: bool) -> EntryPoints:
        files = c_files(self._program, is_wide)
        load = partial(_load_kernel, self._runtime)
        return build(files, _KERNEL_FLAGS, load, lambda x: find_fault(self._program, x))

    def run(self, constants: Array, inputs: Sequence[Array], outputs: Array) -> bool:
        """Fill `outputs` as `PythonCode.run` does."""
        total = len(outputs)
        calls = total * outputs.shape[1] if outputs.ndim == 3 else total
        is_wide = total > 2 and calls >= _WIDE_FROM
        run, _, lanes = self._build_wide() if is_wide else self._single
        useful_threads = min(calls * self._operations // _OPERATIONS_PER_THREAD, total // lanes)
        threads = min(useful_threads, _usable_cores()) if useful_threads > 1 else 1
        if threads == 1:
            return run(constants, outputs, tuple(inputs))
        # Each thread takes the next span, so that one on a busy core holds up none of the others.
        length = lanes * max(total // (lanes * threads * _SPANS_PER_THREAD), 1)
        starts = iter(range(0, total, length))

        def run_spans() -> bool:
            finite = True
            for start in starts:
                span = slice(start, start + length)
                finite &= run(constants, outputs[span], tuple(x[span] for x in inputs))
            return finite

        # A pool that outlived the call would have no threads in a forked child.
        with ThreadPoolExecutor(threads - 1) as pool:
            others = [pool.submit(run_spans) for _ in range(threads - 1)]
            return all([run_spans(), *(other.result() for other in others)])

    def _build_wide(self) -> EntryPoints:
        if self._wide is None:
            try:
                self._wide = self._build(is_wide=True)
            except BackendError as error:
                warn_once(f'{error}; computing batches a row at a time, which is slower')
                self._wide = self._single
        return self._wide


def _usable_cores() -> int:
    """The cores that this process may use, or fewer if OMP_NUM_THREADS asks for that."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, 'sched_getaffinity') else os.cpu_count()
    asked = os.environ.get('OMP_NUM_THREADS', '')
    return max(1, min(cores or 1, int(asked))) if asked.isdecimal() else cores or 1
