"""Makes PyTorch, in every process that loads it, believe that the processor has no bfloat16."""

import sys
from importlib.util import find_spec


class Finder:
    def find_spec(self, name, path, target=None):
        if name != "torch.cpu":
            return None
        sys.meta_path.remove(self)
        spec = find_spec(name)
        load = spec.loader.exec_module

        def load_and_alter(module):
            load(module)
            module._is_avx512_bf16_supported = lambda: False

        spec.loader.exec_module = load_and_alter
        return spec


sys.meta_path.insert(0, Finder())
