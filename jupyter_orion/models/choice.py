"""Chooses between the model that a definition pins and the user's default model."""

from dataclasses import dataclass

from jupyter_orion.models.providers import Endpoint, ProviderRegistry


@dataclass(frozen=True)
class ModelChoice:
    """The model that a run uses, if any, with a notice for the user if it is not the pinned one."""

    endpoint: Endpoint | None
    fallback: Endpoint | None = None
    """The model to use if the provider turns out not to serve `endpoint`."""
    notice: str | None = None


def choose_model(providers: ProviderRegistry, default_model: str, pin: str | None) -> ModelChoice:
    default = providers.endpoint(default_model) if default_model else None
    if not pin:
        return ModelChoice(default)
    pinned = providers.named_in(pin) or (default and Endpoint(default.provider, pin))
    if pinned == default and default:
        return ModelChoice(default)
    stays_local = pinned and default and pinned.provider.local and not default.provider.local
    fallback = None if stays_local else default
    # A key that happens to be in the environment is no consent to send data there.
    if pinned and (pinned.provider in providers.configured or (default and pinned.provider == default.provider)):
        return ModelChoice(pinned, fallback)
    if stays_local:
        return ModelChoice(
            None,
            notice=f"The pinned model {pin} is not set up, so no model was used: a remote one never stands in.",
        )
    return ModelChoice(fallback, notice=replaced(pin, fallback))


def replaced(pin: str, fallback: Endpoint | None) -> str:
    return f"The pinned model {pin} is not available, so {fallback.name if fallback else 'no model'} was used."
