"""A sitecustomize that changes one of Hermes's modules as it loads, as another release might have."""

import sys
from importlib.machinery import PathFinder


class Patcher:
    @staticmethod
    def find_spec(name, path, target=None):
        if name != "MODULE":
            return None
        spec = PathFinder.find_spec(name, path)
        load = spec.loader.exec_module

        def load_and_patch(module):
            load(module)
            exec("CODE", vars(module))

        spec.loader.exec_module = load_and_patch
        return spec


sys.meta_path.insert(0, Patcher)
