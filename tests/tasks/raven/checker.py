"""Whether an option completes a matrix, in plain Python and from the rules' definitions alone."""

_PARAMETERS = {"Progression": (-2, -1, 1, 2), "Arithmetic": (-1, 1)}


def fitting_options(puzzle):
    return [
        option
        for option in range(8)
        if all(_completes(component, option) for component in puzzle.components)
    ]


def _completes(component, option):
    panels = [*component.panels[:8], component.panels[8 + option]]
    for rule in component.rules:
        known = rule.parameter is not None
        parameters = [rule.parameter] if known else _PARAMETERS.get(rule.name, [0])
        if not any(_holds(component, rule, parameter, panels) for parameter in parameters):
            return False
    return True


def _holds(component, rule, parameter, panels):
    if "Position" in rule.attribute:
        rows = _rows([frozenset(panel) for panel in panels])
        return _holds_for_sets(rule.name, parameter, rows, component.slots)
    if rule.attribute == "Number":
        return _holds_for_numbers(rule.name, parameter, _rows([len(panel) for panel in panels]))
    field = rule.attribute.lower()
    levels = [sorted(getattr(entity, field) for entity in panel.values()) for panel in panels]
    if rule.name == "Constant":
        return _is_noisy(component) or all(
            a == b == c or len({*a, *b, *c}) == 1 for a, b, c in _rows(levels)
        )
    values = [shown[0] + (field == "size") for shown in levels]  # sizes count from one
    single = all(shown[0] == shown[-1] for shown in levels)
    return single and _holds_for_numbers(rule.name, parameter, _rows(values))


def _is_noisy(component):
    layout = component.rules[0]
    return component.uniformity < 3 and (
        layout.attribute == "Number" or layout.name == "Arithmetic"
    )


def _holds_for_numbers(name, parameter, rows):
    if name == "Progression":
        return all(b - a == c - b == parameter != 0 for a, b, c in rows)
    if name == "Arithmetic":
        return all(c == a + parameter * b for a, b, c in rows)
    return _is_distributed(rows)


def _holds_for_sets(name, parameter, rows, slots):
    def shifted(members):
        return {(slot + parameter) % slots for slot in members}

    if name == "Constant":
        return all(a == b == c for a, b, c in rows)
    if name == "Progression":
        return all(b == shifted(a) and c == shifted(b) for a, b, c in rows)
    if name == "Arithmetic":
        return all(c == (a | b if parameter > 0 else a - b) for a, b, c in rows)
    return _is_distributed(rows)


def _is_distributed(rows):
    x, y, z = rows[0]
    return len({x, y, z}) == 3 and set(rows) == {(x, y, z), (y, z, x), (z, x, y)}


def _rows(values):
    return [tuple(values[start : start + 3]) for start in (0, 3, 6)]
