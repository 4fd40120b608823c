from hermes_cli.config import load_config


def get_cloud_provider():
    return None


def get_browser_engine():
    return "auto"


def chromium_args():
    return load_config()["browser"].get("chromium_args", [])


def user_data_dir():
    return load_config()["browser"].get("user_data_dir", "")
