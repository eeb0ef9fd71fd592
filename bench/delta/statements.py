"""Seeded MERGE statements for Spark, and token-level edits of them. A statement is a list of tokens."""

from __future__ import annotations

from collections.abc import Callable
from random import Random

COLUMNS = ["id", "qty", "site", "seen_at", "note", "tags", "day", "value", "source", "`unit price`"]
LITERALS = ["1", "0", "2.5", "10L", "1.05BD", "1e-3", "'a'", "'it\\'s'", '"b"', "r'\\d+'", "true", "NULL", ":p"]
TYPES = ["INT", "STRING", "DECIMAL ( 12 , 2 )", "ARRAY < INT >", "MAP < STRING , INT >", "TIMESTAMP"]
SUBQUERY = "(SELECT max(id) FROM lake.other)"
SOURCES = [
    ["lake", ".", "feed"],
    ["feed"],
    ["main", ".", "lake", ".", "`the feed`"],
    ["IDENTIFIER", "(", "'lake.feed'", ")"],
    ["(SELECT * FROM lake.feed WHERE day = current_date())"],
    ["(VALUES (1, 'a'), (2, 'b'))"],
]
SPARE_TOKENS = (
    "AND OR NOT THEN WHEN MATCHED UPDATE SET INSERT DELETE VALUES WHERE ON USING INTO BY SOURCE AS CASE END ELSE IS "
    "IN BETWEEN NULL ( ) , . = * + < [ ] t s qty 1 'x'"
).split()

# In a template, a word in braces is filled by the generator's method of that name.
VALUES = [
    "{value} + {value}",
    "{value} * {value}",
    "{value} || {value}",
    "{value} DIV {value}",
    "- {column}",
    "( {value} )",
    "coalesce ( {value} , {value} )",
    "current_timestamp ( )",
    "CAST ( {value} AS {type} )",
    "{column} :: {type}",
    "CASE WHEN {condition} THEN {value} ELSE {value} END",
    "CASE {column} WHEN {literal} THEN {value} END",
    "{column} [ 0 ]",
    "{column} . city",
    "{column} - INTERVAL 3 DAYS",
    "{column} + INTERVAL '1-2' YEAR TO MONTH",
    "DATE '2026-01-01'",
    "transform ( {column} , x -> x + 1 )",
    "zip_with ( {column} , {column} , ( x , y ) -> x )",
    "extract ( YEAR FROM {column} )",
    "substring ( {column} FROM 1 FOR 2 )",
    "trim ( BOTH 'x' FROM {column} )",
    "struct ( {column} AS a , {value} )",
    "if ( {condition} , {value} , {value} )",
    "{column} COLLATE UTF8_LCASE",
    "{column} : gift . wrap",
]
CONDITIONS = [
    "{value} = {value}",
    "{value} <> {value}",
    "{value} >= {value}",
    "{column} <=> {column}",
    "{condition} AND {condition}",
    "{condition} OR {condition}",
    "( {condition} )",
    "NOT {condition}",
    "{column} IS NOT NULL",
    "{column} IS DISTINCT FROM {value}",
    "{column} BETWEEN {value} AND {value}",
    "{column} NOT IN ( {literal} , {literal} )",
    "{column} LIKE 'a%'",
    "{column} LIKE ANY ( 'a%' , 'b%' )",
]


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = Random(seed)
        self.depth = 0

    def fill(self, template: str) -> list[str]:
        parts: dict[str, Callable[[], list[str]]] = {
            "{value}": self.value,
            "{condition}": self.condition,
            "{column}": self.column,
            "{literal}": lambda: [self.random.choice(LITERALS)],
            "{type}": lambda: self.random.choice(TYPES).split(),
        }
        self.depth += 1
        tokens = [token for word in template.split() for token in (parts[word]() if word in parts else [word])]
        self.depth -= 1
        return tokens

    def column(self) -> list[str]:
        return [*self.random.choice([["t", "."], ["s", "."], ["s", "."], []]), self.random.choice(COLUMNS)]

    def value(self) -> list[str]:
        if self.depth > 3 or self.random.random() < 0.65:
            return self.column() if self.random.random() < 0.7 else [self.random.choice(LITERALS)]
        return [SUBQUERY] if self.random.random() < 0.03 else self.fill(self.random.choice(VALUES))

    def condition(self) -> list[str]:
        return self.fill(CONDITIONS[0] if self.depth > 3 else self.random.choice(CONDITIONS))

    def listed(self, items: list[list[str]]) -> list[str]:
        return [token for item in items for token in [",", *item]][1:]

    def action(self, family: str) -> list[str]:
        names = self.random.sample(COLUMNS, self.random.randint(1, 3))
        is_star = family != "NOT MATCHED BY SOURCE" and self.random.random() < 0.25
        if family in ("NOT MATCHED", "NOT MATCHED BY TARGET"):
            columns, values = self.listed([[name] for name in names]), self.listed([self.value() for _ in names])
            return ["INSERT", "*"] if is_star else ["INSERT", "(", *columns, ")", "VALUES", "(", *values, ")"]
        if self.random.random() < 0.2:
            return ["DELETE"]
        assignments = [[*self.random.choice([["t", "."], []]), name, "=", *self.value()] for name in names]
        return ["UPDATE", "SET", *(["*"] if is_star else self.listed(assignments))]

    def statement(self) -> list[str]:
        choice = self.random.choice
        tokens = ["MERGE", *choice([[], [], [], ["WITH", "SCHEMA", "EVOLUTION"]]), "INTO", "lake", ".", "stock"]
        tokens += [*choice([["AS"], []]), "t", "USING", *choice(SOURCES), *choice([["AS"], []]), "s"]
        tokens += self.fill(choice(["ON t . id = s . id", "ON t . id = s . id AND {condition}"]))
        families = ["MATCHED", choice(["NOT MATCHED", "NOT MATCHED BY TARGET"]), "NOT MATCHED BY SOURCE"]
        for family in [family for family in families if self.random.random() < 0.6] or families[:1]:
            for is_last in choice([[True], [True], [False, True]]):
                condition = [] if is_last and self.random.random() < 0.5 else ["AND", *self.condition()]
                tokens += ["WHEN", *family.split(), *condition, "THEN", *self.action(family)]
        return tokens

    def edited(self, tokens: list[str]) -> list[str]:
        """One token is dropped, doubled, swapped, replaced or added. A subquery is one token, so it stays whole."""
        index, spare = self.random.randrange(1, len(tokens)), self.random.choice(SPARE_TOKENS)
        before, token, after = tokens[:index], tokens[index], tokens[index + 1 :]
        middle = self.random.choice([[], [], [token, token], [spare], [spare, token], None])
        return [*before, *after[:1], token, *after[1:]] if middle is None else [*before, *middle, *after]


def spell(tokens: list[str]) -> str:
    text = " ".join(tokens).replace(" WHEN MATCHED", "\nWHEN MATCHED").replace(" WHEN NOT", "\nWHEN NOT")
    return text.replace(" . ", ".")
