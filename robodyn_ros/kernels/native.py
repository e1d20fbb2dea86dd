"""Run a program as compiled C."""

import ctypes
import functools
import importlib.util
import os
import sysconfig
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import ModuleType
from typing import NamedTuple, cast

import numpy as np

from robodyn_ros._util.arrays import Array
from robodyn_ros.errors import BackendError
from robodyn_ros.kernels.c_source import c_functions, c_source, paired_c_sources
from robodyn_ros.kernels.pairing import pair_calls
from robodyn_ros.kernels.program import Program
from robodyn_ros.kernels.toolchain import build

_KERNEL_FLAGS = ('-w', '-ffp-contract=fast', '-fno-tree-slp-vectorize')
# Straight-line code is limited by fetching instructions, so it is optimized for size. Longer
# programs are not optimized at all, which keeps their compile time well under a minute.
_OPTIMIZED_UP_TO = 200_000
# From this many calls on, a second build that takes several rows at once repays its compile time.
_WIDE_FROM = 1024
# Fewer operations than this do not repay starting a thread.
_OPERATIONS_A_THREAD = 20_000_000
_SPANS_A_THREAD = 8


class _Entry(NamedTuple):
    address: int
    rows: int


def _text(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding='ascii')


def runtime() -> ModuleType:
    """The extension module in runtime.c. Raises BackendError."""
    built = _runtime_for(os.environ.get('CC'), os.environ.get('PATH'))
    if isinstance(built, str):
        raise BackendError(built)
    return built


@functools.cache
def _runtime_for(*_compiler_search: str | None) -> ModuleType | str:
    """The module or the cause of failure, so that a broken compiler is tried only once."""

    def load(path: Path) -> ModuleType:
        spec = importlib.util.spec_from_file_location('robodyn_runtime', path)
        if spec is None:
            raise ImportError(f'{path} is no extension module')
        return importlib.util.module_from_spec(spec)

    source = f'/* NumPy {np.__version__} */\n{_text("runtime.c")}'
    includes = (sysconfig.get_paths()['include'], np.get_include())
    try:
        return build(
            [source], ['-O2', '-ftree-vectorize', *(f'-I{path}' for path in includes)], load
        )
    except BackendError as error:
        return str(error)


def _load_kernel(path: Path) -> _Entry:
    # ctypes never unloads a library, so the address stays valid.
    library = ctypes.CDLL(str(path))
    try:
        address = ctypes.cast(library.kernel, ctypes.c_void_p).value or 0
        return _Entry(address, ctypes.c_int.in_dll(library, 'kernel_rows').value)
    except (AttributeError, ValueError) as error:
        raise ImportError(error) from error


def c_files(program: Program, is_wide: bool) -> list[str]:
    """The texts of a kernel that takes one row, or else a row in each vector lane."""
    pairing = None if is_wide else pair_calls(program)
    main, *early = paired_c_sources(program, pairing) if pairing else [c_source(program)]
    main += '\nconst int kernel_rows = ROWS;\n'
    files = [('LANES' if is_wide else 1, main), *((2, text) for text in early)]
    return [
        f'#define ROWS {rows}\n{_text("prelude.h")}{c_functions(rows != 1)}{text}'
        for rows, text in files
    ]


class NativeCode:
    """A compiled program. Every method releases the GIL, except a bound single call."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._runtime = runtime()
        self._single = self._build(is_wide=False)
        self._wide: _Entry | None = None

    def _build(self, is_wide: bool) -> _Entry:
        level = '-Os' if self._program.size <= _OPTIMIZED_UP_TO else '-O0'
        return build(c_files(self._program, is_wide), [level, *_KERNEL_FLAGS], _load_kernel)

    def bind(self, constants: Array, general: Callable[..., Array]) -> Callable[..., Array]:
        sizes, shape = tuple(self._program.inputs.values()), self._program.shape
        bound = self._runtime.bind(self._single.address, constants, sizes, shape, general)
        return cast(Callable[..., Array], bound)

    def rows(self, constants: Array, inputs: Sequence[Array], outputs: Array) -> bool:
        """Fill `outputs`, and tell whether every input and output was finite."""
        return self._spread(self._runtime.rows, constants, inputs, outputs, len(outputs))

    def iterate(
        self, constants: Array, starts: Array, inputs: Sequence[Array], states: Array
    ) -> None:
        calls = states.shape[0] * states.shape[1]
        self._spread(self._runtime.iterate, constants, (starts, *inputs), states, calls)

    def _spread(
        self,
        loop: Callable[..., bool],
        constants: Array,
        inputs: Sequence[Array],
        outputs: Array,
        calls: int,
    ) -> bool:
        """Run a loop of the runtime over the first axis, in lanes and threads where they pay."""
        total = len(outputs)
        is_wide = total > 2 and calls >= _WIDE_FROM and self._program.size <= _OPTIMIZED_UP_TO
        entry = self._widest() if is_wide else self._single
        worth = min(calls * self._program.size // _OPERATIONS_A_THREAD, total // entry.rows)
        threads = min(worth, _usable_cores()) if worth > 1 else 1
        if threads == 1:
            return loop(*entry, constants, outputs, tuple(inputs))
        # Each thread takes the next span, so that one on a busy core holds up none of the others.
        length = entry.rows * max(total // (entry.rows * threads * _SPANS_A_THREAD), 1)
        starts = iter(range(0, total, length))

        def run() -> bool:
            finite = True
            for start in starts:
                span = slice(start, start + length)
                finite &= loop(*entry, constants, outputs[span], tuple(x[span] for x in inputs))
            return finite

        with ThreadPoolExecutor(threads - 1) as pool:
            others = [pool.submit(run) for _ in range(threads - 1)]
            return all([run(), *(other.result() for other in others)])

    def _widest(self) -> _Entry:
        if self._wide is None:
            try:
                self._wide = self._build(is_wide=True)
            except BackendError:
                self._wide = self._single
        return self._wide


def _usable_cores() -> int:
    """The cores that this process may use, or fewer if OMP_NUM_THREADS asks for that."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, 'sched_getaffinity') else os.cpu_count()
    asked = os.environ.get('OMP_NUM_THREADS', '')
    return max(1, min(cores or 1, int(asked))) if asked.isdecimal() else cores or 1
