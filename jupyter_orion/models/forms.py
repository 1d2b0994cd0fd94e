"""What the model dialog and `jupyter orion doctor` show and send."""

from jupyter_orion.events import BaseSchema


class ProviderView(BaseSchema):
    name: str
    base_url: str
    key_variable: str
    has_key: bool
    local: bool


class ModelState(BaseSchema):
    model: str
    is_fixed: bool
    """True if the environment or Jupyter's config names the model, which overrides a saved choice."""
    providers: list[ProviderView]


class ModelForm(BaseSchema):
    """The values entered in the model dialog. A blank address or key keeps the current one."""

    provider: str
    model_id: str = ""
    base_url: str = ""
    key: str = ""


class CheckResult(BaseSchema):
    ok: bool
    message: str
