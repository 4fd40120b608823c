"""The bridge's guards and hooks, on small made-up releases."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from hermes_bridge import hooks, landlock, policy
from hermes_bridge.channel import describe_error
from hermes_bridge.children import Child, _without_consent
from hermes_bridge.guards import REFUSED, Guards
from hermes_bridge.release import MissingHooks, Release, call_with, optional_module


class InFolder(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))


class HookTests(InFolder):
    def release(self, files):
        for name, text in {"tools/__init__.py": "", **files}.items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).write_text(text)
        self.enterContext(mock.patch.object(sys, "path", [str(self.folder)]))
        self.enterContext(mock.patch.dict(sys.modules))
        optional_module.cache_clear()
        self.addCleanup(optional_module.cache_clear)
        return Release(self.folder)

    def missing(self, step, release):
        with self.assertRaises(MissingHooks) as raised:
            hooks.require(step, release)
        return raised.exception.names

    def test_a_missing_hook_is_named_and_is_not_read_as_no(self):
        release = self.release(
            {"tools/browser_tool.py": "_get_cloud_provider = _is_camofox_mode = _get_browser_engine = id"}
        )
        self.assertEqual(self.missing("route", release), [" or ".join(hooks.CDP_URL.names)])

    def test_a_feature_that_the_code_mentions_needs_its_hook(self):
        release = self.release({"tools/browser_tool.py": "# Chromium auto-install"})
        self.assertIn("_maybe_autoinstall_chromium", self.missing("launch", release))
        self.assertNotIn("ensure_dependency", self.missing("launch", release))

    def test_an_unknown_generation_needs_the_hooks_of_all(self):
        release = self.release({})
        self.assertEqual(release.generation, "unknown")
        self.assertLessEqual(
            {"_start_browser_cleanup_thread", "user_data_dir"}, set(self.missing("launch", release))
        )

    def test_a_replacement_reaches_every_module_that_imported_the_hook(self):
        self.release(
            {
                "tools/browser_tool_cloud.py": "def get_cloud_provider(): return 'paid'",
                "tools/browser_tool.py": "from tools.browser_tool_cloud import get_cloud_provider",
            }
        )
        hooks.PROVIDER.fix_answer(None)
        for name in ("tools.browser_tool", "tools.browser_tool_cloud"):
            self.assertIsNone(sys.modules[name].get_cloud_provider())

    def test_a_broken_module_is_not_an_absent_one(self):
        release = self.release({"tools/browser_tool.py": "import no_such_dependency"})
        with self.assertRaises(ModuleNotFoundError):
            hooks.require("route", release)

    def test_only_known_options_are_passed(self):
        self.assertEqual(call_with(lambda a, old=0: (a, old), 1, old=2, new=3), (1, 2))


class GuardTests(InFolder):
    def is_refused(self, event, *args, **state):
        guards = Guards(str(self.folder))
        vars(guards).update(state)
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
            hosts = ("127.0.0.1", "192.0.2.1")
            return [self.is_refused("socket.connect", None, (host, 80), **state) for host in hosts]

        self.assertEqual(refused(), [True, True])
        self.assertEqual(refused(loopback_open=True), [False, True])
        self.assertEqual(refused(network_open=True), [False, False])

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
    def test_only_a_command_that_uses_a_browser_is_left_unconfined(self):
        commands = [
            ["/b/agent-browser", "--session", "s", "open"],
            ["/b/agent-browser", "install"],
            ["tmux", "--session"],
        ]
        self.assertEqual([Child(argv, {}).is_helper for argv in commands], [True, False, False])

    def test_npx_may_not_install(self):
        self.assertEqual(_without_consent(["/b/npx", "-y", "x"]), ["/b/npx", "--yes=false", "x"])
        self.assertEqual(_without_consent(["apt", "-y"]), ["apt", "-y"])


class PolicyTests(unittest.TestCase):
    def scope(self, blocks):
        def invoke_hook(_, tool_name, args, task_id):
            return [{"action": "block"}] if blocks(args) else []

        with mock.patch.object(policy, "optional_module", lambda _: SimpleNamespace(invoke_hook=invoke_hook)):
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
