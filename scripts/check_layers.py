"""Checks the layers that docs/architecture.md describes.

The crates that hold table logic must not depend on the crates that serve the page, and the files of one crate must
not import each other in a cycle. Run it from the top of the project, with cargo on the path.
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

TABLE_LOGIC = ["icesonde-table", "icesonde-scan", "icesonde-maintenance", "icesonde-transaction"]
PAGE_SERVICES = ["icesonde-protocol", "icesonde-views"]

Graph = Mapping[str, set[str]]
ModulePath = tuple[str, ...]

COMMENT_OR_LITERAL = re.compile(r"""//[^\n]*|r(#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.[^']*|[^'\\])'""", re.DOTALL)
USE = re.compile(r"\b(pub(?:\([a-z]+\))? )?use ([^;]+);")
INLINE_PATH = re.compile(r"(?<![\w:])\w+(?:::\w+)+")


def shortest_route(graph: Graph, start: str, goal: str) -> list[str] | None:
    """Finds a route of at least one step, so that a node's route to itself is a cycle."""
    routes = [[start]]
    seen: set[str] = set()
    for route in routes:
        for node in sorted(graph.get(route[-1], set()) - seen):
            if node == goal:
                return [*route, node]
            seen.add(node)
            routes.append([*route, node])
    return None


def layer_faults(dependencies: Graph) -> Iterator[str]:
    for crate in [*TABLE_LOGIC, *PAGE_SERVICES]:
        if crate not in dependencies:
            yield f"The workspace has no crate {crate}. Correct the lists in scripts/check_layers.py."
    for lower in TABLE_LOGIC:
        for upper in PAGE_SERVICES:
            if route := shortest_route(dependencies, lower, upper):
                yield f"{lower} must not depend on {upper}: {' -> '.join(route)}. Move what it needs to a lower crate."


def expand_use(tree: str) -> Iterator[str]:
    """Turns `a::{b, c::d}` into `a::b` and `a::c::d`."""
    prefix, brace, rest = tree.strip().partition("{")
    if not brace:
        yield prefix
        return
    depth = 0
    branch = ""
    for letter in rest[: rest.rindex("}")] + ",":
        depth += (letter == "{") - (letter == "}")
        if letter == "," and depth == 0:
            yield from (prefix + path for path in expand_use(branch) if path)
            branch = ""
        else:
            branch += letter


@dataclass
class Module:
    file: Path
    # The paths that its code names, as they are written.
    imports: list[str]
    # What `pub use` passes on, by name. Passing an item on does not count as using it.
    exports: dict[str, str]


def read_module(file: Path) -> Module:
    code = COMMENT_OR_LITERAL.sub("", file.read_text(encoding="utf-8")).partition("#[cfg(test)]\nmod tests {")[0]
    body = USE.sub("", code)
    module = Module(file, INLINE_PATH.findall(body), {})
    for visibility, tree in USE.findall(code):
        for item in expand_use(tree):
            path, _, alias = item.partition(" as ")
            name = alias or path.split("::")[-1]
            if visibility:
                module.exports[name] = path
            if not visibility or re.search(rf"\b{re.escape(name)}\b", body):
                module.imports.append(path)
    return module


def resolve(modules: Mapping[ModulePath, Module], origin: ModulePath, path: str) -> ModulePath | None:
    """Finds the module that defines what `path` names, or None for an item of another crate."""
    names = path.split("::")
    if names[0] not in ("crate", "super", "self") and (*origin, names[0]) not in modules:
        return None
    current = origin
    for name in names:
        if name == "crate":
            current = ()
        elif name == "super":
            current = current[:-1]
        elif (*current, name) in modules:
            current = (*current, name)
        elif name in modules[current].exports:
            return resolve(modules, current, modules[current].exports[name])
        elif name != "self":
            break
    return current


def import_graph(source: Path) -> Graph:
    modules: dict[ModulePath, Module] = {}
    for file in source.rglob("*.rs"):
        parts = file.relative_to(source).with_suffix("").parts
        if parts[0] != "bin":
            modules[parts[:-1] if parts[-1] in ("mod", "lib", "main") else parts] = read_module(file)
    graph: dict[str, set[str]] = {}
    for origin, module in modules.items():
        targets = {resolve(modules, origin, path) for path in module.imports} - {origin}
        graph[str(module.file)] = {str(modules[target].file) for target in targets if target is not None}
    return graph


def cycle_faults(imports: Graph) -> Iterator[str]:
    reported: set[str] = set()
    for file in sorted(imports):
        if file not in reported and (cycle := shortest_route(imports, file, file)):
            reported.update(cycle)
            yield f"These files import each other: {' -> '.join(cycle)}. Move what they share to a file of its own."


def main() -> int:
    command = ["cargo", "metadata", "--no-deps", "--format-version", "1"]
    packages = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)["packages"]
    dependencies = {package["name"]: {each["name"] for each in package["dependencies"]} for package in packages}
    faults = list(layer_faults(dependencies))
    for package in packages:
        source = Path(package["manifest_path"]).parent.relative_to(Path.cwd()) / "src"
        faults.extend(cycle_faults(import_graph(source)))
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
