"""Rules."""

from ranktrace.rules.rule import Rule

RULES: list[Rule] = []
