"""What the handlers share: the runtime, JSON in and out, and errors that name their cause."""

import json
import math
from typing import TYPE_CHECKING, Any

from jupyter_core.utils import ensure_async
from jupyter_server.base.handlers import APIHandler
from jupyter_server.extension.handler import ExtensionHandlerMixin
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json
from tornado import web

from jupyter_orion.definitions.edits import links_in
from jupyter_orion.definitions.names import agent_name
from jupyter_orion.errors import Conflict, DefinitionError, NotFound, OrionError, WrongCall
from jupyter_orion.server.paths import PathResolver
from jupyter_orion.workspace import Workspace

if TYPE_CHECKING:
    from jupyter_orion.orion import Orion


AGENTS = "orion:agents"
RUNS = "orion:runs"
SETTINGS = "orion:settings"

_STATUSES = ((NotFound, 404), (Conflict, 409), (WrongCall, 400), (DefinitionError, 400), (OrionError, 500))


class OrionHandler(ExtensionHandlerMixin, APIHandler):
    """The base class of the API handlers. It parses JSON bodies, and maps each `OrionError` to an HTTP status."""

    async def prepare(self, **options: Any) -> None:
        await super().prepare(**options)
        extension: Any = self.extensionapp
        await extension.imported

    @property
    def orion(self) -> Orion:
        extension: Any = self.extensionapp
        orion: Orion = extension.orion
        return orion

    @property
    def paths(self) -> PathResolver:
        extension: Any = self.extensionapp
        paths: PathResolver = extension.paths
        return paths

    def workspace(self) -> Workspace:
        return self.paths.workspace(self.get_query_argument("folder", ""))

    def number(self, name: str, default: float, most: float = 2**53) -> float:
        given = self.get_query_argument(name, str(default))
        try:
            value = float(given)
        except ValueError:
            value = math.nan
        if not value >= 0:
            raise WrongCall(f"{name} must be a number, 0 or more, not {given!r}.")
        return min(value, most)

    def body[Body: BaseModel](self, shape: type[Body]) -> Body:
        try:
            return shape.model_validate_json(self.request.body or b"{}")
        except ValidationError as error:
            wrong = (f"{'.'.join(map(str, item['loc'])) or 'body'}: {item['msg']}" for item in error.errors())
            raise WrongCall(f"The request is wrong. {'; '.join(wrong)}.") from None

    def reply(self, value: object) -> None:
        self.finish(to_json(value))

    async def may(self, action: str, resource: str) -> bool:
        return bool(await ensure_async(self.authorizer.is_authorized(self, self.current_user, action, resource)))

    async def require(self, action: str, resource: str) -> None:
        """Raise HTTP 403 unless the user has this permission, in addition to the one that `@authorized` checked."""
        if not await self.may(action, resource):
            raise web.HTTPError(403, "User is not authorized to %s on resource: %s.", action, resource)

    async def require_write_on(self, *agents: str) -> None:
        for agent in agents:
            await self.require("write", f"{AGENTS}/{agent}")

    async def create(
        self, name: str, workspace: Workspace, notebook: dict[str, Any], *, is_override: bool = False
    ) -> None:
        await self.require_write_on(agent_name(name), *links_in(notebook))
        path = await self.orion.authoring.create(workspace, name, notebook, is_override=is_override)
        self.reply({"workspace": str(workspace.root), "path": str(path)})

    def write_error(self, status_code: int, **kwargs: Any) -> None:
        error = kwargs.get("exc_info", (None, None))[1]
        if isinstance(error, OrionError):
            self.set_status(next(status for kind, status in _STATUSES if isinstance(error, kind)))
            self.finish(json.dumps({"message": str(error)}))
        else:
            super().write_error(status_code, **kwargs)

    def log_exception(self, typ: Any, value: BaseException | None, tb: Any) -> None:
        if not isinstance(value, WrongCall | DefinitionError):
            super().log_exception(typ, value, tb)
