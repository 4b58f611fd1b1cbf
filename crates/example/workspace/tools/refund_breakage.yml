description: Ask the staff to refund work that cracked or broke in the kiln.
parameters:
  type: object
  properties:
    reference: {type: string, title: Booking, pattern: "^OL-[0-9]{4}$", description: "OL, a hyphen and four digits."}
    email: {type: string, title: E-mail, format: email, description: The address that the booking was made with.}
    amount: {type: number, title: Amount in pounds}
  required: [reference, email, amount]
effect: write
idempotent: true
approval:
  by: staff
  summary: Refund £{amount} on booking {reference}
  limits: {amount: {min: 1, max: 30}}
# The limit above is for one request. This rule adds them up, so asking in parts gets no further.
rules:
  within_total:
    require: >
      sum(calls.refund_breakage.filter(c, c.args.reference == args.reference).map(c, c.args.amount))
      + args.amount <= 30
    message: Refunds for breakage come to at most £30 a booking.
request:
  method: POST
  path: /bookings/{reference}/refunds
  body: {email: null, amount: null}
respond:
  data: {reference: $.reference, refunded: $.refunded}
  message: The refund is on its way to the card that paid.
