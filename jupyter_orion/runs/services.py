"""What every run of one `Orion` shares."""

from dataclasses import dataclass

from jupyter_orion.authoring.manager import AuthoringManager
from jupyter_orion.kernels.pool import KernelPool
from jupyter_orion.models.registry import ModelRegistry
from jupyter_orion.runs.conversations import Threads
from jupyter_orion.runs.trust import Trust
from jupyter_orion.settings import OrionSettings
from jupyter_orion.store.store import Store


@dataclass(frozen=True)
class Services:
    settings: OrionSettings
    kernels: KernelPool
    models: ModelRegistry
    store: Store
    threads: Threads
    trust: Trust
    authoring: AuthoringManager
