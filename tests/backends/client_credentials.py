"""An OAuth server for one client, made with oauthlib."""

import base64
from types import SimpleNamespace
from urllib.parse import unquote_plus

from oauthlib.oauth2 import BackendApplicationServer, RequestValidator
from starlette.responses import Response

CLIENT = ("tern", "s3cret: +/%")


class Validator(RequestValidator):
    def __init__(self):
        self.tokens = set()

    def authenticate_client(self, request):
        pair = base64.b64decode(request.headers.get("authorization", "").removeprefix("Basic ")).decode()
        request.client = SimpleNamespace(client_id=CLIENT[0])
        return tuple(unquote_plus(part) for part in pair.split(":")) == CLIENT

    def validate_grant_type(self, client_id, grant_type, client, request):
        return grant_type == "client_credentials"

    def get_default_scopes(self, client_id, request):
        return []

    def validate_scopes(self, client_id, scopes, client, request):
        return scopes == ["orders"]

    def save_bearer_token(self, token, request):
        print("issued a token")
        self.tokens.add(token["access_token"])

    def validate_bearer_token(self, token, scopes, request):
        return token in self.tokens


server = BackendApplicationServer(Validator())


async def token(request):
    form = (await request.body()).decode()
    headers, body, status = server.create_token_response(str(request.url), "POST", form, dict(request.headers))
    return Response(body, status, headers)


def is_authorized(request):
    headers = {"Authorization": request.headers.get("authorization", "")}
    return server.verify_request(str(request.url), request.method, None, headers, ["orders"])[0]
