"""Turns a robot's traceback, which speaks of bundled files and short names, into one of the source."""

import re

from antswarm_host.fleet.controller import controller_program, recall_controller
from antswarm_host.fleet.packing import FIRST_LINE
from antswarm_host.fleet.program import TRACEBACK_NAME, Program, recall

FRAME = re.compile(r'File "(?P<file>[^"]+)", line (?P<line>\d{1,9})(, in \S+)?')
SHORT_NAME = re.compile(r"(?P<before>attribute |name |object |(?:Attribute|Type)Error: )'(?P<name>\w+)'")


def explain(traceback: str, firmware: str, code: str | None = None) -> str:
    """The hashes are those in the robot's hello. Without a record of what they stand for, nothing changes."""
    bundle, controller = recall(firmware), recall_controller(code)
    programs = [bundle.program if bundle else None, controller_program(controller) if controller else None]
    last = FRAME.match(traceback, traceback.rfind("File "))
    if last and last["file"] == TRACEBACK_NAME and int(last["line"]) <= FIRST_LINE:
        programs.reverse()  # a short name is of the code that failed, which is the controller's
    for program in filter(None, programs):
        traceback = in_source_terms(traceback, program)
    return traceback


def in_source_terms(traceback: str, program: Program) -> str:
    def frame(found: re.Match[str]) -> str:
        origins = program.origins.get(found["file"].rpartition("/")[2], [])
        index = int(found["line"]) - 1
        if not (0 <= index < len(origins) and (origin := origins[index])):
            return found[0]
        single = origin.first_line == origin.last_line
        lines = f"line {origin.first_line}" if single else f"lines {origin.first_line}-{origin.last_line}"
        return f'File "{origin.file}", {lines}, in {origin.function}'

    def name(found: re.Match[str]) -> str:
        key = "." * (found["before"] == "attribute ") + found["name"]
        return found[0].replace(f"'{found['name']}'", f"'{program.names.get(key, found['name'])}'")

    return SHORT_NAME.sub(name, FRAME.sub(frame, traceback))
