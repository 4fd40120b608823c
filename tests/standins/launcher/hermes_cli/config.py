import os
from pathlib import Path

import yaml

DEFAULT_CONFIG = {"browser": {"executable_path": "", "chromium_args": []}}


def load_config():
    return yaml.safe_load(Path(os.environ["HERMES_HOME"], "config.yaml").read_text())


read_raw_config = load_config
