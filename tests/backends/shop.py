"""A shop's FastAPI backend, behind OAuth client credentials."""

import datetime
from typing import Annotated, Literal

import client_credentials
from fastapi import APIRouter, FastAPI, Form, HTTPException, Query, Request, Security, UploadFile
from fastapi.security import OAuth2
from pydantic import BaseModel, Field
from serving import serve

scheme = OAuth2(flows={"clientCredentials": {"tokenUrl": "/token", "scopes": {"orders": ""}}})


def authorize(request: Request, _: Annotated[str, Security(scheme, scopes=["orders"])]):
    if not client_credentials.is_authorized(request):
        raise HTTPException(401, "the token is not valid")


api = APIRouter(dependencies=[Security(authorize)])


class Line(BaseModel):
    sku: str
    quantity: int = Field(gt=0)
    download_token: str | None = None


class Order(BaseModel):
    id: int
    status: Literal["open", "cancelled"]
    lines: list[Line]
    payment_secret: str
    meta: dict


class Refund(BaseModel):
    amount: float = Field(gt=0)
    on: datetime.date | None = None
    lines: list[Line] = []


class Category(BaseModel):
    name: str
    children: list["Category"] = []


@api.get("/orders/{order_id}")
def get_order(order_id: int) -> Order:
    """Finds an order by its number."""
    if order_id != 7:
        raise HTTPException(404, "No such order")
    line = Line(sku="oolong", quantity=2, download_token="dl-91c2")
    return Order(id=7, status="open", lines=[line], payment_secret="pay-77aa", meta={"a": [{"apiKey": "k-1"}]})


@api.get("/products")
def search_products(tag: Annotated[list[str], Query()], limit: int | None = None):
    return {"tags": tag, "limit": limit}


@api.get("/customers/{customer_id}/orders")
def customer_orders(customer_id: int) -> list[Order]:
    return []


@api.post("/orders/{order_id}/refunds")
def refund_order(order_id: int, refund: Refund) -> Refund:
    print(f"refunded {refund.amount} on {order_id}")
    return refund


@api.post("/orders/{order_id}/cancel", status_code=204)
def cancel_order(order_id: int) -> None:
    print(f"cancelled {order_id}")


@api.post("/newsletter")
def subscribe(topic: Annotated[str, Form()], weekly: Annotated[bool, Form()]):
    return {"topic": topic, "weekly": weekly}


MESSAGE = {"type": "object", "properties": {"text": {"type": "string"}}}


@api.post("/messages", openapi_extra={"requestBody": {"content": {"multipart/form-data": {"schema": MESSAGE}}}})
async def leave_message(request: Request):
    return dict(await request.form())


@api.post("/photos")
def upload_photo(photo: UploadFile):
    return {}


@api.post("/categories")
def add_category(category: Category) -> Category:
    return category


app = FastAPI(title="Tern Tea")
app.include_router(api)
app.add_route("/token", client_credentials.token, methods=["POST"])
serve(app)
