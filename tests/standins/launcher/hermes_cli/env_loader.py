import hermes_bootstrap  # noqa: F401


def load_hermes_dotenv(*, project_env=None):
    return []
