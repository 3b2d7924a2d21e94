"""`doctor` fails exactly where one of the newer agents does not run a hook that is installed."""

from test_skips import Comparison, add_worktree, start_in


class NewerSkips(Comparison):
    def test_opencode_1(self):
        machine = self.begin("opencode")
        start_in(machine, machine.project / "src")
        self.assert_runs()
        machine.env["OPENCODE_PURE"] = "1"
        self.assert_skipped("OPENCODE_PURE")
        del machine.env["OPENCODE_PURE"]
        with (machine.project / ".opencode/plugins/callgate.js").open("a") as plugin:
            plugin.write("}")
        self.assert_skipped("it was changed")

    def test_opencode_2(self):
        machine = self.begin("opencode2")
        machine.run("callgate", "install", "opencode", "--user")
        self.assert_runs()
        machine.set("home/.config/opencode/opencode.json", plugins=["-callgate.*"])
        self.assert_skipped("-callgate")

    def test_qwen(self):
        machine = self.begin("qwen")
        machine.set("home/.qwen/settings.json", disableAllHooks=True)
        self.assert_skipped("disableAllHooks")
        machine.set("home/.qwen/settings.json", disableAllHooks=False)
        start_in(machine, machine.project / "src")
        self.assert_skipped("is not loaded in")

    def test_kimi(self):
        machine = self.begin("kimi", "--user")
        with (machine.home / ".kimi-code/config.toml").open("a") as settings:
            settings.write('\n[[hooks]]\nevent = "Stop"\ncommand = "true"\nname = "mine"\n')
        self.assert_skipped("unknown key `name`")

    def test_droid(self):
        machine = self.begin("droid")
        start_in(machine, machine.project / "src")
        self.assert_runs()
        machine.set("home/.factory/hooks.json", hooksDisabled=True)
        self.assert_skipped("hooksDisabled")

    def test_pi(self):
        machine = self.begin("pi")
        self.assert_skipped("is not trusted yet")
        machine.set("home/.pi/agent/trust.json", **{str(machine.root): True})
        self.assert_runs()
        machine.set("project/.pi/settings.json", extensions=["-extensions/callgate.js"])
        self.assert_skipped("-extensions/callgate.js")
        start_in(machine, machine.project / "src")
        self.assert_skipped("is not loaded in")

    def test_cline(self):
        machine = self.begin("cline")
        start_in(machine, machine.project / "src")
        self.assert_runs()
        plugin = str(machine.project / ".cline/plugins/callgate.js")
        machine.set("home/.cline/data/settings/global-settings.json", disabledPlugins=[plugin])
        self.assert_skipped("disabledPlugins")
        start_in(machine, machine.project)
        start_in(machine, add_worktree(machine))
        self.assert_skipped("is not loaded in")
