"""Makes one program of an entry point and all that it calls.

Numba would optimise each function together with its callees, and make machine code of each, at every level of calls.
Done once, for the whole, that takes far less time. LLVM also knows every caller then, and makes the calls cheaper.
"""

from collections.abc import Iterator
from typing import Any

from llvmlite import binding, ir
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


def _loop_ends(function: Any) -> Iterator[Any]:
    """The branches back to the head of a loop, by a search in depth."""
    path, seen = function.blocks[:1], set(function.blocks[:1])
    while path:
        following = [each for each in path[-1].terminator.operands if isinstance(each, ir.Block)]
        if new := [block for block in following if block not in seen][:1]:
            path += new
            seen.update(new)
            continue
        if any(block in path for block in following):
            yield path[-1].terminator
        path.pop()


class _Library(JITCodeLibrary):
    def add_ir_module(self, module: Any) -> None:
        """Loops of unknown length mostly make six or seven turns. To unroll them would cost a tenth of a tick."""
        wish = module.add_metadata(["llvm.loop.unroll.runtime.disable"])
        loop = ir.MDValue(module, [wish], str(len(module.metadata)))
        loop.operands = (loop, wish)  # LLVM knows a loop's wishes by this
        for function in module.functions:
            for branch in _loop_ends(function):
                branch.set_metadata("llvm.loop", loop)
        super().add_ir_module(module)


class _Part(_Library):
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


class _Program(_Library):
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
