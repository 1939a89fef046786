"""Makes schemathesis stricter about replies, and steers its requests to where code runs."""

import zlib

import schemathesis


def close(schema, components, seen):
    """Lets no object have a key that is not described. Clients are promised less."""
    if isinstance(schema, list):
        for item in schema:
            close(item, components, seen)
    elif isinstance(schema, dict):
        name = str(schema.get("$ref", "")).rpartition("/")[2]
        if name and name not in seen:
            seen.add(name)
            close(components[name], components, seen)
        for value in schema.values():
            close(value, components, seen)
        if "properties" in schema:
            schema.setdefault("additionalProperties", False)


@schemathesis.hook
def before_load_schema(context, raw_schema):
    replies = [it["responses"] for path in raw_schema["paths"].values() for it in path.values()]
    close(replies, raw_schema["components"]["schemas"], set())


def steer(body):
    """No random name is a language's, so three bodies in four get one that is."""
    if not isinstance(body, dict) or zlib.crc32(ascii(body).encode()) % 4 == 0:
        return
    body.pop("language_id", None)
    body["language"] = "bash"
    if "version" in body:
        body["version"] = "*"


@schemathesis.hook
def before_call(context, case, kwargs):
    body, path = case.body, case.operation.path
    if path == "/api/v2/packages":
        if isinstance(body, dict) and isinstance(body.get("language"), str):
            body["language"] = "no-such-" + body["language"]
    elif path == "/submissions/batch" and isinstance(body, dict):
        submissions = body.get("submissions")
        for submission in submissions if isinstance(submissions, list) else []:
            steer(submission)
    elif path.endswith(("/submissions", "/execute", "/run", "/run_code")):
        steer(body)
