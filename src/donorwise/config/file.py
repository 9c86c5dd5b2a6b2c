"""Reading a config file."""

from pathlib import Path
from typing import Any

import yaml

from donorwise.errors import InputError
from donorwise.limits import require_at_most

_MAX_BYTES, _MAX_ENTRIES = 2**20, 200_000


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, where YAML would silently drop the first study or comparison of that name."""

    def construct_document(self, node: yaml.Node) -> Any:
        """Aliases of aliases can make a small file stand for billions of entries."""
        waiting, n_seen = [node], 0
        while waiting:
            if not isinstance(inner := waiting.pop().value, str):
                waiting += [part for entry in inner for part in (entry if isinstance(entry, tuple) else [entry])]
            require_at_most(n_seen := n_seen + 1, _MAX_ENTRIES, "entries or more in the config", "Use fewer aliases.")
        return super().construct_document(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"the key {key.value!r} is repeated", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_config(path: Path) -> dict[str, Any]:
    """The file's content, not yet validated."""
    try:
        require_at_most(path.stat().st_size, _MAX_BYTES, f"bytes in {path}", "Check that it is a config.")
        with path.open(encoding="utf-8-sig") as stream:
            content = yaml.load(stream, _Loader)
    except OSError as error:
        raise InputError(f"Can't read the config {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"The config {path} is not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise InputError(f"The config {path} is nested too deeply. Check its indentation.") from None
    except yaml.YAMLError as error:
        problem = " ".join(str(error).split())
        raise InputError(f"The config is not valid YAML: {problem}. Indent with spaces; quote odd text.") from None
    if not isinstance(content, dict):
        raise InputError(f"The config {path} holds no `key: value` pairs. Start from config/config.yaml.")
    return content
