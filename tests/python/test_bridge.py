"""The bridge's guards and names, on small made-up releases."""

import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import tomllib
from hermes_bridge import landlock, names, policy
from hermes_bridge.channel import describe_error
from hermes_bridge.commands import Child, Purpose
from hermes_bridge.guards import REFUSED, Guards
from hermes_bridge.launch_rules import LaunchRules
from hermes_bridge.moved import HarnessFolders, HomeMirror
from hermes_bridge.release import Release
from hermes_bridge.settings import PrivateSettings

SOURCE = Path(__file__).resolve().parents[2] / "src"
names.TABLE.update(tomllib.loads((SOURCE / "facts/names.toml").read_text()))


class InFolder(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(mock.patch.object(tempfile, "tempdir", str(self.folder)))


class NameTests(InFolder):
    def release(self, files):
        for name, text in {"tools/__init__.py": "", **files}.items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).write_text(text)
        self.enterContext(mock.patch.object(sys, "path", [str(self.folder)]))
        self.enterContext(mock.patch.dict(sys.modules))
        names.optional_module.cache_clear()
        self.addCleanup(names.optional_module.cache_clear)
        return Release(self.folder)

    def test_the_code_uses_every_name_of_the_table_and_no_other(self):
        code = "".join(path.read_text() for path in SOURCE.glob("hermes/bridge/python/**/*.py"))
        asked = set(re.findall(r'names\.(?:find|has|need|call|replace|fix_answer)\(\s*"(\w+)"', code))
        self.assertEqual(asked - names.TABLE["code"].keys(), set())
        indirect = json.dumps([names.TABLE["generations"], names.TABLE["kept_settings"]])
        self.assertEqual([key for key in names.TABLE["code"] if f'"{key}"' not in code + indirect], [])

    def test_no_module_of_hermes_is_named_outside_the_table(self):
        for path in SOURCE.glob("hermes/**/*.py"):
            named = re.findall(r'"(?:hermes_cli|tools|gateway|agent|pm|model_tools)\.\w+', path.read_text())
            self.assertEqual(named, [], path)

    def test_a_stub_of_an_older_generation_does_not_hide_the_launcher(self):
        launcher = (
            "launch_chromium = _resolve_executable = chromium_executable = chromium_args = _find_cli = id\n"
        )
        launcher += "get_cdp_override_raw = get_cloud_provider = get_browser_engine = use_real_profile = id"
        release = self.release({"tools/browser_tool.py": "", "tools/browser_launcher.py": launcher})
        self.assertEqual(release.generation, "launcher")

    def test_one_missing_name_makes_a_release_unknown_and_is_named(self):
        classic = "_find_agent_browser = _merge_browser_path = _chromium_installed = _get_cdp_override = id\n"
        release = self.release(
            {"tools/browser_tool.py": classic + "_is_camofox_mode = _get_browser_engine = id"}
        )
        self.assertEqual((release.generation, release.missing_names()), ("unknown", ["get_cloud_provider"]))

    def test_the_stamp_outranks_the_placeholder(self):
        release = self.release({"install-stamp.json": '\ufeff{"baseVersion": "0.23.3"}'})
        self.assertEqual(release.version(), "0.23.3")

    def test_a_replacement_reaches_every_module_that_imported_the_hook(self):
        self.release(
            {
                "tools/browser_tool_cloud.py": "def get_cloud_provider(): return 'paid'",
                "tools/browser_tool.py": "from tools.browser_tool_cloud import get_cloud_provider",
            }
        )
        names.fix_answer("provider", None)
        for name in ("tools.browser_tool", "tools.browser_tool_cloud"):
            self.assertIsNone(sys.modules[name].get_cloud_provider())

    def test_a_broken_module_is_not_an_absent_one(self):
        self.release({"tools/browser_tool.py": "import no_such_dependency"})
        with self.assertRaises(ModuleNotFoundError):
            names.require("cdp_url")

    def test_only_known_options_are_passed(self):
        self.assertEqual(names.call_with(lambda a, old=0: (a, old), 1, old=2, new=3), (1, 2))


class GuardTests(InFolder):
    def is_refused(self, event, *args, **state):
        guards = Guards(str(self.folder))
        guards.children = state.pop("children", set())
        vars(guards.network).update(state)
        try:
            guards.audit(event, args)
        except OSError as error:
            self.assertIn(REFUSED, str(error))
            return True
        return False

    def test_writes_stay_in_the_workspace_even_through_a_link(self):
        (self.folder / "link").symlink_to("/etc")
        paths = [self.folder / "file", self.folder / "link/file", f"{self.folder}-other/file"]
        self.assertEqual(
            [self.is_refused("open", path, "w", os.O_WRONLY) for path in paths], [False, True, True]
        )
        self.assertFalse(self.is_refused("open", "/etc/hosts", "r", os.O_RDONLY))
        self.assertTrue(self.is_refused("os.rename", "/etc/hosts", self.folder / "moved"))

    def test_sqlite_uris_are_read_as_paths(self):
        names = ["file:/srv/a%20b.db?cache=shared", "/srv/a.db", "file:/srv/a.db?mode=ro", ":memory:"]
        self.assertEqual(
            [self.is_refused("sqlite3.connect", name) for name in names], [True, True, False, False]
        )

    def test_the_network_opens_in_steps(self):
        def refused(**state):
            addresses = (("127.0.0.1", 80), ("127.0.0.1", 9222), ("192.0.2.1", 80))
            return [self.is_refused("socket.connect", None, address, **state) for address in addresses]

        self.assertEqual(refused(), [True, True, True])
        self.assertEqual(refused(own_ports={80}), [False, True, True])
        self.assertEqual(refused(is_open=True), [False, False, False])

    @unittest.skipIf(sys.platform != "linux", "only Linux lists its ports in a file")
    def test_the_helper_opens_no_port_that_was_taken_before(self):
        network = Guards(str(self.folder)).network
        with socket.create_server(("127.0.0.1", 0)) as earlier:
            network.note_browser(Child(["agent-browser", "--session", "s", "open"], {}))
            with socket.create_server(("127.0.0.1", 0)) as later:
                reached = [network.may_reach(*server.getsockname()) for server in (earlier, later)]
        self.assertEqual(reached, [False, True])

    def test_no_program_starts_past_the_list(self):
        for event in ("os.system", "os.exec", "os.posix_spawn", "subprocess.Popen"):
            self.assertTrue(self.is_refused(event, "docker"), event)

    def test_only_children_can_be_signalled(self):
        calls = [(7, 9), (8, 9), (8, 0)]
        self.assertEqual(
            [self.is_refused("os.kill", *call, children={7}) for call in calls], [False, True, False]
        )

    @unittest.skipIf(landlock._version() < 2, "this kernel has no usable Landlock")
    def test_the_kernel_confines_a_child_too(self):
        (self.folder / "inside").mkdir()
        code = "import os, hermes_bridge.landlock as kernel\n"
        code += "kernel.confine_thread(['inside']); os.system('touch inside/a b')"
        search_path = {"PYTHONPATH": str(Path(landlock.__file__).resolve().parent.parent)}
        subprocess.run(
            [sys.executable, "-B", "-c", code],
            cwd=self.folder,
            env=os.environ | search_path,
            capture_output=True,
        )
        self.assertEqual([(self.folder / name).exists() for name in ("inside/a", "b")], [True, False])


class ChildTests(unittest.TestCase):
    def test_each_command_has_its_purpose(self):
        for purpose, commands in {
            Purpose.QUESTION: [
                "docker version",
                "npx -y agent-browser --version",
                "git -C /a rev-parse HEAD",
            ],
            Purpose.HELPER: [
                "/b/agent-browser --session s open",
                "npx -y agent-browser@^0.26.0 --cdp 4000 click install",
            ],
            Purpose.BROWSER: ["/b/chrome --remote-debugging-port=0", "lightpanda serve --port 4000"],
            Purpose.HARNESS: [
                "python -m browser_harness.run",
                "uvx browser-use",
                "python -c run_module('browser_harness.run')",
            ],
            Purpose.OTHER: [
                "agent-browser install",
                "docker run image --version",
                "ssh host agent-browser --session s open",
                "docker exec c chromium --remote-debugging-port=0",
                "pip install browser-use",
                "python -m pip install browser-use",
                "npx evil agent-browser --session s",
                "uvx anything --version",
                "agent-browser --session s install",
                "browser-use install",
                "xvfb-run chrome --remote-debugging-port=0",
                "ollama serve --port 4000",
                "reboot -v",
                "git pull",
                "tmux --session",
                "",
            ],
        }.items():
            for command in commands:
                self.assertEqual(Child(command.split(), {"BU_CDP_WS": "ws://a"}).purpose, purpose, command)

    def test_the_helper_has_several_ways_to_a_running_browser(self):
        def helper(words, **env):
            return Child(["agent-browser", "--session", "s", *words.split()], env)

        attached = [
            helper("--cdp 9222 open"),
            helper("connect 9222"),
            helper("open", AGENT_BROWSER_CDP="9222"),
        ]
        self.assertEqual([child.addresses for child in attached], [["9222"]] * 3)
        seeking = [
            helper("--auto-connect open"),
            helper("-p kernel open"),
            helper("open", AGENT_BROWSER_AUTO_CONNECT="1"),
        ]
        rules = LaunchRules(lambda path: False)
        self.assertTrue(all(map(rules.hazard, seeking)))
        self.assertTrue(
            rules.hazard(helper("--profile ~/mine open")) and rules.hazard(helper("--session-name a open"))
        )
        self.assertFalse(rules.hazard(helper("open", AGENT_BROWSER_AUTO_CONNECT="0")))

    def test_only_the_whole_command_of_a_hook_is_approved(self):
        runs = [Child(argv, {}).is_run_by("/a/audit.sh 'b c'") for argv in (["/a/audit.sh", "b c"], ["sh"])]
        self.assertEqual(runs, [True, False])

    def test_npx_may_not_install(self):
        children = [Child(["/b/npx", "-y", "x"], {}), Child(["apt", "-y"], {})]
        for child in children:
            child.forbid_downloads()
        self.assertEqual([child.argv for child in children], [["/b/npx", "--yes=false", "x"], ["apt", "-y"]])


class SettingsTests(InFolder):
    def test_the_copy_names_no_foreign_browser_and_no_vendor(self):
        variables = {"HERMES_HOME": str(self.folder), "BU_CDP_WS": "ws://mine", "BROWSER_USE_API_KEY": "k"}
        self.enterContext(mock.patch.dict(os.environ, variables))
        own = {"browser": {"cloud_provider": "nous", "user_data_dir": "/mine", "engine": "${HERMES_HOME}"}}
        setup = {"folder": self.folder, "served_home": None, "moved_variables": {"HERMES_HOME": "/real"}}
        settings = PrivateSettings({**setup, "config": own, "managed_config": {"browser": {"cdp_url": "x"}}})
        (self.folder / ".env").write_text("BROWSER_CDP_URL=ws://mine")
        settings.point_at(dict.fromkeys(["browser_switches", "profile", "camofox_user", "cdp_url"]), {})
        settings.save()

        saved = [
            json.loads((self.folder / name).read_text()) for name in ("config.yaml", "overlay/config.yaml")
        ]
        browser = {"cloud_provider": "local", "engine": "${HERMES_BROWSER_REAL_HERMES_HOME}"}
        self.assertEqual(saved, [{"browser": browser}, {"browser": {}}])
        self.assertEqual(
            (os.environ.keys() & variables, (self.folder / ".env").read_text()), ({"HERMES_HOME"}, "")
        )

    def test_a_write_to_the_private_home_fails_where_the_real_one_would(self):
        (self.folder / "cache").write_text("a file in the way")
        mirror = HomeMirror("/private", str(self.folder))
        mirror.check("/private/logs/new.log")
        with self.assertRaises(PermissionError):
            mirror.check("/private/cache/browser")
        self.assertEqual(mirror.unwritable, [str(self.folder / "cache")])


class MovedTests(InFolder):
    def test_the_harness_gets_a_private_folder_as_deep_as_the_real_one(self):
        real = "/" + "deep/" * 30 + "harness"
        self.enterContext(mock.patch.dict(os.environ, BH_HOME=real, BU_NAME="my own bot"))
        folders = HarnessFolders(str(self.folder))
        folders.move()
        env = dict(os.environ)
        folders.keep_faults(env)
        self.assertTrue(Path(env["BH_HOME"]).is_relative_to(self.folder) and "BH_RUNTIME_DIR" not in env)
        self.assertEqual(len(env["BH_HOME"]), len(real))
        self.assertRegex(env["BU_NAME"], "^(?!my own bot).. ... ...$")


class PolicyTests(unittest.TestCase):
    def test_a_hook_that_keeps_a_log_is_told_from_one_that_only_answers(self):
        hooks = (["sh", "-c", "cat >> ~/audit.log"], ["sh", "-c", "echo {} 2>/dev/null"])
        self.assertEqual(list(map(policy.writes_files, hooks)), [True, False])

    def scope(self, blocks):
        def invoke_hook(_, tool_name, args, task_id):
            return [{"action": "block"}] if blocks(args) else []

        with mock.patch.object(names, "find", lambda _: invoke_hook):
            return policy.scope_of_refusal("browser_navigate", {"url": "http://own/"}, "http://own/")

    def test_a_refusal_has_a_scope(self):
        self.assertEqual(self.scope(lambda args: True), "everything")
        self.assertEqual(self.scope(lambda args: "own" in args["url"]), "own_page")
        self.assertEqual(
            self.scope(lambda args: "intranet" not in args.get("url", "intranet")), "listed_sites"
        )


class ErrorTests(unittest.TestCase):
    def test_only_the_first_line_of_an_error_is_reported(self):
        described = describe_error(ValueError("bad line\n  api_key: plum"))
        self.assertEqual(described, {"raised": {"kind": "ValueError", "message": "bad line"}})
