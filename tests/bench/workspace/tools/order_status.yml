description: Fetches an order, given its number and the email address that it was placed with.
parameters:
  type: object
  properties: {order: {type: string}, email: {type: string}}
  required: [order, email]
effect: read
request:
  method: POST
  path: /orders/lookup
  body: {order: null, email: null}
respond:
  data: {order: $.order, status: $.status, eta: $.eta, tracking: $.tracking}
rules:
  address: {require: "args.email.contains('@') && size(args.order) > 0"}
