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
    """The environment or Jupyter's config names the model, and a saved choice gives way to that."""
    providers: list[ProviderView]


class ModelForm(BaseSchema):
    """A blank address or key leaves the present one."""

    provider: str
    model_id: str = ""
    base_url: str = ""
    key: str = ""


class CheckResult(BaseSchema):
    ok: bool
    message: str
