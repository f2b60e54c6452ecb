"""Compile kernels once per installation, and say so while it happens."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from types import FunctionType
from typing import Any, TypeVar

import numba
from numba import types
from numba.core import codegen, compiler, compiler_machinery, event, registry, typed_passes, untyped_passes
from numba.core.ccallback import CFunc

from statsmodels_prune.search.machine.caching import MendingCache, fingerprint
from statsmodels_prune.search.machine.checking import CHECKED, raise_stray

Function = TypeVar("Function", bound=Callable[..., Any])
OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "fastmath": {"contract"}}
_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.IRLegalization,
    typed_passes.AnnotateTypes,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)


class _Library(codegen.JITCodeLibrary):
    """A kernel's code, optimised once. numba's two further rounds serve reference counts, which it lacks."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager(slp_vectorize=False, opt=2)
        passes.run(self._final_module, builder)


class _LinkOnly(_Library):
    """Code that is only ever linked into other kernels.

    numba would optimise and assemble it alone, and again inside each caller, which doubles the wait.
    """

    def _optimize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # takes the copy that callers get
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "internal"  # and so is dropped, as nothing here calls it
        super()._optimize_final_module()


class _KernelCompiler(compiler.CompilerBase):
    """numba's compiler, less its passes for arrays, closures and literals. Kernels have none."""

    library_type: type = _Library

    def __init__(self, typing: Any, target: Any, library: Any, *rest: Any) -> None:
        super().__init__(typing, target, self.library_type(target.codegen(), "kernel"), *rest)
        self.state.library.enable_object_caching()

    def define_pipelines(self) -> list[Any]:
        manager = compiler_machinery.PassManager("kernel")
        for step in _PASSES:
            manager.add_pass(step)
        manager.finalize()
        return [manager]


class _HelperCompiler(_KernelCompiler):
    library_type = _LinkOnly


class _Helper(registry.CPUDispatcher):
    def get_call_template(self, args: Any, keywords: Any) -> Any:
        """A constant argument gets no version of its own."""
        return super().get_call_template([types.unliteral(arg) for arg in args], keywords)


def helper(function: Function, *, forceinline: bool = False) -> Function:
    """A kernel that only other kernels call."""
    options = OPTIONS | {"nopython": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    options["forceinline"] = forceinline  # or it would be inherited from the first caller
    return _Helper(function, targetoptions=options, pipeline_class=_HelperCompiler)


def inlined(function: Function) -> Function:
    """A helper that is always compiled into its caller."""
    return helper(function, forceinline=True)


def _specialised(function: Callable[..., Any], label: str = "", **names: Any) -> Callable[..., Any]:
    """A copy of the function with some globals replaced, under a name of its own in the cache."""
    if numba.config.DISABLE_JIT:
        raise RuntimeError(
            "The search cannot run with NUMBA_DISABLE_JIT set: its kernels use pointers and vector "
            "registers, which Python lacks. To debug them, set STATSMODELS_PRUNE_CHECK_INDICES=1 instead."
        )
    copy = FunctionType(function.__code__, {**function.__globals__, **names}, function.__name__)
    copy.__qualname__ = f"{function.__name__}_{label}{'_checked' * CHECKED}_{fingerprint(copy)}"
    return copy


@cache
def compile_entry(function: Callable[..., Any]) -> Callable[[int, int], int]:
    """A kernel of (record address, task) that Python calls without holding the GIL."""
    entry = numba.njit(nogil=True, no_cfunc_wrapper=True, pipeline_class=_KernelCompiler, **OPTIONS)(
        _specialised(function)
    )
    _build(entry, lambda: entry.compile(types.int64(types.int64, types.int64)))

    def checked(address: int, task: int) -> int:
        result = entry(address, task)
        raise_stray()
        return result

    return checked if CHECKED else entry


@cache
def compile_callback(function: Callable[..., Any], label: str = "", **names: Any) -> CFunc:
    """A kernel of a record address, for `call`, with some of its globals replaced.

    `label` goes into the name of its file. Sums may be reordered, so that loops over rows vectorise.
    """
    options = OPTIONS | {"fastmath": {"contract", "reassoc", "nsz"}}
    callback = CFunc(
        _specialised(function, label, **names), ((types.int64,), types.float64), {}, options, _KernelCompiler
    )
    _build(callback, callback.compile)
    return callback


def _build(kernel: Any, run_compiler: Callable[[], Any]) -> None:
    with suppress(RuntimeError):  # with no file or no writable folder, each process compiles for itself
        kernel._cache = MendingCache(kernel.__wrapped__)
    with event.install_listener("numba:run_pass", _Notice()):
        run_compiler()


class _Notice(event.Listener):
    def on_start(self, event: Any) -> None:
        _announce()

    def on_end(self, event: Any) -> None:
        pass


@cache
def _announce() -> None:
    print("statsmodels_prune is compiling its search, once: this takes up to half a minute.", file=sys.stderr)
