"""Makes one program of an entry point and all that it calls.

Numba would optimise each function together with its callees, and make machine code of each, at every level of calls.
Done once, for the whole, that takes far less time. LLVM also knows every caller then, and makes the calls cheaper.
"""

from typing import Any

from llvmlite import binding, ir
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Part(JITCodeLibrary):
    """A function as it was lowered. It has no machine code of its own."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._final_module.data_layout

    def finalize(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> Any:
        """Numba asks this to `set_env`, which writes into machine code."""
        return self

    def set_env(self, name: str, environment: Any) -> None:
        pass


class _Program(JITCodeLibrary):
    _linking_libraries: list[Any]

    def finalize(self) -> None:
        module, libraries = self._final_module, list(dict.fromkeys(self._linking_libraries))
        own = {function.name for function in module.functions if not function.is_declaration}
        for library in libraries:  # it grows as it is read
            libraries += [each for each in dict.fromkeys(library._linking_libraries) if each not in libraries]  # noqa: SLF001
            module.link_in(library._get_module_for_linking(), preserve=True)  # noqa: SLF001
        for function in module.functions:
            if not function.is_declaration and function.name not in own:
                function.linkage = binding.Linkage.internal
        self._linking_libraries = []
        super().finalize()

    def serialize_using_object_code(self) -> tuple[str, str, tuple[bytes, bytes]]:
        """Numba would add LLVM's code, to inline it into later callers. Reading that takes 60 MB, and there are none.

        Empty functions stand in for it, from which Numba learns what the machine code defines.
        """
        names = ir.Module()
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage != binding.Linkage.internal:
                empty = ir.Function(names, ir.FunctionType(ir.VoidType(), ()), function.name)
                ir.IRBuilder(empty.append_basic_block()).unreachable()
        return self.name, "object", (self._get_compiled_object(), binding.parse_assembly(str(names)).as_bitcode())


class Pipeline(Compiler):
    """For `numba.njit`. A function that Python can call is a program, and any other is a part."""

    def define_pipelines(self) -> Any:
        state = self.state
        kind = _Part if state.flags.no_cpython_wrapper else _Program
        state.library = kind(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        return super().define_pipelines()
