"""Parse random formulas by recursive descent, then differentiate, simplify and print them."""
import random
import re
import sys
import zlib

TOKEN = re.compile(r"\d+|[a-z]+|\S")


def formula(rng, depth):
    choice = rng.random()
    if depth == 0 or choice < 0.1:
        return rng.choice(["x", "y", str(rng.randrange(4)), str(rng.randrange(1000))])
    if choice < 0.25:
        return f"{rng.choice(['sin', 'cos', '-'])}({formula(rng, depth - 1)})"
    text = f"{formula(rng, depth - 1)} {rng.choice('+-*')} {formula(rng, depth - 1)}"
    return f"({text})" if choice < 0.7 else text


class Node:
    def __init__(self, kind, *children, value=None):
        self.kind, self.children, self.value = kind, list(children), value


def number(value):
    return Node("number", value=value)


class Parser:
    def __init__(self, text):
        self.tokens = TOKEN.findall(text)[::-1]

    def accept(self, *wanted):
        return self.tokens.pop() if self.tokens and self.tokens[-1] in wanted else None

    def sum(self):
        node = self.product()
        while sign := self.accept("+", "-"):
            node = Node("add" if sign == "+" else "subtract", node, self.product())
        return node

    def product(self):
        node = self.factor()
        while self.accept("*"):
            node = Node("multiply", node, self.factor())
        return node

    def factor(self):
        if self.accept("-"):
            return Node("subtract", number(0), self.factor())
        if function := self.accept("sin", "cos"):
            return Node(function, self.factor())
        if self.accept("("):
            node = self.sum()
            self.accept(")")
            return node
        token = self.tokens.pop()
        return number(int(token)) if token.isdigit() else Node("name", value=token)


class Transformer:
    def visit(self, node):
        return getattr(self, "visit_" + node.kind, self.generic_visit)(node)

    def generic_visit(self, node):
        return Node(node.kind, *[self.visit(child) for child in node.children], value=node.value)


class Derivative(Transformer):
    def visit_number(self, node):
        return number(0)

    def visit_name(self, node):
        return number(int(node.value == "x"))

    def visit_multiply(self, node):
        left, right = node.children
        return Node("add", Node("multiply", self.visit(left), right), Node("multiply", left, self.visit(right)))

    def visit_sin(self, node):
        return Node("multiply", Node("cos", *node.children), self.visit(node.children[0]))

    def visit_cos(self, node):
        return Node("subtract", number(0), Node("multiply", Node("sin", *node.children), self.visit(node.children[0])))


class Simplifier(Transformer):
    def visit_add(self, node):
        left, right = map(self.visit, node.children)
        if left.kind == right.kind == "number":
            return number(left.value + right.value)
        return right if left.value == 0 else left if right.value == 0 else Node("add", left, right)

    def visit_multiply(self, node):
        left, right = map(self.visit, node.children)
        if 0 in (left.value, right.value):
            return number(0)
        return right if left.value == 1 else left if right.value == 1 else Node("multiply", left, right)


def show(node):
    return f"{node.kind}({', '.join(show(child) for child in node.children)})" if node.children else str(node.value)


def main(count):
    rng, results = random.Random(1), []
    for _ in range(count):
        tree = Parser(formula(rng, rng.randrange(4, 10))).sum()
        results.append(Simplifier().visit(Derivative().visit(tree)))
    print(len(results), zlib.crc32("\n".join(map(show, results)).encode()))


main(int(sys.argv[1]) if len(sys.argv) > 1 else 600)
