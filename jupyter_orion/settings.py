"""Settings, as traitlets in Jupyter's config."""

import os
import re
from pathlib import Path
from typing import Any

from jupyter_core.paths import jupyter_config_path, jupyter_data_dir
from traitlets import Bool, Dict, Enum, Float, Int, List, TraitError, Unicode, default
from traitlets.config import Application, Config, Configurable

from jupyter_orion.errors import WrongCall
from jupyter_orion.utils.secret_values import is_secret

# jupyter_server_config is included so that the CLI gets the same settings as the server.
CONFIG_FILES = ("jupyter_config", "jupyter_server_config", "jupyter_orion_config")

_KEEP_KERNEL_SECONDS = 300
MCP_SERVER_KEYS: dict[str, Any] = {
    "command": Unicode(),
    "args": List(Unicode()),
    "env": Dict(Unicode()),
    "url": Unicode(),
    "headers": Dict(Unicode()),
}


class OrionSettings(Configurable):
    model = Unicode(help="The default model: `provider/model`, or a bare id at OPENAI_BASE_URL.").tag(config=True)
    providers: "Dict[str, dict[str, Any]]" = Dict(
        value_trait=Dict(),
        help="Providers by name, each with any of base_url, key_variable, token_provider, api and local.",
    ).tag(config=True)
    model_timeout = Float(600, min=0, help="Seconds that a model server may stay silent.").tag(config=True)
    reasoning_effort = Unicode(help="How much a model thinks, in its provider's words, such as low or high.").tag(
        config=True
    )
    max_reply_tokens = Int(0, min=0, help="The longest reply; 0 for the provider's default.").tag(config=True)
    send_images = Bool(True, help="Show plots to the model, if it takes images.").tag(config=True)
    output_characters = Int(6000, min=200, help="How much of a cell's output the model reads.").tag(config=True)

    context_tokens = Int(100_000, min=500, help="A longer conversation is compacted before it is sent.").tag(
        config=True
    )

    routing = Enum(["parent", "router"], "parent", help="Who picks the agent for a plain message.").tag(config=True)
    router_model = Unicode(help="The router's model, if not the default one.").tag(config=True)
    max_depth = Int(2, min=0, max=50, help="Hops of delegation from the agent that a message reached.").tag(config=True)

    daily_tokens = Int(0, min=0, help="Tokens for all runs in a day; 0 for no quota.").tag(config=True)
    max_model_calls = Int(40, min=1, help="Model calls for one message.").tag(config=True)
    max_tool_calls = Int(100, min=0, help="Tool calls for one message.").tag(config=True)
    max_tokens = Int(1_000_000, min=1, help="Tokens, in and out, for one message.").tag(config=True)
    cell_seconds = Float(600, min=0, help="The deadline of a cell that a model wrote or started.").tag(config=True)

    sandbox = Bool(True, help="Run model-written code unasked in a sandbox, where there can be one.").tag(config=True)
    sandbox_memory_mb = Int(0, min=0, help="A sandbox's memory; 0 for four fifths of the machine's.").tag(config=True)
    sandbox_processes = Int(512, min=1, help="Processes in a sandbox at once.").tag(config=True)

    max_kernels = Int(8, min=1, help="Kernels at once; further runs queue.").tag(config=True)
    kernel_start_seconds = Float(60, min=0, help="The deadline for a kernel to start.").tag(config=True)
    keep_kernel_seconds = Float(
        _KEEP_KERNEL_SECONDS, min=0, help="How long a finished run's kernel awaits a follow-up."
    ).tag(config=True)
    keep_chat_kernel_seconds = Float(min=0, help="How long a chat's kernel awaits the next message.").tag(config=True)
    waiting_kernels = Int(2, min=0, help="Kernels started ahead of need, for each agent lately wanted.").tag(
        config=True
    )
    waiting_seconds = Float(600, min=0, help="How long unused kernels wait before they are ended.").tag(config=True)
    fork_kernels = Bool(True, help="On Linux, fork kernels from a process that has their imports.").tag(config=True)
    mcp_servers: "Dict[str, dict[str, Any]]" = Dict(
        value_trait=Dict(per_key_traits=MCP_SERVER_KEYS),
        help="MCP servers by name, each with command, args and env, or with url and headers.",
    ).tag(config=True)
    pass_keys = List(Unicode(), help="Provider key variables that kernels may see.").tag(config=True)

    data_dir = Unicode(help="The folder of the store.").tag(config=True)

    def mcp_secrets(self) -> list[str]:
        given = [server.get(part, {}) for server in self.mcp_servers.values() for part in ("env", "headers")]
        values = (value for pairs in given for name, value in pairs.items() if is_secret(name, value))
        return [re.sub(r"(?i)\A(?:bearer|basic|token) +", "", value) for value in values]

    @default("model")
    def _model_from_environment(self) -> str:
        return os.environ.get("JUPYTER_ORION_MODEL", "").strip()

    @default("keep_chat_kernel_seconds")
    def _an_hour_unless_limited(self) -> float:
        return 3600 if self.keep_kernel_seconds == _KEEP_KERNEL_SECONDS else self.keep_kernel_seconds

    @default("data_dir")
    def _under_jupyter_data(self) -> str:
        return str(Path(jupyter_data_dir(), "orion"))


def load_settings(overrides: Config | None = None) -> OrionSettings:
    """Load the settings from Jupyter's config folders. Config files in the workspace are never read."""
    loader = Application(raise_config_file_errors=True)
    for name in CONFIG_FILES:
        try:
            loader.load_config_file(name, path=jupyter_config_path())
        except Exception as error:
            raise WrongCall(f"Jupyter's config file {name} cannot be read: {error}") from error
    loader.config.merge(overrides or Config())
    try:
        return OrionSettings(config=loader.config)
    except TraitError as error:
        raise WrongCall(f"A setting is wrong: {error}") from error
