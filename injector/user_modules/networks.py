"""Find, in the source alone, the classes that look like whole networks, and the functions that build them."""

import ast
from collections.abc import Collection
from functools import cached_property

from yoloinject.checkout.names import mentions
from yoloinject.checkout.source import last_line
from yoloinject.user_modules.infer import OwnFile

CHANNEL_PARAMETERS = (
    *("c1", "ch", "dim_in", "img_channels", "in_c", "in_ch", "in_chans", "in_channel", "in_channels", "inp"),
    *("input_channel", "input_channels"),
)
WEIGHT_PARAMETERS = ("pretrained", "pretrain", "weights", "pretrained_path", "checkpoint_path", "init_cfg")
ONLY_IN_NETWORKS = {"num_classes", "n_classes", "class_num", "width_list"}
USUAL_IN_BACKBONES = {"depths", "out_indices", "pretrained", "stem", "stages", "patch_embed"}
# Other libraries' ways to make a model that gives several maps.
EXTRACTORS = {"features_only", "create_feature_extractor", "IntermediateLayerGetter"}
SIDES = {"h", "w", "hp", "wp", "wh", "ww", "hw", "size"}  # as in `return x, H, W`
COLLECTIONS = (ast.List, ast.ListComp, ast.Dict, ast.DictComp)

Function = ast.FunctionDef


class Networks:
    def __init__(self, file: OwnFile, given: Collection[str] = ()) -> None:
        self.file = file
        self.given = given  # the options that the user has set

    @cached_property
    def models(self) -> dict[str, str]:
        """Return what may build a backbone, each with its class. Functions come first: they have the papers' sizes."""
        file = self.file
        inner = {name for node in file.classes.values() for name in self._held_by(node)}
        classes = [name for name in file.modules if name not in inner and self._looks_whole(name)]
        # A classifier's head has `num_classes` too.
        classes = [name for name in classes if self.gives_several(name) or self._reads_images(name)] or classes
        functions = {name: self._built_by(name, classes) for name in file.functions if name not in inner}
        used = {name for node in file.functions.values() for name in mentions(node) - {node.name}}
        models = {
            name: built for name, built in functions.items() if built and not (name in used and self.required(name))
        }
        models |= {name: self._oldest(name, classes) for name in classes}
        return {name: built for name, built in models.items() if not name.startswith("_")}

    def required(self, name: str) -> list[str]:
        """Return the parameters that have no default, and that no backbone's row fills in."""
        if function := self.file.functions.get(name):
            names = _without_defaults(function.args)
        else:
            names = [each.name for each in self.file.parameters(name) if each.default is None]
        return [each for each in names if each not in (*CHANNEL_PARAMETERS, *WEIGHT_PARAMETERS, *self.given)]

    def gives_several(self, name: str) -> bool:
        """Tell whether the `forward` of a class can return a list, tuple or dict."""
        methods = self._methods(name)
        if "forward" in methods and _returns_several(methods["forward"], methods, set()):
            return True
        return not EXTRACTORS.isdisjoint(_word(node) for node in self._nodes(name) if not isinstance(node, ast.arg))

    def is_certain(self, name: str) -> bool:
        """Tell whether a class can only be a whole network, so that no other kind is worth a try."""
        words = set(map(_word, self._nodes(name)))
        if words & ONLY_IN_NETWORKS:
            return True
        has_signs = bool(words & USUAL_IN_BACKBONES) or self._reads_images(name)
        return (has_signs or name in self.file.functions) and self.gives_several(name)

    def _reads_images(self, name: str) -> bool:
        return any(map(_reads_an_image, self._nodes(name)))

    def _looks_whole(self, name: str) -> bool:
        forward = self._methods(name).get("forward")
        if (forward and not _takes_one_map(forward)) or self.file.stock_ancestors(name):
            return False
        if any(each.name == "nc" for each in self.file.parameters(name)[:1]):  # a head
            return False
        is_built = any(name in mentioned for mentioned in self._mentioned.values())
        return self.is_certain(name) or (self.gives_several(name) and (is_built or not self.required(name)))

    def _held_by(self, node: ast.ClassDef) -> set[str]:
        """Return the names that a class uses, also through functions. Its own parents are no parts of it."""
        held = {name for statement in node.body for name in mentions(statement)}
        parents = {each.name for each in self.file.ancestry(node.name)[0]}
        builds_itself = {name for name in held if self._reached(name) & parents}  # as `from_name` does
        return {each for name in held - builds_itself for each in self._reached(name)}

    def _built_by(self, name: str, classes: list[str]) -> str | None:
        function = self.file.functions[name]
        if not any(isinstance(node, ast.Return) and node.value for node in ast.walk(function)):
            return None
        reached = self._reached(name)
        if built := next((each for each in classes if each in reached), None):
            return self._oldest(built, classes)
        return name if self.gives_several(name) else None

    def _reached(self, name: str) -> set[str]:
        """Return a name, with all that its function mentions, and so on."""
        reached, pending = {name}, [name]
        while pending:
            new = self._mentioned.get(pending.pop(), set()) - reached
            reached |= new
            pending += new
        return reached

    @cached_property
    def _mentioned(self) -> dict[str, set[str]]:
        return {name: mentions(node) for name, node in self.file.functions.items()}

    def _oldest(self, name: str, classes: list[str]) -> str:
        """Some files have a subclass for each size."""
        return [each.name for each in self.file.ancestry(name)[0] if each.name in classes][-1]

    def _nodes(self, name: str) -> list[ast.AST]:
        function = self.file.functions.get(name)
        return [node for each in ([function] if function else self.file.ancestry(name)[0]) for node in ast.walk(each)]

    def _methods(self, name: str) -> dict[str, Function]:
        classes = reversed(self.file.ancestry(name)[0])
        return {node.name: node for each in classes for node in each.body if isinstance(node, Function)}


def _without_defaults(arguments: ast.arguments) -> list[str]:
    positional = [*arguments.posonlyargs, *arguments.args]
    keywords = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    needed = [*positional[: len(positional) - len(arguments.defaults)], *(arg for arg, value in keywords if not value)]
    return [each.arg for each in needed]


def _word(node: ast.AST) -> str | None:
    """Return the name of a variable, an attribute, a parameter or a keyword."""
    return getattr(node, "id", None) or getattr(node, "attr", None) or getattr(node, "arg", None)


def _takes_one_map(forward: Function) -> bool:
    """A head or a neck takes a list: it counts its items, goes through them, or picks one."""
    needed = _without_defaults(forward.args)[1:]
    if len(needed) != 1:
        return False
    for node in ast.walk(forward):
        match node:
            case (
                ast.Subscript(ast.Name() as used, ast.Constant() | ast.Name())
                | ast.Call(ast.Name("len" | "enumerate"), [ast.Name() as used])
                | ast.Call(ast.Name("zip"), [ast.Name() as used, *_] | [_, ast.Name() as used])
                | ast.For(iter=ast.Name() as used)
                | ast.comprehension(iter=ast.Name() as used)
                | ast.Assign([ast.Tuple()], ast.Name() as used)
            ) if used.id in needed and not _last_assignment(forward, used.id, used.lineno):
                return False
    return True


def _reads_an_image(node: ast.AST) -> bool:
    """Know a layer such as Conv2d(3, 32, ...), and a parameter such as in_chans=3."""
    match node:
        case ast.Call(func, [ast.Constant(3), _, *_]):
            return "pool" not in ast.unparse(func).lower()
        case ast.arguments(args=names, defaults=defaults):
            pairs = zip(reversed(names), reversed(defaults), strict=False)
            return any(name.arg in CHANNEL_PARAMETERS and ast.unparse(value) == "3" for name, value in pairs)
    return False


def _returns_several(function: Function, methods: dict[str, Function], seen: set[str]) -> bool:
    def is_several(value: ast.expr | None) -> bool:
        match value:
            case ast.Tuple(items):
                return len(items) > 1 and not any(ast.unparse(each).lower() in SIDES for each in items)
            case ast.Call(ast.Name("list" | "tuple" | "dict" | "OrderedDict")):
                return True
            case ast.Call(ast.Attribute(ast.Name("self"), name)) if name in methods and name not in seen:
                return _returns_several(methods[name], methods, seen | {name})
            case ast.Subscript(whole, ast.Slice()):
                return is_several(whole)
            case ast.IfExp(_, first, second) | ast.BinOp(first, ast.Add(), second):
                return is_several(first) or is_several(second)
            case ast.Name(name) if assignment := _last_assignment(function, name, value.lineno):
                return is_several(assignment.value)
        return isinstance(value, COLLECTIONS)

    return any(is_several(node.value) for node in ast.walk(function) if isinstance(node, ast.Return))


def _last_assignment(function: Function, name: str, before: int) -> ast.Assign | ast.AnnAssign | None:
    """A list that ends as `out = torch.cat(out)` is one map."""
    found = []
    for node in ast.walk(function):
        if isinstance(node, ast.Assign | ast.AnnAssign) and last_line(node) < before:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            if name in map(ast.unparse, targets):
                found.append(node)
    return max(found, key=last_line, default=None)
