"""JMESPath's functions, mended so that they keep a number's digits and never give NaN."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import Any

from jmespath import Options
from jmespath.functions import Functions, signature

from wndl_scrapy.web.json_text import dump_json, exact_float


class _ExactFunctions(Functions):
    def call_function(self, function_name: str, resolved_args: Any) -> Any:
        result = super().call_function(function_name, resolved_args)
        return None if isinstance(result, float) and not math.isfinite(result) else result

    @signature({"types": []})
    def _func_to_number(self, value: Any) -> Any:
        if not isinstance(value, str):
            return value if isinstance(value, int | float) and not isinstance(value, bool) else None
        for read in int, exact_float:
            with suppress(ValueError):
                return read(value)
        return None

    @signature({"types": []})
    def _func_to_string(self, value: Any) -> str:
        return value if isinstance(value, str) else dump_json(value, ensure_ascii=True, separators=(",", ":"))


JMESPATH_OPTIONS = Options(custom_functions=_ExactFunctions())
