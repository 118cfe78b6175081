"""Writing an ONNX graph as one writes NumPy: each operation on a `Tensor` adds a node."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from typing import Any, TypeAlias, TypeVar

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper, numpy_helper

#: The version of each of the two standard sets of operators, and of the file format: ONNX 1.16's.
OPSETS = {"": 21, "ai.onnx.ml": 5}
IR_VERSION = 10
_ML_OPERATORS = ("LabelEncoder", "TreeEnsemble")

Operand: TypeAlias = "Tensor | ArrayLike"
Shape: TypeAlias = Sequence[int | str]
Result = TypeVar("Result")


def _operator(name: str, dtype: DTypeLike | None = None) -> Callable[["Tensor", Operand], "Tensor"]:
    return lambda self, other: self.op(name, self.like(other), dtype=dtype)


def _arithmetic(name: str) -> Callable[["Tensor", Operand], "Tensor"]:
    """ONNX Runtime drops a step with one constant if that is 0 or 1 in float32, as 1e-300 is.

    So such a constant is first spread over the rows.
    """

    def apply(self: "Tensor", other: Operand) -> "Tensor":
        operand = self.like(other)
        if not isinstance(other, Tensor) and np.size(other) == 1:
            value = float(np.ravel(other)[0])
            if 0 < abs(value) < 1e-30 or 0 < abs(value - 1) < 1e-6:
                operand = operand.op("Expand", self.op("Shape", dtype=int))
        return self.op(name, operand)

    return apply


@dataclass(frozen=True, eq=False)
class Tensor:
    """A value in a graph. Numbers and arrays beside it become constants of its own type."""

    graph: "Graph"
    name: str
    dtype: np.dtype[Any]

    __add__ = _arithmetic("Add")
    __sub__ = _arithmetic("Sub")
    __mul__ = _arithmetic("Mul")
    __truediv__ = _arithmetic("Div")  # of integers, it drops the remainder
    __matmul__ = _operator("MatMul")
    __lt__ = _operator("Less", bool)
    __le__ = _operator("LessOrEqual", bool)
    __gt__ = _operator("Greater", bool)
    __ge__ = _operator("GreaterOrEqual", bool)
    __and__ = _operator("And")
    __or__ = _operator("Or")
    equals = _operator("Equal", bool)
    at_least = _operator("Max")
    at_most = _operator("Min")

    def __neg__(self) -> "Tensor":
        return self.op("Neg")

    def __abs__(self) -> "Tensor":
        return self.op("Abs")

    def __invert__(self) -> "Tensor":
        return self.op("Not")

    def __getitem__(self, index: "Operand | slice") -> "Tensor":
        """Slice or index the first axis."""
        if not isinstance(index, slice):
            return self.take(index, axis=0)
        stop = np.iinfo(np.int64).max if index.stop is None else index.stop
        return self.op("Slice", [index.start or 0], [stop])

    def op(
        self, name: str, *others: Operand, dtype: DTypeLike | None = None, **how: Any
    ) -> "Tensor":
        """Apply an operator with one output, of this tensor's type unless `dtype` says."""
        dtypes = [self.dtype if dtype is None else dtype]
        return self.graph.node(name, [self, *others], dtypes, **how)[0]

    def like(self, value: Operand) -> "Tensor":
        """Return a value as a tensor of this one's type."""
        return self.graph.constant(value).astype(self.dtype)

    def astype(self, dtype: DTypeLike) -> "Tensor":
        if self.dtype == dtype:
            return self
        return self.op("Cast", dtype=dtype, to=_element_type(dtype))

    def take(self, index: Operand, axis: int) -> "Tensor":
        return self.op("Gather", index, axis=axis)

    def compress(self, is_kept: "Tensor") -> "Tensor":
        """Return the marked values, as a vector."""
        return self.op("Compress", is_kept.flatten())

    def flatten(self) -> "Tensor":
        return self.op("Reshape", [-1])

    def unsqueeze(self, axis: int = -1) -> "Tensor":
        return self.op("Unsqueeze", [axis])

    def length(self, axis: int = 0) -> "Tensor":
        return self.op("Shape", dtype=int)[axis]

    def clip(self, low: float, high: float) -> "Tensor":
        return self.at_least(low).at_most(high)

    def row_sums(self) -> "Tensor":
        """Return the sum of each row, as a column."""
        return self.op("ReduceSum", [1])

    def cumsum(self, *, exclusive: bool = False) -> "Tensor":
        """Return the running count. An exclusive one leaves out each value itself."""
        return self.astype(int).op("CumSum", 0, exclusive=int(exclusive))

    def any(self) -> "Tensor":
        return self.astype(int).op("ReduceSum", keepdims=0) > 0

    def nonzero(self) -> "Tensor":
        """Return the positions of a vector's true values."""
        return self.op("NonZero", dtype=int)[0]

    def unique(self) -> tuple["Tensor", "Tensor", "Tensor"]:
        """Return the distinct values in order, each value's position among them, and counts."""
        values, _, inverse, counts = self.graph.node("Unique", [self], [self.dtype, int, int, int])
        return values, inverse, counts

    def put(self, index: "Tensor", values: "Tensor") -> "Tensor":
        """Return a copy with some of its rows replaced."""
        return self.op("ScatterND", index.unsqueeze(), values)

    def look_up(self, table: Mapping[Any, int], default: int = -1) -> "Tensor":
        """Map strings or integers to integers."""
        if not table:
            return self.graph.full(self.op("Shape", dtype=int), default)
        keys = {"keys_strings" if self.dtype == object else "keys_int64s": list(table)}
        values = list(table.values())
        return self.op(
            "LabelEncoder", dtype=int, **keys, values_int64s=values, default_int64=default
        )

    def matches(self, pattern: str) -> "Tensor":
        """Mark the strings that match a regular expression in full."""
        return self.op("RegexFullMatch", dtype=bool, pattern=pattern)

    def unless(self, is_wrong: "Tensor", message: str) -> "Tensor":
        """Return the same numbers, but make the run fail if anything is wrong.

        ONNX has no assertion. So a node that is named `message` then reads past the end of an axis.
        """
        return self.unsqueeze(0).op("Gather", is_wrong.any().astype(int), title=message)


class Graph:
    """The nodes and constants written so far. No name of theirs starts like one of `reserved`."""

    def __init__(self, reserved: Sequence[str] = ()) -> None:
        self._prefix = "_" * (1 + max((len(n) - len(n.lstrip("_")) for n in reserved), default=0))
        self._numbers = count()
        self._inputs: list[onnx.ValueInfoProto] = []
        self._constants: list[onnx.TensorProto] = []
        #: Each constant by its value's `id`. The value is kept, so that its `id` is not reused.
        self._stored: dict[int, tuple[Tensor, object]] = {}
        self._scopes: list[list[onnx.NodeProto]] = [[]]
        self._shared: dict[Hashable, Any] = {}

    def _new(self, dtype: DTypeLike) -> Tensor:
        return Tensor(self, f"{self._prefix}{next(self._numbers)}", np.dtype(dtype))

    def once(self, key: Hashable, make: Callable[[], Result]) -> Result:
        """Share the result of `make` between all that ask for it by one key."""
        if key not in self._shared:
            self._shared[key] = make()
        return self._shared[key]

    def input(self, name: str, dtype: DTypeLike, shape: Shape | None) -> Tensor:
        tensor = Tensor(self, name, np.dtype(dtype))
        self._inputs.append(_described(tensor, shape))
        return tensor

    def constant(self, value: Operand) -> Tensor:
        """Store a value in the file, only once however often the same object is given."""
        if isinstance(value, Tensor):
            return value
        if id(value) not in self._stored:
            array = np.asarray(value, object if isinstance(value, str) else None)
            tensor = self._new(array.dtype)
            self._constants.append(numpy_helper.from_array(array, tensor.name))
            self._stored[id(value)] = (tensor, value)
        return self._stored[id(value)][0]

    def node(
        self,
        operator: str,
        inputs: Sequence[Operand],
        dtypes: Sequence[DTypeLike],
        title: str | None = None,
        **attributes: Any,
    ) -> list[Tensor]:
        """Add a node, and return an output for each of `dtypes`."""
        names = [self.constant(value).name for value in inputs]
        outputs = [self._new(dtype) for dtype in dtypes]
        for name, value in attributes.items():
            if isinstance(value, np.ndarray):
                attributes[name] = numpy_helper.from_array(value)
        node = helper.make_node(
            operator,
            names,
            [output.name for output in outputs],
            name=f"{title or operator} ({outputs[0].name})",
            domain="ai.onnx.ml" if operator in _ML_OPERATORS else None,
            **attributes,
        )
        self._scopes[-1].append(node)
        return outputs

    def full(self, shape: Tensor, value: float | str) -> Tensor:
        """Return a tensor of one value. `shape` may be a single length."""
        return self.constant(value).op("Expand", shape.flatten())

    def arange(self, stop: Tensor) -> Tensor:
        return self.constant(0).op("Range", stop, 1)

    def loop(
        self,
        state: Sequence[Tensor],
        go_on: Callable[..., Tensor],
        step: Callable[..., Sequence[Tensor]],
    ) -> list[Tensor]:
        """Add `while go_on(*state): state = step(*state)`, and return the last state."""
        first = go_on(*state)
        counter, condition = self._new(int), self._new(bool)
        inner = [self._new(value.dtype) for value in state]
        with self._scope() as nodes:
            after = step(*inner)
            # An output of a body must come from one of its own nodes.
            more, *results = [value.op("Identity") for value in (go_on(*after), *after)]
        inputs = [_described(counter, ()), _described(condition, ()), *map(_described, inner)]
        outputs = [_described(more, ()), *map(_described, results)]
        body = helper.make_graph(nodes, "step", inputs, outputs)
        no_limit = Tensor(self, "", np.dtype(int))
        return self.node("Loop", [no_limit, first, *state], [one.dtype for one in state], body=body)

    def branch(self, condition: Tensor, then: Callable[[], Tensor], otherwise: Tensor) -> Tensor:
        """Add `then() if condition else otherwise`, in which only one side is worked out."""
        sides = {}
        for side, make in (("then_branch", then), ("else_branch", lambda: otherwise)):
            with self._scope() as nodes:
                result = make().op("Identity")
            sides[side] = helper.make_graph(nodes, side, [], [_described(result)])
        return condition.op("If", dtype=otherwise.dtype, **sides)

    @contextmanager
    def _scope(self) -> Iterator[list[onnx.NodeProto]]:
        """Collect the nodes of a subgraph. What it shares cannot be used outside it."""
        shared = dict(self._shared)
        self._scopes.append([])
        yield self._scopes[-1]
        self._scopes.pop()
        self._shared = shared

    def to_model(
        self, outputs: Mapping[str, tuple[Tensor, Shape]], **about: Any
    ) -> onnx.ModelProto:
        """Finish the graph, given each output's name, value and shape."""
        nodes = list(self._scopes[0])
        described = []
        for name, (value, shape) in outputs.items():
            nodes.append(helper.make_node("Identity", [value.name], [name]))
            described.append(_described(Tensor(self, name, value.dtype), shape))
        graph = helper.make_graph(nodes, "model", self._inputs, described, self._constants)
        opsets = [helper.make_opsetid(domain, version) for domain, version in OPSETS.items()]
        return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION, **about)


def _element_type(dtype: DTypeLike) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _described(tensor: Tensor, shape: Shape | None = None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(tensor.name, _element_type(tensor.dtype), shape)


def where(condition: Tensor, if_true: Operand, if_false: Operand) -> Tensor:
    """Choose between two values. A constant takes the type of the other."""
    typed = if_true if isinstance(if_true, Tensor) else condition.graph.constant(if_false)
    return condition.op("Where", typed.like(if_true), typed.like(if_false), dtype=typed.dtype)


def concatenate(parts: Sequence[Tensor], axis: int = 0) -> Tensor:
    return parts[0].op("Concat", *parts[1:], axis=axis)


def stack(parts: Sequence[Tensor], axis: int = 0) -> Tensor:
    return concatenate([part.unsqueeze(axis) for part in parts], axis)
