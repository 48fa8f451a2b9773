"""Datasets of the engine, as Python builds them."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from stagecue import _closures, _functions, _programs
from stagecue._programs import Call, Needs, Step

if TYPE_CHECKING:
    from stagecue._native import Block, Dataset
    from stagecue._session import Session

# As cue_determinism_t has them.
DETERMINATE, INDETERMINATE, ORDER_SENSITIVE = 0, 2, 3

MOST_INLINE_PROGRAM_BYTES = 1 << 20
READ_BLOCKS: Call = (_programs.read_blocks,)
WRITE_BLOCKS: Call = (_programs.write_blocks,)

_OURS = os.path.join(os.path.dirname(__file__), ""), contextlib.__file__


class Built:
    """A dataset, and the objects that its tasks need the driver to keep.

    The engine has no dataset of no partitions, so such a one has a handle that is never run.
    """

    def __init__(self, handle: Dataset, keeps: object = None, is_void: bool = False) -> None:
        self.handle = handle
        self.partitions = 0 if is_void else handle.partitions()
        self._keeps = keeps


class Plan(NamedTuple):
    """How to compute records. With no inputs, the reader makes them from the partition's number."""

    inputs: Sequence[Built]
    partitions: int
    reader: Call
    steps: tuple[Step, ...] = ()
    needs: Needs = ()
    is_order_sensitive: bool = False


def reading(built: Built) -> Plan:
    return Plan([built], built.partitions, READ_BLOCKS)


def call_site() -> str:
    """Names a stage after the user's call that it comes from."""
    frame: Any = sys._getframe(1)
    while frame.f_back is not None and frame.f_back.f_code.co_filename.startswith(_OURS):
        frame = frame.f_back
    caller = frame.f_back or frame
    place = caller.f_code.co_filename.rpartition("/")[2]
    return f"{frame.f_code.co_name} at {place}:{caller.f_lineno}".encode(errors="replace").decode()


def table(session: Session, partitions: list[tuple[Block, ...]], keeps: object = None) -> Built:
    return Built(session.engine.parallelize(partitions or [()]), keeps, is_void=not partitions)


def build(session: Session, plan: Plan, writer: Call, is_last: bool = False) -> Built:
    """`is_last` says that nothing will be built on it, so how it reruns does not matter."""
    if plan.partitions == 0:
        return table(session, [])
    needs = tuple(dict(session.needs + plan.needs).items()) if plan.needs else session.needs
    shipped, keeps = _closures.ship((plan.reader, plan.steps, writer, needs))
    if len(shipped) > MOST_INLINE_PROGRAM_BYTES:
        keeps.append(shared := session.share([shipped]))
        shipped = _programs.BROADCAST + b"%d" % shared.ids[0]
    determinism = ORDER_SENSITIVE if plan.is_order_sensitive else DETERMINATE
    if not is_last and _functions.draws_by_chance((plan.steps, writer)):
        determinism = INDETERMINATE
    inputs = [each.handle for each in plan.inputs]
    handle = session.engine.compute(inputs, plan.partitions, shipped, call_site(), determinism)
    for resource, amount in needs:
        handle.require(resource, amount)
    return Built(handle, (plan.inputs, keeps))


def shuffle(session: Session, plan: Plan, writer: Call, partitions: int) -> Built:
    if partitions == 0:
        return table(session, [])
    written = build(session, plan, writer)
    return Built(written.handle.shuffle(partitions), written)


def union(session: Session, parents: list[Built]) -> Built:
    handles = [parent.handle for parent in parents if parent.partitions > 0]
    return Built(session.engine.union(handles), parents) if handles else table(session, [])
