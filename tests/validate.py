"""Validates every line of recordings against a JSON Schema: validate.py SCHEMA RECORDING..."""
import json
import sys

import jsonschema

with open(sys.argv[1], encoding="utf-8") as file:
    schema = json.load(file)
draft = jsonschema.validators.validator_for(schema)
draft.check_schema(schema)
validator = draft(schema)

for path in sys.argv[2:]:
    with open(path, encoding="utf-8") as file:
        lines = file.readlines()
    if not lines:
        sys.exit(f"{path} is empty")
    for line in lines:
        error = jsonschema.exceptions.best_match(validator.iter_errors(json.loads(line)))
        if error:
            sys.exit(f"{path}: {error.message}\n{line}")
