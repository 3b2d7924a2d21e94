"""Points the agents that a machine has only on request at its mock model."""

import json

MODEL = "gpt-4.1"


def opencode(machine, url):
    options = {"baseURL": url, "apiKey": "dummy"}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"mock": {}}}
    settings = {"provider": {"mock": provider}, "model": "mock/mock", "autoupdate": False, "share": "disabled"}
    machine.write("home/.config/opencode/opencode.json", json.dumps(settings))
    machine.env["OPENCODE_DISABLE_MODELS_FETCH"] = "1"
    # It tries to install a package for its plug-ins' types, and waits for that.
    machine.env |= {"npm_config_offline": "true", "npm_config_fetch_retries": "0"}


def qwen(machine, url):
    settings = {"security": {"auth": {"selectedType": "openai"}}, "privacy": {"usageStatisticsEnabled": False}}
    machine.write("home/.qwen/settings.json", json.dumps(settings))
    machine.env |= {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "dummy", "OPENAI_MODEL": MODEL}


def kimi(machine, url):
    model = {"NAME": MODEL, "API_KEY": "dummy", "BASE_URL": url, "PROVIDER_TYPE": "openai"}
    machine.env |= {f"KIMI_MODEL_{key}": value for key, value in model.items()}


def droid(machine, url):
    model = {"id": "custom:m-0", "model": MODEL, "baseUrl": url, "apiKey": "dummy"}
    model["provider"] = "generic-chat-completion-api"
    machine.write("home/.factory/settings.json", json.dumps({"customModels": [model]}))


def pi(machine, url):
    provider = {"baseUrl": url, "api": "openai-completions", "apiKey": "dummy", "models": [{"id": MODEL}]}
    machine.write("home/.pi/agent/models.json", json.dumps({"providers": {"mock": provider}}))
    machine.env["PI_OFFLINE"] = "1"


def cline(machine, url):
    options = ["--provider", "openai-compatible", "--apikey", "dummy", "--modelid", MODEL, "--baseurl", url]
    # On a busy machine, its usual 4 seconds can be too few to load a plug-in.
    machine.env["CLINE_PLUGIN_IMPORT_TIMEOUT_MS"] = "60000"
    machine.run("cline", "auth", *options)


# Each program's file in node_modules, and its set-up.
SETUPS = {
    "opencode": ("opencode-linux-x64/bin/opencode", opencode),
    "opencode2": ("@opencode/cli-linux-x64/bin/opencode", opencode),
    "qwen": ("@qwen-code/qwen-code/cli-entry.js", qwen),
    "kimi": ("@moonshot-ai/kimi-code/dist/main.mjs", kimi),
    "droid": ("@factory/cli-linux-x64/bin/droid", droid),
    "pi": ("@earendil-works/pi-coding-agent/dist/bundle/cli.js", pi),
    "cline": ("cline/bin/cline", cline),
}
