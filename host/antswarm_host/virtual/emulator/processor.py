"""A Cortex-M4. Unicorn runs its instructions, and this adds what that lacks: interrupts, sleep and faults."""

import struct
from collections import defaultdict
from typing import Any, NamedTuple, Protocol

import unicorn
from unicorn import arm_const as arm

from antswarm_host.virtual.emulator.clock import Clock

RAM, RAM_BYTES = 0x2000_0000, 128 * 1024
PAGE_BYTES = 4096
CODE_IN_RAM = RAM + 0x2000  # only this page is executable, since every write to such a page is slow
APPLICATION = 0x1C000  # its vector table. The SoftDevice and the bootloader are skipped
SYSTEM_CONTROL = 0xE000_0000
HANDLER_RETURN = 0x3000_0000  # a spare page, which holds one WFI
WFI, WFE = b"\x30\xbf", b"\x20\xbf"
FRAME_BYTES = 104  # what a real interrupt pushes, with the floating-point registers
MASKED_US = 0.001  # while an interrupt waits to be unmasked, code runs one branch at a time
THUMB = 1 << 24  # as a status word, with no condition pending
SUPERVISOR_CALL = 2
IS_SOFTDEVICE_ENABLED, NO_SOFTDEVICE = 0x12, 2

# Registers of the system control space. Each of the first four is followed by one for interrupts 32 on.
ENABLE, DISABLE, PEND, UNPEND = 0xE100, 0xE180, 0xE200, 0xE280
PRIORITIES, VTOR, AIRCR = 0xE400, 0xED08, 0xED0C
RESET_REQUEST = 4


class HardFault(Exception):
    """A real board would now hang until it is reset."""


class Reset(Exception):
    """The program has asked for one."""


class Registers(Protocol):
    """As Unicorn calls them."""

    def read(self, engine: Any, offset: int, size: int, _: Any, /) -> int: ...

    def write(self, engine: Any, offset: int, size: int, value: int, _: Any, /) -> None: ...


class Interrupted(NamedTuple):
    priority: int  # of the handler that runs in its place; the lowest number goes first
    context: Any
    address: int


class Processor:
    def __init__(self, code: bytes, cycles: float) -> None:
        self.engine = engine = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
        engine.ctl_set_cpu_model(arm.UC_CPU_ARM_CORTEX_M4)
        self.clock = Clock(engine, cycles)
        self.add_rom(0, code)
        self.add_rom(HANDLER_RETURN, WFI.ljust(PAGE_BYTES, b"\0"))
        engine.mem_map(RAM, RAM_BYTES, unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE)
        engine.mem_protect(CODE_IN_RAM, PAGE_BYTES, unicorn.UC_PROT_ALL)
        self.add_registers(SYSTEM_CONTROL, 0x1_0000, self)
        engine.hook_add(unicorn.UC_HOOK_INTR, self._take_exception)
        stack, self.address = struct.unpack_from("<II", code, APPLICATION)
        engine.reg_write(arm.UC_ARM_REG_SP, stack)
        self.control = defaultdict(int, {VTOR: APPLICATION})
        self.enabled = self.pending = self.raised = 0  # a bit for each interrupt
        self.interrupted: list[Interrupted] = []
        self.asleep = False
        self.slept_us = 0.0

    def add_rom(self, address: int, content: bytes) -> None:
        self.engine.mem_map(address, len(content), unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
        self.engine.mem_write(address, content)

    def add_registers(self, address: int, size: int, registers: Registers) -> None:
        self.engine.mmio_map(address, size, registers.read, None, registers.write, None)

    def set_line(self, interrupt: int, high: bool) -> None:
        """A peripheral's interrupt line. While it is high, its handler is called again and again."""
        bit = 1 << interrupt
        if not high:
            self.raised &= ~bit
        elif not self.raised & bit:
            self.raised |= bit
            self._pend(bit)

    def run_until(self, time: float) -> None:
        clock = self.clock
        while (now := clock.now) < time:
            clock.pass_to(now)
            stop = min(time, clock.next_alarm)
            if self.pending & self.enabled and not self._take_interrupt():
                stop = min(stop, now + MASKED_US)
            if self.asleep:
                self.slept_us += stop - now
                clock.pass_to(stop)
            else:
                clock.stop_at(stop)
                self._execute()

    def _execute(self) -> None:
        engine, trouble = self.engine, None
        try:
            engine.emu_start(self.address | 1, 0)
        except unicorn.UcError as error:
            trouble = error
        self.address = address = engine.reg_read(arm.UC_ARM_REG_PC)
        if address == HANDLER_RETURN + len(WFI):
            _, context, self.address = self.interrupted.pop()
            engine.context_restore(context)
            self.pending |= self.raised
        elif trouble or not self.clock.stopped:
            # Unicorn ends quietly both at WFI and after some wild jumps, and takes WFE for a fault.
            if self._code_before(address) != (WFE if trouble else WFI):
                raise HardFault(f"{trouble or 'A wild jump'} at {address:#x}")
            self.asleep = True

    def _code_before(self, address: int) -> bytes:
        try:
            return bytes(self.engine.mem_read(address - 2, 2))
        except unicorn.UcError:
            return b""

    def _take_interrupt(self) -> bool:
        """False if the most urgent one has to wait only because interrupts are masked."""
        engine, waiting = self.engine, self.pending & self.enabled
        numbers = [number for number in range(waiting.bit_length()) if waiting >> number & 1]
        priority, number = min((self.control[PRIORITIES + number], number) for number in numbers)
        if self.interrupted and self.interrupted[-1].priority <= priority:
            return True
        self.asleep = False
        if engine.reg_read(arm.UC_ARM_REG_PRIMASK):
            return False
        self.pending &= ~(1 << number)
        self.interrupted.append(Interrupted(priority, engine.context_save(), self.address))
        engine.reg_write(arm.UC_ARM_REG_SP, (engine.reg_read(arm.UC_ARM_REG_SP) - FRAME_BYTES) & ~7)
        engine.reg_write(arm.UC_ARM_REG_EPSR, THUMB)  # or the handler would finish a conditional block
        engine.reg_write(arm.UC_ARM_REG_LR, HANDLER_RETURN | 1)
        self.address = int.from_bytes(engine.mem_read(self.control[VTOR] + 4 * (16 + number), 4), "little")
        return True

    def _take_exception(self, engine: unicorn.Uc, kind: int, _: Any) -> None:
        address = engine.reg_read(arm.UC_ARM_REG_PC)
        if kind != SUPERVISOR_CALL:
            raise HardFault(f"Exception {kind} at {address:#x}")
        asks_if_enabled = self._code_before(address)[0] == IS_SOFTDEVICE_ENABLED
        if asks_if_enabled:
            engine.mem_write(engine.reg_read(arm.UC_ARM_REG_R0), b"\0")
        engine.reg_write(arm.UC_ARM_REG_R0, 0 if asks_if_enabled else NO_SOFTDEVICE)

    def _pend(self, bits: int) -> None:
        self.pending |= bits
        if self.pending & self.enabled:
            self.clock.stop_at(0)

    def read(self, engine: Any, offset: int, size: int, _: Any) -> int:
        if ENABLE <= offset < PEND:
            return self.enabled >> 8 * (offset & 4) & 0xFFFF_FFFF
        return self.control[offset]

    def write(self, engine: Any, offset: int, size: int, value: int, _: Any) -> None:
        register, bits = offset & ~4, value << 8 * (offset & 4)
        if register == DISABLE:
            self.enabled &= ~bits
        elif register == ENABLE:
            self.enabled |= bits
            self._pend(0)
        elif register == PEND:
            self._pend(bits)
        elif register == UNPEND:
            self.pending &= ~bits | self.raised
        elif offset == AIRCR and value & RESET_REQUEST:
            raise Reset
        else:
            self.control[offset] = value
