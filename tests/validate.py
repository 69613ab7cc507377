"""Validates every line of recordings against a JSON Schema: validate.py SCHEMA RECORDING..."""
import functools
import json
import sys

import jsonschema

with open(sys.argv[1], encoding="utf-8") as file:
    schema = json.load(file)
draft = jsonschema.validators.validator_for(schema)
draft.check_schema(schema)


@functools.cache
def validator_of(kind):
    """Leaves out the branches that are for another kind, since trying them is most of the time."""
    def is_for_another(branch):
        other = branch.get("if", {}).get("properties", {}).get("kind", {}).get("const", kind)
        return other != kind and "else" not in branch

    return draft({**schema, "allOf": [b for b in schema["allOf"] if not is_for_another(b)]})


for path in sys.argv[2:]:
    with open(path, encoding="utf-8") as file:
        lines = file.readlines()
    if not lines:
        sys.exit(f"{path} is empty")
    for line in lines:
        row = json.loads(line)
        error = jsonschema.exceptions.best_match(validator_of(row["kind"]).iter_errors(row))
        if error:
            sys.exit(f"{path}: {error.message}\n{line}")
