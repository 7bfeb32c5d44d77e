"""What a checkout needs before a class can derive from one of its heads."""

import ast

from yoloinject.checkout.checkout import Checkout


def finds_word_in_name(checkout: Checkout, word: str) -> bool:
    """Tell whether ultralytics knows a yaml's task by this word anywhere in its head's name, as in `"detect" in m`."""
    guess = checkout.names.definition(checkout.tasks, "guess_model_task")
    for node in ast.walk(guess.node) if guess else ():
        match node:
            case ast.Compare(ast.Constant(found), [ast.In()], [ast.Name()]) if found == word:
                return True
    return False


def has_method(checkout: Checkout, name: str, method: str) -> bool:
    members = (member for _, node in checkout.names.lineage(checkout.tasks, name) for member in node.body)
    return any(isinstance(member, ast.FunctionDef) and member.name == method for member in members)
