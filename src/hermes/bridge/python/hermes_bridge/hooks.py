"""The one table of Hermes's private functions that the doctor calls or replaces, and who needs them.

A release may rename any of them. So whether a hook is needed never depends on its own name, and a
step whose hook is missing is not run.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .release import MissingHooks, Release, optional_module

Condition = Callable[[Release], bool]

BROWSER = (
    "tools.browser_tool_install",
    "tools.browser_tool_cloud",
    "tools.browser_tool_cdp",
    "tools.browser_tool_session",
    "tools.browser_tool_lifecycle",
    "tools.browser_tool_real_profile",
    "tools.browser_session_cloud",
    "tools.browser_session_cdp",
    "tools.browser_launcher",
    "tools.browser_use_cli",
    "tools.browser_tool",
    "hermes_cli.browser_runtime",
)
ENV_LOADER = ("hermes_cli.env_loader",)
MCP = ("tools.mcp_tool_config", "tools.mcp_tool_discovery", "tools.mcp_tool_loop", "tools.mcp_tool")


def always(_: Release) -> bool:
    return True


def in_generations(*names: str) -> Condition:
    """A release of no known generation needs every hook, since none can be ruled out."""
    return lambda release: release.generation in (*names, "unknown")


def with_file(file: str) -> Condition:
    return lambda release: release.has(file)


def with_text(text: str) -> Condition:
    return lambda release: text in release.browser_code


@dataclass(frozen=True)
class Hook:
    # The names that it has had, the newest first.
    names: tuple[str, ...]
    is_needed: Condition = always
    modules: tuple[str, ...] = BROWSER

    def find(self) -> Any:
        scopes = self._scopes()
        return next((scope[name] for name in self.names for scope in scopes if name in scope), None)

    def call(self, *args: Any) -> Any:
        """Its answer, or None in a release that does not have the feature."""
        function = self.find()
        return function(*args) if function else None

    def replace(self, value: Any) -> None:
        """Rebinds it in every module that has imported it."""
        for scope in self._scopes():
            scope.update({name: value for name in self.names if name in scope})

    def fix_answer(self, answer: Any) -> None:
        self.replace(lambda *_, **__: answer)

    def _scopes(self) -> list[dict[str, Any]]:
        return [vars(found) for found in map(optional_module, self.modules) if found]


_WITH_AGENT_BROWSER = in_generations("classic", "npx", "pm")
_WITH_OWN_LAUNCHER = in_generations("launcher")

LOAD_DOTENV = Hook(("load_hermes_dotenv",), modules=ENV_LOADER)
SECRET_MANAGERS = Hook(("_apply_external_secret_sources",), with_file("agent/secret_sources"), ENV_LOADER)
SELECTED_VENV = Hook(
    ("committed_venv", "selected_venv"), with_file("pm/environments.py"), ("pm.environments",)
)
SITE_PACKAGES = Hook(("site_packages",), with_file("pm/environments.py"), ("pm.environments",))
STORE_FIRST_PATH = Hook(("store_first_path",), modules=("pm.install",))

HELPER_INSTALLER = Hook(("ensure_dependency",), with_text("dep_ensure"), ("hermes_cli.dep_ensure",))
BROWSER_INSTALLER = Hook(("_maybe_autoinstall_chromium",), with_text("Chromium auto-install"))
REAPER = Hook(("reap_orphaned_browsers", "_reap_orphaned_browser_sessions"))
CLEANUP_THREAD = Hook(("_start_browser_cleanup_thread",), _WITH_AGENT_BROWSER)

# The oldest of these tries discovery first. Without a network it returns the setting.
CDP_URL = Hook(("get_cdp_override_raw", "_get_cdp_override_raw", "_get_cdp_override"))
PROVIDER = Hook(("get_cloud_provider", "_get_cloud_provider"))
CAMOFOX = Hook(("_is_camofox_mode",), _WITH_AGENT_BROWSER)
ENGINE = Hook(("get_browser_engine", "_get_browser_engine"))
EXEC_MODE = Hook(("is_browser_use_cli_mode",), in_generations("npx", "pm"))
EXEC_COMMAND = Hook(("_find_cli",), in_generations("npx", "pm", "launcher"))
REAL_PROFILE = Hook(("use_real_profile", "_use_real_profile"), with_text('"use_real_profile"'))

FIND_HELPER = Hook(("_find_agent_browser",), _WITH_AGENT_BROWSER)
HELPER_IS_CACHED = Hook(("_agent_browser_resolved",))
HELPER_PATH = Hook(("_merge_browser_path",), _WITH_AGENT_BROWSER)
NPX_PACKAGE = Hook(("AGENT_BROWSER_NPX_SPEC",))
RUN_HELPER = Hook(("_run_browser_command",), _WITH_AGENT_BROWSER)
FINDS_BROWSER = Hook(("_chromium_installed", "_resolve_executable"))
CHOSEN_BROWSER = Hook(("chromium_executable",), in_generations("pm", "launcher"))
EXEC_STARTS_BROWSER = Hook(("_resolve_managed_chromium_cdp",))

SOCKET_FOLDER = Hook(
    ("_socket_safe_tmpdir", "socket_safe_tmpdir"), _WITH_AGENT_BROWSER, (*BROWSER, "hermes_constants")
)
PROFILE_FOLDER = Hook(("user_data_dir",), _WITH_OWN_LAUNCHER)
BROWSER_SWITCHES = Hook(("chromium_args",), _WITH_OWN_LAUNCHER)
ALLOW_PRIVATE_URLS = Hook(("allow_private_urls", "_allow_private_urls"), with_text("allow_private_urls"))
WEBSITE_POLICY = Hook(
    ("check_website_access",), with_text("website_policy"), (*BROWSER, "tools.website_policy")
)
DISCOVER_TOOLS = Hook(("discover_builtin_tools",), modules=("tools.registry",))
CALL_TOOL = Hook(("handle_function_call",), modules=("model_tools",))

PLATFORM_TOOLSETS = Hook(("_get_platform_tools",), modules=("hermes_cli.tools_config",))
ALL_PLATFORMS = Hook(("get_all_platforms",), modules=("hermes_cli.platforms",))
PLUGIN_TOOLSETS = Hook(("_get_plugin_toolset_keys",), modules=("hermes_cli.tools_config",))

USER_UNIT = Hook(("generate_systemd_unit",), modules=("hermes_cli.gateway",))

MCP_CONFIG = Hook(("_load_mcp_config",), modules=MCP)
MCP_ENV = Hook(("_build_safe_env",), modules=MCP)
MCP_COMMAND = Hook(("_resolve_stdio_command",), modules=MCP)
MCP_GLOBS = Hook(("matches_name_filter",), modules=("tools.mcp_tool_schema", *MCP))
MCP_WAIT = Hook(("_resolve_discovery_timeout",), modules=("hermes_cli.mcp_startup",))
MCP_START_LOOP = Hook(("_ensure_mcp_loop",), modules=MCP)
MCP_RUN = Hook(("_run_on_mcp_loop",), modules=MCP)
MCP_CONNECT = Hook(("_connect_server",), modules=MCP)

INSTALLERS = (HELPER_INSTALLER, BROWSER_INSTALLER)
ROUTE = (CDP_URL, PROVIDER, CAMOFOX, ENGINE, EXEC_MODE, REAL_PROFILE)
ISOLATION = (REAPER, CLEANUP_THREAD, SOCKET_FOLDER, PROFILE_FOLDER, BROWSER_SWITCHES)

# The hooks that are in no step only add detail, and their absence is never read as an answer.
STEPS: dict[str, tuple[Hook, ...]] = {
    "dependencies": (SELECTED_VENV, SITE_PACKAGES),
    "settings": (LOAD_DOTENV, SECRET_MANAGERS),
    "route": ROUTE,
    "helper": (FIND_HELPER, HELPER_PATH, EXEC_COMMAND, *INSTALLERS),
    "browser": (FINDS_BROWSER, CHOSEN_BROWSER, BROWSER_SWITCHES),
    "tools": (PLATFORM_TOOLSETS, *INSTALLERS),
    "launch": (*ROUTE, *INSTALLERS, *ISOLATION, ALLOW_PRIVATE_URLS, WEBSITE_POLICY, CALL_TOOL),
    "helper command": (RUN_HELPER,),
    "user unit": (USER_UNIT,),
    "mcp": (MCP_CONFIG, MCP_ENV, MCP_COMMAND),
    "mcp client": (MCP_CONFIG, MCP_START_LOOP, MCP_RUN, MCP_CONNECT),
}


def require(step: str, release: Release) -> None:
    """Raises unless every hook that `step` needs in this release can be bound."""
    missing = [hook for hook in STEPS[step] if hook.find() is None and hook.is_needed(release)]
    if missing:
        raise MissingHooks([" or ".join(hook.names) for hook in missing])
