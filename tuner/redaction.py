"""Keeps credentials and e-mail addresses out of logs, pages and messages.

Secrets are recognised by their name (`api_key=…`), by their shape (`sk-…`), or by the words before
them ("the password is …"). A secret that has none of these signs cannot be recognised.
"""

import re

HIDDEN = "***"

# The name of a setting that holds a credential ends in one of these. `max_tokens` does not.
_SECRET_NAME = (
    r"(?:(?:api|access|private|secret|subscription|auth|license)[_-]?key(?:_id)?|[a-z]_key|\bkey"
    r"|secret|passw(?:or)?d|\bpwd|credentials?|authorization|\bauth|cookie|token)"
)
_SURELY_SECRET = r"(api[_-]?key|secret|password|authorization|(^|access_|auth_|hf_)token)$"
# A secret value is quoted, in brackets, or one long word. So "Answer key: B" in a prompt stays.
_VALUE = r"""'[^'\n]+'|"[^"\n]+"|[\[({][^\])}\n]{1,999}[\])}]|(?:Bearer )?[^\s,;&'"]{8,}"""
# This finds a named setting, the login in a URL, or a token with a well-known prefix. Stored logs
# name items by hashes of texts that this pattern has masked, so it must not change. Add any new
# pattern to `_STATED_SECRETS` instead.
_CREDENTIALS = re.compile(
    rf"""{_SECRET_NAME}['"]?\s?[:=]\s?(?P<value>{_VALUE})"""
    r"|(?<=://)(?P<login>[^\s/@:]{1,99}:[^\s/@]{1,999})(?=@)"
    r"|\b(?P<token>(?:(?:sk|hf|gsk|xai|ghp|xox.)[_-]|AIza|AKIA|Bearer )(?=[\w-]*\d)[\w.-]{16,})",
    re.IGNORECASE,
)
# This finds a secret in a sentence, such as "The password for the shop is tulip" or "PIN: 1234". It
# also finds a short value of a name such as `db_password`, and the login in an HTTP header.
_STATED_SECRETS = re.compile(
    r"(?<![^\W_])(?:"
    r"(?:pass(?:word|phrase|code)|(?-i:PIN)|(?:api|secret|access)[ _-]?(?:key|token|code))"
    r"(?:(?: (?:for|of|to) [^\n]{1,40}?)?\s+(?:is|was)\b:?\s+|\s?[:=]\s*)"
    r"|authorization: ?(?:Basic|Token) )"
    r"""(?!\*\*\*)(?P<value>'[^'\n]+'|"[^"\n]+"|\S+)""",
    re.IGNORECASE,
)
# The domain must end in letters, so that a versioned name such as "model@1.5" is no address.
_ADDRESS = re.compile(r"\b[\w.+-]{1,64}@(?:[\w-]+\.)+[^\W\d_]{2,}")
# A secret of fewer characters is not looked for in error messages, as it would match plain words.
_SHORTEST_ECHO = 6


def is_secret_name(name: str) -> bool:
    """Return whether a setting of that name surely holds a credential, unlike `answer_key`."""
    return bool(re.search(_SURELY_SECRET, name, re.IGNORECASE))


def without_credentials(text: str) -> str:
    """Return `text` with asterisks for whatever is named or shaped like a credential."""
    return _CREDENTIALS.sub(_masked, text)


def without_secrets(text: str) -> str:
    """Return `text` with asterisks for credentials, and for secrets that a sentence states."""
    return _STATED_SECRETS.sub(_masked, without_credentials(text))


def redacted(text: str) -> str:
    """Return `text` with asterisks for all secrets, and for e-mail addresses too."""
    return _ADDRESS.sub(HIDDEN, without_secrets(text))


def redacted_error(message: str, candidate: object) -> str:
    """Redact an error message, and also hide each secret of `candidate` that it repeats.

    An error may quote a key without its name, as in "abc123xyz is not valid".
    """
    text = str(candidate)
    for found in (*_CREDENTIALS.finditer(text), *_STATED_SECRETS.finditer(text)):
        if len(secret := _secret(found).strip("'\".,;}").removeprefix("Bearer ")) >= _SHORTEST_ECHO:
            message = message.replace(secret, HIDDEN)
    return redacted(message)


def _masked(found: re.Match[str]) -> str:
    return found[0].removesuffix(_secret(found)) + HIDDEN


def _secret(found: re.Match[str]) -> str:
    """Return the part of a match that is secret, without the name or the words before it."""
    return found["value"] or found["login"] or found["token"]
