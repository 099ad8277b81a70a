"""Emulated time, in microseconds. It passes as code runs, and jumps ahead while the processor sleeps."""

import ctypes
import math
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
from unicorn import UC_HOOK_BLOCK, Uc
from unicorn.unicorn_py3.unicorn import uclib

MEGAHERTZ = 64
BYTES_PER_INSTRUCTION = 2.7  # the mean of Thumb's two sizes while the image interprets our firmware
NOW, STOP, STEP = range(3)

# Unicorn calls this before each straight run of instructions. In Python it would be twenty times too slow,
# and through Numba every reset of a board would take a second. It reads:
#     if times[NOW] >= times[STOP]: stop_emulating(engine)
#     else: times[NOW] += times[STEP] * size
BEFORE_BLOCK = """
declare i32 @stop_emulating(ptr)

define void @before_block(ptr %engine, i64 %address, i32 %size, ptr %times) {
    %stop_at = getelementptr double, ptr %times, i32 1
    %step_at = getelementptr double, ptr %times, i32 2
    %now = load double, ptr %times
    %stop = load double, ptr %stop_at
    %due = fcmp oge double %now, %stop
    br i1 %due, label %halt, label %count
halt:
    call i32 @stop_emulating(ptr %engine)
    ret void
count:
    %step = load double, ptr %step_at
    %bytes = uitofp i32 %size to double
    %taken = fmul double %step, %bytes
    %later = fadd double %now, %taken
    store double %later, ptr %times
    ret void
}
"""


class Clock:
    def __init__(self, engine: Uc, cycles: float) -> None:
        """`cycles` is what one instruction takes."""
        self.times = (ctypes.c_double * 3)(0, 0, cycles / MEGAHERTZ / BYTES_PER_INSTRUCTION)
        self.alarms: dict[Callable[[], None], float] = {}
        self.machine_code = _compile_hook()
        hook = ctypes.c_void_p(self.machine_code.get_function_address("before_block"))
        everywhere = ctypes.c_uint64(1), ctypes.c_uint64(0)
        handle = ctypes.byref(ctypes.c_size_t())
        uclib.uc_hook_add(engine._uch, handle, UC_HOOK_BLOCK, hook, self.times, *everywhere)

    @property
    def now(self) -> float:
        return self.times[NOW]

    @property
    def stopped(self) -> bool:
        """Whether the time that the processor was given is up."""
        return self.times[NOW] >= self.times[STOP]

    @property
    def next_alarm(self) -> float:
        return min(self.alarms.values(), default=math.inf)

    def after(self, microseconds: float, action: Callable[[], None]) -> None:
        """An action has one alarm at most, so setting it again moves it."""
        self.alarms[action] = due = self.times[NOW] + microseconds
        if due < self.times[STOP]:
            self.times[STOP] = due

    def cancel(self, action: Callable[[], None]) -> None:
        self.alarms.pop(action, None)

    def stop_at(self, time: float) -> None:
        """The processor hands back control at the first branch from then on."""
        self.times[STOP] = time

    def pass_to(self, time: float) -> None:
        """Ring every alarm up to then, without running any code."""
        alarms, times = self.alarms, self.times
        while alarms and alarms[action := min(alarms, key=alarms.__getitem__)] <= time:
            times[NOW] = max(times[NOW], alarms.pop(action))
            action()
        times[NOW] = max(times[NOW], time)


def _compile_hook() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.add_symbol("stop_emulating", ctypes.cast(uclib.uc_emu_stop, ctypes.c_void_p).value)
    target = llvm.Target.from_default_triple().create_target_machine()
    machine_code = llvm.create_mcjit_compiler(llvm.parse_assembly(BEFORE_BLOCK), target)
    machine_code.finalize_object()
    return machine_code
